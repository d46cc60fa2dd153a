//! The steps that a directory holds.

use std::path::Path;

use locuskit_core_types::GenomeBuild;

use crate::rows::LandscapeRow;
use crate::run_record::find_enclosing_job;
use crate::{Error, Result, ResultsDir, ResultsReader, StepKind};

/// The subdirectories in which `run` writes its steps.
const STEP_DIRECTORIES: [&str; 6] = ["qtl", "finemap", "ems", "reweight", "cafeh", "coloc"];

/// A reader for each step of a chain, or for the one step that a directory holds.
#[derive(Debug, Default)]
pub struct StepReaders {
    /// The `qtl` step.
    pub qtl: Option<ResultsReader>,
    /// The `finemap` step.
    pub finemap: Option<ResultsReader>,
    /// The `ems train` or `ems evaluate` step.
    pub ems: Option<ResultsReader>,
    /// The `reweight` step.
    pub reweight: Option<ResultsReader>,
    /// The `cafeh` step.
    pub cafeh: Option<ResultsReader>,
    /// The `coloc` step.
    pub coloc: Option<ResultsReader>,
    /// The directory that has `landscape.parquet`.
    pub landscape: Option<ResultsReader>,
    /// The warnings in the record of the directory that was opened.
    pub warnings: Vec<String>,
}

impl StepReaders {
    /// Opens `directory` and its steps. A step inside a chain also gets the chain's genes and
    /// tracks and, if it stores no associations itself, the chain's `finemap`.
    pub fn open(directory: &Path) -> Result<Self> {
        if !directory.exists() {
            return Err(Error::NoSuchDirectory { directory: directory.into() });
        }
        let root = ResultsReader::find(directory)?;
        let mut steps = Self::open_subdirectories(directory)?;
        if let Some(root) = &root {
            steps.warnings.clone_from(&root.record().warnings);
            steps.add(root.clone());
        }
        if steps.iter_with_loci().next().is_none() && steps.ems.is_none() && steps.qtl.is_none() {
            return Err(Error::NoSteps { directory: directory.into() });
        }
        let chain =
            find_enclosing_job(directory).map(|chain| ResultsReader::open(&chain)).transpose()?;
        if let Some(chain) = &chain
            && (steps.reweight.is_some() || steps.coloc.is_some())
            && let Some(finemap) = ResultsReader::find(&chain.directory().join("finemap"))?
        {
            steps.add(finemap);
        }
        steps.landscape =
            root.into_iter().chain(chain).find(ResultsReader::has_table::<LandscapeRow>);
        Ok(steps)
    }

    /// Opens the committed steps of a chain that is still being written.
    pub fn open_staged(chain: &ResultsDir) -> Result<Self> {
        Self::open_subdirectories(&chain.file(""))
    }

    fn open_subdirectories(directory: &Path) -> Result<Self> {
        let mut steps = Self::default();
        for name in STEP_DIRECTORIES {
            if let Some(reader) = ResultsReader::find(&directory.join(name))? {
                steps.add(reader);
            }
        }
        Ok(steps)
    }

    fn add(&mut self, reader: ResultsReader) {
        let slot = match reader.record().step {
            StepKind::Qtl => &mut self.qtl,
            StepKind::Finemap => &mut self.finemap,
            StepKind::EmsTrain | StepKind::EmsEvaluate => &mut self.ems,
            StepKind::Reweight => &mut self.reweight,
            StepKind::Cafeh => &mut self.cafeh,
            StepKind::Coloc => &mut self.coloc,
            StepKind::Run | StepKind::Demo | StepKind::Pairwise | StepKind::Other(_) => return,
        };
        *slot = Some(reader);
    }

    /// The genome build that the earliest step to record one records.
    pub fn find_build(&self) -> Option<GenomeBuild> {
        let mut steps = self.qtl.iter().chain(self.iter_with_loci()).chain(&self.ems);
        steps.find_map(|step| step.record().genome_build)
    }

    /// The steps that have a `loci.tsv`, in the order in which a chain runs them.
    pub fn iter_with_loci(&self) -> impl Iterator<Item = &ResultsReader> {
        [&self.finemap, &self.reweight, &self.cafeh, &self.coloc].into_iter().flatten()
    }
}
