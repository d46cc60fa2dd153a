//! The similarity of tissues, by any measure of sharing (Arvanitis et al. 2022, Figures 1C, 1D and 2B).

use std::path::Path;

use locuskit_analysis::stats::{Counts, Moments};
use locuskit_io::Tally;
use locuskit_io::output::TsvWriter;
use locuskit_runtime::RunLog;

use crate::inputs::{NameInterner, user_table};
use crate::{AnalysisOutput, Error, InvalidRow, Result};

/// A pair whose measure reaches this shares the gene's regulation.
pub const MIN_SHARING: f64 = 0.5;

/// Groups of related tissues.
#[derive(Clone, Debug, Default)]
pub struct TissueGroups {
    pub names: NameInterner,
    /// The group of each study; empty if there are no groups.
    study_groups: Vec<Option<usize>>,
}

impl TissueGroups {
    /// A group for each study.
    pub fn from_singletons(studies: &NameInterner) -> Self {
        Self { names: studies.clone(), study_groups: (0..studies.len()).map(Some).collect() }
    }

    /// A study's group, if it has one.
    pub fn get_group(&self, study: usize) -> Option<usize> {
        self.study_groups.get(study).copied().flatten()
    }

    /// Reads a table of `tissue` and `group`, if there is one.
    pub fn read(path: Option<&Path>, studies: &NameInterner, log: &mut RunLog) -> Result<Self> {
        let Some(path) = path else { return Ok(Self::default()) };
        let mut groups =
            Self { names: NameInterner::default(), study_groups: vec![None; studies.len()] };
        let mut dropped = Tally::default();
        user_table::scan(path, ([user_table::TISSUE, "group"], []), log, |[tissue, group], []| {
            let Some(study) = studies.find_similar(tissue) else {
                dropped.add("a tissue that the results lack", || tissue.into());
                return Ok(());
            };
            let group = groups.names.intern(group);
            match groups.study_groups[study].replace(group) {
                Some(other) if other != group => {
                    Err(InvalidRow::DuplicateGroup { tissue: tissue.into() })
                }
                _ => Ok(()),
            }
        })?;
        log.record_dropped(path, &dropped);
        if groups.names.len() == 0 {
            return Err(Error::UnmatchedStudies { path: path.into(), studies: studies.to_list() });
        }
        Ok(groups)
    }
}

/// One measure of sharing, accumulated a gene at a time.
pub struct TissueSimilarity<'a> {
    measure: &'static str,
    studies: &'a NameInterner,
    groups: &'a TissueGroups,
    /// Studies × studies.
    by_pair: Vec<Moments>,
    /// Whether every value has been 0 or 1.
    is_binary: bool,
    shared: Counts,
    /// The genes at which no pair, some pairs and all pairs share.
    patterns: [u64; 3],
    /// For each group, the mean of the pairs within it, minus that of the pairs with one tissue in
    /// it.
    contrasts: Vec<Moments>,
}

impl<'a> TissueSimilarity<'a> {
    pub fn new(measure: &'static str, studies: &'a NameInterner, groups: &'a TissueGroups) -> Self {
        Self {
            measure,
            studies,
            groups,
            by_pair: vec![Moments::default(); studies.len().pow(2)],
            is_binary: true,
            shared: Counts::default(),
            patterns: [0; 3],
            contrasts: vec![Moments::default(); groups.names.len()],
        }
    }

    /// Adds one gene's pairs of studies, and returns their mean and how many share.
    pub fn add_gene(&mut self, pairs: impl Iterator<Item = ([usize; 2], f64)>) -> (f64, u64) {
        let (mut moments, mut shared) = (Moments::default(), 0);
        let mut by_group = vec![[Moments::default(); 2]; self.contrasts.len()];
        for ([a, b], value) in pairs.filter(|pair| !pair.1.is_nan()) {
            self.by_pair[a.min(b) * self.studies.len() + a.max(b)].add(value);
            self.is_binary &= value == 0.0 || value == 1.0;
            moments.add(value);
            shared += u64::from(value >= MIN_SHARING);
            match [a, b].map(|study| self.groups.get_group(study)) {
                [Some(a), Some(b)] if a == b => by_group[a][0].add(value),
                different => {
                    for group in different.into_iter().flatten() {
                        by_group[group][1].add(value);
                    }
                }
            }
        }
        if moments.count() > 0 {
            self.shared.add_cluster([(shared, moments.count()), (0, 0)]);
            self.patterns[usize::from(shared > 0) + usize::from(shared == moments.count())] += 1;
        }
        for (contrast, [within, across]) in self.contrasts.iter_mut().zip(by_group) {
            contrast.add(within.mean() - across.mean());
        }
        (moments.mean(), shared)
    }

    /// Writes `similarity.tsv` and the findings of some measures.
    pub fn write_findings(measures: &[Self], output: &mut AnalysisOutput) -> Result<()> {
        let columns = "measure study1 study2 n_genes mean lower upper relative";
        let mut table = output.create_table("similarity.tsv", columns)?;
        for similarity in measures {
            similarity.write(&mut table)?;
            let heading =
                "Pairs of tissues that share a gene's regulation, where both have a signal";
            output.add_question("shared_pairs", heading).add(
                similarity.measure,
                "",
                similarity.shared.estimate_proportion(),
            );
            let genes = similarity.patterns.iter().sum();
            let question =
                output.add_question("patterns", "Genes by how many of their pairs share");
            for (pattern, count) in
                ["none", "some", "every pair"].into_iter().zip(similarity.patterns)
            {
                question.add(
                    similarity.measure,
                    pattern,
                    Counts::independent([(count, genes), (0, 0)]).estimate_proportion(),
                );
            }
            for (group, contrast) in similarity.groups.names.iter().zip(&similarity.contrasts) {
                let heading = "Sharing within a group of tissues, less that with other tissues";
                output.add_question("groups", heading).add(
                    similarity.measure,
                    group,
                    contrast.run_paired_t_test(),
                );
            }
        }
        Ok(table.finish()?)
    }

    fn write(&self, table: &mut TsvWriter) -> Result<()> {
        let pairs = || self.by_pair.iter().enumerate().filter(|(_, pair)| pair.count() > 0);
        let total = |pair: &Moments| pair.mean() * pair.count() as f64;
        let overall = pairs().map(|(_, pair)| total(pair)).sum::<f64>()
            / pairs().map(|(_, pair)| pair.count() as f64).sum::<f64>();
        for (index, pair) in pairs() {
            let share = Counts::independent([(total(pair).round() as u64, pair.count()), (0, 0)]);
            let Some(mean) =
                (if self.is_binary { share.estimate_proportion() } else { pair.estimate_mean() })
            else {
                continue;
            };
            table.row(&[
                &self.measure,
                &&self.studies[index / self.studies.len()],
                &&self.studies[index % self.studies.len()],
                &pair.count(),
                &mean.estimate,
                &mean.lower.clamp(0.0, 1.0),
                &mean.upper.clamp(0.0, 1.0),
                &(mean.estimate / overall),
            ])?;
        }
        Ok(())
    }
}
