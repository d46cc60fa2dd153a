//! The set of studies that a signal is active in, and users' priors on that set.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use super::effects::Sign;
use crate::design::{Design, Kind, MAX_STUDIES};

const WORD_COUNT: usize = MAX_STUDIES.div_ceil(64);

/// A prior on which studies a signal is active in. It replaces the built-in rates and activity
/// rules; the priors on variants, signs and effect sizes stay.
pub trait ActivityPrior: Debug + Send + Sync {
    /// The expected number of signals at a locus that are active in exactly the studies of
    /// `pattern`, which is never empty. 0 excludes the pattern.
    fn compute_rate(&self, pattern: &ActivityPattern<'_>) -> f64;
}

/// The studies of a locus that one signal is active in.
#[derive(Clone, Copy, Debug)]
pub struct ActivityPattern<'a> {
    pub(super) pattern: &'a Pattern,
    pub(super) design: &'a Design,
}

impl ActivityPattern<'_> {
    /// The number of studies at the locus.
    pub fn study_count(&self) -> usize {
        self.design.kinds.len()
    }

    /// The number of active studies of one kind.
    pub fn count_active(&self, kind: Kind) -> usize {
        self.pattern.count(kind)
    }

    /// The [IDs](crate::Studies::ids) of the active studies.
    pub fn iter_active_ids(&self) -> impl Iterator<Item = usize> {
        self.pattern.iter_active().map(|study| self.design.ids[study])
    }
}

/// A set of studies, with the number of effects of each kind and sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Pattern {
    words: [u64; WORD_COUNT],
    counts: [[u16; 2]; 2],
}

impl Pattern {
    pub(crate) fn contains(&self, study: usize) -> bool {
        self.words[study / 64] >> (study % 64) & 1 == 1
    }

    /// Replaces the `old` sign of a study's effect with the `new` one. `None` is inactive.
    pub(crate) fn update(
        &mut self,
        study: usize,
        kind: Kind,
        old: Option<Sign>,
        new: Option<Sign>,
    ) {
        if let Some(sign) = old {
            self.counts[kind as usize][sign as usize] -= 1;
            self.words[study / 64] &= !(1 << (study % 64));
        }
        if let Some(sign) = new {
            self.counts[kind as usize][sign as usize] += 1;
            self.words[study / 64] |= 1 << (study % 64);
        }
    }

    pub(crate) fn negate(&mut self) {
        self.counts = self.counts.map(|[positive, negative]| [negative, positive]);
    }

    /// The same pattern with each kind's more common sign as positive, which has the same prior.
    pub(crate) fn normalise_signs(self) -> Self {
        Self { counts: self.counts.map(|[a, b]| [a.max(b), a.min(b)]), ..self }
    }

    pub(crate) fn count_signs(&self, kind: Kind) -> [usize; 2] {
        self.counts[kind as usize].map(usize::from)
    }

    pub(crate) fn count(&self, kind: Kind) -> usize {
        self.count_signs(kind).iter().sum()
    }

    pub(crate) fn len(&self) -> usize {
        self.count(Kind::Qtl) + self.count(Kind::Gwas)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.counts == [[0; 2]; 2]
    }

    /// QTL if any QTL study is active, and otherwise GWAS.
    pub(crate) fn get_primary_kind(&self) -> Kind {
        if self.count(Kind::Qtl) > 0 { Kind::Qtl } else { Kind::Gwas }
    }

    /// The number of studies that are in both patterns and in `mask`.
    pub(crate) fn count_common(&self, other: &Self, mask: &[u64]) -> usize {
        let words = self.words.iter().zip(&other.words).zip(mask);
        words.map(|((a, b), mask)| (a & b & mask).count_ones() as usize).sum()
    }

    pub(crate) fn has_same_studies(&self, other: &Self) -> bool {
        self.words == other.words
    }

    pub(crate) fn is_disjoint(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).all(|(a, b)| a & b == 0)
    }

    pub(crate) fn iter_active(&self) -> impl Iterator<Item = usize> + use<> {
        let (words, mut index, mut word) = (self.words, 0, self.words[0]);
        (0..self.len()).map(move |_| {
            while word == 0 {
                index += 1;
                word = words[index];
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            64 * index + bit
        })
    }
}
