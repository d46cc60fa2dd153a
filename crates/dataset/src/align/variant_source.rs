//! The input of allele alignment: one file's list of variants.

use std::borrow::Cow;
use std::path::Path;

use locuskit_core_types::{GenotypeMatrix, Variant};
use locuskit_io::sumstats::Sumstats;

/// The frequencies that identify an allele need no more samples than this.
const MAX_FREQUENCY_SAMPLES: usize = 5_000;

/// A file's list of variants.
pub trait VariantSource {
    /// The file, for messages.
    fn path(&self) -> &Path;

    /// The number of rows.
    fn len(&self) -> usize;

    /// Whether there are no rows.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A row's variant, with the counted allele as ALT.
    fn variant(&self, row: usize) -> Cow<'_, Variant>;

    /// The frequency of the counted allele; NaN where unknown.
    fn frequency(&self, _row: usize) -> f64 {
        f64::NAN
    }

    /// The table of a file of statistics.
    fn statistics(&self) -> Option<&Sumstats> {
        None
    }

    /// Whether `reference` is the genome's allele, and not just the one that is not counted.
    fn is_reference_known(&self) -> bool {
        false
    }

    /// Whether a row is unusable without its sign. If not, no SNP is dropped for its strand.
    fn needs_signs(&self) -> bool {
        true
    }

    /// Whether a row is included in the counts of matched and dropped rows. A row that another
    /// part of the job has counted is not.
    fn is_counted(&self, _row: usize) -> bool {
        true
    }

    /// Whether it lists complete loci. Two tables of likely causal variants can be disjoint
    /// without error.
    fn is_dense(&self) -> bool {
        true
    }
}

/// A file's variants in memory, with their genotypes if it has any.
pub struct VariantList<'a> {
    /// The file.
    pub path: &'a Path,
    /// Its variants.
    pub variants: &'a [Variant],
    /// Their genotypes, from which allele frequencies are computed.
    pub genotypes: Option<&'a GenotypeMatrix>,
    /// See [`VariantSource::is_reference_known`].
    pub is_reference_known: bool,
    /// The position up to which an earlier part of the job has counted the variants; 0 for none.
    pub last_counted_pos: u32,
}

impl VariantSource for VariantList<'_> {
    fn path(&self) -> &Path {
        self.path
    }

    fn len(&self) -> usize {
        self.variants.len()
    }

    fn variant(&self, row: usize) -> Cow<'_, Variant> {
        Cow::Borrowed(&self.variants[row])
    }

    fn frequency(&self, row: usize) -> f64 {
        let compute = |matrix| compute_allele_frequency(matrix, row, MAX_FREQUENCY_SAMPLES);
        self.genotypes.map_or(f64::NAN, compute)
    }

    fn is_reference_known(&self) -> bool {
        self.is_reference_known
    }

    fn is_counted(&self, row: usize) -> bool {
        is_new_position(self.variants[row].pos, self.last_counted_pos)
    }
}

/// The frequency of the allele that a row counts, in at most `max_samples` evenly spaced samples.
pub(crate) fn compute_allele_frequency(
    matrix: &GenotypeMatrix,
    row: usize,
    max_samples: usize,
) -> f64 {
    let (genotypes, sample_count) = (matrix.row(row), matrix.n_samples());
    let samples = (0..sample_count).step_by(sample_count / max_samples + 1);
    let dosages = samples.map(|sample| f64::from(genotypes.get(sample)));
    let (sum, call_count) =
        dosages.filter(|d| !d.is_nan()).fold((0.0, 0.0), |(sum, n), d| (sum + d, n + 1.0));
    sum / call_count / 2.0
}

/// Whether `pos` is after `last_counted_pos`, or is unknown.
pub(crate) fn is_new_position(pos: u32, last_counted_pos: u32) -> bool {
    pos == 0 || pos > last_counted_pos
}
