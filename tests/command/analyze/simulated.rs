//! Simulated tables, with effects that must be found among many nulls that must not.

use std::collections::BTreeMap;
use std::fmt::Write;

use locuskit_io::output::Record;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::FindingsTable;
use crate::support::Scratch;

const GENES: usize = 1_500;
const TISSUES: usize = 12;

/// Exact tests on counts are a little conservative, so `min_ratio` may be under 1.
#[track_caller]
pub fn assert_uniform<'a>(rows: impl Iterator<Item = &'a Record>, min_ratio: f64) {
    let p_values: Vec<f64> = rows.map(|row| row.number("p")).collect();
    assert!(p_values.len() >= 100, "{} p-values", p_values.len());
    for level in [0.05, 0.25, 0.5] {
        let share = p_values.iter().filter(|&&p| p <= level).count() as f64 / p_values.len() as f64;
        let margin = 3.5 * (level * (1.0 - level) / p_values.len() as f64).sqrt();
        assert!(
            (min_ratio * level - margin..level + margin).contains(&share),
            "{share} are under {level}"
        );
    }
}

/// Even genes have one signal in every tissue, and each tissue may add its own. At odd genes the
/// first three tissues share one, and the others have their own. Each GWAS acts through tissue 0.
fn simulate_joint_fit(random: &mut ChaCha8Rng) -> Scratch {
    let mut table = "locus component study activity effect_z variant_id\n".to_owned();
    for gene in 0..GENES {
        let mut add = |signal: usize, study: String, z: f64| {
            writeln!(
                table,
                "g{gene} {signal} {study} 1 {z} 1_{}_A_G",
                1 + gene * 1_000_000 + signal
            )
            .unwrap();
        };
        for tissue in 0..TISSUES {
            let is_shared = gene % 2 == 0 || tissue < 3;
            add(
                if is_shared { 0 } else { 1 + tissue },
                format!("t{tissue}"),
                random.random_range(6.0..20.0),
            );
            if is_shared && random.random_bool(0.3) || tissue == 0 && gene % 5 == 0 {
                add(1 + tissue, format!("t{tissue}"), 5.0);
            }
        }
        if gene % 5 == 0 {
            add(if random.random_bool(0.8) { 1 } else { 0 }, format!("gwas{}", gene % 3), 9.0);
        }
    }
    let scratch = Scratch::new();
    scratch.write("joint.tsv", table);
    scratch
}

const JOINT: &str = "joint.tsv --gwas gwas0,gwas1,gwas2";

#[track_caller]
fn assert_significant(row: &Record, above: bool, null: f64) {
    let excludes_null = if above { row.number("lower") > null } else { row.number("upper") < null };
    assert!(excludes_null && row.number("p_bonferroni") < 1e-3, "{row:?}");
}

#[test]
fn simulated_tissue_and_trait_structure_is_detected() {
    let scratch = simulate_joint_fit(&mut ChaCha8Rng::seed_from_u64(1));
    scratch.write("groups.csv", "tissue,group\nt0,gut\nt1,gut\nt2,gut\n");
    let found =
        FindingsTable::from_command(&scratch, &format!("sharing {JOINT} --groups groups.csv"));
    assert_significant(found.get("groups", "top", "gut"), true, 0.0);
    let found = FindingsTable::from_command(&scratch, &format!("primary {JOINT}"));
    assert_significant(found.get("specific", "t1", "NA"), true, 1.0);
    assert_significant(found.get("n_tissues", "t1", "NA"), false, 0.0);

    let found = FindingsTable::from_command(&scratch, &format!("gwas-sharing {JOINT}"));
    assert_eq!(found.get("activity", "NA", "NA")["n2"], "3");
    assert_significant(found.get("n_tissues", "t0", "NA"), false, 0.0);
    let model =
        "mixed-model gwas-sharing/signals.tsv --response activity --fixed n_tissues --group gwas";
    let again = FindingsTable::from_command(&scratch, model);
    assert_eq!(again.get("fixed", "NA", "n_tissues")["p"], found.get("activity", "NA", "NA")["p"]);

    for gwas in 0..3 {
        let rows = (0..TISSUES)
            .map(|t| format!("t{t}\t1e-9\t{}\n", if t == 0 { 1e-5 } else { 0.08 * t as f64 }));
        let table = format!("Name\tCoefficient\tCoefficient_P_value\n{}", String::from_iter(rows));
        scratch.write(&format!("gwas{gwas}.cell_type_results.txt"), table);
    }
    let rankings = [0, 1, 2].map(|gwas| format!("gwas{gwas}.cell_type_results.txt")).join(" ");
    let found = FindingsTable::from_command(
        &scratch,
        &format!("target-tissue {JOINT} --ranking {rankings}"),
    );
    assert_eq!(found.format_counts("first_tissue", "gwas1", "t0 by any"), "100/100");
    assert_significant(found.get("enriched", "NA", "any"), true, 0.0);
    assert!(found.get("ranking", "gwas2", "any").number("estimate") > 0.5);
}

#[test]
fn enriched_gene_set_and_constraint_shift_are_detected() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let scratch = simulate_joint_fit(&mut random);
    let mut sets = String::new();
    for set in 0..400 {
        let probability = |gene: usize| if set == 0 && gene % 2 == 1 { 0.4 } else { 0.2 };
        let genes = (0..GENES).filter(|&gene| random.random_bool(probability(gene)));
        writeln!(sets, "set{set}\t{}", String::from_iter(genes.map(|gene| format!("\tG{gene}"))))
            .unwrap();
    }
    scratch.write("sets.gmt", sets);
    let classes = format!("{JOINT} --poorly-below 4");
    let found =
        FindingsTable::from_command(&scratch, &format!("gene-sets {classes} --sets sets.gmt"));
    assert_significant(found.get("gene_sets", "poorly", "set0"), true, 1.0);
    assert_uniform(
        found.filter_by_question("gene_sets").filter(|row| row["group"] == "poorly").skip(1),
        0.85,
    );

    let scores =
        (0..GENES).map(|g| format!("g{g} {}\n", random.random::<f64>() + 0.2 * (g % 2) as f64));
    scratch.write("gnomad.txt", format!("gene pLI\n{}", String::from_iter(scores)));
    let found =
        FindingsTable::from_command(&scratch, &format!("constraint {classes} --scores gnomad.txt"));
    let row = found.get("score", "highly against poorly", "NA");
    // Two uniform values 0.2 apart are in reverse order with a probability of 0.8² / 2.
    assert!(row.number("lower") < 0.32 && 0.32 < row.number("upper"), "{row:?}");
    assert_significant(found.get("by_strength", "highly against poorly", "weak"), false, 0.5);
    let listed =
        FindingsTable::from_command(&scratch, "constraint gene-sets/genes.tsv --scores gnomad.txt");
    assert_eq!(listed.get("score", "highly against poorly", "NA"), row);
}

#[test]
fn null_features_of_clustered_variants_give_uniform_p_values() {
    // Each gene's credible set is a run of neighbours, and so is each interval of a feature.
    let (scratch, mut random) = (Scratch::new(), ChaCha8Rng::seed_from_u64(3));
    let (genes, variants, features) = (400, 40, 150);
    let mut pips = "gene variant_id pip\n".to_owned();
    let mut table =
        format!("variant_id{}\n", String::from_iter((0..features).map(|f| format!(" f{f}"))));
    for gene in 0..genes {
        let causal = random.random_range(0..variants / 4);
        for run in 0..variants / 4 {
            let probability = |feature| if feature == 0 && run == causal { 0.6 } else { 0.3 };
            let values = String::from_iter(
                (0..features)
                    .map(|f| [" 0", " 1"][usize::from(random.random_bool(probability(f)))]),
            );
            for variant in 4 * run..4 * run + 4 {
                let id = format!("1_{}_A_G", 1 + gene * 1_000_000 + variant);
                writeln!(pips, "g{gene} {id} {}", if run == causal { 0.25 } else { 0.0 }).unwrap();
                writeln!(table, "{id}{values}").unwrap();
            }
        }
    }
    scratch.write("pips.tsv", pips);
    scratch.write("annot.tsv", table);
    let found = FindingsTable::from_command(&scratch, "features pips.tsv --annotations annot.tsv");
    assert_significant(found.get("enrichment", "annot:f0", "0.1-0.5"), true, 1.0);
    let null =
        || found.filter_by_question("enrichment").filter(|row| row["term"] == "0.1-0.5").skip(1);
    assert_uniform(null(), 0.85);
    assert!(null().filter(|row| row.number("p_unclustered") < 0.05).count() > 30);
}

#[test]
fn null_signals_give_uniform_p_values() {
    // Signals differ in breadth, but neither their strength nor a GWAS has anything to do with it.
    let (scratch, mut random) = (Scratch::new(), ChaCha8Rng::seed_from_u64(4));
    scratch.write("groups.txt", "tissue group\nt0 a\nt1 a\nt2 a\n");
    let ranking = (0..24).map(|index| {
        format!("gwas{} t{} {}\n", index / 8, index % 8, if index % 3 == 0 { 1e-6 } else { 0.5 })
    });
    scratch.write("ranking.txt", format!("gwas tissue p\n{}", String::from_iter(ranking)));
    let jobs = [
        ("sharing --groups groups.txt", &[("groups", "any", "a")][..]),
        ("primary", &[("n_tissues", "t0", "NA")]),
        ("gwas-sharing", &[("activity", "NA", "NA"), ("n_tissues", "t0", "NA")]),
        ("target-tissue --ranking ranking.txt", &[("enriched", "NA", "any")]),
    ];
    let mut found = BTreeMap::<_, Vec<Record>>::new();
    for _ in 0..100 {
        let mut table = "locus component study activity effect_z\n".to_owned();
        for (gene, signal) in (0..90).flat_map(|gene| (0..3).map(move |signal| (gene, signal))) {
            let activity_probability = random.random_range(0.1..0.9);
            let studies = (0..8)
                .map(|t| (format!("t{t}"), activity_probability))
                .chain([(format!("gwas{}", gene % 3), 0.3)]);
            for (study, probability) in studies {
                let (activity, z) =
                    (u8::from(random.random_bool(probability)), random.random_range(5.0..9.0));
                writeln!(table, "g{gene} {signal} {study} {activity} {z:.4}").unwrap();
            }
        }
        scratch.write("joint.tsv", table);
        for (job, expected_rows) in jobs {
            let (name, options) = job.split_once(' ').unwrap_or((job, ""));
            let findings =
                FindingsTable::from_command(&scratch, &format!("{name} {JOINT} {options}"));
            for &(question, group, term) in expected_rows {
                found
                    .entry((job, question))
                    .or_default()
                    .push(findings.get(question, group, term).clone());
            }
        }
    }
    for rows in found.values() {
        assert_uniform(rows.iter(), 1.0);
    }
}
