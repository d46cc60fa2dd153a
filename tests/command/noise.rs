//! Statistics that violate the published models' assumptions.

use std::fmt::Write;

use crate::support::Scratch;

const VARIANT_COUNT: usize = 120;

fn compute_r(i: usize, j: usize) -> f64 {
    0.95_f64.powi(i.abs_diff(j) as i32)
}

/// Writes a table whose rows are the z-score and sample size that `measure` gives, if any.
fn write_statistics(scratch: &Scratch, name: &str, measure: impl Fn(usize) -> Option<(f64, f64)>) {
    let mut table = String::from("variant_id\tbeta\tse\tmaf\tn\n");
    for (j, (z, n)) in (0..VARIANT_COUNT).filter_map(|j| Some((j, measure(j)?))) {
        let se = (0.42 * n).sqrt().recip();
        writeln!(table, "rs{j}\t{}\t{se}\t0.3\t{n}", z * se).unwrap();
    }
    scratch.write(name, table);
}

/// Writes a labelled matrix of the variants that pass `filter`.
fn write_ld(scratch: &Scratch, filter: impl Fn(&usize) -> bool) {
    let variants = Vec::from_iter((0..VARIANT_COUNT).filter(filter));
    let format_row = |label: String, format_cell: &dyn Fn(usize) -> String| {
        label + &String::from_iter(variants.iter().map(|&j| format!("\t{}", format_cell(j)))) + "\n"
    };
    let rows = variants
        .iter()
        .map(|&i| format_row(format!("rs{i}"), &|j| format!("{:.6}", compute_r(i, j))));
    scratch
        .write("ld.tsv", format_row("id".into(), &|j| format!("rs{j}")) + &String::from_iter(rows));
}

fn find_pip(scratch: &Scratch, options: &str, variant: &str) -> f64 {
    scratch.run(&format!("finemap --sumstats gwas.tsv --ld ld.tsv --out out {options}"));
    let members = scratch.table("out/credible_sets.tsv");
    members.iter().find(|row| row["variant_id"] == variant).map_or(0.0, |row| row.number("pip"))
}

/// One signal at rs20, which has only 40% of the samples.
fn measure_with_low_sample_size(j: usize) -> Option<(f64, f64)> {
    let fraction: f64 = if j == 20 { 0.4 } else { 1.0 };
    Some((15.0 * compute_r(j, 20) * fraction.sqrt(), 50_000.0 * fraction))
}

#[test]
fn causal_variant_with_a_low_sample_size_is_found_and_colocalizes() {
    let scratch = Scratch::new();
    write_ld(&scratch, |_| true);
    write_statistics(&scratch, "gwas.tsv", measure_with_low_sample_size);
    assert!(find_pip(&scratch, "", "rs20") > 0.5);
    assert_eq!(find_pip(&scratch, "--model published", "rs20"), 0.0);

    write_statistics(&scratch, "qtl.tsv", |j| Some((20.0 * compute_r(j, 20), 2000.0)));
    scratch.run("coloc qtl.tsv gwas.tsv --out shared");
    assert!(scratch.table("shared/coloc.tsv")[0].number("h4") > 0.9);
}

#[test]
fn sample_sizes_are_inferred_from_standard_errors() {
    let scratch = Scratch::new();
    write_ld(&scratch, |_| true);
    write_statistics(&scratch, "gwas.tsv", measure_with_low_sample_size);
    let table = scratch.read("gwas.tsv");
    let without_n = table.lines().map(|line| line.rsplit_once('\t').unwrap().0.to_owned() + "\n");
    scratch.write("gwas.tsv", String::from_iter(without_n));
    assert!(find_pip(&scratch, "--n 50000", "rs20") > 0.5);
}

#[test]
fn variant_that_only_the_ld_has_is_a_candidate() {
    let scratch = Scratch::new();
    write_ld(&scratch, |_| true);
    write_statistics(&scratch, "gwas.tsv", |j| {
        (j % 4 == 1).then(|| (15.0 * compute_r(j, 20), 5e4))
    });
    assert!(find_pip(&scratch, "", "rs20") > 0.1);
    assert!(find_pip(&scratch, "--model published", "rs21") > 0.9);
}

#[test]
fn lead_without_ld_is_reported_or_its_locus_is_skipped() {
    let scratch = Scratch::new();
    write_statistics(&scratch, "gwas.tsv", |j| Some((15.0 * compute_r(j, 20), 5e4)));
    write_ld(&scratch, |&j| j != 20);
    assert!(find_pip(&scratch, "", "rs20") > 0.99);

    write_ld(&scratch, |&j| j == 0 || j > 30);
    let message = scratch.fail("finemap --sumstats gwas.tsv --ld ld.tsv --out partial");
    assert!(message.contains("(|z| = 15.0) has no LD"), "{message}");
}

#[test]
fn locus_without_a_set_has_its_lead_variant() {
    let scratch = Scratch::new();
    write_ld(&scratch, |_| true);
    write_statistics(&scratch, "gwas.tsv", |j| Some((-2.5 * compute_r(j, 70), 5e4)));
    scratch.run("finemap --sumstats gwas.tsv --ld ld.tsv --out out");
    let locus = scratch.table("out/loci.tsv").remove(0);
    assert_eq!([&locus["n_sets"], &locus["lead_variant"], &locus["lead_z"]], ["0", "rs70", "-2.5"]);
}

#[test]
fn abf_gives_no_probability_where_the_leads_are_not_shared() {
    let scratch = Scratch::new();
    // Distinct signals at rs20 and rs50. Only the variants midway between them are in both files.
    write_statistics(&scratch, "qtl.tsv", |j| {
        (!(38..70).contains(&j)).then(|| (15.0 * compute_r(j, 20), 2e3))
    });
    write_statistics(&scratch, "gwas.tsv", |j| (j > 33).then(|| (15.0 * compute_r(j, 50), 5e4)));
    scratch.run("coloc qtl.tsv gwas.tsv --out shared");
    let pair = scratch.table("shared/coloc.tsv").remove(0);
    assert!(pair["h4"] == "NA" && pair["reason"].contains("lead"), "{pair:?}");
}
