//! The positions of the ticks of a linear axis.
//!
//! Rounding error decides whether the last tick of an axis far from 0 is drawn. The order of the
//! arithmetic is therefore that of plotters 0.3, so that stored results keep their figures.

use std::ops::Range;

/// The largest multiple of `step` that does not exceed `value`, to within rounding error.
fn floor_to_multiple(value: f64, step: f64) -> f64 {
    let remainder = value - (value / step).floor() * step;
    if (remainder - step).abs() < f64::EPSILON { value } else { value - remainder }
}

/// From the first multiple of `step` in `values` to the last.
fn find_multiples(values: &Range<f64>, step: f64) -> Range<f64> {
    let below = floor_to_multiple(values.start, step);
    (if below < values.start { below + step } else { below })..floor_to_multiple(values.end, step)
}

/// The multiples in `values` of the smallest step, 1, 2 or 5 times a power of ten, that has at most
/// `max_count` of them. `values` must be finite and not empty, and `max_count` at least 2.
pub fn compute_linear_ticks(values: Range<f64>, max_count: usize) -> Vec<f64> {
    let span = values.end - values.start;
    if span < f64::EPSILON {
        return vec![values.start];
    }
    // `unit` is a tenth of `decade`, the power of ten that the step is a divisor of.
    let mut decade = 10_f64.powf(span.log(10.0).floor());
    let mut unit = decade / 10.0;
    if (span / decade) as usize >= max_count {
        (decade, unit) = (decade * 10.0, unit * 10.0);
    }
    let mut step = decade;
    for divisor in [2.0, 5.0, 10.0].into_iter().cycle() {
        let Range { start, end } = find_multiples(&values, decade / divisor);
        let count = (1.0 + (end - start) / decade * divisor).round();
        if count > max_count as f64 || count.is_nan() {
            break;
        }
        step = decade / divisor;
        if divisor == 10.0 {
            (decade, unit) = (step, unit / 10.0);
        }
    }
    // Steps are added to an offset from `origin`, since a small step could vanish in a large value.
    let Range { start, end } = find_multiples(&values, step);
    let origin = (start / unit).floor() * unit;
    let offsets = std::iter::successors(Some(start - origin), |offset| Some(offset + step));
    let offsets = offsets.take_while(|offset| end - offset - origin >= -f64::EPSILON);
    offsets.map(|offset| offset + origin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_multiples_of_the_smallest_round_step_that_fits() {
        let cases: [(Range<f64>, usize, &[f64]); 6] = [
            (0.0..8.0, 5, &[0.0, 2.0, 4.0, 6.0, 8.0]),
            (0.0..8.0, 4, &[0.0, 5.0]),
            (0.0..0.3, 4, &[0.0, 0.1, 0.2, 0.3]),
            (-4.32..4.32, 6, &[-4.0, -2.0, 0.0, 2.0, 4.0]),
            (39.21..39.47, 5, &[39.25, 39.3, 39.35, 39.4, 39.45]),
            (0.0..1234.0, 3, &[0.0, 500.0, 1000.0]),
        ];
        for (values, max_count, expected) in cases {
            let ticks = compute_linear_ticks(values, max_count);
            assert_eq!(ticks.len(), expected.len(), "{ticks:?}");
            assert!(ticks.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{ticks:?}");
        }
    }
}
