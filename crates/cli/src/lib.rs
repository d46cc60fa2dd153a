//! The `locuskit` command: arguments in, one job of the pipeline called, its summary printed.

mod commands;
mod common;
mod output;
mod parse;
mod progress;
mod summary;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{
    cafeh, check, coloc, completions, demo, ems, finemap, merge, meta, qtl, reweight, run,
};

/// Fine-mapping, learned priors and colocalization for QTL studies and GWAS.
#[derive(Parser)]
#[command(
    name = "locuskit",
    version,
    after_help = "Start with:
  locuskit demo --out demo                                        # a simulated cohort
  locuskit run project.toml --out results                         # your genotypes and expression
  locuskit finemap --sumstats gwas.tsv --genotypes panel --out fm # a GWAS and an LD panel
  locuskit coloc eqtl.tsv.gz gwas.tsv.gz --out coloc              # a GWAS and public eQTLs"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Threads to use; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

/// Each command's help is on its arguments.
#[derive(Subcommand)]
enum Command {
    Demo(Box<demo::Args>),
    Check(Box<check::Args>),
    Run(Box<run::Args>),
    Qtl(Box<qtl::Args>),
    Finemap(Box<finemap::Args>),
    Ems(Box<ems::Args>),
    Reweight(Box<reweight::Args>),
    Cafeh(Box<cafeh::Args>),
    Coloc(Box<coloc::Args>),
    Meta(Box<meta::Args>),
    Report(Box<commands::report::Args>),
    View(Box<commands::view::Args>),
    Analyze(Box<commands::analyze::Args>),
    Simulate(Box<commands::simulate::Args>),
    Merge(Box<merge::Args>),
    Completions(Box<completions::Args>),
}

/// Runs the command with these arguments, of which the first is its own name.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    match execute(Cli::parse_from(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::print_error(&*error);
            ExitCode::FAILURE
        }
    }
}

fn execute(cli: Cli) -> anyhow::Result<()> {
    locuskit_numeric::isa::read_cap()?;
    locuskit_runtime::progress::set_observer(progress::display_event);
    let threads = cli.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| match cli.command {
        Command::Demo(args) => demo::run(*args),
        Command::Run(args) => run::run(*args),
        Command::Check(args) => check::run(*args),
        Command::Qtl(args) => qtl::run(*args),
        Command::Finemap(args) => finemap::run(*args),
        Command::Ems(args) => ems::run(*args),
        Command::Reweight(args) => reweight::run(*args),
        Command::Cafeh(args) => cafeh::run(*args),
        Command::Coloc(args) => coloc::run(*args),
        Command::Merge(args) => merge::run(*args),
        Command::Report(args) => commands::report::run(*args),
        Command::View(args) => commands::view::run(*args),
        Command::Meta(args) => meta::run(*args),
        Command::Completions(args) => completions::run(*args),
        Command::Analyze(args) => commands::analyze::run(*args),
        Command::Simulate(args) => commands::simulate::run(*args),
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn arguments_are_consistent() {
        Cli::command().debug_assert();
    }

    fn check_examples(command: &clap::Command, name: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let help = help.replace("\\\n", " ");
        let examples: Vec<_> = help.lines().filter(|line| line.contains(name)).collect();
        assert!(!examples.is_empty(), "the help of `{name}` has no example");
        for example in examples {
            let arguments = example[example.find(name).unwrap()..].split_whitespace();
            let arguments =
                arguments.take_while(|argument| ![">", "#", "|", "&&"].contains(argument));
            Cli::try_parse_from(arguments).map_err(|error| format!("{example}\n{error}")).unwrap();
        }
        for subcommand in command.get_subcommands() {
            check_examples(subcommand, &format!("{name} {}", subcommand.get_name()));
        }
    }

    #[test]
    fn every_help_ends_with_examples_that_parse() {
        check_examples(&Cli::command(), "locuskit");
    }
}
