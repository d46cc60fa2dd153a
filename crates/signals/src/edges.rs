//! GWAS signals that a gene's window cuts or omits.
//!
//! A fit that sees only the window explains such a signal by its best tag inside, and is certain of
//! that variant. The GWAS's fit on its own loci shows which variants those tags are.

use locuskit_core_types::StudyKind;
use locuskit_dataset::{LocusData, StudyData};
use locuskit_results::{FitRecord, Reason, SignalRecord};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::joint::compute_correlations;
use crate::set::{MIN_MATCH_R2, SignalSet, SignalTag};

/// A variant tags a signal if the signal alone gives it an expected |z| of at least this.
const MIN_INDUCED_Z: f64 = 2.5;
/// A signal with at least this probability in a window is taken to be wholly inside it.
const MIN_WHOLE_MASS: f64 = 0.99;
/// A credible set is dropped if the discount leaves less than this fraction of its probability.
const MIN_RETAINED_FRACTION: f64 = 0.95;

/// For each of the `records` of a GWAS's own locus, the tags of each of its signals.
pub fn find_tags(locus: &LocusData<'_>, records: &[FitRecord]) -> Vec<Vec<Vec<SignalTag>>> {
    let find = |study: &StudyData<'_>, signal: &SignalRecord| {
        let lead = locus.indices.partition_point(|&index| index < signal.set[0]);
        let chi_square = 2.0 * signal.rows.iter().map(|row| row.lbf).fold(0.0, f64::max);
        let min_r2 = (MIN_INDUCED_Z.powi(2) / chi_square).min(MIN_MATCH_R2);
        let tags = locus.variants.iter().zip(compute_correlations(study, lead));
        tags.map(|(variant, r)| SignalTag { pos: variant.pos, r2: r * r })
            .filter(|tag| tag.pos > 0 && f64::from(tag.r2) >= min_r2)
            .collect()
    };
    (locus.studies.iter().zip(records))
        .map(|(study, record)| record.signals.iter().map(|signal| find(study, signal)).collect())
        .collect()
}

/// For one GWAS at one locus: the probability that the signal which a variant tags is in the window.
pub struct EdgeDiscount {
    /// By catalogue index, where it is under 1.
    masses: FxHashMap<u32, f64>,
}

impl EdgeDiscount {
    /// One for each study of `locus`; `None` where the window cuts none of its `signals`.
    pub fn for_studies(signals: &SignalSet, locus: &LocusData<'_>) -> Vec<Option<Self>> {
        let near = Vec::from_iter(signals.find_near(locus.locus.window.as_ref()));
        let create = |study: &StudyData<'_>| {
            let (first, last) = locus.variants.first().zip(locus.variants.last())?;
            let own = near.iter().filter(|(_, signal)| signal.gwas == study.info.name);
            let masses = Vec::from_iter(own.map(|&(id, signal)| {
                (id, signal, signal.compute_window_mass(first, last).unwrap_or(0.0))
            }));
            masses.iter().find(|(_, _, mass)| *mass < MIN_WHOLE_MASS)?;
            // A variant belongs to the signal with the highest r², if that is at least
            // `MIN_MATCH_R2`. Otherwise it gets the smallest mass of the signals that it tags.
            let mut owners = FxHashMap::<u32, (f64, f64)>::default();
            for (id, signal, mass) in masses {
                let members = signal.iter_members().map(|v| SignalTag { pos: v.pos, r2: 1.0 });
                for SignalTag { pos, r2 } in members.chain(signals.get_tags(id).iter().copied()) {
                    let r2 = Some(f64::from(r2)).filter(|&r2| r2 >= MIN_MATCH_R2).unwrap_or(0.0);
                    let owner = owners.entry(pos).or_insert((r2, mass));
                    if (r2, -mass) > (owner.0, -owner.1) {
                        *owner = (r2, mass);
                    }
                }
            }
            let masses =
                locus.indices.iter().zip(locus.variants.iter()).filter_map(|(&index, v)| {
                    let &(_, mass) = owners.get(&v.pos)?;
                    (mass < MIN_WHOLE_MASS).then_some((index, mass))
                });
            Some(Self { masses: masses.collect() })
        };
        let is_gwas = |study: &&StudyData<'_>| study.info.kind == StudyKind::Gwas;
        locus.studies.iter().map(|study| Some(study).filter(is_gwas).and_then(create)).collect()
    }

    /// The factor for the variant with this catalogue index.
    pub fn get_mass(&self, variant: u32) -> f64 {
        self.masses.get(&variant).copied().unwrap_or(1.0)
    }

    /// The factor for the probability that two studies share a signal. Each has, for each component
    /// of the joint fit, its activity and the factor of the component's lead variant.
    pub fn compute_sharing_factor(first: &[[f64; 2]], second: &[[f64; 2]]) -> f64 {
        let (mut log_none, mut log_none_inside) = (0.0_f64, 0.0_f64);
        if first.iter().chain(second).all(|&[_, mass]| mass == 1.0) {
            return 1.0;
        }
        for (a, b) in first.iter().zip(second) {
            let shared = (a[0] * b[0]).min(1.0);
            log_none += (-shared).ln_1p();
            log_none_inside += (-shared * a[1].min(b[1])).ln_1p();
        }
        if log_none < 0.0 { (log_none_inside.exp_m1() / log_none.exp_m1()).abs() } else { 1.0 }
    }

    /// Multiplies each probability of the GWAS's `record` by its variant's factor, and drops the
    /// credible sets that lose their coverage and the PIPs that fall below `min_pip`.
    pub fn apply_to(&self, record: &mut FitRecord, min_pip: f64) {
        let set_count = record.signals.len();
        record.signals.retain_mut(|signal| {
            let sum_alphas = |signal: &SignalRecord| {
                let members = signal.rows.iter().filter(|row| signal.set.contains(&row.variant));
                members.map(|row| row.alpha).sum::<f64>()
            };
            let coverage = sum_alphas(signal);
            for row in &mut signal.rows {
                row.alpha *= self.get_mass(row.variant);
            }
            sum_alphas(signal) >= MIN_RETAINED_FRACTION * coverage
        });
        let members = FxHashSet::from_iter(record.signals.iter().flat_map(|signal| &signal.set));
        record.pips.retain_mut(|(variant, pip)| {
            *pip *= self.get_mass(*variant);
            *pip >= min_pip || members.contains(variant)
        });
        if record.signals.is_empty() && set_count > 0 {
            record.reason.get_or_insert(Reason::SetsBeyondWindow);
        }
        record.round_improbable_variants();
    }
}
