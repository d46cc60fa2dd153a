//! Primary against secondary signals.

use std::path::PathBuf;

use locuskit_analysis::stats::{Counts, Regression};
use locuskit_annotations::GeneModels;
use locuskit_io::serialize_paths;

use crate::inputs::SignalCollection;
use crate::{Analysis, AnalysisOutput, FitInputs, Result};

/// Whether a tissue's weaker signals are more often specific to it than its strongest, are shared
/// less widely, and lie further from the gene.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Primary {
    /// Joint fits or credible sets.
    pub results: FitInputs,
    /// Gene models, for start sites that the results lack.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
}

/// One tissue's active signals.
#[derive(Clone, Default)]
struct TissueSignals {
    genes: Vec<u32>,
    is_secondary: Vec<f64>,
    tissue_counts: Vec<f64>,
    log_distances: Vec<f64>,
    /// The signals that no other tissue has, among the secondary and among the primary.
    specific: Counts,
}

impl Analysis for Primary {
    const NAME: &str = "primary";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        let signals = SignalCollection::read(&self.results, &mut output.log)?;
        self.results.warn_of_prior("cafeh", &mut output.log)?;
        let models = GeneModels::read(self.genes.as_deref(), &mut output.log)?;
        let (names, tissues) = (&signals.studies.names, signals.studies.require_tissues(1)?);
        let mut table =
            output.create_table("signals.tsv", "locus study signal rank n_tissues tss_distance")?;
        let mut by_study = vec![TissueSignals::default(); names.len()];
        for (gene, gene_index) in signals.genes.iter().zip(0..) {
            let active_studies = signals.list_active_tissues(gene);
            let (tissue_counts, tss) = (
                gene.count_active_studies(&active_studies),
                gene.tss.or_else(|| models.find_tss(&gene.id)),
            );
            for active in &active_studies {
                let (tissue, mut counts) = (&mut by_study[active.study], [(0, 0); 2]);
                for ((&signal, &lead), rank) in
                    active.signals.iter().zip(&active.leads).zip(1_u32..)
                {
                    let (lead, tissue_count) = (&signals.leads[lead], tissue_counts[signal]);
                    let distance =
                        tss.filter(|_| lead.has_position()).map(|tss| tss.abs_diff(lead.pos));
                    table.row(&[
                        &gene.id,
                        &&names[active.study],
                        &(signal + 1),
                        &rank,
                        &tissue_count,
                        &distance,
                    ])?;
                    tissue.genes.push(gene_index);
                    tissue.is_secondary.push((rank > 1).into());
                    tissue.tissue_counts.push(tissue_count as f64);
                    tissue
                        .log_distances
                        .push(distance.map_or(f64::NAN, |d| (f64::from(d) + 1.0).log10()));
                    let (specific_count, total) = &mut counts[usize::from(rank == 1)];
                    (*specific_count, *total) =
                        (*specific_count + u64::from(tissue_count == 1), *total + 1);
                }
                tissue.specific.add_cluster(counts);
            }
        }
        table.finish()?;

        for &study in &tissues {
            let (name, tissue) = (&names[study], &by_study[study]);
            let predictors = &[&tissue.is_secondary[..]];
            let slope = |y| {
                Regression { y, predictors, groups: &tissue.genes, n_absorbed_covariates: 0 }
                    .estimate_first_slope()
            };
            if tissues.len() > 1 {
                output
                    .add_question(
                        "specific",
                        "Being specific to the tissue, secondary against primary signals",
                    )
                    .add(name, "", tissue.specific.odds_ratio());
                output
                    .add_question(
                        "n_tissues",
                        "Tissues that share a signal, secondary less primary",
                    )
                    .add(name, "", slope(&tissue.tissue_counts));
            }
            output
                .add_question(
                    "tss_distance",
                    "log10 distance to the start site, secondary less primary",
                )
                .add(name, "", slope(&tissue.log_distances));
        }
        Ok(())
    }
}
