//! ABF between the studies of one locus, whose statistics are on one variant list.

use std::ops::RangeInclusive;

use locuskit_core_types::{Locus, Marginals, StudyKind, Variant};
use locuskit_numeric::order::argmax;
use serde::{Deserialize, Serialize};

use crate::evidence::{PreparedTrait, TraitEvidence, TraitSummary, VariantName};
use crate::pair::{PairComparer, PairResult};
use crate::pairing::PairingRule;
use crate::scale::{AbfError, EffectScale, ParameterSyntax, TraitDeclaration};
use crate::statistics::{AbfEvidence, TraitStatistics};
use crate::{BayesFactors, VariantMap};

/// A GWAS's estimated sdY is residual to its covariates, so it is somewhat below 1 for a
/// standardised trait. An estimate in this range is taken to mean that.
const STANDARDISED_SD_RANGE: RangeInclusive<f64> = 0.5..=1.25;

/// A study that has no approximate Bayes factors.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("study {study} {reason}")]
pub struct StudyAbfError {
    /// The study's name.
    pub study: String,
    /// Why it has none.
    pub reason: AbfError,
}

/// One study at a locus.
#[derive(Clone, Debug)]
pub struct AbfStudy<'a> {
    /// Its statistics.
    pub marginals: Marginals<'a>,
    /// Its prior weight for each variant.
    pub weights: Option<Vec<f64>>,
    /// Its sdY, unless it declares its own.
    pub default_sdy: Option<f64>,
}

impl AbfStudy<'_> {
    /// Each variant's log Bayes factor; NaN where the study lacks it.
    pub fn compute_log_factors(self) -> Result<Vec<f64>, AbfError> {
        let map = VariantMap::identity(self.marginals.z.len());
        Ok(self.into_evidence(&map)?.list_log_factors())
    }

    fn into_evidence(self, map: &VariantMap) -> Result<AbfEvidence, AbfError> {
        let Marginals { info, z, se, maf, n, variance } = self.marginals;
        let statistics = TraitStatistics {
            z: z.into(),
            se: se.into(),
            maf: maf.into(),
            n: vec![n.unwrap_or(f64::NAN); z.len()],
            weights: self.weights,
        };
        let declaration = TraitDeclaration {
            case_control: info.case_control,
            cases_and_controls: info.cases_and_controls,
            sdy: info.sdy.or(self.default_sdy),
            significant_only: info.significant_only,
            syntax: ParameterSyntax::ProjectKeys,
        };
        // Only a study given as phenotypes has a variance, and its effects have a known scale.
        let scale = if variance.is_some() && info.case_control == Some(true) {
            statistics.check_complete(&declaration)?;
            EffectScale::CaseControl(None)
        } else if let (None, Some(variance)) = (declaration.sdy, variance) {
            statistics.check_complete(&declaration)?;
            EffectScale::Estimated(variance.sqrt())
        } else {
            match (statistics.infer_scale(&declaration)?, info.kind) {
                (EffectScale::Estimated(sd), StudyKind::Gwas)
                    if STANDARDISED_SD_RANGE.contains(&sd) =>
                {
                    EffectScale::Standardised
                }
                (scale, _) => scale,
            }
        };
        Ok(statistics.to_evidence(scale, map))
    }
}

/// Each study's approximate Bayes factors; `None` where its statistics are not a whole locus.
/// A study without standard errors or frequencies uses the first other study's frequencies.
pub fn compute_bayes_factors(
    studies: &[Marginals<'_>],
) -> Result<Vec<Option<BayesFactors>>, StudyAbfError> {
    let map = VariantMap::identity(studies.first().map_or(0, |study| study.z.len()));
    let mut evidence = Vec::new();
    for marginals in studies {
        let study = AbfStudy { marginals: marginals.clone(), weights: None, default_sdy: None };
        evidence.push(match study.into_evidence(&map) {
            Ok(evidence) => Some(evidence),
            Err(reason) if reason.is_incomplete_locus() && !marginals.info.significant_only => None,
            Err(reason) => {
                return Err(StudyAbfError { study: marginals.info.name.clone(), reason });
            }
        });
    }
    let with_maf = (evidence.iter().zip(studies))
        .filter(|(_, study)| study.maf.iter().any(|maf| !maf.is_nan()))
        .find_map(|(evidence, _)| evidence.as_ref());
    let resolve =
        |study: &AbfEvidence| study.resolve_factors(with_maf.unwrap_or(study)).into_owned();
    Ok(evidence.iter().map(|study| study.as_ref().map(resolve)).collect())
}

/// The comparisons at one locus. Journals store it, so its field order and types are fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocusComparison {
    /// One element for each study, in the order given.
    pub studies: Vec<StudyComparison>,
    /// The message of a [`StudyAbfError`] for each study whose scale is unknown.
    pub scale_errors: Vec<String>,
}

/// One study of a [`LocusComparison`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StudyComparison {
    /// The study's row in `loci.tsv`.
    pub summary: TraitSummary,
    /// The pairs in which it is the first study.
    pub pairs: Vec<PairResult>,
}

impl LocusComparison {
    /// Compares the pairs of `studies` that `rule` accepts. Their statistics are on `variants`.
    pub fn new(
        locus: &Locus,
        variants: &[Variant],
        studies: Vec<AbfStudy<'_>>,
        rule: PairingRule,
        comparer: &PairComparer,
    ) -> Self {
        let map = VariantMap::identity(variants.len());
        let name_variant = |index: usize| VariantName::new(&variants[index], "");
        let (mut traits, mut scale_errors) = (Vec::new(), Vec::new());
        for study in studies {
            let Marginals { info, z, .. } = study.marginals;
            let evidence = study.into_evidence(&map).map(TraitEvidence::Abf);
            if let Err(reason) = evidence
                && !reason.is_incomplete_locus()
            {
                scale_errors.push(StudyAbfError { study: info.name.clone(), reason }.to_string());
            }
            traits.push(PreparedTrait {
                locus: locus.clone(),
                study: info.name.as_str().into(),
                kind: info.kind,
                variant_count: z.iter().filter(|z| !z.is_nan()).count(),
                lead: argmax(z.iter().map(|z| z.abs())).map(name_variant).unwrap_or_default(),
                evidence: evidence.unwrap_or_else(|reason| TraitEvidence::Skipped(reason.into())),
                fails_ld_qc: false,
            });
        }

        let (mut pairs_by_study, mut is_paired) = (Vec::new(), vec![false; traits.len()]);
        for (index, subject) in traits.iter().enumerate() {
            let candidates = (0..traits.len())
                .filter(|&other| rule.accepts([index, other], [subject.kind, traits[other].kind]));
            let result = comparer.compare(subject, &traits, candidates, &name_variant);
            for partner in result.partners {
                (is_paired[index], is_paired[partner]) = (true, true);
            }
            pairs_by_study.push(result.pairs);
        }
        let studies = pairs_by_study.into_iter().enumerate().map(|(index, pairs)| {
            StudyComparison { summary: traits[index].summarise(is_paired[index]), pairs }
        });
        Self { studies: studies.collect(), scale_errors }
    }

    /// Keeps the pairs that start from the locus's own studies. `gene_loci` has the name and the
    /// locus ID of each of the last studies, whose phenotype is the whole gene instead.
    pub fn retain_own_studies(&mut self, gene_loci: &[(&str, &str)]) {
        self.studies.truncate(self.studies.len() - gene_loci.len());
        for pair in self.studies.iter_mut().flat_map(|study| &mut study.pairs) {
            let gene = gene_loci.iter().find(|(study, _)| *study == pair.partner_study());
            pair.partner_locus = gene.map(|&(_, locus_id)| locus_id.into());
        }
    }
}
