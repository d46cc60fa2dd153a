//! A model joined to its annotations: held-out scores for any locus, on demand.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use locuskit_annotations::{
    AnnotationSources, Annotations, GeneModels, MotifScanner, PairChunk, UncoveredChromosomes,
};
use locuskit_core_types::stored::{SIZE_LIMIT, Stored};
use locuskit_core_types::{BuildEvidence, Chrom, Locus, Variant};
use locuskit_ems::{BUILTIN_NAME, Model, Scorer, TissueModel};
use locuskit_features::Annotator;
use locuskit_io::{InFile, Tally, serialize_paths};
use locuskit_results::{Provenance, ResultsReader};
use locuskit_runtime::{Fingerprint, RunLog};

use crate::error::EmsStepError;
use crate::prior::{LookupCounts, MODEL_FILE, PriorSource, PriorWeights};
use crate::warning::JobWarning;
use crate::{Error, Result};

/// A stored model, and what it needs to score.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ModelFile {
    /// The file, the results directory that holds it, or `builtin`.
    #[serde(serialize_with = "serialize_paths")]
    pub path: PathBuf,
    /// The one tissue to use, if not all.
    pub tissue: Option<String>,
    /// The genome build of the input, which must be the model's.
    pub build: Option<String>,
    /// Gene models, and any of the tracks that it was trained on.
    pub sources: AnnotationSources,
}

/// Each QTL study's EMS. No score comes from a predictor that saw its variant's region.
pub(crate) struct EmsPrior {
    pub(super) genes: GeneModels,
    pub(super) motifs: MotifScanner,
    pub(super) scorers: Vec<(String, Scorer)>,
    /// The model without its tissues, which the scorers hold.
    header: Model,
    /// The features that some tissue uses.
    annotator: Annotator,
    fingerprint: Fingerprint,
}

impl EmsPrior {
    pub(super) fn new(
        mut model: Model,
        annotations: &Annotations,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        let used = model.tissues.iter().flat_map(|(_, model)| model.features()).flatten();
        let names = BTreeSet::from_iter(used.map(|feature| &feature.name));
        let annotator = annotations.annotator.filter_features(|f| names.contains(&f.name));
        let tissues = std::mem::take(&mut model.tissues).into_iter();
        let scorers =
            tissues.map(|(name, model)| Ok((name, Scorer::new(model, &annotations.annotator)?)));
        Ok(Self {
            genes: annotations.genes.clone(),
            motifs: annotations.motifs.clone(),
            scorers: scorers.collect::<Result<_>>()?,
            header: model,
            annotator,
            fingerprint,
        })
    }

    pub(super) fn load(file: &ModelFile, log: &mut RunLog) -> Result<Self> {
        let ModelFile { path, tissue, build, sources } = file;
        let is_builtin = path == Path::new(BUILTIN_NAME);
        let path = &if path.is_dir() && !is_builtin { path.join(MODEL_FILE) } else { path.clone() };
        let mut model =
            if is_builtin { Model::builtin().clone() } else { read_model(&file.path, path, log)? };
        if let Some(build) = build {
            model.check_build(build).map_err(|error| Error::in_file(path, error))?;
        }
        let declared = model.build.as_deref().or(build.as_deref());
        log.record_build(path, declared.and_then(BuildEvidence::from_name))?;
        if let Some(tissue) = tissue {
            model.tissue(tissue).map_err(|error| Error::in_file(path, error))?;
            model.tissues.retain(|(name, _)| name == tissue);
        }
        let features = model.tissues.iter().flat_map(|(_, model)| model.features()).flatten();
        let annotations = Annotations::load_for_features(sources, features)?;
        annotations.record_inputs(log)?;
        let prior = Self::new(model, &annotations, log.fingerprint((tissue, sources))).map_err(
            |error| EmsStepError::AnnotationMismatch { path: path.clone(), source: error.into() },
        )?;
        let absent = prior.scorers.iter().flat_map(|(_, scorer)| scorer.absent_features());
        let names = Vec::from_iter(absent.cloned().collect::<BTreeSet<_>>());
        if !names.is_empty() {
            log.set("absent_features", &names);
            log.warn(JobWarning::AbsentFeatures { names });
        }
        Ok(prior)
    }

    /// The one tissue's name and scorer.
    pub(super) fn get_only_tissue(&self) -> Result<&(String, Scorer)> {
        let [only] = &self.scorers[..] else {
            let tissues = self.scorers.iter().map(|(name, _)| name.clone()).collect();
            return Err(EmsStepError::AmbiguousTissue { tissues }.into());
        };
        Ok(only)
    }

    /// Checks the genome build of a chunk of the table `path`, and adds its chromosomes to `chroms`.
    pub(super) fn check_chunk(
        &self,
        path: &Path,
        chunk: &PairChunk,
        chroms: &mut BTreeSet<Chrom>,
        log: &mut RunLog,
    ) -> Result<()> {
        for build in &chunk.declared_builds {
            self.check_build(build).map_err(|error| Error::in_file(path, error))?;
        }
        log.record_build(path, chunk.variants.first().and_then(BuildEvidence::from_variant))?;
        let runs = chunk.variants.chunk_by(|a, b| a.chrom.as_str() == b.chrom.as_str());
        chroms.extend(runs.map(|run| run[0].chrom.clone()));
        Ok(())
    }

    /// Rejects a genome build other than the model's.
    pub(super) fn check_build(&self, build: &str) -> Result<()> {
        Ok(self.header.check_build(build)?)
    }

    /// Warns if the model's annotations do not cover the scored `chroms`, or if the inputs show a
    /// genome build that the model cannot confirm. If no chromosome has most of the annotations,
    /// that is an error.
    pub(super) fn check_coverage(&self, chroms: &BTreeSet<Chrom>, log: &mut RunLog) -> Result<()> {
        let is_builtin = self.scorers.iter().all(|(_, s)| s.model() == TissueModel::builtin());
        if let (None, Some(build), false) = (&self.header.build, log.find_build(), is_builtin) {
            log.warn(JobWarning::UnknownModelBuild { build });
        }
        match UncoveredChromosomes::find(&self.annotator, chroms) {
            Some(gaps) if gaps.is_mostly_uncovered => return Err(Error::new(gaps)),
            Some(gaps) => log.warn(gaps),
            None => {}
        }
        Ok(())
    }
}

/// Reads the model in `path`, which is `location` or a file of that results directory.
fn read_model(location: &Path, path: &Path, log: &mut RunLog) -> Result<Model> {
    // Checks the format version of a results directory.
    ResultsReader::find(location)?;
    if std::fs::metadata(path).in_file(path)?.len() > SIZE_LIMIT as u64 {
        return Err(EmsStepError::ModelTooLarge { path: path.into() }.into());
    }
    let model = Model::from_bytes(&std::fs::read(path).in_file(path)?);
    log.record_input(path, &Tally::default())?;
    model.map_err(|error| Error::in_file(path, error))
}

impl PriorSource for EmsPrior {
    /// The EMS over that of an average pair: above 0, and 1 where nothing is known. None for a
    /// study that has no model, such as a GWAS.
    fn look_up(
        &self,
        locus: &Locus,
        study: &str,
        variants: &[Variant],
    ) -> Result<(PriorWeights, LookupCounts)> {
        let Some((_, scorer)) = self.scorers.iter().find(|(name, _)| name == study) else {
            return Ok(Default::default());
        };
        let scores = scorer.score_locus(self.genes.resolve_target(locus), variants)?;
        Ok((Some(scores.iter().map(|score| score.normalized).collect()), LookupCounts::default()))
    }

    fn provenance(&self) -> Provenance {
        Provenance::Ems
    }

    fn fingerprint(&self) -> Fingerprint {
        self.fingerprint.clone()
    }
}
