//! `ems explain`: the factors of each pair's score, and the motifs that its variant changes.

use std::collections::BTreeSet;
use std::path::Path;

use locuskit_annotations::{GenePairing, scan_pairs};
use locuskit_downstream::ems_tables::{ExplanationWriter, PairExplanation};
use locuskit_io::columns::ColumnMap;
use locuskit_io::{Tally, read_header_build};
use locuskit_results::ResultsDir;
use locuskit_runtime::RunLog;
use locuskit_runtime::ordered::map_all;

use super::priors::{EmsPrior, ModelFile};
use super::score::resolve_pair;
use crate::{Error, JobOutput, Result};

/// What was explained.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ExplanationSummary {
    /// The model's tissue.
    pub tissue: String,
    /// The number of pairs.
    pub pairs: usize,
}

/// Writes `explanations.tsv` for the variants, or the pairs, of the table `path`.
pub fn explain(
    path: &Path,
    columns: &ColumnMap,
    pairing: GenePairing,
    model: &ModelFile,
    out: &Path,
) -> Result<JobOutput<ExplanationSummary>> {
    let (out, mut log) = (ResultsDir::create(out, "ems explain")?, RunLog::default());
    let prior = EmsPrior::load(model, &mut log)?;
    let (tissue, scorer) = prior.get_only_tissue()?;
    log.record_input(path, &Tally::default())?;
    log.record_build(path, read_header_build(path)?)?;
    let (mut writer, mut chroms, mut pairs) =
        (ExplanationWriter::create(&out)?, BTreeSet::new(), 0);
    let dropped = scan_pairs(path, columns, &prior.genes, pairing, |chunk| {
        prior.check_chunk(path, &chunk, &mut chroms, &mut log)?;
        let explanations = map_all(&chunk.pairs, |&pair| {
            let target = resolve_pair(&prior.genes, &chunk, pair).target;
            PairExplanation::new(scorer, &prior.motifs, target, &chunk.variants[pair.variant])
        });
        for (pair, explanation) in chunk.pairs.iter().zip(explanations) {
            let gene = pair.gene.map_or("NA", |gene| &prior.genes[gene].id);
            writer.write(gene, tissue, &explanation?)?;
        }
        pairs += chunk.pairs.len();
        Ok::<_, Error>(())
    })?;
    prior.check_coverage(&chroms, &mut log)?;
    writer.finish()?;
    let summary = ExplanationSummary { tissue: tissue.clone(), pairs };
    log.record_dropped(path, &dropped);
    log.set("model", model);
    log.set("summary", &summary);
    JobOutput::commit(summary, log, out)
}
