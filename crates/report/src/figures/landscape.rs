//! Genes and annotation tracks, beneath a locus's plots.

use std::ops::RangeInclusive;

use locuskit_core_types::{Strand, normalize_gene_id};
use locuskit_results::{GeneOutline, IntervalTrack};

use crate::axes::AxisScale;
use crate::locus::LocusView;
use crate::numbers::format_count;
use crate::palette::{FOREGROUND, GENE, GRID, MUTED, TRACK};
use crate::svg::{Font, PixelPoint, Stroke, Svg};

const GENE_ROW_HEIGHT: f64 = 22.0;
const MAX_GENE_ROWS: usize = 4;
const TRACK_ROW_HEIGHT: f64 = 12.0;

/// The rectangles of the visible intervals. Those that touch are merged.
fn compute_rectangles(
    intervals: impl IntoIterator<Item = RangeInclusive<u32>>,
    x: &AxisScale,
    [top, bottom]: [f64; 2],
) -> Vec<[PixelPoint; 2]> {
    let ends = intervals.into_iter().map(|span| [*span.start(), *span.end()].map(f64::from));
    let visible = ends.filter(|[start, end]| *end >= x.values.start && *start <= x.values.end);
    let snap = |position| (x.to_pixels(position) * 2.0).round() / 2.0;
    let mut rectangles: Vec<[PixelPoint; 2]> = visible
        .map(|[start, end]| [(snap(start), top), (snap(end).max(snap(start) + 1.0), bottom)])
        .collect();
    rectangles.sort_by(|a, b| a[0].0.total_cmp(&b[0].0));
    rectangles.dedup_by(|next, last| {
        let touches = next[0].0 <= last[1].0;
        if touches {
            last[1].0 = last[1].0.max(next[1].0);
        }
        touches
    });
    rectangles
}

/// Draws the genes in rows from `top`, and returns the y at which they end. If there is no model of
/// the locus's gene, its start site is drawn instead.
pub fn draw_genes(svg: &mut Svg, view: &LocusView, x: &AxisScale, top: f64) -> f64 {
    let is_locus_gene = |gene: &GeneOutline| {
        gene.name == view.name()
            || normalize_gene_id(&gene.name) == normalize_gene_id(&view.locus.id)
    };
    let start_site = view
        .locus
        .window
        .clone()
        .zip(view.locus.tss)
        .filter(|_| !view.landscape.genes.iter().any(is_locus_gene));
    let placeholder = start_site.map(|(mut region, tss)| {
        (region.start, region.end) = (tss, tss);
        let (name, strand) = (view.name().into(), view.locus.strand);
        GeneOutline { name, region, strand, is_coding: true, exons: Vec::new() }
    });
    let ends = |gene: &GeneOutline| [gene.region.start, gene.region.end].map(f64::from);
    let is_in_view =
        |gene: &&GeneOutline| ends(gene)[1] >= x.values.start && ends(gene)[0] <= x.values.end;
    let mut genes: Vec<&GeneOutline> =
        view.landscape.genes.iter().chain(&placeholder).filter(is_in_view).collect();
    genes.sort_by_key(|gene| (!is_locus_gene(gene), !gene.is_coding));

    let (mut rows, mut omitted_count) = (Vec::<Vec<[f64; 2]>>::new(), 0);
    // The bodies and exons of the locus's gene, of other coding genes, and of the rest.
    let mut shapes: [Vec<[PixelPoint; 2]>; 3] = Default::default();
    let colours = [GENE, FOREGROUND, "#8793a0"];
    for gene in genes {
        let kind = if is_locus_gene(gene) { 0 } else { 2 - usize::from(gene.is_coding) };
        let font = Font {
            italic: true,
            bold: kind == 0,
            ..Font::SMALL.align_centre().with_colour(colours[kind])
        };
        let name = font.truncate_to_width(&gene.name, 160.0);
        let label = match gene.strand {
            Some(Strand::Forward) => format!("{name}→"),
            Some(Strand::Reverse) => format!("←{name}"),
            None => name,
        };
        let ([left, right], half) =
            (ends(gene).map(|end| x.to_pixels(end)), font.measure_width(&label) / 2.0 + 2.0);
        let middle = left.midpoint(right).min(x.pixels.end - half).max(x.pixels.start + half);
        let occupied = [left.min(middle - half) - 3.0, right.max(middle + half) + 3.0];
        let is_free = |row: &Vec<[f64; 2]>| {
            row.iter().all(|other| other[1] < occupied[0] || occupied[1] < other[0])
        };
        let row = rows.iter().position(is_free).unwrap_or(rows.len());
        if row == MAX_GENE_ROWS {
            omitted_count += 1;
            continue;
        }
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        rows[row].push(occupied);
        let y = top + GENE_ROW_HEIGHT * row as f64 + 17.0;
        svg.draw_text((middle, y - 6.0), &label, font);
        let (body, thickness) =
            (gene.region.start..=gene.region.end, if gene.exons.is_empty() { 2.0 } else { 0.5 });
        shapes[kind].extend(compute_rectangles([body], x, [y - thickness, y + thickness]));
        shapes[kind].extend(compute_rectangles(gene.exons.iter().cloned(), x, [y - 3.5, y + 3.5]));
    }
    for (shapes, colour) in shapes.into_iter().zip(colours) {
        svg.draw_boxes(shapes, colour);
    }
    if omitted_count > 0 {
        let note = format!("{} not shown", format_count(omitted_count, "gene"));
        svg.draw_text((x.pixels.end + 16.0, top + 14.0), &note, Font::SMALL.with_colour(MUTED));
    }
    top + GENE_ROW_HEIGHT * rows.len() as f64
}

/// Draws the tracks from `top`, with names up to `max_name_width` wide on their right, and returns
/// the y at which they end.
pub fn draw_tracks(
    svg: &mut Svg,
    view: &LocusView,
    x: &AxisScale,
    top: f64,
    max_name_width: f64,
) -> f64 {
    let mut bottom = top;
    for (row, IntervalTrack { name, regions }) in view.landscape.tracks.iter().enumerate() {
        let intervals = regions.iter().map(|region| region.start..=region.end);
        let y = top + 12.0 + TRACK_ROW_HEIGHT * row as f64;
        svg.draw_line((x.pixels.start, y), (x.pixels.end, y), Stroke::new(GRID, 0.8));
        svg.draw_boxes(compute_rectangles(intervals, x, [y - 4.0, y + 4.0]), TRACK);
        // The name of a chromatin state is more informative than that of its file.
        let state =
            name.rsplit_once(':').filter(|_| Font::SMALL.measure_width(name) > max_name_width);
        let name =
            Font::SMALL.truncate_to_width(state.map_or(name, |parts| parts.1), max_name_width);
        svg.draw_text((x.pixels.end + 6.0, y + 3.5), &name, Font::SMALL);
        bottom = y + TRACK_ROW_HEIGHT / 2.0;
    }
    bottom
}
