//! One tree in the layout that scores a tile.
//!
//! All rows are routed through its [vectorised subtrees](super::vectorised_subtree). Those that
//! exit at a split then traverse the remaining nodes one level at a time.

use super::vectorised_subtree::{
    MAX_SUBTREE_SPLITS, SplitPredicate, SubtreeSplit, VectorisedSubtree,
};
use super::{TILE_ROWS, TileColumn};
use crate::tree::{DecisionTree, SplitNode, TreeNode};

/// A split is vectorised if at least one in this many training rows reached it.
const VECTORISED_ROW_RATIO: u32 = 150;

/// The number of levels that rows descend before those at a leaf are removed.
const LEVELS_PER_COMPACTION: usize = 3;

/// A node for scalar traversal. A leaf is its own left child and sends every row left.
#[derive(Clone, Copy, Debug)]
struct PackedNode {
    predicate: SplitPredicate,
    left: u32,
}

/// A node at which rows leave a vectorised subtree.
#[derive(Clone, Copy, Debug)]
struct SubtreeExit {
    /// The mean label of a leaf, and otherwise 0.
    mean: f64,
    node: u32,
    is_split: bool,
}

#[derive(Clone, Debug)]
pub(super) struct PackedTree {
    subtrees: Vec<VectorisedSubtree>,
    /// Exit 0 is the root.
    exits: Vec<SubtreeExit>,
    packed_nodes: Vec<PackedNode>,
    /// By node, the mean label of a leaf, and otherwise 0.
    means: Vec<f32>,
    /// The minimum number of columns in a tile.
    min_columns: usize,
}

impl PackedTree {
    /// Packs a tree that has passed [`DecisionTree::check`].
    pub fn new(tree: &DecisionTree, to_predicate: impl Fn(&SplitNode) -> SplitPredicate) -> Self {
        let (packed_nodes, means): (Vec<PackedNode>, Vec<f32>) = (0..)
            .zip(&tree.nodes)
            .map(|(index, node)| match node {
                TreeNode::Leaf(mean) => {
                    (PackedNode { predicate: SplitPredicate::ALWAYS_LEFT, left: index }, *mean)
                }
                TreeNode::Split(split) => {
                    (PackedNode { predicate: to_predicate(split), left: split.left }, 0.0)
                }
            })
            .unzip();
        let min_columns = packed_nodes
            .iter()
            .fold(0, |min_columns, node| min_columns.max(node.predicate.column as usize + 1));
        let mut packed =
            Self { subtrees: Vec::new(), exits: Vec::new(), packed_nodes, means, min_columns };
        packed.add_exit(0);
        let min_rows = tree.row_count_at(0).unwrap_or(0) / VECTORISED_ROW_RATIO;
        let is_frequent = |node| tree.row_count_at(node).is_some_and(|rows| rows >= min_rows);
        let mut pending: Vec<bool> = (0..tree.nodes.len() as u32).map(is_frequent).collect();
        for entry in 0.. {
            if packed.exits.len() + MAX_SUBTREE_SPLITS > u16::MAX.into() {
                break;
            }
            let Some(&SubtreeExit { node, .. }) = packed.exits.get(usize::from(entry)) else {
                break;
            };
            if pending[node as usize] {
                let first_exit = packed.exits.len() as u16;
                let mut subtree = VectorisedSubtree { entry, first_exit, splits: Vec::new() };
                packed.extend_subtree(&mut subtree, node, &mut pending);
                packed.subtrees.push(subtree);
            }
        }
        packed
    }

    fn add_exit(&mut self, node: u32) {
        let (mean, left) =
            (self.means[node as usize].into(), self.packed_nodes[node as usize].left);
        self.exits.push(SubtreeExit { mean, node, is_split: left != node });
    }

    /// Adds `node` and its descendants to `subtree` in preorder. A node becomes an exit if it is
    /// not `pending` or the subtree is full.
    fn extend_subtree(&mut self, subtree: &mut VectorisedSubtree, node: u32, pending: &mut [bool]) {
        if subtree.splits.len() == MAX_SUBTREE_SPLITS
            || !std::mem::take(&mut pending[node as usize])
        {
            return self.add_exit(node);
        }
        let PackedNode { predicate, left } = self.packed_nodes[node as usize];
        let split_index = subtree.splits.len();
        let exits_before = self.exits.len();
        let first_exit = (exits_before - usize::from(subtree.first_exit)) as u8;
        subtree.splits.push(SubtreeSplit { predicate, first_exit, n_left_exits: 0 });
        self.extend_subtree(subtree, left, pending);
        subtree.splits[split_index].n_left_exits = (self.exits.len() - exits_before) as u8;
        self.extend_subtree(subtree, left + 1, pending);
    }

    /// Loads the tree into the cache sequentially, if `n_rows` rows would otherwise load it in
    /// random order, which is several times slower.
    pub fn prefetch(&self, n_rows: usize) {
        if 16 * n_rows >= self.packed_nodes.len() {
            // One value from each cache line.
            let children = self
                .packed_nodes
                .iter()
                .step_by(64 / size_of::<PackedNode>())
                .map(|node| node.left);
            let means = self.means.iter().step_by(64 / size_of::<f32>()).map(|mean| mean.to_bits());
            std::hint::black_box(children.chain(means).fold(0, |checksum, bits| checksum ^ bits));
        }
    }

    /// Adds the predictions for the first rows of `tile` to `sums`.
    pub fn add_predictions(&self, tile: &[TileColumn], sums: &mut [f64]) {
        let mut row_exits = [0; TILE_ROWS];
        locuskit_numeric::isa::get_arch().dispatch(
            #[inline(always)]
            || {
                for subtree in &self.subtrees {
                    subtree.route_rows(tile, &mut row_exits);
                }
            },
        );
        // The active rows, which have not reached a leaf, and their nodes. A finished row is
        // overwritten by the next, so no branch depends on a row's path.
        let (mut rows, mut nodes, mut n_active) = ([0u8; TILE_ROWS], [0u32; TILE_ROWS], 0);
        for (row, (sum, &exit)) in sums.iter_mut().zip(&row_exits).enumerate() {
            let SubtreeExit { mean, node, is_split } = self.exits[usize::from(exit)];
            *sum += mean;
            (rows[n_active % TILE_ROWS], nodes[n_active % TILE_ROWS]) = (row as u8, node);
            n_active += usize::from(is_split);
        }
        assert!(tile.len() >= self.min_columns);
        while n_active > 0 {
            // Advancing all rows one level at a time lets the processor overlap their loads.
            for _ in 0..LEVELS_PER_COMPACTION {
                for (node, &row) in nodes[..n_active].iter_mut().zip(&rows) {
                    debug_assert!(
                        (self.packed_nodes[*node as usize].predicate.column as usize) < tile.len()
                    );
                    // SAFETY: nodes come from the exits or from the line below, and a checked
                    // tree's children are in bounds.
                    let PackedNode { predicate, left } =
                        unsafe { self.packed_nodes.get_unchecked(*node as usize) };
                    // SAFETY: every predicate's column is below `min_columns`, which is asserted
                    // above.
                    let column = unsafe { tile.get_unchecked(predicate.column as usize) };
                    *node = left + u32::from(predicate.goes_right(column.0[usize::from(row)]));
                }
            }
            for i in 0..std::mem::take(&mut n_active) {
                let (row, node) = (rows[i % TILE_ROWS], nodes[i % TILE_ROWS]);
                sums[usize::from(row)] += f64::from(self.means[node as usize]);
                (rows[n_active % TILE_ROWS], nodes[n_active % TILE_ROWS]) = (row, node);
                n_active += usize::from(self.packed_nodes[node as usize].left != node);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::predictor::PackedForest;

    /// A tree of random shape, whose row counts need not be consistent.
    fn generate_tree(n_splits: usize, rng: &mut ChaCha8Rng) -> DecisionTree {
        let (mut nodes, mut leaves) = (vec![TreeNode::Leaf(0.0)], vec![0]);
        for _ in 0..n_splits {
            let (left, chosen) = (nodes.len() as u32, rng.random_range(0..leaves.len()));
            nodes[leaves.swap_remove(chosen) as usize] = TreeNode::Split(SplitNode {
                feature: rng.random_range(0..40),
                threshold: f32::from(rng.random::<u8>() % 100),
                missing_left: rng.random(),
                left,
                rows: if left == 1 || rng.random_bool(0.95) { 1000 } else { 1 },
            });
            nodes.extend([(); 2].map(|()| TreeNode::Leaf(rng.random())));
            leaves.extend([left, left + 1]);
        }
        DecisionTree { nodes }
    }

    #[test]
    fn packed_tree_matches_scalar_traversal() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let x = Array2::from_shape_simple_fn((300, 40), || match rng.random::<u8>() % 110 {
            100.. => f32::NAN,
            value => value.into(),
        });
        // The largest tree has more frequent splits than a `u16` can number exits for.
        for n_splits in [0, 1, 255, 256, 3_000, 300_000] {
            let tree = generate_tree(n_splits, &mut rng);
            let expected: Vec<f32> = x.outer_iter().map(|row| tree.predict(|j| row[j])).collect();
            assert_eq!(
                PackedForest::new(&[tree], 40).unwrap().predict(x.view()),
                expected,
                "{n_splits}"
            );
        }
    }
}
