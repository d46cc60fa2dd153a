//! `ems score`: any number of pairs, streamed into the published layout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locuskit_annotations::{GeneModels, GenePairing, PairChunk, PairIndices, scan_pairs};
use locuskit_core_types::Chrom;
use locuskit_downstream::ems_tables::{ScoreFormat, ScoreWriter};
use locuskit_ems::{Scorer, VariantGenePair};
use locuskit_io::columns::ColumnMap;
use locuskit_io::{Tally, read_header_build, serialize_paths};
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::ordered::map_all;
use locuskit_runtime::{Division, RunLog, Shard};
use serde::{Deserialize, Serialize};

use super::priors::{EmsPrior, ModelFile};
use super::round_score;
use crate::error::EmsStepError;
use crate::prior::PriorSource;
use crate::{JobOutput, Result};

/// The maximum number of chunks scored at once, which bounds the memory for any thread count.
const MAX_PENDING_CHUNKS: usize = 8;

/// The options of scoring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScoreOptions {
    /// Which genes a variant is scored with.
    pub pairing: GenePairing,
    /// Whether to keep only each variant's best pair.
    pub max_over_genes: bool,
    /// How the scores are stored.
    pub format: ScoreFormat,
}

/// What was scored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ScoreSummary {
    /// The model's tissue.
    pub tissue: String,
    /// The pairs that were scored.
    pub pairs: u64,
    /// Those among them that were scored at the constant distance.
    pub without_gene: u64,
    /// The rows that were written.
    pub rows: u64,
}

/// The inputs and options of scoring.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScoreJob {
    /// A table of variants, or of variants and genes.
    #[serde(serialize_with = "serialize_paths")]
    pub pairs: PathBuf,
    /// The columns of that table.
    pub columns: ColumnMap,
    /// The model, which must have one tissue or name one.
    pub model: ModelFile,
    /// The options.
    pub options: ScoreOptions,
}

/// Runs a job into the directory `out`.
pub fn score(job: &ScoreJob, division: &Division, out: &Path) -> Result<JobOutput<ScoreSummary>> {
    let ScoreJob { pairs: path, columns, model, options } = job;
    if options.pairing != GenePairing::ConstantDistance && model.sources.genes.is_none() {
        return Err(EmsStepError::MissingGeneModels.into());
    }
    let out = ResultsDir::for_job(out, "ems score", serde_json::json!({"score": job}), division)?;
    let mut log = RunLog::default();
    let prior = EmsPrior::load(model, &mut log)?;
    let (tissue, scorer) = prior.get_only_tissue()?;
    let best_only = options.max_over_genes || options.pairing == GenePairing::ConstantDistance;
    log.record_input(path, &Tally::default())?;
    log.record_build(path, read_header_build(path)?)?;
    let fingerprint = log.fingerprint((prior.fingerprint(), columns, options.pairing));
    let mut stream = ScoreStream {
        scorer,
        journal: out.journal("ems-score", fingerprint)?,
        shard: division.shard,
        chunk_count: 0,
        summary: ScoreSummary { tissue: tissue.clone(), ..ScoreSummary::default() },
        genes: &prior.genes,
        pending: Vec::new(),
        writer: ScoreWriter::create(&out, options.format, best_only, &prior.genes)?,
    };
    let mut chroms = BTreeSet::<Chrom>::new();
    let dropped = scan_pairs(path, columns, &prior.genes, options.pairing, |chunk| {
        prior.check_chunk(path, &chunk, &mut chroms, &mut log)?;
        stream.add_chunk(chunk)
    })?;
    prior.check_coverage(&chroms, &mut log)?;
    let summary = stream.finish()?;
    log.record_dropped(path, &dropped);
    log.set("model", model);
    log.set("options", options);
    log.set("summary", &summary);
    JobOutput::commit(summary, log, out)
}

/// A pair of `chunk` as a scorer takes it.
pub(super) fn resolve_pair(
    genes: &GeneModels,
    chunk: &PairChunk,
    pair: PairIndices,
) -> VariantGenePair {
    match pair.gene {
        Some(gene) => VariantGenePair { variant: pair.variant, target: genes[gene].to_target() },
        None => VariantGenePair::without_gene(pair.variant, chunk.variants[pair.variant].pos),
    }
}

/// Scores a few chunks at a time, and writes them in order.
struct ScoreStream<'a> {
    scorer: &'a Scorer,
    journal: Journal,
    shard: Option<Shard>,
    genes: &'a GeneModels,
    chunk_count: usize,
    /// Chunks, with their numbers.
    pending: Vec<(usize, PairChunk)>,
    summary: ScoreSummary,
    writer: ScoreWriter<'a>,
}

impl ScoreStream<'_> {
    fn add_chunk(&mut self, chunk: PairChunk) -> Result<()> {
        if Shard::owns_item(self.shard, self.chunk_count) {
            self.summary.pairs += chunk.pairs.len() as u64;
            self.summary.without_gene +=
                chunk.pairs.iter().filter(|pair| pair.gene.is_none()).count() as u64;
            self.pending.push((self.chunk_count, chunk));
        }
        self.chunk_count += 1;
        if self.pending.len() >= rayon::current_num_threads().min(MAX_PENDING_CHUNKS) {
            self.flush()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let score = |(number, chunk): &(usize, PairChunk)| {
            self.journal.get_or(*number, || -> Result<_> {
                let to_pair = |&pair: &PairIndices| resolve_pair(self.genes, chunk, pair);
                let pairs = Vec::from_iter(chunk.pairs.iter().map(to_pair));
                let scores = self.scorer.score(&chunk.variants, &pairs)?.into_iter();
                Ok(scores
                    .map(|s| [s.raw, s.ems, s.normalized].map(round_score))
                    .collect::<Vec<_>>())
            })
        };
        let scores = map_all(&self.pending, score);
        for ((_, chunk), scores) in self.pending.drain(..).zip(scores) {
            self.writer.write(&chunk, &scores?)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<ScoreSummary> {
        self.flush()?;
        Ok(ScoreSummary { rows: self.writer.finish()?, ..self.summary })
    }
}
