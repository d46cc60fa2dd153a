//! Detects a wrong effect allele, by comparing a file's frequencies with those of earlier files.

use locuskit_core_types::Variant;
use locuskit_io::columns::Field;
use locuskit_io::sumstats::{CountedAllele, Sumstats};
use locuskit_kernels::VariantLink;
use locuskit_runtime::RunLog;

use super::alleles::is_palindromic;
use super::{Alignment, VariantSource};
use crate::error::{Error, Result};
use crate::warning::{DatasetWarning, ReversedFrequencies};

/// The maximum number of a file's rows, evenly spaced, that are compared.
const MAX_COMPARED_ROWS: usize = 256;
/// A frequency f is compared if it is at least this far from 0.5.
const MIN_FREQUENCY_MARGIN: f64 = 0.05;
/// f matches one allele of the partner if it is this many times closer to it than to the other.
const MIN_DISTANCE_RATIO: f64 = 3.0;
const MIN_COMPARED_COUNT: usize = 20;

/// Counts of a file's rows by which allele of the partner their frequency matches.
#[derive(Default)]
struct FrequencyMatchCounts {
    compared: usize,
    effect_allele: usize,
    other_allele: usize,
}

impl FrequencyMatchCounts {
    /// Both arguments are frequencies of the file's effect allele.
    fn add(&mut self, frequency: f64, partner_frequency: f64) {
        if (partner_frequency - 0.5).abs() >= MIN_FREQUENCY_MARGIN {
            let [same, opposite] =
                [partner_frequency, 1.0 - partner_frequency].map(|f| (frequency - f).abs());
            self.compared += 1;
            self.effect_allele += usize::from(MIN_DISTANCE_RATIO * same < opposite);
            self.other_allele += usize::from(MIN_DISTANCE_RATIO * opposite < same);
        }
    }

    /// At least half of the rows match the other allele, and at most 5% the effect allele.
    fn is_reversed(&self) -> bool {
        2 * self.other_allele >= self.compared && 20 * self.effect_allele <= self.compared
    }

    /// At least 15% of the rows match the other allele. A difference in ancestry would also leave
    /// over 10% matching neither.
    fn is_partly_reversed(&self) -> bool {
        20 * self.other_allele >= 3 * self.compared
            && 10 * (self.other_allele + self.effect_allele) >= 9 * self.compared
    }
}

/// The options that resolve a reversed frequency, in the terms of the file's columns.
fn format_options(table: &Sumstats) -> String {
    let get_column = |field| table.description.get_column(field);
    let frequency = match get_column(Field::Frequency) {
        Some(column) if !column.contains('/') => format!("maf={column}"),
        _ => "frequency=,ac=".into(),
    };
    let other = get_column(Field::OtherAllele).unwrap_or("COLUMN");
    format!(
        "If the effects count that allele too, give --columns effect_allele={other}; if only the \
         frequency does, give --columns {frequency}"
    )
}

/// Fails if the frequencies of a statistics file are those of its non-effect allele, and warns if
/// only some are. Each variant is compared with the first of `sources` that gives its frequency.
pub fn check_frequencies(
    sources: &[&dyn VariantSource],
    catalogue: &[Variant],
    alignments: &[Alignment],
    log: &mut RunLog,
) -> Result<()> {
    let Some(last) = sources.iter().rposition(|source| source.statistics().is_some()) else {
        return Ok(());
    };
    // For each variant: a source's index, and its row there.
    let mut partners: Vec<Option<(usize, VariantLink)>> = vec![None; catalogue.len()];
    for (index, (source, alignment)) in sources.iter().zip(alignments).enumerate().take(last + 1) {
        let table = source.statistics();
        let has_known_allele = |table: &Sumstats| {
            table.signed
                && matches!(table.effect_allele, CountedAllele::Column(_) | CountedAllele::InId)
        };
        if !table.is_none_or(has_known_allele) {
            continue;
        }
        let links = || (0..).zip(&alignment.links).filter_map(|(row, link)| Some((row, (*link)?)));
        if let Some(table) = table {
            let comparable = Vec::from_iter(links().filter_map(|(row, link)| {
                let partner = partners[link.index as usize]?;
                let is_informative = (source.frequency(row) - 0.5).abs() >= MIN_FREQUENCY_MARGIN;
                is_informative.then_some((row, link, partner))
            }));
            let mut counts = FrequencyMatchCounts::default();
            let sample = comparable.iter().step_by(comparable.len() / MAX_COMPARED_ROWS + 1);
            for &(row, link, (partner, partner_row)) in sample {
                if !is_palindromic(&catalogue[link.index as usize]) {
                    let frequency = sources[partner].frequency(partner_row.index as usize);
                    let is_flipped = link.flipped != partner_row.flipped;
                    let frequency = if is_flipped { 1.0 - frequency } else { frequency };
                    counts.add(source.frequency(row), frequency);
                }
            }
            if counts.compared >= MIN_COMPARED_COUNT {
                let (_, _, (partner, _)) = comparable[0];
                let reversal = || ReversedFrequencies {
                    path: source.path().into(),
                    partner: sources[partner].path().into(),
                    options: format_options(table),
                };
                if counts.is_reversed() {
                    return Err(Error::ReversedFrequencies(reversal()));
                } else if counts.is_partly_reversed() {
                    log.warn(DatasetWarning::PartlyReversedFrequencies(reversal()));
                }
            }
        }
        for (row, link) in links().filter(|_| index < last) {
            let partner = &mut partners[link.index as usize];
            if partner.is_none() && (table.is_none() || !source.frequency(row).is_nan()) {
                *partner = Some((index, VariantLink { index: row as u32, ..link }));
            }
        }
    }
    Ok(())
}
