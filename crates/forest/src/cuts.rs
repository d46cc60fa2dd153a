//! The cut points between one feature's bins: their selection, and the encoding of values as bins.

/// The code of a missing value. Bins have the codes below it.
pub(crate) const MISSING: u8 = u8::MAX;
/// The maximum number of cut points of one feature.
pub(crate) const MAX_CUTS: usize = MISSING as usize - 1;

/// The depth of a binary search of the cut points.
const LEVELS: u32 = 8;
/// The number of values in one batch of searches.
const SEARCH_BATCH: usize = 64;

/// A binary search tree in Eytzinger layout: the root is node 1, and node n has the children 2n and
/// 2n + 1.
type SearchTree = [f32; 1 << LEVELS];

/// Bin b holds the values above cut b − 1, up to cut b.
#[derive(Clone, Debug)]
pub(crate) struct Cuts {
    ascending: Vec<f32>,
    /// The same cut points, padded with infinities. `None` if there are fewer than two.
    search_tree: Option<Box<SearchTree>>,
}

impl Cuts {
    /// From at most [`MAX_CUTS`] ascending values.
    pub fn new(ascending: Vec<f32>) -> Self {
        assert!(ascending.len() <= MAX_CUTS);
        let node_cut = |node: usize| {
            let level = node.max(1).ilog2();
            let rank = ((2 * node + 1) << (LEVELS - 1 - level)).wrapping_sub(1 + (1 << LEVELS));
            ascending.get(rank).copied().unwrap_or(f32::INFINITY)
        };
        let search_tree = (ascending.len() > 1).then(|| Box::new(std::array::from_fn(node_cut)));
        Self { ascending, search_tree }
    }

    /// Cut points for `values`: between all distinct values if there are at most 255, and otherwise
    /// at quantiles that are densest in the tails, to resolve rare values with large effects.
    pub fn from_values(values: &[f32]) -> Self {
        let mut keys: Vec<i32> = values
            .iter()
            .filter(|value| !value.is_nan())
            // Adding zero turns −0 into 0.
            .map(|value| {
                flip_to_sort_order((value.clamp(f32::MIN, f32::MAX) + 0.0).to_bits() as i32)
            })
            .collect();
        keys.sort_unstable();
        let ranks: Vec<usize> = (1..keys.len()).filter(|&i| keys[i - 1] != keys[i]).collect();
        let value = |rank: usize| f32::from_bits(flip_to_sort_order(keys[rank]) as u32);
        let cut_at = |rank: usize| {
            let (below, above) = (value(rank - 1), value(rank));
            let middle = below.midpoint(above);
            if middle < above { middle } else { below }
        };
        Self::new(subsample_ranks(ranks, keys.len()).into_iter().map(cut_at).collect())
    }

    /// The code of the last bin.
    pub fn last_bin(&self) -> u8 {
        self.ascending.len() as u8
    }

    /// The largest finite value in `bin`.
    pub fn upper_bound(&self, bin: u8) -> f32 {
        self.ascending.get(usize::from(bin)).copied().unwrap_or(f32::MAX)
    }

    /// The bin of a value that is not missing.
    pub fn find_bin(&self, value: f32) -> u8 {
        self.ascending.partition_point(|&cut| cut < value) as u8
    }

    /// Writes the code of each of `values`.
    pub fn encode(&self, values: &[f32], codes: &mut [u8]) {
        #[cfg(target_arch = "x86_64")]
        if let pulp::Arch::V4(simd) = locuskit_numeric::isa::get_arch() {
            return simd.vectorize(
                #[inline(always)]
                || self.encode_with(simd, values, codes),
            );
        }
        self.encode_with(PortableSearch, values, codes);
    }

    #[inline(always)]
    fn encode_with(&self, isa: impl BinSearch, values: &[f32], codes: &mut [u8]) {
        if let Some(search_tree) = &self.search_tree {
            let (batches, rest) = values.as_chunks();
            let (code_batches, rest_codes) = codes.as_chunks_mut();
            for (batch, batch_codes) in batches.iter().zip(code_batches) {
                *batch_codes = isa.find_bins(search_tree, batch);
            }
            if !rest.is_empty() {
                let mut padded = [0.0; SEARCH_BATCH];
                padded[..rest.len()].copy_from_slice(rest);
                rest_codes.copy_from_slice(&isa.find_bins(search_tree, &padded)[..rest.len()]);
            }
        } else {
            let cut = self.ascending.first().copied().unwrap_or(f32::INFINITY);
            for (code, &value) in codes.iter_mut().zip(values) {
                *code = u8::from(cut < value);
            }
        }
        for (code, value) in codes.iter_mut().zip(values) {
            *code = if value.is_nan() { MISSING } else { *code };
        }
    }
}

/// The search of a batch of values for their bins, implemented for each instruction set.
trait BinSearch: Copy {
    fn find_bins(
        self,
        search_tree: &SearchTree,
        values: &[f32; SEARCH_BATCH],
    ) -> [u8; SEARCH_BATCH];
}

#[derive(Clone, Copy)]
struct PortableSearch;

impl BinSearch for PortableSearch {
    #[inline(always)]
    fn find_bins(
        self,
        search_tree: &SearchTree,
        values: &[f32; SEARCH_BATCH],
    ) -> [u8; SEARCH_BATCH] {
        // The last level shifts the root's bit out of the byte, which leaves the bin index.
        let mut nodes = [1_u8; SEARCH_BATCH];
        for _ in 0..LEVELS {
            for (node, &value) in nodes.iter_mut().zip(values) {
                *node = *node << 1 | u8::from(search_tree[usize::from(*node)] < value);
            }
        }
        nodes
    }
}

/// The whole search tree fits in registers, where one permutation looks up 16 nodes.
#[cfg(target_arch = "x86_64")]
impl BinSearch for pulp::x86::V4 {
    #[inline(always)]
    fn find_bins(
        self,
        search_tree: &SearchTree,
        values: &[f32; SEARCH_BATCH],
    ) -> [u8; SEARCH_BATCH] {
        use std::arch::x86_64::{__m512, _CMP_LT_OQ};

        const PAGE_LENGTH: usize = 32;
        let (avx, values): (_, [__m512; 4]) = (self.avx512f, pulp::cast(*values));
        let pages = search_tree.as_chunks::<PAGE_LENGTH>().0;
        let one = avx._mm512_set1_epi32(1);
        let mut nodes = [one; 4];
        for level in 0..LEVELS {
            // A page is the two registers that one permutation reads. A level spans one or more.
            let first_page = (1 << level) / PAGE_LENGTH;
            let mut cuts = values;
            for (page_index, &page) in pages[first_page..][..first_page.max(1)].iter().enumerate() {
                let [low, high]: [__m512; 2] = pulp::cast(page);
                let start = avx._mm512_set1_epi32(((first_page + page_index) * PAGE_LENGTH) as i32);
                for (cuts, &nodes) in cuts.iter_mut().zip(&nodes) {
                    let in_page = if page_index == 0 {
                        !0
                    } else {
                        avx._mm512_cmpge_epi32_mask(nodes, start)
                    };
                    let page_cuts = avx._mm512_permutex2var_ps(low, nodes, high);
                    *cuts = avx._mm512_mask_blend_ps(in_page, *cuts, page_cuts);
                }
            }
            for ((nodes, cuts), values) in nodes.iter_mut().zip(cuts).zip(values) {
                let right = avx._mm512_cmp_ps_mask::<_CMP_LT_OQ>(cuts, values);
                let left = avx._mm512_add_epi32(*nodes, *nodes);
                *nodes = avx._mm512_mask_add_epi32(left, right, left, one);
            }
        }
        pulp::cast(nodes.map(
            #[inline(always)]
            |nodes| avx._mm512_cvtepi32_epi8(nodes),
        ))
    }
}

/// Maps a float's bits to an integer with the same sort order. It is its own inverse.
fn flip_to_sort_order(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Keeps at most [`MAX_CUTS`] of the `ranks` at which `n` sorted values change, evenly spaced in
/// √q − √(1 − q) of the quantile q.
fn subsample_ranks(ranks: Vec<usize>, n: usize) -> Vec<usize> {
    if ranks.len() <= MAX_CUTS {
        return ranks;
    }
    let position = |rank: usize| (rank as f64).sqrt() - ((n - rank) as f64).sqrt();
    let positions: Vec<f64> = [0].iter().chain(&ranks).chain(&[n]).map(|&r| position(r)).collect();
    let widths: Vec<f64> = positions.windows(2).map(|pair| pair[1] - pair[0]).collect();
    // A frequent value occupies one bin at any width, which leaves more bins for the other values.
    let mut step = f64::INFINITY;
    for _ in 0..4 {
        step = widths.iter().map(|width| width.min(step)).sum::<f64>() / (MAX_CUTS + 1) as f64;
    }
    let mut selected = Vec::with_capacity(MAX_CUTS);
    let mut accumulated = 0.0;
    for (&rank, pair) in ranks.iter().zip(widths.windows(2)) {
        accumulated += pair[0].min(step);
        if accumulated >= step || pair[1] >= step {
            selected.push(rank);
            accumulated = (accumulated - step).max(0.0);
        }
    }
    // Isolating frequent values can exceed `MAX_CUTS`; the excess is dropped at even intervals.
    let count = selected.len().min(MAX_CUTS);
    (0..count).map(|i| selected[(2 * i + 1) * selected.len() / (2 * count)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode_values(values: Vec<f32>) -> Vec<u8> {
        let mut codes = vec![0; values.len()];
        Cuts::from_values(&values).encode(&values, &mut codes);
        codes
    }

    #[test]
    fn each_of_few_distinct_values_has_its_own_bin() {
        let next = 1f32.next_up();
        let values =
            vec![next, f32::NAN, -0.0, 0.0, f32::INFINITY, 1.0, f32::NEG_INFINITY, -2.0, 1.0];
        assert_eq!(encode_values(values), [4, MISSING, 2, 2, 5, 3, 0, 1, 3]);
        assert_eq!(
            encode_values((0..255u8).map(f32::from).collect()),
            (0..255).collect::<Vec<u8>>()
        );
    }

    #[test]
    fn vector_and_scalar_searches_agree_with_bisection() {
        let values: Vec<f32> = (-4..520).map(|i| i as f32 / 2.0).collect();
        for len in [0, 1, 2, 15, 16, 17, MAX_CUTS] {
            let cuts = Cuts::new((0..len).map(|i| i as f32).collect());
            let expected: Vec<u8> = values.iter().map(|&value| cuts.find_bin(value)).collect();
            let [mut dispatched, mut portable] = [(); 2].map(|()| vec![0; values.len()]);
            cuts.encode(&values, &mut dispatched);
            cuts.encode_with(PortableSearch, &values, &mut portable);
            assert!(dispatched == expected && portable == expected);
        }
    }

    #[test]
    fn tail_bins_are_narrow() {
        let codes = encode_values((0..100_000).map(|i| i as f32).collect());
        assert!(codes.is_sorted() && codes[99_999] >= 250);
        assert!(codes[20] > codes[0] && codes[99_979] < codes[99_999]);
    }

    #[test]
    fn frequent_value_has_its_own_bin() {
        let values: Vec<f32> = (-1000..1000).chain([0; 50_000]).map(|i| i as f32).collect();
        let codes = encode_values(values);
        assert!(codes[999] < codes[1000] && codes[1000] < codes[1001]);
        assert!(codes[1999] > 230);
    }
}
