//! A view of LD over a subset of its variants, in any order and counting either allele.

use std::ops::Deref;

use ndarray::{Array2, ArrayView2};

use crate::Ld;

/// A variant's index and allele orientation in another list of variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariantLink {
    /// Its index in that list.
    pub index: u32,
    /// Whether that list counts the other allele.
    pub flipped: bool,
}

impl VariantLink {
    /// The variant at `index`, with the same allele counted.
    pub fn new(index: usize) -> Self {
        Self { index: index as u32, flipped: false }
    }

    /// The factor that converts an effect between the two lists: 1 or −1.
    pub fn sign(self) -> f32 {
        if self.flipped { -1.0 } else { 1.0 }
    }
}

/// LD for a chosen list of variants: a subset of another's, in any order, counting either
/// allele. A variant without a link is correlated with no other.
#[derive(Clone, Debug)]
pub struct ReindexedLd<P> {
    inner: P,
    links: Vec<Option<VariantLink>>,
}

impl<P: Deref<Target: Ld>> ReindexedLd<P> {
    /// A view of `inner`, a reference or a box, with one link for each new variant.
    pub fn new(inner: P, links: Vec<Option<VariantLink>>) -> Self {
        Self { inner, links }
    }

    /// These variants of `inner`.
    pub fn from_subset(inner: P, variants: &[usize]) -> Self {
        Self::new(inner, variants.iter().map(|&index| Some(VariantLink::new(index))).collect())
    }

    /// The links of those `variants` that have one, each with its offset in `variants`.
    fn select_links(&self, variants: &[usize]) -> Vec<(usize, VariantLink)> {
        (0..variants.len())
            .filter_map(|offset| Some((offset, self.links[variants[offset]]?)))
            .collect()
    }
}

impl<P: Deref<Target: Ld> + Sync> Ld for ReindexedLd<P> {
    fn n_variants(&self) -> usize {
        self.links.len()
    }

    fn multiply(&self, b: &[f32], out: &mut [f32]) {
        self.multiply_within(b, 0.0, out);
    }

    fn multiply_within(&self, b: &[f32], tolerance: f32, out: &mut [f32]) {
        let mut inner_b = vec![0.0; self.inner.n_variants()];
        for (link, weight) in self.links.iter().zip(b) {
            if let Some(link) = link {
                inner_b[link.index as usize] += link.sign() * weight;
            }
        }
        let mut product = vec![0.0; inner_b.len()];
        self.inner.multiply_within(&inner_b, tolerance, &mut product);
        for ((out, link), &weight) in out.iter_mut().zip(&self.links).zip(b) {
            *out = link.map_or(weight, |link| link.sign() * product[link.index as usize]);
        }
    }

    fn multiply_many(&self, variants: &[usize], weights: ArrayView2<'_, f32>, out: &mut [f32]) {
        let linked = self.select_links(variants);
        let mut indices: Vec<usize> = linked.iter().map(|(_, link)| link.index as usize).collect();
        indices.sort_unstable();
        indices.dedup();
        let mut inner_weights = Array2::zeros((weights.nrows(), indices.len()));
        for &(offset, link) in &linked {
            let inner_offset = indices.partition_point(|&index| index < link.index as usize);
            inner_weights.column_mut(inner_offset).scaled_add(link.sign(), &weights.column(offset));
        }
        let width = self.inner.n_variants();
        let mut products = vec![0.0; weights.nrows() * width];
        if width > 0 {
            self.inner.multiply_many(&indices, inner_weights.view(), &mut products);
        }
        for (row, out) in out.chunks_mut(self.links.len()).enumerate() {
            for (out, link) in out.iter_mut().zip(&self.links) {
                *out = link
                    .map_or(0.0, |link| link.sign() * products[row * width + link.index as usize]);
            }
            for (offset, &variant) in
                variants.iter().enumerate().filter(|(_, j)| self.links[**j].is_none())
            {
                out[variant] = weights[[row, offset]];
            }
        }
    }

    fn submatrix(&self, variants: &[usize]) -> Array2<f32> {
        let linked = self.select_links(variants);
        let indices: Vec<usize> = linked.iter().map(|(_, link)| link.index as usize).collect();
        let mut r = Array2::eye(variants.len());
        for ((i, j), value) in self.inner.submatrix(&indices).indexed_iter() {
            r[[linked[i].0, linked[j].0]] = linked[i].1.sign() * linked[j].1.sign() * value;
        }
        r
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::LdMatrix;

    #[test]
    fn reindexing_reorders_flips_and_fills() {
        let r = array![[1.0, 0.5, 0.25], [0.5, 1.0, -0.75], [0.25, -0.75, 1.0]];
        let matrix = LdMatrix::new(r).unwrap();
        let links =
            vec![Some(VariantLink::new(2)), None, Some(VariantLink { index: 1, flipped: true })];
        let view = ReindexedLd::new(&matrix, links);
        let expected = array![[1.0, 0.0, 0.75], [0.0, 1.0, 0.0], [0.75, 0.0, 1.0]];
        assert_eq!(view.submatrix(&[0, 1, 2]), expected);
        let mut product = [0.0; 3];
        view.multiply(&[1.0, 2.0, 4.0], &mut product);
        assert_eq!(product, [4.0, 2.0, 4.75]);
    }

    #[test]
    fn multiply_many_matches_multiply() {
        let r = Array2::from_shape_fn((1100, 1100), |(i, j)| 0.99_f32.powi(i.abs_diff(j) as i32));
        let matrix = LdMatrix::new(r).unwrap();
        let link = |j: usize| VariantLink { index: (j * 7 % 500) as u32, flipped: j % 2 == 1 };
        let links = (0..1100).map(|j| (j % 5 != 1).then(|| link(j))).collect();
        let variants: Vec<usize> = (0..1100).step_by(4).collect();
        let weights =
            Array2::from_shape_fn((3, variants.len()), |(i, j)| ((i + 2 * j) as f32).sin());
        for ld in [&matrix as &dyn Ld, &ReindexedLd::new(&matrix, links)] {
            let (mut many, mut single, mut b) = (vec![9.0; 3300], vec![0.0; 1100], vec![0.0; 1100]);
            ld.multiply_many(&variants, weights.view(), &mut many);
            for (weights, many) in weights.outer_iter().zip(many.chunks(1100)) {
                for (&j, &weight) in variants.iter().zip(weights) {
                    b[j] = weight;
                }
                ld.multiply(&b, &mut single);
                assert!(many.iter().zip(&single).all(|(a, b)| (a - b).abs() < 1e-4));
            }
        }
    }
}
