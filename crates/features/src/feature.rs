//! The description of one annotation column.

use locuskit_core_types::Chrom;
use serde::{Deserialize, Serialize};

/// The values that a feature takes. Any feature may also be NaN, for missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// 0 or 1.
    Binary,
    /// Any number.
    Continuous,
    /// The effect of ALT minus that of REF. Its sign flips when the alleles are swapped.
    Allelic,
}

/// One column of annotation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature {
    /// A name that is unique within an [`Annotator`](crate::Annotator).
    pub name: String,
    /// The values that it takes.
    pub kind: Kind,
    /// The category under which its importance is summed, such as `histone`.
    pub category: String,
    /// The tissue or cell type in which it was measured, if any.
    pub tissue: Option<String>,
    /// A checksum of each chromosome's intervals, which distinguishes tracks of the same name.
    pub(crate) checksums: Vec<(Chrom, u64)>,
}

impl Feature {
    /// The category whose features [`select_binary`](crate::select_binary) keeps regardless of
    /// score.
    pub const BASELINE: &str = "baseline";

    /// The category of the proximity to a track's nearest peak summit.
    pub const PEAK_SUMMIT: &str = "peak_summit";
    /// The category of the strength of a track's nearest peak.
    pub const PEAK_STRENGTH: &str = "peak_strength";
    /// The category of the features that are computed from the genome's sequence.
    pub const SEQUENCE: &str = "sequence";
    /// The name of the largest change that a variant makes to any motif.
    pub const MOTIF_EFFECT: &str = "motif_effect";
    /// The names of the proximity to the nearest end of an exon on the forward and on the reverse
    /// strand.
    pub const EXON_BOUNDARIES: [&str; 2] = ["exon_boundary:+", "exon_boundary:-"];

    /// A feature of no particular tissue.
    pub fn new(name: impl Into<String>, kind: Kind, category: impl Into<String>) -> Self {
        let (name, category) = (name.into(), category.into());
        Self { name, kind, category, tissue: None, checksums: Vec::new() }
    }

    /// Whether the feature is derived from the gene models, whose release may change.
    pub fn is_gene_part(&self) -> bool {
        let names = "promoter genic exon intron coding utr5 utr3 splice_site splice_region";
        self.category == Self::BASELINE
            && names.split(' ').chain(Self::EXON_BOUNDARIES).any(|name| name == self.name)
    }

    /// Whether it is derived from the distance to a peak's summit or to the end of an exon. Only the
    /// default recipe of the EMS takes such features.
    pub fn is_proximity(&self) -> bool {
        self.find_peak_track().is_some()
            || self.is_gene_part() && Self::EXON_BOUNDARIES.contains(&self.name.as_str())
    }

    /// The name without the `:summit`, `:strength` or strand of a [proximity](Self::is_proximity).
    pub fn get_group_name(&self) -> &str {
        let parts = self.name.rsplit_once(':').filter(|_| self.is_proximity());
        parts.map_or(&self.name, |(group, _)| group)
    }

    /// For the summit or the strength of a track's peaks, the name of that track's feature.
    pub fn find_peak_track(&self) -> Option<&str> {
        let is_shape = [Self::PEAK_SUMMIT, Self::PEAK_STRENGTH].contains(&self.category.as_str());
        is_shape.then(|| Some(self.name.rsplit_once(':')?.0))?
    }

    /// Whether `self` can replace `trained`, a model's feature of the same name. A table may list
    /// other variants, so only interval tracks have checksums. They must agree on the chromosomes
    /// that both cover, unless they are parts of genes.
    pub(crate) fn is_compatible_with(&self, trained: &Self) -> bool {
        let agrees = |(chrom, checksum): &(Chrom, u64)| {
            self.checksums.iter().all(|(other, value)| other != chrom || value == checksum)
        };
        (self.kind == Kind::Allelic) == (trained.kind == Kind::Allelic)
            && (trained.is_gene_part() || trained.checksums.iter().all(agrees))
    }
}
