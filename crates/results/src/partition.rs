//! The rows of a table, partitioned by locus in a temporary file.
//!
//! Each table is read once, whatever the order of its rows. The rows of one locus can then be
//! fetched from all the tables together, so memory does not grow with the number of rows.

use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

use locuskit_io::spool::{ByteRange, Spool};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::table::{RowBatch, scan_batches};
use crate::{NameIndex, Result, ResultsReader, ResultsTable, RowError};

/// The requested loci, and the temporary file that their rows are written to.
pub struct LocusPartitioner {
    pub(crate) loci: NameIndex,
    spool: Arc<Spool>,
}

/// Values from the rows of one table, by locus.
pub struct LocusPartition<V> {
    spool: Arc<Spool>,
    /// For each locus, the location of each run of its values.
    runs: Vec<Vec<ByteRange>>,
    value: PhantomData<fn() -> V>,
}

impl LocusPartitioner {
    /// A partitioner for `loci`, whose temporary file is in `temp_directory`.
    pub fn new(loci: NameIndex, temp_directory: &Path) -> Self {
        Self { loci, spool: Arc::new(Spool::new(temp_directory)) }
    }

    /// Stores what `convert` returns for each row of `T` at a requested locus. The first column of
    /// `T` must be `locus`. Without a `reader`, the partition is empty.
    pub fn partition<T: ResultsTable, V: Serialize>(
        &self,
        reader: Option<&ResultsReader>,
        convert: impl Fn(T::Row<'_>) -> Result<Option<V>, RowError> + Sync,
    ) -> Result<LocusPartition<V>> {
        assert_eq!(T::COLUMNS[0].name, "locus", "{} is not a table of loci", T::FILE);
        let mut runs = vec![Vec::new(); self.loci.len()];
        let spool_batch = |batch: RowBatch<'_, T>| {
            let add_row = |values: &mut Vec<V>, row: T::Row<'_>| {
                values.extend(convert(row)?);
                Ok(())
            };
            let mut locations = Vec::new();
            for (locus, values) in batch.fold_runs(|[id]| Ok(self.loci.find(id)), add_row)? {
                if !values.is_empty() {
                    locations.push((locus, self.spool.put(&values)?));
                }
            }
            Ok(locations)
        };
        if let Some(reader) = reader {
            scan_batches(&reader.get_path::<T>(), spool_batch, |locations| {
                for (locus, location) in locations {
                    runs[locus as usize].push(location);
                }
                Ok(())
            })?;
        }
        Ok(LocusPartition { spool: self.spool.clone(), runs, value: PhantomData })
    }
}

impl<V: DeserializeOwned> LocusPartition<V> {
    /// The values of the locus with this index, in the order of the table.
    pub fn read(&self, locus_index: usize) -> Result<Vec<V>> {
        let mut values = Vec::new();
        for &location in &self.runs[locus_index] {
            values.extend(self.spool.get::<Vec<V>>(location)?);
        }
        Ok(values)
    }
}
