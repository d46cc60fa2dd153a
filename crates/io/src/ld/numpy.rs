//! LD in NumPy's `.npy` and `.npz`.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use ndarray::Array2;
use npyz::{DType, NpyHeader};

use super::{MAX_VALUES, MAX_VARIANTS, UncheckedMatrix, check_size};
use crate::input::{self, read_up_to};
use crate::{Error, ErrorKind, InFile, LdError, Result};

/// The longest header read. NumPy writes 128 bytes for a matrix.
const MAX_HEADER_BYTES: u64 = 1 << 16;

pub(super) fn read_npy(path: &Path) -> Result<UncheckedMatrix> {
    let array = NpyArray::read(&mut input::open(path)?).in_file(path)?;
    Ok(UncheckedMatrix { variants: None, r: array.into_square(path)?, format: "NumPy .npy".into() })
}

/// One dense matrix, or PolyFun's: a SciPy COO triangle with its diagonal halved.
pub(super) fn read_npz(path: &Path) -> Result<UncheckedMatrix> {
    let mut archive = zip::ZipArchive::new(BufReader::new(File::open(path).in_file(path)?))
        .map_err(ErrorKind::Zip)
        .in_file(path)?;
    let names: Vec<String> = (0..archive.len())
        .filter_map(|index| archive.name_for_index(index)?.ok())
        .map(Into::into)
        .collect();
    let mut array = |name: &str| {
        NpyArray::read(&mut archive.by_name(name).map_err(ErrorKind::Zip).in_file(path)?)
            .in_file(path)
    };
    let has = |name: &str| names.iter().any(|entry| entry == name);
    if !has("data.npy") || !has("shape.npy") {
        let is_ld = |name: &&String| {
            ["ld.npy", "r.npy", "arr_0.npy"].contains(&name.to_lowercase().as_str())
        };
        let name = names.iter().find(is_ld).or(names.first().filter(|_| names.len() == 1));
        let name = name.ok_or_else(|| {
            Error::from_kind(
                path,
                ErrorKind::UnsupportedFormat(format!(
                    "expected one array, or one named ld, but found {}",
                    names.join(", ")
                )),
            )
        })?;
        return Ok(UncheckedMatrix {
            variants: None,
            r: array(name)?.into_square(path)?,
            format: "NumPy .npz".into(),
        });
    }
    if !has("row.npy") || !has("col.npy") {
        return Err(Error::from_kind(
            path,
            ErrorKind::UnsupportedFormat(
                "a sparse matrix must be in COO form; save matrix.tocoo()".into(),
            ),
        ));
    }
    let (shape, data) = (array("shape.npy")?.values, array("data.npy")?.values);
    let size = match shape[..] {
        [rows, columns] if rows == columns => rows as usize,
        _ => {
            return Err(Error::from_kind(
                path,
                LdError::NotSquare { shape: shape.iter().map(|&size| size as usize).collect() },
            ));
        }
    };
    check_size(size, path)?;
    // Indices up to the size limit are exact as floats.
    let (rows, columns) = (array("row.npy")?.values, array("col.npy")?.values);
    let is_outside = |index: &f32| !(0.0..size as f32).contains(index);
    if data.len() < size
        || [rows.len(), columns.len()] != [data.len(); 2]
        || rows.iter().chain(&columns).any(is_outside)
    {
        return Err(Error::from_kind(
            path,
            ErrorKind::Corrupt(
                "the sparse matrix's indices and values are inconsistent with its shape".into(),
            ),
        ));
    }
    let mut r = Array2::zeros((size, size));
    for ((i, j), value) in rows.into_iter().zip(columns).zip(data) {
        r[[i as usize, j as usize]] += value;
    }
    if r.diag().iter().any(|&value| value == 0.5) && !r.diag().iter().any(|&value| value > 0.75) {
        r.diag_mut().mapv_inplace(|half| 2.0 * half);
    }
    Ok(UncheckedMatrix { variants: None, r, format: "sparse .npz (PolyFun)".into() })
}

/// A NumPy array of numbers.
struct NpyArray {
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl NpyArray {
    /// Row and column order are read alike, which a symmetric matrix allows.
    fn read(reader: &mut impl Read) -> io::Result<Self> {
        let header = NpyHeader::from_reader(reader.by_ref().take(MAX_HEADER_BYTES))
            .map_err(ErrorKind::NpyHeader)?;
        let shape: Vec<usize> =
            header.shape().iter().map(|&size| size.try_into().unwrap_or(usize::MAX)).collect();
        let count = shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        let count = count.filter(|&count| count <= MAX_VALUES).ok_or_else(|| {
            io::Error::from(ErrorKind::LimitExceeded(format!(
                "an array of {shape:?} is larger than the limit of {MAX_VARIANTS} variants"
            )))
        })?;
        let type_name = match header.dtype() {
            DType::Plain(name) => name.to_string(),
            structured => structured.descr(),
        };
        let values = match type_name.as_str() {
            "<f2" => read_values(reader, count, |bytes| half::f16::from_le_bytes(bytes).to_f32()),
            "<f4" => read_values(reader, count, f32::from_le_bytes),
            ">f4" => read_values(reader, count, f32::from_be_bytes),
            "<f8" => read_values(reader, count, |bytes| f64::from_le_bytes(bytes) as f32),
            ">f8" => read_values(reader, count, |bytes| f64::from_be_bytes(bytes) as f32),
            "<i4" => read_values(reader, count, |bytes| i32::from_le_bytes(bytes) as f32),
            "<i8" => read_values(reader, count, |bytes| i64::from_le_bytes(bytes) as f32),
            kind => Err(io::Error::from(ErrorKind::UnsupportedFormat(format!(
                "the array holds {kind:?}; save it as float32 or float64"
            )))),
        }?;
        // Reading to the end also makes an archive check its checksum.
        if !read_up_to(reader, 1)?.is_empty() {
            return Err(io::Error::from(ErrorKind::Corrupt(
                "the array is longer than its header declares".into(),
            )));
        }
        Ok(Self { shape, values })
    }

    fn into_square(self, path: &Path) -> Result<Array2<f32>> {
        match self.shape[..] {
            [rows, columns] if rows == columns => {
                check_size(rows, path)?;
                Array2::from_shape_vec((rows, rows), self.values).in_file(path)
            }
            _ => Err(Error::from_kind(path, LdError::NotSquare { shape: self.shape })),
        }
    }
}

/// Reads `count` values. Allocation follows the bytes read, so a corrupt `count` is harmless.
fn read_values<const WIDTH: usize>(
    reader: &mut impl Read,
    count: usize,
    convert: impl Fn([u8; WIDTH]) -> f32,
) -> io::Result<Vec<f32>> {
    let (mut values, mut buffer) = (Vec::new(), vec![[0; WIDTH]; 1 << 14]);
    while values.len() < count {
        let chunk = &mut buffer[..(count - values.len()).min(1 << 14)];
        reader.read_exact(chunk.as_flattened_mut()).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::from(ErrorKind::Truncated(
                "the array is shorter than its header declares".into(),
            )),
            _ => cause,
        })?;
        values.extend(chunk.iter().map(|&bytes| convert(bytes)));
    }
    Ok(values)
}
