//! ABF, CLPP and the joint model's sharing at one locus, combined for gene ranking.

use std::collections::BTreeSet;

use locuskit_core_types::{Locus, StudyKind};
use serde::{Deserialize, Serialize};

use crate::SparsePips;
use crate::pairing::PairingRule;
use crate::prioritise::EVALUATION_PIP;
use crate::studies::LocusComparison;

/// One study's fine-mapping at a locus. The PIPs are `None` if it was not fitted.
#[derive(Clone, Debug)]
pub struct FineMappedStudy<'a> {
    /// The study's name.
    pub name: &'a str,
    /// The study's kind.
    pub kind: StudyKind,
    /// Its PIPs under a uniform prior.
    pub uniform: Option<SparsePips>,
    /// Its PIPs under the EMS.
    pub reweighted: Option<SparsePips>,
}

/// The joint model's probability that two studies share any signal.
#[derive(Clone, Copy, Debug)]
pub struct JointSharing {
    /// The studies' indices at the locus.
    pub studies: [usize; 2],
    /// The probability.
    pub p_any: f64,
}

/// All evidence at one locus. Journals store it, so its field order and types are fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CombinedEvidence {
    /// The locus.
    pub locus: Locus,
    /// The ABF pairs, with their CLPPs.
    pub comparison: LocusComparison,
    /// Each partner study's name, and its largest `p_any` with a study that it is paired with.
    pub joint_sharing: Vec<(String, f64)>,
    /// Each GWAS's name and credible sets. Only the PIPs that prioritisation uses are kept.
    pub gwas_pips: Vec<(String, SparsePips)>,
    /// Each variant's index and largest PIP over the QTL studies, under a uniform prior.
    pub uniform_qtl_pips: Vec<(u32, f64)>,
    /// The same under the EMS.
    pub reweighted_qtl_pips: Vec<(u32, f64)>,
}

impl CombinedEvidence {
    /// `studies` are those of `comparison`, in the same order.
    pub fn new(
        locus: &Locus,
        mut comparison: LocusComparison,
        studies: &[FineMappedStudy<'_>],
        joint_pairs: impl IntoIterator<Item = JointSharing>,
        rule: PairingRule,
    ) -> Self {
        for (compared, study) in comparison.studies.iter_mut().zip(studies) {
            for pair in &mut compared.pairs {
                let partner = studies.iter().find(|other| other.name == pair.partner_study());
                let compute_clpp = |pips: &Option<SparsePips>| {
                    let clpp = pips.as_ref()?.compute_clpp(partner?.uniform.as_ref()?);
                    Some(clpp.map_or(0.0, |clpp| clpp.max))
                };
                pair.clpp = compute_clpp(&study.uniform);
                pair.clpp_ems = compute_clpp(&study.reweighted);
            }
        }

        let mut max_p_any = vec![f64::NEG_INFINITY; studies.len()];
        // Later indices are those of a whole gene at the locus of one of its parts.
        let is_own = |pair: &JointSharing| pair.studies.iter().all(|&index| index < studies.len());
        for JointSharing { studies: [a, b], p_any } in joint_pairs.into_iter().filter(is_own) {
            let is_paired = |&pair: &[usize; 2]| rule.accepts(pair, pair.map(|i| studies[i].kind));
            if let Some([_, partner]) = [[a, b], [b, a]].into_iter().find(is_paired) {
                max_p_any[partner] = max_p_any[partner].max(p_any);
            }
        }
        let joint_sharing = (studies.iter().zip(max_p_any))
            .filter(|(_, p_any)| p_any.is_finite())
            .map(|(study, p_any)| (study.name.into(), p_any));

        // Genes are prioritised only if there are studies of both kinds.
        let studies = if rule == PairingRule::QtlWithGwas { studies } else { &[] };
        let select = |kind| studies.iter().filter(move |study| study.kind == kind);
        let gwas_pips = select(StudyKind::Gwas).map(|study| {
            let mut fit = study.uniform.clone().unwrap_or_default();
            let members = BTreeSet::from_iter(fit.sets.iter().flatten());
            fit.pips.retain(|(index, pip)| *pip > EVALUATION_PIP || members.contains(index));
            (study.name.into(), fit)
        });
        let qtls = select(StudyKind::Qtl);
        Self {
            locus: locus.clone(),
            comparison,
            joint_sharing: joint_sharing.collect(),
            gwas_pips: gwas_pips.collect(),
            uniform_qtl_pips: SparsePips::compute_maxima(qtls.clone().flat_map(|s| &s.uniform)),
            reweighted_qtl_pips: SparsePips::compute_maxima(qtls.flat_map(|s| &s.reweighted)),
        }
    }
}
