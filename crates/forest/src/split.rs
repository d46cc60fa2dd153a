//! The search for a node's best split.
//!
//! On noisy labels most splits separate a few rows from a large node, and rebuilding the larger
//! child's histograms dominates the time. So along a chain of unbalanced splits the searcher caches
//! every feature's histogram, and subtracts the smaller child's rows.

use rand::{Rng, RngExt};

use crate::ForestParams;
use crate::binned::Binned;
use crate::criterion::{Criterion, EntropyScore, GiniScore};
use crate::cuts::MISSING;
use crate::histogram::{FixedPointScale, Histograms, LANES, PackedSums, assign_lanes};
use crate::sample::{NodeTotals, WeightedSample};
use crate::scan::{
    BestSplitPerLane, MAX_PAIRWISE_ROWS, MISSING_LEFT, SplitCandidates, SplitConstraints, SplitScan,
};

/// Scanning a group's histograms takes about as long as adding this many rows to them.
const SCAN_COST: usize = 100;
/// The maximum number of feature groups whose histograms are cached: 64 MB for each thread.
const MAX_CACHED_GROUPS: usize = 2048;

/// A split on bin codes: bins up to `bin` go left.
#[derive(Clone, Copy)]
pub(crate) struct BinSplit {
    pub feature: usize,
    pub bin: u8,
    pub missing_left: bool,
}

/// One node's rows in fixed point, and the buffers of the split search.
pub(crate) struct SplitSearcher<'a> {
    params: &'a ForestParams,
    data: &'a Binned,
    scale: FixedPointScale,
    total: PackedSums,
    /// The node's rows. Valid for searching only if `cached` is empty.
    rows: Vec<(u32, PackedSums)>,
    /// All zero between searches.
    scratch: Box<Histograms>,
    /// The cached histograms of each group of consecutive features; empty if there is no cache.
    cached: Vec<Histograms>,
    /// The work that caching saves along the current chain of splits, in units of one row added to
    /// one group's histograms.
    savings: usize,
}

impl<'a> SplitSearcher<'a> {
    pub fn new(params: &'a ForestParams, data: &'a Binned) -> Self {
        Self {
            params,
            data,
            scale: FixedPointScale::default(),
            total: 0,
            rows: Vec::new(),
            scratch: Box::new(Histograms::EMPTY),
            cached: Vec::new(),
            savings: 0,
        }
    }

    /// Makes `samples` the current node. `sibling` is given if the previous node was its parent.
    pub fn load_node(
        &mut self,
        samples: &[WeightedSample],
        totals: &NodeTotals,
        sibling: Option<&[WeightedSample]>,
    ) {
        let n_features = self.data.n_features();
        let (n_groups, n_candidates) =
            (n_features.div_ceil(LANES), self.params.max_features.resolve_count(n_features));
        let cache_build_cost = n_groups * samples.len();
        self.savings = sibling.filter(|_| n_groups <= MAX_CACHED_GROUPS).map_or(0, |sibling| {
            let uncached_cost = n_candidates.div_ceil(LANES) * (samples.len() + SCAN_COST);
            let cached_cost = n_groups * sibling.len() + n_groups.min(n_candidates) * SCAN_COST;
            (self.savings + uncached_cost).saturating_sub(cached_cost).min(cache_build_cost)
        });
        let may_cache = self.savings > 0 && samples.len() > MAX_PAIRWISE_ROWS;
        if let Some(sibling) = sibling
            && may_cache
            && !self.cached.is_empty()
            && self.scale.is_precise_for(totals)
        {
            self.load_rows(sibling, PackedSums::wrapping_neg);
            return self.add_rows_to_cache();
        }
        self.cached.clear();
        (self.scale, self.total) = (FixedPointScale::from_totals(totals), 0);
        self.load_rows(samples, |sums| sums);
        if may_cache && 4 * self.savings >= cache_build_cost {
            self.cached.resize(n_groups, Histograms::EMPTY);
            self.add_rows_to_cache();
        }
    }

    /// Converts `samples` to fixed point in `rows`, and adds them to `total` with the given `sign`.
    fn load_rows(&mut self, samples: &[WeightedSample], sign: impl Fn(PackedSums) -> PackedSums) {
        self.rows.clear();
        self.rows
            .extend(samples.iter().map(|sample| (sample.row, sign(self.scale.pack_sums(sample)))));
        self.total =
            self.rows.iter().fold(self.total, |total, &(_, sums)| total.wrapping_add(sums));
    }

    fn add_rows_to_cache(&mut self) {
        for (group, histograms) in self.cached.iter_mut().enumerate() {
            let features = get_group_features(self.data, group);
            histograms.add_rows(
                self.data,
                assign_lanes(features.clone()),
                features.len(),
                &self.rows,
            );
        }
    }

    /// The best split on any of the ascending `features`, if one is allowed.
    pub fn find_best_split(&mut self, features: &[usize], rng: &mut impl Rng) -> Option<BinSplit> {
        let mut tracker = BestSplitTracker { best: None, score: f32::MIN, n_ties: 0 };
        if self.cached.is_empty() {
            for group in features.chunks(LANES) {
                let lane_splits = self.search_uncached(group);
                for (lane, &feature) in group.iter().enumerate() {
                    tracker.update(feature, &lane_splits, lane, rng);
                }
            }
        } else {
            for group in features.chunk_by(|a, b| a / LANES == b / LANES) {
                let (last_bin, has_missing) = self.find_code_range(group);
                let histograms = &self.cached[group[0] / LANES];
                let lane_splits = self.scan_candidates(SplitCandidates::Bins {
                    histograms,
                    last_bin,
                    has_missing,
                });
                for &feature in group {
                    tracker.update(feature, &lane_splits, feature % LANES, rng);
                }
            }
        }
        tracker.best
    }

    fn search_uncached(&mut self, group: &[usize]) -> BestSplitPerLane {
        let features = assign_lanes(group.iter().copied());
        let (last_bin, has_missing) = self.find_code_range(group);
        if self.rows.len() <= MAX_PAIRWISE_ROWS.min(last_bin.into()) && !has_missing {
            return self.scan_candidates(SplitCandidates::Rows {
                codes: self.data.view_codes(features),
                rows: &self.rows,
            });
        }
        self.scratch.add_rows(self.data, features, group.len(), &self.rows);
        let lane_splits = self.scan_candidates(SplitCandidates::Bins {
            histograms: &self.scratch,
            last_bin,
            has_missing,
        });
        self.scratch.0[..=usize::from(last_bin)].fill([0; LANES]);
        self.scratch.0[usize::from(MISSING)] = [0; LANES];
        lane_splits
    }

    /// The last bin of any feature of `group`, and whether any has missing values.
    fn find_code_range(&self, group: &[usize]) -> (u8, bool) {
        group.iter().map(|&feature| self.data.feature(feature)).fold(
            (0, false),
            |(last_bin, has_missing), feature| {
                (last_bin.max(feature.cuts.last_bin()), has_missing | feature.has_missing)
            },
        )
    }

    fn scan_candidates(&self, candidates: SplitCandidates) -> BestSplitPerLane {
        let min_weight = ((self.params.min_leaf_weight * self.scale.weight) as i32).max(1);
        let constraints = SplitConstraints { total: self.total, min_weight };
        let arch = locuskit_numeric::isa::get_arch();
        match self.params.criterion {
            Criterion::Gini => {
                arch.dispatch(SplitScan { candidates, constraints, score: GiniScore })
            }
            Criterion::Entropy => {
                let positive_unit = (self.scale.weight / self.scale.positive) as f32;
                arch.dispatch(SplitScan {
                    candidates,
                    constraints,
                    score: EntropyScore { positive_unit },
                })
            }
        }
    }
}

fn get_group_features(data: &Binned, group: usize) -> std::ops::Range<usize> {
    group * LANES..data.n_features().min((group + 1) * LANES)
}

/// The best split so far over all features. Ties are broken uniformly at random; otherwise
/// importance would be biased towards low feature indices.
struct BestSplitTracker {
    best: Option<BinSplit>,
    score: f32,
    n_ties: u32,
}

impl BestSplitTracker {
    fn update(
        &mut self,
        feature: usize,
        lane_splits: &BestSplitPerLane,
        lane: usize,
        rng: &mut impl Rng,
    ) {
        let (score, split_code) = (lane_splits.score[lane], lane_splits.split_code[lane]);
        if score < self.score {
            return;
        }
        self.n_ties = if score > self.score { 1 } else { self.n_ties + 1 };
        self.score = score;
        if self.n_ties == 1 || rng.random_range(0..self.n_ties) == 0 {
            let missing_left = split_code & MISSING_LEFT != 0;
            self.best = Some(BinSplit { feature, bin: split_code as u8, missing_left });
        }
    }
}
