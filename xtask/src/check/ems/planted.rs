//! Expression simulated on the GEUVADIS genotypes, with causal variants ten times as likely in one
//! track, which is supplied with the 31 real ones.

use std::fmt::Write;
use std::fs;

use anyhow::{Context as _, Result, ensure};
use locuskit_core_types::Variant;
use locuskit_ems::evaluate::{MeanEstimate, compute_gain};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_io::project::Project;
use locuskit_pipeline::results::FineMapped;
use rand::distr::weighted::WeightedIndex;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use super::{VARIANT_POSITIONS, train_model};
use crate::check::finemap::GEUVADIS_INPUTS;
use crate::context::{Context, run_command};

const TILE_LENGTH: u32 = 1_000;
const TRACK_COVERAGE: f64 = 0.05;

pub fn run(context: &Context) -> Result<()> {
    let project = Project::read(&context.shared_path("geuvadis.toml"))?;
    context.run_locuskit(&format!("finemap {GEUVADIS_INPUTS} --normalize --out ems-finemap"))?;
    let genotypes = project.genotypes.as_ref().context("the project has no genotypes")?;
    let source = GenotypeSource::open(genotypes)?;
    let (cohort, genes) =
        (source.read(None)?, FineMapped::read(&context.temp_path("ems-finemap"))?.records);
    for seed in 1..=3 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let tiles: Vec<bool> = (0..VARIANT_POSITIONS.end / TILE_LENGTH)
            .map(|_| rng.random_bool(TRACK_COVERAGE))
            .collect();
        let mut track = String::new();
        for tile in (0..VARIANT_POSITIONS.end / TILE_LENGTH).filter(|&tile| tiles[tile as usize]) {
            writeln!(track, "chr22\t{}\t{}", tile * TILE_LENGTH, (tile + 1) * TILE_LENGTH)?;
        }
        fs::write(context.temp_path("planted.bed"), track)?;
        let compute_true_weight = |tss: u32, variant: &Variant| {
            let distance = variant.pos.abs_diff(tss);
            let factor = if tiles[((variant.pos - 1) / TILE_LENGTH) as usize] { 10.0 } else { 1.0 };
            if distance > 1_000_000 {
                0.0
            } else {
                factor * (f64::from(distance) + 2_000.0).powf(-1.2)
            }
        };

        let mut bed = format!("#chr\tstart\tend\tphenotype_id\t{}\n", source.samples().join("\t"));
        for (id, tss) in genes.iter().filter_map(|gene| Some((&gene.locus.id, gene.locus.tss?))) {
            let mut values: Vec<f64> =
                source.samples().iter().map(|_| rng.sample(StandardNormal)).collect();
            let prior = WeightedIndex::new(
                cohort.variants.iter().map(|variant| compute_true_weight(tss, variant)),
            )?;
            for _ in 0..[0, 0, 0, 1, 1, 2][rng.random_range(0..6)] {
                let calls = cohort.matrix.row(rng.sample(&prior));
                let dosages: Vec<f64> =
                    (0..values.len()).map(|sample| calls.get(sample).into()).collect();
                let sd = MeanEstimate::from_values(dosages.iter().copied()).se
                    * (dosages.len() as f64).sqrt();
                let effect = rng.random_range(0.15..0.6) / sd.max(0.1);
                for (value, dosage) in values.iter_mut().zip(dosages) {
                    *value += effect * dosage;
                }
            }
            let values: Vec<String> = values.iter().map(|value| format!("{value:.4}")).collect();
            writeln!(bed, "chr22\t{}\t{tss}\t{id}\t{}", tss - 1, values.join("\t"))?;
        }
        fs::write(context.temp_path("planted.expression.bed"), bed)?;
        let finemap = "finemap --phenotypes planted.expression.bed --out ems-planted --genotypes";
        run_command(context.create_command(finemap)?.arg(genotypes))?;

        let results = FineMapped::read(&context.temp_path("ems-planted"))?;
        let mut true_prior_gains = Vec::new();
        for record in &results.records {
            let tss = record.locus.tss.context("a gene has no TSS")?;
            let weights: Vec<f64> = record
                .tested_variants()
                .iter()
                .map(|&index| compute_true_weight(tss, &results.catalogue[index as usize]))
                .collect();
            true_prior_gains.extend(
                record
                    .posterior()
                    .effects
                    .iter()
                    .map(|effect| compute_gain(&effect.alpha, &weights)),
            );
        }
        let tracks = [&project.annotations[..], &[context.temp_path("planted.bed")]].concat();
        let gains = train_model(context, "ems-planted", project.genes.as_ref(), &tracks)?;
        let (set_count, achievable_gain) = (
            true_prior_gains.len(),
            MeanEstimate::from_values(true_prior_gains).mean - gains.distance,
        );
        let recovered_fraction = gains.over_distance.mean / achievable_gain;
        println!(
            "Planted track, {set_count} sets: {:+.3} over distance alone, {:.0}% of the true prior's {achievable_gain:+.3}",
            gains.over_distance.mean,
            100.0 * recovered_fraction
        );
        ensure!(
            achievable_gain > 0.0 && recovered_fraction >= 0.5,
            "less than half of the true prior's gain is recovered"
        );
    }
    Ok(())
}
