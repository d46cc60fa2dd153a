//! The published recipe.

use std::fmt::Write;

use super::*;

#[test]
fn published_recipe_accepts_two_results_directories() {
    let (scratch, _) = train_on_cohort(80, 1);
    let published =
        format!("{SOURCES} --recipe published --draws 2 --splits 2 --max-trees 10 --out published");
    assert!(scratch.fail(&format!("ems train fm {published}")).contains("two methods"));
    scratch.run("finemap project.toml --method finemap --out search");
    assert!(scratch.fail(&format!("ems train fm search {published}")).contains("--negative-pip"));
    scratch.run(&format!("ems train fm search {published} --negative-pip 0.005"));
    let summary = &scratch.json("published/run.json")["summary"][0];
    assert!(summary["recipe"] == "published" && summary["tuned"]["n_trees"].as_u64() <= Some(10));
    assert_eq!(
        collect_distinct(&scratch.table("published/scores.parquet"), "locus"),
        collect_distinct(&scratch.table("ems/scores.parquet"), "locus")
    );
}

#[test]
fn published_recipe_accepts_table_of_two_methods_and_tissues() {
    let (scratch, cohort) =
        Scratch::with_cohort(CohortParams::default().genes(90).samples(50).tissues(1));
    write_variants(&scratch, &cohort);
    // The variant nearest each gene is causal, but the methods agree on only two in three.
    let mut table = String::from("tissue gene variant chromosome pos ref alt method pip cs_id\n");
    for (number, gene) in cohort.genes.iter().enumerate() {
        let v = cohort.variants[cohort.cis_variants(number)]
            .iter()
            .min_by_key(|v| v.pos.abs_diff(gene.tss))
            .unwrap();
        for (tissue, (method, pip)) in ["Liver", "Lung"].into_iter().flat_map(|tissue| {
            [("FINEMAP", if number % 3 == 0 { 0.5 } else { 0.95 }), ("SUSIE", 0.99)]
                .map(|row| (tissue, row))
        }) {
            writeln!(
                table,
                "{tissue} {} {} {} {} {} {} {method} {pip} 1",
                gene.id, v.id, v.chrom, v.pos, v.reference, v.alt
            )
            .unwrap();
        }
    }
    scratch.write("table.txt", table);
    let train = "ems train table.txt --genes genes.gtf --recipe published --draws 0 --splits 3 --max-trees 20 --out ems";
    assert!(scratch.fail(train).contains("--variants"));
    let tested = "--variants variants.txt --window 150000";
    scratch.run(&format!("{train} {tested}"));
    scratch.run(&format!(
        "ems evaluate table.txt {tested} --model ems --genes genes.gtf --out evaluation"
    ));
    let metrics = scratch.table("evaluation/metrics.tsv");
    assert_eq!(collect_distinct(&metrics, "study"), ["Liver", "Lung"].map(String::from).into());
    let pairs: usize = (0..90).map(|gene| cohort.cis_variants(gene).len()).sum();
    for row in metrics {
        assert_eq!(
            [row.number("n_positives"), row.number("n_negatives")],
            [60.0, pairs as f64 - 90.0]
        );
        assert!(row.number("auroc") > 0.95);
    }
}
