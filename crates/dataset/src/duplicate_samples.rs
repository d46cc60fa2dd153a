//! Detecting one sample under two IDs.
//!
//! In one region, different donors often have identical genotypes, so these only select the
//! candidates. The evidence is that the candidates' phenotypes agree, or that most samples have
//! exactly one match.

use locuskit_core_types::GenotypeMatrix;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};
use crate::part::{AlignedPart, AlignedStudy};
use crate::warning::DuplicateSamples;

/// Genotypes are compared at the `KEY_VARIANT_COUNT` most variable of this many variants.
const CANDIDATE_VARIANT_COUNT: usize = 256;
const KEY_VARIANT_COUNT: usize = 64;
/// The number of samples from which a variant's variance is estimated.
const VARIANCE_SAMPLE_COUNT: usize = 500;
const MAX_PHENOTYPE_COUNT: usize = 200;
/// With this many phenotypes, two samples are replicates if they correlate above `MIN_CORRELATION`.
const MIN_PHENOTYPE_COUNT: usize = 20;
const MIN_CORRELATION: f64 = 0.9;
/// More samples than this with the same genotypes share common haplotypes.
const MAX_GROUP_SIZE: usize = 8;
/// With fewer samples, most could be in pairs by chance.
const MIN_PAIRED_SAMPLE_COUNT: usize = 40;
/// Duplicates inflate χ² statistics by about twice their fraction; above this, they are an error.
const MAX_DUPLICATE_FRACTION: f64 = 0.02;

/// Checks the samples of the study with this `index`, on the genotypes of `part`. Returns those that
/// are duplicates, if they are too few to be an error.
pub(crate) fn check_duplicate_samples(
    part: &AlignedPart,
    index: usize,
) -> Result<Option<DuplicateSamples>> {
    let AlignedStudy::Individual(study) = &part.studies[index] else { return Ok(None) };
    let (info, matrix) = (&part.infos[index], &part.genotypes[study.file_index].matrix);
    let groups = group_equal_keys(&compute_genotype_keys(matrix, &study.samples.columns));
    if matrix.n_variants() == 0 || groups.is_empty() {
        return Ok(None);
    }
    let sample_count = info.samples.len();
    let pairs =
        find_duplicates(&groups, study.sample_phenotypes(MAX_PHENOTYPE_COUNT)?, sample_count);
    let Some(first) = pairs.first() else { return Ok(None) };
    let duplicates = DuplicateSamples {
        study: info.name.clone(),
        duplicate_count: pairs.len(),
        sample_count,
        example: first.map(|sample| info.samples[sample].clone()),
    };
    if pairs.len() as f64 > MAX_DUPLICATE_FRACTION * sample_count as f64 {
        return Err(Error::DuplicateSamples(duplicates));
    }
    Ok(Some(duplicates))
}

/// Whether `part` has enough of a study's genotypes for that check to be conclusive.
pub(crate) fn has_enough_variants(part: &AlignedPart, index: usize) -> bool {
    matches!(&part.studies[index], AlignedStudy::Individual(study)
        if part.genotypes[study.file_index].matrix.n_variants() >= CANDIDATE_VARIANT_COUNT)
}

/// For each of `columns`, its calls at some variable variants, two bits each.
fn compute_genotype_keys(matrix: &GenotypeMatrix, columns: &[usize]) -> Vec<u128> {
    // A missing call becomes 0.
    let get_call = |variant: usize, column: usize| (matrix.row(variant).get(column) + 0.5) as usize;
    let count_minor_calls = |&variant: &usize| {
        let mut counts = [0; 3];
        for &column in columns.iter().step_by(columns.len().div_ceil(VARIANCE_SAMPLE_COUNT)) {
            counts[get_call(variant, column).min(2)] += 1;
        }
        counts.iter().sum::<usize>() - counts.into_iter().max().unwrap_or(0)
    };
    let stride = matrix.n_variants().div_ceil(CANDIDATE_VARIANT_COUNT).max(1);
    let mut variants = Vec::from_iter((0..matrix.n_variants()).step_by(stride));
    variants.sort_by_cached_key(count_minor_calls);
    let mut keys = vec![0; columns.len()];
    for &variant in variants.iter().rev().take(KEY_VARIANT_COUNT) {
        for (key, &column) in keys.iter_mut().zip(columns) {
            *key = *key << 2 | get_call(variant, column) as u128;
        }
    }
    keys
}

/// The indices of each key that repeats, ordered by their first.
fn group_equal_keys<K: Ord>(keys: &[K]) -> Vec<Vec<usize>> {
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by_key(|&index| &keys[index]);
    let runs = order.chunk_by(|&a, &b| keys[a] == keys[b]).filter(|run| run.len() > 1);
    let mut groups = Vec::from_iter(runs.map(Vec::from));
    groups.sort_unstable();
    groups
}

/// Each duplicate among `groups` of samples with equal genotypes, after the sample that it repeats.
fn find_duplicates(
    groups: &[Vec<usize>],
    mut phenotypes: Vec<Vec<f64>>,
    sample_count: usize,
) -> Vec<[usize; 2]> {
    // Chance puts at most 1/e of the samples in groups of two.
    let pairs = Vec::from_iter(groups.iter().filter_map(|group| group[..].try_into().ok()));
    if sample_count >= MIN_PAIRED_SAMPLE_COUNT && 3 * pairs.len() > sample_count {
        return pairs;
    }
    let copies = find_exact_copies(groups, &phenotypes, sample_count);
    if phenotypes.len() < MIN_PHENOTYPE_COUNT {
        return copies;
    }
    for values in &mut phenotypes {
        standardise(values);
    }
    let is_replicate = |a: usize, b: usize| {
        let values = phenotypes.iter().map(|values| (values[a], values[b]));
        let (product, square) = values.fold((0.0, 0.0), |(product, square), (a, b)| {
            (product + a * b, square + (a * a + b * b) / 2.0)
        });
        product > MIN_CORRELATION * square
    };
    let mut replicates = Vec::new();
    for group in groups.iter().filter(|group| group.len() <= MAX_GROUP_SIZE) {
        for (index, &sample) in group.iter().enumerate() {
            let original = group[..index].iter().find(|&&earlier| is_replicate(earlier, sample));
            replicates.extend(original.map(|&original| [original, sample]));
        }
    }
    if replicates.len() > copies.len() { replicates } else { copies }
}

/// The samples that equal an earlier one of their group in every phenotype, if there are far more
/// than if genotypes and phenotypes were tied independently.
fn find_exact_copies(
    groups: &[Vec<usize>],
    phenotypes: &[Vec<f64>],
    sample_count: usize,
) -> Vec<[usize; 2]> {
    let get_profile =
        |sample: usize| Vec::from_iter(phenotypes.iter().map(|v| v[sample].to_bits()));
    let profiles = Vec::from_iter((0..sample_count).map(get_profile));
    let mut copies = Vec::new();
    for group in groups {
        let mut originals = FxHashMap::default();
        for &sample in group {
            let original = *originals.entry(&profiles[sample]).or_insert(sample);
            copies.extend((original != sample).then_some([original, sample]));
        }
    }
    let count_pairs = |size: usize| (size * (size - 1) / 2) as f64;
    let [genotype_pairs, phenotype_pairs] = [groups, &group_equal_keys(&profiles)]
        .map(|groups| groups.iter().map(|group| count_pairs(group.len())).sum::<f64>());
    let expected = genotype_pairs * phenotype_pairs / count_pairs(sample_count);
    // The Chernoff bound on the Poisson tail; a strong QTL can multiply the expectation severalfold.
    let (observed, mean) = (copies.len() as f64, 5.0 * expected);
    let log_tail = observed - mean + observed * (mean / observed).ln();
    if observed > mean && log_tail < 1e-3_f64.ln() { copies } else { Vec::new() }
}

/// Scales to mean 0 and sum of squares 1, with 0 for a missing value.
fn standardise(values: &mut [f64]) {
    let observed = || values.iter().filter(|value| !value.is_nan());
    let mean = observed().sum::<f64>() / observed().count() as f64;
    let norm = observed().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
    for value in values {
        *value = Some((*value - mean) / norm).filter(|value| value.is_finite()).unwrap_or(0.0);
    }
}
