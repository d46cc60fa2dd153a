//! A directory of LD matrices, of which each locus uses one.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use locuskit_core_types::{Chrom, ChromosomeNaming, Region};
use locuskit_io::ld::{self, RegionMatrix};
use locuskit_io::sumstats::Sumstats;
use locuskit_kernels::LdMatrix;
use locuskit_runtime::RunLog;
use ndarray::Array2;

use crate::builds::record_variant_build;
use crate::error::{Error, Result};
use crate::regions::overlaps;
use crate::stored_matrix::StoredMatrix;
use crate::unaligned::UnalignedLdMatrix;

pub(crate) struct LdDirectory {
    pub path: PathBuf,
    /// Sorted by region.
    pub matrices: Vec<RegionMatrix>,
}

fn compute_centre(region: &Region) -> u32 {
    region.start.midpoint(region.end)
}

impl LdDirectory {
    pub fn open(path: &Path, naming: &mut ChromosomeNaming) -> Result<Self> {
        let mut matrices = ld::list_directory(path)?;
        naming.rename_chromosomes(&mut matrices, |matrix| &mut matrix.region.chrom);
        matrices.sort();
        Ok(Self { path: path.into(), matrices })
    }

    /// The index of the matrix that covers most of `window`; of several, the most central.
    pub fn choose_matrix(&self, window: &Region) -> Option<usize> {
        let first = self.matrices.partition_point(|matrix| matrix.region.chrom < window.chrom);
        let candidates = (first..self.matrices.len())
            .map(|index| (index, &self.matrices[index].region))
            .take_while(|(_, region)| region.chrom == window.chrom)
            .filter(|(_, region)| overlaps(region, window));
        let best = candidates.min_by_key(|(_, region)| {
            let shared_bases = region.end.min(window.end) - region.start.max(window.start);
            (Reverse(shared_bases), compute_centre(region).abs_diff(compute_centre(window)))
        });
        best.map(|(index, _)| index)
    }

    /// As [`choose_matrix`](Self::choose_matrix), for one position.
    pub fn choose_matrix_at(&self, chrom: &Chrom, pos: u32) -> Option<usize> {
        self.choose_matrix(&Region { chrom: chrom.clone(), start: pos, end: pos })
    }

    /// The positions around `pos` for which [`choose_matrix_at`](Self::choose_matrix_at) returns
    /// `index`, as it must for `pos`.
    pub fn find_core(&self, index: usize, pos: u32) -> Region {
        let region = &self.matrices[index].region;
        let find_limit = |limit: u32| {
            let (mut inside, mut outside) = (pos, limit);
            if self.choose_matrix_at(&region.chrom, limit) == Some(index) {
                return limit;
            }
            while inside.abs_diff(outside) > 1 {
                let middle = inside.midpoint(outside);
                let is_inside = self.choose_matrix_at(&region.chrom, middle) == Some(index);
                *if is_inside { &mut inside } else { &mut outside } = middle;
            }
            inside
        };
        let (start, end) = (find_limit(region.start), find_limit(region.end));
        Region { chrom: region.chrom.clone(), start, end }
    }

    /// Reads the matrix at `index`; for `None`, one without variants.
    pub fn read_matrix(
        &self,
        index: Option<usize>,
        statistics: &Sumstats,
        naming: &ChromosomeNaming,
        log: &mut RunLog,
    ) -> Result<UnalignedLdMatrix> {
        let Some(path) = index.map(|index| &self.matrices[index].path) else {
            let matrix = LdMatrix::new(Array2::eye(1)).expect("the identity is a valid matrix");
            return Ok(UnalignedLdMatrix {
                path: self.path.clone(),
                is_labelled: true,
                matrix: StoredMatrix::Resident(matrix.into()),
                variants: Vec::new(),
                rows: Vec::new(),
            });
        };
        let mut table = ld::read(path)?;
        let Some(labels) = &mut table.variants else {
            return Err(Error::UnlabelledMatrixInDirectory { path: path.clone() });
        };
        record_variant_build(path, labels, log)?;
        naming.clone().rename_variant_chromosomes(labels);
        UnalignedLdMatrix::new(path, table, statistics, log)
    }
}
