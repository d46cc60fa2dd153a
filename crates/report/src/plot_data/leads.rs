//! Selecting the few variants whose LD is stored. The figure's lead is chosen among them later,
//! once it is known which signal is shared.

use locuskit_core_types::StudyKind;
use locuskit_numeric::order::argmax;

use super::study::PlotInput;

const MAX_LEADS: usize = 8;
/// A candidate with this r² to an earlier lead would colour the plot in the same way.
const MIN_REDUNDANT_R2: f32 = 0.95;
/// A variant may be shared if its |z| is at least this in two studies.
const MIN_SHARED_Z: f64 = 3.0;

pub(super) struct LeadCorrelations {
    pub variant: usize,
    /// Each variant's correlation with it; NaN where no study's LD has both.
    pub r: Vec<f32>,
}

/// In order of priority: the variants that a GWAS may share with a QTL, the leads of the credible
/// sets, and each study's top variant.
pub(super) fn select_leads(studies: &[PlotInput<'_>]) -> Vec<LeadCorrelations> {
    let sort_by_strength = |mut candidates: Vec<(usize, f64)>| {
        candidates.sort_by(|a, b| b.1.total_cmp(&a.1));
        candidates.into_iter().map(|candidate| candidate.0)
    };
    let with_strength = |study: &PlotInput<'_>, j: usize| (j, study.z[j].abs().max(0.0));
    let filter_by_kind = |kind| studies.iter().filter(move |study| study.kind == kind);
    let list_set_leads = |kind| {
        let leads =
            filter_by_kind(kind).flat_map(|s| s.set_leads.iter().map(|&j| with_strength(s, j)));
        sort_by_strength(leads.collect())
    };
    let shared = filter_by_kind(StudyKind::Gwas)
        .filter_map(|gwas| find_shared_variant(gwas, filter_by_kind(StudyKind::Qtl)));
    let list_top_variants = |kind| {
        sort_by_strength(
            filter_by_kind(kind).map(|study| with_strength(study, study.top)).collect(),
        )
    };
    let candidates = sort_by_strength(shared.collect())
        .take(MAX_LEADS / 2)
        .chain(list_set_leads(StudyKind::Qtl))
        .chain(list_top_variants(StudyKind::Qtl).take(1))
        .chain(list_set_leads(StudyKind::Gwas))
        .chain(list_top_variants(StudyKind::Gwas).take(1));

    let (mut leads, mut first) = (Vec::<LeadCorrelations>::new(), None);
    for variant in candidates {
        first.get_or_insert(variant);
        let is_covered = |lead: &LeadCorrelations| {
            lead.variant == variant || lead.r[variant].powi(2) >= MIN_REDUNDANT_R2
        };
        if leads.len() < MAX_LEADS && !leads.iter().any(is_covered) {
            leads.extend(
                compute_correlations(studies, variant).map(|r| LeadCorrelations { variant, r }),
            );
        }
    }
    // With no LD at all, the best candidate can still be marked.
    let without_ld = |variant| LeadCorrelations { variant, r: vec![f32::NAN; studies[0].z.len()] };
    if leads.is_empty() { first.map(without_ld).into_iter().collect() } else { leads }
}

/// The variant with the largest sum of z² in the GWAS and one QTL study, and its smaller |z|.
fn find_shared_variant<'a>(
    gwas: &PlotInput<'_>,
    qtls: impl Iterator<Item = &'a PlotInput<'a>> + Clone,
) -> Option<(usize, f64)> {
    let significant = gwas.z.iter().enumerate().filter(|(_, z)| z.abs() >= MIN_SHARED_Z);
    let candidates = significant
        .map(|(j, z)| (j, z.abs(), qtls.clone().map(|qtl| qtl.z[j].abs()).fold(0.0, f64::max)));
    let candidates: Vec<_> = candidates.filter(|variant| variant.2 >= MIN_SHARED_Z).collect();
    let (variant, a, b) = candidates[argmax(candidates.iter().map(|(_, a, b)| a * a + b * b))?];
    Some((variant, a.min(b)))
}

/// Each variant's r with `lead`, from the first study whose LD has both.
fn compute_correlations(studies: &[PlotInput<'_>], lead: usize) -> Option<Vec<f32>> {
    let mut solvers =
        studies.iter().filter_map(|s| s.solver).filter(|s| !s.z[lead].is_nan()).peekable();
    let n_variants = solvers.peek()?.z.len();
    let (mut r, mut column) = (vec![f32::NAN; n_variants], vec![0.0; n_variants]);
    let mut unknown: Vec<usize> = (0..n_variants).collect();
    for solver in solvers {
        if unknown.iter().any(|&j| !solver.z[j].is_nan()) {
            solver.ld.column(lead, &mut column);
            for j in unknown.extract_if(.., |j| !solver.z[*j].is_nan()) {
                r[j] = column[j];
            }
        }
    }
    Some(r)
}
