//! The project file: the studies and annotations of one analysis, in TOML.

use std::collections::HashSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, InFile, ProjectError, Result, StudyError, input, serialize_paths};

/// The bases on each side of a gene that are searched, unless the project sets `window`.
pub const DEFAULT_WINDOW: u32 = 1_000_000;

/// The inputs of one analysis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    /// Genotypes for the studies that have none of their own, and the LD panel of statistics.
    #[serde(serialize_with = "serialize_paths")]
    pub genotypes: Option<PathBuf>,
    /// Gene models.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// Annotation files. The project file may give patterns such as `peaks/*.bed`.
    #[serde(default)]
    #[serde(serialize_with = "serialize_paths")]
    pub annotations: Vec<PathBuf>,
    /// The bases on each side of a gene that are searched.
    pub window: Option<u32>,
    /// A BED file of LD blocks, each of which is a locus of a project that has only GWAS.
    #[serde(serialize_with = "serialize_paths")]
    pub blocks: Option<PathBuf>,
    /// The studies.
    #[serde(default, rename = "study")]
    pub studies: Vec<StudySpec>,
}

/// One study, given as phenotypes or as statistics.
// Journals are fingerprinted by its serialised form, so a key that is added is omitted when unset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StudySpec {
    /// The study's name in the results.
    pub name: String,
    /// A BED file of phenotypes or, with `regions`, a PLINK or REGENIE table.
    #[serde(serialize_with = "serialize_paths")]
    pub phenotypes: Option<PathBuf>,
    /// A BED file with the region of each trait of such a table.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_paths")]
    pub regions: Option<PathBuf>,
    /// A file with a phenotype's ID and its group on each line.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "serialize_paths")]
    pub groups: Option<PathBuf>,
    /// Covariates of the phenotypes.
    #[serde(serialize_with = "serialize_paths")]
    pub covariates: Option<PathBuf>,
    /// The principal components of the phenotypes that are added to the covariates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_factors: Option<HiddenFactors>,
    /// The number of principal components of the genotypes that are added to the covariates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub genotype_pcs: Option<usize>,
    /// Whether to replace each phenotype with the normal scores of its ranks.
    #[serde(default)]
    pub normalize: bool,
    /// The study's own genotypes or, for statistics, its own LD panel.
    #[serde(serialize_with = "serialize_paths")]
    pub genotypes: Option<PathBuf>,
    /// Association statistics.
    #[serde(serialize_with = "serialize_paths")]
    pub sumstats: Option<PathBuf>,
    /// Which columns of the statistics hold what, as `name=column,…`.
    pub columns: Option<String>,
    /// An LD matrix for the statistics.
    #[serde(serialize_with = "serialize_paths")]
    pub ld: Option<PathBuf>,
    /// The sample size of the statistics.
    pub n: Option<f64>,
    /// The sample size of the LD reference panel.
    pub ld_samples: Option<usize>,
    /// Whether the LD comes from the study's own samples.
    #[serde(default)]
    pub ld_in_sample: bool,
    /// Whether the trait is binary, with effects as log odds. `cases` implies it.
    pub case_control: Option<bool>,
    /// The number of cases, for a case-control study.
    pub cases: Option<f64>,
    /// The number of controls.
    pub controls: Option<f64>,
    /// The standard deviation of a quantitative trait.
    pub sdy: Option<f64>,
    /// Set by a job that needs no signs, so that the effect allele may be ambiguous.
    #[serde(skip)]
    pub ignore_signs: bool,
}

/// A number of principal components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected \"auto\" or a number of factors")]
pub enum HiddenFactors {
    /// As many as stand out from noise.
    Auto,
    /// Exactly this many.
    #[serde(untagged)]
    Count(usize),
}

impl std::str::FromStr for HiddenFactors {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Count) }
    }
}

impl Project {
    /// Reads and checks a project file. Its paths are relative to its directory.
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = String::new();
        input::open(path)?.read_to_string(&mut text).in_file(path)?;
        let mut project: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
            let line = before.matches('\n').count() as u64 + 1;
            Error::from_kind(path, ErrorKind::Toml(error)).with_line(line)
        })?;
        project.check().map_err(ErrorKind::Project).in_file(path)?;

        let directory = path.parent().unwrap_or(Path::new(""));
        let study_paths = project.studies.iter_mut().flat_map(StudySpec::list_paths);
        for file in study_paths
            .chain([&mut project.genotypes, &mut project.genes, &mut project.blocks])
            .flatten()
        {
            *file = directory.join(&file);
        }
        project.annotations = expand_patterns(directory, &project.annotations)
            .map_err(ErrorKind::Project)
            .in_file(path)?;
        Ok(project)
    }

    /// Checks that each study's settings are consistent.
    pub fn check(&self) -> std::result::Result<(), ProjectError> {
        if self.studies.is_empty() {
            return Err(ProjectError::NoStudies);
        }
        let mut names = HashSet::new();
        for study in &self.studies {
            let error = if names.insert(&study.name) {
                study.find_error(self.genotypes.is_some())
            } else {
                Some(StudyError::DuplicateName)
            };
            if let Some(cause) = error {
                return Err(ProjectError::Study { name: study.name.clone(), cause });
            }
        }
        Ok(())
    }
}

impl StudySpec {
    /// Each of its settings that is a path.
    pub fn list_paths(&mut self) -> [&mut Option<PathBuf>; 7] {
        let Self { phenotypes, regions, groups, covariates, genotypes, sumstats, ld, .. } = self;
        [phenotypes, regions, groups, covariates, genotypes, sumstats, ld]
    }

    fn find_error(&self, project_has_genotypes: bool) -> Option<StudyError> {
        let individual = self.phenotypes.is_some();
        let for_statistics = self.ld.is_some()
            || self.ld_samples.is_some()
            || self.n.is_some()
            || self.columns.is_some();
        let for_phenotypes = self.covariates.is_some()
            || self.normalize
            || self.regions.is_some()
            || self.groups.is_some()
            || self.hidden_factors.is_some()
            || self.genotype_pcs.is_some();
        let sizes = [self.n, self.cases, self.controls, self.sdy];
        let checks = [
            (self.name.trim().is_empty(), StudyError::EmptyName),
            (individual == self.sumstats.is_some(), StudyError::PhenotypesOrSumstats),
            (
                individual && self.genotypes.is_none() && !project_has_genotypes,
                StudyError::MissingGenotypes,
            ),
            (individual && for_statistics, StudyError::RequiresSumstats),
            (!individual && for_phenotypes, StudyError::RequiresPhenotypes),
            (self.ld.is_some() && self.genotypes.is_some(), StudyError::LdAndGenotypes),
            (self.ld_in_sample && self.ld_samples.is_some(), StudyError::PanelSizeWithInSampleLd),
            (self.cases.is_some() != self.controls.is_some(), StudyError::IncompleteCaseCounts),
            (
                sizes.into_iter().flatten().any(|size| !(size > 0.0 && size.is_finite())),
                StudyError::NonPositiveValue,
            ),
            (
                self.n.is_some_and(|n| n <= 2.0) || self.ld_samples.is_some_and(|size| size <= 2),
                StudyError::SampleSizeTooSmall,
            ),
        ];
        checks.into_iter().find_map(|(is_violated, error)| is_violated.then_some(error))
    }
}

/// The files that `patterns` name, relative to `directory`: each once, and each pattern's by name.
pub fn expand_patterns(
    directory: &Path,
    patterns: &[PathBuf],
) -> std::result::Result<Vec<PathBuf>, ProjectError> {
    let escaped = PathBuf::from(glob::Pattern::escape(&directory.to_string_lossy()));
    let mut files = Vec::new();
    for pattern in patterns {
        let mut found = vec![directory.join(pattern)];
        if !found[0].exists() {
            let matches = glob::glob(&escaped.join(pattern).to_string_lossy());
            let matches =
                matches.map_err(|error| ProjectError::InvalidPattern(pattern.clone(), error))?;
            found = matches
                .collect::<std::result::Result<_, _>>()
                .map_err(|error| ProjectError::UnreadableDirectory(pattern.clone(), error))?;
            if found.is_empty() {
                return Err(ProjectError::NoMatch(pattern.clone()));
            }
        }
        found.retain(|file| !files.contains(file));
        files.extend(found);
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;

    fn read(text: &str) -> (PathBuf, Result<Project>) {
        let scratch = tempfile::tempdir().unwrap();
        let directory = scratch.path().join("run [1]");
        std::fs::create_dir(&directory).unwrap();
        for (name, text) in [("b.bed", ""), ("a.bed", ""), ("project.toml", text)] {
            std::fs::write(directory.join(name), text).unwrap();
        }
        let project = Project::read(&directory.join("project.toml"));
        (directory, project)
    }

    #[test]
    fn paths_and_patterns_are_relative_to_the_file() {
        let text =
            "annotations = ['*.bed', 'a.bed']\r\n[[study]]\nname = 'x'\nsumstats = 's'\nn = 100";
        let (directory, project) = read(text);
        let project = project.unwrap();
        assert_eq!(project.annotations, [directory.join("a.bed"), directory.join("b.bed")]);
        assert_eq!(project.studies[0].sumstats, Some(directory.join("s")));
        assert_eq!(project.studies[0].n, Some(100.0));
    }

    #[test]
    fn errors_name_the_key_and_line() {
        let unknown_key = read("[[study]]\nname = 'x'\nsumstat = 's'").1.unwrap_err();
        assert_eq!(unknown_key.line, Some(3));
        assert_matches!(unknown_key.kind(), ErrorKind::Toml(e) if e.message().contains("sumstat"));
        let incomplete = read("[[study]]\nname = 'x'\nphenotypes = 'p'").1.unwrap_err();
        assert_matches!(
            incomplete.kind(),
            ErrorKind::Project(ProjectError::Study { cause: StudyError::MissingGenotypes, .. })
        );
    }
}
