//! The published recipe on one simulated tissue of the paper's size: about 2,000 positives, 10,000
//! negatives and 6,121 features, of which the distance and six others are informative.
//!
//! To fit in a minute or two, the genome has five chromosomes and the tuning is reduced. Each
//! signal is a group of variants in perfect LD, so its uniform-prior posterior is known exactly.

use anyhow::{Result, ensure};
use locuskit_core_types::{Chrom, Prior, Region, Variant};
use locuskit_ems::evaluate::Reliability;
use locuskit_ems::{Folds, LabelSet, LabelledPair, PublishedParams, Scorer};
use locuskit_features::{Annotator, Feature, FeatureError, Kind, Target, Track};
use locuskit_susie_reweight::{Linkage, ReweightParams, posterior_from_pips};
use ndarray::ArrayViewMut2;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::context::Context;

const CHROMOSOME_COUNT: u32 = 5;
const GENE_COUNT: u32 = 6_000;
const VARIANT_COUNT: usize = 240;
const VARIANT_SPACING: u32 = 800;
/// The columns are 12 baseline annotations, 795 histone marks and 5,313 SAD scores.
const BINARY_COLUMN_COUNT: usize = 807;
const COLUMN_COUNT: usize = 6_120;
/// The informative columns, and their effects on the log prior.
const PLANTED_EFFECTS: [(usize, f64); 6] =
    [(3, 1.5), (100, 1.8), (500, 1.4), (1_000, 2.0), (3_000, 1.7), (6_000, 1.5)];

/// A feature's value, made from a hash so that nothing need be stored. Positions never repeat.
fn hash_feature_value(pos: u32, column: usize) -> f32 {
    let mut bits = (u64::from(pos) << 16 | column as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    for factor in [0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb] {
        bits = (bits ^ bits >> 29).wrapping_mul(factor);
    }
    let uniform = (bits >> 40) as f32 / (1 << 24) as f32;
    // Most SAD scores are near 0.
    if column < BINARY_COLUMN_COUNT {
        f32::from(uniform < 0.06)
    } else {
        1.5 * (2.0 * uniform - 1.0).powi(5)
    }
}

struct SimulatedTrack(Vec<Feature>);

impl Track for SimulatedTrack {
    fn features(&self) -> &[Feature] {
        &self.0
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        Vec::new()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        mut out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        for (variant, mut row) in variants.iter().zip(out.rows_mut()) {
            for (out, &column) in row.iter_mut().zip(columns) {
                *out = hash_feature_value(variant.pos, column);
            }
        }
        Ok(())
    }
}

struct SimulatedGene {
    window: Region,
    target: Target,
    causal: usize,
    set: Vec<usize>,
}

impl SimulatedGene {
    fn simulate(gene: u32, rng: &mut ChaCha8Rng) -> Result<Self> {
        let (start, length) = (1 + gene * 200_000, VARIANT_SPACING * VARIANT_COUNT as u32);
        let chrom = Chrom::new(&(1 + gene * CHROMOSOME_COUNT / GENE_COUNT).to_string());
        let tss = start + length / 2 + rng.random_range(0..VARIANT_SPACING);
        let weight = |pos: u32| {
            let effects = PLANTED_EFFECTS
                .iter()
                .map(|&(column, effect)| effect * f64::from(hash_feature_value(pos, column).abs()));
            effects.sum::<f64>().exp() / (f64::from(pos.abs_diff(tss)) + 1_000.0)
        };
        let causal = rng.sample(WeightedIndex::new(
            (0..VARIANT_COUNT as u32).map(|j| weight(start + j * VARIANT_SPACING)),
        )?);
        let size = [1, 1, 2, 3, 5, 10][rng.random_range(0..6)];
        let group = |j: usize| (j / 60, j % (60 / size));
        let set = (0..VARIANT_COUNT).filter(|&j| group(j) == group(causal)).collect();
        Ok(Self {
            window: Region { chrom, start, end: start + length },
            target: Target::at(tss),
            causal,
            set,
        })
    }

    fn create_variant(&self, j: usize) -> Variant {
        Variant::new(
            ".",
            self.window.chrom.clone(),
            self.window.start + j as u32 * VARIANT_SPACING,
            "A",
            "C",
        )
    }

    fn compute_pips(&self) -> Vec<f64> {
        (0..VARIANT_COUNT)
            .map(|j| f64::from(self.set.contains(&j)) / self.set.len() as f64)
            .collect()
    }
}

pub fn run(_: &Context) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let loci: Vec<SimulatedGene> = (0..GENE_COUNT)
        .map(|gene| SimulatedGene::simulate(gene, &mut rng))
        .collect::<Result<_>>()?;
    let feature = |column: usize| match column {
        ..12 => Feature::new(column.to_string(), Kind::Binary, Feature::BASELINE),
        12..BINARY_COLUMN_COUNT => Feature::new(column.to_string(), Kind::Binary, "histone"),
        _ => Feature::new(column.to_string(), Kind::Allelic, "sad"),
    };
    let mut annotator = Annotator::default();
    annotator.add(SimulatedTrack((0..COLUMN_COUNT).map(feature).collect()))?;
    let mut labels = LabelSet::new(10_000, 1);
    for locus in &loci {
        for (j, pip) in locus.compute_pips().into_iter().enumerate() {
            let (gene, target) = (String::new(), locus.target);
            labels.add([pip; 2], || LabelledPair {
                variant: locus.create_variant(j),
                gene,
                target,
                window: locus.window.clone(),
            });
        }
    }
    let folds = Folds::by_chromosome(loci.iter().map(|locus| &locus.window.chrom));
    let params = PublishedParams::default().draws(8).splits(4).max_trees(50);
    let (model, tuned) = params.fit(&labels, &folds, &annotator)?;

    let selected_counts: Vec<usize> = model.features().map(|features| features.len() + 1).collect();
    println!(
        "Paper's size: {} positives; the folds keep {selected_counts:?} of 6,121 features; {tuned:?}",
        labels.positives().len()
    );
    for features in model.features() {
        let is_selected = |(column, _): &(usize, f64)| {
            features.iter().any(|feature| feature.name == column.to_string())
        };
        ensure!(
            PLANTED_EFFECTS.iter().all(is_selected),
            "a fold does not select every planted feature"
        );
    }
    evaluate_scores(&loci, &Scorer::new(model, &annotator)?)
}

/// The calibration on every pair, and the calls above a PIP of 0.9 after reweighting.
fn evaluate_scores(loci: &[SimulatedGene], scorer: &Scorer) -> Result<()> {
    let reweighter = ReweightParams::default().check()?;
    let score = |locus: &SimulatedGene| {
        let variants: Vec<Variant> = (0..VARIANT_COUNT).map(|j| locus.create_variant(j)).collect();
        Ok(scorer.score_locus(locus.target, &variants)?)
    };
    let scores: Vec<_> = loci.par_iter().map(score).collect::<Result<_>>()?;
    let (mut reliability, mut uniform_true_count, mut true_count, mut false_count) =
        (Reliability::default(), 0, 0, 0);
    for (locus, scores) in loci.iter().zip(scores) {
        let pips = locus.compute_pips();
        for (score, &pip) in
            scores.iter().zip(&pips).filter(|(_, pip)| **pip == 0.0 || **pip == 1.0)
        {
            reliability.add(score.ems, 1.0, pip);
        }
        let prior = Prior::from_weights(scores.iter().map(|score| score.normalized))?;
        let posterior = posterior_from_pips(pips, std::slice::from_ref(&locus.set));
        let after = reweighter.apply(&posterior, &prior, Linkage::Unknown)?;
        uniform_true_count += usize::from(locus.set.len() == 1);
        match after.pip.iter().position(|&pip| pip > 0.9) {
            Some(called) if called == locus.causal => true_count += 1,
            Some(_) => false_count += 1,
            None => {}
        }
    }
    for (power, decade) in reliability.iter_bins() {
        let (predicted, observed) = (decade.predicted, decade.observed);
        println!(
            "  EMS from 1e{power}: {:.0} pairs, {predicted:.0} predicted, {observed:.0} observed",
            decade.pairs
        );
        // A quarter, and three standard deviations of the count.
        ensure!(
            (predicted - observed).abs() <= 0.25 * predicted + 3.0 * predicted.sqrt(),
            "the EMS is not calibrated"
        );
    }
    let new_count = true_count + false_count - uniform_true_count;
    println!(
        "  True variants above PIP 0.9: {uniform_true_count}, then {true_count}; {false_count} false, which is {:.1}% of the new calls",
        100.0 * false_count as f64 / new_count as f64
    );
    ensure!(
        true_count > uniform_true_count && 10 * false_count <= new_count,
        "reweighting adds no true calls, or over 10% false ones"
    );
    Ok(())
}
