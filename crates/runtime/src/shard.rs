//! Dividing a job among processes.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// One of several disjoint subsets of a job's loci, written `2/8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// The shard's index, from 1.
    pub index: usize,
    /// The number of shards.
    pub count: usize,
}

/// The text is not of the form `I/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected I/N with I from 1 to N, such as 2/8, and N at most 65535")]
pub struct ParseShardError;

impl FromStr for Shard {
    type Err = ParseShardError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').map(|(i, n)| (i.parse::<u16>(), n.parse::<u16>()));
        match numbers {
            Some((Ok(index), Ok(count))) if (1..=count).contains(&index) => {
                Ok(Self { index: index.into(), count: count.into() })
            }
            _ => Err(ParseShardError),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// The range of items assigned to `shard`, balanced by each item's cost; all items for `None`.
    /// The last shard's range ends at `usize::MAX`.
    pub fn select_range(shard: Option<Self>, costs: &[u64]) -> Range<usize> {
        let Self { index, count } = shard.unwrap_or(Self { index: 1, count: 1 });
        let total: u128 = costs.iter().map(|&cost| u128::from(cost) + 1).sum();
        let find_end = |index: usize| {
            let mut cumulative = 0;
            // An item is assigned to the shard that contains its midpoint.
            let is_before_end = |&&cost: &&u64| {
                let size = u128::from(cost) + 1;
                cumulative += size;
                (2 * cumulative - size) * (count as u128) < 2 * total * index as u128
            };
            costs.iter().take_while(is_before_end).count()
        };
        find_end(index - 1)..if index < count { find_end(index) } else { usize::MAX }
    }

    /// Whether round-robin assignment gives `item_index` to `shard`; true for `None`. It serves
    /// streams of unknown length.
    pub fn owns_item(shard: Option<Self>, item_index: usize) -> bool {
        shard.is_none_or(|shard| item_index % shard.count + 1 == shard.index)
    }
}

/// The part of a job that one process does. The default is all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Division {
    /// The loci to work on, if not all.
    pub shard: Option<Shard>,
    /// Results directories of the same job, whose journalled results are reused.
    pub completed_directories: Vec<PathBuf>,
    /// Whether to stop once the priors have been estimated from all loci.
    pub learn_only: bool,
}

impl Division {
    /// Whether the results are intermediate, and must be merged.
    pub fn is_partial(&self) -> bool {
        self.shard.is_some() || self.learn_only
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shard_ranges_partition_items_and_balance_cost() {
        let costs = [900, 100, 100, 100, 100, 100, 100, 300, 0, 450, 450];
        let ranges =
            [1, 2, 3].map(|index| Shard::select_range(Some(Shard { index, count: 3 }), &costs));
        assert_eq!(ranges, [0..1, 1..8, 8..usize::MAX]);
        assert!(Shard::select_range(Some(Shard { index: 1, count: 9 }), &[5]).is_empty());
    }

    #[test]
    fn invalid_shard_text_is_rejected() {
        assert!(
            ["0/3", "4/3", "1", "1/0", "a/b"].iter().all(|text| text.parse::<Shard>().is_err())
        );
    }
}
