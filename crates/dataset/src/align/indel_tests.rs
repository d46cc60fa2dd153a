//! Indels whose alleles are written as I and D, or in the other order.

use std::path::Path;

use locuskit_core_types::Chrom;

use super::*;

/// Whether the second file's indel is flipped, if it matches the first's. Their SNPs are identical.
fn align_indel(indels: [[&str; 2]; 2]) -> Option<bool> {
    let variant =
        |pos, [reference, alt]: [&str; 2]| Variant::new("", Chrom::new("1"), pos, reference, alt);
    let files = indels.map(|indel| {
        Vec::from_iter((1..30).map(|pos| variant(pos, if pos == 1 { indel } else { ["A", "G"] })))
    });
    let alignments = align_lists(&files);
    let [existing, new] = [0, 1].map(|file| alignments[file].links[0].unwrap());
    (existing.index == new.index).then_some(new.flipped)
}

fn align_lists(files: &[Vec<Variant>; 2]) -> Vec<Alignment> {
    let [first, second] = files.each_ref().map(|variants| {
        let path = Path::new("list");
        VariantList {
            path,
            variants,
            genotypes: None,
            is_reference_known: false,
            last_counted_pos: 0,
        }
    });
    align_variants(&[&first, &second]).unwrap().1
}

#[test]
fn length_coded_indels_match_in_either_file_order() {
    for (coded, explicit, expected) in [
        (["D", "I"], ["A", "AT"], Some(false)),
        (["I", "D"], ["A", "AT"], Some(true)),
        (["D", "I"], ["AT", "A"], Some(true)),
        (["D", "I"], ["A", "T"], None),
        // One allele alone may be a deletion's, an insertion's or a SNP's.
        (["D", "I"], ["", "A"], None),
    ] {
        assert_eq!([align_indel([coded, explicit]), align_indel([explicit, coded])], [expected; 2]);
    }
}

#[test]
fn insertion_and_deletion_at_one_site_follow_a_file_that_is_swapped_throughout() {
    let sites = [(1, ["A", "AT"]), (1, ["AT", "A"])]
        .into_iter()
        .chain((2..30).map(|pos| (pos, ["A", "G"])));
    let files = [[0, 1], [1, 0]].map(|[reference, alt]| {
        let to_variant = |(pos, alleles): (u32, [&str; 2])| {
            Variant::new("", Chrom::new("1"), pos, alleles[reference], alleles[alt])
        };
        sites.clone().map(to_variant).collect()
    });
    let alignments = align_lists(&files);
    for (existing, new) in alignments[0].links.iter().zip(&alignments[1].links) {
        let [existing, new] = [existing, new].map(|link| link.unwrap());
        assert_eq!((new.index, new.flipped), (existing.index, true));
    }
}
