//! The published layout: `v g rf_score_raw ems ems_normalized`.

use indexmap::IndexMap;
use locuskit_annotations::{GeneModels, PairChunk};
use locuskit_core_types::{Text, Variant};
use locuskit_io::output::{Column, Kind, ParquetWriter, TsvWriter};
use locuskit_results::{Result, ResultsDir};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

const COLUMNS: [(&str, Kind); 5] = [
    ("v", Kind::Text),
    ("g", Kind::Label),
    ("rf_score_raw", Kind::Single),
    ("ems", Kind::Single),
    ("ems_normalized", Kind::Single),
];

/// How the scores are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScoreFormat {
    /// `scores.parquet`.
    Parquet,
    /// `scores.tsv`.
    Tsv,
}

/// A row, less its variant.
#[derive(Clone, Copy)]
struct ScoreRow {
    gene: Option<usize>,
    scores: [f32; 3],
}

enum TableWriter {
    Parquet(Box<ParquetWriter>),
    Tsv(Box<TsvWriter>),
}

/// By each variant's key, in the order of their first rows: its label and its best row so far.
type BestRows = IndexMap<Text, (Text, ScoreRow), FxBuildHasher>;

/// Writes the scores of pairs, or of each variant's best pair.
pub struct ScoreWriter<'a> {
    writer: TableWriter,
    genes: &'a GeneModels,
    best: Option<BestRows>,
    row_count: u64,
}

impl<'a> ScoreWriter<'a> {
    /// With `best_only`, only each variant's highest EMS is written.
    pub fn create(
        out: &ResultsDir,
        format: ScoreFormat,
        best_only: bool,
        genes: &'a GeneModels,
    ) -> Result<Self> {
        let writer = match format {
            ScoreFormat::Parquet => TableWriter::Parquet(
                ParquetWriter::create(&out.file("scores.parquet"), &COLUMNS)?.into(),
            ),
            ScoreFormat::Tsv => TableWriter::Tsv(
                TsvWriter::create(&out.file("scores.tsv"), &COLUMNS.map(|c| c.0))?.into(),
            ),
        };
        Ok(Self { writer, genes, best: best_only.then(BestRows::default), row_count: 0 })
    }

    /// Adds the pairs of `chunk`, each with its raw score, EMS and prior weight.
    pub fn write(&mut self, chunk: &PairChunk, scores: &[[f32; 3]]) -> Result<()> {
        let labels: Vec<Text> = chunk.variants.iter().map(Variant::label).collect();
        let rows = chunk.pairs.iter().zip(scores);
        let rows = rows.map(|(pair, &scores)| (pair.variant, ScoreRow { gene: pair.gene, scores }));
        let Some(best) = &mut self.best else {
            return self.write_rows(rows.map(|(variant, row)| (&labels[variant], row)));
        };
        let mut indices = vec![None; labels.len()];
        for (variant, row) in rows {
            let index = *indices[variant].get_or_insert_with(|| {
                let entry = best.entry(chunk.variants[variant].key());
                let index = entry.index();
                entry.or_insert_with(|| (labels[variant].clone(), row));
                index
            });
            let best_row = &mut best[index].1;
            // The calibration has flat ranges, where the raw score still distinguishes genes.
            if (row.scores[1], row.scores[0]) > (best_row.scores[1], best_row.scores[0]) {
                *best_row = row;
            }
        }
        Ok(())
    }

    fn write_rows<'r>(
        &mut self,
        mut rows: impl ExactSizeIterator<Item = (&'r Text, ScoreRow)> + Clone,
    ) -> Result<()> {
        self.row_count += rows.len() as u64;
        let get_gene_id = |row: ScoreRow| row.gene.map_or("NA", |gene| &self.genes[gene].id);
        match &mut self.writer {
            TableWriter::Parquet(writer) => {
                let names = [
                    Column::text(rows.clone().map(|row| row.0)),
                    Column::text(rows.clone().map(|row| get_gene_id(row.1))),
                ];
                let scores =
                    [0, 1, 2].map(|k| Column::singles(rows.clone().map(|row| row.1.scores[k])));
                writer.write(names.into_iter().chain(scores))?;
            }
            TableWriter::Tsv(writer) => rows.try_for_each(|(variant, row)| {
                writer.row(&[
                    variant,
                    &get_gene_id(row),
                    &row.scores[0],
                    &row.scores[1],
                    &row.scores[2],
                ])
            })?,
        }
        Ok(())
    }

    /// Closes the table, and returns its number of rows.
    pub fn finish(mut self) -> Result<u64> {
        let best = Vec::from_iter(self.best.take().unwrap_or_default().into_values());
        for chunk in best.chunks(1 << 16) {
            self.write_rows(chunk.iter().map(|(variant, row)| (variant, *row)))?;
        }
        match self.writer {
            TableWriter::Parquet(writer) => writer.finish()?,
            TableWriter::Tsv(writer) => writer.finish()?,
        }
        Ok(self.row_count)
    }
}
