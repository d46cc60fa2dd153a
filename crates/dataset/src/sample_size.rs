//! Compares the sample size that the user declares with that of a statistics file.

use std::ops::RangeInclusive;
use std::path::Path;

use locuskit_io::Warning;
use locuskit_io::columns::Field;
use locuskit_io::sumstats::Sumstats;
use locuskit_numeric::order::{median, quantile};
use locuskit_runtime::RunLog;

use crate::error::{Error, Result};
use crate::warning::DatasetWarning;

/// The maximum number of rows, evenly spaced, that are compared.
const MAX_COMPARED_ROWS: usize = 10_000;
/// A declared size beyond the file's by the first factor is a warning, and by the second an error.
const WARNING_RATIO: f64 = 1.5;
const ERROR_RATIO: f64 = 3.0;
/// se √(2 N f (1 − f)) is about 1 for a standardised trait, and 2 for log odds with an effective N.
const UNIT_DEVIATION_RANGE: RangeInclusive<f64> = 0.6..=2.5;

/// The size of a study as its user gives it.
#[derive(Clone, Copy, Debug, Default)]
pub struct DeclaredSampleSize {
    /// The sample size.
    pub n: Option<f64>,
    /// The numbers of cases and of controls.
    pub cases_and_controls: Option<(f64, f64)>,
}

/// 4 / (1 / cases + 1 / controls): the size of a balanced study with the same power.
fn compute_effective_size((cases, controls): (f64, f64)) -> f64 {
    4.0 / (cases.recip() + controls.recip())
}

impl DeclaredSampleSize {
    /// Fails if this contradicts the column of sample sizes in `table`, or if nothing is declared
    /// and that column may count studies. A smaller or explicable difference is a warning in `log`.
    pub fn check_against(self, path: &Path, table: &Sumstats, log: &mut RunLog) -> Result<()> {
        let mut warnings = table.description.warnings.iter();
        let study_count = warnings.find(|note| matches!(note, Warning::PossibleStudyCount { .. }));
        let total = self.cases_and_controls.map(|(cases, controls)| cases + controls);
        let declared = match (self.n.or(total), study_count) {
            (Some(declared), None) => declared,
            (None, Some(note)) => {
                return Err(Error::UnresolvedNote { path: path.into(), note: note.clone() });
            }
            _ => return Ok(()),
        };
        let rows = || (0..table.len()).step_by(table.len() / MAX_COMPARED_ROWS + 1);
        let get_quantile = |probability| quantile(rows().map(|row| table.n(row)), probability);
        let (Some(stated), Some(high)) = (get_quantile(0.5), get_quantile(1.0)) else {
            return Ok(());
        };
        let low = get_quantile(0.0).filter(|_| table.studies().len() > 1).unwrap_or(stated);
        // One side may give the total size, and the other the effective size.
        let counts = self.cases_and_controls.or(table.case_counts(0));
        let is_within = |ratio: f64| {
            let effective_fraction = counts.map_or(1.0, |(cases, controls)| {
                compute_effective_size((cases, controls)) / (cases + controls)
            });
            [1.0, effective_fraction, effective_fraction.recip()]
                .iter()
                .any(|factor| (low / ratio..=high * ratio).contains(&(declared * factor)))
        };
        if is_within(WARNING_RATIO) {
            return Ok(());
        }
        let compute_deviation = |row: usize| {
            let maf = table.maf(row);
            table.se(row) * (2.0 * maf * (1.0 - maf)).sqrt()
        };
        let deviation = median(rows().map(compute_deviation)).unwrap_or(f64::NAN);
        let has_unit_scale = |n: f64| UNIT_DEVIATION_RANGE.contains(&(deviation * n.sqrt()));
        let is_declared_confirmed = has_unit_scale(declared) && !has_unit_scale(stated);
        let path = path.into();
        match table.description.get_column(Field::N) {
            Some(column) if !is_within(ERROR_RATIO) && !is_declared_confirmed => {
                Err(Error::SampleSizeMismatch { path, column: column.into(), stated, declared })
            }
            _ => {
                log.warn(DatasetWarning::SampleSizeOverridden { path, stated, declared });
                Ok(())
            }
        }
    }
}
