//! Bounds on the purity of a reweighted credible set.

use std::collections::HashSet;

use locuskit_core_types::CredibleSet;

/// The available LD between a locus's variants.
#[derive(Clone, Copy)]
pub enum Linkage<'a> {
    /// None. A set that only loses variants keeps its purity, now a lower bound; the purity of one
    /// that gains any is NaN.
    Unknown,
    /// For each effect, every variant's correlation with the effect's lead variant, NaN where
    /// unknown. Purity is a lower bound.
    WithLead(&'a [Vec<f32>]),
    /// A function from variant indices to their minimum absolute correlation. Purity is exact.
    Full(&'a dyn Fn(&[usize]) -> f64),
}

/// The range in which a set's purity lies.
pub(crate) struct PurityBounds {
    /// NaN if there is no lower bound.
    pub lower: f64,
    pub upper: f64,
}

/// A member of a new set, relative to the lead variant.
struct MemberAngle {
    /// acos |r| with the lead.
    angle: f64,
    is_in_old_set: bool,
}

impl Linkage<'_> {
    /// Bounds on the purity of `members`, which replace `old` as the set of the effect at index
    /// `effect_index`.
    pub(crate) fn compute_purity_bounds(
        &self,
        effect_index: usize,
        old: &CredibleSet,
        members: &[usize],
    ) -> PurityBounds {
        if members.len() == 1 {
            return PurityBounds { lower: 1.0, upper: 1.0 };
        }
        let old_members: HashSet<usize> = old.variants.iter().copied().collect();
        let is_subset = members.iter().all(|variant| old_members.contains(variant));
        match *self {
            Self::Full(purity) => {
                let exact = purity(members);
                PurityBounds { lower: exact, upper: exact }
            }
            Self::WithLead(correlations) if correlations.len() > effect_index => {
                let angle = |variant: usize| {
                    let r = correlations[effect_index].get(variant).map_or(f64::NAN, |&r| r.into());
                    r.abs().clamp(0.0, 1.0).acos()
                };
                let angles: Vec<_> = members
                    .iter()
                    .map(|&member| MemberAngle {
                        angle: angle(member),
                        is_in_old_set: old_members.contains(&member),
                    })
                    .collect();
                if angles.iter().any(|member| member.angle.is_nan()) {
                    return Self::Unknown.compute_purity_bounds(effect_index, old, members);
                }
                compute_bounds_from_angles(angles, old.purity)
            }
            _ => PurityBounds { lower: if is_subset { old.purity } else { f64::NAN }, upper: 1.0 },
        }
    }
}

/// Bounds from the triangle inequality: two variants at angles a and b from the lead are at most a
/// + b and at least |a − b| apart.
fn compute_bounds_from_angles(mut angles: Vec<MemberAngle>, old_purity: f64) -> PurityBounds {
    angles.sort_by(|a, b| b.angle.total_cmp(&a.angle));
    let min_correlation = |a: f64, b: f64| (a + b).cos().max(0.0);
    let mut lower = 1.0;
    let mut old = angles.iter().filter(|member| member.is_in_old_set);
    if let (Some(a), Some(b)) = (old.next(), old.next()) {
        lower = min_correlation(a.angle, b.angle).max(old_purity);
    }
    if let Some(new) = angles.iter().position(|member| !member.is_in_old_set) {
        let farthest_other = angles[usize::from(new == 0)].angle;
        lower = min_correlation(angles[new].angle, farthest_other).min(lower);
    }
    PurityBounds { lower, upper: (angles[0].angle - angles[angles.len() - 1].angle).cos() }
}
