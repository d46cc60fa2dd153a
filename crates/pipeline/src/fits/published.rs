//! Fine-mapping under a uniform prior, from a results directory or from a published table.

use std::path::Path;

use locuskit_core_types::catalogue::span;
use locuskit_core_types::{BuildEvidence, Locus, StudyKind};
use locuskit_features::merge_variants;
use locuskit_io::Tally;
use locuskit_io::columns::ColumnMap;
use locuskit_io::finemapping::{PipLocus, PublishedLoci, read_pips_by_method};
use locuskit_results::{FineMapped, FitRecord, ResultsReader, Status};
use locuskit_runtime::RunLog;
use locuskit_susie_reweight::posterior_from_pips;

use crate::Result;

/// Whether `path` is a results directory. It is an error if its fits were made with a prior.
pub fn check_uniform_directory(path: &Path, log: &mut RunLog) -> Result<bool> {
    let Some(reader) = ResultsReader::find(path)? else { return Ok(false) };
    reader.require_uniform_prior(log)?;
    log.record_input(&path.join("effects.parquet"), &Tally::default())?;
    Ok(true)
}

/// The results of each method at `path`: one or, from a table that mixes two, SuSiE's and then the
/// other's. A table's loci have only the variants that it lists.
pub fn read_uniform_fits(
    path: &Path,
    columns: &ColumnMap,
    log: &mut RunLog,
) -> Result<Vec<FineMapped>> {
    if check_uniform_directory(path, log)? {
        return Ok(vec![FineMapped::read(path)?]);
    }
    let name = path.file_prefix().unwrap_or_default().to_string_lossy();
    let convert_method = |PublishedLoci { loci, dropped, description }: PublishedLoci<PipLocus>| {
        log.record_input(path, &dropped)?;
        log.set_input_field(path, "read_as", description);
        let first = loci.iter().flat_map(|locus| &locus.variants).next();
        log.record_build(path, first.and_then(BuildEvidence::from_variant))?;
        Ok(convert_table(loci, &name))
    };
    read_pips_by_method(path, columns)?.into_iter().map(convert_method).collect()
}

/// `name` stands for the study, and for the locus, of a table that has no such column.
fn convert_table(mut loci: Vec<PipLocus>, name: &str) -> FineMapped {
    let variants = loci.iter_mut().map(|locus| std::mem::take(&mut locus.variants));
    let (catalogue, all_indices) = merge_variants(variants.collect());
    let mut remaining = &all_indices[..];
    let convert_locus = |PipLocus { study, locus, pip, mut sets, .. }: PipLocus| {
        let [study, id] =
            [study, locus].map(|text| if text.is_empty() { name.into() } else { text });
        let row_indices = remaining.split_off(..pip.len()).expect("each row has an index");
        let mut indices = row_indices.to_vec();
        indices.sort_unstable();
        indices.dedup();
        let find_offset = |row: usize| indices.partition_point(|&index| index < row_indices[row]);

        let mut pips = vec![0.0; indices.len()];
        for (row, pip) in pip.into_iter().enumerate() {
            pips[find_offset(row)] = pip;
        }
        sets.sort_by_key(|set| set.name.parse::<u32>().ok());
        let members: Vec<Vec<usize>> = sets
            .iter()
            .map(|set| set.variants.iter().map(|&row| find_offset(row)).collect())
            .collect();
        let mut posterior = posterior_from_pips(pips, &members);
        for (effect, published) in posterior.effects.iter_mut().zip(&sets) {
            if let Some(set) = &mut effect.set {
                set.purity = published.purity;
            }
        }

        let locus = Locus { id, window: span(&catalogue, &indices), ..Locus::default() };
        let mut record = FitRecord::empty(&locus, &study, StudyKind::Qtl, Status::Ok, None);
        record.set_tested(indices.iter().copied());
        record.set_posterior(&indices, &posterior, None, 0.0);
        record
    };
    FineMapped { records: loci.into_iter().map(convert_locus).collect(), catalogue }
}
