//! `explanations.tsv`: the factors of a pair's score, and the motifs that its variant changes.

use indexmap::IndexSet;
use locuskit_annotations::MotifScanner;
use locuskit_core_types::{Text, Variant};
use locuskit_ems::{EmsError, Explanation, Scorer};
use locuskit_features::Target;
use locuskit_io::output::TsvWriter;
use locuskit_results::rows::EmsExplanationRow;
use locuskit_results::{Result, ResultsDir};
use serde::{Deserialize, Serialize};

/// A factor is omitted if its natural logarithm has a smaller magnitude.
const MIN_LOG_FACTOR: f64 = 0.01;
/// The maximum number of motifs that are listed as made, and as broken.
const MAX_MOTIFS: usize = 5;

/// The rows of one variant–gene pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PairExplanation {
    variant_id: Text,
    ems: f64,
    normalized: f64,
    /// Each feature and its factor, in descending order.
    factors: Vec<(String, f64)>,
    /// The motifs that ALT makes, and those that it breaks.
    motifs: [Option<String>; 2],
}

impl PairExplanation {
    /// Explains the score of `variant` for the gene `target`.
    pub fn new(
        scorer: &Scorer,
        scanner: &MotifScanner,
        target: Target,
        variant: &Variant,
    ) -> Result<Self, EmsError> {
        let Explanation { score, factors } = scorer.explain(target, variant)?;
        // Related factors have similar motifs, so those with a peak at the variant come first.
        let has_peak = |motif: &str| {
            let mut words = factors.iter().flat_map(|f| f.feature.split(['.', '_', '-', ':', '/']));
            words.any(|word| motif.split("::").any(|name| name.eq_ignore_ascii_case(word)))
        };
        let mut changes = scanner.find_changes(variant);
        changes.sort_by_cached_key(|motif| !has_peak(motif.name));
        let motifs = [true, false].map(|is_made| {
            let selected = changes.iter().filter(|motif| (motif.change > 0.0) == is_made);
            let names: IndexSet<&str> = selected.map(|motif| motif.name).collect();
            let names = Vec::from_iter(names.into_iter().take(MAX_MOTIFS));
            (!names.is_empty()).then(|| names.join(","))
        });
        let mut factors = Vec::from_iter(factors.into_iter().map(|f| (f.feature, f.factor)));
        factors
            .retain(|(name, factor)| name == "tss_distance" || factor.ln().abs() >= MIN_LOG_FACTOR);
        Ok(Self {
            variant_id: variant.label(),
            ems: score.ems,
            normalized: score.normalized,
            factors,
            motifs,
        })
    }
}

/// Writes a row for each pair and feature.
pub struct ExplanationWriter(TsvWriter);

impl ExplanationWriter {
    /// Creates the table in `out`.
    pub fn create(out: &ResultsDir) -> Result<Self> {
        out.create_tsv::<EmsExplanationRow>().map(Self)
    }

    /// Adds the rows of one pair.
    pub fn write(&mut self, locus: &str, study: &str, pair: &PairExplanation) -> Result<()> {
        let PairExplanation { variant_id, ems, normalized, motifs: [makes, breaks], .. } = pair;
        for (feature, factor) in &pair.factors {
            self.0.row(&[
                &locus, &study, variant_id, ems, normalized, feature, factor, makes, breaks,
            ])?;
        }
        Ok(())
    }

    /// Closes the table.
    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?)
    }
}
