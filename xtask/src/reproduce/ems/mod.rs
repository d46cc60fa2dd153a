//! The experiments of Wang et al. (2021), through the command, on a project's first QTL study.

mod classifier;
mod priors;

use std::collections::HashSet;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use locuskit_io::output::{Record, read_records};
use locuskit_io::project::Project;

use self::priors::Truth;
use super::ExperimentContext;
use super::claims::Claim;
use crate::context::run_command;

/// The two ways to learn the EMS, as `--recipe` names them.
const RECIPES: [&str; 2] = ["default", "published"];

/// One tissue of the size of GTEx's whole blood, and a GWAS.
pub fn run_simulated(experiment: &ExperimentContext<'_>) -> Result<Vec<Claim>> {
    let (genes, variants) =
        (experiment.select_size(300, 1_500), experiment.select_size(2_000, 4_000));
    let design = format!(
        "simulate --shape gtex --genes {genes} --variants {variants} --tracks {} --samples 670 \
         --tissues 1 --tissue-samples 670 --covariates 10 --gwas-typed 1 --seed {} --out cohort",
        experiment.select_size(20, 150),
        experiment.args.seed
    );
    experiment.context.run_locuskit(&design)?;
    let truth = Truth::read(&experiment.context.temp_path("cohort"))?;
    let chain =
        Chain::new(experiment, &experiment.context.temp_path("cohort/project.toml"), "simulated")?;
    chain.run(Some(&truth))
}

pub fn run_real(experiment: &ExperimentContext<'_>) -> Result<Vec<Claim>> {
    let geuvadis = || experiment.context.shared_path("geuvadis.toml");
    let project = path::absolute(experiment.args.project.clone().unwrap_or_else(geuvadis))?;
    Chain::new(experiment, &project, "real")?.run(None)
}

/// The steps of one project, each in a directory of its own.
struct Chain<'a> {
    experiment: &'a ExperimentContext<'a>,
    project_path: PathBuf,
    project: Project,
    /// The name of the QTL study.
    study: String,
    directory: PathBuf,
}

impl<'a> Chain<'a> {
    fn new(experiment: &'a ExperimentContext<'a>, path: &Path, name: &str) -> Result<Self> {
        let (project, directory) = (Project::read(path)?, experiment.context.temp_path(name));
        let study = project.studies.iter().find(|study| study.phenotypes.is_some());
        let study = study.context("the project has no study with phenotypes")?.name.clone();
        std::fs::create_dir_all(&directory)?;
        Ok(Self { experiment, project_path: path.into(), project, study, directory })
    }

    fn create_command(&self, arguments: &str) -> Result<Command> {
        let mut command = self.experiment.context.create_command(arguments)?;
        command.current_dir(&self.directory);
        Ok(command)
    }

    /// The QTL study's rows of a table.
    fn read_study_rows(&self, name: &str) -> Result<Vec<Record>> {
        let mut rows = read_records(&self.directory.join(name))?;
        rows.retain(|row| row["study"] == self.study);
        Ok(rows)
    }

    fn run(&self, truth: Option<&Truth>) -> Result<Vec<Claim>> {
        run_command(self.create_command("finemap --out uniform")?.arg(&self.project_path))?;
        self.run_search()?;
        for recipe in RECIPES {
            self.train_and_evaluate(recipe)?;
        }
        let mut claims = classifier::evaluate(self)?;
        claims.extend(priors::evaluate(self, truth)?);
        Ok(claims)
    }

    /// The second fine-mapping that the labels need, of the QTL study's genes that have a signal.
    fn run_search(&self) -> Result<()> {
        let study = self
            .project
            .studies
            .iter()
            .find(|study| study.name == self.study)
            .context("no study")?;
        let mut command = self.create_command("finemap --method finemap --out search")?;
        let files = [
            ("--genotypes", study.genotypes.as_ref().or(self.project.genotypes.as_ref())),
            ("--phenotypes", study.phenotypes.as_ref()),
            ("--covariates", study.covariates.as_ref()),
            ("--genes", self.project.genes.as_ref()),
        ];
        for (flag, path) in files.into_iter().filter_map(|(flag, path)| Some((flag, path?))) {
            command.arg(flag).arg(path);
        }
        command.args(self.project.window.map(|window| format!("--window={window}")));
        command.args(study.normalize.then_some("--normalize")).arg("--name").arg(&self.study);
        let loci = self.read_study_rows("uniform/loci.tsv")?;
        let loci_with_sets = loci.iter().filter(|row| row.number("n_sets") > 0.0);
        command.args(loci_with_sets.map(|row| format!("--only={}", row["locus"])));
        run_command(&mut command).map(drop)
    }

    fn train_and_evaluate(&self, recipe: &str) -> Result<()> {
        let (size, seed) =
            (|quick, full| self.experiment.select_size(quick, full), self.experiment.args.seed);
        let training = match recipe {
            "published" => {
                format!("search --draws {} --splits 4 --max-trees {}", size(0, 8), size(20, 100))
            }
            _ => String::new(),
        };
        for arguments in [
            format!("ems train uniform {training} --recipe {recipe} --out {recipe}"),
            format!("ems evaluate uniform search --model {recipe} --out {recipe}-evaluation"),
        ] {
            let mut command =
                self.create_command(&format!("{arguments} --seed {seed} --project"))?;
            run_command(command.arg(&self.project_path).arg("--study").arg(&self.study))?;
        }
        Ok(())
    }
}

/// The distinct values of a column, in order.
fn list_distinct_values<'a>(rows: &'a [Record], column: &str) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    rows.iter().map(|row| row[column].as_str()).filter(|value| seen.insert(*value)).collect()
}
