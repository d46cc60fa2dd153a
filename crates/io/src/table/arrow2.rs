//! Parquet tables for users of arrow2, with the feature `arrow2`.
//!
//! arrow2's own bridge to arrow-rs no longer compiles, so columns cross by the Arrow C data
//! interface, which passes on the decoded buffers themselves.

use std::mem::transmute;

use arrow_array::RecordBatch;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow2::array::Array;
use arrow2::chunk::Chunk;
use arrow2::datatypes::{Field, Schema};
use arrow2::error::Error;
use arrow2::ffi::{ArrowArray, ArrowSchema, import_array_from_c, import_field_from_c};

use super::Table;
use crate::{InFile, Result};

/// Some rows of a table, as arrow2 holds them.
pub type Arrow2Batch = (Schema, Chunk<Box<dyn Array>>);

impl Table {
    /// As [`scan_arrow`](Self::scan_arrow), giving `sink` each batch for arrow2, without copying.
    pub fn scan_arrow2(
        self,
        columns: &[usize],
        sink: impl FnMut(Arrow2Batch) -> Result<()>,
    ) -> Result<()> {
        let path = self.path.clone();
        self.scan_arrow(columns, |batch| convert_batch(&batch).in_file(&path), sink)
    }
}

fn convert_batch(batch: &RecordBatch) -> std::result::Result<Arrow2Batch, Error> {
    let (mut fields, mut arrays) = (Vec::<Field>::new(), Vec::new());
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let schema = FFI_ArrowSchema::try_from(&**field).map_err(Error::from_external_error)?;
        let array = FFI_ArrowArray::new(&array.to_data());
        // SAFETY: both libraries declare the interface's two structs `repr(C)`, as it lays them
        // out, and arrow-rs has just filled these. Each is moved, so it is released once.
        unsafe {
            let field = import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(schema))?;
            let array = transmute::<FFI_ArrowArray, ArrowArray>(array);
            arrays.push(import_array_from_c(array, field.data_type.clone())?);
            fields.push(field);
        }
    }
    Ok((fields.into(), Chunk::try_new(arrays)?))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, StringArray};
    use arrow2::array::{PrimitiveArray, Utf8Array};

    use super::*;
    use crate::output::{Column, Kind, ParquetWriter};

    fn column<A: 'static>(rows: &Arrow2Batch, index: usize) -> &A {
        rows.1[index].as_any().downcast_ref().unwrap()
    }

    #[test]
    fn buffers_are_shared_and_outlive_their_batch() {
        let pips = Float64Array::from(vec![Some(0.1), Some(0.25), None]).slice(1, 2);
        let ids = StringArray::from(vec!["rs1", "rs22"]);
        let addresses = (pips.values().as_ptr(), ids.values().as_ptr());
        let columns: [(_, ArrayRef); 2] = [("pip", Arc::new(pips)), ("id", Arc::new(ids))];
        let rows = convert_batch(&RecordBatch::try_from_iter(columns).unwrap()).unwrap();

        let (pips, ids) =
            (column::<PrimitiveArray<f64>>(&rows, 0), column::<Utf8Array<i32>>(&rows, 1));
        assert_eq!((pips.values().as_ptr(), ids.values().as_ptr()), addresses);
        assert_eq!(Vec::from_iter(pips), [Some(&0.25), None]);
        assert_eq!(ids.value(1), "rs22");
    }

    #[test]
    fn scan_returns_selected_columns_with_their_names() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("variants.parquet");
        let mut writer =
            ParquetWriter::create(&path, &[("id", Kind::Text), ("cs", Kind::Integer)]).unwrap();
        writer
            .write(vec![Column::text(["rs1", "rs2"]), Column::integers([None, Some(3)])])
            .unwrap();
        writer.finish().unwrap();

        let mut all = Vec::new();
        let keep = |rows| {
            all.push(rows);
            Ok(())
        };
        Table::open(&path).unwrap().scan_arrow2(&[1], keep).unwrap();
        assert_eq!(all[0].0.fields[0].name, "cs");
        assert_eq!(Vec::from_iter(column::<PrimitiveArray<i32>>(&all[0], 0)), [None, Some(&3)]);
    }
}
