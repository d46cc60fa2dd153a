//! Validates a stored matrix and converts it to signed correlations.

use locuskit_numeric::order::argmax;
use ndarray::Array2;

use crate::{Count, LdError, Warning};

/// An upper bound on the error from rounding correlations to two decimals.
const ROUNDING_TOLERANCE: f32 = 0.011;
/// The side of a square tile that fits in the cache together with its transpose.
const TILE_SIZE: usize = 64;

/// What [`normalise_correlations`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct NormalisationReport {
    /// The indices of the variants with missing correlations, in ascending order.
    pub undefined: Vec<usize>,
    /// The changes made, and properties to check.
    pub warnings: Vec<Warning>,
}

/// Makes `r` symmetric and finite with a unit diagonal. `label` names a variant in messages.
///
/// # Panics
/// If `r` is not square, in row order and at least one variant wide.
pub fn normalise_correlations(
    r: &mut Array2<f32>,
    label: impl Fn(usize) -> String,
) -> Result<NormalisationReport, LdError> {
    let size = r.nrows();
    let r = r.as_slice_mut().expect("matrices are built in row order");
    let mut warnings = Vec::new();
    mirror_triangle(r, size);
    let mut diagonal: Vec<f32> = r.iter().step_by(size + 1).copied().collect();
    if !diagonal.iter().any(|&value| value > 0.0) {
        diagonal.fill(1.0);
    }
    if let Some(index) = diagonal.iter().position(|&value| value < 0.0 || value.is_infinite()) {
        return Err(LdError::InvalidDiagonal { variant: label(index), value: diagonal[index] });
    }
    if diagonal.iter().any(|&value| value > 0.0 && (value - 1.0).abs() > ROUNDING_TOLERANCE) {
        warnings.push(Warning::CovariancesScaled);
    }
    let scale: Vec<f32> = diagonal
        .iter()
        .map(|&value| if value > 0.0 { value.sqrt().recip() } else { f32::NAN })
        .collect();
    let mut nan_counts = vec![0_usize; size];
    let mut any_negative = false;
    for (i, j) in iterate_lower_triangle(size) {
        let [lower, upper] =
            [r[i * size + j], r[j * size + i]].map(|value| value * scale[i] * scale[j]);
        if (lower - upper).abs() > ROUNDING_TOLERANCE
            || lower.abs().max(upper.abs()) > 1.0 + ROUNDING_TOLERANCE
        {
            let (row, column) = (label(i), label(j));
            return Err(if (lower - upper).abs() > ROUNDING_TOLERANCE {
                LdError::NotSymmetric { row, column, lower, upper }
            } else {
                LdError::OutOfRange {
                    row,
                    column,
                    value: if lower.is_nan() { upper } else { lower },
                }
            });
        }
        // `min` and `max` ignore a NaN, so one side is enough.
        let value = ((lower.min(upper) + lower.max(upper)) / 2.0).clamp(-1.0, 1.0);
        (r[i * size + j], r[j * size + i]) = (value, value);
        any_negative |= value < 0.0;
        if value.is_nan() {
            nan_counts[i] += 1;
            nan_counts[j] += 1;
        }
    }
    let undefined = clear_undefined(r, size, nan_counts);
    for value in r.iter_mut().step_by(size + 1) {
        *value = 1.0;
    }
    if let Some(&first) = undefined.first() {
        let variants = Count { count: undefined.len() as u64, first: label(first) };
        warnings.push(Warning::UndefinedCorrelations(variants));
    }
    if !any_negative && has_sampling_noise(r, size) {
        return Err(LdError::UnsignedValues);
    }
    if !any_negative && size > 2 {
        warnings.push(Warning::NoNegativeCorrelations);
    }
    Ok(NormalisationReport { undefined, warnings })
}

/// Each `(i, j)` with `j < i`, tile by tile.
fn iterate_lower_triangle(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).step_by(TILE_SIZE).flat_map(move |left| {
        (left..size).flat_map(move |i| (left..i.min(left + TILE_SIZE)).map(move |j| (i, j)))
    })
}

/// Where one side of the diagonal is blank, copies the other over it.
fn mirror_triangle(r: &mut [f32], size: usize) {
    let is_blank = |values: &[f32]| values.iter().all(|&value| value == 0.0 || value.is_nan());
    let rows = || r.chunks(size).enumerate();
    if rows().all(|(i, row)| is_blank(&row[i + 1..])) {
        for (i, j) in iterate_lower_triangle(size) {
            r[j * size + i] = r[i * size + j];
        }
    } else if rows().all(|(i, row)| is_blank(&row[..i])) {
        for (i, j) in iterate_lower_triangle(size) {
            r[i * size + j] = r[j * size + i];
        }
    }
}

/// [`argmax`] with ties going to the last index.
fn find_last_max<T: PartialOrd>(
    values: impl DoubleEndedIterator<Item = T> + ExactSizeIterator,
) -> Option<usize> {
    let length = values.len();
    argmax(values.rev()).map(|offset| length - 1 - offset)
}

/// Zeroes the rows and columns of the fewest variants that hold every NaN, greedily by their NaN
/// count.
fn clear_undefined(r: &mut [f32], size: usize, mut nan_counts: Vec<usize>) -> Vec<usize> {
    let mut undefined = Vec::new();
    while let Some(worst) = find_last_max(nan_counts.iter()).filter(|&index| nan_counts[index] > 0)
    {
        for other in (0..size).filter(|&other| other != worst) {
            nan_counts[other] -= usize::from(r[worst * size + other].is_nan());
            (r[worst * size + other], r[other * size + worst]) = (0.0, 0.0);
        }
        nan_counts[worst] = 0;
        undefined.push(worst);
    }
    undefined.sort_unstable();
    undefined
}

/// Whether the weak correlations scatter as sampling noise does, in which case some signed ones
/// would be negative.
///
/// A matrix from a formula, such as decay with distance or blocks, may validly have no negative
/// entry. But there r(i, k) ≥ r(i, j) r(j, k), which sampling noise often violates.
fn has_sampling_noise(r: &[f32], size: usize) -> bool {
    let row = |i: usize| &r[i * size..][..size];
    let violations = (0..size).map(|i| {
        // The most correlated variant with r < 0.9.
        let partners = row(i).iter().map(|&r| if r < 0.9 { r } else { f32::NAN });
        let Some(j) = find_last_max(partners) else { return 0 };
        let is_violation = |(&direct, &indirect): (&f32, &f32)| {
            1e-12 < direct && direct < 0.02 && direct < 0.5 * row(i)[j] * indirect
        };
        row(i).iter().zip(row(j)).filter(|&pair| is_violation(pair)).count()
    });
    violations.sum::<usize>() >= 10
}
