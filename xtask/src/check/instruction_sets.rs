//! The tests of the crates that use vector code, on each instruction set that this processor has.
//!
//! It runs the test binaries of `tests/run` again, so after that script it compiles nothing.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result, ensure};
use locuskit_numeric::isa::{InstructionSet, MAX_ISA_VARIABLE};
use serde_json::Value;

use crate::context::{Context, run_command};

const CRATES: [&str; 9] =
    ["numeric", "kernels", "susie", "search", "cafeh", "coloc", "forest", "analysis", "io"];

struct TestBinary {
    path: PathBuf,
    /// The working directory that cargo would give it.
    crate_directory: PathBuf,
}

pub fn run(context: &Context) -> Result<()> {
    let binaries = list_test_binaries(context)?;
    let (mut supported, unsupported): (Vec<_>, Vec<_>) =
        InstructionSet::ALL.into_iter().partition(|set| set.to_arch().is_some());
    let widest = supported.pop().context("no instruction set is supported")?;
    for instruction_set in supported {
        let mut passed_count = 0;
        for TestBinary { path, crate_directory } in &binaries {
            let mut command = Command::new(path);
            command.current_dir(crate_directory).env(MAX_ISA_VARIABLE, instruction_set.name());
            let output = run_command(&mut command)?;
            passed_count += output.lines().filter(|line| line.ends_with("... ok")).count();
        }
        ensure!(passed_count > 0, "no test ran with {}", instruction_set.name());
        println!("{}: {passed_count} tests pass", instruction_set.name());
    }
    println!("{}: the default, which tests/run uses", widest.name());
    for instruction_set in unsupported {
        println!("{}: not tested, since this processor lacks it", instruction_set.name());
    }
    Ok(())
}

fn list_test_binaries(context: &Context) -> Result<Vec<TestBinary>> {
    // A narrower selection of packages would change the dependencies' features and rebuild them.
    let arguments = "test --locked --workspace --tests --no-run --message-format json";
    let messages = run_command(&mut context.create_cargo_command(arguments))?;
    let messages: Vec<Value> =
        messages.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let mut binaries = Vec::new();
    for name in CRATES {
        let crate_directory = context.root.join("crates").join(name);
        let manifest = crate_directory.join("Cargo.toml").display().to_string();
        let count_before = binaries.len();
        for message in messages.iter().filter(|message| message["manifest_path"] == *manifest) {
            if let Some(path) = message["executable"].as_str() {
                binaries.push(TestBinary {
                    path: path.into(),
                    crate_directory: crate_directory.clone(),
                });
            }
        }
        ensure!(binaries.len() > count_before, "cargo built no test binary for {manifest}");
    }
    Ok(binaries)
}
