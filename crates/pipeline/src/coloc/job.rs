//! The inputs and settings of a job, and their validation.

use std::path::PathBuf;

use locuskit_coloc::ColocParams;
use locuskit_coloc::pair::PairComparer;
use locuskit_coloc::scale::ParameterSyntax;
use locuskit_io::kind::TableKind;
use locuskit_io::project::{Project, StudySpec};
use locuskit_io::serialize_paths;
use locuskit_io::sumstats::ColumnMap;
use locuskit_results::{FineMapped, expand_input_paths, is_project};
use locuskit_signals::TraitDescription;
use serde::{Deserialize, Serialize};

use crate::error::ColocError;
use crate::options::parse_columns;
use crate::{Error, Options, Result, SetOptional};

/// A method of comparing two traits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColocMethod {
    /// Approximate Bayes factors, with at most one causal variant for each trait.
    Abf,
    /// The same test on each pair of fine-mapped signals.
    Susie,
    /// CLPP from CAVIAR's PIPs.
    Ecaviar,
    /// CLPP from any PIPs.
    Clpp,
}

impl ColocMethod {
    pub(super) fn uses_pips(self) -> bool {
        matches!(self, Self::Ecaviar | Self::Clpp)
    }
}

/// The step's own options. `None` is the method's default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The method; by default, chosen by the contents of the first input.
    pub method: Option<ColocMethod>,
    /// The prior probability that a variant is causal for the first trait alone.
    pub p1: Option<f64>,
    /// For the second alone.
    pub p2: Option<f64>,
    /// For both.
    pub p12: Option<f64>,
    /// The standard deviation of every quantitative trait that is given none of its own.
    pub sdy: Option<f64>,
    /// Pairs with this H4 or more get their shared variants and their sensitivity to p12 written.
    pub min_h4: f64,
    /// Gene models, for symbols and for prioritisation.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// The QTLs' PIPs under a learned prior, to prioritise with as well.
    #[serde(serialize_with = "serialize_paths")]
    pub reweighted: Option<PathBuf>,
    /// A table of predicted consequences, which says which variants are coding.
    #[serde(serialize_with = "serialize_paths")]
    pub consequences: Option<PathBuf>,
    /// The genes to evaluate the prioritisation against.
    #[serde(serialize_with = "serialize_paths")]
    pub known_genes: Option<PathBuf>,
    /// Whether files are read whole, and not only around a large GWAS's signals or a single locus.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub all_regions: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            method: None,
            p1: None,
            p2: None,
            p12: None,
            sdy: None,
            min_h4: 0.1,
            genes: None,
            reweighted: None,
            consequences: None,
            known_genes: None,
            all_regions: false,
        }
    }
}

impl Settings {
    /// The comparer of `method`, if the priors are valid.
    pub fn to_comparer(&self, method: ColocMethod) -> Result<PairComparer> {
        let is_per_signal = method != ColocMethod::Abf;
        let params = if is_per_signal { ColocParams::per_signal() } else { ColocParams::default() }
            .set_optional(self.p1, ColocParams::p1)
            .set_optional(self.p2, ColocParams::p2)
            .set_optional(self.p12, ColocParams::p12);
        let coloc = params.check().map_err(Error::new)?;
        Ok(PairComparer { coloc, min_h4: self.min_h4, is_swapped: false })
    }
}

/// The options of one side's files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SideOptions {
    /// The columns of the tables, as `name=column,…`.
    pub columns: Option<String>,
    /// The sample size.
    pub n: Option<f64>,
    /// The numbers of cases and of controls.
    pub cases_and_controls: Option<(f64, f64)>,
    /// Whether the trait is binary.
    pub case_control: Option<bool>,
    /// The trait's standard deviation.
    pub sdy: Option<f64>,
    /// An LD matrix, to fine-map statistics with.
    #[serde(serialize_with = "serialize_paths")]
    pub ld: Option<PathBuf>,
    /// A table of prior weights.
    #[serde(serialize_with = "serialize_paths")]
    pub prior: Option<PathBuf>,
}

impl SideOptions {
    pub(super) fn parse_columns(&self) -> Result<ColumnMap> {
        parse_columns(self.columns.as_deref())
    }
}

/// The inputs and settings of one job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColocJob {
    /// A project file, a table, a directory of tables or a results directory.
    #[serde(serialize_with = "serialize_paths")]
    pub first: PathBuf,
    /// What to compare it with. With none, the first's own studies are compared.
    #[serde(serialize_with = "serialize_paths")]
    pub second: Vec<PathBuf>,
    /// The options of each side.
    pub sides: [SideOptions; 2],
    /// An LD panel, to fine-map statistics with.
    #[serde(serialize_with = "serialize_paths")]
    pub genotypes: Option<PathBuf>,
    /// The sample size of the LD matrices.
    pub ld_samples: Option<usize>,
    /// Whether the LD comes from the studies' own samples.
    pub ld_in_sample: bool,
    /// The settings.
    pub settings: Settings,
}

impl ColocJob {
    fn is_project(&self) -> bool {
        is_project(&self.first)
    }

    fn has_ld(&self) -> bool {
        self.genotypes.is_some() || self.sides.iter().any(|side| side.ld.is_some())
    }

    /// The method of the settings, or else the one for the first input that is fine-mapped.
    pub(super) fn choose_method(&self) -> Result<ColocMethod> {
        if let Some(method) = self.settings.method.or(self.is_project().then_some(ColocMethod::Abf))
        {
            return Ok(method);
        }
        let first = self.find_side_method(0)?.ok_or(ColocError::MissingInput)?;
        // A directory of posteriors on the second side gives its `sumstats.parquet` to ABF.
        let has_statistics = |path: &PathBuf| path.join("sumstats.parquet").exists();
        if first != ColocMethod::Abf || self.has_ld() || self.second.iter().any(has_statistics) {
            return Ok(first);
        }
        Ok(self.find_side_method(1)?.unwrap_or(first))
    }

    /// The method for the contents of one side's first file, if the side has any.
    pub(super) fn find_side_method(&self, side: usize) -> Result<Option<ColocMethod>> {
        let files =
            expand_input_paths([std::slice::from_ref(&self.first), &self.second][side], false)?;
        let Some((path, _)) = files.first().filter(|(path, _)| !is_project(path)) else {
            return Ok(None);
        };
        if FineMapped::is_at(path) {
            return Ok(Some(ColocMethod::Susie));
        }
        Ok(Some(
            match TableKind::from_path_with_columns(path, &self.sides[side].parse_columns()?)? {
                TableKind::LogBayesFactors => ColocMethod::Susie,
                TableKind::Pips => ColocMethod::Clpp,
                _ => ColocMethod::Abf,
            },
        ))
    }

    /// What the options state about one side's traits. `window` is that of `--window`.
    pub(super) fn describe_side(&self, side: usize, window: Option<u32>) -> TraitDescription {
        let SideOptions { n, cases_and_controls, case_control, sdy, .. } = self.sides[side];
        TraitDescription {
            n,
            cases_and_controls,
            case_control: case_control.or(cases_and_controls.map(|_| true)).or(sdy.map(|_| false)),
            sdy: sdy.or(self.settings.sdy),
            syntax: ParameterSyntax::Options(side + 1),
            flank: window.unwrap_or(TraitDescription::default().flank),
        }
    }

    /// Rejects invalid priors, and options that the job would otherwise ignore.
    pub(super) fn check(&self, method: ColocMethod, options: &Options) -> Result<()> {
        let Self { settings, sides: [first, second], .. } = self;
        settings.to_comparer(method)?;
        let is_abf = method == ColocMethod::Abf;
        let fits_traits = !is_abf && (self.is_project() || self.has_ld());
        let prioritises = [&settings.reweighted, &settings.consequences, &settings.known_genes];
        let prioritises = prioritises.iter().any(|path| path.is_some());
        let has_trait_options = |side: &SideOptions| {
            SideOptions { ld: None, prior: None, ..side.clone() } != SideOptions::default()
        };
        let has_own_ld = self.is_project() || FineMapped::is_at(&self.first);
        let has_unused_ld =
            second.ld.is_some() && first.ld.is_none() || self.has_ld() && has_own_ld;
        let error = if self.second.iter().any(|path| is_project(path)) {
            ColocError::ProjectNotFirst
        } else if self.is_project() && has_trait_options(first) {
            ColocError::SideOptionsWithProject
        } else if self.second.is_empty() && (has_unused_ld || has_trait_options(second)) {
            ColocError::SideOptionsWithoutInput
        } else if is_abf && self.has_ld() {
            ColocError::LdWithAbf
        } else if method == ColocMethod::Ecaviar && !fits_traits {
            ColocError::EcaviarWithoutLd
        } else if method.uses_pips() && settings.p1.or(settings.p2).or(settings.p12).is_some() {
            ColocError::PriorsWithClpp
        } else if !is_abf && (second.prior.is_some() || options.prior.is_some() && !fits_traits) {
            ColocError::UnusedPriorWeights
        } else if prioritises && !method.uses_pips() {
            ColocError::PrioritisationWithoutClpp
        } else if prioritises && settings.genes.is_none() && !self.is_project() {
            ColocError::MissingGeneModels
        } else {
            return Ok(());
        };
        Err(error.into())
    }

    /// The job as a project, if it starts from one, has statistics to fine-map, or compares the
    /// statistics of its only input.
    pub(super) fn to_project(&self, method: ColocMethod) -> Result<Option<Project>> {
        let has_own_statistics =
            method == ColocMethod::Abf && self.second.is_empty() && !FineMapped::is_at(&self.first);
        let mut project = match (self.is_project(), self.has_ld() || has_own_statistics) {
            (true, _) => Project::read(&self.first)?,
            (false, true) => Project::default(),
            (false, false) => return Ok(None),
        };
        let first = if self.is_project() { &[] } else { std::slice::from_ref(&self.first) };
        for (paths, side) in [first, &self.second].into_iter().zip(&self.sides) {
            for (path, mut name) in expand_input_paths(paths, true)? {
                while project.studies.iter().any(|study| study.name == name) {
                    name.push_str(".2");
                }
                project.studies.push(StudySpec {
                    name,
                    sumstats: Some(path),
                    genotypes: self.genotypes.clone(),
                    columns: side.columns.clone(),
                    ld: side.ld.clone(),
                    n: side.n,
                    ld_samples: self.ld_samples,
                    ld_in_sample: self.ld_in_sample,
                    cases: side.cases_and_controls.map(|(cases, _)| cases),
                    controls: side.cases_and_controls.map(|(_, controls)| controls),
                    case_control: side.case_control,
                    sdy: side.sdy,
                    ..StudySpec::default()
                });
            }
        }
        for study in &mut project.studies {
            study.ignore_signs = method == ColocMethod::Abf;
        }
        project.genes = self.settings.genes.clone().or(project.genes);
        Ok(Some(project))
    }
}
