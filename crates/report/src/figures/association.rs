//! Variants coloured by their LD with the lead, and a study's associations along the chromosome.

use rustc_hash::FxHashSet;

use super::layout::draw_heading;
use crate::axes::{AxisScale, PlotArea};
use crate::locus::{AssociationView, Focus, LeadView, StudyView};
use crate::numbers::format_p_value;
use crate::palette::{FOREGROUND, GUIDE_LINE, LEAD, MUTED, R2_CLASSES, TRACK, UNKNOWN_R2, WHITE};
use crate::svg::{Font, MarkerShape, PixelPoint, Stroke, Svg};

pub const LOG_P: &str = "−log₁₀ p";
/// −log₁₀ 5e-8.
const GENOME_WIDE_LOG_P: f64 = 7.301;
/// A panel has tooltips for at most this many variants, of those with at least this −log₁₀ p.
const MAX_TOOLTIPS: usize = 25;
const MIN_TOOLTIP_LOG_P: f32 = 4.0;
const LEAD_MARKER: (MarkerShape, f64) = (MarkerShape::Diamond, 11.0);

fn has_ld(lead: &LeadView) -> bool {
    !lead.r2[lead.variant.index].is_nan()
}

fn add_tooltips(
    svg: &mut Svg,
    focus: &Focus<'_>,
    studies: &[&AssociationView],
    locate: &impl Fn(usize) -> Option<PixelPoint>,
) {
    let view = focus.view;
    let mut notable = Vec::from_iter(focus.lead.map(|lead| (f32::INFINITY, lead.variant.index)));
    for study in studies {
        for (index, &log_p) in study.log_p.iter().enumerate() {
            if log_p >= MIN_TOOLTIP_LOG_P || index == study.top.index {
                notable.push((log_p, index));
            }
        }
    }
    notable.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let mut seen = FxHashSet::default();
    let points = notable.into_iter().filter(|&(_, index)| seen.insert(index));
    let points = points.filter_map(|(_, index)| Some((index, locate(index)?)));
    svg.add_tooltips(points.take(MAX_TOOLTIPS).map(|(index, point)| {
        let mut parts = Vec::from_iter(view.find_id(index).map(String::from));
        parts.push(view.format_position(view.x[index]));
        let p_values = studies.iter().map(|study| format_p_value(study.log_p[index].into()));
        parts.push(format!("p {}", Vec::from_iter(p_values).join(" and ")));
        let r2 = focus.lead.map(|lead| lead.r2[index]).filter(|r2| !r2.is_nan());
        parts.extend(r2.map(|r2| format!("r² {r2:.2}")));
        (point, parts.join(", "))
    }));
}

/// Draws each plotted variant for whose index `locate` returns a point. Higher r² is drawn on top.
/// The variants with the smallest p-values in `studies` get tooltips.
pub fn draw_dots_by_r2(
    svg: &mut Svg,
    focus: &Focus<'_>,
    studies: &[&AssociationView],
    locate: impl Fn(usize) -> Option<PixelPoint>,
) {
    add_tooltips(svg, focus, studies, &locate);
    let mut classes: [Vec<PixelPoint>; R2_CLASSES.len() + 1] = Default::default();
    let linked = focus.lead.filter(|lead| has_ld(lead));
    for (index, point) in (0..focus.view.x.len()).filter_map(|index| Some((index, locate(index)?)))
    {
        let r2 = linked.map_or(0.0, |lead| lead.r2[index]);
        let class =
            if r2.is_nan() { 0 } else { 1 + ((r2 * 5.001) as usize).min(R2_CLASSES.len() - 1) };
        classes[class].push(point);
    }
    let has_colours = linked.is_some();
    let [unknown, unlinked, linked @ ..] = classes;
    // Grey dots on one pixel cannot be told apart, and most dots are grey.
    let round_to_pixels =
        |dots: Vec<PixelPoint>| dots.into_iter().map(|(x, y)| (x.round(), y.round()));
    svg.draw_dots(round_to_pixels(unknown), 4.0, UNKNOWN_R2);
    svg.draw_dots(round_to_pixels(unlinked), 4.0, if has_colours { R2_CLASSES[0] } else { TRACK });
    for (dots, colour) in linked.into_iter().zip(&R2_CLASSES[1..]) {
        svg.draw_dots(dots.iter().copied(), 6.0, WHITE);
        svg.draw_dots(dots, 5.0, colour);
    }
    if let Some(point) = focus.lead.and_then(|lead| locate(lead.variant.index)) {
        svg.draw_markers([point], LEAD_MARKER, LEAD, Stroke::new(WHITE, 0.8));
    }
}

/// Draws the legend of those colours, from its top left corner.
pub fn draw_r2_legend(svg: &mut Svg, lead: &LeadView, (left, top): PixelPoint) {
    svg.draw_markers([(left + 5.0, top + 5.0)], LEAD_MARKER, LEAD, Stroke::new(WHITE, 0.8));
    svg.draw_text((left + 15.0, top + 8.5), "Lead variant", Font::SMALL);
    if !has_ld(lead) {
        return;
    }
    svg.draw_text((left, top + 25.0), "r² with the lead", Font::SMALL.with_colour(MUTED));
    let classes = ["0.8 to 1", "0.6 to 0.8", "0.4 to 0.6", "0.2 to 0.4", "under 0.2"];
    let unknown = lead.r2.iter().any(|r2| r2.is_nan()).then_some(("unknown", UNKNOWN_R2));
    for (row, (name, colour)) in
        classes.into_iter().zip(R2_CLASSES.into_iter().rev()).chain(unknown).enumerate()
    {
        let y = top + 35.0 + 12.5 * row as f64;
        svg.draw_dots([(left + 5.0, y)], 7.0, colour);
        svg.draw_text((left + 15.0, y + 3.5), name, Font::SMALL);
    }
}

/// A scale of −log₁₀ p that includes `peak`. It reaches at least 8, so that noise does not look
/// like a signal.
pub fn create_log_p_scale(peak: f64, pixels: std::ops::Range<f64>) -> AxisScale {
    AxisScale::linear(0.0..(1.08 * peak).clamp(8.0, f64::MAX), pixels)
}

/// Draws one study's panel, between two values of y.
pub fn draw_association_panel(
    svg: &mut Svg,
    focus: &Focus<'_>,
    (study, associations): (&StudyView, &AssociationView),
    x: &AxisScale,
    [top, bottom]: [f64; 2],
) {
    let point =
        |index: usize| (f64::from(focus.view.x[index]), f64::from(associations.log_p[index]));
    let get_visible_point = |index: usize| {
        Some(point(index)).filter(|(position, y)| x.contains(*position) && !y.is_nan())
    };
    let peak = (0..associations.z.len())
        .filter_map(get_visible_point)
        .map(|point| point.1)
        .fold(0.0, f64::max);
    let frame = PlotArea { x: x.clone(), y: create_log_p_scale(peak, bottom..top) };
    if study.is_trait {
        frame.draw_horizontal_lines(
            svg,
            [GENOME_WIDE_LOG_P],
            Stroke::new(GUIDE_LINE, 0.8).dashed(),
        );
    }
    draw_dots_by_r2(svg, focus, &[associations], |index| {
        get_visible_point(index).map(|point| frame.to_pixels(point))
    });
    let discordant =
        associations.discordant.iter().filter_map(|variant| get_visible_point(variant.index));
    svg.draw_markers(
        discordant.map(|p| frame.to_pixels(p)),
        (MarkerShape::Square, 10.0),
        "none",
        Stroke::new(FOREGROUND, 1.0),
    );
    frame.draw_y_axis(svg, &frame.y.compute_ticks(24.0), LOG_P, 34.0);
    svg.draw_line((frame.left(), bottom), (frame.right(), bottom), Stroke::new(GUIDE_LINE, 0.8));

    let mut notes = Vec::new();
    if study.fails_qc() {
        notes.push("fit not to be trusted".to_owned());
    }
    if !associations.discordant.is_empty() {
        notes.push("□ contradicts the LD".into());
    }
    let (top_x, _) = point(associations.top.index);
    if !x.contains(top_x) && associations.get_peak() >= GENOME_WIDE_LOG_P {
        let side = if top_x < x.values.start { "left" } else { "right" };
        notes.push(format!(
            "stronger peak off to the {side}, p = {}",
            format_p_value(associations.get_peak())
        ));
    }
    draw_heading(svg, &frame, &study.name, &notes.join("; "));
}
