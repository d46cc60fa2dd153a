//! Studies that have the same LD and the same typed variants, which share their LD computations.

use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::noise_model::MeasurementErrors;
use locuskit_kernels::{Ld, LdOrigin};
use ndarray::Array2;

pub(super) struct LdGroup<'a> {
    pub(super) ld: &'a dyn Ld,
    pub(super) origin: LdOrigin,
    /// Indices of studies.
    pub(super) members: Vec<usize>,
    pub(super) is_typed: Vec<bool>,
    /// A study with errors is in a group of its own.
    pub(super) errors: Option<&'a MeasurementErrors>,
}

impl LdGroup<'_> {
    pub(super) fn is_panel(&self) -> bool {
        matches!(self.origin, LdOrigin::Panel { .. })
    }

    /// The LD among `variants`, with contiguous rows.
    pub(super) fn select_ld(&self, variants: &[usize]) -> Array2<f32> {
        // It is symmetric, and its transpose is cheaper to copy.
        let matrix = self.ld.submatrix(variants);
        if matrix.is_standard_layout() {
            matrix
        } else {
            matrix.t().as_standard_layout().into_owned()
        }
    }

    /// The smallest share of a variant's variance, given other variants, that this LD resolves.
    pub(super) fn get_resolution(&self) -> f32 {
        if self.is_panel() { 0.05 } else { 0.01 }
    }
}

/// The product of `ld` with an irregular vector. Operators with equal products hold equal LD.
fn compute_signature(ld: &dyn Ld) -> Vec<f32> {
    let probe = Vec::from_iter((0..ld.n_variants()).map(|j| (j * j % 1009 + 1) as f32));
    let mut product = vec![0.0; probe.len()];
    ld.multiply(&probe, &mut product);
    product
}

pub(super) fn group_by_ld<'a>(studies: &[ScreenedStudy<'a>]) -> Vec<LdGroup<'a>> {
    let mut groups: Vec<LdGroup<'a>> = Vec::new();
    let mut signatures: Vec<Option<Vec<f32>>> = Vec::new();
    for (index, study) in studies.iter().enumerate() {
        let is_typed = Vec::from_iter(study.z.iter().map(|z| !z.is_nan()));
        let mut signature = None;
        let is_match = |(group, known): (&LdGroup<'_>, &mut Option<Vec<f32>>)| {
            group.errors.or(study.get_errors()).is_none()
                && group.origin == study.origin
                && group.is_typed == is_typed
                && (std::ptr::eq(group.ld, study.ld)
                    || known.get_or_insert_with(|| compute_signature(group.ld))
                        == signature.get_or_insert_with(|| compute_signature(study.ld)))
        };
        if let Some(position) = groups.iter().zip(&mut signatures).position(is_match) {
            groups[position].members.push(index);
        } else {
            groups.push(LdGroup {
                ld: study.ld,
                origin: study.origin,
                members: vec![index],
                is_typed,
                errors: study.get_errors(),
            });
            signatures.push(signature);
        }
    }
    groups
}
