//! What the libraries of release 0.1.0 stored, as bytes and through serde, opens with its values.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use locuskit_cafeh::{Fit, Learned, LocusStatistics};
use locuskit_core_types::stored::Stored;
use locuskit_forest::Forest;
use ndarray::Array2;
use serde_json::{Value, json};

fn read_fixture(name: &str) -> Vec<u8> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/released/49bbd59");
    fs::read(directory.join(name)).unwrap()
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&read_fixture(name)).unwrap()
}

/// Requires that the binary and the JSON encodings decode to the same value.
fn decode_both_encodings<T: Stored + PartialEq + Debug>(name: &str) -> T {
    let value = T::from_bytes(&read_fixture(&format!("library/{name}.bin"))).unwrap();
    assert_eq!(
        value,
        serde_json::from_slice(&read_fixture(&format!("library/{name}.json"))).unwrap()
    );
    value
}

#[test]
fn cafeh_fit_has_its_stored_values() {
    let (fit, expected) = (decode_both_encodings::<Fit>("fit"), read_json("library/fit.json"));
    assert_eq!(
        (fit.posteriors.len(), fit.components.len()),
        (3, expected["components"].as_array().unwrap().len())
    );
    for (study, posterior) in fit.posteriors.iter().enumerate() {
        assert_eq!(json!(posterior.pip), expected["posteriors"][study]["pip"]);
    }
    for (index, component) in fit.components.iter().enumerate() {
        let actual = json!({
            "alpha": component.alpha, "activity": component.activity, "effect": component.effect
        });
        assert_eq!(actual, expected["components"][index]);
    }
    assert_eq!(json!([fit.p_any, fit.p_top]), json!([expected["p_any"], expected["p_top"]]));
    // The simulated causal variants.
    for (posterior, causal) in fit.posteriors.iter().zip([10, 10, 40]) {
        assert!(posterior.pip[causal] > 0.9);
    }
}

#[test]
fn learned_priors_have_their_stored_values() {
    let learned = decode_both_encodings::<Learned>("learned");
    let expected = read_json("expected/library.json");
    assert_eq!(json!(learned.noise_correlation(0, 1)), expected["noise_correlation"]);
    let rates = json!(learned.rates(2, 1));
    for (name, rate) in expected["rates"].as_object().unwrap() {
        assert_eq!(rates[name], *rate, "{name}");
    }
}

#[test]
fn locus_statistics_recover_the_simulated_noise_correlation() {
    let loci = ["locus0", "locus1"].map(decode_both_encodings::<LocusStatistics>);
    let correlation = Learned::from_loci(&loci).noise_correlation(0, 1);
    // The simulation has 0.6, and 120 variants estimate it with a standard error of 0.06.
    assert!((correlation - 0.6).abs() < 0.2, "{correlation}");
}

#[test]
fn forest_gives_its_stored_predictions() {
    let forest: Forest = serde_json::from_slice(&read_fixture("library/forest.json")).unwrap();
    let expected = read_json("expected/library.json");
    let rows = Array2::from_shape_fn((40, 3), |(row, feature)| {
        expected["forest_rows"][row][feature].as_f64().map_or(f32::NAN, |value| value as f32)
    });
    for (row, actual) in forest.predict(rows.view()).unwrap().into_iter().enumerate() {
        let expected = expected["forest_predictions"][row].as_f64().unwrap();
        assert!((f64::from(actual) - expected).abs() < 1e-6, "row {row}: {actual}, {expected}");
    }
}
