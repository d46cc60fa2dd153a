//! Everything that the figures and tables of one locus show.
//!
//! A variant's `x` is its position, or its number where positions are unknown. A study is referred
//! to by its index in [`LocusView::studies`].

mod explanations;
mod focus;
mod signal;
mod summary;
mod tables;

use std::borrow::Cow;
use std::fmt;
use std::ops::Index;

use locuskit_core_types::{GenomeBuild, LdVerdict, Locus, Text};
use locuskit_results::plots::PlottedVariant;
use locuskit_results::{FitView, Landscape, MemberEffect, Reason, VariantPip};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::explanations::FactorView;
pub use self::focus::{Focus, Framing, LIKELY_SCORE};
pub(crate) use self::signal::SIGNAL_COLUMNS;
pub use self::signal::SignalView;
pub(crate) use self::tables::EVIDENCE_COLUMNS;
use crate::numbers::format_number;

/// One locus. Any part may be empty, and figures omit what is missing.
#[derive(Clone, Debug, Default)]
pub struct LocusView {
    /// The gene or region.
    pub locus: Locus,
    /// Whether x is a position.
    pub has_positions: bool,
    /// The x of each plotted variant.
    pub x: Vec<u32>,
    /// The number of variants that the plotted ones were sampled from.
    pub variant_count: usize,
    /// The variants that the fits of the studies refer to.
    pub fit_variants: FitVariants,
    /// The variants whose LD is known.
    pub leads: Vec<LeadView>,
    /// The studies.
    pub studies: Vec<StudyView>,
    /// Pairs of studies, in descending order of score.
    pub pairs: Vec<PairView>,
    /// The pairs summarised by trait, in descending order of score.
    pub findings: Vec<TraitFinding>,
    /// The GWAS signals that it may share, in descending order of probability.
    pub signals: Vec<SignalView>,
    /// The genome build of the positions, where the inputs show it.
    pub build: Option<GenomeBuild>,
    /// The joint model's components.
    pub components: Vec<ComponentView>,
    /// The factors of the EMS of the likeliest variants.
    pub factors: Vec<FactorView>,
    /// The genes and tracks in the locus's window.
    pub landscape: Landscape,
}

impl LocusView {
    /// The gene's symbol, or else the locus's ID.
    pub fn name(&self) -> &str {
        self.locus.name.as_deref().unwrap_or(&self.locus.id)
    }
}

/// The variant of an entry of a [`FitView`].
#[derive(Clone, Debug)]
pub struct FitVariant {
    /// Its x.
    pub x: u32,
    /// Its ID, if the entry is a member of a credible set; otherwise empty.
    pub id: Text,
    /// Its alleles and association, if the entry is such a member.
    pub details: Option<Box<MemberDetails>>,
}

/// A member of a credible set in one study.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberDetails {
    /// `REF/ALT`, where they are known.
    pub alleles: Option<Text>,
    /// Its association, where the results store it.
    pub effect: Option<MemberEffect>,
    /// The ID of the set's signal, in a GWAS.
    pub signal: Option<Text>,
}

/// The variants that the entries of some [`FitView`]s index. Each entry has its own.
#[derive(Clone, Debug, Default)]
pub struct FitVariants {
    variants: Vec<FitVariant>,
    /// For each x, the index of the first variant there that has an ID.
    named: FxHashMap<u32, usize>,
}

impl FitVariants {
    /// Appends a variant, and returns an entry that refers to it.
    pub fn push(&mut self, x: u32, id: &str, pip: f32) -> VariantPip {
        self.push_variant(FitVariant { x, id: id.into(), details: None }, pip)
    }

    /// As [`push`](Self::push), for a variant with details.
    pub fn push_variant(&mut self, variant: FitVariant, pip: f32) -> VariantPip {
        if !variant.id.is_empty() {
            self.named.entry(variant.x).or_insert(self.variants.len());
        }
        self.variants.push(variant);
        VariantPip { variant: self.variants.len() as u32 - 1, pip }
    }

    /// The ID of the first member of a credible set at `x`.
    pub(crate) fn find_id(&self, x: u32) -> Option<&str> {
        self.named.get(&x).map(|&index| self.variants[index].id.as_str())
    }

    /// The PIP in `fit` of the first variant at `x`; 0 if there is none.
    pub(crate) fn find_pip(&self, fit: &FitView, x: u32) -> f32 {
        fit.pips.iter().find(|entry| self[entry].x == x).map_or(0.0, |entry| entry.pip)
    }
}

impl Index<&VariantPip> for FitVariants {
    type Output = FitVariant;

    fn index(&self, entry: &VariantPip) -> &FitVariant {
        &self.variants[entry.variant as usize]
    }
}

/// A variant whose LD can colour a plot.
#[derive(Clone, Debug)]
pub struct LeadView {
    /// The variant. Its index is in [`LocusView::x`].
    pub variant: PlottedVariant,
    /// Its r² with each plotted variant; NaN where unknown.
    pub r2: Vec<f32>,
}

/// One study at the locus.
#[derive(Clone, Debug, Default)]
pub struct StudyView {
    /// Its name.
    pub name: String,
    /// Whether it is a trait that the others are compared with, as a GWAS is.
    pub is_trait: bool,
    /// The number of variants tested.
    pub variant_count: Option<u32>,
    /// Why it has no credible set or no fit.
    pub reason: Option<Reason>,
    /// How well its LD agrees with its statistics.
    pub ld: Option<LdAgreement>,
    /// Its QC warnings.
    pub warnings: Vec<QcWarning>,
    /// Its associations.
    pub associations: Option<AssociationView>,
    /// Its fine-mapping alone.
    pub alone: Option<FitView>,
    /// The same, reweighted by a prior.
    pub informed: Option<FitView>,
    /// Its part of the joint fit.
    pub joint: Option<FitView>,
}

impl StudyView {
    /// The first that it has of the reweighted fit, the fit alone and the joint fit.
    pub fn get_primary_fit(&self) -> Option<&FitView> {
        self.informed.as_ref().or(self.alone.as_ref()).or(self.joint.as_ref())
    }

    /// Whether a warning has the severity [`Severity::Distrust`].
    pub fn fails_qc(&self) -> bool {
        self.warnings.iter().any(|warning| warning.severity == Severity::Distrust)
    }
}

/// How well a study's LD agrees with its statistics.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LdAgreement {
    /// The mismatch, from 0 to 1.
    pub mismatch: f64,
    /// The verdict on it.
    pub verdict: LdVerdict,
}

impl fmt::Display for LdAgreement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.verdict.as_str(), format_number(self.mismatch))
    }
}

/// The severity of a QC warning, named as the pages label it. The most severe sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The results should not be used.
    Distrust,
    /// The results should be inspected before they are used.
    Check,
}

impl Severity {
    /// The label on a page.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Distrust => "distrust",
            Self::Check => "check",
        }
    }
}

/// A quality-control warning on a study's results.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QcWarning {
    /// Its severity.
    pub severity: Severity,
    /// Its text, as a clause.
    pub message: String,
    /// What to do, as a sentence.
    pub advice: Cow<'static, str>,
}

/// One study's association with each plotted variant.
#[derive(Clone, Debug, Default)]
pub struct AssociationView {
    /// The z-scores; NaN where the study lacks the variant.
    pub z: Vec<f32>,
    /// Their −log₁₀ p.
    pub log_p: Vec<f32>,
    /// The variant with the largest |z|.
    pub top: PlottedVariant,
    /// The z-scores that the LD predicts; empty where the LD is from the study's own genotypes.
    pub expected_z: Vec<f32>,
    /// The variants that were excluded for contradicting the LD.
    pub discordant: Vec<PlottedVariant>,
}

impl AssociationView {
    /// The largest −log₁₀ p.
    pub fn get_peak(&self) -> f64 {
        self.log_p[self.top.index].into()
    }
}

/// The evidence that studies share a causal variant. A measure that was not computed is `None`.
#[derive(Clone, Debug, Default)]
pub struct SharingEvidence {
    /// The value by which it is ranked.
    pub score: f64,
    /// Whether the score is high enough to call the signal shared.
    pub is_shared: bool,
    /// The posterior probability of one shared causal variant.
    pub h4: Option<f64>,
    /// The joint model's probability of sharing any signal.
    pub p_any: Option<f64>,
    /// The CLPP under a uniform prior.
    pub clpp: Option<f64>,
    /// The CLPP with the QTL's reweighted PIPs.
    pub clpp_ems: Option<f64>,
    /// The most probable shared variant.
    pub variant: Option<Text>,
    /// Its probability, given that a variant is shared.
    pub variant_probability: Option<f64>,
    /// The joint model's most probable variant and its probability, if that is another variant.
    pub joint_variant: Option<(Text, f64)>,
}

/// The comparison of two studies.
#[derive(Clone, Debug, Default)]
pub struct PairView {
    /// The studies. If one is a trait, it is the second.
    pub studies: [usize; 2],
    /// The second study's locus, where that differs from the first's.
    pub other_locus: Option<Text>,
    /// The posterior probability of two distinct causal variants.
    pub h3: Option<f64>,
    /// The joint model's probability that they share the strongest signal of each.
    pub p_top: Option<f64>,
    /// The evidence of sharing.
    pub evidence: SharingEvidence,
}

/// The evidence that the locus shares a signal with one trait.
#[derive(Clone, Debug)]
pub struct TraitFinding {
    /// The trait.
    pub study: usize,
    /// The studies that share a signal with it, in descending order of score; if none does, the
    /// one with the highest score.
    pub partners: Vec<usize>,
    /// The maximum of each measure over all its pairs.
    pub evidence: SharingEvidence,
}

/// One causal variant of the joint model.
#[derive(Clone, Debug, Default)]
pub struct ComponentView {
    /// Its number in the results.
    pub number: u32,
    /// Its most probable variant.
    pub variant: Text,
    /// That variant's probability.
    pub alpha: f64,
    /// Its activity in each study.
    pub activity: Vec<ComponentActivity>,
}

/// One component in one study.
#[derive(Clone, Copy, Debug)]
pub struct ComponentActivity {
    /// The study.
    pub study: usize,
    /// The probability that the component is active in it.
    pub probability: f64,
    /// The effect of the ALT allele, on the z scale.
    pub effect: f64,
}
