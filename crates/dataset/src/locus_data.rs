//! The data of one locus: aligned variants, and each study's statistics and LD over them.

use std::borrow::Cow;

use locuskit_core_types::{
    FitDetails, LeadVariant, LeftOut, Locus, Marginals, Posterior, StudyInfo, Variant,
};
use locuskit_kernels::ld_qc::{LdQc, ScreenedStudy};
use locuskit_kernels::{Ld, LdOrigin, Study};
use locuskit_numeric::order::argmax;

use crate::skip_reason::StudySkipReason;

/// A locus, with every study that has it.
pub struct LocusData<'a> {
    /// The gene or region.
    pub locus: &'a Locus,
    /// Its index among the job's loci, which is the same in every shard.
    pub number: usize,
    /// The variants that some study can use, by position.
    pub variants: Cow<'a, [Variant]>,
    /// Their indices in the part's catalogue.
    pub indices: Vec<u32>,
    /// That catalogue.
    pub catalogue: &'a [Variant],
    /// The studies that have the locus, in the project's order, and then any of its whole gene.
    pub studies: Vec<StudyData<'a>>,
}

/// One study over a locus's variants. Effects count ALT, and NaN marks what the study lacks.
pub struct StudyData<'a> {
    /// Its index in [`AlignedPart::studies`](crate::AlignedPart::studies).
    pub index: usize,
    /// Its properties that are the same at all loci.
    pub info: &'a StudyInfo,
    /// The ID of its phenotype's own locus, if that is the whole gene of which this locus is a part.
    /// See [`LocusStudies::WithGene`](crate::LocusStudies::WithGene).
    pub gene_locus: Option<&'a str>,
    /// Effects.
    pub beta: Vec<f64>,
    /// Their standard errors.
    pub se: Vec<f64>,
    /// beta / SE; its absolute value in a study without signs, and for a SNP of unknown strand.
    pub z: Vec<f64>,
    /// The indices, ascending, of those SNPs. Their `beta` is NaN, and solvers omit them.
    pub unoriented: Vec<usize>,
    /// ALT frequencies, as the study itself gives them.
    pub frequency: Vec<f64>,
    /// Minor allele frequencies, which some files give instead.
    pub maf: Vec<f64>,
    /// ALT frequencies in the genotypes that give its LD; empty without them.
    pub panel_frequency: Vec<f64>,
    /// Imputation qualities (INFO or Rsq), from 0 to 1; empty if the study gives none at this locus.
    pub imputation_quality: Vec<f64>,
    /// The sample size, minus one for each covariate.
    pub n: Option<f64>,
    /// The trait's variance once covariates are removed, for a study given as phenotypes.
    pub variance: Option<f64>,
    pub(crate) left_out: LeftOut,
    pub(crate) solver: Result<StudyQc<'a>, StudySkipReason>,
}

/// The z-scores and LD that a solver fits, with their quality control.
pub(crate) type StudyQc<'a> = LdQc<'a, Box<dyn Ld + 'a>>;

impl<'a> StudyData<'a> {
    /// A study with no statistics at a locus of `variant_count` variants.
    pub(crate) fn empty(index: usize, info: &'a StudyInfo, variant_count: usize) -> Self {
        let [beta, se, z, frequency, maf] = [(); 5].map(|()| vec![f64::NAN; variant_count]);
        Self {
            index,
            info,
            gene_locus: None,
            beta,
            se,
            z,
            unoriented: Vec::new(),
            frequency,
            maf,
            panel_frequency: Vec::new(),
            imputation_quality: Vec::new(),
            n: None,
            variance: None,
            left_out: LeftOut::default(),
            solver: Err(StudySkipReason::NoVariants),
        }
    }

    /// The study as a solver takes it, or why it cannot be fine-mapped here. Variants whose
    /// statistics contradict the LD are untyped in it.
    pub fn solver_input(&self) -> Result<ScreenedStudy<'_>, StudySkipReason> {
        self.solver.as_ref().map(LdQc::screen).map_err(StudySkipReason::clone)
    }

    /// The study as the published models take it: without the noise model or the calibration.
    /// With `exclude_discordant`, variants whose statistics contradict the LD are untyped in it.
    pub fn uncorrected_input(
        &self,
        exclude_discordant: bool,
    ) -> Result<ScreenedStudy<'_>, StudySkipReason> {
        let qc = self.solver.as_ref().map_err(StudySkipReason::clone)?;
        let study = if exclude_discordant { qc.exclude_discordant() } else { qc.get_input() };
        let z = if study.origin == LdOrigin::OwnGenotypes { &self.z } else { study.z };
        Ok(ScreenedStudy::new_unchecked(Study { z, ..study }))
    }

    /// The statistics that methods without LD need.
    pub fn marginals(&self) -> Marginals<'_> {
        let maf = if self.maf.iter().all(|maf| maf.is_nan()) && !self.panel_frequency.is_empty() {
            self.panel_frequency.iter().map(|f| f.min(1.0 - f)).collect()
        } else {
            Cow::Borrowed(&self.maf[..])
        };
        Marginals {
            info: self.info,
            z: &self.z,
            se: &self.se,
            maf,
            n: self.n,
            variance: self.variance,
        }
    }

    /// The diagnostics of the study's data, for `loci.tsv`. `indices` is [`LocusData::indices`].
    pub fn details(&self, indices: &[u32]) -> FitDetails {
        let lead = argmax(self.z.iter().map(|z| z.abs()))
            .map(|j| LeadVariant { index: indices[j], z: self.z[j] });
        let mut details =
            FitDetails { n: self.n, left_out: self.left_out, lead, ..FitDetails::default() };
        if let Some(report) = self.solver.as_ref().ok().and_then(LdQc::get_report) {
            report.write_details(&mut details, |variant| indices[variant]);
        }
        details
    }

    /// Whether `posterior` has two single-variant credible sets that are correlated, a symptom of
    /// LD mismatch. It is false for a study given as phenotypes, whose LD is exact.
    pub fn has_correlated_singletons(&self, posterior: &Posterior) -> bool {
        self.solver.as_ref().is_ok_and(|qc| qc.has_correlated_singletons(posterior))
    }
}
