//! Error rates on simulated studies whose truth is known.

use locuskit_kernels::{Covariates, Genotypes};
use locuskit_qtl::{CisPhenotype, MappedGroup, QtlSettings, map_groups};
use ndarray::Array2;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

const SAMPLES: usize = 120;
const VARIANTS: usize = 600;
const WINDOW: usize = 100;

/// A simulated study. Its first `qtl_count` groups have a QTL in one member.
#[derive(Clone, Copy)]
struct StudyDesign {
    group_count: usize,
    group_size: usize,
    qtl_count: usize,
    /// The allele frequencies are log-uniform from this to 0.5.
    min_frequency: f64,
    /// The function from normal noise to the phenotype's noise.
    transform: fn(f64) -> f64,
}

const NULL_DESIGN: StudyDesign = StudyDesign {
    group_count: 1_000,
    group_size: 1,
    qtl_count: 0,
    min_frequency: 0.1,
    transform: |noise| noise,
};

fn create_fast_settings() -> QtlSettings {
    QtlSettings { permutations: Some(320), ..QtlSettings::default() }
}

fn map_simulated(design: StudyDesign, settings: &QtlSettings) -> Vec<MappedGroup> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (mut x, mut haplotypes) = (Array2::<f64>::zeros((SAMPLES, VARIANTS)), [0.0; 2 * SAMPLES]);
    for j in 0..VARIANTS {
        let frequency = 0.5 * (2.0 * design.min_frequency).powf(rng.random());
        for (index, quantile) in haplotypes.iter_mut().enumerate() {
            if j == 0 || rng.random_bool(0.1) {
                *quantile = rng.random();
            }
            x[[index / 2, j]] += f64::from(*quantile < frequency);
        }
    }
    let covariates =
        Array2::from_shape_simple_fn((SAMPLES, 4), || rng.sample::<f64, _>(StandardNormal));
    let mut columns = Vec::new();
    for group in 0..design.group_count {
        let start = rng.random_range(0..VARIANTS - WINDOW);
        let shared = Vec::from_iter((0..SAMPLES).map(|_| rng.sample::<f64, _>(StandardNormal)));
        for member in 0..design.group_size {
            let effect = if group < design.qtl_count && member == 0 { 0.7 } else { 0.0 };
            let values = Vec::from_iter((0..SAMPLES).map(|i| {
                let noise = 0.9 * shared[i] + 0.43 * rng.sample::<f64, _>(StandardNormal);
                effect * x[[i, start + 50]] + 3.0 * covariates[[i, 0]] + (design.transform)(noise)
            }));
            columns.push((group.to_string(), values, start));
        }
    }
    let phenotypes = Vec::from_iter(columns.iter().map(|(group, values, start)| CisPhenotype {
        group,
        values,
        variants: *start..start + WINDOW,
    }));
    let genotypes = Genotypes::from_array(x.view(), Covariates::new(covariates.view()).unwrap());
    map_groups(&genotypes.unwrap(), &phenotypes, settings, 1).unwrap()
}

#[test]
fn null_p_values_are_uniform() {
    let grouped = StudyDesign { group_size: 3, ..NULL_DESIGN };
    let skewed = StudyDesign { min_frequency: 0.005, transform: f64::exp, ..NULL_DESIGN };
    for (name, design) in [("normal", NULL_DESIGN), ("grouped", grouped), ("skewed", skewed)] {
        let groups = map_simulated(design, &create_fast_settings());
        let mut p_values = Vec::from_iter(groups.iter().map(|group| group.test.log_p_beta.exp()));
        p_values.sort_by(f64::total_cmp);
        let deviations = (0..).zip(&p_values).map(|(rank, p)| (f64::from(rank) / 1e3 - p).abs());
        // The 0.1% critical value of the Kolmogorov-Smirnov test.
        let distance = deviations.fold(0.0, f64::max);
        assert!(distance < 1.95 / 1e3_f64.sqrt(), "{name}: {distance}");
        assert!(p_values[21] > 0.01, "{name}: over 21 of 1,000 p-values are below 0.01");
        assert!(groups.iter().filter(|group| group.q_value < 0.05).count() <= 1, "{name}");
    }
}

#[test]
fn false_discovery_rate_holds_for_phenotypes_and_groups() {
    for group_size in [1, 3] {
        let design = StudyDesign { group_size, qtl_count: 500, ..NULL_DESIGN };
        let groups = map_simulated(design, &create_fast_settings());
        let is_called = |group: &&MappedGroup| group.q_value <= 0.05;
        let call_count = groups.iter().filter(is_called).count() as f64;
        let false_count = groups[500..].iter().filter(is_called).count() as f64;
        assert!(call_count > 250.0, "{call_count}");
        let expected = 0.05 * call_count;
        assert!(false_count < expected + 2.0 * expected.sqrt(), "{false_count} of {call_count}");
        for group in &groups {
            let is_below = group.test.lead.log_p.exp() <= group.nominal_threshold.unwrap();
            assert_eq!(is_below, is_called(&group));
        }
    }
}

#[test]
fn early_stopping_gives_the_calls_of_all_permutations() {
    let design = StudyDesign { group_count: 200, qtl_count: 100, ..NULL_DESIGN };
    // With λ = 0 the proportion of nulls is 1, so it has no Monte Carlo error.
    let [adaptive, full] = [None, Some(10_000)].map(|permutations| {
        map_simulated(
            design,
            &QtlSettings { permutations, qvalue_lambda: 0.0, ..QtlSettings::default() },
        )
    });
    let list_calls =
        |groups: &[MappedGroup]| Vec::from_iter(groups.iter().map(|group| group.q_value <= 0.05));
    assert_eq!(list_calls(&adaptive), list_calls(&full));
    let total: usize = adaptive.iter().map(|group| group.test.permutation_count).sum();
    assert!(total < 200 * 2_000, "{total}");
}
