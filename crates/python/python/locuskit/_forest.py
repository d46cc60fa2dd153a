"""The random forest behind the EMS."""

from __future__ import annotations

import numbers
import os
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from _locuskit import native

from . import _arrays
from ._arrays import Data
from ._fits import attach_labels
from ._labels import Axis, describe_missing, find_indices, join_axes

# The batch size of prediction, which bounds the memory of copies and the latency of Ctrl-C.
_BATCH_ROWS_PER_THREAD = 32_768


@dataclass(eq=False)
class RandomForest:
    """A random forest for two classes, or for soft labels from 0 to 1. It can be pickled.

    Attributes:
        n_trees: The number of trees.
        max_features: The features drawn at each split: "sqrt", a count, a share, or None for all.
        min_samples_split: The minimum number of distinct rows in a node that is split.
        threads: Default all cores. One seed gives one forest on any number.
        max_depth: The maximum number of splits between the root and a leaf.
        balanced: Give each class half of the total weight.
        seed: The seed of all random choices.
    """

    n_trees: int = 100
    max_features: Literal["sqrt"] | int | float | None = "sqrt"
    min_samples_split: int = 2
    threads: int | None = None
    _: KW_ONLY
    max_depth: int | None = None
    balanced: bool = False
    seed: int = 0
    _model: tuple[native.Forest, Axis] | None = field(default=None, init=False, repr=False)

    def _convert_max_features(self) -> int | float | None:
        if self.max_features == "sqrt":
            return None
        if isinstance(self.max_features, numbers.Integral):
            return _arrays.to_count(self.max_features, "max_features")
        if isinstance(self.max_features, str):
            raise TypeError("max_features must be 'sqrt', a count, a share or None")
        return 1.0 if self.max_features is None else float(self.max_features)

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> RandomForest:
        """Fit to samples × features `X`, in which NaN is missing, and labels `y` from 0 to 1."""
        features = _arrays.to_matrix(X, "X", np.float32)
        given = {"y": y} if sample_weight is None else {"y": y, "sample_weight": sample_weight}
        values = {
            name: _arrays.to_vector(column, name, np.float32) for name, column in given.items()
        }
        axes = [Axis.from_input(name, given[name], column) for name, column in values.items()]
        samples, indices = join_axes("samples", [Axis.from_input("X", X, features), *axes])
        for name, indexer in zip(values, indices, strict=True):
            for message in describe_missing(
                "samples", samples, name, indexer, "every row needs a value"
            ):
                raise ValueError(message)
            values[name] = _arrays.take_or_nan(values[name], indexer)
        settings = {
            "max_features": self._convert_max_features(),
            "balanced": bool(self.balanced),
            **{
                name: _arrays.to_count(getattr(self, name), name)
                for name in ("n_trees", "min_samples_split", "max_depth", "seed")
            },
        }
        threads = _arrays.to_count(self.threads, "threads")
        weights = values.get("sample_weight")
        forest = native.Forest.fit(features, values["y"], weights, settings, threads)
        self._model = forest, Axis.from_input("the forest", X, features, 1)
        return self

    def _get_model(self) -> tuple[native.Forest, Axis]:
        if self._model is None:
            raise ValueError("the forest has not been fitted")
        return self._model

    def predict(self, X: Data) -> Any:
        """Each row's probability of label 1: an array, or a Series for a data frame.

        A forest that was fitted to a data frame finds its features by name.
        """
        forest, features = self._get_model()
        values = _arrays.to_matrix(X, "X", None)
        indices = find_indices("features", features, Axis.from_input("X", X, values, 1))
        for message in describe_missing("features", features, "X", indices, "it needs them all"):
            raise ValueError(message)
        threads = _arrays.to_count(self.threads, "threads")
        step = _BATCH_ROWS_PER_THREAD * (threads or os.cpu_count() or 1)
        scores = np.empty(len(values), np.float32)
        for start in range(0, len(values), step):
            rows = _arrays.take_or_nan(
                _arrays.to_aligned(values[start : start + step], "f4"), indices, 1
            )
            scores[start : start + step] = forest.predict(rows, threads)
        return attach_labels(scores, Axis.from_input("X", X, values), "probability")

    @property
    def importance(self) -> Any:
        """Each feature's share of the decrease of impurity: an array, or a Series."""
        forest, features = self._get_model()
        return attach_labels(forest.importance(), features, "importance")
