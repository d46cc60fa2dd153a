//! The joint model's components in each study.

use crate::locus::{ComponentActivity, ComponentView, LocusView};
use crate::numbers::format_probability;
use crate::palette::{FOREGROUND, MUTED, NEGATIVE_SHADES, POSITIVE_SHADES, WHITE};
use crate::svg::{Font, PixelPoint, Svg};

/// A component that is less active than this in every study is not drawn.
const MIN_DRAWN_ACTIVITY: f64 = 0.2;
const ROW_HEIGHT: f64 = 22.0;
/// The lowest activity of each shade.
const SHADE_THRESHOLDS: [f64; 5] = [0.0, 0.1, 0.5, 0.7, 0.9];

pub fn draw(view: &LocusView) -> Option<String> {
    let is_active = |component: &&ComponentView| {
        component.activity.iter().any(|cell| cell.probability >= MIN_DRAWN_ACTIVITY)
    };
    let components: Vec<&ComponentView> = view.components.iter().filter(is_active).collect();
    let mut studies: Vec<usize> =
        components.first()?.activity.iter().map(|cell| cell.study).collect();
    studies.sort_by_key(|&index| !view.studies[index].is_trait);
    let mut study_columns = vec![None; view.studies.len()];
    for (column, &index) in studies.iter().enumerate() {
        study_columns[index] = Some(column);
    }

    let measure_widest = |texts: &[String]| {
        texts.iter().map(|text| Font::SMALL.measure_width(text)).fold(0.0, f64::max)
    };
    let label = |c: &&ComponentView| {
        format!(
            "{}: {} ({})",
            c.number,
            Font::SMALL.truncate_to_width(&c.variant, 170.0),
            format_probability(c.alpha)
        )
    };
    let labels: Vec<String> = components.iter().map(label).collect();
    let names: Vec<String> = studies
        .iter()
        .map(|&index| Font::SMALL.truncate_to_width(&view.studies[index].name, 170.0))
        .collect();
    let has_numbers = studies.len() <= 12;
    let width = if has_numbers { 52.0 } else { 16.0 };
    let rotated_height =
        if measure_widest(&names) > width - 4.0 { 0.87 * measure_widest(&names) } else { 0.0 };
    let (left, top) = (measure_widest(&labels).max(130.0) + 18.0, 26.0 + rotated_height);

    let mut svg = Svg::default();
    svg.draw_text(
        (left - 8.0, top - 7.0),
        "Component: likeliest variant",
        Font::SMALL.align_end().with_colour(MUTED),
    );
    for (column, name) in names.iter().enumerate() {
        let font = if rotated_height > 0.0 {
            Font::SMALL.with_rotation(-60)
        } else {
            Font::SMALL.align_centre()
        };
        let bold = view.studies[studies[column]].is_trait;
        svg.draw_text(
            (left + width * (column as f64 + 0.5), top - 7.0),
            name,
            Font { bold, ..font },
        );
    }
    let mut cells: [[Vec<[PixelPoint; 2]>; SHADE_THRESHOLDS.len()]; 2] = Default::default();
    let mut texts = Svg::default();
    for (row, (component, label)) in components.iter().zip(&labels).enumerate() {
        let y = top + ROW_HEIGHT * row as f64;
        svg.draw_text((left - 8.0, y + 14.0), label, Font::SMALL.align_end());
        for &ComponentActivity { study, probability: activity, effect } in &component.activity {
            let Some(column) = study_columns[study] else { continue };
            let (x, shade) = (
                left + width * column as f64,
                SHADE_THRESHOLDS.partition_point(|&threshold| threshold <= activity).max(1) - 1,
            );
            cells[usize::from(effect < 0.0)][shade]
                .push([(x, y), (x + width - 1.0, y + ROW_HEIGHT - 1.0)]);
            if has_numbers {
                let font = Font::SMALL.align_centre().with_colour(
                    if shade == SHADE_THRESHOLDS.len() - 1 { WHITE } else { FOREGROUND },
                );
                texts.draw_text((x + width / 2.0, y + 14.0), &format_probability(activity), font);
            }
        }
    }
    for (cells, colours) in cells.into_iter().zip([POSITIVE_SHADES, NEGATIVE_SHADES]) {
        for (cells, colour) in cells.into_iter().zip(colours) {
            svg.draw_boxes(cells, colour);
        }
    }
    svg.append(texts);

    let bottom = top + ROW_HEIGHT * components.len() as f64 + 14.0;
    for (row, (name, colours)) in
        [("ALT allele raises", POSITIVE_SHADES), ("ALT allele lowers", NEGATIVE_SHADES)]
            .into_iter()
            .enumerate()
    {
        let y = bottom + 11.0 * row as f64;
        svg.draw_text((left - 8.0, y + 8.5), name, Font::SMALL.align_end().with_colour(MUTED));
        for (shade, colour) in colours.into_iter().enumerate() {
            let x = left + 24.0 * shade as f64;
            svg.draw_boxes([[(x, y), (x + 23.0, y + 10.0)]], colour);
        }
    }
    let muted = Font::SMALL.with_colour(MUTED);
    for (shade, threshold) in SHADE_THRESHOLDS.into_iter().chain([1.0]).enumerate() {
        svg.draw_text(
            (left + 24.0 * shade as f64, bottom + 33.0),
            &threshold.to_string(),
            muted.align_centre(),
        );
    }
    svg.draw_text((left - 8.0, bottom + 33.0), "Probability that it is active", muted.align_end());
    let right = left + (width * studies.len() as f64 + 0.58 * rotated_height).max(124.0) + 10.0;
    Some(
        svg.finish(
            (right, bottom + 42.0),
            &format!("The activity of components at {}", view.name()),
        ),
    )
}
