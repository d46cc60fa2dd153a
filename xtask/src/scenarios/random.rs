//! The random draws that the designs share.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::reproduce::SeededRng;

/// Each design has its own `stream`, which its families share.
pub fn create_rng(stream: u64, seed: u64) -> SeededRng {
    let mut rng = SeededRng::seed_from_u64(seed);
    rng.set_stream(stream);
    rng
}

pub fn draw_sign(rng: &mut SeededRng) -> f64 {
    if rng.random() { 1.0 } else { -1.0 }
}

pub fn draw_normal(rng: &mut SeededRng) -> f64 {
    rng.sample(StandardNormal)
}

pub fn draw_normals(count: usize, rng: &mut SeededRng) -> Vec<f64> {
    (0..count).map(|_| draw_normal(rng)).collect()
}

pub fn draw_log_uniform(low: f64, high: f64, rng: &mut SeededRng) -> f64 {
    rng.random_range(low.ln()..high.ln()).exp()
}

/// An effect with a random sign and a log-uniform magnitude.
pub fn draw_effect(low: f64, high: f64, rng: &mut SeededRng) -> f64 {
    draw_sign(rng) * draw_log_uniform(low, high, rng)
}

pub fn draw_permutation(
    indices: impl IntoIterator<Item = usize>,
    rng: &mut SeededRng,
) -> Vec<usize> {
    let mut indices = Vec::from_iter(indices);
    indices.shuffle(rng);
    indices
}

/// Studies × samples from `draw_value`, with `correlation` between two studies of one sample.
pub fn draw_noise(
    study_count: usize,
    sample_count: usize,
    correlation: f64,
    mut draw_value: impl FnMut() -> f64,
) -> Vec<Vec<f64>> {
    let shared = Vec::from_iter((0..sample_count).map(|_| correlation.sqrt() * draw_value()));
    let scale = (1.0 - correlation).sqrt();
    (0..study_count).map(|_| shared.iter().map(|x| x + scale * draw_value()).collect()).collect()
}

/// Leaves each study `sizes[study]` samples, and sets the others to NaN. The subsets are
/// independent between studies, and equal at all loci.
pub fn mask_samples(noise: &mut [Vec<f64>], sizes: &[usize]) {
    let mut rng = create_rng(0, 0);
    for (row, &size) in noise.iter_mut().zip(sizes) {
        for &sample in &draw_permutation(0..row.len(), &mut rng)[size..] {
            row[sample] = f64::NAN;
        }
    }
}
