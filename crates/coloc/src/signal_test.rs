//! The test of one GWAS signal against one signal of a QTL, where either study may lack variants.
//!
//! It weighs the five hypotheses of [`Coloc`](crate::Coloc). A variant that only one study has is
//! a candidate too: in the other study it is given the mean Bayes factor of the shared variants,
//! weighted by the first study's posterior. So its absence is no evidence against it.

use locuskit_core_types::Variant;
use locuskit_numeric::log_space::{LogSum, log_sum_exp};
use locuskit_numeric::order::argmax;

use crate::pair::PairComparer;
use crate::signal::{
    EffectSource, GwasSignal, SharingMethod, SignalCandidate, SignalSharing, VariantEffect,
    find_rsid, is_outside,
};

/// A phenotype is not tested against a signal that is in its window with less than this probability.
const MIN_WINDOW_MASS: f64 = 0.01;

/// The variants of a phenotype's window, with both studies' effects counting their ALT.
#[derive(Clone, Copy)]
pub struct SignalFrame<'a> {
    /// The variants, sorted by position.
    pub variants: &'a [Variant],
    /// The QTL study's effect at an index into them.
    pub get_qtl_effect: &'a dyn Fn(usize) -> VariantEffect,
    /// The GWAS's; `None` if it did not test that variant.
    pub get_gwas_effect: &'a dyn Fn(usize) -> Option<VariantEffect>,
}

/// One signal of a QTL.
#[derive(Clone, Copy, Debug)]
pub struct QtlSignal<'a> {
    /// A log Bayes factor for each variant of the frame; NaN where the study does not list it.
    pub log_factors: &'a [f64],
    /// Under [`SharingMethod::Pip`], a variant that is not listed was tested and is improbable.
    pub method: SharingMethod,
}

/// A candidate for the shared variant.
#[derive(Clone, Copy)]
struct WeightedVariant {
    log_weight: f64,
    /// Its index in the frame.
    index: Option<usize>,
    /// Its index among the GWAS signal's candidates.
    rank: Option<usize>,
}

/// The variants that both studies have, or that only one has.
struct VariantClass {
    total: LogSum,
    best: Option<WeightedVariant>,
}

impl VariantClass {
    const EMPTY: Self = Self { total: LogSum::EMPTY, best: None };

    fn add(&mut self, log_weight: f64, index: Option<usize>, rank: Option<usize>) {
        self.total.add(log_weight);
        if log_weight > self.best.map_or(f64::NEG_INFINITY, |best| best.log_weight) {
            self.best = Some(WeightedVariant { log_weight, index, rank });
        }
    }
}

impl GwasSignal {
    /// The probability that its causal variant is in the range from `first` to `last`, unless that
    /// is negligible.
    pub fn compute_window_mass(&self, first: &Variant, last: &Variant) -> Option<f64> {
        let is_inside = |c: &SignalCandidate| !is_outside(&c.variant, first, last);
        let mass = 1.0 - self.compute_outside_mass(first, last);
        (mass >= MIN_WINDOW_MASS && self.candidates.iter().take(self.set_size).any(is_inside))
            .then_some(mass)
    }
}

impl PairComparer {
    /// The evidence that `qtl` is `signal`; `None` if the signal is outside the phenotype's window.
    /// The QTL is the side that names the loci.
    pub fn test_signal(
        &self,
        signal: &GwasSignal,
        qtl: QtlSignal<'_>,
        frame: SignalFrame<'_>,
    ) -> Option<SignalSharing> {
        let QtlSignal { log_factors, method } = qtl;
        let (variants, is_sparse) = (frame.variants, method == SharingMethod::Pip);
        let is_listed = |index: &usize| !log_factors[*index].is_nan();
        let mut listed = (0..variants.len()).filter(is_listed);
        let [first, last] = [listed.clone().next()?, listed.next_back()?].map(|j| &variants[j]);
        let window_mass = if is_sparse { 1.0 } else { signal.compute_window_mass(first, last)? };
        let indices = signal.locate(variants);
        if !signal.lead().has_position() && indices.iter().all(Option::is_none) {
            return None;
        }

        let [mut both, mut qtl_only, mut gwas_only] = [VariantClass::EMPTY; 3];
        let (mut gwas_shared, mut qtl_shared) = (LogSum::EMPTY, LogSum::EMPTY);
        let mut is_candidate = vec![false; variants.len()];
        for (rank, (candidate, &index)) in signal.candidates.iter().zip(&indices).enumerate() {
            if let Some(j) = index.filter(is_listed) {
                is_candidate[j] = true;
                gwas_shared.add(candidate.log_alpha);
                both.add(candidate.log_alpha + log_factors[j], index, Some(rank));
            } else if !is_sparse && !is_outside(&candidate.variant, first, last) {
                gwas_only.add(candidate.log_alpha, index, Some(rank));
            }
        }
        for j in (0..variants.len()).filter(is_listed) {
            let Variant { chrom, pos, .. } = &variants[j];
            let is_searched = signal.window.as_ref().is_none_or(|w| w.contains(chrom, *pos));
            if is_searched && !is_candidate[j] && (frame.get_gwas_effect)(j).is_none() {
                qtl_only.add(log_factors[j], Some(j), None);
            } else {
                qtl_shared.add(log_factors[j]);
            }
        }
        let Some(best_shared) = both.best else {
            let is_untagged = gwas_only.total.log() > 0.5_f64.ln();
            let probability = if is_untagged { f64::NAN } else { 0.0 };
            return Some(SignalSharing::without_variant(signal, probability, method));
        };

        // Each class's weight under H4 is relative to that of the shared variants.
        let classes = [&both, &qtl_only, &gwas_only];
        let log_units = [both.total.log(), qtl_shared.log(), gwas_shared.log()];
        let class_logs: [f64; 3] = std::array::from_fn(|c| classes[c].total.log() - log_units[c]);
        let log_classes = log_sum_exp(class_logs);
        let log_qtl = log_sum_exp([qtl_shared.log(), qtl_only.total.log()]);
        let h4 = self.compute_h4([log_qtl, signal.log_total], both.total.log(), log_classes);

        // Where the shared variant is one that a study lacks, that study supports it only through a
        // tag. The ratio of their log Bayes factors in the other study estimates their r².
        let get_gwas_log = |variant: WeightedVariant| {
            variant.rank.map_or(0.0, |rank| signal.candidates[rank].log_alpha + signal.log_total)
        };
        let tag = best_shared.index.expect("a shared variant is in the frame");
        let tag_r2 = [
            1.0,
            qtl_only.best.map_or(1.0, |best| log_factors[tag] / best.log_weight.max(1.0)),
            gwas_only
                .best
                .map_or(1.0, |best| get_gwas_log(best_shared) / get_gwas_log(best).max(1.0)),
        ];
        let support: f64 = (class_logs.iter().zip(tag_r2))
            .map(|(log, r2)| (log - log_classes).exp() * r2.clamp(0.0, 1.0))
            .sum();

        let best_logs: [f64; 3] = std::array::from_fn(|c| {
            classes[c].best.map_or(f64::NEG_INFINITY, |best| best.log_weight - log_units[c])
        });
        let class = argmax(best_logs)?;
        let best = classes[class].best?;
        let candidate = best.rank.map(|rank| &signal.candidates[rank]);
        let (variant, qtl_effect, gwas_effect) = match best.index {
            Some(j) => (&variants[j], (frame.get_qtl_effect)(j), (frame.get_gwas_effect)(j)),
            None => (&candidate?.variant, VariantEffect::UNKNOWN, Some(candidate?.effect)),
        };
        let mut sharing = SignalSharing {
            probability: h4 * support * window_mass,
            method,
            variant: variant.clone(),
            rsid: find_rsid([variant].into_iter().chain(candidate.map(|c| &c.variant))),
            variant_probability: (best_logs[class] - log_classes).exp(),
            qtl_effect,
            gwas_effect: gwas_effect.unwrap_or(VariantEffect::UNKNOWN),
            source: EffectSource::Observed,
        };
        let shared = signal.candidates.iter().zip(&indices).filter_map(|(candidate, index)| {
            index.filter(is_listed).map(|j| (j, candidate.log_alpha + log_factors[j]))
        });
        if sharing.is_concordant().is_none() {
            frame.fill_from_proxy(&mut sharing, shared);
        } else if sharing.qtl_effect.beta.is_nan() != sharing.gwas_effect.beta.is_nan() {
            // One study gives only a sign, so a proxy that has both betas says more.
            let has_betas = |&(j, _): &(usize, f64)| {
                let effects = [Some((frame.get_qtl_effect)(j)), (frame.get_gwas_effect)(j)];
                effects.iter().all(|effect| effect.is_some_and(|effect| !effect.beta.is_nan()))
            };
            frame.fill_from_proxy(&mut sharing, shared.filter(has_betas));
        }
        Some(sharing)
    }

    /// `log_totals` are the logs of the sums of the QTL's and the GWAS's Bayes factors. `log_shared`
    /// is that of the sum of the QTL's Bayes factors times the GWAS's α over the shared variants,
    /// and `log_classes` that of the factor by which the other variants increase it.
    fn compute_h4(&self, log_totals: [f64; 2], log_shared: f64, log_classes: f64) -> f64 {
        let [mut p_qtl, mut p_gwas, p12] = self.coloc.get_priors().map(f64::ln);
        if self.is_swapped {
            std::mem::swap(&mut p_qtl, &mut p_gwas);
        }
        let [qtl, gwas] = log_totals;
        let distinct = qtl + gwas + (-(log_shared - qtl).exp_m1()).max(0.0).ln();
        let shared = p12 + gwas + log_shared + log_classes;
        let total =
            log_sum_exp([0.0, p_qtl + qtl, p_gwas + gwas, p_qtl + p_gwas + distinct, shared]);
        (shared - total).exp()
    }
}

impl SignalFrame<'_> {
    /// Takes the effect that one study lacks from the best of `proxies`, which are indices with log
    /// weights. The study that has both variants shows which alleles go together.
    fn fill_from_proxy(
        &self,
        sharing: &mut SignalSharing,
        proxies: impl Iterator<Item = (usize, f64)>,
    ) -> Option<()> {
        let signed = Vec::from_iter(proxies.filter_map(|(j, log_weight)| {
            let (qtl, gwas) = ((self.get_qtl_effect)(j), (self.get_gwas_effect)(j)?);
            qtl.get_sign().and(gwas.get_sign()).map(|_| (log_weight, j, qtl, gwas))
        }));
        let (_, index, qtl, gwas) = signed[argmax(signed.iter().map(|proxy| proxy.0))?];
        let label = self.variants[index].label();
        let has_only_gwas_beta =
            sharing.qtl_effect.beta.is_nan() && !sharing.gwas_effect.beta.is_nan();
        if let Some(sign) = sharing.qtl_effect.get_sign().filter(|_| !has_only_gwas_beta) {
            sharing.gwas_effect = gwas.orient(sign * qtl.get_sign()?);
            sharing.source = EffectSource::GwasProxy(label);
        } else {
            sharing.qtl_effect = qtl.orient(sharing.gwas_effect.get_sign()? * gwas.get_sign()?);
            sharing.source = EffectSource::QtlProxy(label);
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use locuskit_core_types::Chrom;

    use super::*;
    use crate::{BayesFactors, ColocParams};

    const NAN: f64 = f64::NAN;

    fn create_comparer() -> PairComparer {
        PairComparer {
            coloc: ColocParams::default().check().unwrap(),
            min_h4: 0.0,
            is_swapped: false,
        }
    }

    /// Tests two studies given as z-scores, where NaN is a variant that a study lacks.
    fn test_z_scores(qtl: &[f64], gwas: &[f64]) -> SignalSharing {
        let variants = Vec::from_iter(
            (1..=qtl.len() as u32).map(|pos| Variant::new("", Chrom::new("1"), pos, "A", "G")),
        );
        let to_effect = |z: f64| VariantEffect { beta: 0.1 * z, z };
        let [qtl_logs, gwas_logs] = [qtl, gwas].map(compute_logs);
        let get_variant = |j: usize| (variants[j].clone(), to_effect(gwas[j]));
        let signal = GwasSignal::new("trait", &gwas_logs, get_variant).unwrap();
        let frame = SignalFrame {
            variants: &variants,
            get_qtl_effect: &|j| to_effect(qtl[j]),
            get_gwas_effect: &|j| (!gwas[j].is_nan()).then(|| to_effect(gwas[j])),
        };
        let qtl = QtlSignal { log_factors: &qtl_logs, method: SharingMethod::Abf };
        create_comparer().test_signal(&signal, qtl, frame).unwrap()
    }

    fn compute_logs(z: &[f64]) -> Vec<f64> {
        z.iter().map(|z| z * z / 2.0 - 2.0).collect()
    }

    #[test]
    fn complete_studies_give_h4_of_the_pair_test() {
        let (qtl, gwas) = ([1.0, 5.0, 3.5, 0.5], [0.0, 4.5, 5.5, 1.0]);
        let [a, b] = [&qtl, &gwas].map(|z| BayesFactors::new(compute_logs(z)));
        let expected = create_comparer().coloc.fit(&a, &b).unwrap().hypotheses()[4];
        let actual = test_z_scores(&qtl, &gwas).probability;
        assert!((0.1..0.95).contains(&expected) && (actual - expected).abs() < 1e-3, "{actual}");
    }

    #[test]
    fn variant_absent_from_the_gwas_remains_the_best_candidate() {
        let sharing = test_z_scores(&[0.0, -10.0, 9.5, 4.0], &[0.0, NAN, 12.0, 5.0]);
        assert_eq!((sharing.variant.pos, sharing.is_concordant()), (2, Some(true)));
        assert_eq!(sharing.source, EffectSource::GwasProxy("1_3_A_G".into()));
        assert_eq!(sharing.gwas_effect.z, -12.0);
        assert!((0.85..0.92).contains(&sharing.probability), "{sharing:?}");
    }

    #[test]
    fn weak_tag_of_an_absent_lead_gives_no_confident_sharing() {
        assert!(test_z_scores(&[0.0, 20.0, 8.0, 1.0], &[0.0, NAN, 12.0, 1.0]).probability < 0.2);
        assert!(test_z_scores(&[0.0, NAN, 8.0, 1.0], &[0.0, 30.0, 9.0, 1.0]).probability.is_nan());
    }
}
