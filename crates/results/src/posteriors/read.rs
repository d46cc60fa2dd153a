//! Reading posteriors as [`FitRecord`]s: all at once, or as a stream of fragments.

use std::ops::Range;
use std::path::Path;

use locuskit_core_types::{FitDetails, LeadVariant, LeftOut, Variant};
use rustc_hash::FxHashMap;

use super::{check_set_number, check_tested_range, check_variant, get_run, scan_fit_runs};
use crate::rows::{CatalogueRow, CredibleSetsRow, EffectsRow, LociRow, TestedRow, VariantsRow};
use crate::table::{RowBatch, scan_batches};
use crate::{
    FitIndex, FitRecord, MemberEffect, Result, ResultsReader, ResultsTable, SignalRecord,
    SignalVariant,
};

/// The results of `finemap`, `reweight` or `cafeh`, in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FineMapped {
    /// The variants that the records index, sorted by position.
    pub catalogue: Vec<Variant>,
    /// Each study at each locus, in the order of `loci.tsv`.
    pub records: Vec<FitRecord>,
}

impl FineMapped {
    /// Whether `path` is a directory that has a catalogue of variants. [`read`](Self::read) checks
    /// its record.
    pub fn is_at(path: &Path) -> bool {
        path.join(CatalogueRow::FILE).exists()
    }

    /// Reads a results directory.
    pub fn read(directory: &Path) -> Result<Self> {
        let (reader, mut catalogue) = (ResultsReader::open_posteriors(directory)?, Vec::new());
        let mut records = reader.read_locus_table(&mut |variants| {
            catalogue.extend(variants);
            Ok(())
        })?;
        let fits = FitIndex::from_records(&records);
        reader.scan_fragments(&fits, catalogue.len(), &mut |fit_index, fragment| {
            fragment.add_to(&mut records[fit_index]);
            Ok(())
        })?;
        Ok(Self { catalogue, records })
    }
}

/// Consecutive rows of one fit, from any table of posteriors but `loci.tsv`.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct FitFragment {
    tested: Vec<Range<u32>>,
    pips: Vec<(u32, f64)>,
    /// Each with its index among the signals of the fit.
    signals: Vec<(usize, SignalRecord)>,
    effects: Vec<MemberEffect>,
}

impl FitFragment {
    /// The catalogue indices that each of its rows refers to.
    pub fn variants(&self) -> impl Iterator<Item = Range<u32>> {
        let of_signals = self.signals.iter().flat_map(|(_, signal)| {
            signal.rows.iter().map(|row| row.variant).chain(signal.set.iter().copied())
        });
        let indices = self.pips.iter().map(|row| row.0).chain(of_signals);
        indices.map(|index| index..index + 1).chain(self.tested.iter().cloned())
    }

    /// Appends the rows to `record`.
    pub fn add_to(self, record: &mut FitRecord) {
        record.tested.extend(self.tested);
        record.pips.extend(self.pips);
        if !self.effects.is_empty() {
            record.effects.extend(self.effects);
            record.effects.sort_by_key(|effect| effect.variant);
            record.effects.dedup_by_key(|effect| effect.variant);
        }
        for (index, SignalRecord { rows, set, purity }) in self.signals {
            record.signals.resize_with(record.signals.len().max(index + 1), SignalRecord::default);
            let signal = &mut record.signals[index];
            signal.purity = if set.is_empty() { signal.purity } else { purity };
            signal.rows.extend(rows);
            signal.set.extend(set);
        }
    }
}

/// The variants that a row of `loci.tsv` names by ID.
struct NamedVariants {
    record_index: usize,
    discordant: Vec<String>,
    lead_left_out: Option<String>,
    lead: Option<(String, f64)>,
}

impl ResultsReader {
    /// Passes the variants of the catalogue to `sink` in order, a batch at a time.
    pub fn scan_catalogue(&self, sink: impl FnMut(Vec<Variant>) -> Result<()>) -> Result<()> {
        let parse = |batch: RowBatch<'_, CatalogueRow>| {
            let mut variants = Vec::new();
            batch.visit_rows(|row| {
                variants.push(row.to_variant());
                Ok(())
            })?;
            Ok(variants)
        };
        scan_batches(&self.get_path::<CatalogueRow>(), parse, sink)
    }

    /// The records as `loci.tsv` gives them, without tested variants or posteriors. Its variant IDs
    /// are resolved in one pass over the catalogue, whose batches are passed on to `sink`.
    pub fn read_locus_table(
        &self,
        sink: &mut dyn FnMut(Vec<Variant>) -> Result<()>,
    ) -> Result<Vec<FitRecord>> {
        let (mut records, mut named) = (Vec::new(), Vec::new());
        self.scan::<LociRow>(|row| {
            if row.discordant.or(row.lead_left_out).or(row.lead_variant).is_some() {
                let discordant = row.discordant.unwrap_or_default().split_terminator(',');
                named.push(NamedVariants {
                    record_index: records.len(),
                    discordant: discordant.map(Into::into).collect(),
                    lead_left_out: row.lead_left_out.map(Into::into),
                    lead: row.lead_variant.map(Into::into).zip(row.lead_z),
                });
            }
            let mut record =
                FitRecord::empty(&row.to_locus(), row.study, row.kind, row.status, row.reason);
            record.details = FitDetails {
                n: row.n,
                converged: row.converged,
                elbo: row.elbo,
                ld_mismatch: row.ld_mismatch,
                ld_verdict: row.ld_verdict,
                left_out: LeftOut { count: row.n_left_out as usize, lead: None },
                discordant: Vec::new(),
                lead: None,
            };
            records.push(record);
            Ok(())
        })?;

        let ids = named.iter().flat_map(|fit| {
            fit.discordant.iter().chain(&fit.lead_left_out).chain(fit.lead.iter().map(|(id, _)| id))
        });
        let mut indices: FxHashMap<&str, Option<u32>> = ids.map(|id| (id.as_str(), None)).collect();
        let mut next_indices = 0..;
        self.scan_catalogue(|variants| {
            for (variant, index) in variants.iter().zip(&mut next_indices) {
                if let Some(slot) = indices.get_mut(variant.id.as_str()) {
                    *slot = Some(index);
                }
            }
            sink(variants)
        })?;
        for fit in &named {
            let details = &mut records[fit.record_index].details;
            details.discordant =
                fit.discordant.iter().filter_map(|id| indices[id.as_str()]).collect();
            details.left_out.lead = fit.lead_left_out.as_deref().and_then(|id| indices[id]);
            details.lead = fit
                .lead
                .as_ref()
                .and_then(|(id, z)| Some(LeadVariant { index: indices[id.as_str()]?, z: *z }));
        }
        Ok(records)
    }

    /// Passes each fragment to `sink`, with the index that `fits` gives its locus and study.
    /// `variant_count` is the number of rows of the catalogue.
    pub fn scan_fragments(
        &self,
        fits: &FitIndex,
        variant_count: usize,
        sink: &mut dyn FnMut(usize, FitFragment) -> Result<()>,
    ) -> Result<()> {
        let add_tested = |fragment: &mut FitFragment, row: TestedRow<'_>| {
            fragment.tested.push(check_tested_range(&row, variant_count)?);
            Ok(())
        };
        let add_pip = |fragment: &mut FitFragment, row: VariantsRow<'_>| {
            fragment.pips.push((check_variant(row.variant_index, variant_count)?, row.pip));
            Ok(())
        };
        let add_effect = |fragment: &mut FitFragment, row: EffectsRow<'_>| {
            let index = check_set_number(row.set_number, "effect")?;
            get_run(&mut fragment.signals, index, SignalRecord::default).rows.push(SignalVariant {
                variant: check_variant(row.variant_index, variant_count)?,
                alpha: row.alpha,
                lbf: row.lbf,
                r_lead: row.r_lead as f32,
            });
            Ok(())
        };
        let add_member = |fragment: &mut FitFragment, row: CredibleSetsRow<'_>| {
            let index = check_set_number(row.set_number, "cs")?;
            let signal = get_run(&mut fragment.signals, index, SignalRecord::default);
            signal.set.push(check_variant(row.variant_index, variant_count)?);
            signal.purity = row.purity;
            fragment.effects.extend(row.to_effect());
            Ok(())
        };
        scan_fit_runs::<TestedRow, _>(self, fits, add_tested, &mut *sink)?;
        scan_fit_runs::<VariantsRow, _>(self, fits, add_pip, &mut *sink)?;
        scan_fit_runs::<EffectsRow, _>(self, fits, add_effect, &mut *sink)?;
        scan_fit_runs::<CredibleSetsRow, _>(self, fits, add_member, sink)
    }
}
