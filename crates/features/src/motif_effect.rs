//! The feature of a variant's effect on motifs.

use std::sync::{Arc, Mutex, PoisonError};

use locuskit_core_types::{Chrom, Variant};
use ndarray::ArrayViewMut2;
use rustc_hash::FxHashMap;

use crate::{Feature, FeatureError, Genome, Kind, MotifSet, Track};

/// The cache is cleared when it holds this many variants.
const MAX_CACHED_VARIANTS: usize = 1 << 18;

/// The feature `motif_effect`: the largest change that a variant makes to any motif. It is missing
/// where a variant has no [context](Genome::build_context).
pub struct MotifEffect {
    feature: Feature,
    genome: Arc<Genome>,
    motifs: Arc<MotifSet>,
    /// Overlapping loci request each variant many times.
    cache: Mutex<FxHashMap<Variant, f32>>,
}

impl MotifEffect {
    /// The feature of `motifs` in `genome`.
    pub fn new(genome: Arc<Genome>, motifs: Arc<MotifSet>) -> Self {
        let feature = Feature::new(Feature::MOTIF_EFFECT, Kind::Continuous, Feature::SEQUENCE);
        Self { feature, genome, motifs, cache: Mutex::default() }
    }
}

impl Track for MotifEffect {
    fn features(&self) -> &[Feature] {
        std::slice::from_ref(&self.feature)
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        self.genome.list_chromosomes()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        _columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        let lock_cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        for (&variant, out) in variants.iter().zip(&mut out) {
            let cached = lock_cache().get(variant).copied();
            *out = cached.unwrap_or_else(|| {
                let context = self.genome.build_context(variant, self.motifs.flank());
                let effect = context.map_or(f32::NAN, |bases| self.motifs.compute_effect(&bases));
                let mut cache = lock_cache();
                if cache.len() >= MAX_CACHED_VARIANTS {
                    cache.clear();
                }
                cache.insert(variant.clone(), effect);
                effect
            });
        }
        Ok(())
    }
}
