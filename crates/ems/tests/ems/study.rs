//! A simulated eQTL study: overlapping loci, tracks, and signals drawn from a known prior.

use locuskit_core_types::{Chrom, CredibleSet, Effect, Posterior, Region, Variant};
use locuskit_ems::evaluate::{MeanEstimate, compute_gain};
use locuskit_ems::{EmsParams, Example, Folds, Scorer};
use locuskit_features::{Annotator, Feature, KeyedTable, Kind, Target};
use ndarray::Array2;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SPACING: u32 = 500;
/// The number of variants in a locus.
const WINDOW: usize = 400;
/// The number of variants between consecutive genes.
const STRIDE: usize = 100;

pub struct StudyParams {
    pub chromosomes: usize,
    pub genes_per_chromosome: usize,
    pub binary: usize,
    pub continuous: usize,
    /// The number of variants in perfect LD with a causal one, itself included: a divisor of 20.
    pub set_size: usize,
    /// The factor on a variant's prior, from its features.
    pub enrichment: fn(&[f32]) -> f64,
    pub seed: u64,
}

pub struct StudyLocus {
    pub target: Target,
    pub variants: Vec<Variant>,
    pub truth: Vec<f64>,
    pub posterior: Posterior,
}

pub struct SimulatedStudy {
    pub loci: Vec<StudyLocus>,
    pub annotator: Annotator,
}

impl Default for StudyParams {
    fn default() -> Self {
        let enrichment = |features: &[f32]| if features[0] > 0.0 { 10.0 } else { 1.0 };
        Self {
            chromosomes: 1,
            genes_per_chromosome: 300,
            binary: 8,
            continuous: 0,
            set_size: 4,
            enrichment,
            seed: 1,
        }
    }
}

impl StudyParams {
    pub fn simulate(&self) -> SimulatedStudy {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        let variants_per_chromosome = self.genes_per_chromosome * STRIDE + WINDOW;
        let variant = |j: usize| {
            let chrom = Chrom::new(&(1 + j / variants_per_chromosome).to_string());
            Variant::new(".", chrom, (1 + j % variants_per_chromosome) as u32 * SPACING, "A", "C")
        };
        let variants: Vec<Variant> =
            (0..self.chromosomes * variants_per_chromosome).map(variant).collect();
        let width = self.binary + self.continuous;
        let values =
            Array2::from_shape_fn((variants.len(), width), |(_, k)| match k < self.binary {
                true => f32::from(rng.random_bool(0.06)),
                false => rng.random_range(-1.0..1.0),
            });
        let locus = |gene: usize| {
            let first = gene / self.genes_per_chromosome * variants_per_chromosome
                + gene % self.genes_per_chromosome * STRIDE;
            let target = Target::at(variants[first + WINDOW / 2].pos + 100);
            let weight = |j: usize| {
                let distance = f64::from(target.distance(variants[j].pos).unwrap());
                (self.enrichment)(values.row(j).as_slice().unwrap()) / (distance + 2_000.0)
            };
            let truth: Vec<f64> = (first..first + WINDOW).map(weight).collect();
            let causal = rng.sample(WeightedIndex::new(&truth).unwrap());
            let group = |j: usize| (j / 20, j % (20 / self.set_size));
            let members: Vec<usize> = (0..WINDOW).filter(|&j| group(j) == group(causal)).collect();
            let alpha = (0..WINDOW).map(|j| f64::from(members.contains(&j)) / self.set_size as f64);
            let (alpha, set) =
                (alpha.collect(), Some(CredibleSet { variants: members, purity: 1.0 }));
            let posterior =
                Posterior::from_effects(WINDOW, vec![Effect { alpha, lbf: vec![], set }]);
            StudyLocus {
                target,
                variants: variants[first..first + WINDOW].into(),
                truth,
                posterior,
            }
        };
        let loci = (0..self.chromosomes * self.genes_per_chromosome).map(locus).collect();
        let feature = |k: usize| {
            let kind = if k < self.binary { Kind::Binary } else { Kind::Allelic };
            Feature::new(format!("track{k}"), kind, "simulated")
        };
        let mut annotator = Annotator::default();
        annotator
            .add(KeyedTable::new((0..width).map(feature).collect(), variants, values))
            .unwrap();
        SimulatedStudy { loci, annotator }
    }
}

impl StudyLocus {
    pub fn window(&self) -> Region {
        let (first, last) = (&self.variants[0], &self.variants[WINDOW - 1]);
        Region { chrom: first.chrom.clone(), start: first.pos, end: last.pos }
    }

    pub fn compute_prior(&self, scorer: &Scorer) -> Vec<f64> {
        let scores = scorer.score_locus(self.target, &self.variants).unwrap();
        scores.iter().map(|score| score.normalized).collect()
    }
}

impl SimulatedStudy {
    pub fn train(&self, params: EmsParams) -> Scorer {
        let example =
            |locus: &StudyLocus| Example::new(locus.target, &locus.variants, &locus.posterior);
        let examples: Vec<Example> = self.loci.iter().filter_map(example).collect();
        let folds = Folds::contiguous(examples.iter().map(Example::span), 5).unwrap();
        Scorer::new(params.fit(&examples, &folds, &self.annotator).unwrap(), &self.annotator)
            .unwrap()
    }

    /// The mean gain of a prior over the credible sets.
    pub fn compute_mean_gain(&self, prior: impl Fn(&StudyLocus) -> Vec<f64>) -> f64 {
        let gains = self.loci.iter().flat_map(|locus| {
            locus.posterior.signals().map(|(effect, _)| compute_gain(&effect.alpha, &prior(locus)))
        });
        MeanEstimate::from_values(gains).mean
    }
}
