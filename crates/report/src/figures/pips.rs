//! PIPs along the chromosome, with their credible sets.

use locuskit_core_types::Posterior;
use locuskit_results::{CredibleSetView, FitView, VariantPip};

use super::layout::{self, draw_heading};
use crate::axes::{AxisScale, PlotArea, compute_extent};
use crate::locus::FitVariants;
use crate::numbers::{format_count, format_number};
use crate::palette::{self, GUIDE_LINE, MUTED, R2_CLASSES, WHITE};
use crate::svg::{Font, MarkerShape, Stroke, Svg};

/// A member whose PIP is under this fraction of the scale is a plain dot, since a set can have
/// hundreds.
const MIN_MARKER_FRACTION: f64 = 0.1;
/// The number of members of a set that have tooltips.
const MAX_SET_TOOLTIPS: usize = 15;
const BEFORE_PRIOR_STROKE: Stroke = Stroke::new(MUTED, 0.9);
const LEGEND_ROW_HEIGHT: f64 = 12.5;

/// One panel of PIPs.
pub struct PipPanel<'a> {
    pub study: &'a str,
    pub note: &'a str,
    pub variants: &'a FitVariants,
    pub fit: &'a FitView,
    /// The fit before the prior, if `fit` is the one after it.
    pub before: Option<&'a FitView>,
}

impl PipPanel<'_> {
    pub fn draw(&self, svg: &mut Svg, x: &AxisScale, [top, bottom]: [f64; 2]) {
        // A wide set's PIPs would all lie on the axis of a scale that ran to 1.
        let pips = self.before.into_iter().chain([self.fit]).flat_map(|fit| &fit.pips);
        let max_pip = pips.map(|entry| f64::from(entry.pip)).fold(0.0, f64::max);
        let limit = [0.1, 0.2, 0.5]
            .into_iter()
            .find(|&limit| max_pip <= limit && !self.fit.sets.is_empty());
        let limit = limit.unwrap_or(1.0);
        let frame = PlotArea { x: x.clone(), y: AxisScale::linear(0.0..limit, bottom..top) };
        let min_marker_pip = (MIN_MARKER_FRACTION * limit) as f32;
        let to_point = |position: u32, pip: f32| {
            x.contains(position.into()).then(|| frame.to_pixels((position.into(), pip.into())))
        };
        let locate = |entry: &VariantPip| to_point(self.variants[entry].x, entry.pip);
        let ticks = [0.0, limit / 2.0, limit].map(|value| (value, format_number(value)));
        frame.draw_grid(svg, &ticks[1..]);
        frame.draw_y_axis(svg, &ticks, "PIP", 34.0);
        svg.draw_line(
            (frame.left(), bottom),
            (frame.right(), bottom),
            Stroke::new(GUIDE_LINE, 0.8),
        );
        svg.draw_dots(self.fit.pips.iter().filter_map(locate), 4.0, R2_CLASSES[0]);

        if let Some(before) = self.before {
            let to_segment = |entry: &VariantPip| {
                let position = self.variants[entry].x;
                let pip_after = self.variants.find_pip(self.fit, position);
                let segment = [to_point(position, entry.pip)?, to_point(position, pip_after)?];
                (entry.pip.max(pip_after) >= min_marker_pip).then_some(segment)
            };
            let segments: Vec<_> = before.pips.iter().filter_map(to_segment).collect();
            svg.draw_lines(segments.iter().copied(), Stroke::new(GUIDE_LINE, 0.8));
            svg.draw_markers(
                segments.iter().map(|ends| ends[0]),
                (MarkerShape::Circle, 8.0),
                WHITE,
                BEFORE_PRIOR_STROKE,
            );
        }
        for (number, set) in self.fit.sets.iter().enumerate().rev() {
            let members = |is_marked: bool| {
                let selected = set
                    .members
                    .iter()
                    .rev()
                    .filter(move |m| (m.pip >= min_marker_pip) == is_marked);
                selected.filter_map(locate)
            };
            svg.draw_dots(members(false), 4.5, palette::get_series_colour(number));
            draw_set_markers(svg, number, members(true));
            svg.add_tooltips(set.members.iter().take(MAX_SET_TOOLTIPS).filter_map(|entry| {
                let variant = &self.variants[entry];
                let alleles = variant.details.as_ref()?.alleles.as_deref().unwrap_or_default();
                let pip = format_number(entry.pip.into());
                Some((
                    locate(entry)?,
                    format!("{} {alleles}, PIP {pip}, set {}", variant.id, number + 1),
                ))
            }));
        }
        self.draw_legend(svg, &frame);
        draw_heading(svg, &frame, self.study, self.note);
    }

    /// Draws the legend of the sets in the right margin.
    fn draw_legend(&self, svg: &mut Svg, frame: &PlotArea) {
        let (left, mut y) = (frame.right() + 16.0, frame.top());
        let mut draw_entry = |svg: &mut Svg, text: &str, colour| {
            svg.draw_text((left + 15.0, y + 3.5), text, Font::SMALL.with_colour(colour));
            y += LEGEND_ROW_HEIGHT;
            (left + 5.0, y - LEGEND_ROW_HEIGHT)
        };
        let row_count = ((frame.bottom() - frame.top()) / LEGEND_ROW_HEIGHT) as usize + 1;
        let available_rows = row_count - usize::from(self.before.is_some());
        let sets = &self.fit.sets;
        let listed_count =
            if sets.len() > available_rows { available_rows - 1 } else { sets.len() };
        for (number, set) in sets[..listed_count].iter().enumerate() {
            let text =
                format!("Set {}: {}", number + 1, format_count(set.members.len(), "variant"));
            let position = draw_entry(svg, &text, palette::FOREGROUND);
            draw_set_markers(svg, number, [position]);
        }
        if listed_count < sets.len() {
            draw_entry(svg, &format!("{} more sets", sets.len() - listed_count), MUTED);
        } else if sets.is_empty() {
            draw_entry(svg, "No credible set", MUTED);
        }
        if self.before.is_some() {
            let position = draw_entry(svg, "Before the prior", palette::FOREGROUND);
            svg.draw_markers([position], (MarkerShape::Circle, 8.0), WHITE, BEFORE_PRIOR_STROKE);
        }
    }
}

fn draw_set_markers(svg: &mut Svg, number: usize, positions: impl IntoIterator<Item = (f64, f64)>) {
    svg.draw_markers(
        positions,
        (MarkerShape::from_series_index(number), 6.6),
        palette::get_series_colour(number),
        Stroke::new(WHITE, 0.6),
    );
}

/// An SVG of the PIPs and credible sets of some named posteriors, one above another.
///
/// The axis is `positions`, if there is one for each variant. Otherwise it is the variants' indices,
/// from 0. A name may be empty.
///
/// ```
/// use locuskit_core_types::Posterior;
///
/// let posterior = Posterior { pip: vec![0.01, 0.9, 0.09], effects: Vec::new() };
/// assert!(locuskit_report::pip_plot(&[("liver", &posterior)], None).contains("liver"));
/// ```
pub fn pip_plot(posteriors: &[(&str, &Posterior)], positions: Option<&[u32]>) -> String {
    let variant_count =
        posteriors.iter().map(|(_, posterior)| posterior.pip.len()).max().unwrap_or(0);
    let positions = positions.filter(|positions| positions.len() == variant_count);
    let get_x = |j: usize| positions.map_or(j as u32, |positions| positions[j]);
    let span = compute_extent((0..variant_count).map(|j| get_x(j).into())).unwrap_or(0.0..1.0);
    let margin = (0.015 * (span.end - span.start)).max(0.5);
    let x = layout::create_x_scale(span.start - margin..span.end + margin);
    let height = if posteriors.len() == 1 { 150.0 } else { 62.0 };

    let (mut svg, mut bottom) = (Svg::default(), 0.0);
    for (study, posterior) in posteriors {
        let mut variants = FitVariants::default();
        let mut push =
            |j: usize| posterior.pip.get(j).map(|&pip| variants.push(get_x(j), "", pip as f32));
        let pips = (0..posterior.pip.len()).filter_map(&mut push).collect();
        let sets = posterior.signals().map(|(_, set)| CredibleSetView {
            members: set.variants.iter().copied().filter_map(&mut push).collect(),
            purity: set.purity as f32,
            strength: f32::NAN,
        });
        let fit = FitView { pips, sets: sets.collect(), tested: Vec::new() };
        let top = bottom + layout::HEADING_HEIGHT;
        bottom = top + height;
        PipPanel { study, note: "", variants: &variants, fit: &fit, before: None }.draw(
            &mut svg,
            &x,
            [top, bottom],
        );
    }
    layout::draw_position_axis(&mut svg, &x, bottom, positions.map(|_| "Position"));
    svg.finish((layout::WIDTH, bottom + 40.0), "Posterior inclusion probabilities")
}
