//! Chromosomes on which annotations have no values.

use std::collections::BTreeSet;

use locuskit_core_types::Chrom;
use locuskit_features::Annotator;

/// The warning that some features have no values on some chromosomes of the variants.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{uncovered_count} of the {feature_count} annotations, such as {example}, have no values on \
     some chromosomes of the variants ({}), so they read as absent there",
    Vec::from_iter(.chromosomes.iter().map(Chrom::as_str)).join(", ")
)]
pub struct UncoveredChromosomes {
    /// The chromosomes that some feature lacks.
    pub chromosomes: Vec<Chrom>,
    /// The number of features that lack some chromosome.
    pub uncovered_count: usize,
    /// The number of all features.
    pub feature_count: usize,
    /// The name of a feature that lacks a chromosome.
    pub example: String,
    /// Whether every chromosome lacks most of the features.
    pub is_mostly_uncovered: bool,
}

impl UncoveredChromosomes {
    /// `None` if every feature of `annotator` covers all of `chroms`.
    pub fn find(annotator: &Annotator, chroms: &BTreeSet<Chrom>) -> Option<Self> {
        let feature_count = annotator.features().len();
        let (mut chromosomes, mut names, mut is_mostly_uncovered) =
            (Vec::new(), BTreeSet::new(), true);
        for chrom in chroms {
            let uncovered = Vec::from_iter(annotator.list_uncovered_features(chrom));
            is_mostly_uncovered &= 2 * uncovered.len() > feature_count;
            chromosomes.extend((!uncovered.is_empty()).then(|| chrom.clone()));
            names.extend(uncovered.into_iter().map(|feature| &feature.name));
        }
        let (example, uncovered_count) = (names.first()?.to_string(), names.len());
        Some(Self { chromosomes, uncovered_count, feature_count, example, is_mostly_uncovered })
    }
}
