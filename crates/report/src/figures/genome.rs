//! Every locus's evidence of sharing, along the genome.

use locuskit_core_types::Chrom;

use crate::axes::{AxisScale, PlotArea, compute_extent};
use crate::numbers::format_probability;
use crate::palette::{self, GUIDE_LINE, R2_CLASSES, WHITE};
use crate::svg::{Font, MarkerShape, Stroke, Svg};

const SIZE: (f64, f64) = (1100.0, 236.0);
/// The maximum number of loci that are labelled.
const MAX_LABELS: usize = 40;
/// Loci with a lower score lie on top of one another, and have no tooltip.
const MIN_TOOLTIP_SCORE: f64 = 0.1;

/// One locus.
#[derive(Clone, Debug)]
pub struct GenomePoint {
    pub chrom: Chrom,
    pub position: u32,
    pub score: f64,
    pub name: String,
    pub is_shared: bool,
}

/// The figure; `None` for fewer than ten loci.
pub fn draw(loci: &[GenomePoint]) -> Option<String> {
    let mut loci: Vec<&GenomePoint> = Some(loci).filter(|loci| loci.len() >= 10)?.iter().collect();
    loci.sort_by_key(|locus| (&locus.chrom, locus.position));
    // Each point's coordinate on one axis, with the chromosomes end to end.
    let (mut positioned, mut ticks, mut end) = (Vec::new(), Vec::new(), 0.0);
    let chromosomes: Vec<_> = loci.chunk_by(|a, b| a.chrom == b.chrom).collect();
    for (index, on_chromosome) in chromosomes.iter().enumerate() {
        let span =
            compute_extent(on_chromosome.iter().map(|locus| f64::from(locus.position) / 1e6))?;
        let margin = 0.03 * (span.end - span.start) + 0.01;
        let shift = if index == 0 { 0.0 } else { end + margin - span.start };
        positioned.extend(
            on_chromosome
                .iter()
                .map(|&locus| (f64::from(locus.position) / 1e6 + shift, index % 2, locus)),
        );
        ticks.push((
            span.start.midpoint(span.end) + shift,
            on_chromosome[0].chrom.canonical_name().to_owned(),
        ));
        end = span.end + shift + margin;
    }
    let start = positioned[0].0 - 0.01 * (end - positioned[0].0);
    let frame = PlotArea {
        x: AxisScale::linear(start..end, 48.0..SIZE.0 - 12.0),
        y: AxisScale::linear(0.0..1.0, SIZE.1 - 40.0..58.0),
    };
    let title = match chromosomes[..] {
        [only] => {
            ticks = frame.x.compute_ticks(80.0);
            format!("Chromosome {} (Mb)", only[0].chrom.canonical_name())
        }
        _ => "Chromosome".into(),
    };
    ticks.dedup_by(|next, last| {
        frame.x.to_pixels(next.0) - frame.x.to_pixels(last.0)
            < Font::SMALL.measure_width(&next.1) + 4.0
    });

    let (mut svg, y_ticks) = (Svg::default(), frame.y.compute_ticks(40.0));
    frame.draw_grid(&mut svg, &y_ticks);
    let point = |&(x, _, locus): &(f64, usize, &GenomePoint)| frame.to_pixels((x, locus.score));
    for (parity, colour) in [R2_CLASSES[0], "#8793a0"].into_iter().enumerate() {
        let unlabelled = positioned.iter().filter(|(_, chromosome_parity, locus)| {
            *chromosome_parity == parity && !locus.is_shared
        });
        svg.draw_dots(unlabelled.map(point).map(|(x, y)| (x.round(), y.round())), 4.5, colour);
    }
    let mut shared: Vec<_> = positioned
        .iter()
        .filter(|entry| entry.2.is_shared)
        .map(|entry| (point(entry), &entry.2.name))
        .collect();
    shared.sort_by(|a, b| a.0.1.total_cmp(&b.0.1));
    let (font, mut label_positions) =
        (Font { italic: true, ..Font::SMALL.with_rotation(-40) }, Vec::<f64>::new());
    for &((x, y), name) in &shared {
        if label_positions.len() < MAX_LABELS
            && label_positions.iter().all(|other| (other - x).abs() >= 17.0)
        {
            label_positions.push(x);
            svg.draw_line((x, y), (x, frame.top() - 7.0), Stroke::new(GUIDE_LINE, 0.7));
            svg.draw_text(
                (x + 2.0, frame.top() - 9.0),
                &font.truncate_to_width(name, 68.0_f64.min(1.3 * (SIZE.0 - x))),
                font,
            );
        }
    }
    svg.draw_markers(
        shared.iter().map(|entry| entry.0),
        (MarkerShape::Circle, 7.0),
        palette::get_series_colour(0),
        Stroke::new(WHITE, 0.6),
    );
    svg.add_tooltips(positioned.iter().filter(|entry| entry.2.score >= MIN_TOOLTIP_SCORE).map(
        |entry| {
            (
                point(entry),
                format!("{}, gene score {}", entry.2.name, format_probability(entry.2.score)),
            )
        },
    ));
    frame.draw_y_axis(&mut svg, &y_ticks, "Gene score", 34.0);
    frame.draw_x_axis(&mut svg, &ticks, &title, None);
    Some(svg.finish(SIZE, "Each locus's best score of sharing, along the genome"))
}
