"""Joining inputs by their pandas labels. Position decides only for an input that has none."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._arrays import Array
from ._polars import UNLABELLED, from_polars


class Axis(NamedTuple):
    """The rows or the columns of one input."""

    name: str
    size: int
    labels: pd.Index | None

    @classmethod
    def from_input(cls, name: str, given: Any, array: Array, axis: int = 0) -> Axis:
        """An axis of `array`, with the labels of what it was made from."""
        given = from_polars(given)
        is_labelled = (
            isinstance(given, pd.Series | pd.DataFrame)
            and axis < given.ndim
            and given.axes[axis].name != UNLABELLED
        )
        return cls(name, array.shape[axis], given.axes[axis] if is_labelled else None)

    def to_index(self) -> pd.Index:
        """The labels, or else the positions."""
        return pd.RangeIndex(self.size) if self.labels is None else self.labels

    def is_numbered(self) -> bool:
        """Whether the labels are only the 0, 1, 2 … that pandas gives by default."""
        return isinstance(self.labels, pd.RangeIndex) and self.labels.equals(
            pd.RangeIndex(self.size)
        )


def _format_examples(labels: pd.Index) -> str:
    return ", ".join(map(repr, labels[:3].tolist()))


def _check_size(what: str, base: Axis, other: Axis) -> None:
    if base.size != other.size:
        raise ValueError(
            f"{base.name} has {base.size} {what}, but {other.name} has {other.size}"
            + ("; samples are rows" if what == "samples" else "")
        )


def _has_row_numbers(labels: pd.Index) -> bool:
    """Whether the labels are unnamed integers, as a table's are after filtering or sorting it."""
    return labels.name is None and pd.api.types.is_integer_dtype(labels.dtype)


def _reject_row_numbers(names: tuple[str, str], first: pd.Index, second: pd.Index) -> None:
    """Reject two different lists of variants unless both have IDs."""
    if (_has_row_numbers(first) or _has_row_numbers(second)) and not first.equals(second):
        raise ValueError(
            f"{names[0]} and {names[1]} label their variants differently: "
            f"{_format_examples(first)} against {_format_examples(second)}. Row numbers are not "
            'variant IDs: use .set_index("variant_id"), or .to_numpy() to match by position. '
            'If these integers are IDs, name the index with .rename_axis("variant_id")'
        )


def find_indices(what: str, base: Axis, other: Axis) -> Array | None:
    """The index in `other` of each of `base`'s labels, or −1; None if they are in one order."""
    if base.labels is None or other.labels is None or (base.is_numbered() and other.is_numbered()):
        _check_size(what, base, other)
        return None
    if base.labels.equals(other.labels):
        return None
    if what == "variants":
        _reject_row_numbers((base.name, other.name), base.labels, other.labels)
    for name, labels in ((base.name, base.labels), (other.name, other.labels)):
        if not labels.is_unique:
            repeated = _format_examples(labels[labels.duplicated()])
            raise ValueError(f"{name} repeats {repeated} among its {what}, so it cannot be joined")
    indices = other.labels.get_indexer(base.labels).astype(np.int64, copy=False)
    shared = np.count_nonzero(indices >= 0)
    # Row numbers that only partly match, as 0, 1, 2 and 1, 2, 3 do, are not the same labels.
    is_shifted = any(a.is_numbered() and shared < b.size for a, b in ((base, other), (other, base)))
    if shared == 0 or is_shifted:
        raise ValueError(
            f"{base.name} and {other.name} label their {what} differently: "
            f"{_format_examples(base.labels)} against {_format_examples(other.labels)}. "
            "Give them the same labels, or use .to_numpy() to match by position"
        )
    return indices


def join_axes(what: str, axes: Sequence[Axis]) -> tuple[Axis, list[Array | None]]:
    """The first axis, with labels if any has them, and where each of the others has its items."""
    base = axes[0]
    labelled = [axis for axis in axes if axis.labels is not None]
    indices = [find_indices(what, base, other) for other in axes[1:]]
    if 0 < len(labelled) < len(axes):
        unlabelled = next(axis for axis in axes if axis.labels is None)
        for other in labelled[1:]:
            if find_indices(what, labelled[0], other) is not None:
                raise ValueError(
                    f"{labelled[0].name} and {other.name} list their {what} differently, so the "
                    f"order of {unlabelled.name} is unknown; label it too"
                )
        base = base._replace(labels=labelled[0].labels)
    return base, indices


def describe_missing(
    what: str, base: Axis, name: str, indices: Array | None, outcome: str
) -> list[str]:
    """A warning about the items of `base` that the input `name` lacks, if there are any."""
    if indices is None or indices.min() >= 0:
        return []
    absent = base.to_index()[indices < 0]
    description = f"{len(absent)} of the {base.size} {what} of {base.name}"
    return [f"{name} lacks {description} ({_format_examples(absent)}); {outcome}"]


def broadcast_to_studies(value: Any, name: str, studies: Axis, ndim: int) -> list[Any]:
    """A value for each study, from one of `ndim` dimensions, or a sequence or mapping of those."""
    by_name = isinstance(value, pd.Series) and ndim == 0 and studies.labels is not None
    if isinstance(value, Mapping) or by_name:
        absent = [study for study in studies.to_index() if study not in value]
        if absent:
            raise ValueError(f"{name} has nothing for the study {absent[0]!r}")
        return [value[study] for study in studies.to_index()]
    if isinstance(value, list | tuple):
        is_many = len(value) > 0 and np.ndim(value[0]) >= ndim
    else:
        is_many = np.ndim(value) > ndim
    if not is_many:
        return [value] * studies.size
    _check_size("studies", studies, Axis(name, len(value), None))
    return list(value)


def stack_series(values: Any, what: str) -> Any:
    """A mapping of vectors, or a sequence of Series, as the columns of one frame."""
    if isinstance(values, Mapping):
        parts = list(values.values())
    elif isinstance(values, list | tuple) and any(isinstance(item, pd.Series) for item in values):
        parts = list(values)
    else:
        return values
    if not all(isinstance(part, pd.Series) for part in parts):
        raise TypeError("give the studies as one matrix or data frame, or each as a Series")
    if what == "variants":
        for number, part in enumerate(parts[1:], 2):
            _reject_row_numbers(("study 1", f"study {number}"), parts[0].index, part.index)
    return pd.concat(dict(values) if isinstance(values, Mapping) else parts, axis=1, sort=False)
