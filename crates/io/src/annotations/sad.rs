//! Scores of Basenji, Enformer, Borzoi and Baskerville in HDF5: the difference between the
//! predicted activity with ALT and that with REF.

use std::path::{Path, PathBuf};

use half::f16;
use hdf5_reader::error::{Error as Hdf5Error, Result as Hdf5Result};
use hdf5_reader::{
    ByteOrder, Dataset, Datatype, H5Type, Hdf5File, OpenOptions, SliceInfo, SliceInfoElem,
};
use locuskit_core_types::{Chrom, Variant};
use ndarray::Array2;

use crate::table::Table;
use crate::{Error, ErrorKind, InFile, Result};

/// The groups that may hold the scores: those by variant, then those by variant and gene.
const SCORE_GROUPS: [&str; 4] = ["", "cov/", "covgene/", "gene/"];
/// The statistics that are ALT minus REF, in order of preference.
const SIGNED_STATISTICS: [&str; 9] =
    ["SAD", "logSAD", "SAR", "logSUM", "SUM", "sqrtSUM", "logFC", "logSED", "SED"];
/// The statistics that are distances, which do not depend on the order of the alleles.
const DISTANCE_STATISTICS: [&str; 9] =
    ["logD2", "D2", "sqrtD2", "logD1", "D1", "nD2", "nD1", "JSD", "logDinf"];
/// The largest list of variants or targets read.
const MAX_READ_BYTES: usize = 1 << 30;
/// The most targets of a file that does not list them.
const MAX_TARGET_COUNT: u64 = 1 << 20;
/// Scores are read in slabs of about this many.
const SLAB_VALUES: usize = 1 << 20;

/// A matrix of scores, variants by targets, of which only the requested parts are read.
pub struct SadScores {
    path: PathBuf,
    scores: Dataset,
    is_signed: bool,
    /// Each variant's rows of `scores`, where a row is a variant–gene pair.
    pair_rows: Option<Vec<Vec<usize>>>,
    variants: Vec<Variant>,
    target_ids: Vec<String>,
    target_labels: Vec<String>,
}

impl SadScores {
    /// Reads the lists of variants and targets.
    pub fn open(path: &Path) -> Result<Self> {
        let options = OpenOptions { max_read_bytes: MAX_READ_BYTES, ..OpenOptions::default() };
        let file =
            Hdf5File::open_with_options(path, options).map_err(ErrorKind::Hdf5).in_file(path)?;
        if file.superblock().eof_address > file.storage().len() {
            return Err(Error::from_kind(
                path,
                ErrorKind::Truncated("it is shorter than the length in its superblock".into()),
            ));
        }
        let find = |names: &[&str]| {
            let mut found = names.iter().map(|name| file.dataset(name));
            found
                .find(|result| !result.as_ref().is_err_and(is_absent))
                .transpose()
                .map_err(ErrorKind::Hdf5)
                .in_file(path)
        };
        let require = |names: &[&str]| {
            find(names)?.ok_or_else(|| {
                Error::from_kind(
                    path,
                    ErrorKind::MissingColumn(format!("no dataset is named {}", names.join(" or "))),
                )
            })
        };
        // Baskerville fills the file with zeros first, and then scores one variant at a time.
        if let Some(Ok(status)) = find(&["progress_status"])?.map(|status| status.read_string())
            && status != "completed"
        {
            let message = format!("progress_status is {status:?}, so scoring did not finish");
            return Err(Error::from_kind(path, ErrorKind::Truncated(message)));
        }
        let statistics = [SIGNED_STATISTICS, DISTANCE_STATISTICS].concat();
        let mut found = None;
        for group in SCORE_GROUPS {
            for statistic in &statistics {
                if found.is_none() {
                    let scores = find(&[&format!("{group}{statistic}")])?;
                    found = scores.map(|scores| (scores, group, statistic));
                }
            }
        }
        let Some((scores, group, statistic)) = found else {
            let message = format!("no dataset is named {}", statistics.join(" or "));
            return Err(Error::from_kind(path, ErrorKind::MissingColumn(message)));
        };
        let &[row_count, n_targets] = scores.shape() else {
            return Err(Error::from_kind(
                path,
                ErrorKind::UnsupportedFormat(
                    "the scores are not a matrix of variants by targets".into(),
                ),
            ));
        };
        let check_length = |list: Dataset, length: u64| {
            // Lists are never sparse, so one longer than its file could hold is corrupt.
            if list.shape() == [length] && length <= file.storage().len().saturating_mul(100) {
                return Ok(list);
            }
            let message = format!(
                "{} has shape {:?}, but the scores have {:?}",
                list.name(),
                list.shape(),
                scores.shape()
            );
            Err(Error::from_kind(path, ErrorKind::Corrupt(message)))
        };
        let strings = |list: Option<Dataset>, length: u64| match list {
            Some(list) => {
                check_length(list, length)?.read_strings().map_err(ErrorKind::Hdf5).in_file(path)
            }
            None => Ok(Vec::new()),
        };
        let numbers = |list: Dataset, length: u64| {
            let list = check_length(list, length)?;
            list.read_array::<Hdf5Number>().map_err(ErrorKind::Hdf5).in_file(path)
        };
        let pair_variants = if group == "cov/" { None } else { find(&["snp_idx", "si"])? };
        let positions = require(&["pos"])?;
        let n_variants = match (&pair_variants, positions.shape()) {
            (Some(_), &[length]) => length,
            _ => row_count,
        };
        let positions = numbers(positions, n_variants)?;
        let mut pair_rows = None;
        if let Some(list) = pair_variants {
            let rows = pair_rows.insert(vec![Vec::new(); positions.len()]);
            for (row, Hdf5Number(index)) in numbers(list, row_count)?.iter().enumerate() {
                let Some(rows) = rows.get_mut(*index as usize) else {
                    let message = format!("variant index {index} of row {row} is out of range");
                    return Err(Error::from_kind(path, ErrorKind::Corrupt(message)));
                };
                rows.push(row);
            }
        }
        let chroms = strings(Some(require(&["chr"])?), n_variants)?;
        let ids = strings(find(&["snp"])?, n_variants)?;
        let references = strings(find(&["ref_allele", "ref"])?, n_variants)?;
        let alts = strings(find(&["alt_allele", "alt"])?, n_variants)?;
        let variant = |(row, Hdf5Number(pos)): (usize, &Hdf5Number)| {
            let [id, chrom, reference, alt] = [&ids, &chroms, &references, &alts]
                .map(|list| list.get(row).map_or("", String::as_str));
            Variant::new(id, Chrom::new(chrom), *pos as u32, reference, alt)
        };
        let variants = positions.iter().enumerate().map(variant).collect();
        let mut target_ids = strings(find(&["target_ids", "target_labels"])?, n_targets)?;
        let mut target_labels = strings(find(&["target_labels"])?, n_targets)?;
        if target_ids.is_empty() {
            (target_ids, target_labels) = read_targets(path, group, n_targets)?.into_iter().unzip();
        }
        for (index, id) in target_ids.iter_mut().enumerate().filter(|(_, id)| id.is_empty()) {
            *id = format!("t{index}");
        }
        target_labels.resize(target_ids.len(), String::new());
        let (path, is_signed) = (path.into(), SIGNED_STATISTICS.contains(statistic));
        Ok(Self { path, scores, is_signed, pair_rows, variants, target_ids, target_labels })
    }

    /// Whether the scores are ALT minus REF, and not distances.
    pub fn is_signed(&self) -> bool {
        self.is_signed
    }

    /// The variant of each row. Older files give only the REF allele, and `alt` is then empty.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// The ID of each column; `t0`, `t1` and so on where the file leaves it empty.
    pub fn target_ids(&self) -> &[String] {
        &self.target_ids
    }

    /// The description of each column, such as `DNASE:liver`; it may be empty.
    pub fn target_labels(&self) -> &[String] {
        &self.target_labels
    }

    /// The scores of these rows for these columns. Both may come in any order and repeat. Where the
    /// file scores variant–gene pairs, a variant has its score of largest magnitude, or NaN.
    ///
    /// # Panics
    /// If a row or a column is out of range.
    pub fn read(&self, rows: &[usize], targets: &[usize]) -> Result<Array2<f32>> {
        assert!(rows.iter().all(|&row| row < self.variants.len()), "a row is out of range");
        assert!(
            targets.iter().all(|&target| target < self.target_ids.len()),
            "a column is out of range"
        );
        let Some(pair_rows) = &self.pair_rows else { return self.read_matrix(rows, targets) };
        let (variants, pairs): (Vec<usize>, Vec<usize>) = (rows.iter().enumerate())
            .flat_map(|(variant, &row)| pair_rows[row].iter().map(move |&pair| (variant, pair)))
            .unzip();
        let mut largest = Array2::from_elem((rows.len(), targets.len()), f32::NAN);
        for (variant, scores) in variants.into_iter().zip(self.read_matrix(&pairs, targets)?.rows())
        {
            largest.row_mut(variant).zip_mut_with(&scores, |largest, &score| {
                if largest.is_nan() || score.abs() > largest.abs() {
                    *largest = score;
                }
            });
        }
        Ok(largest)
    }

    /// Rows and columns of the stored matrix.
    fn read_matrix(&self, rows: &[usize], targets: &[usize]) -> Result<Array2<f32>> {
        let mut scores = Array2::zeros((rows.len(), targets.len()));
        let (Some(&first_target), Some(&last_target)) =
            (targets.iter().min(), targets.iter().max())
        else {
            return Ok(scores);
        };
        let mut order: Vec<(usize, usize)> = rows.iter().copied().zip(0..).collect();
        order.sort_unstable();
        let slab_rows = SLAB_VALUES.div_ceil(last_target - first_target + 1);
        let are_near = |a: &(usize, usize), b: &(usize, usize)| {
            b.0 - a.0 <= 2 && a.0 / slab_rows == b.0 / slab_rows
        };
        for run in order.chunk_by(are_near) {
            let (first_row, last_row) = (run[0].0, run[run.len() - 1].0);
            let slice = |first: usize, last: usize| SliceInfoElem::Slice {
                start: first as u64,
                end: last as u64 + 1,
                step: 1,
            };
            let selection = SliceInfo {
                selections: vec![slice(first_row, last_row), slice(first_target, last_target)],
            };
            let slab = self
                .scores
                .read_slice::<Hdf5Number>(&selection)
                .map_err(ErrorKind::Hdf5)
                .in_file(&self.path)?;
            let slab = slab.into_dimensionality::<ndarray::Ix2>().in_file(&self.path)?;
            for &(row, output_row) in run {
                for (score, target) in scores.row_mut(output_row).iter_mut().zip(targets) {
                    *score = slab[[row - first_row, target - first_target]].0 as f32;
                }
            }
        }
        Ok(scores)
    }
}

/// The ID and description of each target, from the table that Baskerville writes beside `path` for
/// the scores of `group`. They are empty if there is no such table.
fn read_targets(path: &Path, group: &str, count: u64) -> Result<Vec<(String, String)>> {
    let table_path = path.with_file_name(format!("targets_{}.txt", group.trim_end_matches('/')));
    if count > MAX_TARGET_COUNT {
        let message = format!("the scores have {count} targets; the limit is {MAX_TARGET_COUNT}");
        return Err(Error::from_kind(path, ErrorKind::LimitExceeded(message)));
    }
    if !table_path.is_file() {
        return Ok(vec![Default::default(); count as usize]);
    }
    let table = Table::open_labelled(&table_path)?;
    let id = table.require_column(&["identifier"])?;
    let label = table.find_column(&["description"]).unwrap_or(id);
    let targets =
        table.map_rows(&[id, label], |row| Ok((row.text(id).into(), row.text(label).into())))?;
    if targets.len() as u64 != count {
        let message = format!("has {} targets, but {} has {count}", targets.len(), path.display());
        return Err(Error::from_kind(&table_path, ErrorKind::FileMismatch(message)));
    }
    Ok(targets)
}

fn is_absent(error: &Hdf5Error) -> bool {
    match error {
        Hdf5Error::Context { source, .. } => is_absent(source),
        _ => matches!(error, Hdf5Error::DatasetNotFound(_) | Hdf5Error::GroupNotFound(_)),
    }
}

/// A number of any stored type. The library has no 16-bit floats, which the scores are.
#[derive(Clone)]
struct Hdf5Number(f64);

impl H5Type for Hdf5Number {
    fn hdf5_type() -> Datatype {
        f64::hdf5_type()
    }

    #[inline]
    fn from_bytes(bytes: &[u8], kind: &Datatype) -> Hdf5Result<Self> {
        use Datatype::{FixedPoint, FloatingPoint};
        Ok(Self(match (kind, bytes) {
            (FloatingPoint { size: 2, byte_order }, &[a, b, ..]) => {
                let bytes = if *byte_order == ByteOrder::BigEndian { [b, a] } else { [a, b] };
                f16::from_le_bytes(bytes).to_f32().into()
            }
            (FloatingPoint { size: 4, .. }, _) => f32::from_bytes(bytes, kind)?.into(),
            (FixedPoint { size: 4, signed: false, .. }, _) => u32::from_bytes(bytes, kind)?.into(),
            (FixedPoint { size: 4, signed: true, .. }, _) => i32::from_bytes(bytes, kind)?.into(),
            (FixedPoint { size: 8, signed: false, .. }, _) => u64::from_bytes(bytes, kind)? as f64,
            (FixedPoint { size: 8, signed: true, .. }, _) => i64::from_bytes(bytes, kind)? as f64,
            _ => f64::from_bytes(bytes, kind)?,
        }))
    }

    fn element_size(kind: &Datatype) -> usize {
        hdf5_reader::dtype_element_size(kind).unwrap_or(0)
    }
}
