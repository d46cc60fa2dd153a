//! Tracks on another genome build.
//!
//! Variants are lifted to the track's build, so one implementation serves every kind of track.

use locuskit_core_types::{Chrom, Strand, Text, Variant};
use ndarray::{Array2, ArrayViewMut2};

use crate::track::group_by_chromosome;
use crate::{Feature, FeatureError, Liftover, Track};

fn reverse_complement(allele: &str) -> Text {
    let complement = |base| match base {
        'A' => 'T',
        'C' => 'G',
        'G' => 'C',
        'T' => 'A',
        other => other,
    };
    allele.chars().rev().map(complement).collect()
}

/// A track on another build. Variants that do not lift one to one have missing values.
pub struct Lifted<T> {
    track: T,
    liftover: Liftover,
}

impl<T: Track> Lifted<T> {
    /// Wraps `track`, which is queried at the positions that `liftover` returns.
    pub fn new(track: T, liftover: Liftover) -> Self {
        Self { track, liftover }
    }
}

impl<T: Track> Track for Lifted<T> {
    fn features(&self) -> &[Feature] {
        self.track.features()
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.track.chromosomes()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        LiftedVariants::new(variants, &self.liftover).fill(&self.track, columns, out)
    }

    fn split_liftover(&self) -> Option<(&Liftover, &dyn Track)> {
        Some((&self.liftover, &self.track))
    }
}

/// The variants that lift one to one, on the track's build.
pub(crate) struct LiftedVariants {
    /// For each chromosome, each variant's original row and the variant, sorted by position.
    groups: Vec<Vec<(usize, Variant)>>,
    unmapped_rows: Vec<usize>,
}

impl LiftedVariants {
    pub fn new(variants: &[&Variant], liftover: &Liftover) -> Self {
        let (mut mapped, mut unmapped_rows) = (Vec::with_capacity(variants.len()), Vec::new());
        for (row, &variant) in variants.iter().enumerate() {
            let Some((chrom, pos, strand)) = liftover(&variant.chrom, variant.pos) else {
                unmapped_rows.push(row);
                continue;
            };
            let mut lifted = Variant { chrom: chrom.clone(), pos, ..variant.clone() };
            if strand == Strand::Reverse {
                lifted.reference = reverse_complement(&variant.reference);
                lifted.alt = reverse_complement(&variant.alt);
            }
            mapped.push((chrom, (row, lifted)));
        }
        let mut groups = Vec::from_iter(group_by_chromosome(mapped).into_values());
        for group in &mut groups {
            group.sort_by_key(|(_, variant)| variant.pos);
        }
        Self { groups, unmapped_rows }
    }

    /// [`Track::fill`] for the original variants.
    pub fn fill(
        &self,
        track: &dyn Track,
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        for &row in &self.unmapped_rows {
            out.row_mut(row).fill(f32::NAN);
        }
        for group in &self.groups {
            let mut values = Array2::zeros((group.len(), columns.len()));
            let variants = Vec::from_iter(group.iter().map(|(_, variant)| variant));
            track.fill(&variants, columns, values.view_mut())?;
            let (values, _) = values.into_raw_vec_and_offset();
            for (index, &value) in values.iter().enumerate().filter(|(_, x)| x.to_bits() != 0) {
                out[[group[index / columns.len()].0, index % columns.len()]] = value;
            }
        }
        Ok(())
    }
}
