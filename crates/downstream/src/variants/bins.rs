//! The enrichment of hits in bins, with genomic blocks as clusters.

use std::ops::Range;

use locuskit_analysis::stats::Counts;
use locuskit_core_types::Variant;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::pairs::iter_pairs;
use crate::{AnalysisOutput, Error, HitList, Result};

/// Variants in different blocks of this many bases count as independent.
const BLOCK_BASES: u32 = 250_000;
const PIP_EDGES: [f32; 4] = [0.01, 0.1, 0.5, 0.9];
pub const PIP_BINS: [&str; 5] = ["0-0.01", "0.01-0.1", "0.1-0.5", "0.5-0.9", "0.9-1"];

/// The index of the bin of `pip`. A bin includes its upper edge.
pub fn find_pip_bin(pip: f32) -> usize {
    PIP_EDGES.partition_point(|&edge| edge < pip)
}

/// Whether two variants are in one block. One without a position is a block of its own.
pub fn is_same_block(a: &Variant, b: &Variant) -> bool {
    a.chrom == b.chrom
        && a.pos / BLOCK_BASES == b.pos / BLOCK_BASES
        && (a.has_position() || a.id == b.id)
}

/// Each bin against all the others.
#[derive(Clone, Debug)]
pub struct BinCounts(pub Vec<Counts>);

impl BinCounts {
    pub fn new(bin_count: usize) -> Self {
        Self(vec![Counts::default(); bin_count])
    }

    /// Adds one cluster's hits and units in each bin.
    pub fn add_cluster(&mut self, by_bin: &[(u64, u64)]) {
        let (hits, units) = by_bin.iter().fold((0, 0), |sum, bin| (sum.0 + bin.0, sum.1 + bin.1));
        for (counts, &bin_counts) in self.0.iter_mut().zip(by_bin) {
            counts.add_cluster([bin_counts, (hits - bin_counts.0, units - bin_counts.1)]);
        }
    }
}

/// A variant, or a variant and a gene.
#[derive(Clone, Copy, Debug)]
pub struct BinUnit<'a> {
    pub variant: &'a Variant,
    pub is_hit: bool,
    /// Its index in the caller's list.
    pub index: usize,
}

/// Keeps every hit, and a random sample of the other units that brings the total to
/// `list.downsample`. The order of the units is preserved.
pub fn downsample<'a>(units: Vec<BinUnit<'a>>, list: &HitList) -> Result<Vec<BinUnit<'a>>> {
    let (mut kept, mut others): (Vec<_>, Vec<_>) = units.into_iter().partition(|unit| unit.is_hit);
    if kept.is_empty() || others.is_empty() {
        return Err(Error::OneClass { hit_count: kept.len(), other_count: others.len() });
    }
    let sample_size = match list.downsample {
        0 => others.len(),
        size if size > kept.len() => size - kept.len(),
        downsample => return Err(Error::DownsampleTooSmall { downsample, hit_count: kept.len() }),
    };
    kept.extend_from_slice(
        others.partial_shuffle(&mut ChaCha8Rng::seed_from_u64(list.seed), sample_size).0,
    );
    kept.sort_unstable_by_key(|unit| unit.index);
    Ok(kept)
}

/// The index range of each block's units, which must be sorted by position.
pub fn list_blocks(units: &[BinUnit<'_>]) -> Vec<Range<usize>> {
    let sizes = units.chunk_by(|a, b| is_same_block(a.variant, b.variant)).map(<[_]>::len);
    sizes.scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end)).collect()
}

/// Reports the hits' enrichment in each bin of each column, and compares the columns' top bins.
/// A column is a name and each unit's bin, if it has one.
pub fn add_bin_findings(
    units: &[BinUnit<'_>],
    columns: &[(&str, Vec<Option<usize>>)],
    labels: &[&'static str],
    output: &mut AnalysisOutput,
) {
    let blocks = list_blocks(units);
    let mut tops = Vec::new();
    for (name, bins) in columns {
        let (mut bin_totals, mut top) = (BinCounts::new(labels.len()), Vec::new());
        for block in &blocks {
            let mut by_bin = vec![(0, 0); labels.len()];
            for (bin, unit) in block.clone().filter_map(|index| Some((bins[index]?, units[index])))
            {
                by_bin[bin] = (by_bin[bin].0 + u64::from(unit.is_hit), by_bin[bin].1 + 1);
            }
            bin_totals.add_cluster(&by_bin);
            top.push(by_bin[labels.len() - 1]);
        }
        let question = output
            .add_question("enrichment", "Hits in each bin, over their overall share")
            .set_headline_term(labels[labels.len() - 1]);
        for (label, counts) in labels.iter().zip(bin_totals.0) {
            question.add(name, label, counts.estimate_enrichment());
        }
        tops.push((name, top));
    }
    for ((first, a), (second, b)) in iter_pairs(&tops) {
        let mut counts = Counts::default();
        for (&a, &b) in a.iter().zip(b) {
            counts.add_cluster([a, b]);
        }
        output.add_question("top_bins", "Hits in the first's top bin, against the second's").add(
            first,
            second,
            counts.odds_ratio(),
        );
    }
}
