//! Published files, without LD.

use std::fs;

use locuskit_io::output::Record;

use crate::support::Scratch;

const VARIANT_COUNT: usize = 100;
const SE: f64 = 0.02;

/// The z-score of a signal of `size` at `peak`. ALT is positively correlated with the peak's ALT at
/// even distances, and negatively at odd ones.
fn compute_z(peak: usize, size: f64, index: usize) -> f64 {
    size * (-0.96_f64).powi(index.abs_diff(peak) as i32)
}

fn format_id(start: usize, index: usize) -> String {
    format!("1_{}_A_G", start + 100 * index)
}

/// The rows of a gene whose variants start at `start`.
fn format_gene(name: &str, start: usize, peak: usize, size: f64) -> String {
    let format_row = |j| {
        format!(
            "{name} 1 {} A G {} {SE} 0.3 2000\n",
            start + 100 * j,
            SE * compute_z(peak, size, j)
        )
    };
    (0..VARIANT_COUNT).map(format_row).collect()
}

const QTL_HEADER: &str = "gene_id chrom pos ref alt beta se maf n\n";

/// Signals at variant 20 of 1 kb, 5 Mb and 9 Mb, where ALT raises the trait. Its effect allele is
/// REF, and it lacks the causal variant at 5 Mb.
fn format_gwas(note: &str) -> String {
    let mut text = "chrom pos effect_allele other_allele beta se note\n".to_owned();
    for start in [1_000, 5_000_000, 9_000_000] {
        for j in (0..VARIANT_COUNT).filter(|&j| (start, j) != (5_000_000, 20)) {
            text += &format!(
                "1 {} A G {} 0.01 {note}\n",
                start + 100 * j,
                -0.01 * compute_z(20, 12.0, j)
            );
        }
    }
    text
}

fn create_tissues() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("tissues")).unwrap();
    let liver = format_gene("down", 1_000, 20, -15.0) + &format_gene("up", 5_000_000, 20, 15.0);
    let lung = format_gene("down", 1_000, 50, 15.0) + &format_gene("far", 7_000_000, 5, 9.0);
    scratch.write("tissues/liver.txt", QTL_HEADER.to_owned() + &liver);
    scratch.write("tissues/lung.txt", QTL_HEADER.to_owned() + &lung);
    scratch.write("gwas.txt", format_gwas("none"));
    scratch
}

fn run_coloc(scratch: &Scratch, arguments: &str) -> Vec<Record> {
    scratch.run(&format!("coloc {arguments} --sdy 1 --out out"));
    scratch.table("out/signals.tsv")
}

fn describe_row(row: &Record) -> String {
    let columns = ["gene", "study", "variant_id", "direction", "beta_source"];
    let count = if row.number("probability") > 0.8 { columns.len() } else { 2 };
    Vec::from_iter(columns[..count].iter().map(|&column| row[column].as_str())).join(" ")
}

#[test]
fn each_signal_gets_its_gene_tissue_allele_and_direction() {
    let scratch = create_tissues();
    for inputs in ["tissues gwas.txt", "gwas.txt tissues"] {
        let rows = run_coloc(&scratch, inputs);
        let expected = [
            "down liver 1_3000_A_G - observed",
            "down lung",
            "up liver 1_5002000_A_G + gwas proxy",
            "NA NA",
        ];
        assert_eq!(Vec::from_iter(rows.iter().map(describe_row)), expected, "{inputs}");
        assert_eq!([rows[0].number("qtl_beta"), rows[0].number("gwas_beta")], [-0.3, 0.12]);
        assert!(rows[1].number("probability") < 0.01 && rows[0]["signal"] == rows[1]["signal"]);
        // The proxy is a neighbour, whose r² with the causal variant is 0.92.
        assert!(rows[2].number("probability") < 0.95 && rows[2].number("gwas_beta") == 0.1152);
    }
}

#[test]
fn large_gwas_is_compared_region_by_region_with_the_same_signals() {
    let scratch = create_tissues();
    let expected = run_coloc(&scratch, "tissues gwas.txt");
    let all_pairs = scratch.table("out/coloc.tsv");
    scratch.write("gwas.txt", format_gwas(&"x".repeat(120_000)));
    assert!(
        scratch
            .run("coloc tissues gwas.txt --sdy 1 --out out")
            .contains("around the 3 GWAS signals")
    );
    assert_eq!(scratch.table("out/signals.tsv"), expected);
    let has_far_gene = || scratch.table("out/loci.tsv").iter().any(|row| row["locus"] == "far");
    assert!(!has_far_gene());
    assert_eq!(run_coloc(&scratch, "tissues gwas.txt --all-regions"), expected);
    assert_eq!(scratch.table("out/coloc.tsv"), all_pairs);
}

#[test]
fn published_fits_are_compared_with_gwas_statistics() {
    let scratch = create_tissues();
    let sets = [("down", 20, 0.97, -0.3), ("down", 21, 0.03, 0.29), ("other", 50, 1.0, 0.3)];
    let rows = sets.map(|(gene, j, pip, beta)| {
        format!("{gene} {} {gene}_L1 {pip} {beta}\n", format_id(1_000, j))
    });
    scratch
        .write("sets.txt", format!("molecular_trait_id variant cs_id pip beta\n{}", rows.concat()));
    let rows = (0..VARIANT_COUNT).map(|j| {
        let [first, second] = [50, 20].map(|peak| compute_z(peak, 10.0, j).powi(2) / 2.0);
        format!("down {} {first} {second}\n", format_id(1_000, j))
    });
    let header = "molecular_trait_id variant lbf_variable1 lbf_variable2\n";
    scratch.write("lbf.txt", header.to_owned() + &rows.collect::<String>());

    for inputs in ["sets.txt gwas.txt", "gwas.txt sets.txt"] {
        let actual = Vec::from_iter(run_coloc(&scratch, inputs).iter().map(describe_row));
        assert_eq!(actual, ["down sets 1_3000_A_G - observed", "other sets", "NA NA", "NA NA"]);
        assert!(scratch.table("out/coloc.tsv")[0].number("clpp") > 0.9);
    }
    for inputs in ["lbf.txt gwas.txt", "gwas.txt lbf.txt"] {
        // The table has no effects, so the direction is unknown.
        assert_eq!(
            describe_row(&run_coloc(&scratch, inputs)[0]),
            "down lbf 1_3000_A_G NA observed"
        );
        let h4 = Vec::from_iter(scratch.table("out/coloc.tsv").iter().map(|row| row.number("h4")));
        assert!(h4.len() == 2 && h4[0] < 0.01 && h4[1] > 0.99, "{h4:?}");
    }
}

#[test]
fn one_locus_reads_only_its_region_of_a_large_file() {
    let scratch = create_tissues();
    scratch.write("gene.txt", QTL_HEADER.to_owned() + &format_gene("down", 1_000, 20, -15.0));
    // The GWAS's strongest variant is on another chromosome, after 3,000 without an effect.
    let far_rows = String::from_iter((1..=3_000).map(|pos| format!("2 {pos} A G 0.001 0.01 x\n")));
    let near_rows = format_gwas(&"x".repeat(120_000));
    scratch.write("gwas.txt", near_rows + &far_rows + "2 3001 A G 0.5 0.01 x\n");
    let expected = run_coloc(&scratch, "gene.txt gwas.txt --all-regions");
    let pairs = scratch.table("out/coloc.tsv");
    let count_gwas_rows = || scratch.table("out/loci.tsv").pop().unwrap().number("n_variants");
    assert_eq!((expected.len(), count_gwas_rows()), (4, 3_300.0));
    assert!(pairs[0].number("h4") > 0.99);
    assert_eq!(run_coloc(&scratch, "gene.txt gwas.txt"), expected[..1]);
    assert_eq!((scratch.table("out/coloc.tsv"), count_gwas_rows()), (pairs, 299.0));
    assert_eq!(run_coloc(&scratch, "gwas.txt gene.txt"), expected[..1]);
}
