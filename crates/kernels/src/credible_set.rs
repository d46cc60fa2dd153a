//! Credible sets, filtered by purity: the smallest |r| between two members.

use locuskit_core_types::CredibleSet;
use locuskit_numeric::order::argmax;

use crate::Ld;

/// The credible set of `alpha`, if no two of its variants have |r| under `min_purity`.
pub fn compute_credible_set(
    alpha: &[f64],
    coverage: f64,
    min_purity: f64,
    ld: &dyn Ld,
) -> Option<CredibleSet> {
    // Most effects are diffuse. The lead variant's LD rejects those without a sort or a submatrix.
    let lead = argmax(alpha)?;
    if alpha[lead] * 100.0 < coverage {
        let mut r = vec![0.0; alpha.len()];
        ld.column(lead, &mut r);
        // A set holds every variant above some α, so a pure set excludes all from this α down.
        let alpha_if_uncorrelated =
            |(&alpha, r): (&f64, &f32)| if f64::from(r.abs()) < min_purity { alpha } else { 0.0 };
        let max_uncorrelated_alpha = alpha
            .iter()
            .zip(&r)
            .map(alpha_if_uncorrelated)
            .fold(0.0, |a, b| if b > a { b } else { a });
        let max_coverage: f64 = alpha
            .iter()
            .map(|&alpha| if alpha >= max_uncorrelated_alpha { alpha } else { 0.0 })
            .sum();
        if max_uncorrelated_alpha > 0.0 && max_coverage - max_uncorrelated_alpha < coverage {
            return None;
        }
    }
    let variants = CredibleSet::members(alpha, coverage);
    let compute_purity = |variants: &[usize]| {
        f64::from(ld.submatrix(variants).fold(1.0_f32, |min, r| min.min(r.abs())))
    };
    // A weak signal's set has a long tail of unrelated variants: test a few of those first.
    if variants.len() > 32 {
        let probe_variants = [&variants[..1], &variants[variants.len() - 7..]].concat();
        if compute_purity(&probe_variants) < min_purity {
            return None;
        }
    }
    let purity = if variants.len() == 1 { 1.0 } else { compute_purity(&variants) };
    (purity >= min_purity && !variants.is_empty()).then_some(CredibleSet { variants, purity })
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::LdMatrix;

    #[test]
    fn only_sets_within_one_block_of_ld_are_pure() {
        let block = |(i, j): (usize, usize)| match (i == j, i / 200 == j / 200) {
            (true, _) => 1.0,
            (_, true) => -0.75,
            _ => 0.25,
        };
        let ld = LdMatrix::new(Array2::from_shape_fn((400, 400), block)).unwrap();
        let summarise_uniform_set = |range: std::ops::Range<usize>| {
            let probability = 1.0 / range.len() as f64;
            let alpha: Vec<f64> =
                (0..400).map(|j| f64::from(range.contains(&j)) * probability).collect();
            compute_credible_set(&alpha, 0.9499, 0.5, &ld)
                .map(|set| (set.variants.len(), set.purity))
        };
        assert_eq!(summarise_uniform_set(0..200), Some((190, 0.75)));
        assert_eq!(summarise_uniform_set(7..8), Some((1, 1.0)));
        assert_eq!(
            [
                summarise_uniform_set(0..400),
                summarise_uniform_set(170..220),
                summarise_uniform_set(199..201)
            ],
            [None; 3]
        );
    }
}
