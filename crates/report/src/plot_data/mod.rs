//! Computing the plot data that a step stores for each locus, while it has the statistics and LD.

mod leads;
mod sampling;
mod study;

use std::borrow::Borrow;

use locuskit_core_types::{StudyKind, Text, Variant};
use locuskit_dataset::LocusData;
use locuskit_results::FitRecord;
use locuskit_results::plots::{
    LeadLd, LocusPlots, PlotRow, PlottedVariant, QuantizedR2, QuantizedZ, StudyAssociations,
};

use self::leads::{LeadCorrelations, select_leads};
use self::sampling::sample_variants;
use self::study::PlotInput;
use crate::{Error, Result};

/// The plot data of a locus. `records` are those of its studies, in order, or empty if they were
/// not fitted.
pub fn create_plot_row(locus: &LocusData<'_>, records: &[FitRecord]) -> Result<PlotRow> {
    let LocusData { locus, variants, indices, studies, .. } = locus;
    let to_input = |(index, data)| PlotInput::new(data, records.get(index), indices);
    let studies: Vec<PlotInput<'_>> = studies.iter().enumerate().filter_map(to_input).collect();
    create_row(&locus.id, variants, &|j| indices[j] + 1, &|j| variants[j].id.clone(), &studies)
}

/// The plot data of the locus with the ID `locus`, from each study's name and z-scores alone. The
/// first study is compared with the others. `get_id` gives the ID of a variant from its index.
pub fn create_plot_row_without_ld(
    locus: &str,
    variants: &[&Variant],
    get_id: &dyn Fn(usize) -> Text,
    studies: &[(String, Vec<f64>)],
) -> Result<PlotRow> {
    let kinds = [StudyKind::Qtl].into_iter().chain(std::iter::repeat(StudyKind::Gwas));
    let studies = studies
        .iter()
        .zip(kinds)
        .filter_map(|((name, z), kind)| PlotInput::from_z_scores(name, kind, z));
    create_row(locus, variants, &|j| j as u32 + 1, get_id, &Vec::from_iter(studies))
}

/// `get_number` gives the x of a variant, unless all have positions on one chromosome.
fn create_row(
    locus: &str,
    variants: &[impl Borrow<Variant>],
    get_number: &dyn Fn(usize) -> u32,
    get_id: &dyn Fn(usize) -> Text,
    studies: &[PlotInput<'_>],
) -> Result<PlotRow> {
    let sites = || variants.iter().map(Borrow::borrow);
    let chrom = sites().next().map(|first: &Variant| first.chrom.clone());
    let chrom = chrom.filter(|chrom| sites().all(|v| v.has_position() && v.chrom == *chrom));
    let x: Vec<u32> = match chrom {
        Some(_) => sites().map(|variant| variant.pos).collect(),
        None => (0..variants.len()).map(get_number).collect(),
    };
    let leads = select_leads(studies);
    let sampled = sample_variants(&x, studies, &leads);
    let to_plotted = |j: usize| PlottedVariant {
        index: sampled.partition_point(|&other| other < j),
        id: get_id(j),
    };

    let sample_z = |z: Vec<f32>| sampled.iter().map(|&j| QuantizedZ::new(z[j].into())).collect();
    let to_associations = |study: &PlotInput<'_>| StudyAssociations {
        study: study.name.into(),
        z: sampled.iter().map(|&j| QuantizedZ::new(study.get_normal_z(j))).collect(),
        top: to_plotted(study.top),
        top_z: study.get_normal_z(study.top),
        expected_z: study.predict_z().map(sample_z).unwrap_or_default(),
        discordant: study.discordant.iter().map(|&j| to_plotted(j)).collect(),
        pips: study.pips.iter().map(|&(j, pip)| (x[j], pip)).collect(),
    };
    let to_lead_ld = |lead: &LeadCorrelations| LeadLd {
        variant: to_plotted(lead.variant),
        r2: sampled.iter().map(|&j| QuantizedR2::from_correlation(lead.r[j])).collect(),
    };
    let plots = LocusPlots {
        chrom,
        variant_count: variants.len(),
        x_deltas: LocusPlots::encode_deltas(sampled.iter().map(|&j| x[j])),
        leads: leads.iter().map(to_lead_ld).collect(),
        studies: studies.iter().map(to_associations).collect(),
    };
    PlotRow::new(locus, plots).map_err(|source| Error::PlotEncoding { locus: locus.into(), source })
}
