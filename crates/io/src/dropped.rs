//! Counts of the rows that a reader drops without failing.

use std::collections::BTreeMap;
use std::fmt;

macro_rules! drop_reasons {
    ($($variant:ident $key:literal,)*) => {
        /// Why a reader dropped a row.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum DropReason { $(#[doc = concat!("Key: `", $key, "`.")] $variant,)* }

        /// The reason's key in a [`Tally`].
        impl From<DropReason> for &'static str {
            fn from(reason: DropReason) -> Self {
                match reason { $(DropReason::$variant => $key,)* }
            }
        }
    };
}

// The keys are part of the format of `run.json`.
drop_reasons! {
    UnidentifiedVariant "no readable position or variant ID",
    Duplicate "repeats an earlier row",
    ConflictingStatistics "repeats a variant with other statistics",
    ConflictingWeight "repeats a variant with another weight",
    ConflictingPip "repeats a variant with another PIP; the larger is kept",
    ConflictingBayesFactors "repeats a variant with other Bayes factors",
    MissingPhenotype "missing phenotype",
    MissingStudy "missing study",
    MissingAllele "missing allele",
    MissingEffect "missing or unreadable effect",
    MissingPrecision "missing or unreadable standard error, z or p-value",
    MissingPip "missing or unreadable PIP",
    MissingBayesFactor "missing or unreadable Bayes factor",
    MissingWeight "missing or unreadable weight",
    MissingPositionOrId "missing position or ID",
    MissingPosition "no position",
    InvalidOddsRatio "odds ratio not above 0",
    InvalidStandardError "standard error not positive and finite",
    PValueOutOfRange "p-value outside 0 to 1",
    NonFiniteStatistic "test statistic not finite",
    NonFiniteValue "a value is not a finite number",
    EmptyInterval "covers no base, as its start equals its end",
    TooManyAlleles "more than 1,000 ALT alleles",
    NoAltAllele "no ALT allele",
    SpanningDeletion "ALT is a deletion listed at another site",
    NoGenotypeField "neither GT nor DS",
    DosageOutOfRange "a dosage is outside 0 to 2",
    MultiallelicBed "several ALT alleles, which a .bed file cannot tell apart",
    MultiallelicDosages "dosages of several ALT alleles, which PLINK 2 has yet to define",
    NegativePosition "excluded by a negative position",
}

impl fmt::Display for DropReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str((*self).into())
    }
}

/// The number of occurrences of one condition, and the location of the first.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Count {
    /// The number of occurrences.
    pub count: u64,
    /// The first occurrence, such as `line 12, column SE: "-1"`.
    pub first: String,
}

/// Adds `later` to `counts`, keeping the first occurrence of each key.
pub(crate) fn merge_counts<K: Ord>(counts: &mut BTreeMap<K, Count>, later: BTreeMap<K, Count>) {
    for (key, Count { count, first }) in later {
        counts.entry(key).or_insert(Count { count: 0, first }).count += count;
    }
}

/// Counts by reason. A reason is a [`DropReason`], or a caller's own key.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally(pub BTreeMap<&'static str, Count>);

impl Tally {
    /// Counts one occurrence. `describe` is called only for a reason's first.
    pub fn add(&mut self, reason: impl Into<&'static str>, describe: impl FnOnce() -> String) {
        let entry = self.0.entry(reason.into());
        entry.or_insert_with(|| Count { count: 0, first: describe() }).count += 1;
    }

    /// The count of one reason, if it occurred.
    pub fn get(&self, reason: impl Into<&'static str>) -> Option<&Count> {
        self.0.get(reason.into())
    }

    /// Adds the counts of a later part of the same file.
    pub fn merge(&mut self, later: Self) {
        merge_counts(&mut self.0, later.0);
    }

    /// The sum of all counts.
    pub fn total(&self) -> u64 {
        self.0.values().map(|entry| entry.count).sum()
    }
}
