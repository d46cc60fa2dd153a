//! Training labels: the pairs on which two fine-mapping methods agree.

use locuskit_core_types::{CredibleSet, Effect, Posterior, Region, Variant};
use locuskit_features::Target;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A variant–gene pair of the training data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelledPair {
    /// The variant.
    pub variant: Variant,
    /// The gene's ID.
    pub gene: String,
    /// The gene's coordinates.
    pub target: Target,
    /// The region that was fine-mapped. The pair is excluded from training for every fold that it
    /// overlaps.
    pub window: Region,
}

/// Every positive of a stream of pairs, and a uniform reservoir sample of its negatives.
#[derive(Debug)]
pub struct LabelSet {
    positives: Vec<LabelledPair>,
    negatives: Vec<LabelledPair>,
    n_negatives_seen: u64,
    sample_size: usize,
    negative_pip: f64,
    rng: ChaCha8Rng,
}

impl LabelSet {
    /// A pair is positive if both methods' PIPs are above this.
    pub const POSITIVE_PIP: f64 = 0.9;
    /// In the paper, a pair is negative if both methods' PIPs are below this.
    pub const NEGATIVE_PIP: f64 = 1e-4;

    /// The posterior of a locus that has PIPs or 0/1 labels but no credible sets: each positive is a
    /// set of its own.
    pub fn create_label_posterior(pip: Vec<f64>) -> Posterior {
        let create_effect = |positive: usize| Effect {
            alpha: (0..pip.len()).map(|j| f64::from(j == positive)).collect(),
            lbf: Vec::new(),
            set: Some(CredibleSet { variants: vec![positive], purity: 1.0 }),
        };
        let positives = (0..pip.len()).filter(|&j| pip[j] > Self::POSITIVE_PIP);
        Posterior { effects: positives.map(create_effect).collect(), pip }
    }

    /// An empty set that keeps at most `sample_size` negatives; the paper trains on 10,000.
    pub fn new(sample_size: usize, seed: u64) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Self {
            positives: Vec::new(),
            negatives: Vec::new(),
            n_negatives_seen: 0,
            sample_size,
            negative_pip: Self::NEGATIVE_PIP,
            rng,
        }
    }

    /// Sets the upper bound on a negative's PIPs. In a locus of p variants, a search over
    /// configurations gives even null variants a PIP of about 1 / 3p, so small loci need a higher
    /// bound.
    pub fn negative_pip(self, negative_pip: f64) -> Self {
        Self { negative_pip, ..self }
    }

    /// Labels a pair from its PIP by each of two methods. `pair` is called only if the pair is
    /// kept.
    pub fn add(&mut self, pips: [f64; 2], pair: impl FnOnce() -> LabelledPair) {
        if pips.iter().all(|&pip| pip > Self::POSITIVE_PIP) {
            self.positives.push(pair());
        } else if pips.iter().all(|&pip| pip < self.negative_pip) {
            self.n_negatives_seen += 1;
            if self.negatives.len() < self.sample_size {
                self.negatives.push(pair());
            } else if let Some(replaced) =
                self.negatives.get_mut(self.rng.random_range(0..self.n_negatives_seen) as usize)
            {
                *replaced = pair();
            }
        }
    }

    /// The positives.
    pub fn positives(&self) -> &[LabelledPair] {
        &self.positives
    }

    /// The sample of the negatives.
    pub fn negatives(&self) -> &[LabelledPair] {
        &self.negatives
    }

    /// The number of negatives seen, divided by the number sampled.
    pub fn negative_weight(&self) -> f64 {
        self.n_negatives_seen.max(1) as f64 / self.negatives.len().max(1) as f64
    }

    /// The positives and the sampled negatives, sorted by position, each with whether it is
    /// positive.
    pub fn collect_sorted_pairs(&self) -> Vec<(&LabelledPair, bool)> {
        let positives = self.positives.iter().map(|pair| (pair, true));
        let mut pairs: Vec<_> =
            positives.chain(self.negatives.iter().map(|p| (p, false))).collect();
        pairs.sort_by_key(|(pair, _)| (&pair.variant.chrom, pair.variant.pos));
        pairs
    }
}
