"""The inputs of a fit, aligned for the native module."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import _arrays
from ._arrays import Array
from ._labels import Axis, broadcast_to_studies, describe_missing, join_axes, stack_series
from ._polars import from_polars

_IMPUTED_WEIGHT_MESSAGE = "they get the mean of the other weights"


@dataclass
class LocusInputs:
    """One locus."""

    data: dict[str, Any]
    variants: Axis
    studies: Axis
    prior: Array | None
    messages: list[str]


def join_with_prior(
    axes: list[Axis], prior: Any, messages: list[str]
) -> tuple[Axis, list[Array | None], Array | None]:
    """`join_axes` for variants, and the prior in their order."""
    if prior is None:
        return *join_axes("variants", axes), None
    weights = _arrays.to_vector(prior, "prior")
    variants, (*indices, prior_indices) = join_axes(
        "variants", [*axes, Axis.from_input("prior", prior, weights)]
    )
    messages += describe_missing(
        "variants", variants, "prior", prior_indices, _IMPUTED_WEIGHT_MESSAGE
    )
    return variants, indices, _arrays.take_or_nan(weights, prior_indices)


def _encode_categories(covariates: Any) -> Any:
    """The covariates, with a column of 0 and 1 for each level of a category."""
    covariates = from_polars(covariates)
    if not isinstance(covariates, pd.Series | pd.DataFrame):
        return covariates
    frame = pd.DataFrame(covariates).infer_objects()
    is_number = np.array([pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes], bool)
    if is_number.all():
        return frame
    parts = [frame.loc[:, is_number]]
    for name, column in frame.loc[:, ~is_number].items():
        if column.nunique() * 2 > len(column):
            raise TypeError(f"the covariate {name!r} holds neither numbers nor a few categories")
        levels = pd.get_dummies(column, dtype=float)
        levels.loc[column.isna().to_numpy()] = np.nan
        parts.append(levels)
    return pd.concat(parts, axis=1)


def prepare_individuals(
    x: Any, y: Any, covariates: Any, normalize: bool, prior: Any, name: str
) -> LocusInputs:
    """Genotypes, and the traits that the caller knows as `name`."""
    x, y = from_polars(x), stack_series(from_polars(y), "samples")
    genotypes, traits = _arrays.to_genotypes(x), _arrays.to_columns(y, name)
    studies = Axis.from_input(name, y, traits, 1)
    given = [] if covariates is None else broadcast_to_studies(covariates, "covariates", studies, 2)
    frames = {id(value): _encode_categories(value) for value in given}
    tables = {key: _arrays.to_columns(frame, "covariates") for key, frame in frames.items()}

    axes = [Axis.from_input("X", x, genotypes), Axis.from_input(name, y, traits)]
    axes += [Axis.from_input("covariates", frames[key], table) for key, table in tables.items()]
    samples, indices = join_axes("samples", axes)
    messages: list[str] = []
    for axis, indexer in zip(axes[1:], indices, strict=True):
        messages += describe_missing("samples", samples, axis.name, indexer, "they are left out")
    if indices[0] is not None and (extra := len(traits) - np.count_nonzero(indices[0] >= 0)):
        messages.append(
            f"X lacks {extra} of the {len(traits)} samples of {name}; they are left out"
        )
    for key, indexer in zip(tables, indices[1:], strict=True):
        tables[key] = _arrays.take_or_nan(tables[key], indexer)

    variants, _, weights = join_with_prior([Axis.from_input("X", x, genotypes, 1)], prior, messages)
    data = {
        "x": genotypes,
        "y": _arrays.take_or_nan(traits, indices[0]),
        "covariates": [tables[id(value)] for value in given],
        "normalize": bool(normalize),
    }
    return LocusInputs(data, variants, studies, weights, messages)


def _prepare_ld(ld: Any) -> tuple[Array, Axis]:
    """An LD matrix with its columns in the order of its rows, and its variants."""
    ld = from_polars(ld)
    r = _arrays.to_matrix(ld, "ld", None)
    r = _arrays.to_aligned(r, np.float64 if r.dtype == np.float64 else np.float32)
    if r.shape[0] != r.shape[1]:
        raise ValueError(f"ld must be square, but has the shape {r.shape}")
    rows, columns = Axis.from_input("ld", ld, r), Axis.from_input("ld's columns", ld, r, 1)
    # A file often labels only one side.
    if rows.labels is None or rows.is_numbered():
        return r, columns._replace(name="ld")
    if columns.labels is None or columns.is_numbered():
        return r, rows
    _, (indices,) = join_axes("variants", [rows, columns])
    if indices is not None and indices.min() < 0:
        raise ValueError("the rows and the columns of ld name different variants")
    return _arrays.take_or_nan(r, indices, 1), rows


def _orient_by_study(z: Any, ld: Any) -> tuple[Any, bool]:
    """Many studies' z-scores as studies × variants, and whether they came the other way round."""
    frame = stack_series(z, "variants")
    if frame is not z:
        return frame.T, True
    z = from_polars(z)
    if np.ndim(z) == 1:
        return (
            z.to_frame().T if isinstance(z, pd.Series) else _arrays.to_vector(z, "z")[None]
        ), False
    if isinstance(ld, Mapping):
        ld = next(iter(ld.values()), ld)
    elif isinstance(ld, list | tuple) and ld and np.ndim(ld[0]) == 2:
        ld = ld[0]
    ld = from_polars(ld)
    if isinstance(z, pd.DataFrame) and isinstance(ld, pd.DataFrame):
        known = ld.index if isinstance(ld.columns, pd.RangeIndex) else ld.columns
        # `isin` takes as long as a fit, so the usual layout is tried first.
        is_transposed = not z.columns.equals(known) and (
            z.index.isin(known).sum() > z.columns.isin(known).sum()
        )
    else:
        z = z if isinstance(z, pd.DataFrame) else _arrays.to_matrix(z, "z")
        is_transposed = z.shape[1] != z.shape[0] and z.shape[:1] == np.shape(ld)[-1:]
    return (z.T if is_transposed else z), bool(is_transposed)


def prepare_statistics(
    z: list[Array],
    variants: Axis,
    studies: Axis,
    ld: list[Any],
    n: list[Any],
    origins: list[tuple[Any, Any]],
    prior: Any,
) -> LocusInputs:
    """Each study's z-scores, LD, sample size, and `ld_samples` with `ld_in_sample`."""
    matrices = {
        key: _prepare_ld(value) for key, value in {id(value): value for value in ld}.items()
    }
    sizes = {t: _arrays.to_vector(value, "n") for t, value in enumerate(n) if np.ndim(value) > 0}
    axes = [variants, *(axis for _, axis in matrices.values())]
    axes += [Axis.from_input("n", n[t], value) for t, value in sizes.items()]
    messages: list[str] = []
    variants, indices, weights = join_with_prior(axes, prior, messages)
    size_indices = dict(zip(sizes, indices[len(matrices) :], strict=True))

    def prepare_study(t: int) -> dict[str, Any]:
        ld_samples, ld_in_sample = origins[t]
        if ld_in_sample and ld_samples is not None:
            raise ValueError("give ld_samples for a panel's LD, or ld_in_sample, but not both")
        if t in sizes:
            size = _arrays.take_or_nan(sizes[t], size_indices[t])
        else:
            size = _arrays.to_vector([] if n[t] is None else [n[t]], "n")
        return {
            "z": z[t],
            "n": size,
            "ld": list(matrices).index(id(ld[t])),
            "ld_samples": _arrays.to_count(ld_samples, "ld_samples"),
            "ld_in_sample": bool(ld_in_sample),
        }

    data = {
        "matrices": [(r, rows) for (r, _), rows in zip(matrices.values(), indices, strict=False)],
        "studies": [prepare_study(t) for t in range(studies.size)],
    }
    return LocusInputs(data, variants, studies, weights, messages)


def prepare_joint_statistics(
    z: Any, ld: Any, n: Any, ld_samples: Any, ld_in_sample: Any, prior: Any
) -> LocusInputs:
    """`prepare_statistics`, from arguments that hold for all studies or for each."""
    z, is_transposed = _orient_by_study(z, ld)
    scores = _arrays.to_matrix(z, "z")
    studies, variants = Axis.from_input("z", z, scores), Axis.from_input("z", z, scores, 1)
    if isinstance(n := from_polars(n), pd.DataFrame):
        if studies.labels is not None:
            is_transposed = bool(
                studies.labels.isin(n.columns).sum() > studies.labels.isin(n.index).sum()
            )
        rows = n.T if is_transposed else n
        n = (
            [value for _, value in rows.iterrows()]
            if studies.labels is None
            else dict(rows.iterrows())
        )
    elif isinstance(n, np.ndarray) and n.ndim == 2 and is_transposed:
        n = n.T
    origins = zip(
        broadcast_to_studies(ld_samples, "ld_samples", studies, 0),
        broadcast_to_studies(ld_in_sample, "ld_in_sample", studies, 0),
        strict=True,
    )
    ld, n = broadcast_to_studies(ld, "ld", studies, 2), broadcast_to_studies(n, "n", studies, 0)
    inputs = prepare_statistics(list(scores), variants, studies, ld, n, list(origins), prior)
    _keep_variants_with_ld(inputs)
    return inputs


def _keep_variants_with_ld(inputs: LocusInputs) -> None:
    """Drop the variants that no LD matrix names. A joint fit would take them for candidates."""
    matrices = inputs.data["matrices"]
    if not matrices or any(rows is None for _, rows in matrices):
        return
    best = np.max([rows for _, rows in matrices], axis=0)
    inputs.messages += describe_missing(
        "variants", inputs.variants, "ld", best, "they are left out"
    )
    kept = np.flatnonzero(best >= 0)
    inputs.data["matrices"] = [(r, rows[kept]) for r, rows in matrices]
    for study in inputs.data["studies"]:
        study["z"] = study["z"][kept]
        study["n"] = study["n"][kept] if len(study["n"]) > 1 else study["n"]
    inputs.prior = None if inputs.prior is None else inputs.prior[kept]
    inputs.variants = Axis("z", len(kept), inputs.variants.to_index()[kept])
