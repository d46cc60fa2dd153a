//! The figure of fits in memory.

use locuskit_io::columns::parse_variant_id;
use locuskit_pipeline::report::pip_plot;
use pyo3::prelude::*;

use crate::posterior::PyPosterior;

/// An SVG of the named fits' PIPs and credible sets. The x axis is `positions`; or else the
/// positions in the variants' `ids`, if all have one on one chromosome; or else their indices.
#[pyfunction]
pub fn plot(
    fits: Vec<(String, PyPosterior<'_>)>,
    positions: Option<Vec<u32>>,
    ids: Vec<String>,
) -> PyResult<String> {
    let posteriors =
        fits.iter().map(|(_, fit)| fit.to_posterior()).collect::<PyResult<Vec<_>>>()?;
    let named: Vec<_> = fits.iter().map(|(name, _)| name.as_str()).zip(&posteriors).collect();
    let variants: Vec<_> = ids.iter().map(|id| parse_variant_id(id)).collect();
    let have_positions = variants.iter().all(|v| v.has_position() && v.chrom == variants[0].chrom);
    let parsed = have_positions.then(|| variants.iter().map(|variant| variant.pos).collect());
    Ok(pip_plot(&named, positions.or(parsed).as_deref()))
}
