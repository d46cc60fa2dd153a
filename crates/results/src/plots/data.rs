//! The plot data of one locus.
//!
//! Journals and `plots.tsv` store these types by field position, so their fields must not be
//! reordered or retyped.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use locuskit_core_types::stored::{Stored, StoredError};
use locuskit_core_types::{Chrom, Text};
use serde::{Deserialize, Serialize};

/// A z-score in steps of 0.05, or a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuantizedZ(
    /// 0 if missing, so that it encodes in one byte. Non-negative step counts are raised by 1.
    i32,
);

impl QuantizedZ {
    /// The missing value.
    pub const MISSING: Self = Self(0);
    /// The number of steps in one unit of z.
    pub const STEPS_PER_UNIT: f64 = 20.0;

    /// The nearest step to `z`; missing if it is NaN.
    #[inline]
    pub fn new(z: f64) -> Self {
        Self::from_steps((!z.is_nan()).then(|| (z * Self::STEPS_PER_UNIT).round() as i32))
    }

    /// The value of this number of steps.
    #[inline]
    pub fn from_steps(steps: Option<i32>) -> Self {
        steps.map_or(Self::MISSING, |steps| Self(steps.saturating_add(i32::from(steps >= 0))))
    }

    /// The number of steps, unless the value is missing.
    #[inline]
    pub fn to_steps(self) -> Option<i32> {
        (self != Self::MISSING).then(|| self.0 - i32::from(self.0 > 0))
    }

    /// The z-score; NaN if it is missing.
    #[inline]
    pub fn to_f32(self) -> f32 {
        self.to_steps().map_or(f32::NAN, |steps| (f64::from(steps) / Self::STEPS_PER_UNIT) as f32)
    }
}

/// An r² in whole percent, or a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QuantizedR2(u8);

impl QuantizedR2 {
    /// The value of a variant that no LD source covers.
    pub const MISSING: Self = Self(u8::MAX);

    /// The square of `r`, rounded down; missing if it is NaN.
    #[inline]
    pub fn from_correlation(r: f32) -> Self {
        Self::from_percent((!r.is_nan()).then(|| (100.0 * r * r).min(100.0) as u8))
    }

    #[inline]
    pub(super) fn from_percent(percent: Option<u8>) -> Self {
        percent.map_or(Self::MISSING, Self)
    }

    #[inline]
    pub(super) fn to_percent(self) -> Option<u8> {
        (self != Self::MISSING).then_some(self.0)
    }

    /// The r², from 0 to 1; NaN if it is missing.
    #[inline]
    pub fn to_f32(self) -> f32 {
        self.to_percent().map_or(f32::NAN, |percent| f32::from(percent) / 100.0)
    }
}

/// One of the plotted variants of a locus.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlottedVariant {
    /// Its index among them.
    pub index: usize,
    /// Its ID.
    pub id: Text,
}

/// The LD of one lead variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeadLd {
    /// The lead variant.
    pub variant: PlottedVariant,
    /// Its r² with each plotted variant.
    pub r2: Vec<QuantizedR2>,
}

/// One study's associations with the plotted variants.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StudyAssociations {
    /// The study's name.
    pub study: String,
    /// The z-score of each plotted variant.
    pub z: Vec<QuantizedZ>,
    /// The variant with the largest |z|.
    pub top: PlottedVariant,
    /// Its z-score, in full precision.
    pub top_z: f64,
    /// The z-scores that the LD predicts; empty where the LD is from the study's own genotypes.
    pub expected_z: Vec<QuantizedZ>,
    /// The variants that were excluded for contradicting the LD.
    pub discordant: Vec<PlottedVariant>,
    /// The x and the PIP of each likely variant. `reweight` copies them, as the PIPs before it.
    pub pips: Vec<(u32, f32)>,
}

/// The plotted variants of one locus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LocusPlots {
    /// The chromosome on which x is a position. If it is `None`, x numbers the variants from 1.
    pub chrom: Option<Chrom>,
    /// The number of variants that the plotted ones were sampled from.
    pub variant_count: usize,
    /// The x of each plotted variant, as [`encode_deltas`](Self::encode_deltas) returns it.
    pub x_deltas: Vec<u32>,
    /// The variants whose LD is stored.
    pub leads: Vec<LeadLd>,
    /// The studies that have statistics.
    pub studies: Vec<StudyAssociations>,
}

impl Stored for LocusPlots {
    const KIND: &'static str = "plots";
    const VERSION: u32 = 1;
}

/// Why the bytes of a row are not the plot data of a locus.
#[derive(Debug, thiserror::Error)]
pub(super) enum PlotDataError {
    #[error(transparent)]
    Base64(#[from] base64::DecodeError),
    #[error(transparent)]
    Stored(#[from] StoredError),
    #[error("a list or an index does not match the {0} plotted variants")]
    Inconsistent(usize),
    #[error("column {0} is missing or has an unexpected type")]
    Schema(&'static str),
}

impl LocusPlots {
    /// The wrapping difference of each x from the previous one, and of the first from 0.
    pub fn encode_deltas(x: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut previous = 0;
        x.into_iter().map(|x| x.wrapping_sub(std::mem::replace(&mut previous, x))).collect()
    }

    /// The x of each plotted variant.
    pub fn iter_x(&self) -> impl ExactSizeIterator<Item = u32> {
        let mut x = 0_u32;
        self.x_deltas.iter().map(move |&delta| {
            x = x.wrapping_add(delta);
            x
        })
    }

    /// Returns `self` if every list and index is consistent with the number of plotted variants.
    pub(super) fn validate(self) -> Result<Self, PlotDataError> {
        let count = self.x_deltas.len();
        let is_valid =
            self.leads.iter().all(|lead| lead.variant.index < count && lead.r2.len() == count)
                && self.studies.iter().all(|study| {
                    study.z.len() == count
                        && [0, count].contains(&study.expected_z.len())
                        && study
                            .discordant
                            .iter()
                            .chain([&study.top])
                            .all(|variant| variant.index < count)
                });
        if is_valid { Ok(self) } else { Err(PlotDataError::Inconsistent(count)) }
    }

    /// Decodes the Base64 that format 1 stores.
    pub(super) fn from_base64(text: &[u8]) -> Result<Self, PlotDataError> {
        Self::from_bytes(&BASE64_STANDARD.decode(text)?)?.validate()
    }
}

/// The plot data of one locus, as a step journals it until it is written.
///
/// Later steps deserialize a journal entry several times without using its plots, so deserializing
/// a row only copies its bytes.
#[derive(Serialize, Deserialize)]
pub struct PlotRow {
    pub(super) locus: String,
    #[serde(with = "serde_bytes")]
    encoded: Vec<u8>,
    /// The data, unless the row was deserialized.
    #[serde(skip)]
    decoded: Option<LocusPlots>,
}

impl PlotRow {
    /// The row of the locus with this ID.
    pub fn new(locus: &str, plots: LocusPlots) -> Result<Self, StoredError> {
        Ok(Self { locus: locus.into(), encoded: plots.to_bytes()?, decoded: Some(plots) })
    }

    pub(super) fn decode(&self) -> Result<Cow<'_, LocusPlots>, PlotDataError> {
        if let Some(plots) = &self.decoded {
            return Ok(Cow::Borrowed(plots));
        }
        Ok(Cow::Owned(match LocusPlots::from_bytes(&self.encoded) {
            // The journal of a shard of format 1.
            Err(StoredError::WrongKind(_)) => LocusPlots::from_base64(&self.encoded)?,
            plots => plots?,
        }))
    }
}
