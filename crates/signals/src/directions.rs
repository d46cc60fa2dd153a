//! The signs of effects that a directory of fits does not list.
//!
//! `credible_sets.tsv` has the effects of the sets' members, except those that the study lacks, and
//! in format 1 it has none. Each signal's correlations with its lead extend one known sign to the
//! variants in LD with it. If no member has a sign, a z-score of the plot data gives one.

use std::path::Path;

use locuskit_core_types::Variant;
use locuskit_numeric::order::argmax;
use locuskit_results::plots::{LocusPlots, PlotReader};
use locuskit_results::{
    FineMapped, FitRecord, LocusPartitioner, MemberEffect, NameIndex, ResultsReader, SignalRecord,
    SignalVariant,
};

use crate::Result;

/// The |r| with a signal's lead from which a variant's sign is taken to follow the lead's.
const MIN_LINKED_R: f32 = 0.5;
/// The |z| from which a variant's sign is taken to be that of its effect.
const MIN_SIGNED_Z: f64 = 3.0;
/// The number of loci whose plot data are decoded together.
const PLOT_BATCH_SIZE: usize = 64;

/// Reads the fits in `directory`, with a z-score and no beta for each variant whose sign follows
/// from LD.
pub(crate) fn read_with_signs(directory: &Path) -> Result<FineMapped> {
    let mut results = FineMapped::read(directory)?;
    let FineMapped { catalogue, records } = &mut results;
    let (mut loci, mut unsigned) = (NameIndex::default(), Vec::<Vec<&mut FitRecord>>::new());
    for record in records {
        if !extend_signs(record, |_| None) {
            let locus_index = loci.insert(&record.locus.id) as usize;
            unsigned.resize_with(unsigned.len().max(locus_index + 1), Vec::new);
            unsigned[locus_index].push(record);
        }
    }
    if unsigned.is_empty() {
        return Ok(results);
    }
    let partitioner = LocusPartitioner::new(loci, &std::env::temp_dir());
    if let Some(reader) = PlotReader::open(&ResultsReader::open(directory)?, &partitioner)? {
        let starts = (0..).step_by(PLOT_BATCH_SIZE);
        for (batch, start) in unsigned.chunks_mut(PLOT_BATCH_SIZE).zip(starts) {
            let ids = Vec::from_iter(batch.iter().map(|records| records[0].locus.id.as_str()));
            let plots = reader.read(start, &ids)?;
            for (records, plots) in batch.iter_mut().zip(plots) {
                let Some(plots) = plots.first().filter(|plots| plots.chrom.is_some()) else {
                    continue;
                };
                let positions = Vec::from_iter(plots.iter_x());
                for record in records {
                    let study = record.study.clone();
                    let find_z =
                        |index| find_plotted_z(plots, &positions, &study, catalogue, index);
                    extend_signs(record, find_z);
                }
            }
        }
    }
    Ok(results)
}

/// The plotted z-score of the variant at `index`, if its position identifies it. That of an A/T or
/// C/G SNP is not used, since it is plotted without a sign if its strand is unknown.
fn find_plotted_z(
    plots: &LocusPlots,
    positions: &[u32],
    study: &str,
    catalogue: &[Variant],
    index: u32,
) -> Option<f64> {
    let (index, variant) = (index as usize, &catalogue[index as usize]);
    let neighbours = &catalogue[index.saturating_sub(1)..catalogue.len().min(index + 2)];
    let mut alleles = [variant.reference.as_str(), variant.alt.as_str()];
    alleles.sort_unstable();
    if !variant.has_alleles()
        || matches!(alleles, ["A", "T"] | ["C", "G"])
        || neighbours.iter().filter(|other| other.pos == variant.pos).count() > 1
    {
        return None;
    }
    let associations = plots.studies.iter().find(|plotted| plotted.study == study)?;
    Some(associations.z[positions.binary_search(&variant.pos).ok()?].to_f32().into())
}

/// Adds the expected z-score of each variant that has none and is in LD with a signal's lead.
/// `find_z` gives those that `record` lacks. Returns whether every signal has a sign.
fn extend_signs(record: &mut FitRecord, find_z: impl Fn(u32) -> Option<f64>) -> bool {
    let get_stored_z = |variant| record.get_effect(variant).map(|e| e.z).filter(|z| !z.is_nan());
    let (mut expected, mut has_all_signs) = (Vec::new(), true);
    for SignalRecord { rows, .. } in &record.signals {
        let linked = || rows.iter().filter(|row| row.r_lead.abs() >= MIN_LINKED_R);
        let get_z = |row: &SignalVariant| {
            let z = get_stored_z(row.variant).or_else(|| find_z(row.variant))?;
            (z.abs() >= MIN_SIGNED_Z).then_some((row.r_lead, z))
        };
        let known = Vec::from_iter(linked().filter_map(get_z));
        let Some(best) = argmax(known.iter().map(|(r, _)| r.abs())) else {
            has_all_signs = false;
            continue;
        };
        let lead_z = f64::from(known[best].0) * known[best].1;
        let unknown = linked().filter(|row| get_stored_z(row.variant).is_none());
        expected.extend(unknown.map(|row| (row.variant, f64::from(row.r_lead) * lead_z)));
    }
    // A variant in LD with two signals follows the one that gives it the larger |z|.
    expected.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.abs().total_cmp(&a.1.abs())));
    expected.dedup_by_key(|&mut (variant, _)| variant);
    let stored_count = record.effects.len();
    for (variant, z) in expected {
        match record.effects[..stored_count].binary_search_by_key(&variant, |e| e.variant) {
            Ok(index) => record.effects[index].z = z,
            Err(_) => {
                let [beta, se, log_p, frequency] = [f64::NAN; 4];
                record.effects.push(MemberEffect { variant, beta, se, z, log_p, frequency });
            }
        }
    }
    record.effects.sort_by_key(|effect| effect.variant);
    has_all_signs
}
