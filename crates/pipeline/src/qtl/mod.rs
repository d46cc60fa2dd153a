//! The `qtl` step: nominal tests, permutations and q-values for each study given as phenotypes.

mod nominal;
mod phenotypes;

use std::path::Path;

use indexmap::IndexMap;
use locuskit_core_types::Variant;
use locuskit_dataset::{BatchPhenotype, PhenotypeWindow, StudyBatch};
use locuskit_io::project::Project;
use locuskit_qtl::{
    CisScan, Discoveries, GroupTest, PermutationCache, PermutationStream, PermutedPhenotype,
    QtlError,
};
pub use locuskit_qtl::{QtlModel, QtlSettings};
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::Fingerprint;
use locuskit_runtime::ordered::map_all;
use locuskit_runtime::progress::Progress;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::warning::JobWarning;
use crate::{Error, JobOutput, Options, Parts, Result};

/// The settings of `qtl`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The permutations and the false discovery rate.
    pub tests: QtlSettings,
    /// Whether to write every pair's statistics, to `nominal.parquet`.
    pub write_nominal: bool,
}

impl Settings {
    /// Those of `run`, which has few permutations so that this step is a small part of its time.
    pub(crate) fn for_run() -> Self {
        let tests = QtlSettings { permutations: Some(500), ..QtlSettings::default() };
        Self { tests, write_nominal: false }
    }
}

/// The counts of one study.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct QtlCounts {
    /// The study's name.
    pub study: String,
    /// Its phenotypes.
    pub phenotypes: usize,
    /// Its groups, counting a phenotype that has no group as one.
    pub groups: usize,
    /// The groups that have a test.
    pub tested: usize,
    /// The groups with a q-value of at most `fdr`; `None` in a shard, which has no q-values.
    pub significant: Option<usize>,
    /// The estimated proportion of groups without a QTL; `None` in a shard.
    pub null_proportion: Option<f64>,
    /// The false discovery rate.
    pub fdr: f64,
}

/// Maps the QTLs of a project into the directory `out`.
pub fn project(
    project: &Project,
    options: &Options,
    settings: &Settings,
    out: &Path,
) -> Result<JobOutput<Vec<QtlCounts>>> {
    settings.tests.check().map_err(Error::new)?;
    let mut project = project.clone();
    project.studies.retain(|study| study.phenotypes.is_some());
    if project.studies.is_empty() {
        return Err(Error::NoPhenotypes);
    }
    let job = serde_json::json!({"qtl": (&project, options, settings)});
    let out = ResultsDir::for_job(out, "qtl", job, &options.division)?;
    run(&Parts::open(&project, options, &out)?, options.seed, settings, out)
}

/// The journal entry of one phenotype in one round.
#[derive(Serialize, Deserialize)]
struct PhenotypeEntry {
    locus: String,
    gene: Option<String>,
    /// The reason, if the phenotype has no test.
    outcome: Result<(PermutedPhenotype, LeadVariant), String>,
}

#[derive(Serialize, Deserialize)]
struct LeadVariant {
    variant: Variant,
    alt_frequency: f64,
}

/// The members of a group, and its test in the last round that selected it.
#[derive(Default)]
struct PhenotypeGroup {
    /// The members' locus numbers.
    numbers: Vec<usize>,
    /// The journal key of the lead member, or of the first if there is no test.
    lead_key: usize,
    test: Option<GroupTest>,
}

/// One study's groups by name, in order of their first members.
type StudyGroups = IndexMap<String, PhenotypeGroup>;

/// One round of permutations.
struct PermutationRound<'a> {
    parts: &'a Parts,
    journal: &'a Journal,
    model: QtlModel,
    seed: u64,
    index: usize,
    permutation_count: usize,
}

/// Maps the QTLs at the loci of `parts`. Q-values need all loci, so a shard runs only the first
/// round of permutations, and `merge` the others.
pub(crate) fn run(
    parts: &Parts,
    seed: u64,
    settings: &Settings,
    out: ResultsDir,
) -> Result<JobOutput<Vec<QtlCounts>>> {
    let mut log = parts.log().clone();
    log.set("settings", settings);
    for (index, study) in parts.studies().iter().enumerate() {
        if let factor_count @ 1.. = parts.count_unadjusted_factors(index)? {
            log.warn(JobWarning::MissingCovariates { study: study.name.clone(), factor_count });
        }
    }
    let (rounds, is_shard) = (settings.tests.list_rounds(), out.division().shard.is_some());
    let model = settings.tests.model;
    let journal =
        &out.journal("qtl", Fingerprint::new((parts.fingerprint(), model, seed, &rounds)))?;
    let create_round = |index| PermutationRound {
        parts,
        journal,
        model,
        seed,
        index,
        permutation_count: rounds[index],
    };
    let discover = |groups: &StudyGroups| {
        Discoveries::from_tests(groups.values().map(|group| group.test.as_ref()), &settings.tests)
    };

    let (first, mut studies) = (create_round(0), Vec::new());
    studies.resize_with(parts.studies().len(), StudyGroups::default);
    first.permute(
        |number, _| parts.owns(number),
        |study, phenotype| {
            studies[study].entry(phenotype.group.into()).or_default().numbers.push(phenotype.number)
        },
    )?;
    for (study, groups) in studies.iter_mut().enumerate() {
        first.test_groups(study, groups.values_mut().collect())?;
    }
    for round in (1..rounds.len()).filter(|_| !is_shard).map(create_round) {
        let (mut uncertain, mut members) = (Vec::new(), FxHashSet::default());
        for (study, groups) in studies.iter_mut().enumerate() {
            let discoveries = discover(groups);
            let mut groups = Vec::from_iter(groups.values_mut());
            groups.retain(|group| group.test.iter().any(|test| discoveries.is_uncertain(test)));
            members.extend(groups.iter().flat_map(|group| &group.numbers).map(|&n| (n, study)));
            uncertain.push(groups);
        }
        round.permute(|number, study| members.contains(&(number, study)), |_, _| {})?;
        for (study, groups) in uncertain.into_iter().enumerate() {
            round.test_groups(study, groups)?;
        }
    }

    let mut table = phenotypes::PhenotypeWriter::create(&out, journal)?;
    let mut counts = Vec::new();
    for (info, groups) in parts.studies().iter().zip(&studies).filter(|(_, g)| !g.is_empty()) {
        let discoveries = (!is_shard).then(|| discover(groups));
        table.write_study(&info.name, groups, discoveries.as_ref())?;
        counts.push(QtlCounts {
            study: info.name.clone(),
            phenotypes: groups.values().map(|group| group.numbers.len()).sum(),
            groups: groups.len(),
            tested: groups.values().filter(|group| group.test.is_some()).count(),
            significant: discoveries.as_ref().map(|discoveries| discoveries.count),
            null_proportion: discoveries.map(|discoveries| discoveries.null_proportion),
            fdr: settings.tests.fdr,
        });
    }
    table.finish()?;
    if settings.write_nominal {
        nominal::write_table(parts, model, &out)?;
    }
    log.set("summary", &counts);
    JobOutput::commit(counts, log, out)
}

/// A case-control phenotype has log odds ratios, except in the published model.
fn scan_window<'a>(window: &PhenotypeWindow<'a>, model: QtlModel) -> Result<CisScan<'a>, QtlError> {
    let scan = CisScan::new(window.genotypes, window.values, model)?;
    if window.is_case_control && model == QtlModel::Default {
        scan.into_log_odds()
    } else {
        Ok(scan)
    }
}

/// Visits each study's phenotypes in batches. `is_selected` takes a locus's number and a study's
/// index, and `visit` takes a study's index.
fn for_each_study_batch(
    parts: &Parts,
    label: &str,
    is_selected: impl Fn(usize, usize) -> bool,
    mut visit: impl FnMut(usize, &StudyBatch<'_>) -> Result<()>,
) -> Result<()> {
    let studies = 0..parts.studies().len();
    let has_study = |number| studies.clone().any(|study| is_selected(number, study));
    let progress =
        Progress::start(label, parts.numbers().iter().filter(|&&n| has_study(n)).count());
    parts.for_each_batch(has_study, |_, loci| {
        for study in studies.clone() {
            if let Some(batch) = loci.pack_study(study, |number| is_selected(number, study))? {
                visit(study, &batch)?;
            }
        }
        progress.advance(loci.numbers().len());
        Ok(())
    })
}

impl PermutationRound<'_> {
    fn get_key(&self, number: usize, study: usize) -> usize {
        (self.index * self.parts.number_limit() + number) * self.parts.studies().len() + study
    }

    /// Journals each selected phenotype's permutations, and passes it to `sink` with its study.
    fn permute(
        &self,
        is_selected: impl Fn(usize, usize) -> bool,
        mut sink: impl FnMut(usize, &BatchPhenotype<'_>),
    ) -> Result<()> {
        let label = format!("{} permutations", self.permutation_count);
        for_each_study_batch(self.parts, &label, is_selected, |study, batch| {
            let get_key = |phenotype: &BatchPhenotype<'_>| self.get_key(phenotype.number, study);
            let pending = batch.phenotypes.iter().filter(|p| !self.journal.has(get_key(p)));
            let (single, grouped): (Vec<_>, Vec<_>) =
                pending.partition(|p| batch.is_single(p) && self.model == QtlModel::Default);
            let cache = PermutationCache::new(batch.genotypes());
            let windows = Vec::from_iter(single.iter().map(|p| batch.locate_window(p)));
            let shared = cache.permute_normal_scores(&windows, self.seed, self.permutation_count);
            let mut tasks = Vec::from_iter(single.into_iter().zip(shared.iter().map(Some)));
            tasks.extend(grouped.into_iter().map(|phenotype| (phenotype, None)));
            let outcomes = map_all(&tasks, |&(phenotype, shared)| -> Result<()> {
                let permute = |window: &PhenotypeWindow<'_>| {
                    self.permute_window(window, phenotype.group, shared, &cache)
                };
                let outcome = match batch.with_window(phenotype, permute)? {
                    Ok(outcome) => outcome.map_err(|error| error.to_string()),
                    Err(reason) => Err(reason.to_string()),
                };
                let (locus, gene) = (phenotype.locus.id.clone(), phenotype.locus.name.clone());
                Ok(self
                    .journal
                    .put(get_key(phenotype), &PhenotypeEntry { locus, gene, outcome })?)
            });
            for phenotype in &batch.phenotypes {
                sink(study, phenotype);
            }
            outcomes.into_iter().collect()
        })
    }

    /// `shared` has the window's maxima for all the study's samples, if the phenotype may use them.
    fn permute_window(
        &self,
        window: &PhenotypeWindow<'_>,
        group: &str,
        shared: Option<&Vec<f32>>,
        cache: &PermutationCache<'_>,
    ) -> Result<(PermutedPhenotype, LeadVariant), QtlError> {
        let scan = scan_window(window, self.model)?;
        let maxima =
            shared.filter(|_| window.is_observed.is_none()).cloned().unwrap_or_else(|| {
                let stream = PermutationStream::new(self.seed, group)
                    .restrict(window.is_observed.iter().flatten().copied());
                scan.permute(&stream, self.permutation_count, cache)
            });
        let mut lead = scan.lead;
        lead.beta *= window.get_sign(lead.variant);
        let variant = window.get_variant(lead.variant).clone();
        let alt_frequency = window.compute_frequencies()[lead.variant];
        Ok((PermutedPhenotype { lead, maxima }, LeadVariant { variant, alt_frequency }))
    }

    /// Sets each group's test from its members' permutations in this round.
    fn test_groups(&self, study: usize, groups: Vec<&mut PhenotypeGroup>) -> Result<()> {
        let outcomes = map_all(&groups, |group| -> Result<_> {
            let (mut keys, mut members) = (Vec::new(), Vec::new());
            for key in group.numbers.iter().map(|&number| self.get_key(number, study)) {
                if let Ok((permuted, _)) = self.journal.require::<PhenotypeEntry>(key)?.outcome {
                    keys.push(key);
                    members.push(permuted);
                }
            }
            let (test, first_key) =
                (GroupTest::new(&members), self.get_key(group.numbers[0], study));
            Ok((test.as_ref().map_or(first_key, |test| keys[test.member]), test))
        });
        for (group, outcome) in groups.into_iter().zip(outcomes) {
            (group.lead_key, group.test) = outcome?;
        }
        Ok(())
    }
}
