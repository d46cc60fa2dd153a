//! CAFEH as published by Arvanitis et al. (2022): CAFEH-G from genotypes, CAFEH-S from statistics,
//! and, with one study, SuSiE-SS.
//!
//! ```
//! use locuskit_cafeh::ndarray::array;
//! use locuskit_cafeh::published::{PublishedCafehParams, StudyLikelihood};
//! use locuskit_cafeh::{LdMatrix, LdOrigin, Study};
//!
//! let ld = LdMatrix::new(array![[1.0, 0.5, 0.0], [0.5, 1.0, 0.0], [0.0, 0.0, 1.0]])?;
//! let liver = Study { z: &[8.0, 4.0, 0.3], n: Some(1000.0), ld: &ld, origin: LdOrigin::InSample };
//! let blood = Study { z: &[-7.0, -3.5, 0.1], ..liver };
//! let likelihoods =
//!     [StudyLikelihood::from_study(&liver, None)?, StudyLikelihood::from_study(&blood, None)?];
//!
//! let model = PublishedCafehParams::default().components(1).fit(&likelihoods, None)?;
//! assert!(model.fit.posteriors[0].pip[0] > 0.99);
//! assert!(model.shares_any_component(0, 1) && model.shares_top_component(0, 1));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod effect;
mod elbo;
mod fit;
mod individuals;
mod likelihood;
mod params;
mod residuals;
mod solver;
mod summary;

pub use individuals::IndividualData;
pub use likelihood::StudyLikelihood;
pub use params::PublishedCafehParams;
pub use summary::PublishedCafehFit;
