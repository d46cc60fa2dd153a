//! Genes whose regulation is widely or rarely shared (Arvanitis et al. 2022, Figure 4).

use std::path::{Path, PathBuf};

use locuskit_analysis::stats::Moments;
use locuskit_annotations::GeneModels;
use locuskit_io::serialize_paths;

use crate::inputs::{GeneNameIndex, GeneSignals, NameInterner, SignalCollection, user_table};
use crate::{AnalysisOutput, AnalysisWarning, Error, FitInputs, InvalidRow, Result};

/// The paper's thresholds, as fractions of its 49 tissues.
const MIN_TISSUES_FRACTION: f64 = 20.0 / 49.0;
const POORLY_BELOW_FRACTION: f64 = 10.0 / 49.0;

/// The parameters of the classification of genes.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct GeneClasses {
    /// Joint fits, credible sets, or one table of `gene` and `class`.
    pub results: FitInputs,
    /// Gene models, for symbols and to exclude non-coding genes.
    #[serde(serialize_with = "serialize_paths")]
    pub genes: Option<PathBuf>,
    /// A gene needs a signal in this many tissues, and is highly colocalizing if as many have the
    /// same top signal. By default 20 of every 49, and at least 2.
    pub min_tissues: Option<usize>,
    /// It is poorly colocalizing if fewer than this many do. By default 10 of every 49, and at least 2.
    pub poorly_below: Option<usize>,
}

/// The background genes and their classes.
pub struct ClassifiedGenes {
    pub names: NameInterner,
    /// Each gene's class, if it has one.
    pub classes: Vec<Option<usize>>,
    /// The mean |z| of each gene's top signals; NaN where unknown.
    pub strengths: Vec<f64>,
    pub index: GeneNameIndex,
    first_gene: String,
}

impl GeneClasses {
    /// Classifies the genes, and writes `genes.tsv`.
    pub(super) fn classify(&self, output: &mut AnalysisOutput) -> Result<ClassifiedGenes> {
        let models = GeneModels::read(self.genes.as_deref(), &mut output.log)?;
        let mut names = NameInterner::default();
        let genes = match &self.results.paths[..] {
            [path] if user_table::has_columns(path, &[user_table::GENE, "class"]) => {
                read_classes(path, &mut names, output)?
            }
            _ => self.classify_by_sharing(&models, &mut names, output)?,
        };
        let Some(first) = genes.first() else {
            return Err(Error::NoBackgroundGenes);
        };
        for (class, name) in names.iter().enumerate() {
            if genes.iter().all(|entry| entry.class != Some(class)) {
                output.log.warn(AnalysisWarning::EmptyClass { class: name.into() });
            }
        }
        Ok(ClassifiedGenes {
            names,
            classes: genes.iter().map(|entry| entry.class).collect(),
            strengths: genes.iter().map(|entry| entry.strength).collect(),
            index: GeneNameIndex::new(genes.iter().map(|entry| &entry.gene), &models),
            first_gene: first.gene.id.clone(),
        })
    }

    fn classify_by_sharing(
        &self,
        models: &GeneModels,
        names: &mut NameInterner,
        output: &mut AnalysisOutput,
    ) -> Result<Vec<ClassifiedGene>> {
        let signals = SignalCollection::read(&self.results, &mut output.log)?;
        let tissue_count = signals.studies.require_tissues(2)?.len();
        let to_tissue_count =
            |share: f64| ((share * tissue_count as f64 - 1e-9).ceil() as usize).max(2);
        let min_tissues = self.min_tissues.unwrap_or(to_tissue_count(MIN_TISSUES_FRACTION));
        let poorly_below =
            self.poorly_below.unwrap_or(to_tissue_count(POORLY_BELOW_FRACTION).min(min_tissues));
        if poorly_below > min_tissues {
            return Err(Error::ClassLimits { poorly_below, min_tissues });
        }
        output.log.set(
            "limits",
            serde_json::json!({ "min_tissues": min_tissues, "poorly_below": poorly_below }),
        );
        let [highly, poorly] = ["highly", "poorly"].map(|name| names.intern(name));
        let mut table = output
            .create_table("genes.tsv", "locus gene n_with_signal n_sharing_top strength class")?;
        let mut genes = Vec::new();
        for gene in signals.genes.iter().filter(|gene| !models.is_noncoding(&gene.id)) {
            let mut active_studies = signals.list_active_tissues(gene);
            if active_studies.len() >= min_tissues.max(1) {
                for active in &mut active_studies {
                    active.signals.truncate(1);
                }
                let max_sharing_count =
                    gene.count_active_studies(&active_studies).into_iter().max().unwrap_or(0);
                let class = (max_sharing_count >= min_tissues)
                    .then_some(highly)
                    .or((max_sharing_count < poorly_below).then_some(poorly));
                let strength =
                    active_studies.iter().map(|c| c.strength).collect::<Moments>().mean();
                let name = class.map(|class| &names[class]);
                table.row(&[
                    &gene.id,
                    &gene.symbol,
                    &active_studies.len(),
                    &max_sharing_count,
                    &strength,
                    &name,
                ])?;
                genes.push(ClassifiedGene {
                    gene: GeneSignals::without_signals(&gene.id, gene.symbol.clone()),
                    class,
                    strength,
                });
            }
        }
        table.finish()?;
        Ok(genes)
    }
}

/// One background gene.
struct ClassifiedGene {
    gene: GeneSignals,
    class: Option<usize>,
    strength: f64,
}

fn read_classes(
    path: &Path,
    names: &mut NameInterner,
    output: &mut AnalysisOutput,
) -> Result<Vec<ClassifiedGene>> {
    let (mut genes, mut seen) = (Vec::new(), NameInterner::default());
    let columns = ([user_table::GENE, "?gene symbol", "?class"], ["?strength"]);
    user_table::scan(path, columns, &mut output.log, |[id, symbol, class], [strength]| {
        if seen.intern(id) < genes.len() {
            return Err(InvalidRow::DuplicateGene { gene: id.into() });
        }
        let class = (!class.is_empty()).then(|| names.intern(class));
        let gene = GeneSignals::without_signals(id, (!symbol.is_empty()).then(|| symbol.into()));
        genes.push(ClassifiedGene { gene, class, strength });
        Ok(())
    })?;
    Ok(genes)
}

impl ClassifiedGenes {
    /// The error for a file that names none of the genes.
    pub fn create_unmatched_error(&self, path: &Path) -> Error {
        Error::UnmatchedGenes { path: path.into(), example: self.first_gene.clone() }
    }
}
