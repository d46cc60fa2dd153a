//! LD quality control: whether a study's z-scores could have come from its LD.
//!
//! Every solver takes a [`SolverInput`]. Given a [`Study`](crate::Study) of summary statistics, it
//! screens the study before the fit: it excludes the [discordant variants](discordant_variants),
//! treats in-sample LD that was rounded to two decimals as a panel's, and
//! [corrects](crate::noise_model) the z-scores. A study with
//! [`LdOrigin::OwnGenotypes`](crate::LdOrigin::OwnGenotypes) needs no screening and gets none.
//!
//! To read the excluded variants and the verdict, or to screen once for several fits, create the
//! [`LdQc`] and pass its [`ScreenedStudy`] to the solvers, which do not screen that again.
//!
//! ```
//! use locuskit_kernels::ld_qc::{LdQc, LdVerdict};
//! use locuskit_kernels::{LdMatrix, LdOrigin, Study};
//!
//! // Four close proxies, the third with its alleles swapped.
//! let r = ndarray::Array2::from_shape_fn((4, 4), |(i, j)| if i == j { 1.0 } else { 0.95 });
//! let (z, ld) = ([12.0, 11.5, -11.3, 11.4], LdMatrix::new(r)?);
//! let qc = LdQc::new(&Study { z: &z, n: Some(1e4), ld: &ld, origin: LdOrigin::InSample });
//!
//! assert!(qc.screen().z[2].is_nan());
//! let report = qc.get_report().expect("the study has summary statistics");
//! assert_eq!((&report.discordant[..], report.verdict), (&[2][..], LdVerdict::Discordant));
//! # Ok::<(), locuskit_kernels::Error>(())
//! ```

mod discordance;
mod mismatch;
mod rounding;
mod screening;
mod spectrum;
mod verdict;

pub use locuskit_core_types::LdVerdict;

pub use self::discordance::{DiscordantVariant, discordant_variants};
pub use self::mismatch::{estimate_mismatch_in_blocks, mismatch};
pub use self::screening::{LdQc, LdQcReport, ScreenedStudy, SolverInput};
