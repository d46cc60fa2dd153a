//! A Parquet file whose row groups are encoded on the thread pool.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::errors::Result as ParquetResult;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::{ErrorKind, InFile, Result};

/// One top-level field of a row group, before it is encoded.
struct FieldValues {
    field: FieldRef,
    arrays: Vec<ArrayRef>,
    /// One for each of the field's leaf columns.
    writers: Vec<ArrowColumnWriter>,
}

impl FieldValues {
    fn encode(mut self) -> ParquetResult<Vec<ArrowColumnChunk>> {
        for array in self.arrays {
            for (writer, leaf) in self.writers.iter_mut().zip(compute_leaves(&self.field, &array)?)
            {
                writer.write(&leaf)?;
            }
        }
        self.writers.into_iter().map(ArrowColumnWriter::close).collect()
    }
}

enum EncodingState {
    Queued(FieldValues),
    Encoded(ParquetResult<Vec<ArrowColumnChunk>>),
    Taken,
}

/// The encoding of one field. The first thread that needs it runs it, so the writer never waits
/// for a job that no thread has started.
struct EncodingJob(Mutex<EncodingState>);

impl EncodingJob {
    /// Encodes the field, unless another thread has started to.
    fn try_run(&self) {
        if let Ok(mut state) = self.0.try_lock() {
            *state = match std::mem::replace(&mut *state, EncodingState::Taken) {
                EncodingState::Queued(values) => EncodingState::Encoded(values.encode()),
                other => other,
            };
        }
    }

    fn take_chunks(&self) -> ParquetResult<Vec<ArrowColumnChunk>> {
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match std::mem::replace(&mut *state, EncodingState::Taken) {
            EncodingState::Queued(values) => values.encode(),
            EncodingState::Encoded(chunks) => chunks,
            EncodingState::Taken => unreachable!("a field's chunks are taken once"),
        }
    }
}

/// Writes row groups in order. The bytes do not depend on the number of threads.
pub struct RowGroupWriter {
    path: PathBuf,
    schema: SchemaRef,
    file: SerializedFileWriter<File>,
    factory: ArrowRowGroupWriterFactory,
    /// The fields of the last row group, which is not yet in the file.
    pending: Vec<Arc<EncodingJob>>,
}

impl RowGroupWriter {
    /// Creates a file with this `schema`.
    pub fn create(path: &Path, schema: SchemaRef, properties: WriterProperties) -> Result<Self> {
        let file = File::create(path).in_file(path)?;
        let (file, factory) = ArrowWriter::try_new(file, schema.clone(), Some(properties))
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(ErrorKind::Parquet)
            .in_file(path)?;
        Ok(Self { path: path.into(), schema, file, factory, pending: Vec::new() })
    }

    /// Writes the previous row group, and starts to encode `batches`, if any, as the next.
    pub fn write_group(&mut self, batches: Vec<RecordBatch>) -> Result<()> {
        self.start_group(batches).map_err(ErrorKind::Parquet).in_file(&self.path)
    }

    fn start_group(&mut self, batches: Vec<RecordBatch>) -> ParquetResult<()> {
        self.append_pending()?;
        if batches.is_empty() {
            return Ok(());
        }
        let group_index = self.file.flushed_row_groups().len();
        let mut writers = self.factory.create_column_writers(group_index)?.into_iter();
        let leaves = self.file.schema_descr();
        for (index, field) in self.schema.fields().iter().enumerate() {
            let is_own_leaf = |&leaf: &usize| leaves.get_column_root_idx(leaf) == index;
            let leaf_count = (0..leaves.num_columns()).filter(is_own_leaf).count();
            let job = Arc::new(EncodingJob(Mutex::new(EncodingState::Queued(FieldValues {
                field: field.clone(),
                arrays: batches.iter().map(|batch| batch.column(index).clone()).collect(),
                writers: writers.by_ref().take(leaf_count).collect(),
            }))));
            self.pending.push(job.clone());
            rayon::spawn(move || job.try_run());
        }
        Ok(())
    }

    fn append_pending(&mut self) -> ParquetResult<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        for job in &self.pending {
            job.try_run();
        }
        let mut group = self.file.next_row_group()?;
        for job in self.pending.drain(..) {
            for chunk in job.take_chunks()? {
                chunk.append_to_row_group(&mut group)?;
            }
        }
        group.close().map(drop)
    }

    /// Writes the last row group and the footer, without which the file cannot be read.
    pub fn finish(mut self) -> Result<()> {
        let outcome = self.append_pending().and_then(|()| self.file.close());
        outcome.map_err(ErrorKind::Parquet).in_file(&self.path).map(drop)
    }
}
