//! Detecting files on different genome builds: they cover the same regions but share almost no
//! variant.

use std::path::Path;

use locuskit_core_types::{Variant, VariantMismatch};
use rustc_hash::FxHashMap;

use super::Alignment;
use crate::error::{Error, Result};

const BIN_BASES: u32 = 100_000;
/// About 1% of two dense files match by chance; sparse arrays of one build share 10% or more.
const MIN_SHARED_FRACTION: f64 = 0.05;
/// With fewer possible matches, the shared fraction is not tested.
const MIN_POSSIBLE_MATCHES: usize = 20;

/// Fails if the file of `alignment` matches too few of the first `earlier_count` of `variants`, in
/// the bins where both have some. `paths` are the first file and this one.
pub(super) fn check_overlap(
    variants: &[Variant],
    earlier_count: usize,
    alignment: &Alignment,
    paths: [&Path; 2],
) -> Result<()> {
    let mut is_in_file = vec![false; variants.len()];
    for link in alignment.links.iter().flatten() {
        is_in_file[link.index as usize] = true;
    }
    let get_bin = |index: usize| (&variants[index].chrom, variants[index].pos / BIN_BASES);
    // Whether a variant is in the earlier files, and whether it is in this one.
    let get_membership = |index: usize| [index < earlier_count, is_in_file[index]];
    let indices = (0..variants.len()).filter(|&index| variants[index].has_position());

    let mut bin_counts: FxHashMap<_, [usize; 2]> = FxHashMap::default();
    for index in indices.clone() {
        let counts = bin_counts.entry(get_bin(index)).or_default();
        for (count, is_member) in counts.iter_mut().zip(get_membership(index)) {
            *count += usize::from(is_member);
        }
    }
    let possible_count: usize = bin_counts.values().map(|[a, b]| a.min(b)).sum();
    let shared_count = indices.clone().filter(|&index| get_membership(index) == [true; 2]).count();
    if possible_count < MIN_POSSIBLE_MATCHES
        || shared_count as f64 >= MIN_SHARED_FRACTION * possible_count as f64
    {
        return Ok(());
    }
    let [first, second]: [Vec<Variant>; 2] = [0, 1].map(|side| {
        let unshared = indices.clone().filter(|&index| {
            get_membership(index) == [side == 0, side == 1]
                && !bin_counts[&get_bin(index)].contains(&0)
        });
        unshared.map(|index| variants[index].clone()).collect()
    });
    let mismatch = VariantMismatch::diagnose([&first, &second]).into();
    let paths = paths.map(Into::into);
    Err(Error::LowVariantOverlap { paths, shared_count, possible_count, mismatch })
}
