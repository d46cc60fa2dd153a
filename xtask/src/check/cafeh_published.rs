//! The published model against the authors' program, through the library and through the command.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use locuskit_cafeh::published::{
    IndividualData, PublishedCafehFit, PublishedCafehParams, StudyLikelihood,
};
use locuskit_io::output::read_records;
use locuskit_io::{ld, matrix};
use locuskit_kernels::LdMatrix;
use ndarray::Array2;
use serde_json::Value;

use crate::context::Context;

const SAMPLE_COUNT: f64 = 358.0;
const TOLERANCE: f64 = 0.01;

pub fn run(context: &Context) -> Result<()> {
    let get_path = |name: &str| context.shared_path(&format!("expected/cafeh/{name}"));
    let read_matrix = |name: &str| matrix::read(&get_path(name), 1).map(|matrix| matrix.values);
    let params = PublishedCafehParams::default();

    let data =
        IndividualData::new(read_matrix("X.tsv.gz")?.t(), read_matrix("Y.tsv.gz")?.t(), &[])?;
    let expected = ReferenceFit::read(&get_path("genotype.json"))?;
    expected.check_fit("CAFEH-G", &params.fit(&data.compute_likelihoods()?, None)?)?;
    expected.check_command(
        context,
        "genotype",
        "-X @expected/cafeh/X.tsv.gz -Y @expected/cafeh/Y.tsv.gz",
    )?;

    let (beta, se) = (read_matrix("beta.tsv.gz")?, read_matrix("se.tsv.gz")?);
    let ld = LdMatrix::new(ld::read(&get_path("LD.tsv.gz"))?.r)?;
    let n = vec![SAMPLE_COUNT; beta.ncols()];
    let studies = beta.outer_iter().zip(se.outer_iter());
    let studies = studies
        .map(|(beta, se)| StudyLikelihood::from_effects(&beta.to_vec(), &se.to_vec(), &n, &ld));
    let expected = ReferenceFit::read(&get_path("summary.json"))?;
    expected.check_fit("CAFEH-S", &params.fit(&studies.collect::<Result<Vec<_>, _>>()?, None)?)?;
    let files =
        "-R @expected/cafeh/LD.tsv.gz -B @expected/cafeh/beta.tsv.gz -S @expected/cafeh/se.tsv.gz";
    expected.check_command(context, "beta", &format!("{files} -n {SAMPLE_COUNT}"))
}

struct ReferenceFit {
    elbo: Vec<f64>,
    /// Studies × variants.
    pip: Array2<f64>,
    /// Studies × components.
    activity: Array2<f64>,
    /// Components × variants.
    alpha: Array2<f64>,
}

/// The largest difference within pairs. A NaN, or no pair at all, counts as infinite.
fn compute_max_difference(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let differences = pairs
        .map(|(a, b)| (a - b).abs())
        .map(|difference| if difference.is_nan() { f64::INFINITY } else { difference });
    differences.reduce(f64::max).unwrap_or(f64::INFINITY)
}

impl ReferenceFit {
    fn read(path: &std::path::Path) -> Result<Self> {
        let json: Value =
            serde_json::from_slice(&fs::read(path).with_context(|| path.display().to_string())?)?;
        let parse_matrix = |key: &str| -> Result<Array2<f64>> {
            let rows: Vec<Vec<f64>> = serde_json::from_value(json[key].clone())?;
            Ok(Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat())?)
        };
        let elbo = serde_json::from_value(json["elbo"].clone())?;
        Ok(Self {
            elbo,
            pip: parse_matrix("study_pip")?,
            activity: parse_matrix("active")?,
            alpha: parse_matrix("pi")?,
        })
    }

    fn check_fit(&self, name: &str, model: &PublishedCafehFit) -> Result<()> {
        let fit = &model.fit;
        let pip = compute_max_difference(
            self.pip.indexed_iter().map(|((t, j), &pip)| (pip, fit.posteriors[t].pip[j])),
        );
        let activity = compute_max_difference(
            self.activity.indexed_iter().map(|((t, k), &p)| (p, fit.components[k].activity[t])),
        );
        let elbo =
            compute_max_difference(self.elbo.iter().copied().zip(model.elbo.iter().copied()));
        let sweeps = (fit.sweeps, self.elbo.len());
        println!(
            "{name}: {} sweeps against {}; largest difference in PIP {pip:.1e}, activity {activity:.1e}, ELBO {elbo:.1e}",
            sweeps.0, sweeps.1
        );
        ensure!(
            sweeps.0 == sweeps.1 && pip.max(activity).max(elbo) < TOLERANCE,
            "{name} has another sweep count, or differs from the reference by {TOLERANCE} or more"
        );
        Ok(())
    }

    fn check_command(&self, context: &Context, mode: &str, files: &str) -> Result<()> {
        context.run_locuskit(&format!(
            "cafeh --mode {mode} {files} --model published --out published-{mode}"
        ))?;
        let rows =
            read_records(&context.temp_path(&format!("published-{mode}/cafeh.{mode}.results")))?;
        ensure!(rows.len() == self.pip.len(), "the table has {} rows", rows.len());
        let difference = compute_max_difference(self.pip.indexed_iter().zip(&rows).flat_map(
            |(((t, j), &pip), row)| {
                let k = row.number("top_component") as usize;
                let top = self.alpha.column(j).fold(0.0, |top, &alpha| alpha.max(top));
                [
                    (pip, row.number("pip")),
                    (self.activity[[t, k]], row.number("p_active")),
                    (top, row.number("pi")),
                ]
            },
        ));
        println!(
            "cafeh --mode {mode}: largest difference in pip, p_active and pi {difference:.1e}"
        );
        ensure!(
            difference < TOLERANCE,
            "--mode {mode} differs from the reference by {TOLERANCE} or more"
        );
        Ok(())
    }
}
