//! Prediction. Rows are encoded as bin codes, in tiles that each tree scores together.

mod packed;
mod vectorised_subtree;

use ndarray::{ArrayView2, aview_mut1, s};
use rayon::prelude::*;

use self::packed::PackedTree;
use self::vectorised_subtree::SplitPredicate;
use crate::cuts::{Cuts, MAX_CUTS};
use crate::error::ForestDefect;
use crate::tree::DecisionTree;

/// The number of rows in a tile.
const TILE_ROWS: usize = 256;
/// The number of rows that one tree scores before the next is loaded. More rows amortise the load
/// better, until they overflow the L2 cache.
const BATCH_ROWS: usize = 8 * TILE_ROWS;

/// One feature's codes for a tile of rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct TileColumn([u8; TILE_ROWS]);

/// The source of one tile column.
#[derive(Clone, Debug)]
struct ColumnEncoder {
    feature: usize,
    /// The thresholds of the feature's splits.
    cuts: Cuts,
}

/// A forest in the layout that prediction uses.
#[derive(Clone, Debug)]
pub(crate) struct PackedForest {
    /// A tile's columns: one for each feature that a split uses.
    columns: Vec<ColumnEncoder>,
    trees: Vec<PackedTree>,
}

impl PackedForest {
    /// Validates the trees and packs them.
    pub fn new(trees: &[DecisionTree], n_features: usize) -> Result<Self, ForestDefect> {
        for tree in trees {
            tree.check(n_features)?;
        }
        let mut thresholds = vec![Vec::new(); n_features];
        for split in trees.iter().flat_map(DecisionTree::splits) {
            thresholds[split.feature as usize].push(split.threshold);
        }
        let mut columns = Vec::new();
        let mut feature_columns = vec![0; n_features];
        for (feature, mut cuts) in thresholds.into_iter().enumerate() {
            // Leaves read column 0, so there always is one.
            if cuts.is_empty() && feature > 0 {
                continue;
            }
            cuts.retain(|&cut| cut < f32::MAX);
            cuts.sort_unstable_by(f32::total_cmp);
            cuts.dedup();
            if cuts.len() > MAX_CUTS {
                return Err(ForestDefect::ThresholdCount(cuts.len()));
            }
            feature_columns[feature] = columns.len();
            columns.push(ColumnEncoder { feature, cuts: Cuts::new(cuts) });
        }
        let pack = |tree| {
            PackedTree::new(tree, |split| {
                let column = feature_columns[split.feature as usize];
                SplitPredicate::new(
                    column,
                    columns[column].cuts.find_bin(split.threshold),
                    split.missing_left,
                )
            })
        };
        Ok(Self { trees: trees.par_iter().map(pack).collect(), columns })
    }

    pub fn predict(&self, x: ArrayView2<f32>) -> Vec<f32> {
        self.score_rows(x.nrows(), |rows, tile| {
            let x = x.slice(s![rows, ..]);
            let mut gathered = [0.0; TILE_ROWS];
            // Prefetch the rows: sequential reads are much faster than the strided reads below.
            let cache_lines =
                x.as_slice().unwrap_or_default().iter().step_by(64 / size_of::<f32>());
            std::hint::black_box(cache_lines.fold(0, |checksum, value| checksum ^ value.to_bits()));
            for (ColumnEncoder { feature, cuts }, column) in self.columns.iter().zip(tile) {
                let gathered = &mut gathered[..x.nrows()];
                aview_mut1(gathered).assign(&x.column(*feature));
                cuts.encode(gathered, &mut column.0[..x.nrows()]);
            }
        })
    }

    /// Encodes a row once for each run of consecutive `cases` that share it, and copies the codes.
    pub fn predict_varying(
        &self,
        x: ArrayView2<f32>,
        varied_feature: usize,
        cases: &[(usize, f32)],
    ) -> Vec<f32> {
        self.score_rows(cases.len(), |range, tile| {
            let cases = &cases[range];
            let mut rows = Vec::with_capacity(cases.len());
            let mut distinct_indices = [0; TILE_ROWS];
            for (distinct_index, &(row, _)) in distinct_indices.iter_mut().zip(cases) {
                if rows.last() != Some(&row) {
                    rows.push(row);
                }
                *distinct_index = (rows.len() - 1) as u8;
            }
            let mut distinct_codes = TileColumn([0; TILE_ROWS]);
            for (ColumnEncoder { feature, cuts }, column) in self.columns.iter().zip(tile) {
                if *feature == varied_feature {
                    encode_column(cuts, cases.iter().map(|&(_, value)| value), column);
                } else {
                    encode_column(
                        cuts,
                        rows.iter().map(|&row| x[[row, *feature]]),
                        &mut distinct_codes,
                    );
                    for (code, &distinct_index) in column.0.iter_mut().zip(&distinct_indices) {
                        *code = distinct_codes.0[usize::from(distinct_index)];
                    }
                }
            }
        })
    }

    /// Scores `n_rows` rows. `fill_tile` encodes a range of them into a tile.
    fn score_rows(
        &self,
        n_rows: usize,
        fill_tile: impl Fn(std::ops::Range<usize>, &mut [TileColumn]) + Sync,
    ) -> Vec<f32> {
        let n_columns = self.columns.len();
        let mut scores = vec![0.0; n_rows];
        scores.par_chunks_mut(BATCH_ROWS).enumerate().for_each_init(
            Vec::new,
            |tiles, (batch, scores)| {
                let n_tiles = scores.len().div_ceil(TILE_ROWS);
                tiles.resize(n_tiles * n_columns, TileColumn([0; TILE_ROWS]));
                for (tile, start) in
                    tiles.chunks_mut(n_columns).zip((batch * BATCH_ROWS..).step_by(TILE_ROWS))
                {
                    fill_tile(start..n_rows.min(start + TILE_ROWS), tile);
                }
                let mut sums = vec![0.0; scores.len()];
                for tree in &self.trees {
                    tree.prefetch(sums.len());
                    for (tile, sums) in tiles.chunks(n_columns).zip(sums.chunks_mut(TILE_ROWS)) {
                        tree.add_predictions(tile, sums);
                    }
                }
                for (score, sum) in scores.iter_mut().zip(sums) {
                    *score = (sum / self.trees.len() as f64) as f32;
                }
            },
        );
        scores
    }
}

/// Encodes at most [`TILE_ROWS`] `values` into the start of `column`.
fn encode_column(cuts: &Cuts, values: impl ExactSizeIterator<Item = f32>, column: &mut TileColumn) {
    let len = values.len();
    let mut gathered = [0.0; TILE_ROWS];
    for (element, value) in gathered.iter_mut().zip(values) {
        *element = value;
    }
    cuts.encode(&gathered[..len], &mut column.0[..len]);
}
