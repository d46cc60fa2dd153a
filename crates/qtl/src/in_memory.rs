//! All the steps, for a study whose genotypes are in memory.

use std::ops::Range;

use locuskit_kernels::Genotypes;
use rayon::prelude::*;

use crate::{
    CisScan, Discoveries, GroupTest, PermutationCache, PermutationStream, PermutedPhenotype,
    QtlError, QtlModel, QtlSettings,
};

/// The number of neighbouring groups whose permutations are in memory together.
const BATCH_GROUPS: usize = 256;

/// One phenotype of a study.
#[derive(Clone, Debug)]
pub struct CisPhenotype<'a> {
    /// The name of its group; its own name if it is tested alone.
    pub group: &'a str,
    /// A value for each sample.
    pub values: &'a [f64],
    /// The indices of the variants in its window.
    pub variants: Range<usize>,
}

/// The result for one group of phenotypes.
#[derive(Clone, Debug, PartialEq)]
pub struct MappedGroup {
    /// The index of the phenotype that has the group's smallest p-value.
    pub phenotype: usize,
    /// The group's test. Its lead variant is an index into that phenotype's window.
    pub test: GroupTest,
    /// Storey's q-value among the study's groups.
    pub q_value: f64,
    /// The nominal p-value below which a variant is significant.
    pub nominal_threshold: Option<f64>,
}

/// Tests each group of `phenotypes`, and returns the groups in order of their lead phenotypes. A
/// phenotype that is constant, or has no variant that varies, is left out.
///
/// # Panics
/// If a window reaches past the last variant.
pub fn map_groups(
    genotypes: &Genotypes,
    phenotypes: &[CisPhenotype<'_>],
    settings: &QtlSettings,
    seed: u64,
) -> Result<Vec<MappedGroup>, QtlError> {
    settings.check()?;
    let cache = PermutationCache::new(genotypes);
    let test_group = |members: &[usize], count, shared: &[f32]| -> Result<_, QtlError> {
        let (mut tested, mut permuted) = (Vec::new(), Vec::new());
        for &index in members {
            let CisPhenotype { group, values, variants } = &phenotypes[index];
            let scan =
                match CisScan::new(genotypes.window(variants.clone()), values, settings.model) {
                    Err(
                        QtlError::ConstantGenotypes
                        | QtlError::Association(locuskit_kernels::Error::ConstantTrait),
                    ) => continue,
                    scan => scan?,
                };
            let maxima = match shared {
                [] => scan.permute(&PermutationStream::new(seed, group), count, &cache),
                shared => shared.to_vec(),
            };
            permuted.push(PermutedPhenotype { lead: scan.lead, maxima });
            tested.push(index);
        }
        Ok(GroupTest::new(&permuted).map(|test| (tested[test.member], test)))
    };
    let mut order = Vec::from_iter(0..phenotypes.len());
    order.sort_by_key(|&index| phenotypes[index].group);
    let mut groups =
        Vec::from_iter(order.chunk_by(|&a, &b| phenotypes[a].group == phenotypes[b].group));
    groups.sort_by_key(|members| phenotypes[members[0]].variants.start);
    let mut tests: Vec<Option<(usize, GroupTest)>> = vec![None; groups.len()];
    let mut discoveries = Discoveries::new(&[], settings);
    for (round, count) in settings.list_rounds().into_iter().enumerate() {
        let mut pending = Vec::from_iter(tests.iter_mut().zip(&groups));
        pending.retain(|(test, _)| {
            round == 0 || test.iter().any(|(_, test)| discoveries.is_uncertain(test))
        });
        for batch in pending.chunks_mut(BATCH_GROUPS) {
            let is_shared =
                |members: &[usize]| members.len() == 1 && settings.model == QtlModel::Default;
            let get_window = |members: &[usize]| {
                if is_shared(members) { phenotypes[members[0]].variants.clone() } else { 0..0 }
            };
            let windows = Vec::from_iter(batch.iter().map(|(_, members)| get_window(members)));
            let maxima = cache.permute_normal_scores(&windows, seed, count);
            batch.par_iter_mut().zip(&maxima).try_for_each(|((test, members), maxima)| {
                **test = test_group(members, count, if is_shared(members) { maxima } else { &[] })?;
                Ok::<_, QtlError>(())
            })?;
        }
        let tests = tests.iter().map(|test| test.as_ref().map(|(_, test)| test));
        discoveries = Discoveries::from_tests(tests, settings);
    }
    let mut mapped = Vec::new();
    for (test, &q_value) in tests.into_iter().zip(&discoveries.q_values) {
        let Some((phenotype, test)) = test else { continue };
        let nominal_threshold = discoveries.compute_nominal_threshold(&test);
        mapped.push(MappedGroup { phenotype, test, q_value, nominal_threshold });
    }
    mapped.sort_by_key(|group| group.phenotype);
    Ok(mapped)
}
