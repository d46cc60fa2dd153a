//! The wording of the EMS's page: the verdict on a prior, and the definition of each feature.

use serde::Serialize;

use crate::numbers::format_number;

/// A gain counts if it is at least this many standard errors above 0.
const MIN_STANDARD_ERRORS: f64 = 2.0;

/// Whether to use a prior.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(super) struct Verdict {
    is_useful: bool,
    text: String,
}

impl Verdict {
    /// From its held-out gains over a uniform prior and over distance alone, with standard errors.
    pub fn new(gain: Option<(f64, f64)>, over_distance: Option<(f64, f64)>) -> Self {
        let is_positive = |(value, se): &(f64, f64)| *value > MIN_STANDARD_ERRORS * se;
        let format_gain =
            |(value, se)| format!("{}, standard error {}", format_number(value), format_number(se));
        let text = match gain {
            None => {
                "Not evaluated: there are too few held-out credible sets to measure a gain.".into()
            }
            Some(gain) if !is_positive(&gain) => format!(
                "Do not rely on this prior: it is not shown to beat a uniform one (held-out gain \
                 {}). Use the credible sets in finemap/.",
                format_gain(gain)
            ),
            Some(gain) => format!(
                "Use this prior: held-out causal variants get {} times the weight that a uniform \
                 prior gives them (gain {}). {}",
                format_number(gain.0.exp()),
                format_gain(gain),
                match over_distance {
                    Some(gain) if is_positive(&gain) => format!(
                        "The annotations improve on distance to the TSS alone (by {}).",
                        format_gain(gain)
                    ),
                    Some(gain) => format!(
                        "The annotations are not shown to improve on distance to the TSS alone \
                         (difference {}).",
                        format_gain(gain)
                    ),
                    None => String::new(),
                }
            ),
        };
        Self { is_useful: gain.as_ref().is_some_and(is_positive), text }
    }
}

/// The definition of the feature `name`, whose `category` is that of `importance.tsv`.
pub(super) fn define_feature(name: &str, category: &str) -> &'static str {
    match (name, category) {
        (_, "distance") => {
            "The distance from the variant to the gene's transcription start site (TSS)"
        }
        ("place_in_gene", _) => {
            "Where the variant lies in this gene: in its body, upstream or downstream of its TSS, or near its end"
        }
        ("number_of_tracks", _) => "The number of annotation tracks that cover the variant",
        ("promoter", "baseline") => "Within 1 kb of the TSS of any gene",
        ("genic", "baseline") => "Inside any gene",
        ("exon", "baseline") => "In an exon of any gene",
        ("intron", "baseline") => "In an intron of any gene",
        ("coding", "baseline") => "In the protein-coding sequence of any gene",
        ("utr5", "baseline") => "In a 5′ untranslated region",
        ("utr3", "baseline") => "In a 3′ untranslated region",
        ("splice_site", "baseline") => "At a splice donor or acceptor site",
        ("splice_region", "baseline") => "Within a few bases of an exon–intron boundary",
        (_, "histone") => {
            "The peaks or signal of this histone mark at the variant, from the file of this name"
        }
        (_, "intervals") => {
            "Whether the variant is in an interval, such as a peak, of the file of this name"
        }
        (_, "chromatin_state") => "Whether the variant is in this chromatin state",
        (_, "signal") => "The value of the track of this name at the variant",
        (_, "sad") => "A sequence model's predicted change in this assay between the two alleles",
        (_, "table") => "The variant's value in this column of a table of annotations",
        _ => "The variant's value in the annotation of this name",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdict_requires_a_gain_of_two_standard_errors() {
        assert!(!Verdict::new(Some((0.3, 0.2)), None).is_useful);
        assert!(!Verdict::new(None, None).is_useful);
        let verdict = Verdict::new(Some((2.0, 0.1)), Some((0.05, 0.04)));
        assert!(verdict.is_useful && verdict.text.contains("7.39 times"), "{verdict:?}");
        assert!(verdict.text.contains("not shown to improve"));
    }
}
