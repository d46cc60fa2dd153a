//! The built-in model, models on other annotations, and labels without credible sets.

use std::collections::BTreeMap;

use super::*;

#[test]
fn builtin_prior_equals_the_table_of_its_scores_and_skips_the_gwas() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(12).tissues(1));
    write_variants(&scratch, &cohort);
    scratch.run("ems score variants.txt --model builtin --genes genes.gtf --out scores");
    scratch.run("finemap project.toml --out fm");
    let read_pips = |directory: &str, study: &str| {
        let mut rows = scratch.table(&format!("{directory}/credible_sets.tsv"));
        rows.retain(|row| (row["study"] == "liver") == (study == "liver"));
        let key = |row: &Record| (row["locus"].clone(), row["variant_id"].clone());
        BTreeMap::from_iter(rows.iter().map(|row| (key(row), row.number("pip"))))
    };
    for (step, genes) in [("finemap project.toml", ""), ("reweight fm", "--genes genes.gtf")] {
        let name = &step[..4];
        scratch.run(&format!("{step} {genes} --prior builtin --out {name}-builtin"));
        scratch.run(&format!("{step} --prior scores/scores.parquet --out {name}-table"));
        let [builtin, table] =
            ["builtin", "table"].map(|x| read_pips(&format!("{name}-{x}"), "liver"));
        assert!(builtin.keys().eq(table.keys()) && builtin != read_pips("fm", "liver"));
        assert!(builtin.iter().all(|(key, pip)| (pip - table[key]).abs() < 1e-3));
        assert_eq!(read_pips(&format!("{name}-builtin"), "gwas"), read_pips("fm", "gwas"));
    }
    scratch.run("run project.toml --prior builtin --out chain");
    assert!(read_pips("chain/reweight", "liver") == read_pips("rewe-builtin", "liver"));
    scratch.run("reweight fm --prior builtin --out no-genes");
    assert!(scratch.read("no-genes/run.json").contains("only the distance to the TSS"));
}

#[test]
fn model_accepts_changed_genes_and_reports_absent_tracks() {
    let (scratch, cohort) = train_on_cohort(30, 1);
    let genes = scratch.read("genes.gtf");
    let new_gene =
        format!("{}\tx\tgene\t1\t9\t.\t+\t.\tgene_id \"NEW\";\n", cohort.variants[0].chrom);
    scratch.write("newer.gtf", genes + &new_gene);
    scratch.run("ems score ems/scores.parquet --model ems --genes newer.gtf --out out");
    let names = BTreeSet::from_iter(cohort.tracks.iter().map(|track| &track.name));
    assert_eq!(scratch.json("out/run.json")["absent_features"], serde_json::json!(names));
    let rows = scratch.table("out/scores.parquet");
    let mean = rows.iter().map(|row| row.number("ems_normalized")).sum::<f64>() / rows.len() as f64;
    assert!((0.7..1.4).contains(&mean), "{mean}");
}

#[test]
fn labels_without_credible_sets_train_and_evaluate() {
    let scratch = Scratch::new();
    let line = |gene: u32| {
        let tss = gene * 1_000_000;
        format!("chr1\tx\tgene\t{tss}\t{}\t.\t+\t.\tgene_id \"G{gene}\";", tss + 9_000)
    };
    scratch.write("genes.gtf", format_lines("", 1..=30, line));
    // Each gene's two positives are its second and third variants from the TSS.
    let line = |row: u32| {
        let (gene, rank) = (1 + row / 20, row % 20);
        let pos = gene * 1_000_000 - 2_000 * rank;
        format!("chr1-{}-{pos}\tG{gene}\t{}", pos - 1, u8::from((1..=2).contains(&rank)))
    };
    scratch.write("labels.tsv", format_lines("snp\tgene\tpositive\n", 0..600, line));
    scratch.run("ems train labels.tsv --genes genes.gtf --out ems");
    scratch.run("ems evaluate labels.tsv --model ems --genes genes.gtf --out evaluation");
    assert!(scratch.table("ems/scores.parquet").iter().all(|row| row.number("pos") % 1e3 == 0.0));
    for directory in ["ems", "evaluation"] {
        let [distance, ems] = &scratch.table(&format!("{directory}/metrics.tsv"))[..] else {
            panic!("two scores")
        };
        assert_eq!([&ems["n_positives"], &ems["n_negatives"]], ["60", "540"]);
        assert!((distance.number("auroc") - 17.0 / 18.0).abs() < 1e-3);
        assert!(ems.number("auroc") > 0.94 && ems.number("gain") > 0.5);
    }
}
