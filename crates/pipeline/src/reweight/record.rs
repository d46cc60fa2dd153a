//! One study's fit at one locus, under a prior.

use locuskit_core_types::{Prior, Variant};
use locuskit_kernels::Ld;
use locuskit_results::{FitRecord, Reason, ReweightedRecord, SignalRecord, SignalVariant};
use locuskit_susie_reweight::{Linkage, Reweighter};
use rustc_hash::FxHashSet;

use crate::prior::LocusPrior;
use crate::{Error, Result};

pub struct RecordReweighter {
    pub model: Reweighter,
    pub min_pip: f64,
}

/// A study's LD, and the catalogue index of each of its variants.
#[derive(Clone, Copy)]
pub struct LocusLd<'a> {
    pub indices: &'a [u32],
    pub ld: &'a dyn Ld,
}

fn find_offset(sorted: &[u32], variant: u32) -> usize {
    sorted.partition_point(|&index| index < variant)
}

impl RecordReweighter {
    /// `None` if `prior` has no positive weight for the record's variants.
    pub fn reweight(
        &self,
        old: &FitRecord,
        catalogue: &[Variant],
        prior: &LocusPrior<'_>,
        ld: Option<LocusLd<'_>>,
    ) -> Result<Option<ReweightedRecord>> {
        let tested = &old.tested_variants();
        let variants =
            Vec::from_iter(tested.iter().map(|&index| catalogue[index as usize].clone()));
        let weights = prior.get_weights(&old.locus, &old.study, &variants)?;
        let Some(weights) = weights.filter(|weights| weights.iter().any(|&w| w != 0.0)) else {
            return Ok(None);
        };
        let at_locus = |source| Error::AtLocus { locus: old.locus.id.clone(), source };
        let prior = Prior::from_weights(weights).map_err(|error| at_locus(error.into()))?;

        let mut r_lead = vec![vec![f32::NAN; tested.len() + 1]; old.signals.len()];
        for (r, signal) in r_lead.iter_mut().zip(&old.signals) {
            for row in &signal.rows {
                r[find_offset(tested, row.variant)] = row.r_lead;
            }
        }
        let compute_purity = ld.map(|LocusLd { indices, ld }| {
            move |members: &[usize]| {
                let members =
                    Vec::from_iter(members.iter().map(|&j| find_offset(indices, tested[j])));
                f64::from(ld.submatrix(&members).fold(1.0_f32, |min, r| min.min(r.abs())))
            }
        });
        let linkage =
            compute_purity.as_ref().map_or(Linkage::WithLead(&r_lead), |f| Linkage::Full(f));
        let posterior = self.model.apply(&old.posterior(), &prior, linkage);
        let posterior = posterior.map_err(|error| at_locus(error.into()))?;

        let mut record = FitRecord { signals: Vec::new(), ..old.clone() };
        let mut original_indices = Vec::new();
        for (index, (signal, effect)) in old.signals.iter().zip(&posterior.effects).enumerate() {
            let Some(set) = &effect.set else { continue };
            let update_row = |row: &SignalVariant| SignalVariant {
                alpha: effect.alpha.get(find_offset(tested, row.variant)).copied().unwrap_or(0.0),
                ..*row
            };
            original_indices.push(index);
            record.signals.push(SignalRecord {
                rows: signal.rows.iter().map(update_row).collect(),
                set: set.variants.iter().map(|&j| tested[j]).collect(),
                purity: set.purity,
            });
        }
        let members = record.signals.iter().flat_map(|signal| signal.set.iter().copied());
        let listed: FxHashSet<u32> =
            old.pips.iter().map(|&(index, _)| index).chain(members).collect();
        record.pips = (tested.iter().copied().zip(posterior.pip))
            .filter(|(index, pip)| *pip >= self.min_pip || listed.contains(index))
            .collect();
        if original_indices.is_empty() {
            record.reason = Some(Reason::ImpureSets);
        }
        record.round_improbable_variants();
        Ok(Some(ReweightedRecord { record, original_indices }))
    }
}
