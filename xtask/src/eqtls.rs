//! Real eQTLs as the EMS takes them.

use std::io::{BufRead, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use locuskit_annotations::{AnnotationSources, Annotations, GeneModels};
use locuskit_core_types::{Chrom, Locus, Posterior, Variant};
use locuskit_ems::evaluate::compute_gain;
use locuskit_ems::{EmsParams, Example, Folds, Scorer};
use locuskit_features::{Annotator, Target};
use locuskit_io::finemapping::{PipLocus, read_pips};
use locuskit_results::{FineMapped, Status};
use rayon::prelude::*;

use crate::context::Context;

pub const GENCODE_V19: &str = "data/genomewide/gencode.v19.collapsed.gtf.gz";
pub const GENCODE_V26: &str = "data/genomewide/gencode.v26.collapsed.gtf.gz";
pub const GTEX_LABELS: &str = "data/genomewide/gtex_v8.labels.tsv.gz";
pub const REPORTER_QTLS: &str = "data/truth/sure_raqtl.k562.tsv.gz";
/// GM12878's tracks, on hg19.
pub const GENOME_TRACKS: &str = "data/genomewide/tracks/*";

/// One gene's variants, fine-mapped under a uniform prior.
pub struct EqtlLocus {
    pub target: Target,
    pub variants: Vec<Variant>,
    pub posterior: Posterior,
}

impl EqtlLocus {
    pub fn create_example(&self) -> Option<Example> {
        Example::new(self.target, &self.variants, &self.posterior)
    }

    /// Each credible set's gain under the prior `weights`.
    pub fn compute_gains(&self, weights: &[f64]) -> Vec<f64> {
        self.posterior.signals().map(|(effect, _)| compute_gain(&effect.alpha, weights)).collect()
    }

    pub fn compute_weights(&self, scorer: &Scorer) -> Result<Vec<f64>> {
        let scores = scorer.score_locus(self.target, &self.variants)?;
        Ok(scores.iter().map(|score| score.normalized).collect())
    }
}

/// The loci of a results directory of `finemap`.
pub fn read_fitted_loci(directory: &Path, genes: &GeneModels) -> Result<Vec<EqtlLocus>> {
    let FineMapped { catalogue, records } = FineMapped::read(directory)?;
    let loci =
        records.iter().filter(|record| record.status == Status::Ok).map(|record| EqtlLocus {
            target: genes.resolve_target(&record.locus),
            variants: record
                .tested_variants()
                .iter()
                .map(|&j| catalogue[j as usize].clone())
                .collect(),
            posterior: record.posterior(),
        });
    Ok(loci.collect())
}

/// GTEx's labelled pairs, by gene.
pub fn read_gtex_labels(context: &Context) -> Result<Vec<PipLocus>> {
    Ok(read_pips(&context.shared_path(GTEX_LABELS), &Default::default())?.loci)
}

/// The target of a labelled gene; `None` unless one gene of that symbol is on its chromosome.
pub fn find_labelled_target(locus: &PipLocus, genes: &GeneModels) -> Option<Target> {
    let chrom: &Chrom = &locus.variants.first()?.chrom;
    let gene = genes.find_by_locus(&Locus { id: locus.locus.clone(), ..Locus::default() })?;
    (genes.find_all_indices(&locus.locus).count() == 1 && gene.region.chrom == *chrom)
        .then(|| gene.to_target())
}

/// Gene models and track patterns of the real data.
pub fn create_sources(
    context: &Context,
    genes: &str,
    tracks: &[&str],
) -> Result<AnnotationSources> {
    let mut sources = AnnotationSources::from_paths(Some(&context.shared_path(genes)), &[""; 0]);
    for pattern in tracks {
        let spec = locuskit_annotations::TrackSpec { path: pattern.into(), ..Default::default() };
        sources.add_tracks(&context.shared_directory, &spec)?;
    }
    Ok(sources)
}

pub fn load_annotations(context: &Context, genes: &str, tracks: &[&str]) -> Result<Annotations> {
    Ok(Annotations::load(&create_sources(context, genes, tracks)?)?)
}

/// The default recipe on five folds.
pub fn train_scorer(examples: &[Example], annotator: &Annotator) -> Result<Scorer> {
    let folds = Folds::contiguous(examples.iter().map(Example::span), 5)?;
    Ok(Scorer::new(EmsParams::default().seed(1).fit(examples, &folds, annotator)?, annotator)?)
}

/// Each credible set's gain under `scorer`.
pub fn compute_set_gains(loci: &[EqtlLocus], scorer: &Scorer) -> Result<Vec<f64>> {
    let with_sets = loci.par_iter().filter(|locus| locus.posterior.signals().next().is_some());
    let gains = with_sets.map(|locus| Ok(locus.compute_gains(&locus.compute_weights(scorer)?)));
    Ok(gains.collect::<Result<Vec<_>>>()?.concat())
}

/// Writes GEUVADIS's genome-wide Bayes factors as a table of PIPs with one signal a gene, whose
/// credible set has 95% coverage.
pub fn write_geuvadis_pips(context: &Context) -> Result<PathBuf> {
    let mut rows = Vec::new();
    let source = context.shared_path("data/genomewide/geuvadis.log10_bf.txt.gz");
    for line in locuskit_io::input::open(&source)?.lines() {
        let line = line?;
        let fields: Option<[&str; 3]> = Vec::from_iter(line.split_whitespace()).try_into().ok();
        let [site, gene, log10_bf] = fields.with_context(|| format!("unexpected line {line:?}"))?;
        rows.push((gene.to_owned(), site.replace('.', ":"), log10_bf.parse::<f64>()?));
    }
    let path = context.temp_path("geuvadis.tsv");
    let mut table = BufWriter::new(std::fs::File::create(&path)?);
    writeln!(table, "locus\tvariant_id\tpip\tcs")?;
    for rows in rows.chunk_by_mut(|a, b| a.0 == b.0) {
        rows.sort_by(|a, b| b.2.total_cmp(&a.2));
        let weights = Vec::from_iter(rows.iter().map(|row| 10.0_f64.powf(row.2 - rows[0].2)));
        let (total, mut coverage) = (weights.iter().sum::<f64>(), 0.0);
        for ((gene, site, _), weight) in rows.iter().zip(weights) {
            let (pip, set) = (weight / total, if coverage < 0.95 { 1 } else { -1 });
            writeln!(table, "{gene}\t{site}\t{pip:.6e}\t{set}")?;
            coverage += pip;
        }
    }
    table.flush()?;
    Ok(path)
}
