//! The tests of `locuskit-io`'s optional `arrow2` feature, which needs its own build of Arrow.

use anyhow::{Result, ensure};

use super::install::disable_optimisation;
use crate::context::{Context, run_command};

pub fn run(context: &Context) -> Result<()> {
    let arguments = "test --locked --release --package locuskit-io --features arrow2 --lib arrow2";
    let output =
        run_command(disable_optimisation(context, &mut context.create_cargo_command(arguments)))?;
    let passed_count = output.lines().filter(|line| line.ends_with("... ok")).count();
    ensure!(passed_count > 0, "no test's name contains `arrow2`");
    println!("{passed_count} tests of the arrow2 feature pass");
    Ok(())
}
