//! The sharing of signals between tissues (Arvanitis et al. 2022, Figure 3B).

use std::path::PathBuf;

use locuskit_analysis::stats::Counts;
use locuskit_io::serialize_paths;

use super::similarity::{TissueGroups, TissueSimilarity};
use crate::inputs::{ColocRule, SignalCollection};
use crate::pairs::iter_pairs;
use crate::{Analysis, AnalysisOutput, FitInputs, Result};

/// How many tissues each signal is active in, and which tissues are similar.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Sharing {
    /// Joint fits or credible sets.
    pub results: FitInputs,
    /// A table of `tissue` and `group`.
    #[serde(serialize_with = "serialize_paths")]
    pub groups: Option<PathBuf>,
}

impl Analysis for Sharing {
    const NAME: &str = "sharing";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let signals = SignalCollection::read(&self.results, &mut output.log)?;
        signals.studies.require_tissues(2)?;
        let names = &signals.studies.names;
        let groups = TissueGroups::read(self.groups.as_deref(), names, &mut output.log)?;
        let mut rules =
            ColocRule::ALL.map(|rule| TissueSimilarity::new(rule.name(), names, &groups));
        let mut genes =
            output.create_table("genes.tsv", "locus gene n_with_signal n_pairs any top all")?;
        let mut table =
            output.create_table("signals.tsv", "locus signal variant_id n_tissues tissues")?;
        let mut specific = Counts::default();
        for gene in &signals.genes {
            let active_studies = signals.list_active_tissues(gene);
            let [any, top, all] = ColocRule::ALL.map(|rule| {
                let pairs = iter_pairs(&active_studies)
                    .map(|(a, b)| ([a.study, b.study], rule.is_satisfied(a, b).into()));
                rules[rule as usize].add_gene(pairs).1
            });
            let n = active_studies.len();
            genes.row(&[
                &gene.id,
                &gene.symbol,
                &n,
                &(n * n.saturating_sub(1) / 2),
                &any,
                &top,
                &all,
            ])?;

            let (mut specific_count, mut active_count) = (0, 0);
            for signal in 0..gene.signal_count {
                let members = active_studies.iter().filter_map(|active| {
                    let index = active.signals.iter().position(|&other| other == signal)?;
                    Some((&names[active.study], active.leads[index]))
                });
                let (tissues, leads): (Vec<&str>, Vec<usize>) = members.unzip();
                let Some(&lead) = leads.first() else { continue };
                let lead = &signals.leads[lead];
                let lead = (lead.has_position() || !lead.id.is_empty()).then(|| lead.label());
                table.row(&[&gene.id, &(signal + 1), &lead, &tissues.len(), &tissues.join(",")])?;
                (specific_count, active_count) =
                    (specific_count + u64::from(tissues.len() == 1), active_count + 1);
            }
            specific.add_cluster([(specific_count, active_count), (0, 0)]);
        }
        genes.finish()?;
        table.finish()?;
        output.add_question("one_tissue", "Signals that are active in just one tissue").add(
            "",
            "",
            specific.estimate_proportion(),
        );
        TissueSimilarity::write_findings(&rules, output)
    }
}
