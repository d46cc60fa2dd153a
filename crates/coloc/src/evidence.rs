//! A trait prepared for comparison, on the variant list that all compared traits share.

use std::ops::Range;

use locuskit_core_types::{Locus, StudyKind, Text, Variant};
use serde::{Deserialize, Serialize};

use crate::scale::{AbfError, EffectScale};
use crate::statistics::AbfEvidence;
use crate::{SignalFactors, SparsePips};

/// A variant's identifiers in the result tables. The default stands for no variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariantName {
    /// Its label.
    pub id: Option<Text>,
    /// Its rsID.
    pub rsid: Option<Text>,
}

impl VariantName {
    /// `alias` is the variant's second ID in its file, or empty.
    pub fn new(variant: &Variant, alias: &str) -> Self {
        let rsid = [alias, &variant.id].into_iter().find(|id| id.starts_with("rs"));
        Self { id: Some(variant.label()), rsid: rsid.map(Text::from) }
    }
}

/// Why a trait is in no pair. The message is its `reason` in `loci.tsv`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    /// It has no approximate Bayes factors.
    #[error(transparent)]
    Abf(#[from] AbfError),
    /// It is wider than a locus, and cannot be split into loci.
    #[error("no genome-wide significant variant to centre a locus on")]
    NoSignificantVariant,
    /// Fine-mapping skipped it or failed, and recorded this reason.
    #[error("{0}")]
    NotFitted(String),
    /// Its fit has no credible set.
    #[error("no credible set")]
    NoCredibleSet,
    /// All its log Bayes factors are 0.
    #[error("no signal")]
    NoSignal,
    /// It shares too few variants with every partner.
    #[error("no overlap with a trait that can be compared")]
    NoOverlap,
    /// For every pair of signals, most of one posterior is on variants that the other lacks.
    #[error("no overlap with another signal that holds half of each one's posterior")]
    NoSignalOverlap,
}

/// One fine-mapped signal of a trait.
#[derive(Clone, Debug)]
pub struct NumberedSignal {
    /// Its number in the trait's fit, from 1.
    pub number: usize,
    /// Its variant with the largest Bayes factor.
    pub lead: VariantName,
    /// Its Bayes factors.
    pub factors: SignalFactors,
}

/// The data on which a trait is compared.
#[derive(Clone, Debug)]
pub enum TraitEvidence {
    /// Approximate Bayes factors.
    Abf(AbfEvidence),
    /// Fine-mapped signals.
    Signals(Vec<NumberedSignal>),
    /// PIPs, for CLPP.
    Pips(SparsePips),
    /// The trait cannot be compared.
    Skipped(SkipReason),
}

impl TraitEvidence {
    /// The range of the shared list that the trait covers.
    pub fn span(&self) -> Range<usize> {
        match self {
            Self::Abf(evidence) => evidence.span(),
            Self::Signals(signals) => signals.first().map_or(0..0, |first| first.factors.span()),
            Self::Pips(pips) => pips.span(),
            Self::Skipped(_) => 0..0,
        }
    }
}

/// One study at one locus, ready for comparison.
#[derive(Clone, Debug)]
pub struct PreparedTrait {
    /// The locus. Its ID is empty for a GWAS that is not split into loci.
    pub locus: Locus,
    /// The study's name.
    pub study: Text,
    /// The study's kind.
    pub kind: StudyKind,
    /// The number of its variants, shared or not.
    pub variant_count: usize,
    /// Its strongest variant, shared or not.
    pub lead: VariantName,
    /// The data to compare.
    pub evidence: TraitEvidence,
    /// Whether it was fitted with LD that does not match its statistics.
    pub fails_ld_qc: bool,
}

/// A trait's row in `loci.tsv`. Journals store it, so its field order and types are fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraitSummary {
    /// The locus.
    pub locus: Locus,
    /// The study's name.
    pub study: Text,
    /// The number of its variants.
    pub variant_count: usize,
    /// Its strongest variant.
    pub lead: VariantName,
    /// Whether it was fitted with LD that does not match its statistics.
    pub fails_ld_qc: bool,
    /// The number of its credible sets, if it was fine-mapped.
    pub set_count: Option<usize>,
    /// The scale of its effects, under ABF.
    pub scale: Option<EffectScale>,
    /// The message of its [`SkipReason`], if it is in no pair.
    pub skip_reason: Option<String>,
}

impl PreparedTrait {
    /// Summarises the trait, given whether it is in any pair.
    pub fn summarise(&self, is_paired: bool) -> TraitSummary {
        let (reason_if_unpaired, set_count, scale) = match &self.evidence {
            TraitEvidence::Skipped(reason) => (reason, None, None),
            TraitEvidence::Abf(evidence) => (&SkipReason::NoOverlap, None, Some(evidence.scale())),
            TraitEvidence::Signals(all) => (&SkipReason::NoSignalOverlap, Some(all.len()), None),
            TraitEvidence::Pips(pips) => (&SkipReason::NoOverlap, Some(pips.sets.len()), None),
        };
        TraitSummary {
            locus: self.locus.clone(),
            study: self.study.clone(),
            variant_count: self.variant_count,
            lead: self.lead.clone(),
            fails_ld_qc: self.fails_ld_qc,
            set_count,
            scale,
            skip_reason: (!is_paired).then(|| reason_if_unpaired.to_string()),
        }
    }
}
