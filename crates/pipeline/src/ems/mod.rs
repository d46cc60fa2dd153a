//! The `ems` steps: training, scoring and evaluation of the expression modifier score (Wang et al.
//! 2021).

mod annotation_check;
mod evaluate;
mod explain;
mod held_out;
mod inputs;
mod priors;
mod score;
mod tissue;
mod train;
mod trainer;

pub use locuskit_annotations::{AnnotationSources, GenePairing, TrackSpec};
use locuskit_core_types::StudyKind;
pub use locuskit_downstream::ems_tables::{ScoreFormat, ScoreMetrics};
pub use locuskit_ems::evaluate::Gain;
pub use locuskit_ems::{NO_GENE_DISTANCE, PublishedParams};
pub use locuskit_io::columns::ColumnMap;
use locuskit_results::{FitRecord, Status};

pub use self::evaluate::evaluate;
pub use self::explain::{ExplanationSummary, explain};
pub use self::inputs::FitInputs;
pub use self::priors::ModelFile;
pub use self::score::{ScoreJob, ScoreOptions, ScoreSummary, score};
pub use self::train::{TrainedStudy, train};
pub(crate) use self::trainer::EmsTrainer;
pub use self::trainer::Settings;

/// Whether a record is a QTL study's fit, on which an EMS can be trained.
fn is_fitted_qtl(record: &FitRecord) -> bool {
    record.kind == StudyKind::Qtl && record.status == Status::Ok
}

/// A score as every table stores it.
fn round_score(score: f64) -> f32 {
    locuskit_results::round_significand(score) as f32
}
