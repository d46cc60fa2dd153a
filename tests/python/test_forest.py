import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from locuskit import RandomForest


def draw_dataset(rows, seed):
    """Six features, of which the first two decide the label together."""
    x = np.random.default_rng(seed).uniform(-1, 1, (rows, 6))
    return x, x[:, 0] * x[:, 1] > 0


def test_forest_learns_interaction_for_any_thread_count():
    (x, y), (new, truth) = draw_dataset(1500, 1), draw_dataset(70_000, 2)
    forest = RandomForest(30, 0.5, 5, 1).fit(x, y)
    scores = forest.predict(new)
    assert np.mean((scores > 0.5) == truth) > 0.95 and forest.importance[:2].sum() > 0.7
    again = RandomForest(n_trees=30, max_features=3, min_samples_split=5, threads=2)
    assert_array_equal(again.fit(np.asfortranarray(x), y.astype(int)).predict(new), scores)


def test_forest_joins_by_label_and_round_trips_through_pickle():
    x, y = draw_dataset(400, 3)
    frame = pd.DataFrame(x, [f"row{i}" for i in range(400)], list("abcdef"))
    expected = RandomForest(10).fit(x, y).predict(x)
    forest = RandomForest(10).fit(frame, pd.Series(y, frame.index)[::-1])
    stored = pickle.dumps(forest)
    scores = pickle.loads(stored).predict(frame.iloc[:, ::-1])
    assert scores.index.equals(frame.index)
    assert_array_equal(scores, expected)
    with pytest.raises(ValueError, match="lacks 1 of the 6 features"):
        forest.predict(frame.drop(columns="c"))
    with pytest.raises(ValueError, match="format version 9"):
        pickle.loads(stored.replace(b"forest\x01\0\0\0", b"forest\x09\0\0\0"))


def test_zero_weight_rows_are_ignored():
    x, y = draw_dataset(600, 4)
    weights = np.arange(600) < 400
    forest = RandomForest(20, None).fit(x, np.where(weights, y, ~y), sample_weight=weights)
    assert np.mean((forest.predict(x[400:]) > 0.5) == y[400:]) > 0.85


def test_invalid_input_raises_descriptive_error():
    x, y = draw_dataset(50, 5)
    for call, message in [
        (lambda: RandomForest().predict(x), "not been fitted"),
        (lambda: RandomForest(0).fit(x, y), "n_trees"),
        (lambda: RandomForest(max_features=1.5).fit(x, y), "max_features"),
        (lambda: RandomForest().fit(x, y + 1), "from 0 to 1"),
        (lambda: RandomForest().fit(x, y[1:]), "50 samples"),
        (lambda: RandomForest(2).fit(x, y).predict(x[:, 1:]), "6 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
