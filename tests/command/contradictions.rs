//! Columns that the data contradict, in the commands that read files without a project.

use locuskit_numeric::tails::log_chi_square_1;

use crate::support::Scratch;

/// A table of 60 variants with a signal at the 30th. `format` gets z and the frequency, and gives
/// the columns `header`.
fn format_table(header: &str, format: impl Fn(f64, f64) -> String) -> String {
    let rows = (0..60_i32).map(|j| {
        let z = 5.5 * 0.8_f64.powi((j - 30).abs()) + 0.7 * f64::from(j).sin();
        let frequency = 0.05 + 0.006 * f64::from(j * 7 % 60);
        format!("rs{j} 1 {} G A {frequency} {}\n", 100 * (j + 1), format(z, frequency))
    });
    format!("SNP CHR BP A1 A2 FRQ {header}\n") + &String::from_iter(rows)
}

/// Statistics of `n` samples, for a trait with this standard deviation.
fn format_statistics(n: f64, deviation: f64, transform: fn(f64) -> f64) -> String {
    format_table("BETA SE P N", |z, frequency| {
        let se = deviation / (2.0 * n * frequency * (1.0 - frequency)).sqrt();
        format!("{} {se} {:e} {n}", transform(z * se), log_chi_square_1(z * z).exp())
    })
}

/// What `coloc` printed, and its H4.
fn run_coloc(scratch: &Scratch, gwas: &str, options: &str) -> (String, f64) {
    scratch.write("qtl.txt", format_statistics(500.0, 1.0, |beta| beta));
    scratch.write("gwas.txt", gwas);
    let printed = scratch.run(&format!("coloc qtl.txt gwas.txt --out out {options}"));
    (printed, scratch.table("out/coloc.tsv")[0].number("h4"))
}

#[test]
fn binary_trait_gives_the_same_h4_on_each_scale() {
    let scratch = Scratch::new();
    for case_fraction in [0.002_f64, 0.05, 0.5] {
        let (n, deviation) = (200_000.0, (case_fraction * (1.0 - case_fraction)).sqrt());
        let counts =
            format!("--cases2 {} --controls2 {}", n * case_fraction, n - n * case_fraction);
        let log_odds = format_statistics(n, deviation.recip(), |beta| beta);
        let (printed, expected) = run_coloc(&scratch, &log_odds, &counts);
        assert!(!printed.contains("linear"), "{printed}");
        let linear = format_statistics(n, deviation, |beta| beta);
        for (gwas, options, cause) in [
            (&linear, &*counts, "linear model"),
            (&linear, "--type2 cc", "linear model"),
            (&format_statistics(n, 1.0, |beta| beta), &*counts, "linear model"),
            (&format_statistics(n, deviation.recip(), f64::exp), "", "odds ratios"),
        ] {
            let (printed, h4) = run_coloc(&scratch, gwas, options);
            assert!((h4 - expected).abs() < 1e-5 && printed.contains(cause), "{h4} {printed}");
        }
    }
    scratch.write("gwas.txt", format_statistics(4e5, 0.1, |beta| beta));
    let message = scratch.fail("coloc qtl.txt gwas.txt --type2 cc --columns2 n= --out out");
    assert!(message.contains("--cases2 and --controls2"), "{message}");
}

#[test]
fn coloc_rejects_a_contradicted_sample_size_and_unnamed_genes() {
    let scratch = Scratch::new();
    scratch.write("gwas.txt", format_statistics(50_000.0, 1.0, |beta| beta));
    let message = scratch.fail("coloc gwas.txt gwas.txt --n2 200 --out out");
    assert!(message.contains("column N is 50000"), "{message}");

    let [first, second] = [1.0, 2.0]
        .map(|gene| format_table("Z N target_gene", |z, _| format!("{} 500 g{gene}", z / gene)));
    scratch.write("qtl.txt", first + second.split_once('\n').unwrap().1);
    let message = scratch.fail("coloc qtl.txt gwas.txt --out out");
    assert!(message.contains("--columns locus=target_gene"), "{message}");
    scratch.run("coloc qtl.txt gwas.txt --columns1 locus=target_gene --out out");
    assert_eq!(scratch.table("out/coloc.tsv").len(), 2);
}

#[test]
fn meta_rejects_studies_whose_frequencies_are_of_opposite_alleles() {
    let scratch = Scratch::new();
    scratch.write("a.txt", format_statistics(500.0, 1.0, |beta| beta));
    scratch.write("b.txt", format_statistics(900.0, 1.0, |beta| beta).replace("A1 A2", "A2 A1"));
    let message = scratch.fail("meta a.txt b.txt --out out");
    assert!(message.contains("b.txt: beside a.txt, its frequencies"), "{message}");
}
