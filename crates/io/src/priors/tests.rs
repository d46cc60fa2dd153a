use locuskit_core_types::Chrom;

use super::*;
use crate::columns::parse_variant_id;
use crate::table::tests::write_temp_file;

fn read_text(text: &str) -> PriorTable {
    read(write_temp_file(text).path()).unwrap()
}

fn create_snp(id: &str, pos: u32) -> Variant {
    Variant::new(id, Chrom::new("1"), pos, "A", "G")
}

#[test]
fn published_table_matches_across_id_formats_and_gene_versions() {
    let priors = read_text(
        "v g rf_score_raw ems ems_normalized\n\
         chr1_10_C_T_b38 ENSG01.4 0.9 0.5 500\n\
         chr1_10_C_G_b38 ENSG01.4 0.8 0.25 250\n",
    );
    let weight =
        |locus, id| priors.find_weights(locus, "liver", &[parse_variant_id(id)]).unwrap()[0];
    assert_eq!(weight("ENSG01.7", "1:10:C:T"), Some(500.0));
    assert_eq!(weight("ENSG01", "1:10:G:C"), Some(250.0));
    assert_eq!([weight("ENSG01", "1:10:C:A"), weight("ENSG02", "1:10:C:T")], [None, None]);
    assert_eq!(priors.background, Some(1.0));
}

#[test]
fn id_distinguishes_rows_at_one_position_without_alleles() {
    let priors = read_text("variant_id prior\n1:5 1\n1:5:indel 9\n");
    assert_eq!(priors.find_weights("", "", &[create_snp("1:5", 5)]).unwrap(), [Some(1.0)]);
}

#[test]
fn weights_vary_by_study_and_match_by_id() {
    let priors = read_text("study,variant_id,prior\na,rs1,1\nb,rs1,2\nb,rs2,NA\n");
    let weight = |study| priors.find_weights("x", study, &[create_snp("rs1", 5)]).unwrap()[0];
    assert_eq!(["a", "b", "c"].map(weight), [Some(1.0), Some(2.0), None]);
    assert_eq!(priors.dropped.total(), 1);
    let error = read(write_temp_file("variant_id,prior\nrs1,-3\n").path()).unwrap_err();
    assert!(error.to_string().contains("negative"));
}

#[test]
fn a_variant_is_found_by_any_id_of_its_site() {
    let variants = ["rs1_A_G", "rs9;rs2", "rs2_A_G", "rs1_A_C"].map(|id| create_snp(id, 5));
    let priors = read_text("variant_id,prior\nrs1,1\nrs2,2\nrs2_A_G,3\n");
    assert_eq!(
        priors.find_weights("", "", &variants).unwrap(),
        [Some(1.0), Some(2.0), Some(3.0), None]
    );
}

#[test]
fn equal_duplicates_are_merged_and_conflicting_duplicates_dropped() {
    let priors =
        read_text("variant_id,prior\n1:1:A:G,1\n1:2:A:G,2\nchr1_1_A_G,1\n1:2:A:G,5\n1:2:A:C,7\n");
    let variants = ["1:1:A:G", "1:2:A:G", "1:2:A:C"].map(parse_variant_id);
    assert_eq!(priors.find_weights("", "", &variants).unwrap(), [Some(1.0), None, Some(7.0)]);
    let conflicts = priors.dropped.get(DropReason::ConflictingWeight).unwrap();
    assert_eq!((conflicts.count, &*conflicts.first), (2, "lines 3 and 5"));
    assert_eq!((priors.row_count, priors.dropped.total()), (2, 3));
}

#[test]
fn interleaved_loci_are_complete_after_many_spool_writes() {
    let rows = (0..900).map(|row| format!("g{},rs{},{row}\n", row % 9, row / 9));
    let priors = read_text(&format!("locus,variant_id,prior\n{}", rows.collect::<String>()));
    let variants: Vec<_> = (0..100).map(|j| create_snp(&format!("rs{j}"), j + 1)).collect();
    for gene in (0..9).chain(0..9) {
        let expected: Vec<_> = (0..100).map(|j| Some(f64::from(9 * j + gene))).collect();
        assert_eq!(priors.find_weights(&format!("g{gene}"), "", &variants).unwrap(), expected);
    }
}

#[test]
fn genome_wide_table_is_fully_loaded_only_for_another_build() {
    let rows = (1..=200).rev().map(|j| format!("rs{j},1,{},A,G,{j}\n", j * 100_000));
    let priors = read_text(&format!("snp,chrom,pos,ref,alt,prior\n{}", rows.collect::<String>()));
    let expected: Vec<_> = (20..50).map(|j| Some(f64::from(j))).collect();
    priors.find_weights("gene", "", &[parse_variant_id("X:5:A:G")]).unwrap();
    for shift in [0, 3_000_007] {
        let variants = (20..50).map(|j| create_snp(&format!("rs{j}"), j * 100_000 + shift));
        assert_eq!(priors.find_weights("gene", "", &Vec::from_iter(variants)).unwrap(), expected);
        assert_eq!(priors.group_indexes.lock().unwrap().len(), usize::from(shift > 0));
    }
}
