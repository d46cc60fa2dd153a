//! Unordered pairs.

/// Each pair of distinct items, once, with the earlier item first.
pub fn iter_pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> + Clone {
    items
        .iter()
        .enumerate()
        .flat_map(move |(index, a)| items[index + 1..].iter().map(move |b| (a, b)))
}
