//! A simulated project, against its known causal variants.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use locuskit_io::output::Record;
use locuskit_pipeline::demo::CohortParams;

use crate::support::Scratch;

/// Requires that the confident rows of `table` name causal variants and their true directions.
#[track_caller]
fn assert_matches_truth(scratch: &Scratch, table: &str) {
    let truth = scratch.table("truth.tsv");
    let find_effect = |row: &Record, study: &str| {
        let is_match = |effect: &&Record| {
            effect["study"] == study
                && effect["variant_id"] == row["variant_id"]
                && (study == "trait" || effect["locus"] == row["locus"])
        };
        truth.iter().find(is_match).map(|effect| effect.number("effect"))
    };
    let mut rows = scratch.table(table);
    rows.retain(|row| row.number("probability") > 0.9 && row.number("variant_probability") > 0.9);
    assert!(rows.iter().filter(|row| row["direction"] != "NA").count() >= 4, "{rows:?}");
    for row in &rows {
        let product = find_effect(row, &row["study"]).zip(find_effect(row, "trait"));
        let expected = product.map(|(qtl, gwas)| if qtl * gwas > 0.0 { "+" } else { "-" });
        assert_eq!(expected, Some(&*row["direction"]), "{row:?}");
    }
}

#[test]
fn gwas_is_fitted_once_and_every_method_names_true_variants_and_directions() {
    let (scratch, cohort) = Scratch::with_cohort(CohortParams::default().genes(40));
    let printed = scratch.run("run project.toml --out out");

    let list_sets = |step: &str| {
        let mut sets = BTreeMap::<_, BTreeMap<_, _>>::new();
        for row in scratch.table(&format!("out/{step}/credible_sets.tsv")) {
            if row["signal"] == "NA" {
                assert!(row["study"] != "trait" || step == "cafeh", "{row:?}");
            } else {
                let set = sets.entry([row["signal"].clone(), row["locus"].clone()]).or_default();
                set.insert(row["variant_id"].clone(), row["pip"].clone());
            }
        }
        sets
    };
    let own =
        BTreeMap::from_iter(list_sets("finemap/gwas").into_iter().map(|([id, _], set)| (id, set)));
    let in_windows = list_sets("finemap");
    assert!(own.len().abs_diff(cohort.truth.gwas.len()) <= 1 && in_windows.len() > 2 * own.len());
    assert!(in_windows.iter().all(|([id, _], set)| own[id] == *set));
    assert!(printed.contains(&format!("trait: {} credible sets", own.len())), "{printed}");
    assert!(printed.contains(&format!("unchanged, with {} credible", own.len())), "{printed}");
    let joint = BTreeSet::from_iter(list_sets("cafeh").into_keys().map(|[id, _]| id));

    // In no window is the joint model certain of a variant that only tags a signal outside it.
    let mut causal = scratch.table("truth.tsv");
    causal.retain(|effect| effect["study"] == "trait");
    for row in scratch.table("out/cafeh/credible_sets.tsv") {
        let is_causal = causal.iter().any(|effect| effect["variant_id"] == row["variant_id"]);
        assert!(row["study"] != "trait" || row.number("pip") < 0.95 || is_causal, "{row:?}");
    }

    let list_ids =
        |table| BTreeSet::from_iter(scratch.table(table).iter().map(|row| row["signal"].clone()));
    let ids = list_ids("out/coloc/signals.tsv");
    assert!(own.keys().all(|id| ids.contains(id)) && ids.is_superset(&joint));
    // The joint model need not report the weakest signal.
    assert!(joint.len() + 1 >= own.len() && ids.len() == cohort.truth.gwas.len(), "{ids:?}");
    assert_matches_truth(&scratch, "out/coloc/signals.tsv");
    for inputs in ["project.toml", "out --method susie", "out --method clpp"] {
        scratch.run(&format!("coloc {inputs} --out coloc"));
        assert_matches_truth(&scratch, "coloc/signals.tsv");
    }
    assert!(list_ids("coloc/signals.tsv").iter().eq(own.keys()));

    let statistics = scratch.table("trait.fastGWA");
    let mut compared_count = 0;
    for row in scratch.table("out/finemap/gwas/credible_sets.tsv") {
        let Some(source) = statistics.iter().find(|source| source["SNP"] == row["variant_id"])
        else {
            assert_eq!(row["beta"], "NA");
            continue;
        };
        let (beta, frequency) = (source.number("BETA"), source.number("AF1"));
        let expected =
            if source["A1"] == row["alt"] { [beta, frequency] } else { [-beta, 1.0 - frequency] };
        for (column, expected) in ["beta", "alt_frequency"].into_iter().zip(expected) {
            assert!((row.number(column) - expected).abs() < 1e-4, "{row:?}");
        }
        assert!((row.number("se") / source.number("SE") - 1.0).abs() < 1e-4);
        assert!((row.number("p").ln() / source.number("P").ln() - 1.0).abs() < 0.01, "{row:?}");
        compared_count += 1;
    }
    assert!(compared_count >= 5);
}

#[test]
fn fits_of_format_1_give_the_true_directions() {
    let scratch = Scratch::new();
    let released = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released/49bbd59");
    fs::copy(released.join("data/truth.tsv"), scratch.path("truth.tsv")).unwrap();
    let mut command = scratch.command("coloc --method susie --out coloc");
    assert!(command.arg(released.join("results")).output().unwrap().status.success());
    let truth = scratch.table("truth.tsv");
    let mut rows = scratch.table("coloc/signals.tsv");
    rows.retain(|row| row.number("probability") > 0.9);
    assert!(!rows.is_empty());
    for row in rows {
        let eqtls =
            truth.iter().filter(|t| t["locus"] == row["locus"] && t["study"] == row["study"]);
        let mut products = eqtls.filter_map(|eqtl| {
            let is_shared =
                |t: &&Record| t["study"] == "trait" && t["variant_id"] == eqtl["variant_id"];
            Some(eqtl.number("effect") * truth.iter().find(is_shared)?.number("effect"))
        });
        let expected = products.next().map(|product| if product > 0.0 { "+" } else { "-" });
        assert_eq!(expected, Some(&*row["direction"]), "{row:?}");
    }
}
