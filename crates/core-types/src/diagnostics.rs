//! Quality diagnostics of one fit.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How well a study's statistics agree with their LD. It is serialised as its lower-case name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "&'static str", try_from = "String")]
pub enum LdVerdict {
    /// The statistics could have come from this LD.
    Consistent,
    /// They differ from it, within the noise that the solvers model.
    Noisy,
    /// A few variants contradict it, and were excluded. The others agree with it.
    Discordant,
    /// The LD does not match the statistics, and the results are unreliable.
    Mismatched,
}

impl LdVerdict {
    const ALL: [Self; 4] = [Self::Consistent, Self::Noisy, Self::Discordant, Self::Mismatched];

    /// The value in the `ld_verdict` column of `loci.tsv`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Consistent => "consistent",
            Self::Noisy => "noisy",
            Self::Discordant => "discordant",
            Self::Mismatched => "mismatched",
        }
    }
}

impl fmt::Display for LdVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The text is not the name of an [`LdVerdict`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an LD verdict: expected consistent, noisy, discordant or mismatched")]
pub struct ParseLdVerdictError(String);

impl FromStr for LdVerdict {
    type Err = ParseLdVerdictError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let verdict = Self::ALL.into_iter().find(|verdict| verdict.as_str() == text);
        verdict.ok_or_else(|| ParseLdVerdictError(text.into()))
    }
}

impl From<LdVerdict> for &'static str {
    fn from(verdict: LdVerdict) -> Self {
        verdict.as_str()
    }
}

impl TryFrom<String> for LdVerdict {
    type Error = ParseLdVerdictError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

/// The variants that have statistics but could not be fitted, for lack of LD.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Their number.
    pub count: usize,
    /// The locus's strongest variant, as a catalogue index, if it is significant and among them.
    pub lead: Option<u32>,
}

/// The variant with the largest |z| in one study at one locus.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeadVariant {
    /// Its catalogue index.
    pub index: u32,
    /// Its z-score, for the ALT allele.
    pub z: f64,
}

/// The diagnostic columns of a fit's row in `loci.tsv`; `None` where one does not apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredDetails", into = "StoredDetails")]
pub struct FitDetails {
    /// The sample size that the fit used.
    pub n: Option<f64>,
    /// Whether the solver met its tolerance.
    pub converged: Option<bool>,
    /// The ELBO, in the trait's units.
    pub elbo: Option<f64>,
    /// The mismatch between the LD and the statistics, from 0 to 1.
    pub ld_mismatch: Option<f64>,
    /// The classification of that mismatch.
    pub ld_verdict: Option<LdVerdict>,
    /// The variants, as catalogue indices, whose statistics contradict their LD.
    pub discordant: Vec<u32>,
    /// The variants that the fit could not use.
    pub left_out: LeftOut,
    /// The strongest variant.
    pub lead: Option<LeadVariant>,
}

/// The encoding of [`FitDetails`] in the journals of shards.
#[derive(Serialize, Deserialize)]
struct StoredDetails {
    n: Option<f64>,
    converged: Option<bool>,
    elbo: Option<f64>,
    ld_mismatch: Option<f64>,
    ld_verdict: Option<LdVerdict>,
    discordant: Vec<u32>,
    left_out_count: usize,
    leads: StoredLeads,
}

/// The first two variants are encoded as the `Option<u32>` that format 1 has in this position.
#[derive(Serialize, Deserialize)]
enum StoredLeads {
    Neither,
    LeftOut(u32),
    Both(Option<u32>, LeadVariant),
}

impl From<FitDetails> for StoredDetails {
    fn from(details: FitDetails) -> Self {
        let FitDetails { n, converged, elbo, ld_mismatch, ld_verdict, discordant, left_out, lead } =
            details;
        let leads = match lead {
            Some(lead) => StoredLeads::Both(left_out.lead, lead),
            None => left_out.lead.map_or(StoredLeads::Neither, StoredLeads::LeftOut),
        };
        Self {
            n,
            converged,
            elbo,
            ld_mismatch,
            ld_verdict,
            discordant,
            left_out_count: left_out.count,
            leads,
        }
    }
}

impl From<StoredDetails> for FitDetails {
    fn from(stored: StoredDetails) -> Self {
        let StoredDetails { n, converged, elbo, ld_mismatch, ld_verdict, discordant, .. } = stored;
        let (left_out_lead, lead) = match stored.leads {
            StoredLeads::Neither => (None, None),
            StoredLeads::LeftOut(index) => (Some(index), None),
            StoredLeads::Both(index, lead) => (index, Some(lead)),
        };
        let left_out = LeftOut { count: stored.left_out_count, lead: left_out_lead };
        Self { n, converged, elbo, ld_mismatch, ld_verdict, discordant, left_out, lead }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdict_parses_from_its_lowercase_name_only() {
        let names = LdVerdict::ALL.map(|verdict| verdict.to_string());
        assert_eq!(names, ["consistent", "noisy", "discordant", "mismatched"]);
        assert_eq!(names.map(|name| name.parse()), LdVerdict::ALL.map(Ok));
        assert_eq!("Noisy".parse::<LdVerdict>(), Err(ParseLdVerdictError("Noisy".into())));
    }

    /// Journals of release 0.1.0 hold the verdict as an optional string.
    #[cfg(feature = "stored")]
    #[test]
    fn verdict_is_encoded_as_a_length_prefixed_string() {
        let expected = b"\0\0\0\0\x01\x05noisy\0\0\0";
        let details = FitDetails { ld_verdict: Some(LdVerdict::Noisy), ..FitDetails::default() };
        let mut bytes = Vec::new();
        crate::stored::encode(&details, &mut bytes).unwrap();
        assert_eq!(bytes, expected);
        assert_eq!(crate::stored::decode::<FitDetails>(expected).unwrap(), details);
    }
}
