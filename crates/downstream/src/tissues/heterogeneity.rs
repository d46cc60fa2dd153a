//! Allelic heterogeneity (Arvanitis et al. 2022, Figures S15 and S16).

use locuskit_analysis::stats::{Counts, Moments, run_spearman_test};

use crate::inputs::SignalCollection;
use crate::{Analysis, AnalysisOutput, FitInputs, Result};

/// How many signals each gene has, in each tissue and in all together.
#[derive(Clone, Debug, serde::Serialize)]
pub struct AllelicHeterogeneity {
    /// Joint fits or credible sets.
    pub results: FitInputs,
}

impl Analysis for AllelicHeterogeneity {
    const NAME: &str = "heterogeneity";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let signals = SignalCollection::read(&self.results, &mut output.log)?;
        let (studies, tissues) = (&signals.studies, signals.studies.require_tissues(1)?);
        let mut counts = output.create_table("counts.tsv", "locus study n_signals")?;
        let mut genes =
            output.create_table("genes.tsv", "locus gene n_tissues n_with_signal n_signals")?;
        let (mut by_study, mut totals) = (vec![Vec::new(); studies.names.len()], Vec::new());
        for gene in &signals.genes {
            let active_studies = signals.list_active_tissues(gene);
            let fitted = gene.fitted.iter().filter(|&&study| studies.is_tissue(study));
            for &study in fitted.clone() {
                let n =
                    active_studies.iter().find(|c| c.study == study).map_or(0, |c| c.signals.len());
                counts.row(&[&gene.id, &&studies.names[study], &n])?;
                by_study[study].extend((n > 0).then_some(n));
            }
            let total = gene
                .count_active_studies(&active_studies)
                .iter()
                .filter(|&&tissue_count| tissue_count > 0)
                .count();
            genes.row(&[&gene.id, &gene.symbol, &fitted.count(), &active_studies.len(), &total])?;
            totals.extend((total > 0).then_some(total));
        }
        counts.finish()?;
        genes.finish()?;

        let mean = |counts: &[usize]| counts.iter().map(|&n| n as f64).collect::<Moments>();
        let estimate_share_with_at_least = |counts: &[usize], minimum: usize| {
            let hits = counts.iter().filter(|&&n| n >= minimum).count();
            Counts::independent([(hits as u64, counts.len() as u64), (0, 0)]).estimate_proportion()
        };
        output
            .add_question("all_tissues", "Signals of a gene that has any, over all tissues")
            .add("", "signals", mean(&totals).estimate_mean())
            .add("", "two or more", estimate_share_with_at_least(&totals, 2))
            .add("", "five or more", estimate_share_with_at_least(&totals, 5));
        for &study in &tissues {
            let (name, counts) = (&studies.names[study], &by_study[study]);
            output.add_question("signals", "The same in each tissue").add(
                name,
                "",
                mean(counts).estimate_mean(),
            );
            output.add_question("several", "Genes with two or more").add(
                name,
                "",
                estimate_share_with_at_least(counts, 2),
            );
        }
        let by_size = tissues
            .iter()
            .map(|&index| (studies.sample_sizes[index].mean(), mean(&by_study[index]).mean()));
        output.add_question("sample_size", "Signals against a tissue's sample size").add(
            "",
            "",
            run_spearman_test(by_size),
        );
        Ok(())
    }
}
