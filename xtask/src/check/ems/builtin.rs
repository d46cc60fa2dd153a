//! The built-in model on GEUVADIS chromosome 22, which it never saw, and small studies that start
//! from it.

use anyhow::{Result, ensure};
use locuskit_annotations::Annotations;
use locuskit_ems::evaluate::MeanEstimate;
use locuskit_ems::{Example, Scorer, TissueModel};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{estimate_difference, finemap_geuvadis};
use crate::context::Context;
use crate::eqtls::{
    EqtlLocus, GENCODE_V19, compute_set_gains, load_annotations, read_fitted_loci, train_scorer,
};

const MIN_GAIN_OVER_POWER_LAW: f64 = 0.15;
const SMALL_STUDY_SETS: usize = 30;
const DRAW_COUNT: u64 = 10;
/// The largest mean loss of a small study's prior. It is a quarter of the standard error of the
/// built-in model's gain over the power law.
const MAX_MEAN_LOSS: f64 = 0.01;

pub fn run(context: &Context) -> Result<()> {
    let results = finemap_geuvadis(context)?;
    let genes_only = "data/annotations/gencode.v19.chr22.genes.gtf.gz";
    for (name, genes) in [("gene lines only", genes_only), ("with exons", GENCODE_V19)] {
        let annotations = load_annotations(context, genes, &["data/annotations/*Peak.gz"])?;
        let loci = read_fitted_loci(&results, &annotations.genes)?;
        let builtin = Scorer::new(TissueModel::builtin().clone(), &annotations.annotator)?;
        let gains = compute_set_gains(&loci, &builtin)?;
        let baseline = Vec::from_iter(loci.iter().flat_map(compute_power_law_gains));
        let MeanEstimate { mean, se } = estimate_difference(&gains, &baseline);
        let gain = MeanEstimate::from_values(gains.iter().copied()).mean;
        println!(
            "builtin, {name}: gain {gain:.3} on {} sets, {mean:+.3} (SE {se:.3}) over the power law",
            gains.len()
        );
        ensure!(mean >= MIN_GAIN_OVER_POWER_LAW, "builtin gains too little over the power law");
        check_small_studies(&loci, &annotations, &gains)?;
    }
    Ok(())
}

/// The gains of (distance + 3 kb)^−1.5.
fn compute_power_law_gains(locus: &EqtlLocus) -> Vec<f64> {
    let distances = locus.variants.iter().map(|variant| locus.target.distance(variant.pos));
    let weights = distances.map(|bases| (bases.map_or(f64::NAN, f64::from) + 3e3).powf(-1.5));
    locus.compute_gains(&Vec::from_iter(weights))
}

/// Trains on the genes of a few random sets, and compares the held-out gain on all sets.
fn check_small_studies(
    loci: &[EqtlLocus],
    annotations: &Annotations,
    builtin_gains: &[f64],
) -> Result<()> {
    let mut all = Vec::from_iter(loci.iter().filter_map(EqtlLocus::create_example));
    let mut changes = Vec::new();
    for seed in 0..DRAW_COUNT {
        all.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        let set_count = |count: &usize| all[..*count].iter().map(Example::n_sets).sum::<usize>();
        let count = (0..all.len()).find(|count| set_count(count) >= SMALL_STUDY_SETS);
        let scorer = train_scorer(&all[..count.unwrap_or(all.len())], &annotations.annotator)?;
        changes.push(estimate_difference(&compute_set_gains(loci, &scorer)?, builtin_gains).mean);
    }
    let MeanEstimate { mean, se } = MeanEstimate::from_values(changes.iter().copied());
    println!(
        "  trained on {SMALL_STUDY_SETS} sets: {mean:+.4} (SE {se:.4}) over builtin; {changes:+.3?}"
    );
    ensure!(mean >= -MAX_MEAN_LOSS, "training on a few sets is worse than builtin");
    Ok(())
}
