//! The tables that the `ems` steps write: scores, their evaluation and their explanations.

mod explanations;
mod metrics;
mod scores;

pub use self::explanations::{ExplanationWriter, PairExplanation};
pub use self::metrics::{
    DISTANCE_SCORE, EMS_SCORE, EvaluatedScore, MetricsWriter, ScoreMetrics, write_importance,
};
pub use self::scores::{ScoreFormat, ScoreWriter};
