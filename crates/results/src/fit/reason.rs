//! The `reason` column of `loci.tsv`.

use std::fmt;

/// Why a study has no credible set at a locus, or why its fit fails quality control.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Reason {
    /// No effect has support.
    NoSignal,
    /// An effect has support, but no credible set reaches the minimum purity.
    ImpureSets,
    /// Two credible sets of one variant each are correlated, which is a sign of wrong LD.
    CorrelatedSingletons,
    /// The solver did not converge.
    NoConvergence,
    /// The fit that `coloc` was given fails LD quality control.
    LdQcFailure,
    /// A GWAS has a credible set here, but part of it is outside the window.
    SetsBeyondWindow,
    /// The message of the condition that skipped the locus, or of the solver's error.
    Other(String),
    /// The sampler stopped before its Monte Carlo error was within the tolerance.
    MonteCarloError,
}

impl Reason {
    /// The reason that is written as `text`.
    pub fn from_text(text: &str) -> Self {
        let known = [
            Self::NoSignal,
            Self::ImpureSets,
            Self::CorrelatedSingletons,
            Self::NoConvergence,
            Self::LdQcFailure,
            Self::SetsBeyondWindow,
            Self::MonteCarloError,
        ];
        let found = known.into_iter().find(|reason| reason.as_str() == text);
        found.unwrap_or_else(|| Self::Other(text.into()))
    }

    /// The value in `loci.tsv`.
    pub fn as_str(&self) -> &str {
        match self {
            Self::NoSignal => "no signal",
            Self::ImpureSets => "impure sets",
            Self::CorrelatedSingletons => "correlated one-variant sets",
            Self::NoConvergence => "no convergence",
            Self::LdQcFailure => "its LD does not fit its statistics",
            Self::SetsBeyondWindow => "its credible sets extend beyond the window",
            Self::Other(message) => message,
            Self::MonteCarloError => "Monte Carlo error above the tolerance",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documented_reasons_parse_to_their_variants() {
        let texts = ["no signal", "impure sets", "correlated one-variant sets", "no overlap"];
        let expected = [
            Reason::NoSignal,
            Reason::ImpureSets,
            Reason::CorrelatedSingletons,
            Reason::Other("no overlap".into()),
        ];
        assert_eq!(texts.map(Reason::from_text), expected);
        assert_eq!(expected.each_ref().map(Reason::as_str), texts);
    }
}
