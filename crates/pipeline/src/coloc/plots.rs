//! The report's plot of a trait that was compared by ABF, and so has no LD.

use locuskit_coloc::evidence::{PreparedTrait, TraitEvidence, VariantName};
use locuskit_coloc::pair::TraitPairs;
use locuskit_results::plots::PlotRow;

use super::partners::PartnerSide;
use crate::Result;

/// A job of up to this many loci plots them all. A larger one plots those with a high enough H4.
const MAX_UNFILTERED_LOCI: usize = 100;
/// The maximum number of partners in a trait's plot.
const MAX_PARTNERS: usize = 3;

/// The smallest H4 of a plotted pair, in a job of `locus_count` loci.
pub(super) fn choose_min_h4(locus_count: usize, min_h4: f64) -> f64 {
    if locus_count <= MAX_UNFILTERED_LOCI { 0.0 } else { min_h4 }
}

/// Plots `subject` with its partners of highest H4. `name_variant` takes the shared index of any of
/// the subject's variants. The effect alleles were not aligned, so only |z| is stored.
pub(super) fn create_row(
    subject: &PreparedTrait,
    result: &TraitPairs,
    partners: &PartnerSide,
    min_h4: f64,
    name_variant: &dyn Fn(usize) -> VariantName,
) -> Result<Option<PlotRow>> {
    let TraitEvidence::Abf(evidence) = &subject.evidence else { return Ok(None) };
    // ABF gives one pair for each partner.
    let mut ranked: Vec<_> = (result.pairs.iter().zip(&result.partners))
        .filter_map(|(pair, &index)| Some((pair.h4()?, &partners.index.traits()[index])))
        .filter(|&(h4, _)| h4 >= min_h4)
        .collect();
    if ranked.is_empty() {
        return Ok(None);
    }
    ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let indices: Vec<usize> =
        evidence.span().filter(|&j| !evidence.get_abs_z(j).is_nan()).collect();
    let mut studies: Vec<(String, Vec<f64>)> = Vec::new();
    for plotted in [subject].into_iter().chain(ranked.iter().map(|&(_, partner)| partner)) {
        if let TraitEvidence::Abf(evidence) = &plotted.evidence
            && studies.len() <= MAX_PARTNERS
            && studies.iter().all(|(name, _)| *name != plotted.study)
        {
            let abs_z = indices.iter().map(|&j| evidence.get_abs_z(j)).collect();
            studies.push((plotted.study.to_string(), abs_z));
        }
    }
    let variants = Vec::from_iter(indices.iter().map(|&j| &partners.variants()[j]));
    let get_id = |offset: usize| name_variant(indices[offset]).id.unwrap_or_default();
    Ok(Some(locuskit_report::create_plot_row_without_ld(
        &subject.locus.id,
        &variants,
        &get_id,
        &studies,
    )?))
}
