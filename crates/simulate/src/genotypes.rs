//! The donors' genotypes, regenerated on demand.

use std::convert::Infallible;

use locuskit_core_types::{GenotypeMatrix, GenotypeRow};

use crate::haplotypes::{FounderSite, Mosaic, N_FOUNDERS};
use crate::random::RandomStream;

/// Four calls of two ALT alleles.
const ALL_ALT: u8 = 0b1010_1010;

/// Genotypes, stored as the founders' alleles and a seed: 32 bytes a variant for any number of
/// donors.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedGenotypes {
    pub(crate) sites: Vec<FounderSite>,
    pub(crate) samples: usize,
    pub(crate) seed: u64,
    pub(crate) part: usize,
}

impl SimulatedGenotypes {
    /// Calls `visit` with each variant's index and packed calls, in order. A byte holds four calls,
    /// low bits first.
    pub fn try_for_each<E>(
        &self,
        visit: impl FnMut(usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.visit_calls(0..self.sites.len(), visit)
    }

    /// The calls of `variants`, in the order given. The cost grows with the largest index, since
    /// haplotypes are simulated from the first variant.
    pub fn matrix(&self, variants: impl IntoIterator<Item = usize>) -> GenotypeMatrix {
        let requested = Vec::from_iter(variants);
        let mut sorted = requested.clone();
        sorted.sort_unstable();
        sorted.dedup();
        let [mut rows, mut matrix] = [(); 2].map(|()| GenotypeMatrix::new(self.samples));
        let Ok(()) = self.visit_calls(sorted.iter().copied(), |_, calls| {
            rows.push(GenotypeRow::Calls(calls));
            Ok::<(), Infallible>(())
        });
        for j in &requested {
            matrix.push(rows.row(sorted.partition_point(|k| k < j)));
        }
        matrix
    }

    /// Calls `visit` for each of the `ascending` variants. For each founder, `copies` counts each
    /// donor's haplotypes that copy it, packed as calls are. A variant's calls are the sum of
    /// `copies` over the founders that carry it, in which no two-bit field can overflow.
    fn visit_calls<E>(
        &self,
        ascending: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut mosaic =
            Mosaic::new(self.samples, RandomStream::Donors.create_rng(self.seed, self.part));
        let mut calls = vec![0_u8; self.samples.div_ceil(4)];
        let mut copies = vec![calls.clone(); N_FOUNDERS];
        let increment = |haplotype: usize| 1_u8 << (haplotype & 6);
        for (haplotype, &founder) in mosaic.founders.iter().enumerate() {
            copies[usize::from(founder)][haplotype / 8] += increment(haplotype);
        }
        let mut next_site = 0;
        for variant in ascending {
            for site in &self.sites[next_site..=variant] {
                mosaic.advance(site, |haplotype, from, to| {
                    copies[from][haplotype / 8] -= increment(haplotype);
                    copies[to][haplotype / 8] += increment(haplotype);
                });
            }
            next_site = variant + 1;
            // Summing over the carriers of the minor allele takes fewer additions.
            let site = &self.sites[variant];
            let minor_allele = u8::from(site.frequency() <= 0.5);
            calls.fill(0);
            for founder in (0..N_FOUNDERS).filter(|&founder| site.allele(founder) == minor_allele) {
                for (sum, copies) in calls.iter_mut().zip(&copies[founder]) {
                    *sum = sum.wrapping_add(*copies);
                }
            }
            if minor_allele == 0 {
                for byte in &mut calls {
                    *byte = ALL_ALT.wrapping_sub(*byte);
                }
            }
            visit(variant, &calls)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_calls_equal_sum_of_two_haplotypes() {
        let params = crate::CohortParams::default().genes(2).samples(37).gwas_samples(1_000);
        let genotypes = params.simulate().unwrap().genotypes;
        let matrix = genotypes.matrix(0..genotypes.sites.len());
        let mut mosaic = Mosaic::new(37, RandomStream::Donors.create_rng(genotypes.seed, 0));
        for (variant, site) in genotypes.sites.iter().enumerate() {
            mosaic.advance(site, |_, _, _| ());
            let row = matrix.row(variant);
            assert!(mosaic.calls(site).map(f32::from).eq((0..37).map(|donor| row.get(donor))));
        }
        let subset = genotypes.matrix([90, 3, 90]);
        assert_eq!([0, 1, 2].map(|j| subset.row(j)), [90, 3, 90].map(|j| matrix.row(j)));
    }
}
