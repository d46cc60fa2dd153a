//! Rows that repeat a variant: merged where they agree, all dropped where they do not.

use std::hash::BuildHasher;

use locuskit_core_types::Chrom;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::store::{RecordStore, SumstatsRecord};
use crate::DropReason;

pub(super) fn remove_duplicates(store: &mut RecordStore) {
    let keyed = find_duplicate_candidates(store);
    let same_position: Vec<_> =
        keyed.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).collect();
    let mut removed: Vec<(usize, DropReason)> =
        same_position.par_iter().flat_map_iter(|run| find_duplicates(store, run)).collect();
    if removed.is_empty() {
        return;
    }
    removed.sort_unstable();
    let mut dropped = std::mem::take(&mut store.dropped);
    let (mut next, mut kept) = (removed.iter().peekable(), 0);
    let file_rows: Vec<usize> = store.file_rows().collect();
    for (index, file_row) in file_rows.into_iter().enumerate() {
        if let Some(&(_, reason)) = next.next_if(|(row, _)| *row == index) {
            dropped.add(reason, || describe_record(store, &store.records[index]));
            store.dropped_rows.push(file_row);
        } else {
            store.records[kept] = store.records[index];
            kept += 1;
        }
    }
    store.records.truncate(kept);
    store.dropped_rows.sort();
    store.dropped = dropped;
}

/// The rows that may share a position with another, sorted by a key of that position.
///
/// A row past every earlier position of its phenotype repeats none, so a sorted file has few.
fn find_duplicate_candidates(store: &RecordStore) -> Vec<(u64, usize)> {
    // Different names of one chromosome map to one stream.
    let mut numbers = FxHashMap::default();
    let streams = store.groups.iter().map(|group| {
        let (chrom, next) = (Chrom::new(&store.chroms[group.chrom as usize]), numbers.len());
        *numbers.entry((group.study, group.phenotype, chrom)).or_insert(next)
    });
    let streams: Vec<usize> = streams.collect();
    let key = |record: &SumstatsRecord| match (streams[record.group as usize], record.pos) {
        (stream, 0) => FxBuildHasher.hash_one((stream, store.site(record).id)),
        (stream, pos) => (stream as u64) << 32 | u64::from(pos),
    };
    let mut max_position = vec![0; numbers.len()];
    let out_of_order = store.records.iter().filter(|record| {
        let max_position = &mut max_position[streams[record.group as usize]];
        std::mem::replace(max_position, record.pos.max(*max_position)) >= record.pos
    });
    let out_of_order: Vec<u64> = out_of_order.map(key).collect();
    if out_of_order.is_empty() {
        return Vec::new();
    }
    // A Bloom filter with at least 16 bits per such row finds the earlier rows that may match.
    let bits = (out_of_order.len() * 16).next_power_of_two().max(64);
    let bit = |key: u64| (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits.ilog2())) as usize;
    let mut bloom_filter = vec![0_u64; bits / 64];
    for bit in out_of_order.into_iter().map(bit) {
        bloom_filter[bit / 64] |= 1 << (bit % 64);
    }
    let keyed = store.records.par_iter().enumerate().map(|(index, record)| (key(record), index));
    let mut keyed: Vec<_> =
        keyed.filter(|&(key, _)| bloom_filter[bit(key) / 64] >> (bit(key) % 64) & 1 == 1).collect();
    keyed.par_sort_unstable();
    keyed
}

/// The rows to remove among those that share a position, and why.
fn find_duplicates(store: &RecordStore, run: &[(u64, usize)]) -> Vec<(usize, DropReason)> {
    let rows = run.iter().map(|&(_, index)| {
        let record = &store.records[index];
        let mut variant = store.site(record).to_variant();
        let mut z = record.z();
        // A/AT and AT/A can be two variants, but A/G and G/A are one.
        if variant.reference.len() == variant.alt.len() && variant.reference > variant.alt {
            std::mem::swap(&mut variant.reference, &mut variant.alt);
            z = -z;
        }
        if variant.has_alleles() && variant.has_position() {
            variant.id.clear();
        }
        ((variant.id, variant.reference, variant.alt), index, z, record.se)
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    let mut removed = Vec::new();
    for duplicates in rows.chunk_by(|a, b| a.0 == b.0) {
        let (_, _, z, se) = duplicates[0];
        let is_close =
            |a: f64, b: f64| a.to_bits() == b.to_bits() || (a - b).abs() <= 1e-6 * a.abs();
        if duplicates.iter().all(|duplicate| is_close(z, duplicate.2) && is_close(se, duplicate.3))
        {
            removed.extend(
                duplicates[1..].iter().map(|duplicate| (duplicate.1, DropReason::Duplicate)),
            );
        } else {
            removed.extend(
                duplicates.iter().map(|duplicate| (duplicate.1, DropReason::ConflictingStatistics)),
            );
        }
    }
    removed
}

fn describe_record(store: &RecordStore, record: &SumstatsRecord) -> String {
    let label = store.site(record).to_variant().label();
    match store.phenotypes[store.groups[record.group as usize].phenotype as usize].as_str() {
        "" => label.into(),
        phenotype => format!("{label} for {phenotype}"),
    }
}
