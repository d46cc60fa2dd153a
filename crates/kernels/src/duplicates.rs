//! Detecting one study under two names.

/// Two studies are one if this fraction of their z-scores agree to within rounding.
const MIN_DUPLICATE_FRACTION: f64 = 0.9;
const MIN_DUPLICATE_COUNT: usize = 5;
/// The rounding error of a ratio of two numbers with three digits is about this fraction.
const ROUNDING_TOLERANCE: f32 = 0.01;

/// Whether two studies' z-scores of the same variants are equal to within rounding, skipping NaN.
/// `None` if too few variants have both.
pub fn are_duplicate_scores(first: &[f32], second: &[f32]) -> Option<bool> {
    let max_unequal_count = ((1.0 - MIN_DUPLICATE_FRACTION) * first.len() as f64).ceil() as usize;
    let (mut shared_count, mut equal_count) = (0, 0);
    for (a, b) in first.iter().zip(second) {
        let magnitude = a.abs() + b.abs();
        shared_count += usize::from(magnitude > 0.0);
        equal_count += usize::from((a - b).abs() < ROUNDING_TOLERANCE * magnitude);
        if shared_count - equal_count > max_unequal_count {
            return Some(false);
        }
    }
    (shared_count >= MIN_DUPLICATE_COUNT)
        .then_some(equal_count as f64 >= MIN_DUPLICATE_FRACTION * shared_count as f64)
}
