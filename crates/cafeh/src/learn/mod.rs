//! Empirical Bayes across loci: gather statistics at each locus, pool them, then fit each locus.

mod counts;
mod estimation;
pub(crate) mod statistics;
mod version_1;

use locuskit_core_types::stored::{self, Stored, StoredError};
use serde::{Deserialize, Deserializer, Serialize};

use self::counts::Counts;
use self::statistics::LocusDraws;
use crate::noise::{NoiseSample, PooledNoise};
use crate::{Hyperparameters, Rates};

/// What one locus says about how studies share signals and noise. It holds nothing by variant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocusStatistics {
    #[serde(deserialize_with = "deserialize_any_version::<_, _, version_1::SharingSample>")]
    pub(crate) sharing: SharingEvidence,
    pub(crate) noise: NoiseSample,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SharingEvidence {
    Draws(LocusDraws),
    /// Expected counts, which is what format version 1 can supply.
    Counts(Box<Counts>),
}

/// The hyperparameters, and how the studies' noise is correlated. The default is the fixed prior
/// for a single locus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learned {
    #[serde(deserialize_with = "deserialize_any_version::<_, _, version_1::SharingPrior>")]
    sharing: LearnedSharing,
    pub(crate) noise: PooledNoise,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct LearnedSharing {
    hyperparameters: Hyperparameters,
    /// The rates that a prior of format version 1 had, for 0, 1 and more studies of each kind.
    stored_rates: Option<Box<[[Rates; 3]; 3]>>,
}

/// Reads the current form of a field or, from a self-describing format, that of format version 1.
fn deserialize_any_version<'de, D, Current, Old>(deserializer: D) -> Result<Current, D::Error>
where
    D: Deserializer<'de>,
    Current: Deserialize<'de>,
    Old: Deserialize<'de> + Into<Current>,
{
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Versioned<Current, Old> {
        Current(Current),
        Old(Old),
    }
    if !deserializer.is_human_readable() {
        return Current::deserialize(deserializer);
    }
    Ok(match Versioned::<Current, Old>::deserialize(deserializer)? {
        Versioned::Current(value) => value,
        Versioned::Old(value) => value.into(),
    })
}

impl Learned {
    /// Pools the statistics that [`Cafeh::gather`](crate::Cafeh::gather) gave. The same loci in
    /// the same order give the same answer, wherever each was gathered.
    pub fn from_loci(loci: &[LocusStatistics]) -> Self {
        let (mut draws, mut counts) = (Vec::new(), Counts::default());
        for locus in loci {
            match &locus.sharing {
                SharingEvidence::Draws(locus) => draws.push(locus),
                SharingEvidence::Counts(locus) => counts.add_root_counts(locus),
            }
        }
        let noise = PooledNoise::from_samples(loci.iter().map(|locus| &locus.noise));
        let learned = Self { noise, ..Self::default() };
        // A single locus would be judged by a prior that it had set itself.
        if loci.len() < 2 {
            return learned;
        }
        learned.with_hyperparameters(estimation::estimate_hyperparameters(
            &draws,
            &counts,
            loci.len(),
        ))
    }

    /// Every hyperparameter.
    pub fn hyperparameters(&self) -> &Hyperparameters {
        &self.sharing.hyperparameters
    }

    /// Replaces the hyperparameters, and keeps the noise correlation.
    pub fn with_hyperparameters(self, hyperparameters: Hyperparameters) -> Self {
        Self { sharing: LearnedSharing { hyperparameters, stored_rates: None }, ..self }
    }

    /// The expected numbers of signals at a locus with so many studies of each kind.
    pub fn rates(&self, qtl_studies: usize, gwas: usize) -> Rates {
        match &self.sharing.stored_rates {
            Some(rates) => rates[qtl_studies.min(2)][gwas.min(2)],
            None => self.hyperparameters().compute_rates(qtl_studies, gwas),
        }
    }

    /// The usual correlation of two studies' noise, by their [IDs](crate::Studies::ids).
    pub fn noise_correlation(&self, first: usize, second: usize) -> f64 {
        if first == second { 1.0 } else { self.noise.get_correlation(first, second) }
    }
}

impl Stored for LocusStatistics {
    const KIND: &'static str = "cafeh-locus";
    const VERSION: u32 = 2;

    fn migrate(_version: u32, body: &[u8]) -> Result<Self, StoredError> {
        let (sharing, noise): (version_1::SharingSample, _) = stored::decode(body)?;
        Ok(Self { sharing: sharing.into(), noise })
    }
}

impl Stored for Learned {
    const KIND: &'static str = "cafeh-learned";
    const VERSION: u32 = 2;

    fn migrate(_version: u32, body: &[u8]) -> Result<Self, StoredError> {
        let (sharing, noise): (version_1::SharingPrior, _) = stored::decode(body)?;
        Ok(Self { sharing: sharing.into(), noise })
    }
}
