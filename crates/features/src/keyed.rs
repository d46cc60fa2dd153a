//! Tracks that list their variants: LDSC and PolyFun annotations, SAD scores, any keyed table.

use locuskit_core_types::{Chrom, Variant};
use ndarray::{Array2, ArrayViewMut2};

use crate::{Feature, FeatureError, Kind, Track, VariantIndex};

/// An in-memory table of variants × features. A variant that it does not list has missing values.
#[derive(Clone, Debug)]
pub struct KeyedTable {
    features: Vec<Feature>,
    index: VariantIndex<Vec<Variant>>,
    values: Array2<f32>,
}

impl KeyedTable {
    /// The table with these columns and rows. A continuous column of only 0 and 1 becomes binary.
    ///
    /// # Panics
    /// If `values` is not variants × features.
    pub fn new(mut features: Vec<Feature>, variants: Vec<Variant>, values: Array2<f32>) -> Self {
        assert_eq!(values.dim(), (variants.len(), features.len()), "variants × features");
        for (feature, column) in features.iter_mut().zip(values.columns()) {
            let is_binary = || column.iter().all(|&x| x == 0.0 || x == 1.0 || x.is_nan());
            if feature.kind == Kind::Continuous && is_binary() {
                feature.kind = Kind::Binary;
            }
        }
        Self { features, index: VariantIndex::new(variants), values }
    }
}

impl Track for KeyedTable {
    fn features(&self) -> &[Feature] {
        &self.features
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.index.chromosomes()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        for (variant, mut out) in variants.iter().zip(out.rows_mut()) {
            let Some((row, sign)) = self.index.find(variant) else {
                out.fill(f32::NAN);
                continue;
            };
            for (out, &column) in out.iter_mut().zip(columns) {
                let sign = if self.features[column].kind == Kind::Allelic { sign } else { 1.0 };
                *out = sign * self.values[[row, column]];
            }
        }
        Ok(())
    }
}
