//! Joining two matrices by their labels.
//!
//! The authors' program ignores labels, so files in different orders give it a wrong result. Here
//! order is used only if the files share no label.

use std::path::Path;

use locuskit_io::Tally;
use locuskit_runtime::RunLog;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::error::MatrixError;
use crate::warning::JobWarning;

/// The labels along one axis of a file's matrix.
pub(super) struct AxisLabels<'a> {
    pub path: &'a Path,
    pub names: Vec<String>,
    /// What they name, in the plural.
    pub axis: &'static str,
}

impl AxisLabels<'_> {
    /// Each label's index. A repeated label is an error.
    pub fn build_index(&self) -> Result<FxHashMap<&str, usize>> {
        let mut indices = FxHashMap::default();
        for (index, name) in self.names.iter().enumerate() {
            if indices.insert(name.as_str(), index).is_some() {
                let (path, axis, label) = (self.path.into(), self.axis, name.clone());
                return Err(MatrixError::DuplicateLabel { path, axis, label }.into());
            }
        }
        Ok(indices)
    }

    /// The index in `self` of each label of `target`. The other labels are logged as dropped.
    pub fn find_indices(&self, target: &Self, log: &mut RunLog) -> Result<Vec<Option<usize>>> {
        let identity = (0..self.names.len()).map(Some).collect();
        if self.names == target.names {
            return Ok(identity);
        }
        let (indices, target_indices) = (self.build_index()?, target.build_index()?);
        let found: Vec<_> = target.names.iter().map(|name| indices.get(&**name).copied()).collect();
        let (shared_count, total_count) = (found.iter().flatten().count(), found.len());
        let (path, other, axis) = (self.path.into(), target.path.into(), self.axis);
        let has_same_length = self.names.len() == total_count;
        if shared_count == 0 && has_same_length {
            log.warn(JobWarning::MatchedByOrder { path, other, axis });
            return Ok(identity);
        }
        // Lists of one length that partly agree, such as 0, 1, 2 and 1, 2, 3, are ambiguous.
        if shared_count == 0 || has_same_length && shared_count < total_count {
            let missing = target.names.iter().find(|name| !indices.contains_key(name.as_str()));
            let missing = missing.cloned().unwrap_or_default();
            let error = MatrixError::LabelMismatch {
                path,
                other,
                axis,
                shared_count,
                total_count,
                missing,
            };
            return Err(error.into());
        }
        let mut dropped = Tally::default();
        for name in self.names.iter().filter(|name| !target_indices.contains_key(name.as_str())) {
            dropped.add("a label that another matrix lacks", || name.clone());
        }
        log.record_dropped(self.path, &dropped);
        Ok(found)
    }
}
