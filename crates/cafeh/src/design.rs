//! The studies of a locus, as the prior sees them.

use serde::{Deserialize, Serialize};

/// The maximum number of studies in one fit, whose time and memory are quadratic in that number.
pub const MAX_STUDIES: usize = 1000;

/// What a study measures. The two kinds share signals at different rates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A molecular trait of the locus itself, such as one tissue's expression of the gene.
    #[default]
    Qtl,
    /// A trait of the whole organism.
    Gwas,
}

impl Kind {
    pub(crate) const ALL: [Self; 2] = [Self::Qtl, Self::Gwas];
}

/// The kind and ID of each study of a locus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Design {
    pub(crate) kinds: Vec<Kind>,
    pub(crate) ids: Vec<usize>,
}

impl Design {
    pub(crate) fn iter_studies(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..self.kinds.len()).filter(move |&study| self.kinds[study] == kind)
    }
}
