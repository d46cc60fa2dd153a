//! The tables that `finemap`, `reweight` and `cafeh` have in common.

mod counts;
mod read;
mod views;
mod write;

use std::ops::Range;

pub use self::counts::FitCounts;
pub use self::read::{FineMapped, FitFragment};
pub use self::views::{ViewContent, ViewRequest};
pub use self::write::{
    PosteriorWriter, VARIANT_COLUMNS, VISIBLE_PIP, none_if_empty, variant_columns,
};
use crate::rows::TestedRow;
use crate::table::{RowBatch, scan_batches};
use crate::{FitIndex, Result, ResultsReader, ResultsTable, RowError};

/// Folds each run of rows of one fit in the table `T` with `add_row`, in parallel, and passes the
/// fit's index and the result to `sink` in file order. A fit may have several runs.
fn scan_fit_runs<T: ResultsTable, V: Default + Send>(
    reader: &ResultsReader,
    fits: &FitIndex,
    add_row: impl Fn(&mut V, T::Row<'_>) -> Result<(), RowError> + Sync,
    mut sink: impl FnMut(usize, V) -> Result<()>,
) -> Result<()> {
    let fold = |batch: RowBatch<'_, T>| batch.fold_runs(|names| fits.require(names), &add_row);
    scan_batches(&reader.get_path::<T>(), fold, |runs| {
        runs.into_iter().try_for_each(|(fit_index, value)| sink(fit_index, value))
    })
}

/// `index`, if it is a row of a catalogue of `row_count` variants.
#[inline]
fn check_variant(index: impl Into<u64>, row_count: usize) -> Result<u32, RowError> {
    match index.into() {
        index if index < row_count as u64 => Ok(index as u32),
        index => Err(RowError::VariantOutOfRange { index, row_count }),
    }
}

/// The range of `row`, if it is a non-empty part of a catalogue of `row_count` variants.
fn check_tested_range(row: &TestedRow<'_>, row_count: usize) -> Result<Range<u32>, RowError> {
    let Some(last_offset) = row.count.checked_sub(1) else {
        return Err(RowError::InvalidCell {
            column: "count",
            value: "0".into(),
            expected: "positive",
        });
    };
    let last = check_variant(u64::from(row.first_index) + u64::from(last_offset), row_count)?;
    Ok(row.first_index..last + 1)
}

/// The index, from 0, of the credible set whose number in `column` is `number`.
#[inline]
fn check_set_number(number: u32, column: &'static str) -> Result<usize, RowError> {
    match u16::try_from(number) {
        Ok(number @ 1..) => Ok(usize::from(number) - 1),
        _ => Err(RowError::InvalidCell {
            column,
            value: number.to_string(),
            expected: "from 1 to 65535",
        }),
    }
}

/// The value of the last entry if its key is `key`, and otherwise that of a new entry.
fn get_run<V>(runs: &mut Vec<(usize, V)>, key: usize, create: impl FnOnce() -> V) -> &mut V {
    if runs.last().is_none_or(|(last_key, _)| *last_key != key) {
        runs.push((key, create()));
    }
    &mut runs.last_mut().expect("an entry was pushed if there was none").1
}
