//! The geometry, headings and position axis that the figures have in common.

use std::ops::Range;

use crate::axes::{AxisScale, PlotArea};
use crate::palette::MUTED;
use crate::svg::{Font, Svg};

pub const WIDTH: f64 = 780.0;
/// The height above a panel, for its heading.
pub const HEADING_HEIGHT: f64 = 27.0;
pub const LEFT: f64 = 52.0;
/// The right edge of the panels. Legends and the names of tracks are to the right of it.
pub const RIGHT: f64 = 640.0;

pub fn create_x_scale(values: Range<f64>) -> AxisScale {
    AxisScale::linear(values, LEFT..RIGHT)
}

/// Draws a panel's name and a note, above its left end.
pub fn draw_heading(svg: &mut Svg, frame: &PlotArea, name: &str, note: &str) {
    let (font, max_width) = (Font { size: 11.0, ..Font::HEADING }, frame.right() - frame.left());
    let name =
        font.truncate_to_width(name, if note.is_empty() { max_width } else { 0.5 * max_width });
    let (y, name_width) = (frame.top() - 8.0, font.measure_width(&name) + 8.0);
    svg.draw_text((frame.left(), y), &name, font);
    if !note.is_empty() {
        let note = Font::SMALL.truncate_to_width(note, max_width - name_width);
        svg.draw_text((frame.left() + name_width, y), &note, Font::SMALL.with_colour(MUTED));
    }
}

/// Draws the bottom axis: positions under `title`, or else the variants' numbers.
pub fn draw_position_axis(svg: &mut Svg, x: &AxisScale, baseline: f64, title: Option<&str>) {
    let Range { start, end } = x.values;
    let (unit, title) = match title {
        None => (1.0, "Variant".into()),
        Some(title) if end >= 1e6 && end - start >= 2e3 => (1e6, format!("{title} (Mb)")),
        Some(title) => (1e3, format!("{title} (kb)")),
    };
    let x = create_x_scale(start / unit..end / unit);
    let mut ticks = x.compute_ticks(70.0);
    ticks.retain(|tick| unit > 1.0 || tick.0.fract() == 0.0);
    PlotArea { y: AxisScale::linear(0.0..1.0, baseline..baseline), x }
        .draw_x_axis(svg, &ticks, &title, None);
}
