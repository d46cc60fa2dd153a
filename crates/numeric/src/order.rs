//! Order statistics.

/// The index of the first maximum, skipping NaN; `None` if there is no other value.
pub fn argmax<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<usize> {
    let comparable = values.into_iter().enumerate().filter(|(_, x)| x.partial_cmp(x).is_some());
    let best = comparable.reduce(|best, next| if next.1 > best.1 { next } else { best });
    best.map(|(index, _)| index)
}

/// [`argmax`] with ties going to the last maximum.
pub fn argmax_last<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> Option<usize> {
    let comparable = values.into_iter().enumerate().filter(|(_, x)| x.partial_cmp(x).is_some());
    let best = comparable.reduce(|best, next| if next.1 >= best.1 { next } else { best });
    best.map(|(index, _)| index)
}

/// The indices of the `count` largest values, in ascending order of index.
/// Ties go to the lower index.
pub fn select_top_indices(values: &[f32], count: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..values.len()).collect();
    if count < indices.len() {
        indices.select_nth_unstable_by(count, |&a, &b| {
            values[b].total_cmp(&values[a]).then(a.cmp(&b))
        });
        indices.truncate(count);
        indices.sort_unstable();
    }
    indices
}

/// The value of rank ⌊`probability` · n⌋, from 0, among the n values that are not NaN.
/// There is no interpolation. `None` if n is 0.
pub fn quantile(values: impl IntoIterator<Item = f64>, probability: f64) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
    let rank = ((probability * values.len() as f64) as usize).min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

/// The [`quantile`] at 0.5: the upper of the two middle values if their count is even.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argmax_takes_first_maximum_and_skips_nan() {
        assert_eq!(argmax([f64::NAN, 1.0, 3.0, 3.0, f64::NAN]), Some(2));
        assert_eq!(argmax([f64::NAN]), None);
    }

    #[test]
    fn argmax_last_takes_last_maximum_and_skips_nan() {
        assert_eq!(argmax_last([f64::NAN, 1.0, 3.0, 3.0, 2.0, f64::NAN]), Some(3));
        assert_eq!(argmax_last([f64::NAN]), None);
    }

    #[test]
    fn top_indices_break_ties_by_index() {
        assert_eq!(select_top_indices(&[1.0, 5.0, 1.0, 9.0], 3), [0, 1, 3]);
        assert_eq!(select_top_indices(&[1.0], 3), [0]);
    }

    #[test]
    fn quantiles_skip_nan() {
        let values = [4.0, f64::NAN, 1.0, 3.0, 2.0];
        let quantiles = [0.0, 0.5, 1.0].map(|probability| quantile(values, probability));
        assert_eq!(quantiles, [1.0, 3.0, 4.0].map(Some));
        assert_eq!(median([f64::NAN]), None);
    }
}
