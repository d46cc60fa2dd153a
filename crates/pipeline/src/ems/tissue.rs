//! One study's fine-mapping as the EMS takes it: examples, labels and held-out scores.

use indexmap::IndexMap;
use locuskit_annotations::GeneModels;
use locuskit_core_types::catalogue::span;
use locuskit_core_types::{Posterior, Variant};
use locuskit_ems::evaluate::{compute_expected_causal_counts, compute_gain};
use locuskit_ems::{
    EmsParams, Example, Folds, LabelSet, LabelledPair, PairScore, Scorer, TissueModel,
};
use locuskit_features::{Annotator, Target};
use locuskit_results::FitRecord;
use locuskit_runtime::ordered::map_all;

use super::inputs::LabelledFits;
use super::is_fitted_qtl;
use crate::Result;

/// The number of loci that are scored at once, which bounds the memory of their scores.
const BATCH_SIZE: usize = 64;

/// The fitted loci of one QTL study.
pub(super) struct TissueFits<'a> {
    pub name: &'a str,
    records: Vec<&'a FitRecord>,
    fits: &'a LabelledFits,
    genes: &'a GeneModels,
}

/// A locus with its held-out scores.
pub(super) struct ScoredLocus<'a> {
    pub record: &'a FitRecord,
    pub variants: Vec<&'a Variant>,
    pub scores: Vec<PairScore>,
    pub target: Target,
    pub pips: Vec<f64>,
    /// Each signal's α over `variants`.
    alphas: Vec<Vec<f64>>,
}

impl<'a> TissueFits<'a> {
    /// Each QTL study that has a fitted locus, in order of first appearance.
    pub fn group(fits: &'a LabelledFits, genes: &'a GeneModels) -> Vec<Self> {
        let mut studies = IndexMap::<&str, Vec<_>>::new();
        for record in fits.results.records.iter().filter(|record| is_fitted_qtl(record)) {
            studies.entry(&record.study).or_default().push(record);
        }
        studies.into_iter().map(|(name, records)| Self { name, records, fits, genes }).collect()
    }

    /// The positives, and a sample of the negatives. Without a second method, the first decides.
    pub fn sample_labels(&self, negative_count: usize, seed: u64) -> LabelSet {
        let LabelledFits { results, second_method, negative_pip } = self.fits;
        let mut labels = LabelSet::new(negative_count, seed).negative_pip(*negative_pip);
        for record in &self.records {
            let second_pips = match second_method {
                Some(second) => second.get_pips(record),
                None => Some(&record.pips[..]),
            };
            let ends = record.tested.first().zip(record.tested.last());
            let window = ends.and_then(|(a, b)| span(&results.catalogue, &[a.start, b.end - 1]));
            let Some((second_pips, window)) = second_pips.zip(window) else { continue };
            let target = self.genes.resolve_target(&record.locus);
            let mut remaining = [&record.pips[..], second_pips];
            for index in record.tested.iter().flat_map(Clone::clone) {
                labels.add(remaining.each_mut().map(|pips| take_pip(pips, index)), || {
                    LabelledPair {
                        variant: results.catalogue[index as usize].clone(),
                        gene: record.locus.id.clone(),
                        target,
                        window: window.clone(),
                    }
                });
            }
        }
        labels
    }

    /// Scores the loci that `is_selected` accepts in parallel, and passes `summarise` of each to
    /// `sink` in order.
    pub fn score_loci<T: Send>(
        &self,
        scorer: &Scorer,
        is_selected: impl Fn(&FitRecord) -> bool,
        summarise: impl Fn(ScoredLocus<'a>) -> Result<T> + Sync,
        mut sink: impl FnMut(T),
    ) -> Result<()> {
        let score = |&record: &&'a FitRecord| {
            summarise(ScoredLocus::new(record, &self.fits.results.catalogue, self.genes, scorer)?)
        };
        let selected = Vec::from_iter(self.records.iter().copied().filter(|r| is_selected(r)));
        for result in selected.chunks(BATCH_SIZE).flat_map(|batch| map_all(batch, score)) {
            sink(result?);
        }
        Ok(())
    }

    /// Each credible set's held-out gain under distance alone, fitted on `folds`. The built-in
    /// model has only one, so the loci are then divided anew.
    pub fn compute_distance_gains(&self, folds: &Folds) -> Result<Vec<f64>> {
        let catalogue = &self.fits.results.catalogue;
        let examples =
            map_all(&self.records, |record| create_example(record, catalogue, self.genes));
        let examples = Vec::from_iter(examples.into_iter().flatten());
        let divided = Folds::contiguous(examples.iter().map(Example::span), 5)?;
        let model =
            fit_distance_model(&examples, if folds.count() > 1 { folds } else { &divided })?;
        let (scorer, mut gains) = (Scorer::new(model, &Annotator::default())?, Vec::new());
        let summarise = |locus: ScoredLocus<'_>| Ok(locus.compute_ems_gains());
        self.score_loci(&scorer, has_sets, summarise, |locus_gains| gains.extend(locus_gains))?;
        Ok(gains)
    }
}

/// The baseline that a prior is compared with: the distance curve alone.
pub(super) fn fit_distance_model(examples: &[Example], folds: &Folds) -> Result<TissueModel> {
    Ok(EmsParams::default().distance_only(true).fit(examples, folds, &Annotator::default())?)
}

fn list_variants<'a>(record: &FitRecord, catalogue: &'a [Variant]) -> Vec<&'a Variant> {
    record.tested.iter().flat_map(|run| &catalogue[run.start as usize..run.end as usize]).collect()
}

/// A fit as the default recipe takes it; `None` if its variants have no positions.
pub(super) fn create_example(
    record: &FitRecord,
    catalogue: &[Variant],
    genes: &GeneModels,
) -> Option<Example> {
    Example::new(
        genes.resolve_target(&record.locus),
        &list_variants(record, catalogue),
        &record.posterior(),
    )
}

pub(super) fn has_sets(record: &FitRecord) -> bool {
    !record.signals.is_empty()
}

/// Advances the ascending list `pips` to `index`, and returns its PIP, or 0 if it is not listed.
fn take_pip(pips: &mut &[(u32, f64)], index: u32) -> f64 {
    while pips.first().is_some_and(|&(first, _)| first < index) {
        *pips = &pips[1..];
    }
    pips.first().filter(|&&(first, _)| first == index).map_or(0.0, |&(_, pip)| pip)
}

impl<'a> ScoredLocus<'a> {
    pub fn new(
        record: &'a FitRecord,
        catalogue: &'a [Variant],
        genes: &GeneModels,
        scorer: &Scorer,
    ) -> Result<Self> {
        let (variants, target) =
            (list_variants(record, catalogue), genes.resolve_target(&record.locus));
        let scores = scorer.score_locus(target, &variants)?;
        let Posterior { pip: pips, effects } = record.posterior();
        let alphas = effects.into_iter().map(|effect| effect.alpha).collect();
        Ok(Self { record, variants, scores, target, pips, alphas })
    }

    /// Each variant's EMS, and the expected number of signals that it causes under that prior.
    pub fn compute_causal_counts(&self) -> Vec<(f64, f64)> {
        let weights = Vec::from_iter(self.scores.iter().map(|score| score.normalized));
        let counts = compute_expected_causal_counts(&self.alphas, &weights);
        self.scores.iter().map(|score| score.ems).zip(counts).collect()
    }

    /// Each signal's gain under the EMS.
    pub fn compute_ems_gains(&self) -> Vec<f64> {
        self.compute_gains(&Vec::from_iter(self.scores.iter().map(|score| score.normalized)))
    }

    /// Each signal's gain under the prior `weights`.
    pub fn compute_gains(&self, weights: &[f64]) -> Vec<f64> {
        self.alphas.iter().map(|alpha| compute_gain(alpha, weights)).collect()
    }
}
