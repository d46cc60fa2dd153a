//! The analyses of Arvanitis et al. (2022): signals across tissues, and their colocalization with a GWAS.

mod agreement;
mod classes;
mod constraint;
mod elements;
mod gene_sets;
mod gwas_sharing;
mod heterogeneity;
mod interaction;
mod mixed_model;
mod pairwise;
mod primary;
mod sharing;
mod similarity;
mod target_tissue;

pub use self::agreement::Agreement;
pub use self::classes::GeneClasses;
pub use self::constraint::Constraint;
pub use self::elements::Elements;
pub use self::gene_sets::GeneSets;
pub use self::gwas_sharing::GwasSharing;
pub use self::heterogeneity::AllelicHeterogeneity;
pub use self::interaction::Interaction;
pub use self::mixed_model::MixedModel;
pub use self::pairwise::Pairwise;
pub use self::primary::Primary;
pub use self::sharing::Sharing;
pub use self::target_tissue::TargetTissue;
