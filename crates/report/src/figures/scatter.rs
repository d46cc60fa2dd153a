//! Each variant as one point: one study against another, and a study against its LD.

use super::association::{LOG_P, create_log_p_scale, draw_dots_by_r2, draw_r2_legend};
use super::layout::draw_heading;
use crate::axes::{AxisScale, PlotArea, compute_extent};
use crate::locus::{AssociationView, Focus, StudyView};
use crate::numbers::format_probability;
use crate::palette::{FOREGROUND, GUIDE_LINE};
use crate::svg::{Font, MarkerShape, Stroke, Svg};

const PANEL_SIZE: f64 = 190.0;
/// A panel with its axes and heading.
const CELL_SIZE: (f64, f64) = (PANEL_SIZE + 66.0, PANEL_SIZE + 74.0);
const MAX_COLUMNS: usize = 3;

/// Lays out a square panel for each item, and adds the legend. `draw` receives the pixel ranges of
/// each panel.
fn draw_square_panels<T>(
    focus: &Focus<'_>,
    items: &[T],
    title: &str,
    draw: impl Fn(&mut Svg, &T, [std::ops::Range<f64>; 2]),
) -> Option<String> {
    let mut svg = Svg::default();
    for (index, item) in items.iter().enumerate() {
        let (left, top) = (
            52.0 + CELL_SIZE.0 * (index % MAX_COLUMNS) as f64,
            30.0 + CELL_SIZE.1 * (index / MAX_COLUMNS) as f64,
        );
        draw(&mut svg, item, [left..left + PANEL_SIZE, top + PANEL_SIZE..top]);
    }
    let mut width = CELL_SIZE.0 * items.len().min(MAX_COLUMNS) as f64;
    if let Some(lead) = focus.lead {
        draw_r2_legend(&mut svg, lead, (width + 2.0, 30.0));
        width += 84.0;
    }
    let height = CELL_SIZE.1 * items.len().div_ceil(MAX_COLUMNS) as f64;
    (!items.is_empty())
        .then(|| svg.finish((width, height), &format!("{title} at {}", focus.view.name())))
}

fn draw_axes(svg: &mut Svg, frame: &PlotArea, [x, y]: [&str; 2]) {
    frame.draw_x_axis(svg, &frame.x.compute_ticks(36.0), x, None);
    frame.draw_y_axis(svg, &frame.y.compute_ticks(36.0), y, 34.0);
}

/// The first study that is shown against each of the others, over the whole locus.
pub fn draw_comparison(focus: &Focus<'_>) -> Option<String> {
    let view = focus.view;
    let with_associations: Vec<(usize, &AssociationView)> = focus
        .shown
        .iter()
        .filter_map(|&index| Some((index, view.studies[index].associations.as_ref()?)))
        .collect();
    let ((first, x_associations), others) = with_associations.split_first()?;
    draw_square_panels(
        focus,
        others,
        "One study against another",
        |svg, (second, y_associations), [x, y]| {
            let get_point = |index: usize| {
                let point = (
                    f64::from(x_associations.log_p[index]),
                    f64::from(y_associations.log_p[index]),
                );
                Some(point).filter(|(x, y)| !x.is_nan() && !y.is_nan())
            };
            let peaks = (0..view.x.len())
                .filter_map(get_point)
                .fold((0.0, 0.0), |(a, b), (x, y)| (x.max(a), y.max(b)));
            let frame =
                PlotArea { x: create_log_p_scale(peaks.0, x), y: create_log_p_scale(peaks.1, y) };
            draw_dots_by_r2(svg, focus, &[x_associations, y_associations], |index| {
                get_point(index).map(|point| frame.to_pixels(point))
            });
            let [x, y] = [first, second].map(|&index| {
                format!(
                    "{}, {LOG_P}",
                    Font::PLAIN.truncate_to_width(&view.studies[index].name, 150.0)
                )
            });
            draw_axes(svg, &frame, [&x, &y]);
            let pair = view
                .pairs
                .iter()
                .find(|pair| [first, second].iter().all(|index| pair.studies.contains(index)));
            let measures = pair
                .iter()
                .flat_map(|pair| [("H4", pair.evidence.h4), ("joint model", pair.evidence.p_any)]);
            let note: Vec<String> = measures
                .filter_map(|(name, p)| Some(format!("{name} {}", format_probability(p?))))
                .collect();
            draw_heading(svg, &frame, &note.join(", "), "");
        },
    )
}

/// The studies whose LD is not from their own genotypes: those that are shown, and any with a QC
/// warning.
pub fn draw_ld_diagnostic(focus: &Focus<'_>) -> Option<String> {
    let with_warnings = focus
        .view
        .studies
        .iter()
        .enumerate()
        .filter(|(index, study)| !study.warnings.is_empty() && !focus.shown.contains(index));
    let mut studies: Vec<(&StudyView, &AssociationView)> =
        (focus.iter_studies().chain(with_warnings.map(|study| study.1)))
            .filter_map(|study| {
                Some((
                    study,
                    study
                        .associations
                        .as_ref()
                        .filter(|associations| !associations.expected_z.is_empty())?,
                ))
            })
            .collect();
    studies.sort_by_key(|(study, _)| study.warnings.is_empty());
    studies.truncate(MAX_COLUMNS.max(focus.shown.len()));
    draw_square_panels(
        focus,
        &studies,
        "The fit of the LD",
        |svg, (study, associations), [x, y]| {
            let get_point = |index: usize| {
                let point =
                    (f64::from(associations.expected_z[index]), f64::from(associations.z[index]));
                Some(point).filter(|(x, y)| !x.is_nan() && !y.is_nan())
            };
            let all = (0..associations.z.len())
                .filter_map(get_point)
                .flat_map(|(x, y)| [x.abs(), y.abs()]);
            let limit = 1.08 * compute_extent(all).map_or(0.0, |sizes| sizes.end).max(4.0);
            let [x, y] = [x, y].map(|pixels| AxisScale::linear(-limit..limit, pixels));
            let frame = PlotArea { x, y };
            frame.draw_diagonal(svg, Stroke::new(GUIDE_LINE, 1.0).dashed());
            draw_dots_by_r2(svg, focus, &[associations], |index| {
                get_point(index).map(|point| frame.to_pixels(point))
            });
            let marked = associations.discordant.iter().filter_map(|variant| {
                Some((frame.to_pixels(get_point(variant.index)?), &variant.id))
            });
            svg.draw_markers(
                marked.clone().map(|mark| mark.0),
                (MarkerShape::Square, 10.0),
                "none",
                Stroke::new(FOREGROUND, 1.0),
            );
            for ((x, y), id) in marked.take(if associations.discordant.len() > 3 { 0 } else { 3 }) {
                let is_on_left = x < frame.left() + PANEL_SIZE / 2.0;
                let (shift, font) =
                    if is_on_left { (8.0, Font::SMALL) } else { (-8.0, Font::SMALL.align_end()) };
                svg.draw_text(
                    (x + shift, y + 3.5),
                    &font.truncate_to_width(id, PANEL_SIZE / 2.0 + 20.0),
                    font,
                );
            }
            draw_axes(svg, &frame, ["z-score that the LD predicts", "Observed z-score"]);
            let fit = study.ld.as_ref().map(ToString::to_string);
            draw_heading(svg, &frame, &study.name, &fit.unwrap_or_default());
        },
    )
}
