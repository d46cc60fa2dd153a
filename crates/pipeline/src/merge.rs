//! `merge`: a job's shards, joined into the results that one process would have written.
//!
//! The job is run again with the shards' journals, so only what they lack is computed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use locuskit_io::InFile;
use locuskit_io::project::Project;
use locuskit_results::{FitCounts, ShardManifest};
use locuskit_runtime::Division;
use serde::Deserialize;

use crate::error::MergeError;
use crate::{JobOutput, Options, Result, cafeh, coloc, ems, finemap, qtl, reweight, run};

/// A divisible job with all its arguments, as its step records it in a shard's `run.json`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ShardedJob {
    Run(Project, Options),
    Qtl(Project, Options, qtl::Settings),
    Finemap(Project, Options, finemap::Settings),
    Cafeh(Project, Options, cafeh::Settings),
    Coloc(Box<coloc::ColocJob>, Options),
    Reweight(reweight::ReweightJob),
    Score(ems::ScoreJob),
}

/// The summary of the job that was merged.
#[derive(Clone, Debug)]
pub enum MergeSummary {
    /// Of `run`.
    Run(run::RunSummary),
    /// Of `qtl`.
    Qtl(Vec<qtl::QtlCounts>),
    /// Of `finemap`.
    Finemap(Vec<FitCounts>),
    /// Of `cafeh`.
    Cafeh(cafeh::CafehSummary),
    /// Of `coloc`.
    Coloc(coloc::ColocSummary),
    /// Of `reweight`.
    Reweight(Vec<reweight::StudyChanges>),
    /// Of `ems score`.
    Score(ems::ScoreSummary),
}

impl ShardedJob {
    fn run(self, division: Division, out: &Path) -> Result<JobOutput<MergeSummary>> {
        let divide = |options| Options { division: division.clone(), ..options };
        Ok(match self {
            Self::Run(project, options) => {
                run::project(&project, &divide(options), out)?.map(MergeSummary::Run)
            }
            Self::Qtl(project, options, settings) => {
                qtl::project(&project, &divide(options), &settings, out)?.map(MergeSummary::Qtl)
            }
            Self::Finemap(project, options, settings) => {
                finemap::project(&project, &divide(options), &settings, out)?
                    .map(MergeSummary::Finemap)
            }
            Self::Cafeh(project, options, settings) => {
                cafeh::project(&project, &divide(options), &settings, out)?.map(MergeSummary::Cafeh)
            }
            Self::Coloc(job, options) => {
                coloc::run(&job, &divide(options), out)?.map(MergeSummary::Coloc)
            }
            Self::Reweight(job) => reweight::run(&job, &division, out)?.map(MergeSummary::Reweight),
            Self::Score(job) => ems::score(&job, &division, out)?.map(MergeSummary::Score),
        })
    }
}

/// Checks that `path` is the directory that `merge --learn` wrote.
pub fn check_learned(path: &Path) -> Result<()> {
    match ShardManifest::<ShardedJob>::read(path)?.shard {
        None => Ok(()),
        Some(_) => Err(MergeError::NotLearned { path: path.into() }.into()),
    }
}

/// All the shards of one job.
pub struct Shards {
    manifest: ShardManifest<ShardedJob>,
    /// In order of shard index.
    directories: Vec<PathBuf>,
}

impl Shards {
    /// Returns an error if shards are missing, repeated, unfinished or of different jobs.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let manifests = paths.iter().map(|path| ShardManifest::<ShardedJob>::read(path));
        let mut manifests = manifests.collect::<Result<Vec<_>, _>>()?;
        let first = manifests.first().ok_or(MergeError::NoShards)?;
        let (count, mut by_index) = (first.shard.map_or(0, |shard| shard.count), BTreeMap::new());
        for (manifest, path) in manifests.iter().zip(paths) {
            let (path, other) = (path.clone(), paths[0].clone());
            let error = match manifest.shard {
                None => MergeError::NotShard { path },
                Some(_) if manifest.job != first.job => MergeError::DifferentJobs { path, other },
                Some(shard) if shard.count != count => {
                    MergeError::DifferentCounts { path, shard, other, count }
                }
                Some(shard) => match by_index.insert(shard.index, path.clone()) {
                    Some(other) => MergeError::Repeated { path, shard, other },
                    None => continue,
                },
            };
            return Err(error.into());
        }
        let indices = Vec::from_iter((1..=count).filter(|index| !by_index.contains_key(index)));
        if !indices.is_empty() {
            return Err(MergeError::Missing { count, indices }.into());
        }
        let directories = by_index.values().map(|path| path.canonicalize().in_file(path));
        let directories = directories.collect::<Result<_, _>>()?;
        Ok(Self { manifest: manifests.swap_remove(0), directories })
    }

    /// The working directory of the shards. [`merge`](Self::merge) reads the job's inputs again, by
    /// the same paths.
    pub fn working_directory(&self) -> &Path {
        &self.manifest.directory
    }

    /// Finishes the job into the directory `out`. With `learn_only`, `run` stops once it has
    /// estimated its priors.
    pub fn merge(self, learn_only: bool, out: &Path) -> Result<JobOutput<MergeSummary>> {
        if learn_only && !matches!(self.manifest.job, ShardedJob::Run(..)) {
            return Err(MergeError::LearnWithoutRun.into());
        }
        if out.canonicalize().is_ok_and(|out| self.directories.contains(&out)) {
            return Err(MergeError::OutputIsShard { path: out.into() }.into());
        }
        self.manifest
            .job
            .run(Division { shard: None, completed_directories: self.directories, learn_only }, out)
    }
}
