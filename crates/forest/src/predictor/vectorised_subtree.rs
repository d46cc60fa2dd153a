//! The frequently visited splits of a tree, which are evaluated for every row of a tile.
//!
//! Evaluating one split on a whole tile takes a few vector instructions, about as long as
//! traversing it with two rows. A *vectorised subtree* is a connected set of such splits. Its
//! *exits* are the nodes directly below it, which are few enough for a byte to index.

use super::{TILE_ROWS, TileColumn};

/// The maximum number of splits in a vectorised subtree.
pub(super) const MAX_SUBTREE_SPLITS: usize = u8::MAX as usize;

/// The test on a row's bin code that selects the right child.
#[derive(Clone, Copy, Debug)]
pub(super) struct SplitPredicate {
    pub column: u32,
    /// Added to codes before a signed comparison, which every instruction set has. 128 preserves
    /// their order; 129 also wraps the missing code, the highest, to the lowest value.
    shift: u8,
    cut: i8,
}

impl SplitPredicate {
    pub const ALWAYS_LEFT: Self = Self { column: 0, shift: 0, cut: i8::MAX };

    /// Bins above `bin` go right.
    pub fn new(column: usize, bin: u8, missing_left: bool) -> Self {
        let shift = 128 + u8::from(missing_left);
        Self { column: column as u32, shift, cut: bin.wrapping_add(shift) as i8 }
    }

    #[inline(always)]
    pub fn goes_right(self, code: u8) -> bool {
        code.wrapping_add(self.shift) as i8 > self.cut
    }
}

/// A split of a vectorised subtree. Exits are numbered from the left, and each row holds the first
/// exit that it can still reach, counted (modulo 256) from the first exit under the current split.
/// With splits in preorder, the rows at this one hold 0 and all others hold more than
/// `n_left_exits`.
#[derive(Clone, Copy, Debug)]
pub(super) struct SubtreeSplit {
    pub predicate: SplitPredicate,
    pub first_exit: u8,
    pub n_left_exits: u8,
}

/// A connected set of splits. All subtrees of a tree share one numbering of exits.
#[derive(Clone, Debug)]
pub(super) struct VectorisedSubtree {
    /// The exit, of an earlier subtree or the root, that is this subtree's root.
    pub entry: u16,
    pub first_exit: u16,
    pub splits: Vec<SubtreeSplit>,
}

impl VectorisedSubtree {
    /// For each row whose element of `row_exits` is `entry`, replaces it with the exit that the row
    /// reaches.
    #[inline(always)]
    pub fn route_rows(&self, tile: &[TileColumn], row_exits: &mut [u16; TILE_ROWS]) {
        let mut exits = TileColumn([0; TILE_ROWS]);
        let mut origin = 0;
        for &SubtreeSplit { predicate, first_exit, n_left_exits } in &self.splits {
            for (exit, &code) in exits.0.iter_mut().zip(&tile[predicate.column as usize].0) {
                let skipped = if predicate.goes_right(code) { n_left_exits } else { 0 };
                *exit = exit.wrapping_sub(first_exit - origin).max(skipped);
            }
            origin = first_exit;
        }
        for (row_exit, exit) in row_exits.iter_mut().zip(exits.0) {
            let reached = self.first_exit + u16::from(exit.wrapping_add(origin));
            *row_exit = if *row_exit == self.entry { reached } else { *row_exit };
        }
    }
}
