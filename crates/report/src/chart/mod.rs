//! General charts: lines, points and bars, with error bars, in a grid of panels.
//!
//! ```
//! use locuskit_report::chart::{Chart, Panel, Series};
//!
//! let recall = Panel::new("Recall")
//!     .y("Share of causal variants")
//!     .categories(["1 study", "5 studies"])
//!     .series(Series::bars("Alone", [0.4, 0.4]).errors([0.03, 0.03]))
//!     .series(Series::bars("Jointly", [0.4, 0.7]).errors([0.03, 0.02]));
//! let curve = Series::curve("Jointly", (0..=50).map(|i| f64::from(i) / 50.0).map(|x| (x, x.sqrt())));
//! let roc = Panel::new("ROC").x("False positives").y("True positives").diagonal().series(curve);
//! assert!(Chart::new([recall, roc]).title("Power").to_svg().starts_with("<svg"));
//! ```

mod draw;

use std::ops::Range;

/// Panels in a grid. Series of one name have one colour in all of them.
#[derive(Clone, Debug)]
pub struct Chart {
    title: String,
    panels: Vec<Panel>,
    columns: usize,
    panel_size: (f64, f64),
}

impl Chart {
    /// A chart of these panels, row by row.
    pub fn new(panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels: Vec<Panel> = panels.into_iter().collect();
        let columns = if panels.len() == 4 { 2 } else { 3 };
        Self { title: String::new(), panels, columns, panel_size: (340.0, 290.0) }
    }

    /// A heading above all the panels.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// The maximum number of panels in a row (3, or 2 for four panels).
    pub fn columns(self, columns: usize) -> Self {
        Self { columns: columns.max(1), ..self }
    }

    /// Each panel's width and height in pixels, with its labels (340 by 290).
    pub fn panel_size(self, width: u32, height: u32) -> Self {
        Self { panel_size: (width.max(160).into(), height.max(120).into()), ..self }
    }

    /// The text of an SVG file.
    pub fn to_svg(&self) -> String {
        draw::draw_chart(self)
    }
}

#[derive(Clone, Debug, Default)]
struct AxisOptions {
    title: String,
    log: bool,
    range: Option<Range<f64>>,
}

/// One pair of axes. Points that are not finite, or that an axis cannot show, are left out.
#[derive(Clone, Debug, Default)]
pub struct Panel {
    title: String,
    x: AxisOptions,
    y: AxisOptions,
    categories: Vec<String>,
    horizontal: bool,
    diagonal: bool,
    levels: Vec<f64>,
    series: Vec<Series>,
}

impl Panel {
    /// An empty panel with this heading.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// The title of the x axis.
    pub fn x(mut self, title: impl Into<String>) -> Self {
        self.x.title = title.into();
        self
    }

    /// The title of the y axis.
    pub fn y(mut self, title: impl Into<String>) -> Self {
        self.y.title = title.into();
        self
    }

    /// Makes the x axis logarithmic.
    pub fn log_x(mut self) -> Self {
        self.x.log = true;
        self
    }

    /// Makes the y axis logarithmic.
    pub fn log_y(mut self) -> Self {
        self.y.log = true;
        self
    }

    /// Fixes the ends of the x axis, which otherwise follow the data.
    pub fn x_range(mut self, range: Range<f64>) -> Self {
        self.x.range = Some(range);
        self
    }

    /// Names x = 0, 1, 2 and so on. Bars and points of one category stand side by side.
    pub fn categories(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { categories: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Runs x down the left side and y along the bottom, which suits long names of categories.
    pub fn horizontal(self) -> Self {
        Self { horizontal: true, ..self }
    }

    /// Adds a dashed line where x and y are equal.
    pub fn diagonal(self) -> Self {
        Self { diagonal: true, ..self }
    }

    /// Adds a dashed line at a value of y.
    pub fn level(mut self, y: f64) -> Self {
        self.levels.push(y);
        self
    }

    /// Adds a series. One with an empty name stays out of the legend.
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum SeriesKind {
    Points,
    Line,
    Curve,
    Bars,
}

/// Values that are drawn in one style.
#[derive(Clone, Debug)]
pub struct Series {
    name: String,
    kind: SeriesKind,
    points: Vec<(f64, f64)>,
    intervals: Vec<(f64, f64)>,
}

impl Series {
    fn new(name: String, kind: SeriesKind, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { name, kind, points: points.into_iter().collect(), intervals: Vec::new() }
    }

    /// A marker at each (x, y).
    pub fn points(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), SeriesKind::Points, points)
    }

    /// Markers joined by a line.
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), SeriesKind::Line, points)
    }

    /// A line with no markers.
    pub fn curve(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), SeriesKind::Curve, points)
    }

    /// A bar for each of the panel's [categories](Panel::categories).
    pub fn bars(name: impl Into<String>, heights: impl IntoIterator<Item = f64>) -> Self {
        Self::new(name.into(), SeriesKind::Bars, (0..).map(f64::from).zip(heights))
    }

    /// Error bars that extend this far above and below each point.
    pub fn errors(self, errors: impl IntoIterator<Item = f64>) -> Self {
        let intervals =
            self.points.iter().zip(errors).map(|((_, y), error)| (y - error, y + error));
        Self { intervals: intervals.collect(), ..self }
    }

    /// Error bars from a low to a high value of y.
    pub fn intervals(self, intervals: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { intervals: intervals.into_iter().collect(), ..self }
    }
}
