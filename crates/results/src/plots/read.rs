//! Reading the plot data of one locus at a time.

use std::path::PathBuf;

use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, RowSelection, RowSelectionPolicy,
};
use parquet::file::metadata::PageIndexPolicy;

use super::arrays::from_batch;
use super::data::{LocusPlots, PlotDataError};
use super::{PlotLocusRow, PlotTextRow};
use crate::table::parquet::{read_batches, read_metadata};
use crate::{Error, LocusPartition, LocusPartitioner, Result, ResultsReader};

enum PlotSource {
    /// `plots.parquet`, which is read by row. `rows` has the row indices of each locus.
    Parquet { metadata: ArrowReaderMetadata, rows: Vec<Vec<usize>> },
    /// The column `data` of `plots.tsv`.
    Text(LocusPartition<String>),
}

/// The plot data of the requested loci of one results directory.
pub struct PlotReader {
    path: PathBuf,
    source: PlotSource,
}

impl PlotReader {
    /// Indexes the plot data of the loci of `partitioner`; `None` if the directory has none.
    pub fn open(reader: &ResultsReader, partitioner: &LocusPartitioner) -> Result<Option<Self>> {
        let is_text = reader.record().format == 1;
        let path = if is_text {
            reader.get_path::<PlotTextRow>()
        } else {
            reader.get_path::<PlotLocusRow>()
        };
        if !path.is_file() {
            return Ok(None);
        }
        let source = if is_text {
            PlotSource::Text(
                partitioner
                    .partition::<PlotTextRow, _>(Some(reader), |row| Ok(Some(row.data.into())))?,
            )
        } else {
            let (mut rows, mut row_index) = (vec![Vec::new(); partitioner.loci.len()], 0);
            reader.scan::<PlotLocusRow>(|row| {
                if let Some(locus_index) = partitioner.loci.find(row.locus) {
                    rows[locus_index as usize].push(row_index);
                }
                row_index += 1;
                Ok(())
            })?;
            let options =
                ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional);
            PlotSource::Parquet { metadata: read_metadata(&path, options)?, rows }
        };
        Ok(Some(Self { path, source }))
    }

    /// The rows of each of consecutive loci, of which the first has the index `first_index`, and
    /// whose IDs are `loci`. `coloc` on two files writes one row for each tissue, and other steps
    /// write at most one.
    pub fn read(&self, first_index: usize, loci: &[&str]) -> Result<Vec<Vec<LocusPlots>>> {
        let to_error = |offset: usize, source: PlotDataError| Error::CorruptPlots {
            path: self.path.clone(),
            locus: loci[offset].into(),
            source: source.into(),
        };
        let mut plots = vec![Vec::new(); loci.len()];
        let (metadata, rows) = match &self.source {
            PlotSource::Parquet { metadata, rows } => (metadata, &rows[first_index..]),
            PlotSource::Text(partition) => {
                for (offset, plots) in plots.iter_mut().enumerate() {
                    for data in partition.read(first_index + offset)? {
                        let decoded = LocusPlots::from_base64(data.as_bytes());
                        plots.push(decoded.map_err(|error| to_error(offset, error))?);
                    }
                }
                return Ok(plots);
            }
        };
        // Each row's index in the file, and its locus's offset in `loci`.
        let mut requested = Vec::new();
        for (offset, rows) in rows[..loci.len()].iter().enumerate() {
            requested.extend(rows.iter().map(|&row| (row, offset)));
        }
        requested.sort_unstable();
        let (mut rows, mut group_start) = (&requested[..], 0_usize);
        for (group_index, group) in metadata.metadata().row_groups().iter().enumerate() {
            let row_count = group.num_rows() as usize;
            let in_group;
            (in_group, rows) =
                rows.split_at(rows.partition_point(|(row, _)| row - group_start < row_count));
            if !in_group.is_empty() {
                let ranges =
                    in_group.iter().map(|(row, _)| row - group_start..row - group_start + 1);
                let batches = read_batches(&self.path, metadata, |builder| {
                    builder
                        .with_row_groups(vec![group_index])
                        .with_row_selection(RowSelection::from_consecutive_ranges(
                            ranges, row_count,
                        ))
                        .with_row_selection_policy(RowSelectionPolicy::Selectors)
                        .with_batch_size(in_group.len())
                })?;
                let mut offsets = in_group.iter().map(|&(_, offset)| offset);
                for batch in batches {
                    for (row, offset) in from_batch(batch?).zip(&mut offsets) {
                        plots[offset].push(row.map_err(|error| to_error(offset, error))?);
                    }
                }
            }
            group_start = group_start.saturating_add(row_count);
        }
        Ok(plots)
    }
}
