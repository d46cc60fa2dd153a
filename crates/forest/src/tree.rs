//! One tree, as it is grown and stored.

use serde::{Deserialize, Serialize};

use crate::error::ForestDefect;

/// An internal node. Field and variant names in this module are part of the serialised format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SplitNode {
    pub feature: u32,
    /// Larger values go right. Infinity counts as the largest finite value.
    pub threshold: f32,
    pub missing_left: bool,
    /// The left child. The right child follows it.
    pub left: u32,
    /// The number of training rows in the node. Prediction vectorises the most visited splits.
    pub rows: u32,
}

impl SplitNode {
    pub fn select_child(&self, value: f32) -> usize {
        let right =
            if value.is_nan() { !self.missing_left } else { value.min(f32::MAX) > self.threshold };
        self.left as usize + usize::from(right)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum TreeNode {
    /// The mean label.
    Leaf(f32),
    Split(SplitNode),
}

/// Nodes, the root first and children after their parent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DecisionTree {
    pub nodes: Vec<TreeNode>,
}

impl DecisionTree {
    /// The prediction for one row. `get_value` returns the row's value of a feature.
    pub fn predict(&self, mut get_value: impl FnMut(usize) -> f32) -> f32 {
        let mut index = 0;
        loop {
            match &self.nodes[index] {
                TreeNode::Leaf(mean) => return *mean,
                TreeNode::Split(split) => {
                    index = split.select_child(get_value(split.feature as usize))
                }
            }
        }
    }

    /// The number of training rows in a node; `None` for a leaf.
    pub fn row_count_at(&self, index: u32) -> Option<u32> {
        match self.nodes[index as usize] {
            TreeNode::Split(split) => Some(split.rows),
            TreeNode::Leaf(_) => None,
        }
    }

    /// Draws `missing_left` of each split on one of `features`. `quantile` is the state of a
    /// low-discrepancy sequence. A split with two leaves is unchanged: their sizes are not stored.
    pub fn redraw_missing_directions(&mut self, features: &[usize], quantile: &mut f64) {
        for index in 0..self.nodes.len() {
            let TreeNode::Split(split) = self.nodes[index] else { continue };
            let right_rows = self.row_count_at(split.left + 1);
            let left_rows = (self.row_count_at(split.left))
                .or(right_rows.map(|rows| split.rows.saturating_sub(rows)));
            if let Some(left_rows) = left_rows
                && features.contains(&(split.feature as usize))
            {
                *quantile = (*quantile + std::f64::consts::GOLDEN_RATIO).fract();
                let missing_left = *quantile * f64::from(split.rows) < f64::from(left_rows);
                self.nodes[index] = TreeNode::Split(SplitNode { missing_left, ..split });
            }
        }
    }

    pub fn splits(&self) -> impl Iterator<Item = &SplitNode> {
        self.nodes.iter().filter_map(|node| match node {
            TreeNode::Split(split) => Some(split),
            TreeNode::Leaf(_) => None,
        })
    }

    /// Checks that every traversal stays in bounds and ends at a probability.
    pub fn check(&self, n_features: usize) -> Result<(), ForestDefect> {
        let require = |is_valid: bool, defect| if is_valid { Ok(()) } else { Err(defect) };
        let len = self.nodes.len();
        require((1..=1 << 31).contains(&len), ForestDefect::NodeCount(len))?;
        for (index, &node) in self.nodes.iter().enumerate() {
            match node {
                TreeNode::Leaf(mean) => {
                    require((0.0..=1.0).contains(&mean), ForestDefect::LeafValue(mean))?
                }
                TreeNode::Split(SplitNode { feature, threshold, left, .. }) => {
                    let has_children = (index + 1..len - 1).contains(&(left as usize));
                    require(has_children, ForestDefect::ChildIndex(left))?;
                    require((feature as usize) < n_features, ForestDefect::FeatureIndex(feature))?;
                    require(threshold.is_finite(), ForestDefect::Threshold(threshold))?;
                }
            }
        }
        Ok(())
    }
}
