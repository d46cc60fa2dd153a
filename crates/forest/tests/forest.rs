//! The public API against brute force and simulated truth.

use locuskit_forest::{
    Binned, ClassWeights, Criterion, Forest, ForestError, ForestParams, MaxFeatures,
};
use ndarray::{Array2, ArrayView1, Axis, ShapeBuilder, array};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

/// Uniform features, missing at `missing_rate`, and labels that are 1 with probability x₁ x₃.
fn simulate_rows(
    n_rows: usize,
    n_features: usize,
    missing_rate: f64,
    seed: u64,
) -> (Array2<f32>, Vec<f32>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut x = Array2::from_shape_simple_fn((n_rows, n_features), || rng.random::<f32>());
    let labels = x.outer_iter().map(|x| f32::from(rng.random::<f32>() < x[1] * x[3])).collect();
    x.mapv_inplace(|value| if rng.random_bool(missing_rate) { f32::NAN } else { value });
    (x, labels)
}

fn make_single_tree_params() -> ForestParams {
    ForestParams::default().n_trees(1).bootstrap(false).max_features(1.0)
}

/// Whether a stored split sends `row` left.
fn goes_left(split: &Value, row: ArrayView1<f32>) -> bool {
    let value = row[split["feature"].as_u64().unwrap() as usize];
    f64::from(value) <= split["threshold"].as_f64().unwrap()
        || value.is_nan() && split["missing_left"] == true
}

/// Rows with soft labels and weights, for an exhaustive split search.
struct BruteForceProblem {
    x: Array2<f32>,
    labels: Vec<f32>,
    weights: Vec<f32>,
    criterion: Criterion,
    min_weight: f64,
}

impl BruteForceProblem {
    /// The children's total weighted impurity; infinite if a child's weight is below `min_weight`.
    fn compute_impurity(&self, rows: &[usize], is_left: impl Fn(usize) -> bool) -> f64 {
        let mut sides = [(0.0, 0.0); 2];
        for &row in rows {
            let side = &mut sides[usize::from(is_left(row))];
            side.0 += f64::from(self.weights[row]);
            side.1 += f64::from(self.weights[row]) * f64::from(self.labels[row]);
        }
        let side_impurity =
            |(weight, positive): (f64, f64)| match (self.criterion, positive / weight) {
                _ if weight < self.min_weight => f64::INFINITY,
                (Criterion::Gini, q) => weight * 2.0 * q * (1.0 - q),
                (Criterion::Entropy, q) => weight * (-q * q.ln() - (1.0 - q) * (1.0 - q).ln()),
            };
        side_impurity(sides[0]) + side_impurity(sides[1])
    }

    fn find_min_impurity(&self, rows: &[usize]) -> f64 {
        let mut min_impurity = f64::INFINITY;
        for x in self.x.columns() {
            for (cut, missing_left) in
                rows.iter().flat_map(|&row| [(x[row], false), (x[row], true)])
            {
                let is_left = |row: usize| x[row] <= cut || x[row].is_nan() && missing_left;
                min_impurity = min_impurity.min(self.compute_impurity(rows, is_left));
            }
        }
        min_impurity
    }

    fn check_subtree(&self, nodes: &Value, index: usize, rows: &[usize]) {
        let min_impurity = self.find_min_impurity(rows);
        let Some(split) = nodes[index].get("Split") else {
            return assert_eq!(min_impurity, f64::INFINITY, "a leaf could have been split");
        };
        let is_left = |row: usize| goes_left(split, self.x.row(row));
        let found = self.compute_impurity(rows, is_left);
        assert!(
            found - min_impurity < 1e-5 * rows.len() as f64,
            "impurity {found}, expected {min_impurity}"
        );
        let (left, right): (Vec<usize>, Vec<usize>) = rows.iter().partition(|&&row| is_left(row));
        let child = split["left"].as_u64().unwrap() as usize;
        self.check_subtree(nodes, child, &left);
        self.check_subtree(nodes, child + 1, &right);
    }
}

#[test]
fn every_split_matches_exhaustive_search() {
    let rows = 200;
    for seed in 0..8 {
        let mut rng = ChaCha8Rng::seed_from_u64(1000 + seed as u64);
        let problem = BruteForceProblem {
            x: simulate_rows(rows, 21, [0.0, 0.2][seed % 2], seed as u64).0,
            labels: (0..rows).map(|_| rng.random()).collect(),
            weights: (0..rows).map(|_| rng.random_range(0.05..1.0)).collect(),
            criterion: [Criterion::Gini, Criterion::Entropy][seed / 2 % 2],
            min_weight: [0.01, 3.0][seed / 4],
        };
        let params = make_single_tree_params()
            .criterion(problem.criterion)
            .min_leaf_weight(problem.min_weight);
        let forest = params.fit(problem.x.view(), &problem.labels, Some(&problem.weights)).unwrap();
        let stored = serde_json::to_value(forest).unwrap();
        problem.check_subtree(&stored["trees"][0]["nodes"], 0, &(0..rows).collect::<Vec<_>>());
    }
}

#[test]
fn depth_and_split_size_are_limited() {
    let (x, labels) = simulate_rows(500, 4, 0.0, 11);
    let distinct_scores = |params: ForestParams| {
        let mut scores = params.fit(x.view(), &labels, None).unwrap().predict(x.view()).unwrap();
        scores.sort_by(f32::total_cmp);
        scores.dedup();
        scores.len()
    };
    assert_eq!(distinct_scores(make_single_tree_params().max_depth(2)), 4);
    assert_eq!(distinct_scores(make_single_tree_params().min_samples_split(500)), 2);
    assert_eq!(distinct_scores(make_single_tree_params().min_samples_split(501)), 1);
}

#[test]
fn unpruned_tree_interpolates_training_labels() {
    let (mut x, labels) = simulate_rows(3000, 6, 0.05, 1);
    x[[0, 0]] = f32::INFINITY;
    x[[1, 0]] = f32::NEG_INFINITY;
    let forest = make_single_tree_params()
        .max_features(MaxFeatures::Count(1))
        .fit(x.view(), &labels, None)
        .unwrap();
    assert_eq!(forest.predict(x.view()).unwrap(), labels);
}

/// Predicts by scalar traversal of the serialised trees.
fn predict_by_traversal(stored: &Value, row: ArrayView1<f32>) -> f32 {
    let trees = stored["trees"].as_array().unwrap();
    let leaf = |tree: &Value| {
        let mut node = &tree["nodes"][0];
        while let Some(split) = node.get("Split") {
            let left = goes_left(split, row);
            node = &tree["nodes"][split["left"].as_u64().unwrap() as usize + usize::from(!left)];
        }
        node["Leaf"].as_f64().unwrap()
    };
    (trees.iter().map(leaf).sum::<f64>() / trees.len() as f64) as f32
}

#[test]
fn all_prediction_paths_match_scalar_traversal() {
    let (x, labels) = simulate_rows(4000, 5, 0.1, 2);
    let params = ForestParams::default().n_trees(3).min_samples_split(5);
    let forest = params.fit(x.view(), &labels, None).unwrap();
    let stored = serde_json::to_value(&forest).unwrap();
    let (x_test, _) = simulate_rows(2500, 5, 0.1, 3);
    let expected: Vec<f32> =
        x_test.outer_iter().map(|row| predict_by_traversal(&stored, row)).collect();
    assert_eq!(forest.predict(x_test.view()).unwrap(), expected);

    let mut column_major = Array2::zeros(x_test.dim().f());
    column_major.assign(&x_test);
    assert_eq!(forest.predict(column_major.view()).unwrap(), expected);
    assert!(forest.predict(Array2::zeros((0, 5)).view()).unwrap().is_empty());

    let cases: Vec<(usize, f32)> =
        (0..2500).map(|i| (i * i / 9000 % 400, x_test[[i, 0]])).collect();
    let mut expanded = x_test.select(Axis(0), &cases.iter().map(|c| c.0).collect::<Vec<_>>());
    expanded.column_mut(3).assign(&x_test.column(0));
    assert_eq!(forest.predict_varying(x_test.view(), 3, &cases), forest.predict(expanded.view()));
}

#[test]
fn forest_recovers_probabilities_and_informative_features() {
    let (x, labels) = simulate_rows(5000, 8, 0.0, 4);
    let data = Binned::new(x.view()).unwrap();
    let params = ForestParams::default().n_trees(60).max_features(0.5).min_leaf_weight(40.0);
    let fit = params.fit_binned(&data, &labels, None).unwrap();
    let errors =
        fit.out_of_bag().into_iter().zip(x.outer_iter()).map(|(p, x)| (p - x[1] * x[3]).abs());
    let mean_error = errors.sum::<f32>() / 5000.0;
    // scikit-learn's mean absolute error is 0.043 to 0.047 on four such samples.
    assert!(mean_error < 0.045, "{mean_error}");
    let (impurity, permutation) =
        (fit.forest().impurity_importance(), fit.permutation_importance());
    assert!((impurity.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    for feature in 0..8 {
        let is_informative = feature == 1 || feature == 3;
        assert_eq!(impurity[feature] > 0.1, is_informative);
        // Permuting x₁ adds 2 Var(x₁) E[x₃²] = 1/18 to the true model's mean squared error.
        let expected = if is_informative { 1.0 / 18.0 } else { 0.0 };
        assert!((permutation[feature] - expected).abs() < 0.012, "{permutation:?}");
    }
}

#[test]
fn out_of_bag_predictions_are_independent_of_own_label() {
    let (x, _) = simulate_rows(2000, 4, 0.1, 5);
    let (_, noise) = simulate_rows(2000, 4, 0.0, 6);
    let weights: Vec<f32> = (0..2000).map(|row| f32::from(row >= 100)).collect();
    let data = Binned::new(x.view()).unwrap();
    let fit =
        ForestParams::default().n_trees(40).fit_binned(&data, &noise, Some(&weights)).unwrap();
    let (out_of_bag, in_bag) = (fit.out_of_bag(), fit.forest().predict(x.view()).unwrap());
    let contrast = |scores: &[f32]| {
        let mean = |class| {
            let class_members = || scores.iter().zip(&noise).filter(move |(_, y)| **y == class);
            class_members().map(|(score, _)| score).sum::<f32>() / class_members().count() as f32
        };
        mean(1.0) - mean(0.0)
    };
    assert!(contrast(&in_bag) > 0.5 && contrast(&out_of_bag).abs() < 0.03);
    assert_eq!(out_of_bag[..100], in_bag[..100]);
}

#[test]
fn identical_features_are_equally_important() {
    let (x, labels) = simulate_rows(500, 4, 0.0, 7);
    let copies = x.select(Axis(1), &[1; 20]);
    let forest =
        ForestParams::default().max_features(1.0).fit(copies.view(), &labels, None).unwrap();
    assert!(forest.impurity_importance().iter().all(|fraction| (fraction - 0.05).abs() < 0.02));
}

#[test]
fn missing_values_take_learned_direction_or_heavier_child() {
    let x = array![[1.0], [2.0], [3.0], [f32::NAN]];
    let x_test = array![[f32::NAN], [f32::NEG_INFINITY], [f32::INFINITY]];
    let predict = |x: Array2<f32>, labels: &[f32]| {
        make_single_tree_params()
            .max_depth(1)
            .fit(x.view(), labels, None)
            .unwrap()
            .predict(x_test.view())
            .unwrap()
    };
    assert_eq!(predict(x.clone(), &[0.0, 0.0, 0.0, 1.0]), [1.0, 0.0, 0.0]);
    assert_eq!(predict(x, &[1.0, 0.0, 0.0, 1.0]), [1.0, 1.0, 0.0]);
    assert_eq!(predict(array![[1.0], [2.0], [3.0]], &[1.0, 1.0, 0.0]), [1.0, 1.0, 0.0]);
    assert_eq!(predict(array![[1.0], [2.0], [3.0]], &[1.0, 0.0, 0.0]), [0.0, 1.0, 0.0]);
}

#[test]
fn leaf_value_is_weighted_mean_label() {
    let x = Array2::zeros((4, 1));
    let mean = |class_weights, weights: [f32; 4]| {
        let params = make_single_tree_params().class_weights(class_weights);
        let forest = params.fit(x.view(), &[1.0, 0.5, 0.0, 0.0], Some(&weights)).unwrap();
        forest.predict(x.view()).unwrap()[0]
    };
    assert_eq!(mean(ClassWeights::Unchanged, [2.0, 2.0, 4.0, 0.0]), 3.0 / 8.0);
    assert!((mean(ClassWeights::Balanced, [2.0, 2.0, 4.0, 9.0]) - 0.5).abs() < 1e-6);
    let given = ClassWeights::Given { negative: 1.0, positive: 5.0 };
    assert!((mean(given, [1.0; 4]) - 7.5 / 10.0).abs() < 1e-6);
}

#[test]
fn fit_is_invariant_to_scale_of_weights_and_labels() {
    let (x, labels) = simulate_rows(500, 4, 0.0, 8);
    let fit = |weight: f32, label: f32| {
        let labels: Vec<f32> = labels.iter().map(|y| y * label).collect();
        let params = ForestParams::default().n_trees(3).min_samples_split(20);
        let forest = params.fit(x.view(), &labels, Some(&[weight; 500])).unwrap();
        forest.predict(x.view()).unwrap().iter().map(|p| p / label).collect::<Vec<f32>>()
    };
    assert_eq!(fit(2f32.powi(-120), 1.0), fit(1.0, 1.0));
    assert_eq!(fit(2f32.powi(120), 2f32.powi(-40)), fit(1.0, 1.0));
}

#[test]
fn result_depends_on_seed_but_not_thread_count() {
    let (x, labels) = simulate_rows(3000, 6, 0.05, 9);
    let run = |threads, seed| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let data = Binned::new(x.view()).unwrap();
            let params = ForestParams::default().n_trees(30).max_depth(6).seed(seed);
            let fit = params.fit_binned(&data, &labels, None).unwrap();
            let scores = fit.forest().predict(x.view());
            (fit.out_of_bag(), fit.permutation_importance(), scores, fit.into_forest())
        })
    };
    assert!(run(1, 0) == run(3, 0));
    assert!(run(1, 0).3 != run(1, 1).3);
}

#[test]
fn serialised_forest_round_trips_and_corruption_is_rejected() {
    let (x, labels) = simulate_rows(300, 4, 0.2, 10);
    let forest = ForestParams::default().n_trees(2).fit(x.view(), &labels, None).unwrap();
    let loaded: Forest = serde_json::from_str(&serde_json::to_string(&forest).unwrap()).unwrap();
    assert_eq!(loaded.predict(x.view()), forest.predict(x.view()));

    let stored = serde_json::to_value(&forest).unwrap();
    let n_nodes = stored["trees"][0]["nodes"].as_array().unwrap().len();
    for (pointer, value) in [
        ("/trees", json!([])),
        ("/importance", json!([1.0])),
        ("/trees/0/nodes", json!([])),
        ("/trees/0/nodes/0/Split/left", json!(0)),
        ("/trees/0/nodes/0/Split/left", json!(n_nodes - 1)),
        ("/trees/0/nodes/0/Split/feature", json!(4)),
        ("/trees/0/nodes/0", json!({ "Leaf": 1.5 })),
    ] {
        let mut corrupt = stored.clone();
        *corrupt.pointer_mut(pointer).unwrap() = value;
        let error = serde_json::from_value::<Forest>(corrupt).unwrap_err();
        assert!(error.to_string().contains("corrupt"), "{pointer}: {error}");
    }
}

#[test]
fn invalid_input_is_a_typed_error() {
    let x = array![[1.0], [2.0]];
    let params = ForestParams::default;
    for invalid in [
        params().n_trees(0),
        params().max_features(f64::NAN),
        params().max_features(1.5),
        params().min_samples_split(1),
        params().min_leaf_weight(-1.0),
        params().max_depth(0),
        params().class_weights(ClassWeights::Given { negative: 0.0, positive: 1.0 }),
    ] {
        assert!(matches!(
            invalid.fit(x.view(), &[0.0, 1.0], None),
            Err(ForestError::InvalidParameter { .. })
        ));
    }
    let error = |labels: &[f32], weights| params().fit(x.view(), labels, weights).unwrap_err();
    assert_eq!(error(&[0.0, 2.0], None), ForestError::InvalidLabel { row: 1, value: 2.0 });
    assert_eq!(
        error(&[0.0, 1.0], Some(&[-1.0, 1.0])),
        ForestError::InvalidWeight { row: 0, value: -1.0 }
    );
    assert_eq!(error(&[0.0, 1.0], Some(&[0.0, 0.0])), ForestError::ZeroTotalWeight);
    assert_eq!(error(&[0.0], None).to_string(), "expected 2 labels, found 1");
    assert_eq!(
        params().max_features(1.5).check().unwrap_err().to_string(),
        "max_features must be a fraction in (0, 1] or a count of at least 1, not 1.5"
    );
    assert!(Binned::new(Array2::zeros((0, 3)).view()).is_err());

    let forest = params().fit(x.view(), &[0.0, 1.0], None).unwrap();
    assert!(forest.predict(array![[1.0, 2.0]].view()).is_err());
    assert!(forest.predict_varying(x.view(), 1, &[]).is_err());
    assert!(forest.predict_varying(x.view(), 0, &[(2, 0.0)]).is_err());
}

#[test]
fn marginalised_forest_averages_over_the_missing_feature() {
    // The label is the mean of a feature that is 1 in 30% of the rows and of a uniform one.
    let get_value = |(row, feature): (usize, usize)| match feature {
        0 => f32::from(row % 10 < 3),
        _ => (row / 10) as f32 / 100.0,
    };
    let x = ndarray::Array2::from_shape_fn((1_000, 2), get_value);
    let labels = Vec::from_iter(x.rows().into_iter().map(|row| row.sum() / 2.0));
    let params = ForestParams::default().n_trees(100).max_features(1.0).min_leaf_weight(20.0);
    let forest = params.fit(x.view(), &labels, None).unwrap().marginalise(&[0]).unwrap();
    let predicted = forest.predict(ndarray::array![[f32::NAN, 0.5]].view()).unwrap()[0];
    assert!((predicted - 0.4).abs() < 0.04, "{predicted}");
}
