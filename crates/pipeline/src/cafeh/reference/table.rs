//! The reference's `cafeh.<mode>.results`: a row for each study and variant.

use std::path::Path;

use locuskit_cafeh::Fit;
use locuskit_io::output::TsvWriter;

use super::effects::compute_conditional_effects;
use super::inputs::MatrixLocus;
use crate::Result;
use crate::cafeh::solver::ModelFit;

const COLUMNS: [&str; 11] = [
    "",
    "variant_id",
    "study",
    "pip",
    "top_component",
    "alpha",
    "rank",
    "p_active",
    "pi",
    "effect",
    "effect_var",
];

/// A variant's rank in the component that gives it the largest probability.
#[derive(Clone, Copy)]
struct TopComponent {
    component: usize,
    probability: f64,
    /// The number of variants that are more probable, and their total probability.
    rank: usize,
    mass_above: f64,
}

fn find_top_components(fit: &Fit, variant_count: usize) -> Vec<Option<TopComponent>> {
    let mut tops: Vec<Option<TopComponent>> = vec![None; variant_count];
    for (component, alpha) in fit.components.iter().map(|component| &component.alpha).enumerate() {
        let mut order: Vec<usize> = (0..variant_count).collect();
        order.sort_by(|&a, &b| alpha[b].total_cmp(&alpha[a]));
        let mut mass_above = 0.0;
        for (rank, j) in order.into_iter().enumerate() {
            if tops[j].is_none_or(|best| alpha[j] > best.probability) {
                tops[j] = Some(TopComponent { component, probability: alpha[j], rank, mass_above });
            }
            mass_above += alpha[j];
        }
    }
    tops
}

/// A fit with no component has only its PIPs.
pub(super) fn write_results(path: &Path, locus: &MatrixLocus, model_fit: &ModelFit) -> Result<()> {
    let MatrixLocus { variant_ids, study_names, studies } = locus;
    let (fit, inputs) = (model_fit.as_fit(), studies.to_solver_inputs());
    let mut table = TsvWriter::create(path, &COLUMNS)?;
    let tops = find_top_components(fit, variant_ids.len());
    for (t, (study, posterior)) in study_names.iter().zip(&fit.posteriors).enumerate() {
        let get_standard_error = |j| studies.get_standard_error(t, j);
        let effects = compute_conditional_effects(model_fit, t, &inputs[t], get_standard_error);
        for (j, (variant, top)) in variant_ids.iter().zip(&tops).enumerate() {
            let [mean, variance] = top.map_or([f64::NAN; 2], |top| effects[[top.component, j]]);
            table.row(&[
                &(t * tops.len() + j),
                variant,
                study,
                &posterior.pip[j],
                &top.map(|top| top.component),
                &top.map(|top| top.mass_above),
                &top.map(|top| top.rank),
                &top.map(|top| fit.components[top.component].activity[t]),
                &top.map(|top| top.probability),
                &mean,
                &variance,
            ])?;
        }
    }
    Ok(table.finish()?)
}
