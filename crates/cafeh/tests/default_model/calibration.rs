//! Simulation-based calibration (Talts et al. 2018): data are drawn from the stated model, written
//! here again from `docs/cafeh-model.md`, and the truth must look like one more posterior draw.

use locuskit_cafeh::hyperparameters::{
    ActivityRule, BREADTHS, DISCORDANCE, DISTANCE_RANGES, HALF_SATURATION, MAGNITUDES,
    RELATIVE_DEVIATION, UNLINKED_RULES,
};
use locuskit_cafeh::{
    CafehParams, DrawnSignal, Hyperparameters, LdMatrix, LdOrigin, ScreenedStudy, Studies, Study,
};
use ndarray::Array2;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Poisson, StandardNormal};

const VARIANT_COUNT: usize = 40;
const STUDY_COUNT: usize = 3;
const LOCUS_COUNT: usize = 600;
/// The correlation of neighbouring variants, and of the studies' noise.
const LD_DECAY: f64 = 0.9;
const NOISE_CORRELATION: f64 = 0.4;

fn create_hyperparameters() -> Hyperparameters {
    let mut hyperparameters = Hyperparameters {
        linked_rates: [0.0; 5],
        nearby_rates: [0.4, 0.0, 0.0],
        ..Default::default()
    };
    hyperparameters.qtl.split_rates = [[0.0; 5]; 2];
    hyperparameters.qtl.unlinked_rates = [0.2, 0.1, 0.2];
    hyperparameters.qtl.effect_weights = [0.4, 0.4, 0.2, 0.0, 0.0, 0.0, 0.0, 0.0];
    hyperparameters
}

struct Simulator {
    hyperparameters: Hyperparameters,
    rng: ChaCha8Rng,
}

impl Simulator {
    fn sample_count(&mut self, mean: f64) -> usize {
        self.rng.sample::<f64, _>(Poisson::new(mean).unwrap()) as usize
    }

    fn sample_root_pattern(&mut self) -> [bool; STUDY_COUNT] {
        let qtl = &self.hyperparameters.qtl;
        let rates = qtl.shared_rates.into_iter().chain([qtl.specific_rate; STUDY_COUNT]);
        let class = self.rng.sample(WeightedIndex::new(rates).unwrap());
        let Some(&breadth) = BREADTHS.get(class) else {
            return std::array::from_fn(|study| study == class - BREADTHS.len());
        };
        let mut patterns =
            std::iter::repeat_with(|| [(); STUDY_COUNT].map(|()| self.rng.random_bool(breadth)));
        patterns.find(|pattern| pattern.contains(&true)).unwrap()
    }

    fn sample_effects(&mut self, pattern: [bool; STUDY_COUNT]) -> Vec<f64> {
        let Self { hyperparameters: Hyperparameters { qtl, .. }, rng } = self;
        let concordant = if rng.random() { DISCORDANCE } else { 1.0 - DISCORDANCE };
        let positive = if rng.random_bool(qtl.concordance) { concordant } else { 0.5 };
        let sample_effect = |is_active: bool| {
            let magnitude = MAGNITUDES[rng.sample(WeightedIndex::new(qtl.effect_weights).unwrap())];
            let size =
                magnitude * (1.0 + RELATIVE_DEVIATION * rng.sample::<f32, _>(StandardNormal));
            f64::from(is_active) * f64::from(if rng.random_bool(positive) { size } else { -size })
        };
        pattern.map(sample_effect).to_vec()
    }

    fn sample_signals(&mut self) -> Vec<DrawnSignal> {
        let Hyperparameters { qtl, nearby_rates, .. } = self.hyperparameters.clone();
        let root_rate =
            qtl.shared_rates.iter().sum::<f64>() + qtl.specific_rate * STUDY_COUNT as f64;
        let list_nearby = |j: usize| {
            Vec::from_iter(
                (0..VARIANT_COUNT).filter(|i| (1..=DISTANCE_RANGES[0]).contains(&i.abs_diff(j))),
            )
        };
        let mean_nearby_count =
            (0..VARIANT_COUNT).map(|j| list_nearby(j).len() as f64).sum::<f64>()
                / VARIANT_COUNT as f64;
        let mut signals = Vec::new();
        for _ in 0..self.sample_count(root_rate) {
            let (variant, pattern) =
                (self.rng.random_range(0..VARIANT_COUNT), self.sample_root_pattern());
            signals.push((variant, pattern));
            for (ActivityRule { if_active, if_inactive }, rate) in
                UNLINKED_RULES.into_iter().zip(qtl.unlinked_rates)
            {
                for _ in 0..self.sample_count(rate) {
                    let child = pattern.map(|is_active| {
                        self.rng.random_bool(if is_active { if_active } else { if_inactive })
                    });
                    signals.push((self.rng.random_range(0..VARIANT_COUNT), child));
                }
            }
            let nearby = list_nearby(variant);
            for _ in 0..self.sample_count(
                nearby_rates[0] * nearby.len() as f64 / (mean_nearby_count + HALF_SATURATION),
            ) {
                signals.push((
                    nearby[self.rng.random_range(0..nearby.len())],
                    self.sample_root_pattern(),
                ));
            }
        }
        signals.retain(|(_, pattern)| pattern.contains(&true));
        if (0..signals.len()).any(|k| signals[..k].iter().any(|other| other.0 == signals[k].0)) {
            return self.sample_signals();
        }
        signals
            .into_iter()
            .map(|(variant, pattern)| DrawnSignal {
                variant,
                effects: self.sample_effects(pattern),
            })
            .collect()
    }

    /// A vector whose covariance is the LD.
    fn sample_noise(&mut self) -> Vec<f64> {
        let mut value: f64 = self.rng.sample(StandardNormal);
        let step = |_| {
            value = LD_DECAY * value
                + (1.0 - LD_DECAY * LD_DECAY).sqrt() * self.rng.sample::<f64, _>(StandardNormal);
            value
        };
        (0..VARIANT_COUNT).map(step).collect()
    }

    fn sample_scores(&mut self, signals: &[DrawnSignal]) -> [Vec<f64>; STUDY_COUNT] {
        let common = self.sample_noise();
        std::array::from_fn(|study| {
            let own = self.sample_noise();
            let compute_score = |j: usize| {
                let means = signals
                    .iter()
                    .map(|s| s.effects[study] * LD_DECAY.powi(s.variant.abs_diff(j) as i32));
                means.sum::<f64>()
                    + NOISE_CORRELATION.sqrt() * common[j]
                    + (1.0 - NOISE_CORRELATION).sqrt() * own[j]
            };
            (0..VARIANT_COUNT).map(compute_score).collect()
        })
    }
}

/// The numbers of signals, of effects and of signals that two studies share, and two sums of effects.
fn compute_statistics(signals: &[DrawnSignal]) -> [f64; 5] {
    let effects = || signals.iter().flat_map(|signal| &signal.effects);
    [
        signals.len() as f64,
        effects().filter(|&&effect| effect != 0.0).count() as f64,
        signals.iter().filter(|signal| signal.effects[0] * signal.effects[1] != 0.0).count() as f64,
        effects().map(|effect| effect * effect).sum(),
        signals.iter().map(|signal| signal.effects[2].abs() * signal.variant as f64).sum(),
    ]
}

#[test]
fn ranks_of_the_truth_among_draws_are_uniform() {
    const BIN_COUNT: usize = 5;
    let mut simulator =
        Simulator { hyperparameters: create_hyperparameters(), rng: ChaCha8Rng::seed_from_u64(1) };
    let solver = CafehParams::default()
        .hyperparameters(create_hyperparameters())
        .max_sweeps(3)
        .check()
        .unwrap();
    let ld = Array2::from_shape_fn([VARIANT_COUNT; 2], |(i, j)| {
        LD_DECAY.powi(i.abs_diff(j) as i32) as f32
    });
    let ld = LdMatrix::new(ld).unwrap();
    let correlation =
        Array2::from_shape_fn(
            [STUDY_COUNT; 2],
            |(t, u)| if t == u { 1.0 } else { NOISE_CORRELATION },
        );
    let mut histograms = [[0.0; BIN_COUNT]; 5];
    for _ in 0..LOCUS_COUNT {
        let truth = simulator.sample_signals();
        let z = simulator.sample_scores(&truth);
        let studies = z.each_ref().map(|z| {
            ScreenedStudy::new_unchecked(Study {
                z,
                n: None,
                ld: &ld,
                origin: LdOrigin::OwnGenotypes,
            })
        });
        let (_, draws) =
            solver.sample(&Studies::new(&studies).noise_correlation(correlation.clone())).unwrap();
        let drawn = Vec::from_iter(draws.iter().map(|draw| compute_statistics(&draw.signals)));
        for (index, (histogram, value)) in
            histograms.iter_mut().zip(compute_statistics(&truth)).enumerate()
        {
            let below = drawn.iter().filter(|statistics| statistics[index] < value).count();
            let tied = drawn.iter().filter(|statistics| statistics[index] == value).count();
            histogram[simulator.rng.random_range(below..=below + tied) * BIN_COUNT
                / (draws.len() + 1)] += 1.0;
        }
    }
    for histogram in histograms {
        let expected = (LOCUS_COUNT / BIN_COUNT) as f64;
        let chi_square: f64 =
            histogram.iter().map(|count| (count - expected) * (count - expected) / expected).sum();
        // With 4 degrees of freedom, this has p = 0.001.
        assert!(chi_square < 18.5, "{histograms:?}");
    }
}
