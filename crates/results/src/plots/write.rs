//! Writing `plots.parquet`.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use arrow_array::RecordBatch;
use locuskit_io::InFile;
use locuskit_io::output::RowGroupWriter;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, Encoding, Type, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::arrays::{DELTA_ENCODED_LISTS, to_batch};
use super::data::{LocusPlots, PlotRow};
use super::{PlotLocusRow, PlotTextRow};
use crate::rows::LandscapeRow;
use crate::table::parquet::call_parquet;
use crate::table::{RowBatch, scan_batches};
use crate::{Error, Result, ResultsDir, ResultsReader, ResultsTable, RowError};

/// The number of plotted values, or of rows, at which a row group is written. They bound the
/// writer's memory.
const MAX_GROUP_VALUES: usize = 1 << 21;
const MAX_GROUP_ROWS: usize = 256;
/// The rows in a page. Reading one locus decodes its page, and larger pages compress better.
const PAGE_ROWS: usize = 32;

/// Writes `plots.parquet`.
pub struct PlotWriter {
    path: PathBuf,
    /// The mutex is never locked. It lets a step hold the writer in a value that threads share.
    writer: Mutex<RowGroupWriter>,
    /// The rows of the next row group.
    rows: Vec<RecordBatch>,
    value_count: usize,
}

impl PlotWriter {
    /// Creates the table.
    pub fn create(out: &ResultsDir) -> Result<Self> {
        let path = out.file(PlotLocusRow::FILE);
        let schema = to_batch("", &LocusPlots::default()).schema();
        let mut properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_write_batch_size(1 << 20)
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_data_page_row_count_limit(PAGE_ROWS);
        for column in
            call_parquet(&path, || ArrowSchemaConverter::new().convert(&schema))?.columns()
        {
            let leaf = column.path().clone();
            let is_delta_encoded = matches!(
                leaf.parts(), [.., name, _, _] if DELTA_ENCODED_LISTS.contains(&name.as_str())
            );
            properties = match column.physical_type() {
                Type::INT32 if is_delta_encoded => {
                    properties.set_column_encoding(leaf, Encoding::DELTA_BINARY_PACKED)
                }
                Type::INT32 | Type::FLOAT => {
                    properties.set_column_encoding(leaf, Encoding::BYTE_STREAM_SPLIT)
                }
                _ => properties,
            };
        }
        let writer = Mutex::new(RowGroupWriter::create(&path, schema, properties.build())?);
        Ok(Self { path, writer, rows: Vec::new(), value_count: 0 })
    }

    /// Appends a row.
    pub fn write(&mut self, row: &PlotRow) -> Result<()> {
        let plots = row.decode().map_err(|source| Error::CorruptPlots {
            path: self.path.clone(),
            locus: row.locus.clone(),
            source: source.into(),
        })?;
        self.write_locus(&row.locus, &plots)
    }

    fn write_locus(&mut self, locus: &str, plots: &LocusPlots) -> Result<()> {
        self.rows.push(to_batch(locus, plots));
        self.value_count += plots.x_deltas.len() * (1 + plots.leads.len() + plots.studies.len());
        if self.value_count >= MAX_GROUP_VALUES || self.rows.len() == MAX_GROUP_ROWS {
            self.value_count = 0;
            let writer = self.writer.get_mut().unwrap_or_else(PoisonError::into_inner);
            writer.write_group(std::mem::take(&mut self.rows))?;
        }
        Ok(())
    }

    /// Writes the footer, without which the file cannot be read.
    pub fn finish(self) -> Result<()> {
        let mut writer = self.writer.into_inner().unwrap_or_else(PoisonError::into_inner);
        writer.write_group(self.rows)?;
        Ok(writer.finish()?)
    }
}

/// Copies the plot data, genes and tracks of `source` to `out`, for a step that does not read the
/// inputs. Plot data of format 1 is converted.
pub fn copy_figure_tables(source: &ResultsReader, out: &ResultsDir) -> Result<()> {
    for name in [PlotLocusRow::FILE, LandscapeRow::FILE] {
        let path = source.directory().join(name);
        if path.is_file() {
            fs::copy(&path, out.file(name)).in_file(&path)?;
        }
    }
    if source.record().format == 1 && source.has_table::<PlotTextRow>() {
        let mut writer = PlotWriter::create(out)?;
        let decode = |batch: RowBatch<'_, PlotTextRow>| {
            let mut rows = Vec::new();
            batch.visit_rows(|row| {
                let plots = LocusPlots::from_base64(row.data.as_bytes());
                rows.push((
                    row.locus.to_owned(),
                    plots.map_err(|error| RowError::Rejected(error.into()))?,
                ));
                Ok(())
            })?;
            Ok(rows)
        };
        scan_batches(&source.get_path::<PlotTextRow>(), decode, |rows| {
            rows.iter().try_for_each(|(locus, plots)| writer.write_locus(locus, plots))
        })?;
        writer.finish()?;
    }
    Ok(())
}
