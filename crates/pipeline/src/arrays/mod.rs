//! One locus from arrays in memory, with the defaults and the safeguards of the jobs on files.
//! `locuskit_coloc::arrays` does the same for colocalization.
//!
//! Arrays carry no alleles, so every effect and correlation must already count the same one.
//!
//! ```
//! use locuskit_pipeline::arrays::{self, ArrayStudies, Correlations, LdOrigin, StudyStatistics};
//! use locuskit_pipeline::{Options, finemap};
//!
//! let r = ndarray::array![[1.0, 0.6, -0.1], [0.6, 1.0, 0.0], [-0.1, 0.0, 1.0]];
//! let ld = Correlations::new(r.view(), None)?.into();
//! let origin = LdOrigin::Panel { samples: Some(500) };
//! let study = StudyStatistics { z: vec![9.0, 5.3, -0.7], n: vec![20_000.0], ld, origin };
//! let studies = ArrayStudies::from_statistics(vec![study])?;
//!
//! let settings = finemap::Settings::default();
//! let fit = arrays::finemap(&studies, 0, &settings, &Options::default(), None)?;
//! assert!(fit.posterior.pip[0] > 0.99 && fit.warnings.is_empty());
//! # Ok::<(), locuskit_pipeline::Error>(())
//! ```

mod fit;
mod genotypes;

pub use locuskit_kernels::LdOrigin;

pub use self::fit::{JointFit, StudyFit, cafeh, finemap, reweight};
pub use self::genotypes::{GenotypeTable, read_genotypes};
pub use crate::array_studies::{ArrayStudies, Correlations, StudyStatistics};
