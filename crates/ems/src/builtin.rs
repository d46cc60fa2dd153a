//! The built-in model. `MODEL_CARD.md` describes it, and `cargo xtask train-builtin` writes it.

use std::sync::LazyLock;

use locuskit_core_types::stored::Stored;

use crate::model::FoldFit;
use crate::{Model, TissueModel};

/// The name of the built-in model, and of its one tissue.
pub const BUILTIN_NAME: &str = "builtin";

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    Model::from_bytes(include_bytes!("../builtin.ems")).expect("builtin.ems is a stored model")
});

impl Model {
    /// The built-in model. It takes only gene models, of any genome build.
    pub fn builtin() -> &'static Self {
        &MODEL
    }
}

impl TissueModel {
    /// The one tissue of [`Model::builtin`].
    pub fn builtin() -> &'static Self {
        &MODEL.tissues[0].1
    }
}

/// The built-in model's one predictor.
pub(crate) fn get_builtin_fit() -> &'static FoldFit {
    &TissueModel::builtin().fits[0]
}
