//! The decomposition of a pair's prior weight into a factor for each feature.

use locuskit_core_types::Variant;
use locuskit_features::{Kind, Target};
use ndarray::Array2;

use crate::predictor::basis::TERM_GROUPS;
use crate::{EmsError, PairScore, Scorer, VariantGenePair};

/// A pair's score, and factors whose product is its prior weight, `score.normalized`.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The score.
    pub score: PairScore,
    /// The factors, in descending order.
    pub factors: Vec<ScoreFactor>,
}

/// The factor by which one feature multiplies a pair's prior weight.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoreFactor {
    /// The feature's name. A track's factor includes its peaks' summits and strength.
    pub feature: String,
    /// Above 1 if the feature raises the score.
    pub factor: f64,
}

impl Scorer {
    /// Explains the score of one pair.
    ///
    /// `tss_distance` is the weight of a variant without annotations, at that distance from a gene
    /// of unknown extent, and `place_in_gene` the factor from the gene's strand and body. The other
    /// features are then added one at a time. Each gets the geometric mean of its factors in two
    /// opposite orders, which is its Shapley value if features interact only in pairs.
    pub fn explain(&self, target: Target, variant: &Variant) -> Result<Explanation, EmsError> {
        let fold = self.model().folds.find_fold(&variant.chrom, variant.pos);
        let (scorer, fit) = (&self.folds[fold], &self.model().fits[fold]);
        let values = scorer.annotator.annotate(&[variant])?;
        // The names of the features that have a value, and each column's index among them.
        let (mut names, mut groups) = (Vec::<&str>::new(), Vec::new());
        for (feature, &value) in fit.features.iter().zip(&values) {
            let is_indicator = feature.kind == Kind::Binary || feature.is_proximity();
            let is_neutral = value.is_nan() || is_indicator && value == 0.0;
            let name = feature.get_group_name();
            let group = (!is_neutral).then(|| {
                names.iter().position(|&other| other == name).unwrap_or_else(|| {
                    names.push(name);
                    names.len() - 1
                })
            });
            groups.push((group, if is_indicator { 0.0 } else { f32::NAN }));
        }
        // Row k has the first k groups, and row n + 1 + k has all but the first k.
        let n = names.len();
        let rows = Array2::from_shape_fn((2 * n + 2, groups.len()), |(row, column)| {
            let is_included = |group| if row <= n { group < row } else { group + n + 1 >= row };
            match groups[column] {
                (Some(group), neutral) if !is_included(group) => neutral,
                _ => values[[0, column]],
            }
        });
        let tss_only =
            VariantGenePair { variant: 0, target: Target { tss: target.tss, ..Target::default() } };
        let pairs = (0..rows.nrows()).map(|variant| VariantGenePair { variant, target });
        let pairs = Vec::from_iter(pairs.chain([tss_only]));
        let scores = scorer.score(fit, rows.view(), &vec![variant; rows.nrows()], &pairs)?;
        let ratio = |row: usize, base: usize| scores[row].normalized / scores[base].normalized;

        let position = [scores[2 * n + 2].normalized, ratio(0, 2 * n + 2)];
        let position = TERM_GROUPS.iter().map(|group| group.0).zip(position);
        let annotations = (names.into_iter().enumerate())
            .map(|(k, name)| (name, (ratio(k + 1, k) * ratio(n + 1 + k, n + 2 + k)).sqrt()));
        let create_factor =
            |(name, factor): (&str, f64)| ScoreFactor { feature: name.into(), factor };
        let mut factors = Vec::from_iter(position.chain(annotations).map(create_factor));
        factors.sort_by(|a, b| b.factor.total_cmp(&a.factor));
        Ok(Explanation { score: scores[n], factors })
    }
}
