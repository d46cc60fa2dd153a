//! Evaluation of a score as a prior, as a ranking and as a probability.

mod gain;
mod ranking;
mod reliability;

pub use gain::{Gain, MeanEstimate, compute_gain};
pub use ranking::{LabelledRanking, PercentileBin};
pub use reliability::{Reliability, ReliabilityBin, compute_expected_causal_counts};
