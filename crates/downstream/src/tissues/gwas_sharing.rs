//! GWAS signals and the breadth of eQTLs (Arvanitis et al. 2022, Figures 5A and 5B).

use std::path::PathBuf;

use locuskit_analysis::stats::{Finding, Moments, Regression, assign_quantile_groups};
use locuskit_io::serialize_paths;

use super::similarity::TissueGroups;
use crate::inputs::{NameInterner, SignalCollection};
use crate::{Analysis, AnalysisOutput, FitInputs, Result};

/// Whether the eQTL signals that a GWAS shares are active in fewer tissues than others.
#[derive(Clone, Debug, serde::Serialize)]
pub struct GwasSharing {
    /// Joint fits of tissues and GWAS.
    pub results: FitInputs,
    /// A table of `tissue` and `group`, to test groups in place of tissues.
    #[serde(serialize_with = "serialize_paths")]
    pub groups: Option<PathBuf>,
}

/// The columns of a model with one predictor.
#[derive(Clone, Default)]
struct RegressionColumns {
    y: Vec<f64>,
    x: Vec<f64>,
    groups: Vec<u32>,
}

impl RegressionColumns {
    fn push(&mut self, y: f64, x: f64, group: usize) {
        self.y.push(y);
        self.x.push(x);
        self.groups.push(group as u32);
    }

    fn fit_slope(&self) -> Option<Finding> {
        Regression {
            y: &self.y,
            predictors: &[&self.x],
            groups: &self.groups,
            n_absorbed_covariates: 0,
        }
        .estimate_first_slope()
    }
}

impl Analysis for GwasSharing {
    const NAME: &str = "gwas-sharing";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let signals = SignalCollection::read_with_repeats(&self.results, &mut output.log)?;
        let studies = &signals.studies;
        studies.require_gwas()?;
        studies.require_tissues(2)?;
        let groups = match &self.groups {
            Some(path) => TissueGroups::read(Some(path), &studies.names, &mut output.log)?,
            None => TissueGroups::from_singletons(&studies.names),
        };
        let mut table =
            output.create_table("signals.tsv", "gwas locus signal n_tissues activity")?;
        // activity ~ tissues + (1 | GWAS), and each group's tissues ~ in a GWAS + (1 | gene).
        let (mut activity, mut tissue_counts) =
            (RegressionColumns::default(), vec![RegressionColumns::default(); groups.names.len()]);
        // Of several fits of one gene, only the first gives signals that no GWAS has.
        let mut genes = NameInterner::default();
        for gene in &signals.genes {
            let (tissues, traits) = (
                signals.list_active_tissues(gene),
                gene.list_active_studies(|study| studies.is_gwas(study)),
            );
            let (is_first, gene_index) = (genes.find(&gene.id).is_none(), genes.intern(&gene.id));
            for (signal, n) in
                gene.count_active_studies(&tissues).into_iter().enumerate().filter(|&(_, n)| n > 0)
            {
                for gwas in &traits {
                    let probability = gene.get_activity(signal, gwas.study);
                    table.row(&[
                        &&studies.names[gwas.study],
                        &gene.id,
                        &(signal + 1),
                        &n,
                        &probability,
                    ])?;
                    activity.push(probability, n as f64, gwas.study);
                }
                let in_gwas = traits.iter().any(|gwas| gwas.signals.contains(&signal));
                let active = tissues.iter().filter(|tissue| tissue.signals.contains(&signal));
                let mut active_groups: Vec<usize> =
                    active.filter_map(|tissue| groups.get_group(tissue.study)).collect();
                active_groups.sort_unstable();
                active_groups.dedup();
                for group in active_groups.into_iter().filter(|_| is_first || in_gwas) {
                    tissue_counts[group].push(n as f64, in_gwas.into(), gene_index);
                }
            }
        }
        table.finish()?;

        output
            .add_question(
                "activity",
                "A signal's chance of being active in the GWAS, for each tissue that has it",
            )
            .add("", "", activity.fit_slope());
        let quartiles = assign_quantile_groups(&activity.x, &[0.25, 0.5, 0.75]);
        let question = output.add_question("quartiles", "That chance, by the number of tissues");
        for quartile in 0..4 {
            let rows = || (0..quartiles.len()).filter(|&index| quartiles[index] == Some(quartile));
            let counts = || rows().map(|index| activity.x[index] as usize);
            let range = format!(
                "{} to {} tissues",
                counts().min().unwrap_or(0),
                counts().max().unwrap_or(0)
            );
            let mean: Moments = rows().map(|index| activity.y[index]).collect();
            question.add(&format!("quartile {}", quartile + 1), &range, mean.estimate_mean());
        }
        let question = output
            .add_question("n_tissues", "Tissues that share a tissue's signal: in a GWAS, less not");
        for (name, columns) in groups.names.iter().zip(&tissue_counts) {
            question.add(name, "", columns.fit_slope());
        }
        Ok(())
    }
}
