//! The source of one or more features.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::sync::Arc;

use locuskit_core_types::{Chrom, Strand, Variant};
use ndarray::{Array2, ArrayViewMut2, Axis, Slice};

use crate::{Feature, FeatureError};

/// Maps a position on the variants' build to a position and strand on the track's build; `None`
/// unless the mapping is unique.
pub type Liftover = Arc<dyn Fn(&Chrom, u32) -> Option<(Chrom, u32, Strand)> + Send + Sync>;

/// Assigns values to variants. A track that is too large for memory can read them on demand.
pub trait Track: Send + Sync {
    /// The track's columns.
    fn features(&self) -> &[Feature];

    /// The chromosomes on which it has values; empty if it identifies variants only by ID.
    fn chromosomes(&self) -> Vec<Chrom>;

    /// Writes the values of `columns` to `out`, which is variants × columns and initially 0.
    /// `variants` is not empty, is on one chromosome and is sorted by position.
    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError>;

    /// For a [`Lifted`](crate::Lifted) track, its liftover and the track that it wraps. An
    /// [`Annotator`](crate::Annotator) lifts variants once for all tracks that share a liftover.
    fn split_liftover(&self) -> Option<(&Liftover, &dyn Track)> {
        None
    }
}

impl Track for Box<dyn Track> {
    fn features(&self) -> &[Feature] {
        (**self).features()
    }

    fn chromosomes(&self) -> Vec<Chrom> {
        (**self).chromosomes()
    }

    fn fill(
        &self,
        variants: &[&Variant],
        columns: &[usize],
        out: ArrayViewMut2<'_, f32>,
    ) -> Result<(), FeatureError> {
        (**self).fill(variants, columns, out)
    }

    fn split_liftover(&self) -> Option<(&Liftover, &dyn Track)> {
        (**self).split_liftover()
    }
}

/// Each chromosome's items, in their order. A run of one chromosome takes one lookup.
pub(crate) fn group_by_chromosome<T>(
    items: impl IntoIterator<Item = (Chrom, T)>,
) -> BTreeMap<Chrom, Vec<T>> {
    let (mut groups, mut items) = (BTreeMap::<_, Vec<T>>::new(), items.into_iter().peekable());
    while let Some((chrom, first)) = items.next() {
        let group = groups.entry(chrom.clone()).or_default();
        group.push(first);
        while let Some((_, item)) = items.next_if(|(other, _)| other.as_str() == chrom.as_str()) {
            group.push(item);
        }
    }
    groups
}

/// A matrix with a row for each of `variants`, which may be in any order. `fill` is called for each
/// chromosome, with the preconditions of [`Track::fill`].
pub(crate) fn fill_by_chromosome<V: Borrow<Variant>>(
    variants: &[V],
    n_columns: usize,
    mut fill: impl FnMut(&[&Variant], ArrayViewMut2<'_, f32>) -> Result<(), FeatureError>,
) -> Result<Array2<f32>, FeatureError> {
    let position = |row: usize| (&variants[row].borrow().chrom, variants[row].borrow().pos);
    let mut order: Vec<usize> = (0..variants.len()).collect();
    order.sort_by_key(|&row| position(row));
    let sorted: Vec<&Variant> = order.iter().map(|&row| variants[row].borrow()).collect();

    let mut values = Array2::zeros((variants.len(), n_columns));
    let mut first = 0;
    for run in sorted.chunk_by(|a, b| a.chrom == b.chrom) {
        fill(run, values.slice_axis_mut(Axis(0), Slice::from(first..first + run.len())))?;
        first += run.len();
    }
    if order.is_sorted() {
        return Ok(values);
    }
    let mut unsorted = Array2::zeros(values.raw_dim());
    for (&row, source) in order.iter().zip(values.rows()) {
        unsorted.row_mut(row).assign(&source);
    }
    Ok(unsorted)
}

/// `partition_point` by galloping (exponential) search, in time logarithmic in the result.
pub(crate) fn gallop_partition_point<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let mut end = 1;
    while end < items.len() && is_before(&items[end - 1]) {
        end *= 2;
    }
    end / 2 + items[end / 2..end.min(items.len())].partition_point(is_before)
}
