//! COLOC between tissues or cohorts (Arvanitis et al. 2022, Figures 1, 2 and S1 to S8).

mod accumulate;
mod compare;

use std::path::PathBuf;

use locuskit_analysis::MetaParams;
use locuskit_coloc::ColocParams;
use locuskit_core_types::StudyKind;
use locuskit_dataset::{LoadOptions, LocusData, PartitionedProject};
use locuskit_io::project::{Project, StudySpec};
use locuskit_io::serialize_paths;
use locuskit_results::{expand_input_paths, is_project};

use self::accumulate::PairwiseAccumulator;
use self::compare::{GeneComparison, TissuePair, compare_tissues};
use super::similarity::TissueGroups;
use crate::inputs::{ColocTable, NameInterner};
use crate::{Analysis, AnalysisOutput, Error, Result};

/// The paper's prior that a variant is causal in both tissues.
const DEFAULT_P12: f64 = 1e-6;

/// COLOC between every two QTL studies at each gene, compared with m-values and LD.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Pairwise {
    /// A project file, tables of statistics or directories of them, or one table of COLOC's results.
    #[serde(serialize_with = "serialize_paths")]
    pub inputs: Vec<PathBuf>,
    /// The mapping of the columns of the tables of statistics, as `name=column,…`.
    pub columns: Option<String>,
    /// An LD panel, for tables of statistics.
    #[serde(serialize_with = "serialize_paths")]
    pub genotypes: Option<PathBuf>,
    /// Gene models, for start sites.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// A table of `tissue` and `group`.
    #[serde(serialize_with = "serialize_paths")]
    pub groups: Option<PathBuf>,
    /// Compare only this study with the others.
    pub against: Option<String>,
    /// COLOC's p12; by default 1e-6.
    pub p12: Option<f64>,
}

impl Analysis for Pairwise {
    const NAME: &str = "pairwise";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        match &self.inputs[..] {
            [path] if self.columns.is_some() && (is_project(path) || ColocTable::is_at(path)?) => {
                Err(Error::ColumnsWithoutStatistics)
            }
            [path] if is_project(path) => self.analyze_project(Project::read(path)?, output),
            [path] if ColocTable::is_at(path)? => {
                self.analyze_table(ColocTable::read(path, &mut output.log)?, output)
            }
            paths => {
                let study = |(path, name)| StudySpec {
                    name,
                    sumstats: Some(path),
                    columns: self.columns.clone(),
                    ..StudySpec::default()
                };
                let studies = expand_input_paths(paths, true)?.into_iter().map(study).collect();
                self.analyze_project(Project { studies, ..Project::default() }, output)
            }
        }
    }
}

impl Pairwise {
    fn resolve_options(
        &self,
        studies: &NameInterner,
        output: &mut AnalysisOutput,
    ) -> Result<(Option<usize>, TissueGroups)> {
        let against = self.against.as_ref().map(|name| studies.require(name)).transpose()?;
        Ok((against, TissueGroups::read(self.groups.as_deref(), studies, &mut output.log)?))
    }

    fn analyze_project(&self, mut project: Project, output: &mut AnalysisOutput) -> Result<()> {
        let coloc = ColocParams::default().p12(self.p12.unwrap_or(DEFAULT_P12)).check()?;
        let meta = MetaParams::default().check()?;
        project.genotypes = self.genotypes.clone().or(project.genotypes);
        project.genes = self.genes.clone().or(project.genes);
        let parts = PartitionedProject::open_whole(&project, &LoadOptions::default())?;
        output.log.merge_step(parts.log());
        let studies: NameInterner = parts.studies().iter().map(|study| &study.name).collect();
        let tissue_count =
            parts.studies().iter().filter(|study| study.kind == StudyKind::Qtl).count();
        if tissue_count < 2 {
            return Err(Error::TooFewTissues { required: 2, found: tissue_count });
        }
        let (against, groups) = self.resolve_options(&studies, output)?;
        let start_sites =
            parts.loci().filter_map(|l| Some((l.window.as_ref()?.chrom.clone(), l.tss?)));
        let mut accumulator =
            PairwiseAccumulator::new(&studies, &groups, start_sites.collect(), output)?;
        let work = |locus: &LocusData<'_>| compare_tissues(locus, (&coloc, &meta), against);
        parts.stream_loci("Colocalizing", work, |_, gene| accumulator.add(gene))?;
        accumulator.finish(against, output)
    }

    fn analyze_table(&self, table: ColocTable, output: &mut AnalysisOutput) -> Result<()> {
        if self.p12.is_some() || self.genotypes.is_some() || self.genes.is_some() {
            return Err(Error::OptionsWithoutStatistics);
        }
        let (against, groups) = self.resolve_options(&table.studies, output)?;
        let mut accumulator =
            PairwiseAccumulator::new(&table.studies, &groups, Vec::new(), output)?;
        for id in table.loci.iter() {
            let pairs = table.get_gene_pairs(id).unwrap_or(&[]).iter();
            let pairs = pairs
                .filter(|pair| against.is_none_or(|study| pair.studies.contains(&(study as u32))));
            let pairs =
                pairs.map(|&coloc| TissuePair { coloc, m_value: f64::NAN, r2: f64::NAN }).collect();
            accumulator.add(GeneComparison { id: id.into(), pairs, lead: None })?;
        }
        accumulator.finish(against, output)
    }
}
