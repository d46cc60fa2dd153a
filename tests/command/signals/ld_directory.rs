//! A directory of overlapping LD matrices.

use std::fs;
use std::ops::Range;

use crate::support::Scratch;

const SPACING: usize = 10_000;
/// The causal variants. The second is in two matrices, and near the edge of one.
const CAUSAL: [usize; 3] = [20, 97, 180];

fn compute_r(i: usize, j: usize) -> f64 {
    (-0.8_f64).powi(i.abs_diff(j) as i32)
}

fn format_id(index: usize) -> String {
    format!("1:{}:A:G", (index + 1) * SPACING)
}

/// A `.bcor` file whose correlations have `width` bytes, the value of the header's `compression`.
fn encode_bcor(indices: Range<usize>, compression: u8, width: usize) -> Vec<u8> {
    let mut variants = Vec::new();
    for (offset, index) in (0_u32..).zip(indices.clone()) {
        let id = format_id(index);
        variants.extend([23 + id.len() as u32, offset].map(u32::to_le_bytes).concat());
        variants.extend((id.len() as u16).to_le_bytes().into_iter().chain(id.bytes()));
        variants.extend((((index + 1) * SPACING) as u32).to_le_bytes());
        variants.extend(b"\x01\x001\x01\0\0\0A\x01\0\0\0G");
    }
    let mut values = Vec::new();
    for i in indices.clone() {
        for j in i + 1..indices.end {
            let value = ((compute_r(i, j) + 1.0) * 2_f64.powi(8 * width as i32 - 2)).round() as u64;
            values.extend(&value.to_le_bytes()[..width]);
        }
    }
    let offset = 32 + variants.len() as u64;
    let counts = [50_000, indices.len() as u32].map(u32::to_le_bytes).concat();
    let size = (offset + values.len() as u64).to_le_bytes();
    [&b"bcor1.1"[..], &size, &counts, &[compression], &offset.to_le_bytes(), &variants, &values]
        .concat()
}

fn create_inputs() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("ld")).unwrap();
    scratch.write("ld/first.bcor", encode_bcor(0..100, 0, 2));
    scratch.write("ld/chr1_510000_1500000.bcor", encode_bcor(50..150, 1, 4));
    let format_row =
        |i| (100..200).map(|j| format!("{} ", compute_r(i, j))).collect::<String>() + "\n";
    scratch.write("ld/third.ld", (100..200).map(format_row).collect::<String>());
    scratch.write("ld/third.ld.vars", (100..200).map(|j| format_id(j) + "\n").collect::<String>());
    // No locus needs this one, so it is never opened.
    scratch.write("ld/chr2_1_3000001.npz", "corrupt");
    let compute_z = |j| CAUSAL.iter().map(|&causal| 12.0 * compute_r(causal, j)).sum::<f64>();
    let rows = (0..200).map(|j| format!("{} {} 0.005 50000\n", format_id(j), 0.005 * compute_z(j)));
    scratch.write("gwas.txt", "variant_id beta se n\n".to_owned() + &rows.collect::<String>());
    scratch
}

#[test]
fn each_signal_is_fitted_once_in_its_most_central_matrix() {
    let scratch = create_inputs();
    scratch.run("finemap --sumstats gwas.txt --ld ld --ld-in-sample --out out");
    let rows = scratch.table("out/credible_sets.tsv");
    assert!(rows.iter().map(|row| row["variant_id"].clone()).eq(CAUSAL.map(format_id)), "{rows:?}");
    assert_eq!(rows[1]["locus"], "chr1:510000-1500000");
    assert!(scratch.table("out/loci.tsv").iter().all(|row| row["ld_verdict"] == "consistent"));

    let rows =
        (60..140).map(|j| format!("gene {} {} 0.04 1000\n", format_id(j), -0.4 * compute_r(97, j)));
    scratch
        .write("eqtl.txt", "gene_id variant_id beta se n\n".to_owned() + &rows.collect::<String>());
    scratch.run("coloc eqtl.txt gwas.txt --method susie --ld ld --ld-in-sample --out coloc");
    let rows = scratch.table("coloc/signals.tsv");
    assert!(rows.iter().map(|row| row["gene"].as_str()).eq(["NA", "gene", "NA"]), "{rows:?}");
    assert!(rows[1].number("probability") > 0.99 && rows[1]["direction"] == "-");
}

#[test]
fn truncated_bcor_and_matrix_without_region_are_rejected() {
    let scratch = create_inputs();
    let command = "finemap --sumstats gwas.txt --ld ld --out out";
    let bytes = encode_bcor(0..100, 0, 2);
    scratch.write("ld/first.bcor", &bytes[..bytes.len() - 1]);
    assert!(scratch.fail(command).contains("first.bcor"));
    scratch.write("ld/first.bcor", bytes);
    scratch.write("ld/unlabelled.ld", "1 0.5\n0.5 1\n");
    assert!(scratch.fail(command).contains("needs its region"));
}

#[test]
fn many_matrices_are_spooled_and_each_study_gets_its_own() {
    let (scratch, mut project) = (Scratch::new(), String::new());
    for study in 0..6 {
        let (indices, causal) = (2_000 * study..2_000 * study + 20 + study, 2_000 * study + 10);
        scratch.write(&format!("{study}.bcor"), encode_bcor(indices.clone(), 1, 4));
        let format_row =
            |j| format!("{} {} 0.005 50000\n", format_id(j), 0.06 * compute_r(causal, j));
        let rows = String::from_iter(indices.map(format_row));
        scratch.write(&format!("{study}.txt"), format!("variant_id beta se n\n{rows}"));
        project += &format!(
            "[[study]]\nname = 'g{study}'\nsumstats = '{study}.txt'\nld = '{study}.bcor'\nld_in_sample = true\n"
        );
    }
    scratch.write("project.toml", project);
    scratch.run("finemap project.toml --out out");
    let rows = scratch.table("out/credible_sets.tsv");
    let expected = (0..6).map(|study| format_id(2_000 * study + 10));
    assert!(rows.iter().map(|row| row["variant_id"].clone()).eq(expected), "{rows:?}");
}
