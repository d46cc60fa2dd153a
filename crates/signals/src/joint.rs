//! The components of the joint model, matched with GWAS signals.

use locuskit_coloc::combined::JointSharing;
use locuskit_coloc::signal::{
    EffectSource, GwasSignal, SharingMethod, SignalSharing, VariantEffect, find_rsid,
};
use locuskit_core_types::{Locus, Text};
use locuskit_dataset::{LocusData, StudyData};
use locuskit_numeric::order::argmax;
use locuskit_results::rows::ComponentsRow;
use locuskit_results::{LocusPartition, LocusPartitioner, NameIndex, ResultsDir, ResultsReader};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::set::MIN_MATCH_R2;

/// A component is taken as inactive in a study below this probability.
const MIN_ACTIVITY: f64 = 1e-3;
/// The r² from which a variant's effect can stand for that of one that a study lacks.
const MIN_PROXY_R2: f32 = 0.1;

/// One component in one study.
#[derive(Serialize, Deserialize)]
struct ActiveComponent {
    number: u32,
    study: Text,
    variant: Text,
    alpha: f64,
    activity: f64,
    effect: VariantEffect,
}

/// `components.tsv` of a joint fit, by locus.
pub struct JointComponents {
    loci: NameIndex,
    rows: LocusPartition<ActiveComponent>,
}

/// The joint fit of one locus.
pub struct JointEvidence {
    components: Vec<ActiveComponent>,
    pairs: Vec<JointSharing>,
}

impl JointComponents {
    /// Reads the components at `loci` from the results of `cafeh`, into a temporary file in `out`.
    pub fn read<'a>(
        cafeh: &ResultsReader,
        loci: impl Iterator<Item = &'a Locus>,
        out: &ResultsDir,
    ) -> Result<Self> {
        let (mut names, mut requested) = (NameIndex::default(), NameIndex::default());
        for locus in loci {
            names.insert(&locus.id);
            requested.insert(&locus.id);
        }
        let partitioner = LocusPartitioner::new(requested, &out.file(""));
        let rows = partitioner.partition::<ComponentsRow, _>(Some(cafeh), |row| {
            Ok((row.activity >= MIN_ACTIVITY).then(|| ActiveComponent {
                number: row.component,
                study: row.study.into(),
                variant: row.variant_id.into(),
                alpha: row.alpha,
                activity: row.activity,
                effect: VariantEffect { beta: row.beta, z: row.effect_z },
            }))
        })?;
        Ok(Self { loci: names, rows })
    }

    /// The evidence at `locus`, whose probabilities of sharing any signal are `pairs`, which
    /// are sorted by their studies.
    pub fn get_evidence(&self, locus: &Locus, pairs: Vec<JointSharing>) -> Result<JointEvidence> {
        let components = self.loci.find(&locus.id).map(|index| self.rows.read(index as usize));
        Ok(JointEvidence { components: components.transpose()?.unwrap_or_default(), pairs })
    }
}

/// A component that is active in a GWAS.
pub(crate) struct MatchedComponent<'a> {
    in_gwas: &'a ActiveComponent,
    /// Its lead variant's index at the locus.
    lead: usize,
    /// The index of the signal that it is, among those that were matched.
    signal: Option<usize>,
}

/// The correlation of the variant at `index` with each of the locus's, in the study's LD.
pub(crate) fn compute_correlations(study: &StudyData<'_>, index: usize) -> Vec<f32> {
    let mut r = vec![0.0; study.z.len()];
    if let Ok(input) = study.solver_input() {
        input.ld.column(index, &mut r);
    }
    r[index] = 1.0;
    r
}

impl JointEvidence {
    /// The probability that two of the locus's studies share any signal, if both were fitted.
    pub(crate) fn find_p_any(&self, mut studies: [usize; 2]) -> Option<f64> {
        studies.sort_unstable();
        let index = self.pairs.binary_search_by_key(&studies, |pair| pair.studies).ok()?;
        Some(self.pairs[index].p_any).filter(|p_any| !p_any.is_nan())
    }

    /// The components of `gwas`, each matched with the one of `signals` that it is in most LD with.
    pub(crate) fn match_components(
        &self,
        locus: &LocusData<'_>,
        gwas: &StudyData<'_>,
        signals: &[&GwasSignal],
    ) -> Vec<MatchedComponent<'_>> {
        let located = Vec::from_iter(signals.iter().map(|signal| signal.locate(&locus.variants)));
        let of_gwas = self.components.iter().filter(|component| component.study == gwas.info.name);
        let matched = of_gwas.filter_map(|in_gwas| {
            let lead = locus.variants.iter().position(|variant| variant.id == in_gwas.variant)?;
            let r = compute_correlations(gwas, lead);
            let scores = Vec::from_iter(signals.iter().zip(&located).map(|(signal, indices)| {
                let terms = signal.candidates.iter().zip(indices).filter_map(|(candidate, &j)| {
                    Some(candidate.log_alpha.exp() * f64::from(r[j?].powi(2).max(0.0)))
                });
                terms.sum::<f64>()
            }));
            let signal = argmax(&scores).filter(|&best| scores[best] >= MIN_MATCH_R2);
            Some(MatchedComponent { in_gwas, lead, signal })
        });
        matched.collect()
    }

    /// The evidence that `qtl` shares the signal with index `signal_index`: the part of `p_any` that
    /// is due to the signal's components. `None` if none of those is active in it.
    pub(crate) fn compute_sharing(
        &self,
        locus: &LocusData<'_>,
        [qtl, gwas]: [&StudyData<'_>; 2],
        matched: &[MatchedComponent<'_>],
        signal_index: usize,
        p_any: f64,
    ) -> Option<SignalSharing> {
        let shared = Vec::from_iter(matched.iter().filter_map(|component| {
            let mut rows = self.components.iter();
            let in_qtl = rows
                .find(|row| row.number == component.in_gwas.number && row.study == qtl.info.name)?;
            Some((in_qtl.activity * component.in_gwas.activity, component, in_qtl))
        }));
        let of_signal =
            Vec::from_iter(shared.iter().filter(|entry| entry.1.signal == Some(signal_index)));
        let &(_, component, in_qtl) = of_signal[argmax(of_signal.iter().map(|entry| entry.0))?];
        let any_of_all = 1.0 - shared.iter().map(|entry| 1.0 - entry.0).product::<f64>();
        let any_of_signal = 1.0 - of_signal.iter().map(|entry| 1.0 - entry.0).product::<f64>();
        // Activities that are perfectly correlated give the square root of their product.
        let probability = (p_any * any_of_signal / any_of_all).min(any_of_signal.sqrt());

        let [(qtl_effect, qtl_proxy), (gwas_effect, gwas_proxy)] =
            [qtl, gwas].map(|study| find_effect(study, component.lead));
        let get_label = |index: usize| locus.variants[index].label();
        let source = (gwas_proxy.map(get_label).map(EffectSource::GwasProxy))
            .or(qtl_proxy.map(get_label).map(EffectSource::QtlProxy));
        let variant = &locus.variants[component.lead];
        let mut sharing = SignalSharing {
            probability,
            method: SharingMethod::Joint,
            variant: variant.clone(),
            rsid: find_rsid([variant]),
            variant_probability: in_qtl.alpha,
            qtl_effect,
            gwas_effect,
            source: source.unwrap_or(EffectSource::Observed),
        };
        let joint_effects = (in_qtl.effect, component.in_gwas.effect);
        let is_reversed = |marginal: VariantEffect, joint: VariantEffect| {
            joint.get_sign().is_some_and(|sign| marginal.get_sign() != Some(sign))
        };
        if is_reversed(qtl_effect, joint_effects.0) || is_reversed(gwas_effect, joint_effects.1) {
            (sharing.qtl_effect, sharing.gwas_effect) = joint_effects;
            sharing.source = EffectSource::Conditional;
        }
        Some(sharing)
    }
}

/// The study's marginal effect at `index`; `None` if it lacks that variant.
pub(crate) fn get_marginal_effect(study: &StudyData<'_>, index: usize) -> Option<VariantEffect> {
    let effect = match study.unoriented.binary_search(&index) {
        Ok(_) => VariantEffect::UNKNOWN,
        Err(_) => VariantEffect { beta: study.beta[index], z: study.z[index] },
    };
    (!study.z[index].is_nan()).then_some(effect)
}

/// The effect of the ALT allele at `index`, and the index of the proxy that it is from, if any.
fn find_effect(study: &StudyData<'_>, index: usize) -> (VariantEffect, Option<usize>) {
    let get_signed = |j| get_marginal_effect(study, j).filter(|effect| effect.get_sign().is_some());
    if let Some(effect) = get_signed(index) {
        return (effect, None);
    }
    let r = compute_correlations(study, index);
    let proxy = argmax((0..r.len()).map(|j| get_signed(j).map_or(0.0, |_| r[j].abs().max(0.0))));
    let proxy = proxy.filter(|&j| r[j].powi(2) >= MIN_PROXY_R2);
    match proxy.and_then(|j| Some(get_signed(j)?.orient(r[j].signum().into()))) {
        Some(effect) => (effect, proxy),
        None => (VariantEffect::UNKNOWN, None),
    }
}
