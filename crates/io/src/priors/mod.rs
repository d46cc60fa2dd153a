//! Tables of prior weights: our own scores, the published EMS tables, PolyFun's `SNPVAR`, or any
//! table with a variant and a `prior`.
//!
//! The rows are spooled to a temporary file, partitioned by locus or else by genomic window.

mod blocks;
mod index;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use locuskit_core_types::{Chrom, Variant, normalize_gene_id};
use rustc_hash::FxHashMap;

use self::blocks::{PriorBlocks, PriorBlocksBuilder};
use self::index::{PriorEntry, PriorIndex, compute_site_key};
use crate::columns::{ColumnIndices, ColumnMap, Description, Field};
use crate::spool::WINDOW_BITS;
use crate::table::{Batch, Table, check_usable_rows};
use crate::{DropReason, ErrorKind, Result, Tally, Warning};

/// The published `ems_top` tables keep only pairs that score this many times a random pair.
const TOP_TABLE_THRESHOLD: f64 = 100.0;
/// The length of [`PriorTable::first_variants`].
const FIRST_VARIANT_COUNT: usize = 100;

/// Prior weights by variant, and perhaps by locus and study.
#[derive(Debug)]
pub struct PriorTable {
    /// The number of each group of rows, by study and then by locus. A name is empty where the
    /// table has no such column.
    groups: FxHashMap<String, FxHashMap<String, usize>>,
    /// Each Ensembl ID as the table has it, keyed by the ID without its version.
    versions: FxHashMap<String, String>,
    blocks: PriorBlocks,
    /// The fully loaded genome-wide groups, for matching by ID.
    group_indexes: Mutex<FxHashMap<usize, Arc<PriorIndex>>>,
    /// The chromosomes of the rows.
    chroms: Vec<Chrom>,
    /// The variants of the first rows.
    pub first_variants: Vec<Variant>,
    /// The number of usable rows.
    pub row_count: usize,
    /// For a table that lists only the highest scores, the weight of a typical variant.
    pub background: Option<f64>,
    /// The rows dropped, by reason.
    pub dropped: Tally,
    /// How the file was read.
    pub description: Description,
}

#[derive(Default)]
struct PriorRows {
    /// Runs of rows with one study, locus and window.
    runs: Vec<(String, String, u64, Vec<PriorEntry>)>,
    chroms: BTreeSet<Chrom>,
    first_variants: Vec<Variant>,
    dropped: Tally,
    /// The smallest `ems_normalized`, and that row's weight.
    lowest: Option<(f64, f64)>,
}

/// Reads a table of priors by its column names.
pub fn read(path: &Path) -> Result<PriorTable> {
    read_with_columns(path, &ColumnMap::default())
}

/// Reads a table of priors, with the user's column overrides.
pub fn read_with_columns(path: &Path, map: &ColumnMap) -> Result<PriorTable> {
    let table = Table::open(path)?;
    let mut columns = ColumnIndices::new(&table, map)?;
    let prior = columns.get(Field::Prior).ok_or_else(|| {
        table.error(ErrorKind::MissingColumn(format!(
            "the weights need a column named prior or ems ({})",
            table.describe_columns()
        )))
    })?;
    columns.retain_fields(&table, &[Field::Prior])?;
    let (normalized, mut description) =
        (table.find_column(&["ems_normalized"]), columns.describe(&table));
    let mut groups = FxHashMap::<_, FxHashMap<String, usize>>::default();
    let (mut builder, mut dropped) = (PriorBlocksBuilder::new(), Tally::default());
    let (mut rows, mut n_groups, mut lowest) = (0, 0, None);
    let (mut chroms, mut first_variants) = (BTreeSet::new(), Vec::new());
    let requested = [columns.used_columns(), normalized.into_iter().collect()].concat();
    let parse = |batch: &Batch<'_>| parse_batch(batch, &columns, prior, normalized);
    table.scan(&requested, parse, |part| {
        for (study, locus, window, entries) in part.runs {
            let group = *groups.entry(study).or_default().entry(locus).or_insert(n_groups);
            n_groups = n_groups.max(group + 1);
            rows += entries.len();
            builder.add((group, window), entries)?;
        }
        chroms.extend(part.chroms);
        let missing_count = FIRST_VARIANT_COUNT - first_variants.len();
        first_variants.extend(part.first_variants.into_iter().take(missing_count));
        dropped.merge(part.dropped);
        lowest = select_minimum(lowest, part.lowest);
        Ok(())
    })?;
    let unreadable = dropped.total();
    let blocks = builder.finish(&mut dropped)?;
    rows -= (dropped.total() - unreadable) as usize;
    check_usable_rows(path, rows, &dropped)?;

    let loci = groups.values().flat_map(|loci| loci.keys());
    let versions = loci.map(|locus| (normalize_gene_id(locus).into(), locus.clone())).collect();
    let background = lowest
        .filter(|lowest| lowest.0 >= TOP_TABLE_THRESHOLD)
        .map(|(ratio, weight)| weight / ratio);
    if background.is_some() {
        description.warnings.push(Warning::TopScoresOnly);
    }
    let group_indexes = Mutex::default();
    Ok(PriorTable {
        groups,
        versions,
        blocks,
        group_indexes,
        chroms: chroms.into_iter().collect(),
        first_variants,
        row_count: rows,
        background,
        dropped,
        description,
    })
}

fn select_minimum(a: Option<(f64, f64)>, b: Option<(f64, f64)>) -> Option<(f64, f64)> {
    a.into_iter().chain(b).filter(|pair| !pair.0.is_nan()).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn parse_batch(
    batch: &Batch<'_>,
    columns: &ColumnIndices,
    prior: usize,
    normalized: Option<usize>,
) -> Result<PriorRows> {
    let mut part = PriorRows::default();
    for row in batch.rows() {
        let Some(site) = columns.parse_site(&row)? else {
            part.dropped.add(DropReason::UnidentifiedVariant, || columns.describe_site(&row));
            continue;
        };
        let weight = row.number_or_nan(prior)?;
        if weight < 0.0 {
            return Err(row.error(prior, "is negative; give weights, not their logarithms"));
        }
        if !weight.is_finite() {
            part.dropped.add(DropReason::MissingWeight, || row.describe(prior));
            continue;
        }
        if let Some(column) = normalized {
            part.lowest = select_minimum(part.lowest, Some((row.number_or_nan(column)?, weight)));
        }
        let (study, locus) = (columns.text(&row, Field::Study), columns.text(&row, Field::Locus));
        let variant = site.to_variant();
        let window = if locus.is_empty() { get_window(&variant) } else { 0 };
        if part.runs.last().is_none_or(|run| (&*run.0, &*run.1, run.2) != (study, locus, window)) {
            part.runs.push((study.into(), locus.into(), window, Vec::new()));
            part.chroms.insert(variant.chrom.clone());
        }
        let run = part.runs.len() - 1;
        part.runs[run].3.push(PriorEntry::new(&variant, weight, row.line()));
        if part.first_variants.len() < FIRST_VARIANT_COUNT {
            part.first_variants.push(variant);
        }
    }
    Ok(part)
}

/// 0 for a variant that has no position.
fn get_window(variant: &Variant) -> u64 {
    compute_site_key(variant) >> WINDOW_BITS
}

impl PriorTable {
    /// The studies that the table names, in order; none if it has no such column.
    pub fn studies(&self) -> Vec<&str> {
        let mut studies: Vec<_> = self.groups.keys().map(String::as_str).collect();
        studies.retain(|study| !study.is_empty());
        studies.sort_unstable();
        studies
    }

    /// The loci that the table names, in order; none if it has no such column.
    pub fn list_loci(&self) -> Vec<&str> {
        let loci = self.versions.values().map(String::as_str).filter(|locus| !locus.is_empty());
        BTreeSet::from_iter(loci).into_iter().collect()
    }

    /// Each variant's weight; `None` where the table does not list it.
    ///
    /// Variants match by position and alleles in either order, then by ID, and by position alone
    /// where either side has no alleles. Ensembl IDs match across versions. A table of one study
    /// applies to every study.
    pub fn find_weights(&self, locus: &str, study: &str, variants: &[Variant]) -> Result<Weights> {
        let renamed = self.rename_chromosome(variants);
        let (all, variants) = (&self.groups, renamed.as_deref().unwrap_or(variants));
        let only_study = || all.values().next().filter(|_| all.len() == 1);
        let loci = all.get(study).or_else(only_study).or_else(|| all.get(""));
        let find_group = |locus: &str| loci?.get(locus).copied();
        let locus_group =
            find_group(locus).or_else(|| find_group(self.versions.get(normalize_gene_id(locus))?));
        match (locus_group.filter(|_| !locus.is_empty()), find_group("")) {
            (Some(group), _) => {
                Ok(search_index(&*self.blocks.get((group, 0))?, variants).collect())
            }
            (_, Some(group)) => self.find_genome_wide_weights(group, variants),
            _ => Ok(vec![None; variants.len()]),
        }
    }

    /// A locus's `variants` under the table's name for their chromosome, if that is an alias.
    fn rename_chromosome(&self, variants: &[Variant]) -> Option<Vec<Variant>> {
        let from = &variants.first()?.chrom;
        let to = from.find_among(&self.chroms).filter(|to| *to != from)?;
        let mut renamed = variants.to_vec();
        for variant in renamed.iter_mut().filter(|variant| variant.chrom == *from) {
            variant.chrom.clone_from(to);
        }
        Some(renamed)
    }

    /// Searches the variants' windows. The whole group is loaded only to match by ID: where
    /// either side lacks positions, or where most do not match, as on another genome build.
    fn find_genome_wide_weights(&self, group: usize, variants: &[Variant]) -> Result<Weights> {
        if !self.blocks.has((group, 0)..=(group, 0)) && variants.iter().all(Variant::has_position) {
            let mut weights = Vec::with_capacity(variants.len());
            for same_window in variants.chunk_by(|a, b| get_window(a) == get_window(b)) {
                weights.extend(search_index(
                    &*self.blocks.get((group, get_window(&same_window[0])))?,
                    same_window,
                ));
            }
            let has_chromosome = |variant: &Variant| {
                let key = |pos| (group, get_window(&Variant { pos, ..variant.clone() }));
                self.blocks.has(key(1)..=key(u32::MAX))
            };
            let found = weights.iter().flatten().count();
            if 2 * found >= variants.len() || !variants.iter().any(has_chromosome) {
                return Ok(weights);
            }
        }
        let mut group_indexes = self.group_indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let index = match group_indexes.get(&group) {
            Some(index) => index.clone(),
            None => {
                group_indexes.entry(group).or_insert(self.blocks.read_group(group)?.into()).clone()
            }
        };
        drop(group_indexes);
        Ok(search_index(&index, variants).collect())
    }
}

type Weights = Vec<Option<f64>>;

fn search_index(index: &PriorIndex, variants: &[Variant]) -> impl Iterator<Item = Option<f64>> {
    variants.iter().map(|variant| index.find_weight(variant))
}
