//! Training by the default recipe, and its evaluation.

use std::collections::BTreeMap;

use super::*;

#[test]
fn reported_gain_matches_written_scores() {
    let (scratch, _) = train_on_cohort(60, 2);
    let fit = |row: &Record| (row["study"].clone(), row["locus"].clone());
    let mut weights: BTreeMap<_, BTreeMap<String, f64>> = BTreeMap::new();
    for row in scratch.table("ems/scores.parquet") {
        weights
            .entry(fit(&row))
            .or_default()
            .insert(row["variant_id"].clone(), row.number("ems_normalized"));
    }
    let loci = scratch.table("fm/loci.tsv");
    let with_sets = loci.iter().filter(|row| row["kind"] == "qtl" && row.number("n_sets") > 0.0);
    assert_eq!(
        with_sets
            .map(|row| (fit(row), row.number("n_variants") as usize))
            .collect::<BTreeMap<_, _>>(),
        weights.iter().map(|(fit, all)| (fit.clone(), all.len())).collect()
    );

    let mut evidence: BTreeMap<_, f64> = BTreeMap::new();
    for row in scratch.table("fm/effects.parquet").iter().filter(|row| row["study"] == "liver") {
        let all = &weights[&fit(row)];
        let relative = all[&row["variant_id"]] * all.len() as f64 / all.values().sum::<f64>();
        *evidence.entry((fit(row), row["effect"].clone())).or_default() +=
            row.number("alpha") * relative;
    }
    let gain = evidence.values().map(|sum| sum.ln()).sum::<f64>() / evidence.len() as f64;
    let reported =
        scratch.json("ems/run.json")["summary"][0]["gain"]["prior"]["mean"].as_f64().unwrap();
    assert!(gain > 0.2 && (gain - reported).abs() < 1e-4, "{gain} is not {reported}");

    scratch.run(&format!("ems train fm {SOURCES} --build hg19 --out again --threads 3"));
    for file in ["model.ems", "scores.parquet", "run.json"] {
        let read = |directory: &str| std::fs::read(scratch.path(directory).join(file)).unwrap();
        assert!(read("ems") == read("again"), "{file} depends on the threads");
    }
}

#[test]
fn study_with_too_few_sets_gets_builtin_prior() {
    let (scratch, cohort) = train_on_cohort(10, 1);
    let with_set = &scratch.table("fm/credible_sets.tsv")[0]["locus"];
    assert!(cohort.genes.iter().any(|gene| gene.id == *with_set));
    scratch.run(&format!("finemap project.toml --only {with_set} --out one"));
    write_variants(&scratch, &cohort);
    assert!(scratch.fail("ems train one --variants variants.txt --out flat").contains("its own"));
    assert!(scratch.run("ems train one --out flat").contains("the built-in prior"));
    scratch.run(&format!("ems train one {SOURCES} --out flat"));
    scratch.run("ems score flat/scores.parquet --model builtin --genes genes.gtf --out builtin");
    let [trained, builtin] = ["flat", "builtin"].map(|name| {
        let rows = scratch.table(&format!("{name}/scores.parquet"));
        Vec::from_iter(rows.iter().map(|row| row["ems"].clone()))
    });
    assert!(trained.len() > 10 && trained == builtin);
}

#[test]
fn evaluation_compares_ems_with_distance_and_other_priors() {
    let (scratch, _) = train_on_cohort(100, 1);
    scratch.run(&format!(
        "ems evaluate fm --model ems {SOURCES} --compare ems/scores.parquet --out evaluation"
    ));
    let [distance, ems, from_file] = &scratch.table("evaluation/metrics.tsv")[..] else {
        panic!("three scores")
    };
    let trained = &scratch.json("ems/run.json")["summary"][0]["gain"];
    for (row, name) in [(distance, "distance"), (ems, "prior"), (from_file, "prior")] {
        assert!((row.number("gain") - trained[name]["mean"].as_f64().unwrap()).abs() < 1e-4);
    }
    assert!(ems.number("auroc") > 0.7 && ems.number("auprc") > 0.7 && ems.number("gain_se") > 0.0);

    let bins: Vec<Record> = scratch
        .table("evaluation/enrichment.tsv")
        .into_iter()
        .filter(|row| row["score"] == "ems")
        .collect();
    assert_eq!(
        bins.iter().map(|bin| bin.number("n_positives")).sum::<f64>(),
        ems.number("n_positives")
    );
    assert!(bins[0].number("enrichment") < 0.7 && bins[0].number("p") < 0.05);
    let total =
        |file: &str, column| scratch.table(file).iter().map(|row| row.number(column)).sum::<f64>();
    let [predicted, observed] =
        ["predicted", "observed"].map(|column| total("evaluation/calibration.tsv", column));
    assert!(
        (predicted / observed - 1.0).abs() < 0.25,
        "{predicted} predicted, {observed} observed"
    );
    assert!((total("evaluation/categories.tsv", "importance") - 1.0).abs() < 1e-4);
}

#[test]
fn only_uniform_fits_of_run_accept_prior() {
    let (scratch, _) = train_on_cohort(30, 1);
    scratch.run("run project.toml --out learned");
    scratch.run("run project.toml --prior ems/scores.parquet --out given");
    for chain in ["learned", "given"] {
        for step in ["reweight --prior ems/scores.parquet", "ems train"] {
            let message = scratch.fail(&format!("{step} {chain}/cafeh --out twice"));
            assert!(message.contains("a prior already"), "{message}");
        }
        scratch.run(&format!("reweight {chain}/finemap --prior ems/scores.parquet --out once"));
    }
    let explained = collect_distinct(&scratch.table("learned/ems/explanations.tsv"), "locus");
    assert_eq!(explained, collect_distinct(&scratch.table("learned/ems/scores.parquet"), "locus"));
    assert_eq!(scratch.json("given/run.json")["options"]["prior"], "ems/scores.parquet");
}
