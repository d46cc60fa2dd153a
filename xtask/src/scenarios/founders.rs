//! The haplotypes that simulated samples copy.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use flate2::read::MultiGzDecoder;
use locuskit_kernels::{Covariates, Genotypes, Ld};
use locuskit_numeric::order::select_top_indices;
use locuskit_simulate::CohortParams;
use rand::RngExt;

use crate::reproduce::SeededRng;

/// The length of the longest locus.
pub const MAX_VARIANT_COUNT: usize = 1_000;
/// As in GEUVADIS.
const SIMULATED_SAMPLE_COUNT: usize = 358;
const MIN_SIMULATED_MAF: f64 = 0.05;
/// A heterozygote is phased against the `PHASING_TAG_COUNT` variants with the largest r² among the
/// `PHASING_WINDOW` before it.
const PHASING_TAG_COUNT: usize = 16;
const PHASING_WINDOW: usize = 200;

/// Alleles of 0 or 1, as variants × haplotypes. Sample i has haplotypes 2i and 2i + 1.
pub struct FounderPanel(pub Vec<Vec<u8>>);

impl FounderPanel {
    /// Reads a gzipped VCF whose only format field is a phased, biallelic GT.
    pub fn read(path: &Path) -> Result<Self> {
        let mut reader = BufReader::new(MultiGzDecoder::new(File::open(path)?));
        let (mut rows, mut line, mut line_number) = (Vec::<Vec<u8>>::new(), String::new(), 0);
        while reader.read_line(&mut line)? > 0 {
            line_number += 1;
            if !line.starts_with('#') {
                let row = line.trim_end().splitn(10, '\t').nth(9).and_then(parse_phased_calls);
                let row =
                    row.filter(|row| rows.first().is_none_or(|first| first.len() == row.len()));
                rows.push(row.with_context(|| {
                    format!("line {line_number}: expected a call such as 0|1 for each sample")
                })?);
            }
            line.clear();
        }
        ensure!(rows.len() > MAX_VARIANT_COUNT, "expected over {MAX_VARIANT_COUNT} variants");
        Ok(Self(rows))
    }

    /// The common variants of a simulated chromosome. The generator gives genotypes, which are
    /// phased here by their LD.
    pub fn simulate() -> Result<Self> {
        let params = CohortParams::default().genes(100).chromosomes(1).variants(1_000);
        let cohort = params.samples(SIMULATED_SAMPLE_COUNT).gwas_samples(1_000).simulate()?;
        let matrix = cohort.genotypes.matrix(0..cohort.variants.len());
        let samples = Vec::from_iter(0..SIMULATED_SAMPLE_COUNT);
        let select = |variants: &[usize]| {
            Genotypes::new(&matrix, variants, &samples, Covariates::intercept(samples.len()))
        };
        let mut variants = Vec::from_iter(0..matrix.n_variants());
        let means = select(&variants)?.full_window().means();
        variants.retain(|&j| means[j].min(2.0 - means[j]) >= 2.0 * MIN_SIMULATED_MAF);
        let genotypes = select(&variants)?;

        let mut rows: Vec<Vec<u8>> = Vec::new();
        for (index, &variant) in variants.iter().enumerate() {
            let start = index.saturating_sub(PHASING_WINDOW);
            let mut r = vec![0.0; index + 1 - start];
            genotypes.window(start..index + 1).column(index - start, &mut r);
            let r2 = Vec::from_iter(r[..index - start].iter().map(|r| r * r));
            let mut tags = select_top_indices(&r2, PHASING_TAG_COUNT.min(r2.len()));
            tags.sort_by(|&a, &b| r2[b].total_cmp(&r2[a]));
            let (calls, mut row) = (matrix.row(variant), vec![0; 2 * samples.len()]);
            for &sample in &samples {
                let (call, first) = (calls.get(sample) as u8, 2 * sample);
                row[first] = call / 2;
                if call == 1 {
                    let tag = tags
                        .iter()
                        .find(|&&k| rows[start + k][first] != rows[start + k][first + 1]);
                    row[first] = tag.map_or(0, |&k| rows[start + k][first] ^ u8::from(r[k] < 0.0));
                }
                row[first + 1] = call - row[first];
            }
            rows.push(row);
        }
        Ok(Self(rows))
    }

    pub fn count_haplotypes(&self) -> usize {
        self.0[0].len()
    }

    /// `variant_count` consecutive variants.
    pub fn draw_window(&self, variant_count: usize, rng: &mut SeededRng) -> Self {
        let start = rng.random_range(0..self.0.len() - variant_count);
        Self(self.0[start..start + variant_count].to_vec())
    }
}

/// None unless `text` is tab-separated calls such as `0|1`.
fn parse_phased_calls(text: &str) -> Option<Vec<u8>> {
    let (mut rest, mut row) = (text.as_bytes(), vec![0; text.len().div_ceil(4) * 2]);
    let (alleles, mut index) = (row.as_mut_slice(), 0);
    while let [first @ (b'0' | b'1'), b'|', second @ (b'0' | b'1'), tail @ ..] = rest {
        (alleles[index], alleles[index + 1]) = (*first - b'0', *second - b'0');
        index += 2;
        match tail {
            [] => return Some(row),
            [b'\t', tail @ ..] => rest = tail,
            _ => break,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_phased_biallelic_calls_parse() {
        assert_eq!(parse_phased_calls("0|1\t1|1\t1|0"), Some(vec![0, 1, 1, 1, 1, 0]));
        for text in ["", "0/1", "0|2", "0|1:0.9", "0|1\t.|.", "0|1\t"] {
            assert_eq!(parse_phased_calls(text), None, "{text:?}");
        }
    }
}
