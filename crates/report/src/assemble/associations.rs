//! `plots.parquet`: each study's associations, and the LD of the lead variants.

use std::collections::BTreeSet;
use std::f64::consts::LN_10;
use std::sync::LazyLock;

use locuskit_core_types::Region;
use locuskit_numeric::tails::log_chi_square_1;
use locuskit_results::FitView;
use locuskit_results::plots::{
    LeadLd, LocusPlots, PlottedVariant, QuantizedR2, QuantizedZ, StudyAssociations,
};

use super::builder::ViewBuilder;
use crate::locus::{AssociationView, LeadView};

/// −log₁₀ of the two-sided p-value of `z`.
fn compute_log_p(z: f64) -> f32 {
    (-log_chi_square_1(z * z) / LN_10) as f32
}

/// [`compute_log_p`] of a stored z-score. Nearly all are small, and are looked up in a table.
fn look_up_log_p(z: QuantizedZ) -> f32 {
    const TABULATED_STEPS: i32 = 256;
    static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let z_scores = (0..TABULATED_STEPS).map(|steps| QuantizedZ::from_steps(Some(steps)));
        z_scores.map(|z| compute_log_p(z.to_f32().into())).collect()
    });
    let Some(steps) = z.to_steps() else { return f32::NAN };
    TABLE
        .get(steps.unsigned_abs() as usize)
        .copied()
        .unwrap_or_else(|| compute_log_p(z.to_f32().into()))
}

/// For each plotted variant, its x and the number of preceding variants with the same x.
fn list_sites(plots: &LocusPlots) -> Vec<(u32, u32)> {
    let repeat_counts = plots.x_deltas.iter().scan(0, |count, &delta| {
        *count = if delta == 0 { *count + 1 } else { 0 };
        Some(*count)
    });
    plots.iter_x().zip(repeat_counts).collect()
}

/// Merges the rows of one locus, since `coloc` on files writes one for each tissue. Rows without
/// positions cannot be merged, and the first is used.
pub fn merge_plots(mut rows: Vec<LocusPlots>) -> Option<LocusPlots> {
    let chrom = rows.first()?.chrom.clone();
    rows.retain(|row| row.chrom == chrom);
    if rows.len() == 1 || chrom.is_none() {
        return Some(rows.swap_remove(0));
    }
    let sites = Vec::from_iter(BTreeSet::from_iter(rows.iter().flat_map(list_sites)));
    let x_deltas = LocusPlots::encode_deltas(sites.iter().map(|&(x, _)| x));
    let mut merged = LocusPlots { chrom, x_deltas, ..LocusPlots::default() };
    for row in rows {
        let indices: Vec<usize> = list_sites(&row)
            .iter()
            .map(|site| sites.partition_point(|other| other < site))
            .collect();
        let reindex =
            |variant: PlottedVariant| PlottedVariant { index: indices[variant.index], ..variant };
        merged.variant_count = merged.variant_count.max(row.variant_count);
        for lead in row.leads {
            let r2 = vec![QuantizedR2::MISSING; sites.len()];
            merged.leads.push(LeadLd { variant: reindex(lead.variant), r2 });
        }
        for StudyAssociations { study, z, top, top_z, .. } in row.studies {
            let target = match merged.studies.iter().position(|other| other.study == study) {
                Some(index) => &mut merged.studies[index],
                None => merged.studies.push_mut(StudyAssociations {
                    study,
                    z: vec![QuantizedZ::MISSING; sites.len()],
                    top: reindex(top),
                    top_z,
                    ..StudyAssociations::default()
                }),
            };
            for (&index, z) in indices.iter().zip(z).filter(|(_, z)| *z != QuantizedZ::MISSING) {
                target.z[index] = z;
            }
        }
    }
    Some(merged)
}

/// Adds the plotted variants, their LD and each study's associations. With `uses_stored_pips`, the
/// PIPs in `plots` become the fit alone of each study that has a reweighted one.
pub fn add_associations(builder: &mut ViewBuilder<'_>, plots: LocusPlots, uses_stored_pips: bool) {
    let view = &mut builder.view;
    (view.x, view.variant_count) = (plots.iter_x().collect(), plots.variant_count);
    if let (None, Some(chrom), &[start, .., end]) = (&view.locus.window, plots.chrom, &view.x[..]) {
        view.locus.window = Some(Region { chrom, start, end });
    }
    let to_lead = |LeadLd { variant, r2 }| LeadView {
        variant,
        r2: r2.into_iter().map(QuantizedR2::to_f32).collect(),
    };
    view.leads = plots.leads.into_iter().map(to_lead).collect();
    for stored in plots.studies {
        let study_id = builder.index.study_ids.find(&stored.study);
        let Some(index) = study_id.and_then(|id| builder.study_indices[id as usize]) else {
            continue;
        };
        // Quantization must not raise another variant above the strongest.
        let peak = compute_log_p(stored.top_z);
        let cap = |log_p: f32| if log_p > peak { peak } else { log_p };
        let mut log_p: Vec<f32> = stored.z.iter().map(|&z| cap(look_up_log_p(z))).collect();
        log_p[stored.top.index] = peak;
        let study = &mut view.studies[index];
        study.associations = Some(AssociationView {
            z: stored.z.into_iter().map(QuantizedZ::to_f32).collect(),
            log_p,
            top: stored.top,
            expected_z: stored.expected_z.into_iter().map(QuantizedZ::to_f32).collect(),
            discordant: stored.discordant,
        });
        if uses_stored_pips && study.informed.is_some() {
            let pips =
                stored.pips.iter().map(|&(x, pip)| view.fit_variants.push(x, "", pip)).collect();
            study.alone = Some(FitView { pips, ..FitView::default() });
        }
    }
}
