"""Polars frames as labelled inputs. Polars itself is never imported."""

from __future__ import annotations

from typing import Any

import pandas as pd

UNLABELLED = "<unlabelled>"
"""The name of an index that stands for an axis without labels."""


def from_polars(values: Any) -> Any:
    """A Polars frame as a pandas frame, and any other value unchanged.

    A first column of distinct strings labels the rows. The names that Polars gives by default,
    `column_0` and so on, are not labels.
    """
    kind = type(values)
    if not (kind.__module__.startswith("polars.") and kind.__name__ == "DataFrame"):
        return values
    index: pd.Index = pd.RangeIndex(values.height, name=UNLABELLED)
    if values.width > 1 and _holds_ids(first := values.to_series()):
        index, values = pd.Index(first.to_list(), name=first.name), values.drop(first.name)
    columns: pd.Index = pd.Index(values.columns)
    if values.columns == [f"column_{i}" for i in range(values.width)]:
        columns = pd.RangeIndex(values.width, name=UNLABELLED)
    return pd.DataFrame(values.to_numpy(), index, columns, copy=False)


def _holds_ids(column: Any) -> bool:
    return column.dtype.to_python() is str and column.n_unique() == len(column)
