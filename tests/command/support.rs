//! A scratch directory to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use locuskit_io::output::{Record, read_records};
use locuskit_pipeline::demo::{CohortParams, write_cohort};
use locuskit_simulate::SimulatedCohort;

/// A directory that is the command's working directory, and is removed with the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A directory with a simulated cohort's files and `project.toml`.
    pub fn with_cohort(params: CohortParams) -> (Self, SimulatedCohort) {
        let (scratch, cohort) = (Self::new(), params.simulate().unwrap());
        write_cohort(&cohort, scratch.0.path()).unwrap();
        (scratch, cohort)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A text or Parquet table.
    pub fn table(&self, name: &str) -> Vec<Record> {
        read_records(&self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `locuskit` with these arguments, ready to start.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_locuskit"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Requires that two results directories hold the same files, byte for byte.
    #[track_caller]
    pub fn assert_same(&self, first: &str, second: &str) {
        let record = self.json(&format!("{first}/run.json"));
        let files = record["files"].as_array().unwrap().iter().filter_map(|file| file.as_str());
        for file in files.chain(["run.json"]) {
            let [a, b] =
                [first, second].map(|directory| fs::read(self.path(directory).join(file)).unwrap());
            assert!(a == b, "{file} differs between {first} and {second}");
        }
    }

    fn capture_output(&self, arguments: &str) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// Runs `locuskit` with these arguments, requires success, and returns what it printed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        let output = self.capture_output(arguments);
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "locuskit {arguments}\n{err}");
        format!("{err}{out}")
    }

    /// Runs `locuskit`, requires an error that is not a panic, and returns its message.
    #[track_caller]
    pub fn fail(&self, arguments: &str) -> String {
        let output = self.capture_output(arguments);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "locuskit {arguments}\n{message}");
        message.into()
    }
}
