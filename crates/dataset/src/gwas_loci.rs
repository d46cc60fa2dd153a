//! Loci on which a GWAS is fine-mapped once.
//!
//! Windows overlap, so that each fit accounts for the signals beside it. Cores do not, and a signal
//! belongs to the locus whose core has its lead variant.

use std::collections::BTreeMap;

use locuskit_core_types::{Chrom, Region};

use crate::ld_directory::LdDirectory;

/// A locus's significant variants span at most this many flanks.
const MAX_SPAN_FLANKS: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CoreLocus {
    pub window: Region,
    pub core: Region,
}

/// A locus for each matrix of `directory` that is the best for one of `sites`, and loci with `flank`
/// bases on each side for the other sites.
pub(crate) fn create_core_loci(
    mut sites: Vec<(Chrom, u32)>,
    flank: u32,
    directory: Option<&LdDirectory>,
) -> Vec<CoreLocus> {
    sites.sort();
    let mut loci = Vec::new();
    if let Some(directory) = directory {
        let mut chosen = BTreeMap::new();
        sites.retain(|(chrom, pos)| {
            let index = directory.choose_matrix_at(chrom, *pos);
            chosen.extend(index.map(|index| (index, *pos)));
            index.is_none()
        });
        loci.extend(chosen.into_iter().map(|(index, pos)| CoreLocus {
            window: directory.matrices[index].region.clone(),
            core: directory.find_core(index, pos),
        }));
    }
    for sites in sites.chunk_by(|a, b| a.0 == b.0) {
        let positions = Vec::from_iter(sites.iter().map(|site| site.1));
        let mut spans = Vec::new();
        for cluster in positions.chunk_by(|a, b| b - a <= flank) {
            split_cluster(cluster, flank.saturating_mul(MAX_SPAN_FLANKS), &mut spans);
        }
        for (index, &[start, end]) in spans.iter().enumerate() {
            let window = Region { chrom: sites[0].0.clone(), start, end }.widened(flank);
            let mut core = window.clone();
            if let Some([_, previous_end]) = index.checked_sub(1).map(|previous| spans[previous]) {
                core.start = core.start.max(previous_end.midpoint(start) + 1);
            }
            if let Some([next_start, _]) = spans.get(index + 1) {
                core.end = core.end.min(end.midpoint(*next_start));
            }
            loci.push(CoreLocus { window, core });
        }
    }
    loci
}

/// Appends the first and last of `positions` to `spans`, after splitting them until they span at
/// most `max_span` bases. Each split is at the widest gap that reaches their middle half.
fn split_cluster(positions: &[u32], max_span: u32, spans: &mut Vec<[u32; 2]>) {
    let (first, last) = (positions[0], positions[positions.len() - 1]);
    let margin = (last - first) / 4;
    let split = (1..positions.len())
        .filter(|&i| positions[i] >= first + margin && positions[i - 1] <= last - margin)
        .max_by_key(|&i| positions[i] - positions[i - 1]);
    match split.filter(|_| last - first > max_span) {
        Some(split) => {
            split_cluster(&positions[..split], max_span, spans);
            split_cluster(&positions[split..], max_span, spans);
        }
        None => spans.push([first, last]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_cluster_splits_at_its_widest_gap_into_disjoint_cores() {
        let positions = [1000, 1090, 1150, 1250, 1300, 1390, 1450, 5000];
        let sites = Vec::from_iter(positions.map(|pos| (Chrom::new("1"), pos)));
        let actual =
            Vec::from_iter(create_core_loci(sites, 100, None).into_iter().map(
                |CoreLocus { window, core }| [window.start, core.start, core.end, window.end],
            ));
        assert_eq!(
            actual,
            [[900, 900, 1200, 1250], [1150, 1201, 1550, 1550], [4900, 4900, 5100, 5100]]
        );
    }
}
