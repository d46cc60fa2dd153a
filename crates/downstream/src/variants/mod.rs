//! The analyses of Wang et al. (2021): what marks a causal variant, and what a prior changes.

mod bins;
mod features;
mod pip_bins;
mod prior_change;
mod score_bins;
mod specific;
mod tf;

pub use self::features::FeatureEnrichment;
pub use self::pip_bins::PipBins;
pub use self::prior_change::PriorChange;
pub use self::score_bins::ScoreBins;
pub use self::specific::SpecificEqtls;
pub use self::tf::TranscriptionFactors;
