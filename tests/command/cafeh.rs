//! `locuskit cafeh`, with the default model.

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;
use locuskit_simulate::SimulatedCohort;

use crate::support::Scratch;

fn create_cohort(genes: usize) -> (Scratch, SimulatedCohort) {
    create_seeded_cohort(genes, 1)
}

fn create_seeded_cohort(genes: usize, seed: u64) -> (Scratch, SimulatedCohort) {
    Scratch::with_cohort(CohortParams::default().genes(genes).samples(400).tissues(2).seed(seed))
}

/// The causal variants of one study at one gene.
fn list_causal_variants(cohort: &SimulatedCohort, gene: usize, study: &str) -> Vec<usize> {
    match cohort.tissues.iter().position(|tissue| tissue.name == study) {
        Some(tissue) => {
            let eqtls =
                cohort.truth.eqtls.iter().filter(|e| e.gene == gene && e.effects[tissue] != 0.0);
            eqtls.map(|eqtl| eqtl.variant).collect()
        }
        None => cohort.truth.gwas.iter().map(|signal| signal.variant).collect(),
    }
}

fn find_gene(cohort: &SimulatedCohort, row: &Record) -> usize {
    cohort.genes.iter().position(|gene| gene.id == row["locus"]).unwrap()
}

#[test]
fn p_any_recovers_simulated_sharing() {
    // A locus's three pairs are correlated, so one cohort is too small to estimate a rate.
    let (mut shared_count, mut true_call_count, mut false_call_count, mut with_gwas) = (0, 0, 0, 0);
    for seed in 1..=6 {
        let (scratch, cohort) = create_seeded_cohort(30, seed);
        assert!(scratch.run("cafeh project.toml --out joint").contains("share a causal variant"));
        let pairs = scratch.table("joint/coloc.tsv");
        assert_eq!(pairs.len(), 30 * 3);
        for row in &pairs {
            assert!(row.number("p_top") <= row.number("p_any"));
            let [first, second] = ["study1", "study2"]
                .map(|column| list_causal_variants(&cohort, find_gene(&cohort, row), &row[column]));
            let is_true = first.iter().any(|variant| second.contains(variant));
            let is_called = row.number("p_any") > 0.9;
            shared_count += u32::from(is_true);
            true_call_count += u32::from(is_true && is_called);
            false_call_count += u32::from(!is_true && is_called);
            with_gwas += u32::from(is_true && is_called && row["study2"] == "trait");
        }
    }
    assert!(
        100 * true_call_count >= 85 * shared_count && with_gwas >= 20,
        "{true_call_count} of {shared_count}, {with_gwas} with GWAS"
    );
    assert!(
        25 * false_call_count <= true_call_count + false_call_count,
        "{false_call_count} false and {true_call_count} true calls"
    );
}

#[test]
fn component_effects_have_simulated_signs() {
    let (scratch, cohort) = create_cohort(30);
    scratch.run("cafeh project.toml --out joint");

    // Where a component's lead is a causal variant, its effect has the true sign.
    let mut checked = 0;
    for row in scratch.table("joint/components.tsv").iter().filter(|r| r.number("activity") > 0.99)
    {
        let tissue = cohort.tissues.iter().position(|tissue| tissue.name == row["study"]);
        let eqtl = cohort.truth.eqtls.iter().find(|eqtl| {
            eqtl.gene == find_gene(&cohort, row)
                && cohort.variants[eqtl.variant].id == row["variant_id"]
        });
        if let Some((tissue, eqtl)) = tissue.zip(eqtl) {
            assert!(row.number("beta") * eqtl.effects[tissue] > 0.0, "{row:?}");
            checked += 1;
        }
    }
    assert!(checked >= 5);
    assert!(scratch.json("joint/run.json")["learned"]["signals_per_locus"].is_object());
}

#[test]
fn results_are_identical_for_any_thread_count() {
    let (scratch, _) = create_cohort(12);
    scratch.run("cafeh project.toml --threads 1 --out one");
    scratch.run("cafeh project.toml --threads 3 --out three");
    for file in ["coloc.tsv", "components.tsv", "credible_sets.tsv", "loci.tsv", "run.json"] {
        assert_eq!(scratch.read(&format!("one/{file}")), scratch.read(&format!("three/{file}")));
    }
}

#[test]
fn selected_locus_has_its_results_of_the_whole_project() {
    let (scratch, cohort) = create_cohort(6);
    let gene = &cohort.genes[0].id;
    scratch.run("cafeh project.toml --out all");
    scratch.run(&format!("cafeh project.toml --only {gene} --out single"));
    let read_rows = |directory: &str| {
        let table = scratch.read(&format!("{directory}/coloc.tsv"));
        table
            .lines()
            .filter(|line| line.starts_with(gene.as_str()))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    assert_eq!(read_rows("single").len(), 3);
    assert_eq!(read_rows("single"), read_rows("all"));
}

#[test]
fn prior_increases_causal_pips_in_qtl_studies() {
    let (scratch, cohort) = create_cohort(12);
    let is_causal = |j: usize| cohort.truth.eqtls.iter().any(|eqtl| eqtl.variant == j);
    let rows = cohort.variants.iter().enumerate();
    let rows = rows.map(|(j, v)| format!("{}\t{}\n", v.id, if is_causal(j) { 50 } else { 1 }));
    scratch.write("prior.tsv", format!("variant_id\tprior\n{}", rows.collect::<String>()));
    let sum_causal_pips = |options: &str| {
        scratch.run(&format!("cafeh project.toml --out joint {options}"));
        let rows = scratch.table("joint/variants.parquet");
        let hits = rows.iter().filter(|row| {
            row["study"] != "trait" && is_causal(row.number("variant_index") as usize)
        });
        hits.map(|row| row.number("pip")).sum::<f64>()
    };
    assert!(sum_causal_pips("--prior prior.tsv") > sum_causal_pips("") + 1.0);
}

#[test]
fn invalid_settings_are_rejected_before_output_is_written() {
    let (scratch, _) = create_cohort(2);
    assert!(
        scratch
            .fail("cafeh project.toml --coverage 1.5 --out joint")
            .contains("coverage must be between 0 and 1, but is 1.5")
    );
    assert!(scratch.fail("cafeh project.toml -K 0 --out joint").contains("at least 1"));
    assert!(!scratch.path("joint").exists());
}

#[test]
fn study_without_any_fit_is_reported_as_not_fitted() {
    let (scratch, _) = create_cohort(3);
    let rows = scratch.table("trait.fastGWA");
    let rows = rows.iter().map(|row| format!("{} {} {}\n", row["CHR"], row["POS"], row["P"]));
    scratch.write("trait.fastGWA", format!("CHR POS P\n{}", String::from_iter(rows)));
    let printed = scratch.run("cafeh project.toml --out joint");
    assert!(printed.contains("trait: not fitted at any of 3 loci"), "{printed}");
}
