//! Zero padding of vectors over samples, so that the SIMD loops have no remainder.

/// The length of a padded vector is a multiple of this.
pub const PADDING: usize = 16;

/// `values` in single precision, padded with zeros.
pub fn pad_to_f32(values: &[f64]) -> Vec<f32> {
    let mut padded: Vec<f32> = values.iter().map(|&value| value as f32).collect();
    padded.resize(values.len().next_multiple_of(PADDING), 0.0);
    padded
}
