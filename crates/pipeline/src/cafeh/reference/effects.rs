//! Each component's effect at every variant, which only the reference's table lists.

use locuskit_kernels::Study;
use ndarray::{Array2, Axis};

use crate::cafeh::locus::compute_effect_scale;
use crate::cafeh::solver::ModelFit;

/// The mean and variance of each component's effect in the study at `index`, conditional on each
/// variant being its causal one: components × variants.
pub(super) fn compute_conditional_effects(
    model_fit: &ModelFit,
    index: usize,
    input: &Study<'_>,
    get_standard_error: impl Fn(usize) -> Option<f64>,
) -> Array2<[f64; 2]> {
    let components = &model_fit.as_fit().components;
    let shape = (components.len(), input.z.len());
    if let ModelFit::Published(model) = model_fit {
        return Array2::from_shape_fn(shape, |(k, j)| {
            model.effects(k).map(|values| values[[index, j]].into())
        });
    }
    // The default model stores only each lead variant's effect, so the others come from residuals.
    let mut explained = Array2::<f32>::zeros(shape);
    for (component, mut row) in components.iter().zip(explained.outer_iter_mut()) {
        input.ld.column(component.lead(), row.as_slice_mut().expect("standard layout"));
        row *= (component.activity[index] * component.effect[index]) as f32;
    }
    let residuals =
        ndarray::aview1(&input.compute_scores()).to_owned() - explained.sum_axis(Axis(0));
    Array2::from_shape_fn(shape, |(k, j)| {
        let scale =
            get_standard_error(j).map_or(1.0, |se| compute_effect_scale(input.z[j], se, input.n));
        [f64::from(residuals[j] + explained[[k, j]]) * scale, scale * scale]
    })
}
