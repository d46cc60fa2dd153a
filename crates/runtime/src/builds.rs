//! The genome builds of a job's inputs, which must agree.

use std::path::{Path, PathBuf};

use locuskit_core_types::{BuildEvidence, BuildSource, GenomeBuild};
use locuskit_io::{InFile, Result};

/// The source of the error about an input whose build contradicts that of an earlier input.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "its genome build is {evidence}, but that of {earlier_path} is {earlier_evidence}; lift one of \
     them over"
)]
pub struct BuildMismatch {
    /// The input's build.
    pub evidence: BuildEvidence,
    /// The earlier input.
    pub earlier_path: PathBuf,
    /// Its build.
    pub earlier_evidence: BuildEvidence,
}

/// The inputs that show a build, in the order read.
#[derive(Clone, Debug, Default)]
pub(crate) struct InputBuilds(Vec<(PathBuf, BuildEvidence)>);

impl InputBuilds {
    /// Adds an input without checking it. The first evidence of each input is kept.
    pub fn insert(&mut self, path: &Path, evidence: BuildEvidence) {
        if self.0.iter().all(|(known, _)| known.as_os_str() != path.as_os_str()) {
            self.0.push((path.into(), evidence));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (path, evidence) in &other.0 {
            self.insert(path, *evidence);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(PathBuf, BuildEvidence)> {
        self.0.iter()
    }

    /// The first input whose evidence is conclusive by itself.
    fn find_reference(&self) -> Option<&(PathBuf, BuildEvidence)> {
        self.0.iter().find(|(_, evidence)| evidence.source != BuildSource::Positions)
    }

    pub fn find_build(&self) -> Option<GenomeBuild> {
        self.find_reference().map(|(_, evidence)| evidence.build)
    }

    /// Fails if two inputs are on different builds.
    pub fn check(&self) -> Result<()> {
        let Some((earlier_path, earlier_evidence)) = self.find_reference().cloned() else {
            return Ok(());
        };
        match self.0.iter().find(|(_, evidence)| evidence.build != earlier_evidence.build) {
            Some(&(ref path, evidence)) => {
                Err(BuildMismatch { evidence, earlier_path, earlier_evidence }).in_file(path)
            }
            None => Ok(()),
        }
    }
}
