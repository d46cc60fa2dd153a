"""Whether two traits share a causal variant."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from _locuskit import native

from . import _arrays
from ._arrays import Array, Data
from ._fits import Fit, attach_labels
from ._inputs import join_with_prior
from ._labels import Axis, find_indices

_HYPOTHESES = ["h0", "h1", "h2", "h3", "h4"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Trait:
    """One trait's statistics at every variant of a locus, for `coloc_abf`.

    Give `beta` and `se`; or else `z` or `p`, with `n` and, if known, `maf`. Signs do not matter.

    Attributes:
        maf: The frequency of either allele.
        n: The sample size, or one for each variant.
        sdy: A quantitative trait's standard deviation. By default it is estimated.
        case_control: The effects are log odds. `cases` and `controls` say so too.
        prior: A weight for each variant, on any scale.
    """

    beta: Data | None = None
    se: Data | None = None
    z: Data | None = None
    p: Data | None = None
    maf: Data | None = None
    n: Data | None = None
    sdy: float | None = None
    case_control: bool = False
    cases: float | None = None
    controls: float | None = None
    prior: Data | None = None

    def __repr__(self) -> str:
        given = [
            f"{name}={value}" if np.ndim(value) == 0 else f"{name}=<{len(value)} values>"
            for name, value in vars(self).items()
            if value is not None and value is not False
        ]
        return f"Trait({', '.join(given)})"

    def _to_native(self, name: str, messages: list[str]) -> tuple[dict[str, Any], Axis]:
        if self.z is None and self.p is None and (self.beta is None or self.se is None):
            raise ValueError(f"{name} needs beta and se, or z, or p")
        if (self.cases is None) != (self.controls is None):
            raise ValueError(f"{name} needs both cases and controls, or neither")
        keys = ["beta", "se", "z", "p", "maf", "n"]
        given = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        shared = {"n": [given.pop("n")]} if "n" in given and np.ndim(given["n"]) == 0 else {}
        values = {key: _arrays.to_vector(column, key) for key, column in given.items()}
        axes = [Axis.from_input(key, given[key], column) for key, column in values.items()]
        variants, indices, prior = join_with_prior(axes, self.prior, messages)
        for key, indexer in zip(values, [None, *indices], strict=True):
            values[key] = _arrays.take_or_nan(values[key], indexer)
        columns = [values.get(key, shared.get(key)) for key in keys] + [prior]
        fields = {
            "columns": [
                _arrays.to_vector([] if column is None else column, name) for column in columns
            ],
            "sdy": self.sdy,
            "case_control": bool(self.case_control),
            "cases_and_controls": None if self.cases is None else (self.cases, self.controls),
        }
        return fields, variants._replace(name=name)


@dataclass(frozen=True, eq=False)
class Coloc:
    """The five hypotheses of Giambartolomei et al. (2014).

    Attributes:
        h0: Neither trait has a causal variant.
        h1: Only the first has.
        h2: Only the second has.
        h3: Each has its own.
        h4: They share one.
        n_variants: The number of variants that both have.
        top_variant: The most probable shared variant.
        p12_needed: The p12 at which H4 would be 0.8.
        shared: For each variant of the first trait, its probability under H4.
        scales: For each trait, how its scale is known, and its sdy.
    """

    h0: float
    h1: float
    h2: float
    h3: float
    h4: float
    n_variants: int
    top_variant: Any
    p12_needed: float
    shared: Any = field(repr=False)
    scales: list[tuple[str, float | None]] = field(repr=False)

    def __repr__(self) -> str:
        probabilities = ", ".join(f"{name}={getattr(self, name):.3g}" for name in _HYPOTHESES)
        variants = f"n_variants={self.n_variants}, top_variant={self.top_variant!r}"
        return f"Coloc({probabilities}, {variants})"


class Clpp(NamedTuple):
    """The colocalization posterior probability of eCAVIAR (Hormozdiari et al. 2016)."""

    top_variant: Any
    clpp: float
    """That variant's product of the two PIPs."""
    clpp_sum: float
    """The sum of the products over variants."""
    n_variants: int


def _find_shared_rows(first: Axis, second: Axis) -> Array:
    """The index in the first of each of the second's variants."""
    indices = find_indices("variants", second, first)
    return np.arange(second.size, dtype=np.int64) if indices is None else indices


def _get_label(variants: Axis, index: Any) -> Any:
    return variants.to_index()[[index]].tolist()[0]


def _get_variant_axes(first: Fit, second: Fit) -> tuple[Axis, Axis]:
    if not (isinstance(first, Fit) and isinstance(second, Fit)):
        raise TypeError("give two fits, from susie or susie_rss, or two studies of a joint fit")
    return (
        first._variants._replace(name="the first fit"),
        second._variants._replace(name="the second fit"),
    )


def coloc_abf(
    first: Trait,
    second: Trait,
    *,
    p1: float | None = None,
    p2: float | None = None,
    p12: float | None = None,
) -> Coloc:
    """Test whether two traits share a causal variant, if each has at most one.

    `p1`, `p2` and `p12` are the prior probabilities that a variant is causal for the first
    trait alone, the second alone, and both: 1e-4, 1e-4 and 1e-5 by default. The test is over the
    variants that both traits have. Statistics filtered by significance are rejected.
    """
    if not (isinstance(first, Trait) and isinstance(second, Trait)):
        raise TypeError("give each trait as a Trait, such as Trait(beta=…, se=…, sdy=1)")
    messages: list[str] = []
    (a, first_axis), (b, second_axis) = (
        first._to_native("the first trait", messages),
        second._to_native("the second trait", messages),
    )
    result = native.coloc_abf([a, b], _find_shared_rows(first_axis, second_axis), [p1, p2, p12])
    _arrays.issue_warnings(messages + result["warnings"])
    test, scales = result["test"], result["scales"]
    h0, h1, h2, h3, h4 = test["hypotheses"]
    top, shared = (
        _get_label(first_axis, test["shared"].argmax()),
        attach_labels(test["shared"], first_axis, "shared"),
    )
    return Coloc(h0, h1, h2, h3, h4, test["n_variants"], top, test["p12_needed"], shared, scales)


def coloc_susie(
    first: Fit,
    second: Fit,
    *,
    p1: float | None = None,
    p2: float | None = None,
    p12: float | None = None,
) -> pd.DataFrame:
    """Test each pair of two fits' credible sets for a shared causal variant (Wallace 2021).

    The priors are those of `coloc_abf`, but `p12` is 5e-6 by default. The table has a row for
    each pair, unless most of either signal lies on variants that the other fit lacks.
    """
    first_axis, second_axis = _get_variant_axes(first, second)
    posteriors = [first._fitted["posterior"], second._fitted["posterior"]]
    leads = [[credible_set.variants[0] for credible_set in fit.sets] for fit in (first, second)]
    rows = [
        (i, j, leads[0][i - 1], leads[1][j - 1], test["n_variants"], *test["hypotheses"])
        + (_get_label(first_axis, test["shared"].argmax()), test["p12_needed"])
        for (i, j), test in native.coloc_signals(
            posteriors, _find_shared_rows(first_axis, second_axis), [p1, p2, p12]
        )
    ]
    if omitted_count := len(leads[0]) * len(leads[1]) - len(rows):
        _arrays.issue_warnings(
            [f"{omitted_count} pairs of signals are left out: they share too few variants"]
        )
    columns = ["signal1", "signal2", "lead1", "lead2", "n_variants", *_HYPOTHESES]
    return pd.DataFrame(rows, columns=[*columns, "top_variant", "p12_needed"])


def clpp(first: Fit, second: Fit) -> Clpp:
    """The probability that two fits have the same causal variant."""
    first_axis, second_axis = _get_variant_axes(first, second)
    pips = [fit._fitted["posterior"]["pip"] for fit in (first, second)]
    result = native.clpp(pips, _find_shared_rows(first_axis, second_axis))
    if result is None:
        raise ValueError("the fits share no variant")
    top_variant = _get_label(first_axis, result["variant"])
    return Clpp(top_variant, result["max"], result["sum"], result["n_variants"])
