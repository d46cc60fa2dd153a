//! Indices of the loci and studies that the tables name.

use locuskit_core_types::Text;
use locuskit_io::output::unescape_text;
use rustc_hash::FxHashMap;

use crate::{FitRecord, RowError};

/// The loci, or the studies, of `loci.tsv`, indexed in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct NameIndex(FxHashMap<Text, u32>);

impl NameIndex {
    /// The index of `name`, which is appended if it is new.
    pub fn insert(&mut self, name: &str) -> u32 {
        let next_index = self.0.len() as u32;
        self.0
            .get(name)
            .copied()
            .unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next_index))
    }

    /// The index of a name from any table.
    pub fn find(&self, name: &str) -> Option<u32> {
        // A name that looks like an escaped formula loses its apostrophe in text, but not in Parquet.
        self.0.get(name).or_else(|| self.0.get(unescape_text(name))).copied()
    }

    /// As [`find`](Self::find), but an unknown name is an error.
    pub fn require(&self, name: &str) -> Result<u32, RowError> {
        self.find(name).ok_or_else(|| RowError::UnknownName { name: name.into() })
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

/// Maps each locus and study of `loci.tsv` to an index in the caller's list of fits.
#[derive(Clone, Debug, Default)]
pub struct FitIndex {
    loci: NameIndex,
    studies: NameIndex,
    fits: FxHashMap<[u32; 2], Option<u32>>,
}

impl FitIndex {
    /// Maps each record to its index in `records`.
    pub fn from_records(records: &[FitRecord]) -> Self {
        let mut fits = Self::default();
        for (index, record) in records.iter().enumerate() {
            fits.insert(&record.locus.id, &record.study, Some(index));
        }
        fits
    }

    /// Adds a row of `loci.tsv`. If `index` is `None`, its rows in the other tables are skipped.
    pub fn insert(&mut self, locus: &str, study: &str, index: Option<usize>) {
        let key = [self.loci.insert(locus), self.studies.insert(study)];
        self.fits.insert(key, index.map(|index| index as u32));
    }

    pub(crate) fn require(&self, [locus, study]: [&str; 2]) -> Result<Option<usize>, RowError> {
        let key = [self.loci.require(locus)?, self.studies.require(study)?];
        let unknown = || RowError::UnknownFit { locus: locus.into(), study: study.into() };
        Ok(self.fits.get(&key).ok_or_else(unknown)?.map(|index| index as usize))
    }
}
