//! The fast sums against a sum over every configuration.

use locuskit_coloc::*;
use proptest::prelude::*;

fn create_coloc() -> Coloc {
    ColocParams::default().check().unwrap()
}

/// Rows are the shared variants: two log Bayes factors, then two weights.
fn enumerate_configurations(rows: &[[f64; 4]]) -> [f64; 5] {
    let mean = |column: usize| rows.iter().map(|row| row[column]).sum::<f64>() / rows.len() as f64;
    let [first, second] = [0, 1].map(|side| -> Vec<f64> {
        rows.iter().map(|row| row[side] + (1e-4 * row[side + 2] / mean(side + 2)).ln()).collect()
    });
    let mut terms = vec![(0, 0.0)];
    for i in 0..rows.len() {
        terms.extend([(1, first[i]), (2, second[i]), (4, first[i] + second[i] + 1e3_f64.ln())]);
        terms.extend((0..rows.len()).filter(|&j| j != i).map(|j| (3, first[i] + second[j])));
    }
    let max_log = terms.iter().map(|term| term.1).fold(0.0, f64::max);
    let mut mass = [0.0; 5];
    for (hypothesis, log) in terms {
        mass[hypothesis] += (log - max_log).exp();
    }
    mass.map(|part| part / mass.iter().sum::<f64>())
}

fn log_factor() -> impl Strategy<Value = f64> {
    prop_oneof![
        60 => -3.0..9.0, 2 => 35.0..45.0, 2 => -50.0..-35.0, 1 => 2_000.0..2_005.0,
        15 => Just(f64::NAN), 3 => Just(f64::NEG_INFINITY)
    ]
}

proptest! {
    #[test]
    fn posteriors_match_enumeration(
        rows in prop::collection::vec([log_factor().boxed(), log_factor().boxed(),
            (0.001..5.0).boxed(), (0.001..5.0).boxed()], 1..90),
        skip in 0_usize..20,
        weighted: bool,
    ) {
        let mut rows = rows;
        let skip = skip.min(rows.len());
        if !weighted {
            for row in &mut rows {
                row[2..].fill(1.0);
            }
        }
        let side = |side: usize, from: usize| {
            let column = |c: usize| rows[from..].iter().map(|row| row[c]).collect();
            match weighted {
                true => BayesFactors::weighted(column(side), column(side + 2)),
                false => BayesFactors::new(column(side)),
            }
            .starting_at(3)
            .starting_at(7 + from)
        };
        let (a, b) = (side(0, 0), side(1, skip));
        let shared: Vec<_> = rows[skip..].iter().copied().filter(|r| !(r[0] + r[1]).is_nan()).collect();
        let Some(fit) = create_coloc().fit(&a, &b) else {
            prop_assert!(shared.is_empty());
            return Ok(());
        };
        prop_assert_eq!(fit.n_variants(), shared.len());
        for (actual, expected) in fit.hypotheses().into_iter().zip(enumerate_configurations(&shared)) {
            prop_assert!((actual - expected).abs() < 1e-5, "{actual} against {expected}");
        }
    }
}

#[test]
fn large_unshared_factor_does_not_affect_shared_variants() {
    let a = BayesFactors::new(vec![5_000.0, 20.0, 0.0]);
    let b = BayesFactors::new(vec![f64::NAN, 20.0, 0.0]);
    let fit = create_coloc().fit(&a, &b).unwrap();
    assert!(fit.hypotheses()[4] > 0.999);
    assert_eq!(fit.shared_variants(1e-6), [(1, 1.0)]);

    let (elsewhere, a, b) = (
        SignalFactors::new(b.clone(), [21.0]),
        SignalFactors::new(a, []),
        SignalFactors::new(b, [19.0]),
    );
    assert!(create_coloc().fit_signals(&b, &elsewhere).is_none());
    assert!(
        create_coloc().fit_signals(&a, &b).is_none(),
        "its posterior is on the missing variant"
    );
    assert!(create_coloc().fit_signals(&b, &b).is_some());
}

#[test]
fn each_prior_scales_its_own_hypotheses() {
    // A = 2 + 3, B = 5 + 7 and C = 2·5 + 3·7.
    let [a, b] = [[2.0, 3.0], [5.0, 7.0]].map(|bf| BayesFactors::new(bf.map(f64::ln).into()));
    for (params, [p1, p2, p12]) in [
        (ColocParams::default().p1(0.1).p2(0.02).p12(0.003), [0.1, 0.02, 0.003]),
        (ColocParams::per_signal(), [1e-4, 1e-4, 5e-6]),
    ] {
        let actual = params.check().unwrap().fit(&a, &b).unwrap().hypotheses();
        let odds = [1.0, p1 * 5.0, p2 * 12.0, p1 * p2 * (60.0 - 31.0), p12 * 31.0];
        assert!((0..5).all(|h| (actual[h] / actual[0] / odds[h] - 1.0).abs() < 1e-5), "{actual:?}");
    }
}

#[test]
fn only_weight_ratios_of_shared_variants_matter() {
    let (logs, other) = (vec![-100.0, -100.5, 3.0], BayesFactors::new(vec![0.0, 0.0, f64::NAN]));
    let hypotheses = |weights: [f64; 3]| {
        let factors = BayesFactors::weighted(logs.clone(), weights.into());
        create_coloc().fit(&factors, &other).unwrap().hypotheses()
    };
    let expected = 1e-4 * (1.5 * (-100_f64).exp() + 0.5 * (-100.5_f64).exp());
    for scale in [1e-300, 1.0, 1e300] {
        let [h0, h1, ..] = hypotheses([3.0 * scale, scale, 50.0 * scale]);
        assert!((h1 / h0 / expected - 1.0).abs() < 1e-9, "{scale}");
    }
    let [_, h1, _, h3, h4] = hypotheses([0.0, 0.0, 1.0]);
    assert_eq!([h1, h3, h4], [0.0; 3]);
}

#[test]
fn traits_with_no_variant_in_common_are_not_compared() {
    let [a, b] = [[1.0, f64::NAN], [f64::NAN, 1.0]].map(|logs| BayesFactors::new(logs.into()));
    assert!(create_coloc().fit(&a, &b).is_none());
    assert!(create_coloc().fit(&a, &a.clone().starting_at(2)).is_none());
}

#[test]
fn p12_for_gives_requested_h4() {
    let (a, b) = (BayesFactors::new(vec![12.0, 9.0]), BayesFactors::new(vec![3.0, 4.0]));
    let fit = create_coloc().fit(&a, &b).unwrap();
    assert!((fit.hypotheses_at(fit.p12_for(0.8))[4] - 0.8).abs() < 1e-9);
    let [(_, first), (_, second)] = fit.shared_variants(0.0)[..] else { panic!("two variants") };
    assert!((first / second - 2_f64.exp()).abs() < 1e-9);
}

#[test]
fn priors_are_checked_and_capped_in_large_regions() {
    assert!(ColocParams::default().p12(0.0).check().is_err());
    assert!(ColocParams::default().p2(1.0).check().is_err());
    assert!(ColocParams::default().p1(f64::NAN).check().is_err());
    let flat = BayesFactors::new(vec![0.0; 19_999]);
    let [h0, h1, ..] = create_coloc().fit(&flat, &flat).unwrap().hypotheses();
    assert!((h1 / h0 - 19_999.0 / 20_000.0).abs() < 1e-6);
}

#[test]
fn abf_is_ratio_of_normal_densities() {
    let log_density = |x: f64, variance: f64| -0.5 * (variance.ln() + x * x / variance);
    for (beta, v, outcome, w) in [
        (0.3, 0.002, Outcome::Quantitative { sd_y: 2.0 }, 0.09),
        (-0.5, 1e-5, Outcome::CaseControl, 0.04),
    ] {
        let logs = log_abfs(&[beta / f64::sqrt(v), f64::NAN, 1.0], &[v, v, f64::NAN], outcome);
        assert!((logs[0] - log_density(beta, v + w) + log_density(beta, v)).abs() < 1e-6);
        assert!(logs[1].is_nan() && logs[2].is_nan());
    }
}

#[test]
fn sd_y_is_recovered_from_standard_errors() {
    let se = |f| 3.0 * variance_from_frequency(Some(f), 500.0, None).sqrt();
    let rows = [0.1, 0.4, f64::NAN, 0.8].map(|f| (se(f), f, 500.0));
    assert!((estimate_sd_y(rows).unwrap() - 3.0).abs() < 1e-12);
    assert_eq!(estimate_sd_y([(0.1, f64::NAN, 500.0)]), None);
    assert_eq!(variance_from_frequency(Some(0.5), 800.0, Some(0.5)), 0.01);
}

#[test]
fn clpp_gives_the_largest_product_and_the_sum() {
    let clpp = Clpp::from_pips([("a", 0.5, 0.25), ("b", 0.5, 0.75), ("c", f64::NAN, 1.0)]);
    assert_eq!(clpp, Some(Clpp { variant: "b", max: 0.375, sum: 0.5, n_variants: 2 }));
    assert_eq!(Clpp::from_pips([("a", 0.5, 0.25), ("b", 0.25, 0.5)]).unwrap().variant, "a");
}
