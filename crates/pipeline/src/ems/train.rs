//! `ems train`: a model for each QTL study, and the held-out scores of its credible sets' loci.

use std::path::Path;

use locuskit_annotations::AnnotationSources;
use locuskit_core_types::stored::Stored;
use locuskit_downstream::ems_tables::write_importance;
use locuskit_ems::evaluate::Gain;
use locuskit_ems::{Folds, ForestHyperparameters, Recipe, Scorer};
use locuskit_features::Annotator;
use locuskit_io::InFile;
use locuskit_results::ResultsDir;
use serde::Serialize;

use super::held_out::write_scores;
use super::inputs::{FitInputs, LabelledFits};
use super::priors::EmsPrior;
use super::trainer::{EmsTrainer, Settings, TrainedModel};
use crate::error::EmsStepError;
use crate::fits::published::check_uniform_directory;
use crate::fits::{FitSource, InMemoryFits, StoredFits};
use crate::prior::MODEL_FILE;
use crate::warning::JobWarning;
use crate::{Error, JobOutput, Result};

/// The summary of one study's model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrainedStudy {
    /// The study.
    pub study: String,
    /// The recipe.
    pub recipe: Recipe,
    /// The number of its credible sets.
    pub sets: usize,
    /// The number of folds of the genome.
    pub folds: usize,
    /// The number of folds whose prior is flat, because the other folds had too few signals.
    pub flat_folds: usize,
    /// The number of folds whose prior is the built-in one, because the other folds' signals did not
    /// improve on it.
    pub builtin_folds: usize,
    /// The largest number of features in any fold's predictor.
    pub features: usize,
    /// The prior's gain on held-out sets.
    pub gain: Gain,
    /// The published recipe's hyperparameters.
    pub tuned: Option<ForestHyperparameters>,
}

/// Trains on results directories or published tables, into the directory `out`.
pub fn train(
    inputs: &FitInputs,
    sources: &AnnotationSources,
    settings: &Settings,
    out: &Path,
) -> Result<JobOutput<Vec<TrainedStudy>>> {
    // The settings are validated before any file is read.
    Folds::contiguous([], settings.folds)?;
    if let Some(params) = &settings.published {
        params.check()?;
    }
    let out = ResultsDir::create(out, "ems train")?;
    let mut trainer = EmsTrainer::load(sources, settings)?;
    trainer.log.set("negative_pip", inputs.negative_pip);
    if let ([path], None, None) = (&inputs.results[..], &inputs.variants, settings.published)
        && check_uniform_directory(path, &mut trainer.log)?
    {
        return trainer.train_and_write(&StoredFits::open(path, &[], &out)?, None, out);
    }
    let labelled = LabelledFits::read(inputs, &trainer.annotations.genes, &mut trainer.log)?;
    let fingerprint =
        trainer.log.fingerprint((&inputs.columns, inputs.window, inputs.negative_pip));
    let fits = InMemoryFits { results: &labelled.results, fingerprint, shard: None };
    trainer.train_and_write(&fits, Some(&labelled), out)
}

impl EmsTrainer {
    fn train_and_write(
        self,
        fits: &impl FitSource,
        labelled: Option<&LabelledFits>,
        out: ResultsDir,
    ) -> Result<JobOutput<Vec<TrainedStudy>>> {
        let trained = self.train(fits, labelled, &out)?.filter(|t| !t.model.tissues.is_empty());
        Ok(self.write(trained.ok_or(EmsStepError::NoQtlStudy)?, fits, out)?.0)
    }

    /// Writes `model.ems`, `scores.parquet`, `explanations.tsv`, and tables like those of `ems evaluate`.
    pub(crate) fn write(
        self,
        trained: TrainedModel,
        fits: &impl FitSource,
        out: ResultsDir,
    ) -> Result<(JobOutput<Vec<TrainedStudy>>, EmsPrior)> {
        let TrainedModel { model, distance_models, tuned, warnings } = trained;
        let fingerprint = self.compute_fingerprint(fits);
        let Self { annotations, settings, mut log, .. } = self;
        for message in warnings {
            log.warn(JobWarning::Training { message });
        }
        let path = out.file(MODEL_FILE);
        std::fs::write(&path, model.to_bytes().map_err(Error::new)?).in_file(&path)?;
        log.set("settings", settings);
        log.set("build", &model.build);
        let prior = EmsPrior::new(model, &annotations, fingerprint.clone())?;
        let baselines = distance_models.into_iter().map(|m| Scorer::new(m, &Annotator::default()));
        let baselines = baselines.collect::<Result<Vec<_>, _>>()?;
        let gains = write_scores(&prior, &baselines, fits, fingerprint, &out)?;

        let mut studies = Vec::new();
        for (index, (name, scorer)) in prior.scorers.iter().enumerate() {
            let (model, gains) = (scorer.model(), &gains[index]);
            studies.push(TrainedStudy {
                study: name.clone(),
                recipe: model.recipe(),
                sets: gains.ems.len(),
                folds: model.folds().count(),
                flat_folds: model.n_flat_folds(),
                builtin_folds: model.n_builtin_folds(),
                features: model.features().map(<[_]>::len).max().unwrap_or(0),
                gain: Gain::new(&gains.ems, &gains.distance),
                tuned: tuned[index],
            });
        }
        log.set("summary", &studies);
        write_importance(&prior.scorers, &out)?;
        Ok((JobOutput::commit(studies, log, out)?, prior))
    }
}
