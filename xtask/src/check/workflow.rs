//! The Snakemake workflow on the local executor, compared with one `locuskit run`.

use std::fs;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use crate::context::{Context, run_command};

const PACKAGES: [&str; 2] = ["snakemake", "snakemake-executor-plugin-slurm"];

pub fn run(context: &Context) -> Result<()> {
    context.run_locuskit("simulate --genes 60 --chromosomes 4 --out cohort")?;
    context.run_locuskit("run cohort/project.toml --seed 2 --out single")?;
    let (environment, workflow) = (context.temp_path("snakemake"), context.root.join("workflow"));
    run_command(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    run_command(Command::new(environment.join("bin/pip")).arg("install").args(PACKAGES))?;
    let binary_setting = format!("locuskit={}", context.build_binary()?.display());
    let create_snakemake = || {
        let mut command = Command::new(environment.join("bin/snakemake"));
        command
            .current_dir(context.temp_path(""))
            .arg("--snakefile")
            .arg(workflow.join("Snakefile"));
        command.args(["--config", "project=cohort/project.toml", "shards=3", "out=my shards"]);
        command.args([&binary_setting, "options=--seed 2"]);
        command
    };

    // A dry run reads the profile and submits nothing.
    let dry_run = run_command(
        create_snakemake().arg("--dry-run").arg("--profile").arg(workflow.join("profiles/slurm")),
    )?;
    ensure!(
        dry_run.contains("mem_mb=4000") && dry_run.contains("runtime=240"),
        "the dry run lacks mem_mb=4000 or runtime=240:\n{dry_run}"
    );
    run_command(create_snakemake().args(["--cores", "2"]))?;
    let file_count = context.ensure_identical_results("single", "my shards/results")?;
    println!("Three shards under Snakemake wrote the same {file_count} files as one run");

    let covariates = context.temp_path("cohort/liver.covariates.tsv");
    let text = fs::read_to_string(&covariates)?;
    fs::write(covariates, text.trim_end().rsplit_once('\n').context("no covariate")?.0)?;
    context.run_locuskit("run cohort/project.toml --seed 2 --out single")?;
    ensure!(
        context.ensure_identical_results("single", "my shards/results").is_err(),
        "removing a covariate did not change the results"
    );
    run_command(create_snakemake().args(["--cores", "2"]))?;
    context.ensure_identical_results("single", "my shards/results")?;
    println!("They did so again after a covariate was removed");
    Ok(())
}
