//! The QTL studies of a project's locus against the signals in its window.

use locuskit_coloc::pair::PairComparer;
use locuskit_coloc::signal::{SharingMethod, SignalSharing, VariantEffect};
use locuskit_coloc::studies::AbfStudy;
use locuskit_coloc::{QtlSignal, SignalFrame};
use locuskit_core_types::{Locus, StudyKind};
use locuskit_dataset::{LocusData, PartitionedProject, StudyData};

use crate::joint::{JointEvidence, get_marginal_effect};
use crate::set::SignalSet;
use crate::table::SignalRow;

/// Tests the loci of one project.
pub struct LocusTester<'a> {
    /// The project.
    pub project: &'a PartitionedProject,
    /// The signals of its GWAS.
    pub signals: &'a SignalSet,
    /// The test of the studies that have no joint fit.
    pub comparer: PairComparer,
    /// The sdY of a quantitative trait that declares none.
    pub default_sdy: Option<f64>,
}

impl LocusTester<'_> {
    /// Whether [`test_locus`](Self::test_locus) can return any row for `locus`.
    pub fn is_near_signal(&self, locus: &Locus) -> bool {
        self.signals.find_near(locus.window.as_ref()).next().is_some()
    }

    /// A row for each signal in the locus's window and each QTL study: from the `joint` fit if that
    /// has both studies, and otherwise from the QTL's approximate Bayes factors.
    pub fn test_locus(
        &self,
        locus: &LocusData<'_>,
        joint: Option<&JointEvidence>,
    ) -> Vec<SignalRow> {
        let Some((first, last)) = locus.variants.first().zip(locus.variants.last()) else {
            return Vec::new();
        };
        // A gene's expression is also a study of each of its introns, and is tested at its own locus.
        let own = || locus.studies.iter().enumerate().filter(|(_, s)| s.gene_locus.is_none());
        let select = |kind| own().filter(move |(_, s)| s.info.kind == kind);
        let near = Vec::from_iter(self.signals.find_near(locus.locus.window.as_ref()));
        let mut rows = Vec::new();
        for (gwas_index, gwas) in select(StudyKind::Gwas) {
            let (ids, signals): (Vec<_>, Vec<_>) =
                near.iter().copied().filter(|(_, signal)| signal.gwas == gwas.info.name).unzip();
            let masses = Vec::from_iter(signals.iter().map(|s| s.compute_window_mass(first, last)));
            if masses.iter().all(Option::is_none) {
                continue;
            }
            let matched = joint.map(|joint| joint.match_components(locus, gwas, &signals));
            for (qtl_index, qtl) in select(StudyKind::Qtl) {
                let mut add_row = |index: usize, sharing| {
                    rows.push(SignalRow::new(ids[index], locus.locus, &qtl.info.name, sharing));
                };
                if let Some((joint, matched)) = joint.zip(matched.as_ref())
                    && let Some(p_any) = joint.find_p_any([qtl_index, gwas_index])
                {
                    for (index, mass) in masses.iter().enumerate() {
                        let Some(mass) = mass else { continue };
                        let sharing =
                            joint.compute_sharing(locus, [qtl, gwas], matched, index, p_any);
                        let mut sharing = sharing.unwrap_or_else(|| {
                            SignalSharing::without_variant(
                                signals[index],
                                0.0,
                                SharingMethod::Joint,
                            )
                        });
                        // An `EdgeDiscount` has reduced the joint fit's activities already.
                        sharing.probability = sharing.probability.min(*mass);
                        add_row(index, sharing);
                    }
                    continue;
                }
                let study = AbfStudy {
                    marginals: qtl.marginals(),
                    weights: None,
                    default_sdy: self.default_sdy,
                };
                // The comparison of the same locus reports why a study has no Bayes factors.
                let Ok(log_factors) = &study.compute_log_factors() else { continue };
                let frame = SignalFrame {
                    variants: &locus.variants,
                    get_qtl_effect: &|j| self.get_effect(qtl, j).unwrap_or(VariantEffect::UNKNOWN),
                    get_gwas_effect: &|j| self.get_effect(gwas, j),
                };
                for (index, signal) in signals.iter().enumerate() {
                    let qtl = QtlSignal { log_factors, method: SharingMethod::Abf };
                    if let Some(sharing) = self.comparer.test_signal(signal, qtl, frame) {
                        add_row(index, sharing);
                    }
                }
            }
        }
        rows
    }

    fn get_effect(&self, study: &StudyData<'_>, index: usize) -> Option<VariantEffect> {
        let effect = get_marginal_effect(study, index)?;
        Some(if self.project.has_effect_allele(study.index) {
            effect
        } else {
            VariantEffect::UNKNOWN
        })
    }
}
