//! Development tasks: checks on real data, benchmarks against other programs, and fuzzing.

mod bench;
mod builtin;
mod check;
mod context;
mod eqtls;
mod fuzz;
mod markdown;
mod package;
mod reproduce;
mod scenarios;
mod task;
mod usage;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::context::Context;
use crate::task::Scope;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Subcommand {
    /// Run the checks, most of them on real data ($LOCUSKIT_SHARED, or ../shared). With no
    /// arguments this is the release check
    Check {
        /// The checks to run, such as `ld` or `ld/height` [default: all]
        names: Vec<String>,
        /// Run CI's subset, and skip a check whose data or program is missing instead of failing it
        #[arg(long)]
        quick: bool,
    },
    /// Install the peers ($LOCUSKIT_PEERS, or target/peers), and time them and locuskit
    Bench {
        /// The benchmarks to run [default: all]
        names: Vec<String>,
    },
    /// Score the joint model and its baselines on simulated loci
    Scenarios(scenarios::Args),
    /// Run the experiments of the CAFEH and EMS papers, and write their tables and figures
    Reproduce(reproduce::Args),
    /// Train the built-in EMS on the real data, and write crates/ems/builtin.ems
    TrainBuiltin,
    /// Fuzz the parsers
    Fuzz(fuzz::Args),
}

fn main() -> Result<()> {
    let (subcommand, context) = (Subcommand::parse(), Context::new()?);
    if matches!(subcommand, Subcommand::Bench { .. } | Subcommand::Reproduce(_)) {
        ensure!(!cfg!(debug_assertions), "this task needs the release build: use `cargo xtask`");
    }
    match subcommand {
        Subcommand::Check { names, quick } => {
            let scope = if quick { Scope::Quick } else { Scope::Full };
            task::run_selected(check::ALL, &names, scope, &context)
        }
        Subcommand::Bench { names } => {
            task::run_selected(bench::ALL, &names, Scope::Full, &context)
        }
        Subcommand::Scenarios(args) => scenarios::run(&context, &args),
        Subcommand::Reproduce(args) => reproduce::run(&context, &args),
        Subcommand::TrainBuiltin => builtin::train(&context),
        Subcommand::Fuzz(args) => fuzz::run(&context, &args),
    }
}
