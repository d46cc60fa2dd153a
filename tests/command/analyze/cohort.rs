//! The analyses of a simulated cohort's own files and results.

use std::collections::BTreeMap;
use std::fmt::Write;

use locuskit_io::output::Record;
use locuskit_pipeline::demo::{CohortParams, write_cohort};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::FindingsTable;
use super::simulated::assert_uniform;
use crate::support::Scratch;

#[test]
fn results_directories_and_their_tables_give_the_same_findings() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(40).tissues(3));
    scratch.run("run project.toml --out run");
    let joint = FindingsTable::from_command(&scratch, "sharing run");
    assert_eq!(
        joint.0,
        FindingsTable::from_command(&scratch, "sharing run/cafeh/components.tsv --gwas trait").0
    );
    assert!(scratch.fail("analyze sharing run/coloc --out out").contains("`locuskit coloc`"));
    scratch.run("finemap project.toml --shard 1/2 --out half");
    assert!(scratch.fail("analyze sharing half --out out").contains("one shard"));
    let sets = FindingsTable::from_command(&scratch, "heterogeneity run/finemap");
    let table = FindingsTable::from_command(
        &scratch,
        "heterogeneity run/finemap/credible_sets.tsv --gwas trait",
    );
    assert_eq!(sets.get("all_tissues", "NA", "signals"), table.get("all_tissues", "NA", "signals"));

    let found = FindingsTable::from_command(&scratch, "features run --project project.toml");
    let loci = scratch.table("run/finemap/loci.tsv").into_iter().filter(|row| row["kind"] == "qtl");
    let pairs: f64 = loci.map(|row| row.number("n_variants")).sum();
    let variants = scratch.table("run/finemap/variants.parquet").into_iter();
    let confident =
        variants.filter(|row| row["study"] != "trait" && row.number("pip") > 0.9).count() as f64;
    for feature in ["DNase", "tss_distance (100 bp to 1 kb)"] {
        let row = found.get("enrichment", feature, "0.9-1");
        assert_eq!((row.number("n1"), row.number("n2")), (confident, pairs - confident));
        assert!(row.number("lower") > 1.0, "{row:?}");
    }
    let with_all_threads = scratch.read("features/findings.tsv");
    FindingsTable::from_command(&scratch, "features run --project project.toml --threads 1");
    assert_eq!(scratch.read("features/findings.tsv"), with_all_threads);

    let elements = "--leads project.toml --project project.toml --out elements";
    assert!(
        scratch.run(&format!("analyze elements run/cafeh {elements}")).contains("with a prior")
    );
    assert!(!scratch.run(&format!("analyze elements run {elements}")).contains("with a prior"));

    let found = FindingsTable::from_command(&scratch, "score-bins run --only ems --hits run");
    assert!(found.get("auc", "ems", "NA").number("lower") > 0.6);
    let found =
        FindingsTable::from_command(&scratch, "pip-bins run/finemap run/reweight --hits truth.tsv");
    assert!(found.get("enrichment", "run/reweight", "0.9-1").number("mean1") > 0.8);
    let found = FindingsTable::from_command(&scratch, "prior-change run --informed run");
    assert!(
        found.filter_by_question("sets").all(|row| row.number("estimate") > 0.5)
            && found.filter_by_question("sets").count() == 3
    );
}

#[test]
fn pairwise_matches_coloc_with_the_published_p12() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(20).tissues(3));
    let project = scratch.read("project.toml");
    scratch.write("tissues.toml", project.rsplit_once("[[study]]").unwrap().0);
    scratch.run("coloc tissues.toml --p12 1e-6 --out coloc");
    scratch.run("meta tissues.toml --out meta");
    FindingsTable::from_command(&scratch, "pairwise project.toml");
    let key = |row: &Record| ["locus", "study1", "study2"].map(|name| row[name].clone());
    let kept = scratch
        .table("coloc/coloc.tsv")
        .into_iter()
        .filter(|row| row.number("h3") + row.number("h4") >= 0.5);
    let expected: BTreeMap<_, _> = kept.map(|row| (key(&row), row.number("h4"))).collect();
    let found = scratch.table("pairwise/coloc.tsv");
    assert!(found.len() == expected.len() && found.len() > 10);
    assert!(found.iter().all(|row| (row.number("h4") - expected[&key(row)]).abs() < 1e-5));

    let (genes, pooled) = (scratch.table("pairwise/genes.tsv"), scratch.table("meta/meta.tsv"));
    let gene = genes.iter().find(|row| row["lead_variant"] != "NA").unwrap();
    let at_lead = pooled
        .iter()
        .find(|row| (&row["locus"], &row["variant_id"]) == (&gene["locus"], &gene["lead_variant"]));
    let m_values =
        cohort.tissues.iter().map(|tissue| at_lead.unwrap().number(&format!("m_{}", tissue.name)));
    assert!((m_values.sum::<f64>() / 3.0 - gene.number("mean_m_value")).abs() < 1e-4);

    // The score is of genotypes without the covariates, which is near that of the genotypes.
    let window =
        cohort.cis_variants(cohort.genes.iter().position(|g| g.id == gene["locus"]).unwrap());
    let lead =
        cohort.variants[window.clone()].iter().position(|v| v.id == gene["lead_variant"]).unwrap();
    let x = cohort.dosages(window);
    let x = (&x - &x.mean_axis(ndarray::Axis(0)).unwrap()) / x.std_axis(ndarray::Axis(0), 0.0);
    let n = x.nrows() as f64;
    let r2 = x.t().dot(&x.column(lead)).mapv(|product| (product / n).powi(2));
    let score: f64 =
        r2.iter().filter(|r2| !r2.is_nan()).map(|r2| r2 - (1.0 - r2) / (n - 2.0)).sum();
    assert!((gene.number("ld_score") / score - 1.0).abs() < 0.05, "{gene:?}, not {score}");
}

#[test]
fn simulated_interactions_are_detected() {
    let (scratch, mut random) = (Scratch::new(), ChaCha8Rng::seed_from_u64(1));
    let mut cohort =
        CohortParams::default().genes(240).tissues(1).gwas_samples(1_000).simulate().unwrap();
    let neutrophils: Vec<f64> =
        cohort.samples.iter().map(|_| random.random_range(0.3..0.9)).collect();
    let mut cells = "Mixture,T cells,Neutrophils,Absent,P-value,RMSE\n".to_owned();
    for (id, share) in cohort.samples.iter().zip(&neutrophils).rev() {
        writeln!(cells, "{id},{},{},0,0.01,0.5", 100.0 - 100.0 * share, 100.0 * share).unwrap();
    }
    let (mut leads, mut coloc) =
        ("gene_id variant_id slope slope_se\n".to_owned(), "locus h3 h4\n".to_owned());
    let has_interaction = |gene: usize| gene.is_multiple_of(8);
    for gene in 0..cohort.genes.len() {
        let is_common =
            |&index: &usize| (0.6..1.4).contains(&cohort.dosages(index..index + 1).mean().unwrap());
        let lead = cohort.cis_variants(gene).find(is_common).unwrap();
        let (dosages, id) = (cohort.dosages(lead..lead + 1), &cohort.genes[gene].id);
        for ((y, g), share) in
            cohort.tissues[0].expression.row_mut(gene).iter_mut().zip(dosages).zip(&neutrophils)
        {
            *y += 0.5 * g
                + 2.0 * share
                + if has_interaction(gene) { 4.0 * g * (share - 0.6) } else { 0.0 };
        }
        writeln!(leads, "{id} {} 1 0.1", cohort.variants[lead].key()).unwrap();
        writeln!(coloc, "{id} {}", if gene % 4 == 0 { "0.95 0.05" } else { "0.05 0.95" }).unwrap();
    }
    write_cohort(&cohort, &scratch.path("")).unwrap();
    scratch.write("cells.csv", cells);
    scratch.write("leads.txt", leads);
    scratch.write("coloc.txt", coloc);

    let job = "interaction project.toml --proportions cells.csv";
    let found = FindingsTable::from_command(
        &scratch,
        &format!("{job} --leads leads.txt --coloc coloc.txt"),
    );
    let (simulated, null): (Vec<_>, Vec<_>) =
        found.filter_by_question("interaction").enumerate().partition(|row| has_interaction(row.0));
    let is_found =
        |row: &&(usize, &Record)| row.1.number("p_bh") < 0.05 && row.1.number("estimate") > 0.0;
    assert!(simulated.len() == 30 && simulated.iter().filter(is_found).count() >= 28);
    assert_uniform(null.into_iter().map(|row| row.1), 1.0);
    assert!(found.get("not_colocalizing", "NA", "FDR 0.05").number("lower") > 5.0);
    assert!(
        FindingsTable::from_command(&scratch, job).filter_by_question("interaction").count() > 150
    );
    let message = scratch.fail(&format!("analyze {job} --cell-type Absent --out out"));
    assert!(message.contains("T cells, Neutrophils"), "{message}");
}
