//! Gathers examples from every locus, and fits one study's model at a time.

use indexmap::IndexMap;
use locuskit_annotations::{AnnotationSources, Annotations, find_declared_build};
use locuskit_core_types::{GenomeBuild, Locus, Variant};
use locuskit_ems::{
    EmsParams, Example, Folds, ForestHyperparameters, Model, PublishedParams, TissueModel,
};
use locuskit_io::spool::{ByteRange, Spool};
use locuskit_results::{Journal, ResultsDir};
use locuskit_runtime::progress::Progress;
use locuskit_runtime::{Fingerprint, RunLog};
use serde::{Deserialize, Serialize};

use super::annotation_check::check_annotations;
use super::inputs::LabelledFits;
use super::is_fitted_qtl;
use super::tissue::{TissueFits, create_example, fit_distance_model};
use crate::error::EmsStepError;
use crate::fits::FitSource;
use crate::{Error, Result};

/// The number of negatives that the published recipe samples.
const NEGATIVE_COUNT: usize = 10_000;

/// The settings of training.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Settings {
    /// The seed of all random choices.
    pub seed: u64,
    /// The number of folds of the genome, where they are not its chromosomes.
    pub folds: usize,
    /// The genome build, if no input shows it.
    pub build: Option<String>,
    /// The studies to train; every QTL study if empty.
    pub studies: Vec<String>,
    /// The settings of the published recipe; `None` selects the default recipe.
    pub published: Option<PublishedParams>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 1, folds: 5, build: None, studies: Vec::new(), published: None }
    }
}

/// The result of training on all loci. A journal stores it, so its field order and types are fixed.
#[derive(Serialize, Deserialize)]
pub(crate) struct TrainedModel {
    pub(super) model: Model,
    /// For each study, the baseline that uses only distance.
    pub(super) distance_models: Vec<TissueModel>,
    /// For each study, the published recipe's hyperparameters.
    pub(super) tuned: Vec<Option<ForestHyperparameters>>,
    /// The messages of the warnings about the annotations.
    pub(super) warnings: Vec<String>,
}

/// The annotations and the settings of training.
pub(crate) struct EmsTrainer {
    pub(super) annotations: Annotations,
    pub(super) settings: Settings,
    pub(super) log: RunLog,
    fingerprint: Fingerprint,
}

/// For each study's name, the byte ranges of its examples in temporary storage.
type SpooledExamples = IndexMap<String, Vec<ByteRange>>;

impl EmsTrainer {
    pub fn load(sources: &AnnotationSources, settings: &Settings) -> Result<Self> {
        let mut log = RunLog::default();
        log.set("sources", sources);
        let annotations = Annotations::load(sources)?;
        annotations.record_inputs(&mut log)?;
        let fingerprint = log.fingerprint((annotations.annotator.features(), settings));
        Ok(Self { annotations, settings: settings.clone(), log, fingerprint })
    }

    /// Adds the genome build of the data in `log`, which the annotations must have.
    pub fn with_build_of(mut self, log: &RunLog) -> Result<Self> {
        self.log.record_builds_of(log)?;
        Ok(self)
    }

    pub(super) fn compute_fingerprint(&self, fits: &impl FitSource) -> Fingerprint {
        Fingerprint::new((&self.fingerprint, fits.fingerprint()))
    }

    /// Trains the model, unless a journal has it; `None` for a shard that was not given it. Without
    /// a QTL study, the model is empty. The published recipe needs the same fits as `labelled`.
    pub fn train(
        &self,
        fits: &impl FitSource,
        labelled: Option<&LabelledFits>,
        out: &ResultsDir,
    ) -> Result<Option<TrainedModel>> {
        let pooled = out.journal("ems-learned", self.compute_fingerprint(fits))?;
        let trained = match pooled.get(0)? {
            Some(trained) => trained,
            None if out.division().shard.is_some() => return Ok(None),
            None => self.train_studies(fits, labelled, out)?,
        };
        pooled.put(0, &trained)?;
        Ok(Some(trained))
    }

    fn train_studies(
        &self,
        fits: &impl FitSource,
        labelled: Option<&LabelledFits>,
        out: &ResultsDir,
    ) -> Result<TrainedModel> {
        let (Self { annotations, settings, .. }, spool) = (self, out.spool());
        let (loci, studies) = self.gather_examples(fits, &spool)?;
        if let Some(name) = settings.studies.iter().find(|name| !studies.contains_key(*name)) {
            return Err(EmsStepError::UnknownStudy { name: name.clone() }.into());
        }
        let mut declared = None;
        fits.scan_catalogue(&mut |chunk| {
            declared = declared.or(chunk.first().map(|_| find_declared_build(chunk)));
            Ok(())
        })?;
        let declared = declared.flatten();
        let shown = self.log.find_build().map(GenomeBuild::as_str);
        let build = settings.build.clone().or(declared.or(shown).map(String::from));
        let mut model = Model { build, tissues: Vec::new() };
        for build in declared.into_iter().chain(shown) {
            model.check_build(build)?;
        }
        let warnings = check_annotations(annotations, &loci, fits)?;

        let journal = out.journal("ems-studies", self.compute_fingerprint(fits))?;
        let progress = Progress::start("Training the EMS", studies.len());
        let (mut distance_models, mut tuned) = (Vec::new(), Vec::new());
        for (number, (name, ranges)) in studies.into_iter().enumerate() {
            let (study_model, distance_model, study_tuned) = journal.get_or(number, || {
                let examples = ranges.iter().map(|&range| spool.get(range));
                let examples: Vec<Example> = examples.collect::<Result<_, _>>()?;
                let (model, tuned) = self.fit_study(&name, &examples, labelled)?;
                let distance_model = fit_distance_model(&examples, model.folds())?;
                Ok::<_, Error>((model, distance_model, tuned))
            })?;
            model.tissues.push((name, study_model));
            distance_models.push(distance_model);
            tuned.push(study_tuned);
            progress.advance(1);
        }
        let warnings = warnings.iter().map(ToString::to_string).collect();
        Ok(TrainedModel { model, distance_models, tuned, warnings })
    }

    /// The loci at which a QTL study was fitted, and the examples of the studies to train.
    fn gather_examples(
        &self,
        fits: &impl FitSource,
        spool: &Spool,
    ) -> Result<(Vec<Locus>, SpooledExamples)> {
        let (requested, genes) = (&self.settings.studies, &self.annotations.genes);
        let gather = |catalogue: &[Variant], number| {
            let mut records = fits.read_records(number)?;
            records.retain(is_fitted_qtl);
            let examples = (records.iter())
                .filter(|record| requested.is_empty() || requested.contains(&record.study))
                .map(|record| (record.study.clone(), create_example(record, catalogue, genes)));
            Ok((records.first().map(|record| record.locus.clone()), Vec::from_iter(examples)))
        };
        let (mut loci, mut studies) = (Vec::new(), SpooledExamples::new());
        fits.map_loci(
            "Gathering examples",
            &Journal::default(),
            gather,
            |_, _, (locus, examples)| {
                loci.extend(locus);
                for (name, example) in examples {
                    let range = example.map(|example| spool.put(&example)).transpose()?;
                    studies.entry(name).or_default().extend(range);
                }
                Ok(())
            },
        )?;
        Ok((loci, studies))
    }

    /// One study's model and, under the published recipe, its hyperparameters.
    fn fit_study(
        &self,
        name: &str,
        examples: &[Example],
        labelled: Option<&LabelledFits>,
    ) -> Result<(TissueModel, Option<ForestHyperparameters>)> {
        let Settings { seed, folds, published, .. } = self.settings;
        let Annotations { genes, annotator, .. } = &self.annotations;
        let spans = || examples.iter().map(Example::span);
        let blocks = Folds::contiguous(spans(), folds)?;
        let Some(params) = published else {
            return Ok((EmsParams::default().seed(seed).fit(examples, &blocks, annotator)?, None));
        };
        let labelled = labelled.filter(|labelled| labelled.second_method.is_some());
        let labelled = labelled.ok_or(EmsStepError::MissingSecondMethod)?;
        // A single chromosome cannot be held out, so it is divided into blocks.
        let chromosomes = Folds::by_chromosome(spans().map(|span| &span.chrom));
        let folds = if chromosomes.count() > 1 { chromosomes } else { blocks };
        let tissue = TissueFits::group(labelled, genes).into_iter().find(|t| t.name == name);
        let labels = tissue.expect("`labelled` has the fits").sample_labels(NEGATIVE_COUNT, seed);
        match params.seed(seed).fit(&labels, &folds, annotator) {
            Ok((model, tuned)) => Ok((model, Some(tuned))),
            Err(source) if labels.negatives().len() < labels.positives().len() => {
                Err(EmsStepError::TooFewNegatives { study: name.into(), source }.into())
            }
            Err(source) => Err(Error::in_study(name, source)),
        }
    }
}
