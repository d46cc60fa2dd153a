//! LD matrices: text (square or triangular, labelled or not), lists of pairs, Parquet, PLINK's
//! binary files, `.npy`, `.npz` and LDstore's `.bcor`.

mod bcor;
mod binary;
mod directory;
mod labels;
mod normalise;
#[cfg(feature = "numpy")]
mod numpy;
mod text;

use std::path::Path;

use locuskit_core_types::Variant;
use ndarray::Array2;

pub use self::directory::{RegionMatrix, list_directory};
pub use self::labels::parse_allele_suffix;
pub use self::normalise::{NormalisationReport, normalise_correlations};
use crate::columns::{ColumnIndices, ColumnMap, parse_variant_id};
use crate::input::{self, LineReader};
use crate::table::{Table, is_parquet};
use crate::{Error, ErrorKind, InFile, LdError, Result, Warning};

/// The most variants in one matrix, which then takes 6.4 GB.
pub const MAX_VARIANTS: usize = 40_000;
/// The most values in an array.
const MAX_VALUES: usize = MAX_VARIANTS * MAX_VARIANTS;

/// Signed correlations between variants.
#[derive(Clone, Debug, PartialEq)]
pub struct LdTable {
    /// The variants, where the file or a sidecar file names them. `alt` is the counted allele.
    pub variants: Option<Vec<Variant>>,
    /// Symmetric and finite, with ones on the diagonal.
    pub r: Array2<f32>,
    /// The variants whose correlations the file lacks, as it does for a monomorphic one. They
    /// should be excluded; `r` has them uncorrelated with all others.
    pub undefined: Vec<usize>,
    /// The storage format, for display.
    pub format: String,
    /// Warnings, and repairs that the user should know of.
    pub warnings: Vec<Warning>,
}

/// A square matrix as a file holds it.
struct UncheckedMatrix {
    variants: Option<Vec<Variant>>,
    r: Array2<f32>,
    format: String,
}

/// How a matrix is encoded.
#[derive(PartialEq)]
enum LdEncoding {
    Bcor,
    Npy,
    Npz,
    Floats,
    Triangle,
    Table,
}

impl LdEncoding {
    fn from_path(path: &Path) -> Result<Self> {
        // A pipe can be read only once, so it is treated as a table.
        if !path.is_file() || is_parquet(path)? {
            return Ok(Self::Table);
        }
        let start = input::read_prefix(path, 256)?;
        let name = path.to_string_lossy().to_lowercase();
        Ok(match &start[..] {
            [b'b', b'c', b'o', b'r', b'1', b'.', ..] => Self::Bcor,
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Npy,
            [b'P', b'K', 3, 4, ..] if !name.ends_with(".xlsx") => Self::Npz,
            // Not floats, though they have zero bytes too: a workbook, and UTF-16 text.
            [b'P', b'K', 3, 4, ..] | [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, _, ..] => Self::Table,
            _ if start.iter().any(|&byte| byte < b'\t') || name.ends_with(".bin") => Self::Floats,
            _ if text::is_triangle(&String::from_utf8_lossy(&start)) => Self::Triangle,
            _ => Self::Table,
        })
    }
}

/// Whether the file is stored in a way that only LD matrices are.
pub(crate) fn has_ld_only_format(path: &Path) -> Result<bool> {
    Ok(LdEncoding::from_path(path)? != LdEncoding::Table)
}

/// Reads an LD matrix. Squared correlations are an error.
pub fn read(path: &Path) -> Result<LdTable> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.contains(".vcor2") {
        return Err(Error::from_kind(path, LdError::UnsignedFormat));
    }
    let UncheckedMatrix { variants, mut r, format } = match LdEncoding::from_path(path)? {
        #[cfg(feature = "numpy")]
        LdEncoding::Npy => numpy::read_npy(path)?,
        #[cfg(feature = "numpy")]
        LdEncoding::Npz => numpy::read_npz(path)?,
        #[cfg(not(feature = "numpy"))]
        LdEncoding::Npy | LdEncoding::Npz => {
            return Err(Error::from_kind(path, ErrorKind::FeatureDisabled("numpy")));
        }
        LdEncoding::Bcor => bcor::read(path)?,
        LdEncoding::Floats => binary::read_raw(path)?,
        LdEncoding::Triangle => text::read_triangle(path)?,
        LdEncoding::Table => text::read_table(path)?,
    };
    let variants = match variants {
        None => read_variant_list(path, name.ends_with(".npz"))?,
        listed => listed,
    };
    if let Some(variants) = variants.as_ref().filter(|variants| variants.len() != r.nrows()) {
        let (listed, size) = (variants.len(), r.nrows());
        let message = format!("the matrix has {size} variants, but its variant list has {listed}");
        return Err(Error::from_kind(path, ErrorKind::FileMismatch(message)));
    }
    let label = |index: usize| match &variants {
        Some(variants) => variants[index].label().into(),
        None => format!("variant {}", index + 1),
    };
    let NormalisationReport { undefined, warnings } =
        normalise_correlations(&mut r, label).map_err(ErrorKind::Ld).in_file(path)?;
    Ok(LdTable { variants, r, undefined, format, warnings })
}

/// PLINK 2's `.vars` list, or the table that shares a PolyFun matrix's stem.
fn read_variant_list(path: &Path, is_npz: bool) -> Result<Option<Vec<Variant>>> {
    let lists = [path.with_added_extension("vars"), path.with_extension("vars")];
    if let Some(list) = lists.iter().find(|list| list.is_file()) {
        let (mut lines, mut variants) = (LineReader::open(list)?, Vec::new());
        while let Some(line) = lines.next_line()? {
            variants.extend(
                Some(line.text()?.trim()).filter(|id| !id.is_empty()).map(parse_variant_id),
            );
        }
        return Ok(Some(variants));
    }
    let tables = ["parquet", "gz"].map(|extension| path.with_extension(extension));
    let Some(list) = tables.iter().find(|list| is_npz && list.is_file()) else { return Ok(None) };
    let table = Table::open(list)?;
    // Which allele is counted does not change r, so long as it is the same column in each row.
    let mut columns = ColumnIndices::new(&table, &ColumnMap::default())?;
    columns.retain_fields(&table, &[])?;
    let variant =
        |row: crate::table::Row<'_>| Ok(columns.parse_site(&row)?.unwrap_or_default().to_variant());
    table.map_rows(&columns.used_columns(), variant).map(Some)
}

/// Checks `n_variants` before the matrix is allocated.
fn check_size(n_variants: usize, path: &Path) -> Result<()> {
    match n_variants {
        0 => Err(Error::from_kind(path, ErrorKind::Empty("the LD matrix is empty".into()))),
        1..=MAX_VARIANTS => Ok(()),
        _ => Err(Error::from_kind(
            path,
            ErrorKind::LimitExceeded(format!(
                "{n_variants} variants are more than the {MAX_VARIANTS} that one LD matrix may have"
            )),
        )),
    }
}

/// The square matrix whose lower triangle, diagonal included, is `values` row by row.
fn expand_triangle(size: usize, values: &[f32]) -> Array2<f32> {
    Array2::from_shape_fn(
        (size, size),
        |(i, j)| if j <= i { values[i * (i + 1) / 2 + j] } else { 0.0 },
    )
}

#[cfg(test)]
mod tests;
