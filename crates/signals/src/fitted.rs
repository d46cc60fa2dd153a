//! Fits as traits and as signals: stored records, and published tables of PIPs or Bayes factors.

use std::path::Path;

use locuskit_coloc::SparsePips;
use locuskit_coloc::evidence::SkipReason;
use locuskit_coloc::signal::{GwasSignal, VariantEffect};
use locuskit_core_types::{BuildEvidence, StudyKind, Variant};
use locuskit_dataset::{LocusData, StudyData};
use locuskit_io::finemapping::{read_lbf_variable, read_pips};
use locuskit_io::sumstats::ColumnMap;
use locuskit_numeric::log_space::log_sum_exp;
use locuskit_numeric::tails::log_chi_square_1;
use locuskit_qtl::NullDistribution;
use locuskit_results::{FineMapped, FitRecord, MemberEffect, SignalRecord, Status};
use locuskit_runtime::RunLog;

use crate::Result;
use crate::directions::read_with_signs;
use crate::trait_file::{FileTrait, TraitFile, TraitValues, record_input};

/// The log of the sum of a credible set's Bayes factors, where only its PIPs are known. It is large
/// enough to exclude the hypotheses under which the set is no signal.
pub(crate) const CREDIBLE_SET_LOG_TOTAL: f64 = 50.0;

/// A record's PIPs and credible sets; `None` if the study was not fitted.
pub fn extract_pips(record: &FitRecord) -> Option<SparsePips> {
    let sets = record.signals.iter().map(|signal| signal.set.clone()).collect();
    (record.status == Status::Ok).then(|| SparsePips { pips: record.pips.clone(), sets })
}

/// Stores the marginal association of each member of the record's credible sets. The frequency is
/// the LD panel's where the study gives none.
pub fn set_member_effects(record: &mut FitRecord, locus: &LocusData<'_>, study: &StudyData<'_>) {
    let mut members = Vec::from_iter(record.signals.iter().flat_map(|s| &s.set).copied());
    members.sort_unstable();
    members.dedup();
    // Linear regression on phenotypes gives Student's t.
    let is_linear = study.variance.is_some() && study.info.case_control != Some(true);
    let t_distribution = study.n.filter(|&n| is_linear && n > 2.0).map(NullDistribution::new);
    let describe = |variant: u32| {
        let j = locus.indices.binary_search(&variant).ok()?;
        let (z, has_sign) = (study.z[j], study.unoriented.binary_search(&j).is_err());
        let log_p = match &t_distribution {
            _ if z.is_nan() => f64::NAN,
            Some(distribution) => distribution.compute_log_p(z),
            None => log_chi_square_1(z * z),
        };
        let frequency = Some(study.frequency[j]).filter(|frequency| !frequency.is_nan());
        let frequency = frequency.or(study.panel_frequency.get(j).copied()).unwrap_or(f64::NAN);
        let z = if has_sign { z } else { f64::NAN };
        Some(MemberEffect { variant, beta: study.beta[j], se: study.se[j], z, log_p, frequency })
    };
    record.effects = members.into_iter().filter_map(describe).collect();
}

fn to_variant_effect(effect: &MemberEffect) -> VariantEffect {
    VariantEffect { beta: effect.beta, z: effect.z }
}

/// The signals of a GWAS's record, whose variants are indices into `catalogue`.
pub(crate) fn extract_signals(record: &FitRecord, catalogue: &[Variant]) -> Vec<GwasSignal> {
    let extract = |SignalRecord { rows, set, .. }: &SignalRecord| {
        let log_total = log_sum_exp(rows.iter().map(|row| row.lbf).filter(|lbf| lbf.is_finite()));
        let log_total = if log_total.is_finite() { log_total } else { CREDIBLE_SET_LOG_TOTAL };
        // The set's lead comes first, so that it stays the lead among variants in perfect LD.
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|row| Some(&row.variant) != set.first());
        let log_factors = Vec::from_iter(rows.iter().map(|row| row.alpha.ln() + log_total));
        let signal = GwasSignal::new(&record.study, &log_factors, |j| {
            let effect = record.get_effect(rows[j].variant).map(to_variant_effect);
            (catalogue[rows[j].variant as usize].clone(), effect.unwrap_or(VariantEffect::UNKNOWN))
        })?;
        let effects = set.iter().filter_map(|&variant| record.get_effect(variant));
        Some(GwasSignal {
            set_size: set.len(),
            log_p: effects.map(|effect| effect.log_p).fold(f64::NAN, f64::min),
            window: record.locus.window.clone(),
            fails_ld_qc: Some(record.fails_ld_qc()),
            ..signal
        })
    };
    record.signals.iter().filter_map(extract).collect()
}

/// The signals of each GWAS record. A signal that several windows list comes first from the one
/// that has it nearest its centre.
fn extract_all_signals(results: &FineMapped) -> Vec<Vec<GwasSignal>> {
    let records = results.records.iter().filter(|record| record.kind == StudyKind::Gwas);
    let mut fits =
        Vec::from_iter(records.map(|record| extract_signals(record, &results.catalogue)));
    let measure_distance = |signal: &GwasSignal| {
        signal.window.as_ref().map(|w| w.start.midpoint(w.end).abs_diff(signal.lead().pos))
    };
    fits.sort_by_key(|signals| signals.iter().map(measure_distance).max());
    fits
}

impl TraitFile {
    /// Reads a published table: of PIPs if `as_pips`, and otherwise of SuSiE's log Bayes factors.
    /// `name` is the study's, unless the file names its studies.
    pub fn read_published(
        path: &Path,
        name: &str,
        as_pips: bool,
        columns: &ColumnMap,
        log: &mut RunLog,
    ) -> Result<Self> {
        let (mut all_variants, mut traits) = (Vec::new(), Vec::new());
        let mut add_trait = |locus: &str,
                             study: &str,
                             variants: Vec<Variant>,
                             mut values,
                             effects: Vec<[f64; 2]>| {
            let first_row = all_variants.len() as u32;
            if let TraitValues::Pips(fit) = &mut values {
                fit.reindex(|offset| Some(first_row + offset));
            }
            let rows = (first_row..).take(variants.len()).collect();
            let effects = effects.into_iter().map(|[beta, z]| VariantEffect { beta, z });
            traits.push(FileTrait {
                effects: (first_row..).zip(effects).collect(),
                ..FileTrait::new(locus, if study.is_empty() { name } else { study }, rows, values)
            });
            all_variants.extend(variants);
        };
        if as_pips {
            let table = read_pips(path, columns)?;
            record_input(path, &table.dropped, &table.description, log)?;
            for locus in table.loci {
                let sets =
                    locus.sets.iter().map(|set| set.variants.iter().map(|&j| j as u32).collect());
                let fit = SparsePips { pips: (0..).zip(locus.pip).collect(), sets: sets.collect() };
                add_trait(
                    &locus.locus,
                    &locus.study,
                    locus.variants,
                    TraitValues::Pips(fit),
                    locus.effects,
                );
            }
        } else {
            let table = read_lbf_variable(path, columns)?;
            record_input(path, &table.dropped, &table.description, log)?;
            for locus in table.loci {
                // The table does not say which effects have a credible set. An unused one is all 0.
                let is_signal = |(_, lbf): &(usize, Vec<f64>)| lbf.iter().any(|&log| log != 0.0);
                let values = match Vec::from_iter((1..).zip(locus.lbf).filter(is_signal)) {
                    signals if signals.is_empty() => TraitValues::Skipped(SkipReason::NoSignal),
                    signals => TraitValues::Signals(signals),
                };
                add_trait(&locus.locus, &locus.study, locus.variants, values, Vec::new());
            }
        }
        log.record_build(path, all_variants.first().and_then(BuildEvidence::from_variant))?;
        Ok(Self { traits, ..Self::from_variants(path, all_variants, !as_pips) })
    }

    /// Reads a directory of posteriors, as PIPs if `as_pips` and otherwise as Bayes factors. `path`
    /// is its name in messages.
    pub fn read_results(directory: &Path, path: &Path, as_pips: bool) -> Result<Self> {
        let (results, gwas_directory) = (read_with_signs(directory)?, directory.join("gwas"));
        let mut signals = Vec::new();
        if FineMapped::is_at(&gwas_directory) {
            signals = extract_all_signals(&read_with_signs(&gwas_directory)?);
        }
        let has_own_loci = |study: &str| signals.iter().flatten().any(|s| s.gwas == study);
        let mut others = extract_all_signals(&results);
        others.retain(|fit| fit.first().is_some_and(|signal| !has_own_loci(&signal.gwas)));
        signals.append(&mut others);
        let convert_record = |record: FitRecord| {
            let (rows, values) = if record.status != Status::Ok {
                (
                    Vec::new(),
                    TraitValues::Skipped(SkipReason::NotFitted(
                        record.reason.as_ref().map(ToString::to_string).unwrap_or_default(),
                    )),
                )
            } else if as_pips {
                let fit = extract_pips(&record).unwrap_or_default();
                (fit.pips.iter().map(|&(row, _)| row).collect(), TraitValues::Pips(fit))
            } else if record.signals.is_empty() {
                (Vec::new(), TraitValues::Skipped(SkipReason::NoCredibleSet))
            } else {
                let signals = record.posterior().effects.into_iter().map(|effect| effect.lbf);
                (record.tested_variants(), TraitValues::Signals((1..).zip(signals).collect()))
            };
            let effects =
                record.effects.iter().map(|e| (e.variant, to_variant_effect(e))).collect();
            let (fails_ld_qc, FitRecord { locus, study, kind, .. }) =
                (record.fails_ld_qc(), record);
            FileTrait { locus, study, kind, rows, values, effects, fails_ld_qc }
        };
        let traits = results.records.into_iter().map(convert_record).collect();
        Ok(Self {
            traits,
            signals: Some(signals),
            ..Self::from_variants(path, results.catalogue, true)
        })
    }
}
