//! Fine-mapped variants in regulatory elements (Arvanitis et al. 2022, Figure 3C).

use std::path::PathBuf;

use locuskit_analysis::stats::{Counts, run_sign_test};
use locuskit_annotations::{AnnotationSources, GeneModels};
use locuskit_core_types::{Variant, normalize_gene_id};
use locuskit_features::Kind;
use locuskit_io::serialize_paths;
use rustc_hash::FxHashMap;

use crate::inputs::{SignalCollection, read_leads};
use crate::{Analysis, AnalysisOutput, Error, FitInputs, Result};

/// Whether each gene's top fine-mapped variant is in an element more often than its eQTL with the
/// smallest p-value. A track that names a tissue applies only to that tissue.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Elements {
    /// Joint fits or credible sets.
    pub results: FitInputs,
    /// A project file, or tables of the eQTLs' statistics.
    #[serde(serialize_with = "serialize_paths")]
    pub leads: Vec<PathBuf>,
    /// The tracks. With gene models, only protein-coding genes count.
    pub sources: AnnotationSources,
}

impl Analysis for Elements {
    const NAME: &str = "elements";

    fn analyze(&self, output: &mut AnalysisOutput) -> Result<()> {
        // A chain's joint fit has a prior that was learned from the tracks, so testing it would be
        // circular.
        let paths = self.results.resolve_paths("finemap")?;
        let results = FitInputs { paths, ..self.results.clone() };
        let signals = SignalCollection::read(&results, &mut output.log)?;
        results.warn_of_prior("finemap", &mut output.log)?;
        let (names, tissues) = (&signals.studies.names, signals.studies.require_tissues(1)?);
        let models = GeneModels::read(self.sources.genes.as_deref(), &mut output.log)?;
        let tracks = self.sources.load_annotator(&mut output.log)?;
        let leads = read_leads(&self.leads, &mut output.log)?;
        // If each side has one study, they are matched whatever their names.
        let is_single_study =
            tissues.len() == 1 && leads.iter().all(|lead| lead.study == leads[0].study);
        let (mut studies, mut lead_variants) = (FxHashMap::default(), FxHashMap::default());
        for lead in &leads {
            let study =
                *studies.entry(&lead.study).or_insert_with(|| names.find_similar(&lead.study));
            let study = if is_single_study { Some(tissues[0]) } else { study };
            lead_variants
                .extend(study.map(|study| ((study, normalize_gene_id(&lead.gene)), &lead.variant)));
        }

        let mut table =
            output.create_table("variants.tsv", "locus study top_variant lead_variant")?;
        // For each tissue, each gene's top variant and then its lead.
        let mut variants: Vec<Vec<&Variant>> = vec![Vec::new(); names.len()];
        for gene in signals.genes.iter().filter(|gene| !models.is_noncoding(&gene.id)) {
            for active in signals.list_active_tissues(gene) {
                let (top, lead) = (
                    &signals.leads[active.leads[0]],
                    lead_variants.get(&(active.study, normalize_gene_id(&gene.id))),
                );
                if let Some(&lead) = lead.filter(|lead| lead.has_position() && top.has_position()) {
                    table.row(&[&gene.id, &&names[active.study], &top.label(), &lead.label()])?;
                    variants[active.study].extend([top, lead]);
                }
            }
        }
        table.finish()?;
        if variants.iter().all(Vec::is_empty) {
            return Err(Error::NoMatchedLeads { studies: names.to_list() });
        }

        let features = tracks.features();
        let find_track_tissue =
            |index: usize| features[index].tissue.as_ref().map(|tissue| names.find_similar(tissue));
        let binary = (0..features.len()).filter(|&index| features[index].kind == Kind::Binary);
        let binary: Vec<_> = binary.map(|index| (index, find_track_tissue(index))).collect();
        if binary.iter().all(|(_, tissue)| *tissue == Some(None)) {
            return Err(Error::NoApplicableTracks { studies: names.to_list() });
        }
        for study in tissues.into_iter().filter(|&study| !variants[study].is_empty()) {
            let applicable = binary
                .iter()
                .filter(|(_, tissue)| tissue.is_none_or(|track_study| track_study == Some(study)));
            let subset = tracks.select_columns(&Vec::from_iter(applicable.map(|track| track.0)));
            let values = subset.annotate(&variants[study])?;
            for (feature, column) in subset.features().iter().zip(values.columns()) {
                // By whether the top variant is inside, and then whether the lead is.
                let mut cells = [[0; 2]; 2];
                for pair in column.exact_chunks(2).into_iter().filter(|pair| !pair.sum().is_nan()) {
                    cells[usize::from(pair[0] > 0.0)][usize::from(pair[1] > 0.0)] += 1;
                }
                let [[neither, lead], [top, both]] = cells;
                let n = neither + lead + top + both;
                let counts = Counts::independent([(top + both, n), (lead + both, n)]);
                output
                    .add_question("elements", "Top variants in an element, against lead eQTLs")
                    .add(&names[study], &feature.name, counts.odds_ratio().filter(|_| neither < n));
                output
                    .add_question(
                        "paired",
                        "Genes at which only the top variant is inside, of those with just one",
                    )
                    .add(&names[study], &feature.name, run_sign_test(top, lead));
            }
        }
        Ok(())
    }
}
