//! The layout and marks of a chart.

use std::ops::Range;

use super::{AxisOptions, Chart, Panel, Series, SeriesKind};
use crate::axes::{AxisScale, PlotArea, Tick, compute_extent};
use crate::palette::{self, FOREGROUND, GUIDE_LINE, WHITE};
use crate::svg::{Font, MarkerShape, PixelPoint, Stroke, Svg};

/// The fraction of a category's width that its bars fill.
const BAR_FILL_FRACTION: f64 = 0.76;
/// From this many points, a series is drawn as small dots.
const MIN_POINTS_AS_DOTS: usize = 150;
const LEGEND_ROW_HEIGHT: f64 = 15.0;
const GUIDE_STROKE: Stroke = Stroke::new(GUIDE_LINE, 1.0).dashed();

pub(super) fn draw_chart(chart: &Chart) -> String {
    let mut names: Vec<&str> = Vec::new();
    for series in chart.panels.iter().flat_map(|panel| &panel.series) {
        if !series.name.is_empty() && !names.contains(&&*series.name) {
            names.push(&series.name);
        }
    }
    let (columns, (width, height)) =
        (chart.columns.min(chart.panels.len()).max(1), chart.panel_size);
    let (mut svg, mut top) = (Svg::default(), 0.0);
    if !chart.title.is_empty() {
        let font = Font { size: 14.0, ..Font::HEADING };
        svg.draw_text(
            (10.0, 20.0),
            &font.truncate_to_width(&chart.title, width * columns as f64 - 20.0),
            font,
        );
        top += 26.0;
    }
    for row in chart.panels.chunks(columns) {
        for (column, panel) in row.iter().enumerate() {
            let left = column as f64 * width;
            PanelRenderer { svg: &mut svg, panel, names: &names }
                .draw(left..left + width, top..top + height);
        }
        top += height;
    }
    let titles: Vec<&str> = chart.panels.iter().map(|panel| &*panel.title).collect();
    svg.finish((width * columns as f64, top.max(1.0)), &titles.join("; "))
}

struct PanelRenderer<'a> {
    svg: &'a mut Svg,
    panel: &'a Panel,
    /// The chart's series, in the order of their colours.
    names: &'a [&'a str],
}

impl PanelRenderer<'_> {
    fn get_style(&self, series: &Series) -> (&'static str, MarkerShape) {
        let index = self.names.iter().position(|name| *name == series.name).unwrap_or(0);
        (palette::get_series_colour(index), MarkerShape::from_series_index(index))
    }

    fn draw(&mut self, x_pixels: Range<f64>, y_pixels: Range<f64>) {
        let panel = self.panel;
        let title =
            Font::HEADING.truncate_to_width(&panel.title, x_pixels.end - x_pixels.start - 20.0);
        self.svg.draw_text((x_pixels.start + 10.0, y_pixels.start + 18.0), &title, Font::HEADING);
        let top = self
            .draw_legend(x_pixels.start + 10.0..x_pixels.end - 8.0, y_pixels.start + 24.0)
            + 8.0;

        let [x, y] = self.compute_scales();
        let (x_title, y_title) = (&*panel.x.title, &*panel.y.title);
        let (horizontal_axis, vertical_axis, [horizontal_title, vertical_title]) =
            match panel.horizontal {
                true => (y, x, [y_title, x_title]),
                false => (x, y, [x_title, y_title]),
            };
        let mut frame = PlotArea { x: horizontal_axis, y: vertical_axis };
        let width = x_pixels.end - x_pixels.start;
        let labels =
            self.compute_category_ticks(if panel.horizontal { 0.45 * width } else { 100.0 });
        let measure_widest = |ticks: &[Tick]| {
            ticks.iter().map(|t| Font::SMALL.measure_width(&t.1)).fold(0.0, f64::max)
        };
        let rotated_height = labels.as_deref().filter(|_| !panel.horizontal).and_then(|ticks| {
            let overlaps = measure_widest(ticks) + 4.0 > (width - 70.0) / ticks.len() as f64;
            overlaps.then(|| 0.71 * measure_widest(ticks))
        });
        let bottom_margin =
            rotated_height.unwrap_or(0.0) + if horizontal_title.is_empty() { 24.0 } else { 40.0 };
        frame.y.pixels = (y_pixels.end - bottom_margin).max(top + 10.0)..top;
        let (horizontal_labels, vertical_labels) =
            if panel.horizontal { (None, labels) } else { (labels, None) };
        let y_ticks = vertical_labels.unwrap_or_else(|| frame.y.compute_ticks(30.0));
        let offset = measure_widest(&y_ticks) + 13.0;
        let title_width = if vertical_title.is_empty() { 4.0 } else { 18.0 };
        frame.x.pixels = x_pixels.start + offset + title_width..x_pixels.end - 16.0;
        let x_ticks = horizontal_labels.unwrap_or_else(|| frame.x.compute_ticks(42.0));

        if panel.horizontal {
            frame.draw_vertical_lines(
                self.svg,
                x_ticks.iter().map(|t| t.0),
                Stroke::new(palette::GRID, 0.8),
            );
        } else {
            frame.draw_grid(self.svg, &y_ticks);
        }
        if panel.diagonal {
            frame.draw_diagonal(self.svg, GUIDE_STROKE);
        }
        for index in 0..panel.series.len() {
            self.draw_series(&frame, index);
        }
        let levels = panel.levels.iter().copied();
        match panel.horizontal {
            true => frame.draw_vertical_lines(self.svg, levels, GUIDE_STROKE),
            false => frame.draw_horizontal_lines(self.svg, levels, GUIDE_STROKE),
        }
        frame.draw_y_axis(self.svg, &y_ticks, vertical_title, offset);
        frame.draw_x_axis(self.svg, &x_ticks, horizontal_title, rotated_height);
    }

    /// The categories' names, truncated to `max_width`. The first is on the left, or at the top.
    fn compute_category_ticks(&self, max_width: f64) -> Option<Vec<Tick>> {
        let names = self.panel.categories.iter().enumerate();
        let tick = |(index, name): (usize, &String)| {
            (self.to_axis_coordinate(index as f64), Font::SMALL.truncate_to_width(name, max_width))
        };
        (names.len() > 0).then(|| names.map(tick).collect())
    }

    /// The coordinate of `x` on its axis. Horizontal panels reverse their categories.
    fn to_axis_coordinate(&self, x: f64) -> f64 {
        let Panel { horizontal, categories, .. } = self.panel;
        if *horizontal && !categories.is_empty() { categories.len() as f64 - 1.0 - x } else { x }
    }

    fn compute_scales(&self) -> [AxisScale; 2] {
        let Panel { x, y, categories, levels, series, diagonal, .. } = self.panel;
        let points = || series.iter().flat_map(|series| &series.points);
        let has_bars = series.iter().any(|series| series.kind == SeriesKind::Bars);
        let mut xs: Vec<f64> = points().map(|point| point.0).collect();
        let mut ys: Vec<f64> = points().map(|point| point.1).chain(levels.clone()).collect();
        ys.extend(series.iter().flat_map(|s| &s.intervals).flat_map(|&(low, high)| [low, high]));
        ys.extend(has_bars.then_some(0.0));
        if *diagonal {
            xs.extend(&ys);
            ys.clone_from(&xs);
        }
        let category_count = match categories.len() {
            0 if has_bars => series.iter().map(|series| series.points.len()).max().unwrap_or(0),
            count => count,
        };
        let x = match category_count {
            0 => compute_scale(x, &xs),
            _ => AxisScale::linear(-0.5..category_count as f64 - 0.5, 0.0..1.0),
        };
        [x, compute_scale(y, &ys)]
    }

    /// Draws the legend's rows from `top`, and returns where they end.
    fn draw_legend(&mut self, x_pixels: Range<f64>, top: f64) -> f64 {
        let (mut x, mut bottom, mut drawn_names) = (x_pixels.end, top, Vec::new());
        for series in self.panel.series.iter().filter(|series| !series.name.is_empty()) {
            if drawn_names.contains(&&series.name) {
                continue;
            }
            drawn_names.push(&series.name);
            let name =
                Font::SMALL.truncate_to_width(&series.name, x_pixels.end - x_pixels.start - 20.0);
            let width = 18.0 + Font::SMALL.measure_width(&name);
            if x + width > x_pixels.end {
                (x, bottom) = (x_pixels.start, bottom + LEGEND_ROW_HEIGHT);
            }
            let ((colour, shape), y) = (self.get_style(series), bottom - 6.5);
            if matches!(series.kind, SeriesKind::Line | SeriesKind::Curve) {
                self.svg.draw_line((x, y), (x + 14.0, y), Stroke::new(colour, 1.8));
            }
            match series.kind {
                SeriesKind::Bars => {
                    self.svg.draw_boxes([[(x + 2.0, y - 5.0), (x + 12.0, y + 5.0)]], colour)
                }
                SeriesKind::Curve => {}
                _ => self.svg.draw_markers(
                    [(x + 7.0, y)],
                    (shape, 7.0),
                    colour,
                    Stroke::new(WHITE, 0.6),
                ),
            }
            self.svg.draw_text((x + 18.0, y + 3.5), &name, Font::SMALL);
            x += width + 10.0;
        }
        bottom
    }

    /// The offset of a series from the centre of its category, and its width there.
    fn compute_dodge(&self, index: usize) -> (f64, f64) {
        let Panel { series, categories, .. } = self.panel;
        let is_dodged = |s: &&Series| {
            s.kind == SeriesKind::Bars || s.kind == SeriesKind::Points && !categories.is_empty()
        };
        if !is_dodged(&&series[index]) {
            return (0.0, 0.0);
        }
        let width = BAR_FILL_FRACTION / series.iter().filter(is_dodged).count() as f64;
        let preceding_count = series[..index].iter().filter(is_dodged).count() as f64;
        ((preceding_count + 0.5) * width - BAR_FILL_FRACTION / 2.0, width)
    }

    fn draw_series(&mut self, frame: &PlotArea, index: usize) {
        let (series, horizontal) = (&self.panel.series[index], self.panel.horizontal);
        let ((colour, shape), (shift, width)) = (self.get_style(series), self.compute_dodge(index));
        let orient = |x: f64, y: f64| {
            let x = self.to_axis_coordinate(x + shift);
            if horizontal { (y, x) } else { (x, y) }
        };
        let is_visible = |&(x, y): &PixelPoint| {
            let (horizontal, vertical) = orient(x, y);
            frame.x.contains(horizontal) && frame.y.contains(vertical)
                || series.kind == SeriesKind::Bars && y.is_finite()
        };
        let to_point = |(x, y): PixelPoint| frame.to_pixels(orient(x, y));
        let visible = || series.points.iter().copied().filter(is_visible);
        let positions: Vec<PixelPoint> = visible().map(to_point).collect();
        let half = 0.46 * width;
        let bars: Vec<_> =
            visible().map(|(x, y)| [(x - half, 0.0), (x + half, y)].map(to_point)).collect();
        let mut whiskers = Vec::new();
        for (point, &(low, high)) in series.points.iter().zip(&series.intervals) {
            if is_visible(point) && !(low.is_nan() || high.is_nan()) {
                let ends = [low, high].map(|y| to_point((point.0, y)));
                let (dx, dy) = if horizontal { (0.0, 2.5) } else { (2.5, 0.0) };
                whiskers.push(ends);
                whiskers.extend(ends.map(|(x, y)| [(x - dx, y - dy), (x + dx, y + dy)]));
            }
        }

        match series.kind {
            SeriesKind::Bars => self.svg.draw_boxes(bars, colour),
            SeriesKind::Line | SeriesKind::Curve => {
                self.svg.draw_lines([positions.clone()], Stroke::new(colour, 1.8))
            }
            SeriesKind::Points => {}
        }
        self.svg.draw_lines(
            whiskers,
            Stroke::new(if series.kind == SeriesKind::Bars { FOREGROUND } else { colour }, 1.0),
        );
        match series.kind {
            SeriesKind::Points if positions.len() >= MIN_POINTS_AS_DOTS => {
                self.svg.draw_dots(positions, 3.0, colour)
            }
            SeriesKind::Points | SeriesKind::Line => {
                self.svg.draw_markers(positions, (shape, 7.0), colour, Stroke::new(WHITE, 0.6));
            }
            SeriesKind::Curve | SeriesKind::Bars => {}
        }
    }
}

/// The scale of the axis's fixed range, or else of `values` with a margin. It starts at 0 or above
/// if no value is negative.
fn compute_scale(axis: &AxisOptions, values: &[f64]) -> AxisScale {
    let fixed = axis.range.clone().filter(|r| r.start < r.end && (!axis.log || r.start > 0.0));
    let values = fixed.unwrap_or_else(|| {
        let transformed = values.iter().map(|&value| if axis.log { value.ln() } else { value });
        let Range { start, end } = compute_extent(transformed).unwrap_or(0.0..1.0);
        let margin = if start < end { 0.05 * (end - start) } else { 0.5 * start.abs().max(1.0) };
        match axis.log {
            true => (start - margin).exp()..(end + margin).exp(),
            false if start >= 0.0 => (start - margin).max(0.0)..end + margin,
            false => start - margin..end + margin,
        }
    });
    AxisScale { values, pixels: 0.0..1.0, log: axis.log }
}
