//! Growing one tree.

use std::ops::Range;

use rand::{Rng, RngExt};

use crate::ForestParams;
use crate::binned::Binned;
use crate::cuts::MISSING;
use crate::sample::{NodeTotals, WeightedSample};
use crate::split::{BinSplit, SplitSearcher};
use crate::tree::{DecisionTree, SplitNode, TreeNode};

/// A node on the stack, not yet searched for a split.
struct PendingNode {
    index: usize,
    samples: Range<usize>,
    totals: NodeTotals,
    depth: usize,
    /// For the larger of two children, its sibling's samples. The larger child is searched directly
    /// after its parent.
    sibling: Option<Range<usize>>,
}

/// The result of partitioning a node's samples.
struct NodePartition {
    n_left: usize,
    /// The cut point midway between the two children's bins.
    threshold: f32,
    /// Whether any sample's value is missing.
    has_missing: bool,
}

/// Grows trees sequentially, reusing its buffers.
pub(crate) struct TreeGrower<'a> {
    params: &'a ForestParams,
    data: &'a Binned,
    searcher: SplitSearcher<'a>,
    feature_sampler: FeatureSampler,
    right_buffer: Vec<WeightedSample>,
}

impl<'a> TreeGrower<'a> {
    pub fn new(params: &'a ForestParams, data: &'a Binned) -> Self {
        Self {
            params,
            data,
            searcher: SplitSearcher::new(params, data),
            feature_sampler: FeatureSampler::default(),
            right_buffer: Vec::new(),
        }
    }

    /// The tree fitted to `samples`, and the impurity decrease from each feature's splits.
    pub fn grow_tree(
        &mut self,
        mut samples: Vec<WeightedSample>,
        rng: &mut impl Rng,
    ) -> (DecisionTree, Vec<f64>) {
        let criterion = self.params.criterion;
        let impurity =
            |totals: &NodeTotals| totals.weight * criterion.compute_impurity(totals.mean());
        self.feature_sampler.reset(self.data.n_features());
        self.right_buffer.clone_from(&samples);
        let mut decreases = vec![0.0; self.data.n_features()];
        let totals = NodeTotals::from_samples(&samples);
        let mut nodes = vec![TreeNode::Leaf(totals.mean() as f32)];
        let mut stack = vec![PendingNode {
            index: 0,
            samples: 0..samples.len(),
            totals,
            depth: 0,
            sibling: None,
        }];
        while let Some(node) = stack.pop() {
            let Some(split) = self.find_split(&node, &samples, rng) else { continue };
            let node_samples = &mut samples[node.samples.clone()];
            let NodePartition { n_left, threshold, has_missing } =
                self.partition(node_samples, split);
            let (left, right) = (
                NodeTotals::from_samples(&node_samples[..n_left]),
                NodeTotals::from_samples(&node_samples[n_left..]),
            );
            decreases[split.feature] +=
                (impurity(&node.totals) - impurity(&left) - impurity(&right)).max(0.0);
            nodes[node.index] = TreeNode::Split(SplitNode {
                feature: split.feature as u32,
                threshold,
                missing_left: if has_missing {
                    split.missing_left
                } else {
                    left.weight > right.weight
                },
                left: nodes.len() as u32,
                rows: node_samples.len() as u32,
            });
            let Range { start, end } = node.samples;
            let children = [(start..start + n_left, left), (start + n_left..end, right)];
            let [mut smaller, mut larger] = children.map(|(samples, totals)| {
                nodes.push(TreeNode::Leaf(totals.mean() as f32));
                PendingNode {
                    index: nodes.len() - 1,
                    samples,
                    totals,
                    depth: node.depth + 1,
                    sibling: None,
                }
            });
            if smaller.samples.len() > larger.samples.len() {
                std::mem::swap(&mut smaller, &mut larger);
            }
            larger.sibling = Some(smaller.samples.clone());
            stack.extend([smaller, larger]);
        }
        nodes.shrink_to_fit();
        (DecisionTree { nodes }, decreases)
    }

    /// The best split of `node`; `None` if it is a leaf.
    fn find_split(
        &mut self,
        node: &PendingNode,
        samples: &[WeightedSample],
        rng: &mut impl Rng,
    ) -> Option<BinSplit> {
        let params = self.params;
        let may_split = node.totals.labels_differ
            && node.samples.len() >= params.min_samples_split
            && node.totals.weight >= 2.0 * params.min_leaf_weight
            && params.max_depth.is_none_or(|limit| node.depth < limit);
        if !may_split {
            return None;
        }
        let sibling = node.sibling.clone().map(|sibling| &samples[sibling]);
        self.searcher.load_node(&samples[node.samples.clone()], &node.totals, sibling);
        let n_features = self.data.n_features();
        let count = params.max_features.resolve_count(n_features);
        (0..n_features).step_by(count).find_map(|start| {
            let features = self.feature_sampler.draw(start..n_features.min(start + count), rng);
            self.searcher.find_best_split(features, rng)
        })
    }

    /// Stably partitions `samples` by `split`, the left child's first.
    // Not inlined, so that its loop does not compete with `grow_tree` for registers.
    #[inline(never)]
    fn partition(&mut self, samples: &mut [WeightedSample], split: BinSplit) -> NodePartition {
        let codes = self.data.view_codes([split.feature]);
        let right_buffer = &mut self.right_buffer[..samples.len()];
        let (mut n_left, mut n_right) = (0, 0);
        let (mut min_right_code, mut max_code) = (MISSING, 0);
        for i in 0..samples.len() {
            let sample = samples[i];
            let code = codes.code(sample.row, 0);
            let is_left = (code <= split.bin) | (split.missing_left & (code == MISSING));
            // Writing to both buffers avoids an unpredictable branch.
            samples[n_left] = sample;
            right_buffer[n_right] = sample;
            n_left += usize::from(is_left);
            n_right += usize::from(!is_left);
            min_right_code =
                min_right_code.min(std::hint::select_unpredictable(is_left, MISSING, code));
            max_code = max_code.max(code);
        }
        samples[n_left..].copy_from_slice(&right_buffer[..n_right]);
        let cuts = &self.data.feature(split.feature).cuts;
        let bin = match min_right_code {
            MISSING => cuts.last_bin(),
            _ => split.bin.midpoint(min_right_code - 1),
        };
        NodePartition { n_left, threshold: cuts.upper_bound(bin), has_missing: max_code == MISSING }
    }
}

/// Samples features without replacement.
#[derive(Default)]
struct FeatureSampler {
    permutation: Vec<u32>,
    /// A bit set of features, empty between calls to `draw`.
    bits: Vec<u64>,
    drawn: Vec<usize>,
}

impl FeatureSampler {
    /// Resets the permutation. Otherwise a tree would depend on which trees its thread grew before
    /// it.
    fn reset(&mut self, n_features: usize) {
        self.permutation.clear();
        self.permutation.extend(0..n_features as u32);
        self.bits.resize(n_features.div_ceil(64), 0);
    }

    /// The features at `positions` of a Fisher–Yates shuffle, in ascending order so that adjacent
    /// lanes read adjacent memory.
    fn draw(&mut self, positions: Range<usize>, rng: &mut impl Rng) -> &[usize] {
        for position in positions {
            let other = rng.random_range(position as u32..self.permutation.len() as u32);
            self.permutation.swap(position, other as usize);
            let feature = self.permutation[position];
            self.bits[feature as usize / 64] |= 1 << (feature % 64);
        }
        self.drawn.clear();
        for (word, bits) in self.bits.iter_mut().enumerate() {
            while *bits != 0 {
                self.drawn.push(64 * word + bits.trailing_zeros() as usize);
                *bits &= *bits - 1;
            }
        }
        &self.drawn
    }
}
