//! Fine-mapping without LD, under one causal variant for each locus.

use locuskit_coloc::SparsePips;
use locuskit_coloc::evidence::SkipReason;
use locuskit_core_types::StudyKind;
use locuskit_dataset::regions::format_region;
use locuskit_numeric::log_space::log_sum_exp;

use crate::Result;
use crate::statistics::TraitDescription;
use crate::trait_file::{FileTrait, FileVariants, TraitFile, TraitValues, get_table_effect};

const MIN_PIP: f64 = 1e-4;
const SET_COVERAGE: f64 = 0.95;
/// A locus whose largest log Bayes factor is below this, at about p = 1e-5, has no credible set.
pub(crate) const MIN_SIGNAL_LOG_FACTOR: f64 = 8.0;

impl TraitFile {
    /// Replaces each trait's statistics with the posterior of one causal variant: PIPs if `as_pips`,
    /// and otherwise Bayes factors. A GWAS becomes a trait for each of its loci.
    pub fn fit_single_causal(
        &mut self,
        description: &TraitDescription,
        as_pips: bool,
    ) -> Result<()> {
        let Some(table) = self.table() else { return Ok(()) };
        let (mut traits, mut signals) = (Vec::new(), Vec::new());
        for FileTrait { locus, study, kind, rows, .. } in &self.traits {
            let (mut fits, scale) = (Vec::new(), description.infer_scale(&self.path, table, rows)?);
            if let (Some(scale), StudyKind::Qtl) = (scale, kind) {
                let statistics = description.gather_statistics(table, rows.iter().copied());
                fits.push((locus.id.clone(), rows.clone(), statistics.compute_log_factors(scale)));
            } else if let Some(scale) = scale {
                for locus in description.find_loci(study, table, rows, scale) {
                    let id = locus.signal.window.as_ref().map(format_region).unwrap_or_default();
                    fits.push((id, locus.rows, locus.log_factors));
                    signals.push(vec![locus.signal]);
                }
            }
            if fits.is_empty() {
                let values = TraitValues::Skipped(SkipReason::NoSignificantVariant);
                traits.push(FileTrait::new(&locus.id, study, Vec::new(), values));
            }
            for (id, mut rows, log_factors) in fits {
                let values = if as_pips {
                    let fit = compute_pips(&rows, &log_factors);
                    rows = fit.pips.iter().map(|&(row, _)| row).collect();
                    TraitValues::Pips(fit)
                } else {
                    TraitValues::Signals(vec![(1, log_factors)])
                };
                traits.push(FileTrait { kind: *kind, ..FileTrait::new(&id, study, rows, values) });
            }
        }
        (self.traits, self.signals) = (traits, Some(signals));
        if !self.has_qtls() {
            self.retain_trait_rows(!as_pips);
        }
        Ok(())
    }

    /// Replaces the table with the variants and effects of the traits' rows. Those are a small part
    /// of a genome-wide GWAS, which is aligned with each file of the other side.
    fn retain_trait_rows(&mut self, is_dense: bool) {
        let FileVariants::Table(table) = &self.variants else { return };
        let mut variants = Vec::new();
        for FileTrait { rows, values, effects, .. } in &mut self.traits {
            let first_row = variants.len() as u32;
            if let TraitValues::Pips(fit) = values {
                fit.reindex(|row| Some(first_row + rows.binary_search(&row).ok()? as u32));
            }
            for (row, new_row) in rows.iter_mut().zip(first_row..) {
                variants.push(table.variant(*row as usize));
                effects.insert(new_row, get_table_effect(table, *row as usize));
                *row = new_row;
            }
        }
        (self.variants, self.is_dense) = (FileVariants::List(variants), is_dense);
    }
}

/// The PIPs of `rows`, which are in ascending order, and their credible set.
fn compute_pips(rows: &[u32], log_factors: &[f64]) -> SparsePips {
    let finite = || rows.iter().zip(log_factors).filter(|(_, log)| log.is_finite());
    let log_total = log_sum_exp(finite().map(|(_, &log)| log));
    let mut pips = Vec::from_iter(finite().map(|(&row, log)| (row, (log - log_total).exp())));
    pips.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut set, mut coverage) = (Vec::new(), 0.0);
    if finite().any(|(_, &log)| log >= MIN_SIGNAL_LOG_FACTOR) {
        while coverage < SET_COVERAGE
            && let Some(&(row, pip)) = pips.get(set.len())
        {
            set.push(row);
            coverage += pip;
        }
    }
    pips.truncate(pips.partition_point(|&(_, pip)| pip >= MIN_PIP).max(set.len()));
    pips.sort_by_key(|&(row, _)| row);
    SparsePips { pips, sets: Vec::from_iter((!set.is_empty()).then_some(set)) }
}
