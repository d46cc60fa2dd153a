//! The sampler against enumeration, on loci that are small enough to list every configuration.

use std::ops::ControlFlow;

use locuskit_core_types::Prior;
use locuskit_kernels::dense::Cholesky;
use locuskit_kernels::ld_qc::ScreenedStudy;
use locuskit_kernels::{Ld, LdMatrix, LdOrigin, Study};
use ndarray::{Array2, array};

use super::state::State;
use super::target::Target;
use super::{Schedule, sample};
use crate::likelihood::candidates::CandidateLimits;
use crate::likelihood::{Likelihood, LikelihoodOptions};
use crate::prior::LocusPrior;
use crate::prior::effects::{EffectClass, MAGNITUDE_COUNT, Sign};
use crate::{Hyperparameters, Kind, Studies};

/// The only magnitudes that have weight, which keeps the enumeration short.
const MAGNITUDES: [u8; 2] = [0, 1];

fn create_hyperparameters() -> Hyperparameters {
    let mut hyperparameters = Hyperparameters {
        colocalized_rates: [0.06; 5],
        linked_rates: [0.3; 5],
        nearby_rates: [0.3; 3],
        ..Hyperparameters::default()
    };
    for kind in Kind::ALL {
        let kind = hyperparameters.get_kind_mut(kind);
        kind.effect_weights =
            std::array::from_fn::<_, MAGNITUDE_COUNT, _>(|index| f64::from(index < 2) * 0.5);
        kind.split_rates = [[0.5; 5]; 2];
    }
    hyperparameters
}

/// The log marginal likelihood of a state's classes, from the dense normal distribution of all its
/// effects.
fn compute_log_likelihood(likelihood: &Likelihood, state: &State) -> f64 {
    let (mut effects, mut log_likelihood) = (Vec::new(), 0.0);
    for (study, panel_gains) in likelihood.panel_gains.iter().enumerate() {
        let active = (0..state.len())
            .filter_map(|k| Some((state.signals[k].variant, state.get_class(k, study)?)));
        for gains in panel_gains {
            log_likelihood +=
                f64::from(gains.compute_gain(active.clone().map(|(variant, _)| variant)));
        }
        effects.extend(active.map(|(variant, class)| (study, variant, class.get_moments())));
    }
    if effects.is_empty() {
        return 0.0;
    }
    let mut precision = Array2::from_shape_fn([effects.len(); 2], |(a, b)| {
        let ((t, i, _), (u, j, _)) = (effects[a], effects[b]);
        let noise =
            likelihood.precision.as_ref().map_or(f32::from(t == u), |matrix| matrix[[t, u]]);
        f64::from(
            noise
                * likelihood.get_gram(t).matrix[[i, j]]
                    .midpoint(likelihood.get_gram(u).matrix[[i, j]]),
        )
    });
    let mut linear = Vec::new();
    for (index, &(study, variant, prior)) in effects.iter().enumerate() {
        precision[[index, index]] += prior.variance.recip();
        linear.push(
            f64::from(likelihood.weighted_scores[[study, variant]]) + prior.mean / prior.variance,
        );
        log_likelihood -=
            0.5 * (prior.mean.powi(2) / prior.variance + prior.variance.ln()) - 0.5_f64.ln();
    }
    let (factor, mut solution) = (Cholesky::new(precision.view()).unwrap(), linear.clone());
    factor.solve(&mut solution);
    log_likelihood + 0.5 * (crate::prior::dot(&linear, &solution) - factor.log_determinant())
}

/// The prior of a state, summed over every assignment of parents.
fn compute_prior(target: &Target<'_>, state: &mut State) -> f64 {
    let (count, mut total) = (state.len(), 0.0);
    for code in 0..count.pow(count as u32) {
        for (index, signal) in state.signals.iter_mut().enumerate() {
            signal.parent =
                Some(code / count.pow(index as u32) % count).filter(|&parent| parent != index);
        }
        let parents = state.signals.iter().filter_map(|signal| signal.parent);
        if parents.clone().all(|parent| state.signals[parent].parent.is_none()) {
            let compute_term = |k: usize| {
                target.compute_weight(state, k)
                    * target.prior.compute_log_sign_probability(&state.signals[k].pattern).exp()
            };
            total += (0..count).map(compute_term).product::<f64>();
        }
    }
    total
}

/// Calls `visit` on `state` and on each extension by signals on later variants.
fn enumerate_states(target: &Target<'_>, state: &mut State, visit: &mut impl FnMut(&mut State)) {
    visit(state);
    if state.len() == target.max_signal_count {
        return;
    }
    let classes = Sign::BOTH
        .into_iter()
        .flat_map(|sign| MAGNITUDES.map(|magnitude| Some(EffectClass { sign, magnitude })));
    let classes = Vec::from_iter([None].into_iter().chain(classes));
    let (study_count, variant_count) = target.likelihood.scores.dim();
    for variant in state.signals.last().map_or(0, |signal| signal.variant + 1)..variant_count {
        for code in 1..classes.len().pow(study_count as u32) {
            let signal = state.push(variant);
            for study in 0..study_count {
                let class = classes[code / classes.len().pow(study as u32) % classes.len()];
                state.set_class(signal, study, target.get_kind(study), class);
            }
            enumerate_states(target, state, visit);
            state.pop();
        }
    }
}

fn assert_sampler_matches_enumeration(studies: &Studies<'_>, max_signal_count: usize) {
    let (input, hyperparameters) = (studies.screen().unwrap(), create_hyperparameters());
    let limits = CandidateLimits { whole_locus: 8, log_ratio: 9.0, quota: 8 };
    let options =
        LikelihoodOptions { noise: &Default::default(), limits, max_lead_count: 2, required: &[] };
    let likelihood = Likelihood::new(&input, &options);
    let prior = LocusPrior::new(&hyperparameters, &input.design, likelihood.variant_counts);
    let (target, study_count) =
        (Target::new(&likelihood, prior, max_signal_count), input.studies.len());

    let (mut pip, mut p_any, mut total) = (
        Array2::<f64>::zeros(likelihood.scores.dim()),
        Array2::<f64>::zeros([study_count; 2]),
        0.0,
    );
    enumerate_states(&target, &mut State::new(study_count), &mut |state| {
        let weight =
            compute_prior(&target, state) * compute_log_likelihood(&likelihood, state).exp();
        total += weight;
        for signal in &state.signals {
            for study in signal.pattern.iter_active() {
                pip[[study, signal.variant]] += weight;
            }
        }
        for ((t, u), sum) in p_any.indexed_iter_mut() {
            *sum += weight
                * f64::from(
                    (0..state.len()).any(|k| state.is_active(k, t) && state.is_active(k, u)),
                );
        }
    });

    let schedule = Schedule {
        chain_count: 4,
        burn_in_length: 100,
        sweep_length: 10_000,
        min_sweeps: 1,
        max_sweeps: 1,
        tolerance: 0.01,
        max_draw_count: 16,
        seed: 0,
    };
    let samples = sample(&target, &[], &schedule, &mut |_| ControlFlow::Continue(()));
    assert!(
        pip.iter().filter(|&&sum| (0.1..0.9).contains(&(sum / total))).count() >= 3,
        "{}",
        pip / total
    );
    for (actual, expected) in [(samples.pip, pip / total), (samples.p_any, p_any / total)] {
        let max_error =
            (actual.mapv(f64::from) - &expected).abs().fold(0.0_f64, |max, &error| max.max(error));
        assert!(max_error < 0.012, "{actual}\n{expected}");
    }
}

fn create_ld(r: f32) -> LdMatrix<'static> {
    LdMatrix::new(Array2::from_shape_fn((4, 4), |(i, j)| (-r).powi(i.abs_diff(j) as i32))).unwrap()
}

fn create_study<'a>(z: &'a [f64], ld: &'a dyn Ld, origin: LdOrigin) -> ScreenedStudy<'a> {
    ScreenedStudy::new_unchecked(Study { z, n: None, ld, origin })
}

#[test]
fn two_tissues_with_up_to_three_signals() {
    let (ld, z) = (create_ld(0.75), [[4.0, -4.6, 4.3, -2.5], [2.0, -3.1, 3.4, -3.6]]);
    let studies = z.each_ref().map(|z| create_study(z, &ld, LdOrigin::OwnGenotypes));
    assert_sampler_matches_enumeration(&Studies::new(&studies), 3);
}

#[test]
fn correlated_noise_with_different_ld_and_an_untyped_variant() {
    let (first, second) = (create_ld(0.8), create_ld(0.7));
    let z = [[3.9, -3.6, 2.3, -1.5], [2.4, f64::NAN, 3.2, -2.6], [-0.5, 1.2, -2.0, 1.0]];
    let studies = [(&z[0], &first), (&z[1], &second), (&z[2], &first)]
        .map(|(z, ld)| create_study(z, ld, LdOrigin::InSample));
    let correlation = array![[1.0, 0.5, 0.3], [0.5, 1.0, 0.2], [0.3, 0.2, 1.0]];
    assert_sampler_matches_enumeration(&Studies::new(&studies).noise_correlation(correlation), 2);
}

#[test]
fn gwas_with_a_panel_and_a_prior_on_variants() {
    let (ld, prior) = (create_ld(0.85), Prior::from_weights([1.0, 3.0, 0.5, 2.0]).unwrap());
    let studies = [
        create_study(&[3.1, -3.3, 3.0, -2.2], &ld, LdOrigin::OwnGenotypes),
        create_study(&[4.6, -5.1, 5.3, -4.9], &ld, LdOrigin::Panel { samples: Some(40) }),
    ];
    assert_sampler_matches_enumeration(
        &Studies::new(&studies).kinds([Kind::Qtl, Kind::Gwas]).prior(&prior),
        3,
    );
}
