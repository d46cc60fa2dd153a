//! Both joint models against the authors' program, on simulated traits over GEUVADIS genotypes.
//!
//! Each side times the fit alone, on one thread, with its inputs in memory. From genotypes, locuskit's
//! time includes packing them and the marginal statistics.

use std::process::Command;
use std::{env, fs};

use anyhow::{Context as _, Result, ensure};
use locuskit_cafeh::published::{IndividualData, PublishedCafehParams, StudyLikelihood};
use locuskit_cafeh::{CafehParams, Studies};
use locuskit_io::genotypes::GenotypeSource;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{LdMatrix, LdOrigin, Study, dense};
use ndarray::{Array2, ArrayView2, Axis, s};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::context::{Context, limit_to_one_thread, run_command};
use crate::usage::measure_min_seconds;

const VARIANT_COUNT: usize = 8000;

pub fn run(context: &Context) -> Result<()> {
    let x = read_genotypes(context)?;
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        println!("Seconds at {VARIANT_COUNT} variants and K = 20, as studies are added");
        println!(
            "{:>8}{:>12}{:>12}{:>14}{:>14}",
            "studies", "default G", "default S", "published G", "published S"
        );
        for studies in [12, 24, 49, 98] {
            let [g, s] = BenchmarkLocus::simulate(x.view(), studies, 6, 20, 1).time_locuskit(1)?;
            println!(
                "{studies:8}{:12.3}{:12.3}{:14.3}{:14.3}",
                g.default, s.default, g.published, s.published
            );
        }
        // A small fit's time depends much on its signals and its LD, so ten are summed.
        let small = (0..10).map(|index| {
            BenchmarkLocus::simulate(
                x.slice(s![700 * index..700 * index + 1000, ..]),
                4,
                2,
                10,
                1 + index as u64,
            )
        });
        compare_with_reference(context, &small.collect::<Vec<_>>(), 3)?;
        compare_with_reference(context, &[BenchmarkLocus::simulate(x.view(), 49, 6, 20, 1)], 1)
    })
}

/// Prints the mean times over loci of one size.
fn compare_with_reference(
    context: &Context,
    loci: &[BenchmarkLocus],
    repeat_count: usize,
) -> Result<()> {
    let BenchmarkLocus { x, y, components } = &loci[0];
    let ((variants, samples), studies) = (x.dim(), y.nrows());
    println!("{studies} studies x {variants} variants x {samples} samples, K = {components}");
    let time_locus = |locus: &BenchmarkLocus| {
        anyhow::Ok((
            locus.time_reference(context, repeat_count)?,
            locus.time_locuskit(repeat_count.max(2))?,
        ))
    };
    let times = loci.iter().map(time_locus).collect::<Result<Vec<_>>>()?;
    for (index, mode) in ["G", "S"].into_iter().enumerate() {
        let locus_seconds = times.iter().map(|(reference, locuskit)| {
            [reference[index], locuskit[index].default, locuskit[index].published]
        });
        let [reference, default, published] = std::array::from_fn(|side| {
            locus_seconds.clone().map(|seconds| seconds[side]).sum::<f64>() / loci.len() as f64
        });
        let ratios: Vec<f64> =
            locus_seconds.map(|[reference, locuskit, _]| reference / locuskit).collect();
        println!(
            "  CAFEH-{mode}: reference {reference:.3} s, default {default:.4} s ({:.0}x; by locus \
             {ratios:.0?}), published {published:.4} s ({:.1}x)",
            reference / default,
            reference / published,
        );
    }
    Ok(())
}

/// Standardised genotypes from the middle of chromosome 22: variants × samples.
pub(super) fn read_genotypes(context: &Context) -> Result<Array2<f32>> {
    let path = context.shared_path("data/geuvadis/genotypes.chr22.vcf.gz");
    let cohort = GenotypeSource::open(&path)?.read(None)?;
    let n = cohort.matrix.n_samples();
    let rows = (cohort.variants.len() / 2..cohort.variants.len())
        .map(|j| (0..n).map(|i| cohort.matrix.row(j).get(i)).collect::<Vec<f32>>())
        .filter(|row| row.iter().any(|&dosage| dosage != row[0]));
    let x =
        Array2::from_shape_vec((VARIANT_COUNT, n), rows.take(VARIANT_COUNT).flatten().collect())?;
    Ok(standardise_rows(x))
}

fn standardise_rows(mut rows: Array2<f32>) -> Array2<f32> {
    for mut row in rows.outer_iter_mut() {
        let (mean, sd) = (row.sum() / row.len() as f32, row.std(0.0));
        row.mapv_inplace(|value| (value - mean) / sd);
    }
    rows
}

pub(super) struct BenchmarkLocus<'a> {
    pub x: ArrayView2<'a, f32>,
    /// Studies × samples.
    pub y: Array2<f32>,
    components: usize,
}

struct ModelSeconds {
    default: f64,
    published: f64,
}

impl<'a> BenchmarkLocus<'a> {
    /// Each causal variant acts in half of the studies, and explains about 6% of their variance.
    pub fn simulate(
        x: ArrayView2<'a, f32>,
        studies: usize,
        causal: usize,
        components: usize,
        seed: u64,
    ) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let causal =
            x.select(Axis(0), &rand::seq::index::sample(&mut rng, x.nrows(), causal).into_vec());
        let mut y = Array2::zeros((studies, x.ncols()));
        for mut y in y.outer_iter_mut() {
            y.mapv_inplace(|_| rng.sample(StandardNormal));
            for x in causal.outer_iter() {
                let effect = 0.25 * rng.sample::<f32, _>(StandardNormal);
                y.scaled_add(if rng.random() { effect } else { 0.0 }, &x);
            }
        }
        Self { x, y: standardise_rows(y), components }
    }

    /// From genotypes, and from statistics with one LD matrix.
    fn time_locuskit(&self, repeat_count: usize) -> Result<[ModelSeconds; 2]> {
        let default = CafehParams::default().max_components(self.components).check()?;
        let published = PublishedCafehParams::default().components(self.components);
        let y = self.y.mapv(f64::from);
        let individuals = || IndividualData::new(self.x.t(), y.t(), &[]);
        let from_genotypes = ModelSeconds {
            default: measure_min_seconds(repeat_count, || {
                Ok(default.fit(&Studies::new(&individuals()?.studies()))?)
            })?,
            published: measure_min_seconds(repeat_count, || {
                Ok(published.fit(&individuals()?.compute_likelihoods()?, None)?)
            })?,
        };

        let (data, n) = (individuals()?, self.x.ncols() as f64);
        let ld = LdMatrix::new(dense::compute_row_products(self.x, self.x) / n as f32)?;
        let statistics = || (0..y.nrows()).map(|study| data.get_uncalibrated_associations(study));
        let studies: Vec<_> = statistics()
            .map(|associations| {
                ScreenedStudy::new_unchecked(Study {
                    origin: LdOrigin::InSample,
                    ..associations.study(&ld)
                })
            })
            .collect();
        let sizes = vec![n; self.x.nrows()];
        let from_statistics = ModelSeconds {
            default: measure_min_seconds(repeat_count, || {
                Ok(default.fit(&Studies::new(&studies))?)
            })?,
            published: measure_min_seconds(repeat_count, || {
                let evidence = statistics().map(|associations| {
                    StudyLikelihood::from_effects(&associations.beta, &associations.se, &sizes, &ld)
                });
                Ok(published.fit(&evidence.collect::<Result<Vec<_>, _>>()?, None)?)
            })?,
        };
        Ok([from_genotypes, from_statistics])
    }

    /// Calls the library behind the reference's command, which itself would add reading text and
    /// fitting covariates to the time.
    fn time_reference(&self, context: &Context, repeat_count: usize) -> Result<[f64; 2]> {
        const USAGE: &str =
            "set CAFEH_COMMAND to `PYTHON PATH/cafeh.py`, for karltayeb/cafeh at 0caf4c1";
        let command = env::var("CAFEH_COMMAND").context(USAGE)?;
        let arguments: Vec<&str> = command.split_whitespace().collect();
        let [python, options @ .., script] = &arguments[..] else { anyhow::bail!(USAGE) };
        let path = context.temp_path("locus.f32");
        let values = self.x.iter().chain(&self.y);
        fs::write(&path, values.flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>())?;
        let output = run_command(
            limit_to_one_thread(&mut Command::new(python))
                .args(options)
                .arg(context.root.join("xtask/peers/cafeh_reference.py"))
                .arg(script)
                .arg(path)
                .args(
                    [self.x.nrows(), self.x.ncols(), self.components, repeat_count]
                        .map(|n| n.to_string()),
                ),
        )?;
        let seconds: [f64; 2] = serde_json::from_str(&output)?;
        ensure!(seconds.iter().all(|&seconds| seconds > 0.0), "the reference took no time");
        Ok(seconds)
    }
}
