"""Conversion of the user's inputs to arrays that Rust can borrow, copying only if necessary."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._polars import from_polars

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = ArrayLike | pd.Series | pd.DataFrame

_POSITIVE_MISSING_CODES = (9, 99, 127, 255, 999, 9999)


class LocuskitWarning(UserWarning):
    """An input was excluded or repaired, or a result fails a quality check."""


def issue_warnings(messages: Iterable[str], depth: int = 1) -> None:
    """Raise the messages as warnings, from the line that called `depth` public functions up."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, LocuskitWarning, stacklevel=2 + depth)


def to_numeric(values: Any, name: str) -> Array:
    """The values in their own type, or as floats with NaN for masked and missing ones."""
    values = from_polars(values)
    if isinstance(values, np.ma.MaskedArray) and values.dtype.kind in "biuf":
        float_type = np.promote_types(values.dtype, np.float32)
        return np.asarray(np.ma.filled(values.astype(float_type), np.nan))
    # A sparse matrix would otherwise become an array of one object.
    array = np.asarray(values.toarray() if hasattr(type(values), "toarray") else values)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind != "O":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        return np.where(pd.isna(array), np.nan, array).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold only numbers: {error}") from None


def to_aligned(array: Array, dtype: DTypeLike) -> Array:
    """The array in this type, in any order. Rust needs it aligned and in native byte order."""
    array = np.asarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def to_vector(values: Any, name: str, dtype: DTypeLike = np.float64) -> Array:
    """A contiguous vector. A single column counts as one."""
    array = to_numeric(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has the shape {array.shape}")
    return np.ascontiguousarray(to_aligned(array, dtype))


def to_matrix(values: Any, name: str, dtype: DTypeLike | None = np.float64) -> Array:
    """A matrix, in its own type if `dtype` is None."""
    array = to_numeric(values, name)
    if array.ndim != 2:
        raise ValueError(f"{name} must be two-dimensional, but has the shape {array.shape}")
    return array if dtype is None else to_aligned(array, dtype)


def to_columns(values: Any, name: str) -> Array:
    """A matrix. A vector counts as one column."""
    array = to_numeric(values, name)
    return to_matrix(array[:, None] if array.ndim == 1 else array, name)


def _reject_missing_code(genotypes: Array, min_value: float, max_value: float) -> None:
    """Reject allele counts among which a number such as −1, −9, 9 or 255 marks a missing call."""
    # Centred counts, −1, 0 and 1, have no code.
    if min_value < 0 and min_value.is_integer() and min_value != -max_value and 0 < max_value <= 2:
        code = min_value
    elif min_value >= 0 and max_value in _POSITIVE_MISSING_CODES:
        code = max_value
    else:
        return
    if np.any(((genotypes < 0) | (genotypes > 2)) & (genotypes != code)):
        return
    raise ValueError(
        f"X holds {code:g} among its allele counts. If that marks a missing call, pass "
        f"np.ma.masked_equal(X, {code:g}) or use NaN; if not, standardise X"
    )


def to_genotypes(values: Any) -> Array:
    """Genotypes as float64, float32 or int8."""
    array = to_matrix(values, "X", None)
    if array.size == 0:
        raise ValueError(f"X is empty: its shape is {array.shape}")
    min_value, max_value = float(array.min()), float(array.max())
    if np.isnan(min_value):
        min_value, max_value = (float(f.reduce(array, None)) for f in (np.fmin, np.fmax))
    _reject_missing_code(array, min_value, max_value)
    if array.dtype.kind == "f":
        return to_aligned(array, np.float32 if array.itemsize <= 4 else np.float64)
    if max(-min_value, max_value) > 127:
        return to_aligned(array, np.float64)
    return array.view(np.int8) if array.itemsize == 1 else array.astype(np.int8)


def take_or_nan(array: Array, indices: Array | None, axis: int = 0) -> Array:
    """The entries at `indices`, with NaN for −1. All of them if there are no indices."""
    if indices is None:
        return array
    taken = array.take(indices, axis)
    np.moveaxis(taken, axis, 0)[indices < 0] = np.nan
    return taken


def to_count(value: Any, name: str) -> int | None:
    """A non-negative integer, or None."""
    if value is None:
        return None
    if not (0 <= value < 2**63 and value == int(value)):
        raise ValueError(f"{name} must be a non-negative integer, not {value}")
    return int(value)
