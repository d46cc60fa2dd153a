//! Why two lists of variants have almost none in common.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::{Chrom, Text, Variant};

const EXAMPLE_COUNT: usize = 3;
/// The maximum number of the shorter list's variants that are searched for in the other.
const MAX_PROBE_COUNT: usize = 200;
/// A pattern in fewer variants than this is not evidence.
const MIN_EVIDENCE_COUNT: usize = 10;
/// Few positions differ by more than this between two builds.
pub const MAX_BUILD_OFFSET: u32 = 5_000_000;

/// Examples from two lists of variants that do not match, and the cause if they show one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VariantMismatch {
    /// Some variants of each list.
    pub examples: [Vec<String>; 2],
    /// The cause.
    pub cause: Option<MismatchCause>,
}

/// The cause of a [`VariantMismatch`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum MismatchCause {
    /// A list has no positions.
    #[error("One has no positions, so they can match only by ID")]
    MissingPositions,
    /// They have no chromosome in common.
    #[error("They are on different chromosomes, or name them differently")]
    Chromosomes,
    /// They have the same sites.
    #[error("They have the same positions, but other alleles")]
    Alleles,
    /// The same variants are one base apart.
    #[error("The same variants are one base apart, so one file's positions are 0-based")]
    ZeroBasedPositions,
    /// The same variants, by ID or by their alleles and spacing, are further apart.
    #[error("The same variants are {offset} bases apart, so these are different genome builds")]
    ShiftedPositions { offset: u64 },
    /// Both have many variants in one region, at different positions.
    #[error("They cover one region at different positions, as different genome builds do")]
    InterleavedPositions,
}

impl VariantMismatch {
    /// Compares two lists, or samples of them from the region where they should match.
    pub fn diagnose(lists: [&[Variant]; 2]) -> Self {
        let chroms = lists.map(|list| {
            BTreeSet::from_iter(list.iter().filter(|v| v.has_position()).map(|v| &v.chrom))
        });
        let shared_chrom = chroms[0].intersection(&chroms[1]).next().copied();
        let cause = match shared_chrom {
            _ if lists.iter().any(|list| list.is_empty()) => None,
            _ if chroms.iter().any(BTreeSet::is_empty) => Some(MismatchCause::MissingPositions),
            None => Some(MismatchCause::Chromosomes),
            Some(chrom) => compare_positions(lists, chrom),
        };
        let examples = lists.map(|list| {
            let candidates = list.iter().filter(|v| shared_chrom.is_none_or(|c| v.chrom == *c));
            candidates.take(EXAMPLE_COUNT).map(format_example).collect()
        });
        Self { examples, cause }
    }
}

impl fmt::Display for VariantMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = (self.examples.each_ref())
            .map(|examples| if examples.is_empty() { "none".into() } else { examples.join(", ") });
        write!(f, "The first has {first}; the second has {second}")?;
        self.cause.as_ref().map_or(Ok(()), |cause| write!(f, ". {cause}"))
    }
}

fn format_example(variant: &Variant) -> String {
    let key = variant.key();
    match &variant.id {
        id if !variant.has_position() => id.to_string(),
        id if id.is_empty() || id.starts_with(key.as_str()) => key.into(),
        id => format!("{key} ({id})"),
    }
}

/// The cause that the variants on `chrom` show.
fn compare_positions(lists: [&[Variant]; 2], chrom: &Chrom) -> Option<MismatchCause> {
    let mut lists = lists.map(|list| Vec::from_iter(list.iter().filter(|v| v.chrom == *chrom)));
    lists.sort_by_key(Vec::len);
    let [shorter, longer] = lists;
    let stride = shorter.len().div_ceil(MAX_PROBE_COUNT);
    let probes = Vec::from_iter(shorter.iter().copied().step_by(stride));

    let positions = HashSet::<u32>::from_iter(longer.iter().map(|variant| variant.pos));
    let same_site_count = probes.iter().filter(|probe| positions.contains(&probe.pos)).count();
    if 2 * same_site_count > probes.len() {
        return Some(MismatchCause::Alleles);
    }
    match find_offset_by_id(&probes, &longer).or_else(|| find_offset_by_alleles(&probes, &longer)) {
        Some(1) => return Some(MismatchCause::ZeroBasedPositions),
        Some(offset) => return Some(MismatchCause::ShiftedPositions { offset }),
        None => {}
    }
    let is_interleaved = |inner: &[&Variant], outer: &[&Variant]| {
        let positions = || outer.iter().map(|variant| variant.pos);
        let range = positions().min().unwrap_or(0)..=positions().max().unwrap_or(0);
        inner.iter().filter(|variant| range.contains(&variant.pos)).count() >= MIN_EVIDENCE_COUNT
    };
    (is_interleaved(&shorter, &longer) && is_interleaved(&longer, &shorter))
        .then_some(MismatchCause::InterleavedPositions)
}

/// The median distance between variants with the same rsID, unless it is 0.
fn find_offset_by_id(probes: &[&Variant], others: &[&Variant]) -> Option<u64> {
    let named = others.iter().filter(|variant| variant.id.starts_with("rs"));
    let positions = HashMap::<&Text, u32>::from_iter(named.map(|v| (&v.id, v.pos)));
    let mut offsets =
        Vec::from_iter(probes.iter().filter_map(|v| Some(positions.get(&v.id)?.abs_diff(v.pos))));
    offsets.sort_unstable();
    offsets.get(offsets.len() / 2).map(|&offset| offset.into()).filter(|&offset| offset > 0)
}

/// The shift that aligns far more `probes` with a variant of the same alleles than any other does.
fn find_offset_by_alleles(probes: &[&Variant], others: &[&Variant]) -> Option<u64> {
    fn sort_alleles(Variant { reference, alt, .. }: &Variant) -> (&Text, &Text) {
        (reference.min(alt), reference.max(alt))
    }
    let mut positions_by_alleles = BTreeMap::<_, Vec<u32>>::new();
    for other in others {
        positions_by_alleles.entry(sort_alleles(other)).or_default().push(other.pos);
    }
    let mut shifts = Vec::new();
    for probe in probes {
        let positions = positions_by_alleles.get(&sort_alleles(probe)).into_iter().flatten();
        let nearby = positions.filter(|pos| pos.abs_diff(probe.pos) <= MAX_BUILD_OFFSET);
        shifts.extend(nearby.map(|pos| pos.wrapping_sub(probe.pos).cast_signed()));
    }
    shifts.sort_unstable();
    let (mut best, mut second_count) = (&[][..], 0);
    for run in shifts.chunk_by(|a, b| a == b) {
        second_count = second_count.max(run.len().min(best.len()));
        if run.len() > best.len() {
            best = run;
        }
    }
    let is_clear = best.len() >= MIN_EVIDENCE_COUNT.max(3 * second_count) && best[0] != 0;
    is_clear.then(|| best[0].unsigned_abs().into())
}

#[cfg(test)]
mod tests {
    use super::MismatchCause::*;
    use super::*;

    /// Variants at irregular distances, which `step` determines.
    fn create_variants(chrom: &str, start: u32, step: u32, alt: &str) -> Vec<Variant> {
        let get_pos = |j: u32| start + 1_000 * j + j * j * j * step % 997;
        (0..50).map(|j| Variant::new("", Chrom::new(chrom), get_pos(j), "A", alt)).collect()
    }

    #[test]
    fn build_is_blamed_only_on_evidence() {
        let first = create_variants("chr1", 1_000_000, 7, "G");
        for (chrom, start, step, alt, expected) in [
            ("1", 1_400_000, 7, "G", Some(ShiftedPositions { offset: 400_000 })),
            ("1", 999_999, 7, "G", Some(ZeroBasedPositions)),
            ("1", 1_000_003, 11, "G", Some(InterleavedPositions)),
            ("1", 1_000_000, 7, "C", Some(Alleles)),
            ("scaffold1", 1_000_000, 7, "G", Some(Chromosomes)),
            ("", 0, 7, "G", Some(MissingPositions)),
            ("1", 1_400_000, 11, "G", None),
        ] {
            let second = create_variants(chrom, start, step, alt);
            assert_eq!(VariantMismatch::diagnose([&first, &second]).cause, expected);
        }
    }
}
