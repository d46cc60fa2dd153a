//! Checks that the genes and tracks overlap the loci.

use locuskit_annotations::{Annotations, UncoveredChromosomes};
use locuskit_core_types::{Locus, Variant};
use locuskit_features::Kind;

use crate::fits::FitSource;
use crate::warning::JobWarning;
use crate::{Error, Result};

/// The maximum number of values, variants × features, that are examined.
const MAX_SAMPLED_VALUES: usize = 1 << 22;
/// A variant takes the memory of about this many values.
const VALUES_PER_VARIANT: usize = 16;

/// Warnings about genes and tracks that miss the loci, as those of another genome build do. Such
/// annotations cannot bias a model that is evaluated on held-out sets, but they add nothing to it.
pub(super) fn check_annotations(
    Annotations { genes, annotator, .. }: &Annotations,
    loci: &[Locus],
    fits: &impl FitSource,
) -> Result<Vec<JobWarning>> {
    let mut warnings = Vec::new();
    if let Some(locus) = loci.iter().find(|locus| genes.resolve_target(locus).tss.is_none()) {
        warnings.push(JobWarning::MissingTss { example: locus.id.clone() });
    }
    let unmatched: Vec<_> =
        loci.iter().filter(|locus| genes.find_by_locus(locus).is_none()).collect();
    if !genes.is_empty() && 2 * unmatched.len() > loci.len() {
        warnings.push(JobWarning::UnmatchedLoci { example: unmatched[0].id.clone() });
    }

    let features = annotator.features();
    let (mut variant_count, mut sample, mut indices) = (0, Vec::<Variant>::new(), 0_usize..);
    fits.scan_catalogue(&mut |chunk| {
        variant_count += chunk.len();
        Ok(())
    })?;
    let value_count = variant_count * features.len().max(VALUES_PER_VARIANT);
    let stride = value_count.div_ceil(MAX_SAMPLED_VALUES).max(1);
    fits.scan_catalogue(&mut |chunk| {
        let sampled = chunk.iter().zip(&mut indices).filter(|(_, i)| i.is_multiple_of(stride));
        sample.extend(sampled.map(|(variant, _)| variant.clone()));
        Ok(())
    })?;
    let values = annotator.annotate(&sample).map_err(Error::new)?;
    let mut empty = features.iter().zip(values.columns()).filter(|(feature, values)| {
        // A sample can miss a sparse track, so zeros count only if every variant is examined.
        let zero_is_empty = stride == 1 && feature.kind == Kind::Binary;
        !values.is_empty() && values.iter().all(|&x| x.is_nan() || zero_is_empty && x == 0.0)
    });
    if let Some((first, _)) = empty.next() {
        let (count, total, example) = (1 + empty.count(), features.len(), first.name.clone());
        warnings.push(JobWarning::EmptyAnnotations { count, total, example });
    } else {
        let chroms = loci.iter().flat_map(|locus| &locus.window).map(|window| window.chrom.clone());
        let gaps = UncoveredChromosomes::find(annotator, &chroms.collect());
        warnings.extend(gaps.map(JobWarning::UncoveredChromosomes));
    }
    Ok(warnings)
}
