//! Reports on genotypes and annotation tracks.

use std::path::Path;

use locuskit_core_types::{Chrom, Region};
use locuskit_io::annotations::{
    AnnotationKind, BigWig, Chain, IntervalContent, SadScores, read_fasta, read_gene_sets,
    read_genes, read_intervals, read_motifs,
};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::table::Table;

use super::{FileReport, list_distinct};
use crate::Result;

pub(super) fn inspect_genotypes(path: &Path) -> Result<FileReport> {
    let source = GenotypeSource::open(path)?;
    let cohort = source.read(None)?;
    let mut report = FileReport::new(format_args!("genotypes, {}", source.format()));
    report.add("effect allele", source.format().counted_allele());
    report.add_list("samples", source.samples());
    report.add_list(
        "chromosomes",
        list_distinct(cohort.variants.iter().map(|variant| &variant.chrom)),
    );
    report.add_list("variants", cohort.variants.iter().map(|variant| variant.label()));
    report.add_rows(cohort.variants.len(), &cohort.dropped);
    Ok(report)
}

/// A report, and the chromosomes that the file covers, where it lists any.
pub(super) fn inspect_annotation(
    path: &Path,
    kind: AnnotationKind,
) -> Result<(FileReport, Vec<Chrom>)> {
    let mut report = FileReport::new(kind);
    let list_chromosomes = |regions: &mut dyn Iterator<Item = &Region>| {
        list_distinct(regions.map(|region| region.chrom.clone()))
    };
    let chroms = match kind {
        AnnotationKind::GeneModels => {
            let genes = read_genes(path)?;
            report.add_list("genes", genes.iter().map(|gene| &gene.id));
            report
                .add("transcripts", genes.iter().map(|gene| gene.transcripts.len()).sum::<usize>());
            list_chromosomes(&mut genes.iter().map(|gene| &gene.region))
        }
        AnnotationKind::Intervals => {
            let intervals = read_intervals(path)?;
            match &intervals.content {
                IntervalContent::Presence => {
                    report.add("read as", "whether a variant lies in an interval")
                }
                IntervalContent::States { names, .. } => report.add_list("states", names),
                IntervalContent::Values(_) => report.add("read as", "a value for each interval"),
            }
            report.add_rows(intervals.regions.len(), &intervals.dropped);
            if let Some(column) = find_probability_column(path) {
                report.add_request(format_args!(
                    "there is no header; if these are statistics and column {column} holds p-values, \
                     give --columns chrom=1,pos=3,p={column}"
                ));
            }
            list_chromosomes(&mut intervals.regions.iter())
        }
        AnnotationKind::BigWig => BigWig::open(path)?.chroms().cloned().collect(),
        AnnotationKind::Sad => {
            let scores = SadScores::open(path)?;
            report.add_list("variants", scores.variants().iter().map(|variant| variant.label()));
            report.add_list("targets", scores.target_ids());
            list_distinct(scores.variants().iter().map(|variant| variant.chrom.clone()))
        }
        AnnotationKind::Sequence => {
            read_fasta(path, |(), _| {})?.into_iter().map(|r| r.0).collect()
        }
        AnnotationKind::Motifs => {
            report.add_list("motifs", read_motifs(path)?.iter().map(|motif| &motif.name));
            Vec::new()
        }
        AnnotationKind::Chain => Chain::read(path).map(|_| Vec::new())?,
        AnnotationKind::GeneSets => {
            report.add_list("sets", read_gene_sets(path)?.iter().map(|set| &set.name));
            Vec::new()
        }
        AnnotationKind::Table => {
            let table = locuskit_io::features::read(path)?;
            report = super::tables::describe_features(&table);
            list_distinct(
                table.variants.into_iter().flatten().filter(|v| v.has_position()).map(|v| v.chrom),
            )
        }
    };
    report.add_list("chromosomes", &chroms);
    Ok((report, chroms))
}

/// Whether a table's second column is a chromosome's number, so that it only resembles BED.
pub(super) fn has_chromosome_second(path: &Path) -> bool {
    let rows = Table::open(path).ok().filter(|table| table.names().len() > 3);
    let rows = rows.and_then(|table| table.preview(&[0, 1]).ok()).unwrap_or_default();
    !rows.is_empty()
        && rows.iter().all(|row| row[0].len() > 5 && row[1].len() <= 2 && row[1] != "0")
}

/// In a BED file of single bases with no header, the number of a column that could hold p-values.
fn find_probability_column(path: &Path) -> Option<usize> {
    let table = Table::open(path).ok().filter(|table| !table.has_header())?;
    let rows = table.preview(&(0..table.names().len()).collect::<Vec<_>>()).ok()?;
    let parse_cell = |row: &[String], index: usize| row.get(index)?.parse::<f64>().ok();
    let is_base =
        |row: &Vec<String>| parse_cell(row, 1).map(|start| start + 1.0) == parse_cell(row, 2);
    let is_probability = |&index: &usize| {
        rows.iter().all(|row| parse_cell(row, index).is_some_and(|p| p > 0.0 && p <= 1.0))
    };
    (3..table.names().len())
        .find(is_probability)
        .filter(|_| rows.iter().all(is_base))
        .map(|index| index + 1)
}
