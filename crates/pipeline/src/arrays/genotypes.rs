//! A genotype file as an array.

use std::path::Path;

use locuskit_core_types::{Chrom, Region, Variant};
use locuskit_dataset::RowMap;
use locuskit_dataset::align::{VariantList, align_variants};
use locuskit_io::Tally;
use locuskit_io::genotypes::GenotypeSource;
use locuskit_runtime::{RunLog, Warning};
use ndarray::Array2;
use rayon::prelude::*;

use crate::Result;
use crate::error::ArrayError;

/// The maximum number of genotypes in one array: 4 GB.
const MAX_GENOTYPE_COUNT: usize = 1 << 30;

/// Genotypes with their labels.
#[derive(Clone, Debug, PartialEq)]
pub struct GenotypeTable {
    /// The samples' IDs.
    pub samples: Vec<String>,
    /// The variants by position, named as in a job's results.
    pub variants: Vec<Variant>,
    /// ALT counts, variants × samples; NaN where missing.
    pub counts: Array2<f32>,
    /// What was dropped.
    pub warnings: Vec<Warning>,
}

/// Reads a genotype file of any format, or a `region` of it such as `chr22:100000-200000`.
pub fn read_genotypes(path: &Path, region: Option<&str>) -> Result<GenotypeTable> {
    let (regions, source) = (region.map(parse_region).transpose()?, GenotypeSource::open(path)?);
    let (samples, regions) = (source.samples(), regions.as_ref().map(std::slice::from_ref));
    let cohort = source.read_up_to(regions, 2 * MAX_GENOTYPE_COUNT)?;
    let cohort =
        cohort.filter(|cohort| cohort.variants.len() * samples.len() <= MAX_GENOTYPE_COUNT);
    let cohort = cohort.ok_or_else(|| ArrayError::RegionTooLarge { path: path.into() })?;
    if cohort.variants.is_empty() {
        return Err(ArrayError::EmptyRegion { path: path.into() }.into());
    }

    let (variants, is_reference_known) = (&cohort.variants, source.declares_reference());
    let listed =
        VariantList { path, variants, genotypes: None, is_reference_known, last_counted_pos: 0 };
    let (variants, alignments) = align_variants(&[&listed])?;
    let (rows, mut duplicates) = (0..cohort.variants.len(), Tally::default());
    let placement = RowMap::new(&alignments[0], rows, |_, _| true, &variants, &mut duplicates);
    let mut log = RunLog::default();
    for dropped in [&cohort.dropped, &alignments[0].dropped, &duplicates] {
        log.record_dropped(path, dropped);
    }

    let mut counts = vec![0.0; placement.rows.len() * samples.len()];
    counts.par_chunks_mut(samples.len()).zip(&placement.rows).for_each(|(counts, link)| {
        let row = cohort.matrix.row(link.index as usize);
        for (sample, count) in counts.iter_mut().enumerate() {
            *count = row.get(sample);
        }
    });
    Ok(GenotypeTable {
        counts: Array2::from_shape_vec((placement.rows.len(), samples.len()), counts)
            .expect("a row for each variant"),
        samples: samples.into(),
        variants: placement.indices.iter().map(|&j| variants[j as usize].clone()).collect(),
        warnings: log.warnings(),
    })
}

fn parse_region(text: &str) -> Result<Region> {
    let parse = || {
        let Some((chrom, span)) = text.rsplit_once(':') else {
            return Some(Region { chrom: Chrom::new(text), start: 1, end: u32::MAX });
        };
        let parse_position = |digits: &str| digits.replace([',', '_'], "").parse().ok();
        let (start, end) = span.split_once('-')?;
        Some(Region {
            chrom: Chrom::new(chrom),
            start: parse_position(start)?,
            end: parse_position(end)?,
        })
    };
    let region = parse().filter(|region| region.start <= region.end);
    Ok(region.ok_or_else(|| ArrayError::InvalidRegion { text: text.into() })?)
}
