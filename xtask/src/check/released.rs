//! The files of `released/49bbd59` among the real data, through the tests of the stored formats.

#[path = "../../../tests/released/results.rs"]
mod results;

use anyhow::Result;

use self::results::ReleasedProject;
use crate::context::{Context, run_command};
use crate::package;

pub fn run(context: &Context) -> Result<()> {
    let stored = context.shared_path("released/49bbd59");
    let project = ReleasedProject::copy_from(&stored, context.build_binary()?)?;
    project.check_ems_scores("results/ems", "scores")?;
    project.check_reweighted_pips()?;
    project.check_clpp()?;
    project.check_signal_counts()?;
    project.check_views()?;
    project.check_reports()?;
    println!("ems score, reweight, coloc, analyze, view and report give the stored values");

    let tests = context.root.join("tests/python/test_released.py");
    let mut python = package::create_python_command(context, &tests.display().to_string())?;
    print!("{}", run_command(python.arg(stored))?);
    Ok(())
}
