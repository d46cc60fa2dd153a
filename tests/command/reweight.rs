//! `locuskit reweight`.

use std::collections::BTreeMap;

use locuskit_pipeline::demo::CohortParams;
use locuskit_pipeline::results::FineMapped;

use crate::support::Scratch;

const CITED4: &str = "locus,variant_id,pip,cs
ENSG00000179862.6,chr1_100_A_G_b38,0.25,1
ENSG00000179862.6,chr1_200_C_T_b38,0.25,1
ENSG00000179862.6,chr1_300_G_A_b38,0.25,1
ENSG00000179862.6,chr1_400_T_C_b38,0.25,1
ENSG00000179862.6,chr1_900_T_C_b38,0.125,-1
";
const PUBLISHED_EMS: &str = "v g rf_score_raw ems ems_normalized
chr1_100_A_G_b38 ENSG00000179862.5 0.6 6.11e-5 6.11
chr1_200_C_T_b38 ENSG00000179862.5 0.9 1.73e-3 173
chr1_300_G_A_b38 ENSG00000179862.5 0.3 1.00e-5 1
chr1_400_T_C_b38 ENSG00000179862.5 0.2 8.62e-6 0.862
";

fn read_pips(scratch: &Scratch, directory: &str) -> Vec<String> {
    let rows = scratch.table(&format!("{directory}/variants.parquet"));
    rows.iter().map(|row| format!("{:.3}", row.number("pip"))).collect()
}

fn create_cited4_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("pips.csv", CITED4);
    scratch.write("ems.txt", PUBLISHED_EMS);
    scratch
}

#[test]
fn published_tables_reproduce_paper_example() {
    let scratch = create_cited4_inputs();
    let printed = scratch.run("reweight pips.csv --prior ems.txt --out out");
    assert_eq!(read_pips(&scratch, "out"), ["0.034", "0.956", "0.006", "0.005", "0.125"]);
    assert!(printed.contains("1 shrank") && printed.contains("from 0 to 1"), "{printed}");
    let [set] = &scratch.table("out/credible_sets.tsv")[..] else { panic!("one variant is left") };
    assert_eq!((&*set["variant_id"], set.number("purity")), ("chr1_200_C_T_b38", 1.0));
    let change = &scratch.table("out/changes.tsv")[0];
    assert_eq!([change.number("size_before"), change.number("size")], [4.0, 1.0]);

    scratch.run("reweight pips.csv --prior ems.txt --max-ratio 1 --out flat");
    assert_eq!(read_pips(&scratch, "flat"), ["0.250", "0.250", "0.250", "0.250", "0.125"]);
}

#[test]
fn inapplicable_prior_is_rejected() {
    let scratch = create_cited4_inputs();
    scratch.write("other.tsv", "variant_id\tprior\nrs1\t2\n");
    assert!(
        scratch
            .fail("reweight pips.csv --prior other.tsv --out a")
            .contains("none of the variants")
    );
    assert!(
        scratch
            .fail("reweight pips.csv --prior ems.txt --max-ratio 0.5 --out a")
            .contains("at least 1")
    );
    assert!(!scratch.path("a").exists());
    scratch.run("reweight pips.csv --prior ems.txt --out once");
    assert!(scratch.fail("reweight once --prior ems.txt --out twice").contains("a prior already"));
}

#[test]
fn qtl_sets_follow_bayes_rule_with_purity_lower_bound_and_gwas_is_unchanged() {
    let (scratch, _) = Scratch::with_cohort(CohortParams::default().genes(60).tissues(1));
    scratch.run("finemap project.toml --out fm");
    scratch.run("ems train fm --project project.toml --out ems");
    scratch.run("reweight fm --prior ems/scores.parquet --out bound");

    let key = |row: &locuskit_io::output::Record| (row["locus"].clone(), row["variant_id"].clone());
    let scores = scratch.table("ems/scores.parquet");
    let scores: BTreeMap<_, _> =
        scores.iter().map(|row| (key(row), row.number("ems_normalized"))).collect();
    let [before, after] =
        ["fm", "bound"].map(|directory| FineMapped::read(&scratch.path(directory)).unwrap());
    let (mut moved, mut gwas_set_count) = (0, 0);
    for (old, new) in before.records.iter().zip(&after.records) {
        if old.study == "trait" {
            assert_eq!(old.pips, new.pips);
            gwas_set_count += old.signals.len();
        } else if let ([old_signal], [new_signal]) = (&old.signals[..], &new.signals[..]) {
            let weight = |index: u32| {
                scores[&(old.locus.id.clone(), before.catalogue[index as usize].id.to_string())]
            };
            let total: f64 =
                old_signal.rows.iter().map(|row| row.alpha * weight(row.variant)).sum();
            for (old_row, new_row) in old_signal.rows.iter().zip(&new_signal.rows) {
                assert!(
                    (old_row.alpha * weight(old_row.variant) / total - new_row.alpha).abs() < 1e-5
                );
            }
            moved += usize::from(old_signal.set != new_signal.set);
        }
    }
    assert!(moved > 3 && gwas_set_count > 0, "{moved} sets moved; the GWAS has {gwas_set_count}");

    // With genotypes, the purity is exact, and the bound must not have been above it.
    scratch.run("run project.toml --out exact");
    let exact = FineMapped::read(&scratch.path("exact/reweight")).unwrap();
    let records = after
        .records
        .iter()
        .zip(&exact.records)
        .filter(|(a, b)| a.signals.len() == b.signals.len());
    let signals: Vec<_> = records.flat_map(|(a, b)| a.signals.iter().zip(&b.signals)).collect();
    assert!(signals.iter().all(|(bound, exact)| bound.set.len() == exact.set.len()));
    assert!(signals.iter().all(|(bound, exact)| bound.purity <= exact.purity + 1e-3));
    assert!(signals.iter().any(|(bound, exact)| bound.purity < exact.purity - 1e-3));
}
