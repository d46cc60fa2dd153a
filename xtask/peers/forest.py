"""Times one random forest program on one thread, and prints the result as JSON.

Usage: forest.py PROGRAM DIRECTORY

DIRECTORY holds settings.json and the little-endian f32 files train.f32, labels.f32 and test.f32.
The scores of the test rows go to scores.f32. The program `same-forest` fits nothing: it loads
locuskit's forest.json into scikit-learn's trees.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Predict = Callable[[], Any]
Fit = Callable[[], Predict]


@dataclass
class ForestJob:
    """The data and the hyperparameters that every program gets."""

    directory: Path
    train: Floats
    labels: Floats
    test: Floats
    trees: int
    feature_fraction: float
    min_split: int


def prepare_sklearn_classifier(job: ForestJob, classifier: Any) -> Fit:
    """Fits a class that has scikit-learn's interface."""

    def fit() -> Predict:
        model = classifier(
            job.trees,
            max_features=job.feature_fraction,
            min_samples_split=job.min_split,
            n_jobs=1,
            random_state=1,
        ).fit(job.train, job.labels)
        return lambda: model.predict_proba(job.test)[:, 1]

    return fit


def prepare_scikit_learn(job: ForestJob) -> Fit:
    from sklearn.ensemble import RandomForestClassifier

    return prepare_sklearn_classifier(job, RandomForestClassifier)


def prepare_intelex(job: ForestJob) -> Fit:
    from sklearnex.ensemble import RandomForestClassifier

    return prepare_sklearn_classifier(job, RandomForestClassifier)


def prepare_lightgbm(job: ForestJob) -> Fit:
    """LightGBM has no minimum split and no bootstrap; these settings are the nearest."""
    import lightgbm as lgb

    settings = {
        "boosting": "rf",
        "objective": "binary",
        "bagging_fraction": 0.632,
        "bagging_freq": 1,
        "feature_fraction_bynode": job.feature_fraction,
        "min_data_in_leaf": job.min_split // 2,
        "num_leaves": len(job.labels) // job.min_split,
        "num_threads": 1,
        "verbose": -1,
    }

    def fit() -> Predict:
        model = lgb.train(settings, lgb.Dataset(job.train, job.labels), job.trees)
        return lambda: model.predict(job.test, num_threads=1)

    return fit


def prepare_ydf(job: ForestJob) -> Fit:
    """YDF takes columns; they are built outside the timed call."""
    import ydf

    def split_columns(rows: Floats) -> dict[str, Any]:
        return {f"f{j}": column for j, column in enumerate(np.ascontiguousarray(rows.T))}

    ydf.verbose(0)
    train = split_columns(job.train) | {"label": job.labels.astype(np.int32)}
    test = split_columns(job.test)

    def fit() -> Predict:
        model = ydf.RandomForestLearner(
            label="label",
            num_trees=job.trees,
            num_candidate_attributes_ratio=job.feature_fraction,
            min_examples=job.min_split // 2,
            max_depth=-1,
            winner_take_all=False,
            compute_oob_performances=False,
            num_threads=1,
        ).train(train)
        return lambda: model.predict(test, num_threads=1)

    return fit


def prepare_same_forest(job: ForestJob) -> Fit:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree._tree import NODE_DTYPE, Tree

    trees = json.loads((job.directory / "forest.json").read_text())["trees"]
    model = RandomForestClassifier(len(trees), n_jobs=1).fit(job.test[:2], [0, 1])
    for estimator, tree in zip(model.estimators_, trees, strict=True):
        node_count = len(tree["nodes"])
        nodes = np.zeros(node_count, NODE_DTYPE)
        nodes["left_child"] = nodes["right_child"] = -1
        values = np.zeros((node_count, 1, 2))
        for index, node in enumerate(tree["nodes"]):
            if split := node.get("Split"):
                nodes["left_child"][index] = split["left"]
                nodes["right_child"][index] = split["left"] + 1
                nodes["feature"][index] = split["feature"]
                nodes["threshold"][index] = np.float32(split["threshold"])
            else:
                values[index, 0] = 1 - node["Leaf"], node["Leaf"]
        state = {
            "max_depth": node_count,
            "node_count": node_count,
            "nodes": nodes,
            "values": values,
        }
        estimator.tree_ = Tree(job.test.shape[1], np.array([2], np.intp), 1)
        estimator.tree_.__setstate__(state)
    return lambda: lambda: model.predict_proba(job.test)[:, 1]


PROGRAMS = {
    "scikit-learn": prepare_scikit_learn,
    "scikit-learn-intelex": prepare_intelex,
    "LightGBM": prepare_lightgbm,
    "YDF": prepare_ydf,
    "same-forest": prepare_same_forest,
}


def measure_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def main() -> None:
    program, directory = sys.argv[1], Path(sys.argv[2])
    settings = json.loads((directory / "settings.json").read_text())
    feature_count = settings.pop("features")
    train, labels, test = (
        np.fromfile(directory / f"{name}.f32", "<f4") for name in ("train", "labels", "test")
    )
    job = ForestJob(
        directory,
        train.reshape(-1, feature_count),
        labels,
        test.reshape(-1, feature_count),
        **settings,
    )
    fit_seconds, predict = measure_call(PROGRAMS[program](job))
    # The faster of two, since some programs prepare their model on the first call.
    (first, scores), (second, _) = measure_call(predict), measure_call(predict)
    np.asarray(scores, "<f4").tofile(directory / "scores.f32")
    print(json.dumps({"fit": fit_seconds, "predict": min(first, second)}))


if __name__ == "__main__":
    main()
