//! Scales, and the axes of a panel.

use std::ops::Range;

use crate::numbers::{format_number, format_power_of_ten};
use crate::palette::{GRID, MUTED};
use crate::svg::{Font, PixelPoint, Stroke, Svg};
use crate::ticks::compute_linear_ticks;

const AXIS_STROKE: Stroke = Stroke::new(MUTED, 0.8);
const TICK_LENGTH: f64 = 3.5;

/// A value to mark on an axis, and its label.
pub type Tick = (f64, String);

/// A mapping from values to pixels.
#[derive(Clone)]
pub struct AxisScale {
    pub values: Range<f64>,
    pub pixels: Range<f64>,
    pub log: bool,
}

impl AxisScale {
    pub fn linear(values: Range<f64>, pixels: Range<f64>) -> Self {
        Self { values, pixels, log: false }
    }

    /// The pixel of `value`, clamped to the ends of the scale.
    pub fn to_pixels(&self, value: f64) -> f64 {
        let transform = |value: f64| if self.log { value.max(0.0).ln() } else { value };
        let (start, end) = (transform(self.values.start), transform(self.values.end));
        let fraction = ((transform(value) - start) / (end - start)).clamp(0.0, 1.0);
        self.pixels.start + fraction * (self.pixels.end - self.pixels.start)
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.values.start..=self.values.end).contains(&value)
    }

    /// Round values that are at least `gap` pixels apart.
    pub fn compute_ticks(&self, gap: f64) -> Vec<Tick> {
        let max_count = ((self.pixels.end - self.pixels.start).abs() / gap) as usize + 1;
        let Range { start, end } = self.values;
        if !(start < end && (end - start).is_finite()) {
            return Vec::new();
        }
        if self.log && end / start > 5.0 {
            return self.compute_log_ticks(max_count);
        }
        let values = compute_linear_ticks(start..end, max_count.max(2));
        let step = values.get(1).map_or(end - start, |second| second - values[0]);
        let decimals = (-(step * 1.001).log10().floor()).max(0.0) as usize;
        let label = |value: f64| match value.abs() {
            size if size < step / 1e3 => "0".into(),
            size if size >= 1e6 || decimals > 5 => format_number(value),
            _ => format!("{value:.decimals$}").replace('-', "−"),
        };
        values.into_iter().map(|value| (value, label(value))).collect()
    }

    fn compute_log_ticks(&self, max_count: usize) -> Vec<Tick> {
        let [low, high] =
            [self.values.start, self.values.end].map(|end| end.log10().floor() as i32);
        let decades = (self.values.end / self.values.start).log10();
        let digits: &[f64] =
            if 3.0 * decades < max_count as f64 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let is_plain = digits.len() > 1 || low >= -3 && high <= 4;
        let tick = |(power, digit): (i32, &f64)| {
            let value = digit * 10_f64.powi(power);
            (value, if is_plain { format_number(value) } else { format_power_of_ten(power.into()) })
        };
        let powers = (low..=high).step_by(decades as usize / max_count + 1);
        let all = powers.flat_map(|power| digits.iter().map(move |digit| (power, digit)));
        all.map(tick).filter(|tick| self.contains(tick.0)).collect()
    }
}

/// The plotting area of a panel.
#[derive(Clone)]
pub struct PlotArea {
    pub x: AxisScale,
    pub y: AxisScale,
}

impl PlotArea {
    pub fn to_pixels(&self, (x, y): PixelPoint) -> PixelPoint {
        (self.x.to_pixels(x), self.y.to_pixels(y))
    }

    pub fn left(&self) -> f64 {
        self.x.pixels.start
    }

    pub fn right(&self) -> f64 {
        self.x.pixels.end
    }

    pub fn top(&self) -> f64 {
        self.y.pixels.end
    }

    pub fn bottom(&self) -> f64 {
        self.y.pixels.start
    }

    /// Draws a horizontal line at each value of y.
    pub fn draw_horizontal_lines(
        &self,
        svg: &mut Svg,
        values: impl IntoIterator<Item = f64>,
        stroke: Stroke,
    ) {
        let pixels = values.into_iter().map(|value| self.y.to_pixels(value));
        svg.draw_lines(pixels.map(|y| [(self.left(), y), (self.right(), y)]), stroke);
    }

    /// Draws a vertical line at each value of x.
    pub fn draw_vertical_lines(
        &self,
        svg: &mut Svg,
        values: impl IntoIterator<Item = f64>,
        stroke: Stroke,
    ) {
        let pixels = values.into_iter().map(|value| self.x.to_pixels(value));
        svg.draw_lines(pixels.map(|x| [(x, self.top()), (x, self.bottom())]), stroke);
    }

    /// Draws the line on which x and y are equal.
    pub fn draw_diagonal(&self, svg: &mut Svg, stroke: Stroke) {
        let (x, y) = (&self.x.values, &self.y.values);
        let ends = [x.start.max(y.start), x.end.min(y.end)];
        if ends[0] < ends[1] {
            svg.draw_lines([ends.map(|end| self.to_pixels((end, end)))], stroke);
        }
    }

    /// Draws grid lines at the ticks of y.
    pub fn draw_grid(&self, svg: &mut Svg, ticks: &[Tick]) {
        self.draw_horizontal_lines(svg, ticks.iter().map(|tick| tick.0), Stroke::new(GRID, 0.8));
    }

    /// Draws the left axis, with its title `offset` pixels from it.
    pub fn draw_y_axis(&self, svg: &mut Svg, ticks: &[Tick], title: &str, offset: f64) {
        let left = self.left();
        let marks = ticks
            .iter()
            .map(|tick| self.y.to_pixels(tick.0))
            .map(|y| [(left - TICK_LENGTH, y), (left, y)]);
        svg.draw_lines(marks.chain([[(left, self.top()), (left, self.bottom())]]), AXIS_STROKE);
        for (value, label) in ticks {
            svg.draw_text(
                (left - TICK_LENGTH - 2.5, self.y.to_pixels(*value) + 3.5),
                label,
                Font::SMALL.align_end(),
            );
        }
        let font = Font::PLAIN.align_centre().with_rotation(-90);
        let title = font.truncate_to_width(title, self.bottom() - self.top() + 50.0);
        svg.draw_text((left - offset, self.top().midpoint(self.bottom())), &title, font);
    }

    /// Draws the bottom axis. If `rotated_height` is given, the labels are rotated and take that
    /// many pixels beneath it.
    pub fn draw_x_axis(
        &self,
        svg: &mut Svg,
        ticks: &[Tick],
        title: &str,
        rotated_height: Option<f64>,
    ) {
        let baseline = self.bottom();
        let marks = ticks
            .iter()
            .map(|tick| self.x.to_pixels(tick.0))
            .map(|x| [(x, baseline), (x, baseline + TICK_LENGTH)]);
        svg.draw_lines(
            marks.chain([[(self.left(), baseline), (self.right(), baseline)]]),
            AXIS_STROKE,
        );
        for (value, label) in ticks.iter().filter(|tick| !tick.1.is_empty()) {
            let x = self.x.to_pixels(*value);
            match rotated_height {
                Some(_) => svg.draw_text(
                    (x + 3.0, baseline + 12.0),
                    label,
                    Font::SMALL.align_end().with_rotation(-45),
                ),
                None => svg.draw_text((x, baseline + 14.5), label, Font::SMALL.align_centre()),
            }
        }
        if !title.is_empty() {
            let position = (
                self.left().midpoint(self.right()),
                baseline + 30.0 + rotated_height.unwrap_or(0.0),
            );
            let title = Font::PLAIN.truncate_to_width(title, self.right() - self.left() + 30.0);
            svg.draw_text(position, &title, Font::PLAIN.align_centre());
        }
    }
}

/// The smallest and the largest of the finite values, if there are any.
pub fn compute_extent(values: impl IntoIterator<Item = f64>) -> Option<Range<f64>> {
    let ranges = values.into_iter().filter(|value| value.is_finite()).map(|value| value..value);
    ranges.reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))
}
