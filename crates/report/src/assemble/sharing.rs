//! The tables of `coloc` and `cafeh`: the evidence that studies share a signal, by pair and by trait.

use std::collections::BTreeMap;

use locuskit_coloc::ranking::RankedGene;
use locuskit_core_types::Text;
use locuskit_numeric::order::argmax;
use locuskit_results::rows::{CafehColocRow, ColocRow, ComponentsRow};
use locuskit_results::{LocusPartition, LocusPartitioner, RowError, StepReaders};
use serde::{Deserialize, Serialize};

use super::builder::ViewBuilder;
use super::locus_index::LocusIndex;
use crate::Result;
use crate::locus::{
    ComponentActivity, ComponentView, LIKELY_SCORE, LocusView, PairView, QcWarning, Severity,
    SharingEvidence, TraitFinding,
};

/// With more studies than this, pairs of two tissues or of two traits are not listed.
const MAX_STUDIES_WITH_ALL_PAIRS: usize = 8;
/// The difference between H4 and `p_any` from which a warning is given.
const MIN_DISAGREEMENT: f64 = 0.6;

/// A row of `coloc.tsv` of `coloc`.
#[derive(Serialize, Deserialize)]
struct SpooledColocPair {
    study_ids: [u32; 2],
    other_locus: Option<Text>,
    variant: Option<Text>,
    variant_probability: Option<f64>,
    h3: Option<f64>,
    h4: Option<f64>,
    clpp: Option<f64>,
    clpp_ems: Option<f64>,
}

/// A row of `coloc.tsv` of `cafeh`.
#[derive(Serialize, Deserialize)]
struct SpooledJointPair {
    study_ids: [u32; 2],
    p_any: Option<f64>,
    p_top: Option<f64>,
}

/// A row of `components.tsv`, with 0 for a missing value.
#[derive(Serialize, Deserialize)]
struct SpooledComponent {
    number: u32,
    study_id: u32,
    variant: Text,
    activity: f64,
    effect_z: f64,
    alpha: f64,
}

/// The tables of `coloc` and `cafeh`.
pub struct SharingTables {
    coloc_pairs: LocusPartition<SpooledColocPair>,
    joint_pairs: LocusPartition<SpooledJointPair>,
    components: LocusPartition<SpooledComponent>,
    has_traits: bool,
}

impl SharingTables {
    pub fn read(
        steps: &StepReaders,
        index: &LocusIndex,
        partitioner: &LocusPartitioner,
    ) -> Result<Self> {
        let has_traits = index.has_both_kinds();
        let lists_all_pairs = index.studies.len() <= MAX_STUDIES_WITH_ALL_PAIRS || !has_traits;
        // The IDs of a pair that is listed, with a trait second.
        let select_pair = |first: &str, second: &str| -> Result<_, RowError> {
            let mut ids = [index.study_ids.require(first)?, index.study_ids.require(second)?];
            let is_trait = |id: &u32| index.studies[*id as usize].is_trait;
            ids.sort_by_key(|id| (is_trait(id), *id));
            Ok(Some(ids).filter(|[a, b]| lists_all_pairs || is_trait(a) != is_trait(b)))
        };
        let coloc_pairs = partitioner.partition::<ColocRow, _>(steps.coloc.as_ref(), |row| {
            Ok(select_pair(row.study1, row.study2)?.map(|study_ids| SpooledColocPair {
                study_ids,
                other_locus: row.locus2.map(Into::into),
                variant: row.top_variant.map(Into::into),
                variant_probability: row.top_share,
                h3: row.h3,
                h4: row.h4,
                clpp: row.clpp,
                clpp_ems: row.clpp_ems,
            }))
        })?;
        let joint_pairs =
            partitioner.partition::<CafehColocRow, _>(steps.cafeh.as_ref(), |row| {
                let CafehColocRow { study1, study2, p_any, p_top, .. } = row;
                Ok(select_pair(study1, study2)?.map(|study_ids| SpooledJointPair {
                    study_ids,
                    p_any,
                    p_top,
                }))
            })?;
        let components =
            partitioner.partition::<ComponentsRow, _>(steps.cafeh.as_ref(), |row| {
                let [activity, effect_z, alpha] = [row.activity, row.effect_z, row.alpha]
                    .map(|value| if value.is_nan() { 0.0 } else { value });
                let (study_id, variant) =
                    (index.study_ids.require(row.study)?, row.variant_id.into());
                Ok(Some(SpooledComponent {
                    number: row.component,
                    study_id,
                    variant,
                    activity,
                    effect_z,
                    alpha,
                }))
            })?;
        Ok(Self { coloc_pairs, joint_pairs, components, has_traits })
    }

    /// Adds the components, the pairs and the findings.
    pub fn add_to(&self, builder: &mut ViewBuilder<'_>) -> Result<()> {
        for rows in self.components.read(builder.locus_index)?.chunk_by(|a, b| a.number == b.number)
        {
            let to_activity = |row: &SpooledComponent| ComponentActivity {
                study: builder.insert_study(row.study_id),
                probability: row.activity,
                effect: row.effect_z,
            };
            let activity = rows.iter().map(to_activity).collect();
            let SpooledComponent { number, ref variant, alpha, .. } = rows[0];
            builder.view.components.push(ComponentView {
                number,
                variant: variant.clone(),
                alpha,
                activity,
            });
        }

        let mut pairs = BTreeMap::<_, PairView>::new();
        for row in self.coloc_pairs.read(builder.locus_index)? {
            let SpooledColocPair { h4, clpp, clpp_ems, variant, variant_probability, .. } = row;
            let pair = pairs.entry((row.study_ids, row.other_locus)).or_default();
            // Of several pairs of signals, the best represents the two studies.
            if h4.or(clpp) > pair.evidence.h4.or(pair.evidence.clpp) {
                pair.h3 = row.h3;
                pair.evidence = SharingEvidence {
                    h4,
                    clpp,
                    clpp_ems,
                    variant,
                    variant_probability,
                    ..SharingEvidence::default()
                };
            }
        }
        for row in self.joint_pairs.read(builder.locus_index)? {
            let pair = pairs.entry((row.study_ids, None)).or_default();
            (pair.evidence.p_any, pair.p_top) = (row.p_any, row.p_top);
        }
        for ((study_ids, other_locus), pair) in pairs {
            let studies = study_ids.map(|id| builder.insert_study(id));
            let mut pair = PairView { studies, other_locus, ..pair };
            set_joint_variant(&mut pair, &builder.view.components);
            set_score(&mut pair.evidence);
            builder.view.pairs.push(pair);
        }
        builder.view.pairs.sort_by(|a, b| b.evidence.score.total_cmp(&a.evidence.score));
        add_findings(&mut builder.view, self.has_traits);
        Ok(())
    }
}

/// Scores `evidence` as `genes.tsv` does.
fn set_score(evidence: &mut SharingEvidence) {
    let SharingEvidence { h4, p_any, clpp, .. } = *evidence;
    let gene = RankedGene { h4, p_any, clpp, ..RankedGene::default() };
    evidence.score = gene.score();
    evidence.is_shared = evidence.score > gene.threshold();
}

/// Adds the variant of the component that both studies have, if they share one. It can differ from
/// that of H4, since the joint model has a prior and imputes missing statistics.
fn set_joint_variant(
    PairView { studies, evidence, .. }: &mut PairView,
    components: &[ComponentView],
) {
    if evidence.p_any < Some(LIKELY_SCORE) {
        return;
    }
    let compute_joint_activity = |component: &ComponentView| -> f64 {
        let of_pair =
            component.activity.iter().filter(|activity| studies.contains(&activity.study));
        of_pair.map(|activity| activity.probability).product()
    };
    let Some(index) = argmax(components.iter().map(compute_joint_activity)) else { return };
    let ComponentView { variant, alpha, .. } = &components[index];
    if evidence.h4 < Some(LIKELY_SCORE) {
        (evidence.variant, evidence.variant_probability) = (Some(variant.clone()), Some(*alpha));
    } else if evidence.variant.as_ref() != Some(variant) {
        evidence.joint_variant = Some((variant.clone(), *alpha));
    }
}

/// Adds one finding for each trait. Without traits there is one, of the best pair's second study.
fn add_findings(view: &mut LocusView, has_traits: bool) {
    let has_one_trait = |pair: &&PairView| {
        view.studies[pair.studies[0]].is_trait != view.studies[pair.studies[1]].is_trait
    };
    let pairs: Vec<&PairView> =
        view.pairs.iter().filter(|pair| !has_traits || has_one_trait(pair)).collect();
    let mut findings: Vec<TraitFinding> = Vec::new();
    for best_pair in pairs.iter().take(if has_traits { pairs.len() } else { 1 }) {
        let [best_partner, study] = best_pair.studies;
        if findings.iter().any(|finding| finding.study == study) {
            continue;
        }
        let pairs_of_study = || pairs.iter().filter(|pair| pair.studies.contains(&study));
        let find_max = |measure: fn(&SharingEvidence) -> Option<f64>| {
            pairs_of_study().filter_map(|pair| measure(&pair.evidence)).reduce(f64::max)
        };
        let mut evidence = SharingEvidence {
            h4: find_max(|pair| pair.h4),
            p_any: find_max(|pair| pair.p_any),
            clpp: find_max(|pair| pair.clpp),
            clpp_ems: find_max(|pair| pair.clpp_ems),
            ..best_pair.evidence.clone()
        };
        set_score(&mut evidence);
        // H4's variant is chosen among those that both studies have, so it comes last.
        let signal = view.signals.iter().find(|signal| signal.gwas == view.studies[study].name);
        let of_signal = signal.map(|signal| (signal.variant.clone(), signal.variant_probability));
        let joint = evidence.joint_variant.take().map(|(variant, alpha)| (variant, Some(alpha)));
        if let Some((variant, probability)) = of_signal.or(joint) {
            (evidence.variant, evidence.variant_probability) = (Some(variant), probability);
        }
        let mut partners = vec![best_partner];
        for other in
            pairs_of_study().filter(|pair| pair.evidence.is_shared).flat_map(|pair| pair.studies)
        {
            if other != study && !partners.contains(&other) {
                partners.push(other);
            }
        }
        findings.push(TraitFinding { study, partners, evidence });
    }
    findings.sort_by(|a, b| b.evidence.score.total_cmp(&a.evidence.score));
    for TraitFinding { study, evidence, .. } in &findings {
        if let Some((h4, p_any)) = evidence.h4.zip(evidence.p_any)
            && (h4 - p_any).abs() >= MIN_DISAGREEMENT
        {
            let variant =
                evidence.variant.as_ref().map(|id| format!(" at {id}")).unwrap_or_default();
            let message =
                format!("H4 ({h4:.2}) and the joint model ({p_any:.2}) disagree{variant}");
            let advice =
                "H4 assumes one causal variant in each study, so if the plot shows several \
                          peaks, rely on the joint model."
                    .into();
            let warning = QcWarning { severity: Severity::Check, message, advice };
            view.studies[*study].warnings.push(warning);
        }
    }
    view.findings = findings;
}
