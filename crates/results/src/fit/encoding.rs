//! The encoding of a [`FitRecord`] in journals, which is positional.
//!
//! The members' effects are the payload of a fourth variant of the status, so that the entries of
//! release 0.1.0, which has none, still decode.

use std::borrow::Cow;
use std::ops::Range;

use locuskit_core_types::{FitDetails, Locus, StudyKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{FitRecord, MemberEffect, Reason, SignalRecord, Status};

#[derive(Serialize, Deserialize)]
enum StoredStatus<'a> {
    Ok,
    Skipped,
    Failed,
    OkWithEffects(Cow<'a, [MemberEffect]>),
}

#[derive(Serialize, Deserialize)]
struct StoredRecord<'a> {
    locus: Cow<'a, Locus>,
    study: Cow<'a, str>,
    kind: StudyKind,
    status: StoredStatus<'a>,
    /// Empty for none.
    reason: Cow<'a, str>,
    tested: Cow<'a, [Range<u32>]>,
    pips: Cow<'a, [(u32, f64)]>,
    signals: Cow<'a, [SignalRecord]>,
    details: Cow<'a, FitDetails>,
}

impl Serialize for FitRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let status = match self.status {
            Status::Ok if self.effects.is_empty() => StoredStatus::Ok,
            Status::Ok => StoredStatus::OkWithEffects(Cow::Borrowed(&self.effects)),
            Status::Skipped => StoredStatus::Skipped,
            Status::Failed => StoredStatus::Failed,
        };
        StoredRecord {
            locus: Cow::Borrowed(&self.locus),
            study: Cow::Borrowed(&self.study),
            kind: self.kind,
            status,
            reason: Cow::Borrowed(self.reason.as_ref().map_or("", Reason::as_str)),
            tested: Cow::Borrowed(&self.tested),
            pips: Cow::Borrowed(&self.pips),
            signals: Cow::Borrowed(&self.signals),
            details: Cow::Borrowed(&self.details),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FitRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = StoredRecord::deserialize(deserializer)?;
        let (status, effects) = match stored.status {
            StoredStatus::Ok => (Status::Ok, Vec::new()),
            StoredStatus::Skipped => (Status::Skipped, Vec::new()),
            StoredStatus::Failed => (Status::Failed, Vec::new()),
            StoredStatus::OkWithEffects(effects) => (Status::Ok, effects.into_owned()),
        };
        Ok(Self {
            locus: stored.locus.into_owned(),
            study: stored.study.into_owned(),
            kind: stored.kind,
            status,
            reason: (!stored.reason.is_empty()).then(|| Reason::from_text(&stored.reason)),
            tested: stored.tested.into_owned(),
            pips: stored.pips.into_owned(),
            signals: stored.signals.into_owned(),
            effects,
            details: stored.details.into_owned(),
        })
    }
}
