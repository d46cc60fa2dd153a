//! The correlation of two studies' traits over the samples that they share.

use locuskit_numeric::vector;
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::individual::{IndividualStudy, PhenotypeValues};
use crate::loci::UnalignedLocus;
use crate::plan::LoadPlan;
use crate::unaligned::SpooledStudy;

/// The studies of a project that are given as phenotypes.
pub struct SharedSamples<'a> {
    plan: &'a LoadPlan,
    loci: FxHashMap<&'a str, &'a UnalignedLocus>,
}

/// Two studies with samples in common, at one locus.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraitCorrelation {
    /// Their indices in the project.
    pub studies: [usize; 2],
    /// The product of their residual traits, each of length 1, over the shared samples. It is the
    /// correlation of their z-scores at a variant without an effect.
    pub correlation: f64,
    /// The number of shared samples over √(n₁n₂).
    pub overlap: f64,
}

/// A trait over all samples of its genotype file, with 0 for those that lack it. Each vector has
/// length 1.
struct ResidualTrait {
    study: usize,
    residuals: Vec<f32>,
    is_observed: Vec<f32>,
}

impl<'a> SharedSamples<'a> {
    pub(crate) fn new(plan: &'a LoadPlan) -> Self {
        Self {
            plan,
            loci: plan.loci.iter().map(|locus| (locus.locus.id.as_str(), locus)).collect(),
        }
    }

    fn get_individual_study(&self, study: usize) -> Option<&IndividualStudy> {
        match &self.plan.studies[study].data {
            SpooledStudy::Individual(study) => Some(study),
            SpooledStudy::Statistics { .. } => None,
        }
    }

    /// Whether both `studies` are given as phenotypes with one genotype file, so that their shared
    /// samples are known.
    pub fn is_known(&self, studies: [usize; 2]) -> bool {
        let [first, second] = studies.map(|t| self.get_individual_study(t).map(|s| s.file_index));
        first.is_some() && first == second
    }

    /// Each such pair of studies that has shared samples at the locus with this ID.
    pub fn compute_correlations(&self, locus_id: &str) -> Result<Vec<TraitCorrelation>> {
        let mut traits = Vec::new();
        for member in self.loci.get(locus_id).into_iter().flat_map(|locus| &locus.members) {
            traits.extend(self.compute_residuals(member.study, member.phenotype)?);
        }
        let mut pairs = Vec::new();
        for (index, second) in traits.iter().enumerate() {
            for first in &traits[..index] {
                let studies = [first.study, second.study];
                if self.is_known(studies) {
                    let overlap = vector::dot(&first.is_observed, &second.is_observed);
                    let correlation = vector::dot(&first.residuals, &second.residuals);
                    pairs.extend((overlap > 0.0).then_some(TraitCorrelation {
                        studies,
                        correlation,
                        overlap,
                    }));
                }
            }
        }
        Ok(pairs)
    }

    /// `None` unless the study is given as phenotypes, and this one can be tested.
    fn compute_residuals(&self, index: usize, phenotype: usize) -> Result<Option<ResidualTrait>> {
        let Some(study) = self.get_individual_study(index) else { return Ok(None) };
        let Ok(PhenotypeValues { mut values, subset }) = study.load_phenotype(phenotype)? else {
            return Ok(None);
        };
        let samples = subset.as_ref().unwrap_or(&study.samples);
        samples.covariates.residualise(&mut values);
        let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
        let sample_count = self.plan.genotypes[study.file_index].source.samples().len();
        let (mut residuals, mut is_observed) = (vec![0.0; sample_count], vec![0.0; sample_count]);
        for (&column, value) in samples.columns.iter().zip(&values) {
            residuals[column] = (value / norm) as f32;
            is_observed[column] = (values.len() as f32).sqrt().recip();
        }
        Ok(norm.is_normal().then_some(ResidualTrait { study: index, residuals, is_observed }))
    }
}
