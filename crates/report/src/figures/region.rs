//! The figure along the chromosome: associations, PIPs, genes and tracks on one axis.

use super::layout::{HEADING_HEIGHT, LEFT, RIGHT, WIDTH, create_x_scale, draw_position_axis};
use super::pips::PipPanel;
use super::{association, landscape};
use crate::locus::{Focus, StudyView};
use crate::palette::{LEAD, LEAD_LINE, MUTED};
use crate::svg::{Font, Stroke, Svg};

const PIP_HEIGHT: f64 = 50.0;

fn select_pip_panels<'a>(focus: &Focus<'a>) -> Vec<PipPanel<'a>> {
    let variants = &focus.view.fit_variants;
    let create_panel = |study: &'a StudyView| {
        let (fit, before) =
            (study.get_primary_fit()?, study.informed.as_ref().and(study.alone.as_ref()));
        let note = match (&study.informed, &study.alone) {
            (Some(_), _) => "fine-mapped, with the prior",
            (None, Some(_)) => "fine-mapped alone",
            (None, None) => "in the joint fit",
        };
        Some(PipPanel { study: &study.name, note, variants, fit, before })
    };
    let mut panels: Vec<PipPanel<'a>> = focus.iter_studies().filter_map(create_panel).collect();
    // A study without a credible set or a notable PIP needs no panel: its association plot shows
    // that.
    if panels.iter().any(|panel| !panel.fit.sets.is_empty()) {
        panels.retain(|panel| {
            !panel.fit.sets.is_empty() || panel.fit.pips.iter().any(|entry| entry.pip >= 0.05)
        });
    } else {
        panels.truncate(if focus.view.x.is_empty() { panels.len() } else { 2 });
    }
    let first =
        focus.iter_studies().next().filter(|study| study.alone.is_some() && focus.shown.len() > 1);
    let joint = first.and_then(|study| Some((study, study.joint.as_ref()?)));
    panels.extend(joint.filter(|(_, fit)| !fit.sets.is_empty()).map(|(study, fit)| PipPanel {
        study: &study.name,
        note: "in the joint fit of all studies",
        variants,
        fit,
        before: None,
    }));
    panels
}

pub fn draw(focus: &Focus<'_>) -> Option<String> {
    let (view, x, panels) =
        (focus.view, create_x_scale(focus.range.clone()), select_pip_panels(focus));
    let association_count = focus.iter_associations().count();
    if association_count == 0 && panels.is_empty() {
        return None;
    }
    let (mut svg, mut bottom) = (Svg::default(), 26.0);
    let title = Font { size: 14.0, italic: view.locus.name.is_some(), ..Font::HEADING };
    svg.draw_text((10.0, 19.0), &title.truncate_to_width(view.name(), WIDTH - 20.0), title);
    let mut allocate_band = |height: f64| {
        bottom += HEADING_HEIGHT + height;
        [bottom - height, bottom]
    };
    let association_bands: Vec<_> = (0..association_count)
        .map(|_| allocate_band(if association_count > 2 { 84.0 } else { 112.0 }))
        .collect();
    let pip_bands: Vec<_> = panels.iter().map(|_| allocate_band(PIP_HEIGHT)).collect();

    let lead = focus.lead.zip(focus.get_lead_x()).filter(|(_, position)| x.contains(*position));
    let draw_lead_line = |svg: &mut Svg, [top, bottom]: [f64; 2]| {
        if let Some((_, position)) = lead {
            svg.draw_line(
                (x.to_pixels(position), top),
                (x.to_pixels(position), bottom),
                Stroke::new(LEAD_LINE, 1.0),
            );
        }
    };
    for &band in association_bands.iter().chain(&pip_bands) {
        draw_lead_line(&mut svg, band);
    }
    for (associations, &band) in focus.iter_associations().zip(&association_bands) {
        association::draw_association_panel(&mut svg, focus, associations, &x, band);
    }
    for (panel, band) in panels.iter().zip(pip_bands) {
        panel.draw(&mut svg, &x, band);
    }
    if let (Some(lead), Some([top, _])) = (focus.lead, association_bands.first()) {
        association::draw_r2_legend(&mut svg, lead, (RIGHT + 16.0, top - 14.0));
    }
    if let Some((lead, position)) = lead {
        // Above the first panel's heading, and clear of the title.
        let font = Font::PLAIN.align_centre().with_colour(LEAD);
        let id = font.truncate_to_width(&lead.variant.id, 260.0);
        let half = font.measure_width(&id) / 2.0;
        svg.draw_text((x.to_pixels(position).max(LEFT + half), 33.0), &id, font);
    }

    let mut footer = Svg::default();
    let start = bottom + 8.0;
    if view.has_positions {
        bottom = landscape::draw_genes(&mut footer, view, &x, start);
        bottom = landscape::draw_tracks(&mut footer, view, &x, bottom, WIDTH - RIGHT - 10.0);
    }
    draw_lead_line(&mut svg, [start, bottom.max(start)]);
    svg.append(footer);
    let baseline = if bottom > start { bottom + 4.0 } else { start - 8.0 };
    let chrom = view
        .locus
        .window
        .as_ref()
        .map(|window| format!("Chromosome {}", window.chrom.canonical_name()));
    draw_position_axis(
        &mut svg,
        &x,
        baseline,
        view.has_positions.then(|| chrom.as_deref().unwrap_or("Position")),
    );
    if association_count > 0 && view.x.len() < view.variant_count {
        let note = "Points with p > 10⁻⁴ are thinned";
        svg.draw_text(
            (WIDTH - 6.0, baseline + 30.0),
            note,
            Font { size: 9.0, ..Font::SMALL.align_end().with_colour(MUTED) },
        );
    }
    Some(svg.finish((WIDTH, baseline + 40.0), &format!("Associations and PIPs at {}", view.name())))
}
