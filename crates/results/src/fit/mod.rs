//! One study's posterior at one locus, in the sparse form that is stored.

mod encoding;
mod precision;
mod reason;
mod sparse;
mod view;

use std::ops::Range;

use locuskit_core_types::{FitDetails, LdVerdict, Locus, Region, StudyKind, Variant};
use rustc_hash::FxHashSet;

pub use self::precision::round_significand;
pub use self::reason::Reason;
pub use self::view::{CredibleSetView, FitView, VariantPip};

/// The outcome of one study at one locus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Status {
    /// It was fitted, with or without a credible set.
    Ok,
    /// There was nothing to fit.
    Skipped,
    /// The solver returned an error.
    Failed,
}

impl Status {
    /// The value in `loci.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        }
    }
}

/// One variant of a signal.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SignalVariant {
    /// Its index in the catalogue of variants.
    pub variant: u32,
    /// The probability that it is the signal's causal variant.
    pub alpha: f64,
    /// Its log Bayes factor.
    pub lbf: f64,
    /// Its correlation with the signal's lead variant, as first fitted; NaN where unknown.
    pub r_lead: f32,
}

/// An effect that has a credible set.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SignalRecord {
    /// The variants with a non-negligible α or Bayes factor, in ascending order of index.
    pub rows: Vec<SignalVariant>,
    /// The set's variants, as catalogue indices, the most probable first.
    pub set: Vec<u32>,
    /// The set's smallest |r|.
    pub purity: f64,
}

/// The marginal association of a member of a credible set. It counts ALT, and NaN is unknown.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct MemberEffect {
    /// Its index in the catalogue of variants.
    pub variant: u32,
    /// The effect.
    pub beta: f64,
    /// Its standard error.
    pub se: f64,
    /// beta / SE.
    pub z: f64,
    /// The natural log of the two-sided p-value.
    pub log_p: f64,
    /// The frequency of ALT.
    pub frequency: f64,
}

/// One study at one locus. Variants are indices into a catalogue that the records share.
#[derive(Clone, Debug, PartialEq)]
pub struct FitRecord {
    /// The locus.
    pub locus: Locus,
    /// The study's name.
    pub study: String,
    /// The study's kind.
    pub kind: StudyKind,
    /// The outcome of the fit.
    pub status: Status,
    /// Why there is no credible set, or why the fit fails quality control.
    pub reason: Option<Reason>,
    /// The tested variants, as ascending ranges of catalogue indices.
    pub tested: Vec<Range<u32>>,
    /// The stored PIPs, in ascending order of catalogue index.
    pub pips: Vec<(u32, f64)>,
    /// The signals, which the tables number from 1.
    pub signals: Vec<SignalRecord>,
    /// The associations of the sets' members that have any, in ascending order of variant.
    pub effects: Vec<MemberEffect>,
    /// The other columns of its row in `loci.tsv`.
    pub details: FitDetails,
}

impl FitRecord {
    /// A record with no variants and no posterior yet.
    pub fn empty(
        locus: &Locus,
        study: &str,
        kind: StudyKind,
        status: Status,
        reason: Option<Reason>,
    ) -> Self {
        Self {
            locus: locus.clone(),
            study: study.into(),
            kind,
            status,
            reason,
            tested: Vec::new(),
            pips: Vec::new(),
            signals: Vec::new(),
            effects: Vec::new(),
            details: FitDetails::default(),
        }
    }

    /// Sets the tested variants from ascending indices.
    pub fn set_tested(&mut self, indices: impl IntoIterator<Item = u32>) {
        self.tested.clear();
        for index in indices {
            match self.tested.last_mut() {
                Some(run) if run.end == index => run.end += 1,
                _ => self.tested.push(index..index + 1),
            }
        }
    }

    /// Replaces each catalogue index by `map_index` of it, which must preserve their order and the
    /// length of each range of tested variants.
    pub fn reindex(&mut self, map_index: impl Fn(u32) -> u32) {
        for range in &mut self.tested {
            *range = map_index(range.start)..map_index(range.start) + range.len() as u32;
        }
        let of_signals = self.signals.iter_mut().flat_map(|signal| {
            signal.rows.iter_mut().map(|row| &mut row.variant).chain(&mut signal.set)
        });
        let FitDetails { discordant, left_out, lead, .. } = &mut self.details;
        let of_effects = self.effects.iter_mut().map(|effect| &mut effect.variant);
        let others = of_effects.chain(lead.as_mut().map(|lead| &mut lead.index));
        let indices = self.pips.iter_mut().map(|row| &mut row.0).chain(of_signals);
        for index in indices.chain(discordant).chain(&mut left_out.lead).chain(others) {
            *index = map_index(*index);
        }
    }

    /// The catalogue indices of the tested variants, in ascending order.
    pub fn tested_variants(&self) -> Vec<u32> {
        self.tested.iter().flat_map(Range::clone).collect()
    }

    /// The number of tested variants.
    pub fn n_variants(&self) -> usize {
        self.tested.iter().map(ExactSizeIterator::len).sum()
    }

    /// A variant's PIP; 0 if it is not stored.
    pub fn pip(&self, variant: u32) -> f64 {
        self.pips
            .binary_search_by_key(&variant, |row| row.0)
            .map_or(0.0, |index| self.pips[index].1)
    }

    /// The association of a member of a credible set, if it is stored.
    pub fn get_effect(&self, variant: u32) -> Option<&MemberEffect> {
        let index = self.effects.binary_search_by_key(&variant, |effect| effect.variant).ok()?;
        Some(&self.effects[index])
    }

    /// Keeps the signals whose lead variant is in `region`, and the PIPs of the variants that are
    /// in their sets, or are in the region and in no other set.
    pub fn retain_region(&mut self, catalogue: &[Variant], region: &Region) {
        let is_inside = |index: u32| {
            let variant = &catalogue[index as usize];
            region.contains(&variant.chrom, variant.pos)
        };
        let is_outside = |signal: &mut SignalRecord| !is_inside(signal.set[0]);
        let dropped = Vec::from_iter(self.signals.extract_if(.., is_outside));
        let [kept_members, dropped_members] = [&self.signals, &dropped]
            .map(|signals| FxHashSet::from_iter(signals.iter().flat_map(|signal| &signal.set)));
        self.pips.retain(|(index, _)| {
            kept_members.contains(index) || is_inside(*index) && !dropped_members.contains(index)
        });
        if self.signals.is_empty() {
            self.reason.get_or_insert(Reason::NoSignal);
        }
    }

    /// Whether a fit from summary statistics shows a sign that its LD is wrong.
    pub fn fails_ld_qc(&self) -> bool {
        fails_ld_qc(self.details.ld_verdict, self.details.converged, self.reason.as_ref())
    }
}

/// A fit without a `verdict` used the study's own genotypes, and cannot fail.
pub(crate) fn fails_ld_qc(
    verdict: Option<LdVerdict>,
    converged: Option<bool>,
    reason: Option<&Reason>,
) -> bool {
    verdict.is_some_and(|verdict| {
        verdict == LdVerdict::Mismatched
            // Chains also mix slowly where the LD is right.
            || (converged == Some(false) && reason != Some(&Reason::MonteCarloError))
            || reason == Some(&Reason::CorrelatedSingletons)
    })
}
