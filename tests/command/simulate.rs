//! `locuskit simulate`.

use std::collections::HashSet;

use crate::support::Scratch;

#[test]
fn both_formats_give_same_fit_and_recover_causal_variants() {
    let scratch = Scratch::new();
    let design = "--genes 6 --samples 301 --tissues 2 --tissue-samples 200,250 --causal 1 \
                  --effect 0.8 --sharing 1 --gwas-samples 1000";
    for format in ["bed", "vcf"] {
        scratch.run(&format!("simulate {design} --format {format} --out {format}"));
        scratch.run(&format!(
            "finemap --genotypes {format}/genotypes.{format} --window 150000 --out {format}-fit \
             --phenotypes {format}/blood.expression.bed --covariates {format}/blood.covariates.tsv"
        ));
    }
    assert_eq!(
        scratch.read("bed-fit/credible_sets.tsv"),
        scratch.read("vcf-fit/credible_sets.tsv")
    );
    assert_eq!(scratch.table("bed-fit/loci.tsv")[0].number("n"), 196.0);

    let sets = scratch.table("bed-fit/credible_sets.tsv");
    let mut truth = scratch.table("bed/truth.tsv");
    truth.retain(|row| row["study"] == "blood");
    assert_eq!(truth.len(), 6);
    truth.retain(|eqtl| {
        sets.iter().any(|row| ["locus", "variant_id"].iter().all(|&c| row[c] == eqtl[c]))
    });
    assert!(truth.len() >= 5);
}

#[test]
fn parts_join_into_one_genome() {
    let scratch = Scratch::new();
    let design = "--genes 500 --chromosomes 2 --variants 40 --samples 40 --tissues 1 \
                  --tracks 7 --gwas-samples 1000";
    scratch.run(&format!("simulate {design} --out one --threads 1"));
    scratch.run(&format!("simulate {design} --out two --threads 2"));
    for file in ["genotypes.bim", "liver.expression.bed", "trait.fastGWA", "truth.tsv"] {
        assert_eq!(scratch.read(&format!("one/{file}")), scratch.read(&format!("two/{file}")));
    }
    let bim = scratch.read("one/genotypes.bim");
    let rows: Vec<Vec<&str>> = bim.lines().map(|line| line.split('\t').collect()).collect();
    let sites: Vec<(&str, u32)> =
        rows.iter().map(|row| (row[0], row[3].parse().unwrap())).collect();
    assert!(sites.is_sorted_by(|a, b| a < b) && sites[sites.len() - 1].0 == "chr2");
    assert_eq!(rows.iter().map(|row| row[1]).collect::<HashSet<_>>().len(), rows.len());
    assert_eq!(scratch.read("one/liver.expression.bed").lines().count(), 501);
    scratch.run("check one/project.toml");
}

#[test]
fn invalid_cohort_is_rejected_before_output_is_written() {
    let scratch = Scratch::new();
    for (options, expected) in [
        ("--tissue-samples 70,700", "largest tissue"),
        ("--effect 0.5,0.2", "smallest effect"),
        ("--effect NaN", "largest effect"),
        ("--shape gtex --genes 20000 --chromosomes 1", "genes on a chromosome"),
    ] {
        assert!(
            scratch.fail(&format!("simulate {options} --out none")).contains(expected),
            "{options}"
        );
        assert!(!scratch.path("none").exists());
    }
}
