"""What a fit returns. Values carry the inputs' labels, and are plain arrays without any."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from _locuskit import native

from . import _arrays
from ._arrays import Array, Data
from ._figure import Figure
from ._labels import Axis, find_indices

# The maximum number of sets, or studies, that a repr lists.
_MAX_REPR_ITEMS = 10


def attach_labels(values: Array, axis: Axis, name: str) -> Any:
    """The values as a Series, if the axis has labels."""
    return values if axis.labels is None else pd.Series(values, axis.labels, name=name)


def _stack_rows(rows: list[Array], width: int) -> Array:
    return np.array(rows).reshape(len(rows), width)


def _format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _truncate_lines(lines: list[str]) -> list[str]:
    return (
        lines
        if len(lines) <= _MAX_REPR_ITEMS
        else [*lines[:_MAX_REPR_ITEMS], f"  … {len(lines) - _MAX_REPR_ITEMS} more"]
    )


def _plot(fits: list[tuple[str, Fit]], variants: Axis, positions: Data | None) -> Figure:
    posteriors = [(name, fit._fitted["posterior"]) for name, fit in fits]
    if positions is None:
        return Figure(native.plot(posteriors, None, [*map(str, variants.to_index())]))
    given = _arrays.to_vector(positions, "positions")
    given = _arrays.take_or_nan(
        given, find_indices("variants", variants, Axis.from_input("positions", positions, given))
    )
    if not np.all((given >= 0) & (given < 2**32)):
        raise ValueError("positions must give each variant its base on the chromosome")
    return Figure(native.plot(posteriors, given.astype(np.int64).tolist(), []))


class CredibleSet(NamedTuple):
    """The fewest variants that hold one signal's causal variant with the coverage asked for."""

    variants: list[Any]
    """Labels, or else positions from 0; the most probable first."""
    alpha: list[float]
    """The probability that each is the signal's causal variant."""
    purity: float
    """The smallest |r| between two of them."""


class Fit:
    """One trait's fine-mapping at one locus. It can be pickled.

    Attributes:
        n: The sample size that was fitted with, less one for each covariate.
        converged: Whether the solver met its tolerance.
        ld_mismatch: From statistics, how badly the LD fits them, from 0 to 1.
        ld_verdict: "consistent", "noisy", "discordant" or "mismatched".
        warnings: What was left out or repaired, and any quality check that failed.
        has_prior: Whether it was fitted or reweighted with a prior.
    """

    def __init__(self, fitted: native.StudyFit, variants: Axis, has_prior: bool) -> None:
        self._fitted = fitted
        self._variants = variants._replace(name="the fit")
        self.n = fitted["n"]
        self.converged = fitted["converged"]
        self.ld_mismatch = fitted["ld_mismatch"]
        self.ld_verdict = fitted["ld_verdict"]
        self.warnings = fitted["warnings"]
        self.has_prior = has_prior

    @property
    def pip(self) -> Any:
        """Each variant's posterior inclusion probability: an array, or a Series."""
        return attach_labels(self._fitted["posterior"]["pip"], self._variants, "pip")

    @property
    def z(self) -> Any:
        """Each variant's z-score: an array, or a Series."""
        return attach_labels(self._fitted["z"], self._variants, "z")

    @property
    def alpha(self) -> Array:
        """Effects × variants: the probability that a variant is an effect's causal one."""
        effects = self._fitted["posterior"]["effects"]
        return _stack_rows([effect["alpha"] for effect in effects], self._variants.size)

    @property
    def lbf(self) -> Array:
        """Effects × variants: natural log Bayes factors; NaN for a variant that was left out."""
        effects = self._fitted["posterior"]["effects"]
        return _stack_rows([effect["lbf"] for effect in effects], self._variants.size)

    @property
    def discordant(self) -> list[Any]:
        """The variants that were left out because their statistics contradict the LD."""
        return self._variants.to_index()[self._fitted["discordant"]].tolist()

    def _list_signals(self) -> list[tuple[list[int], Array, float]]:
        effects = self._fitted["posterior"]["effects"]
        with_sets = [(effect["alpha"], effect["set"]) for effect in effects]
        return [(cs[0], alpha, cs[1]) for alpha, cs in with_sets if cs]

    @property
    def sets(self) -> list[CredibleSet]:
        """The credible sets. Tables number them from 1, in this order."""
        labels = self._variants.to_index()
        return [
            CredibleSet(labels[members].tolist(), alpha[members].tolist(), purity)
            for members, alpha, purity in self._list_signals()
        ]

    @property
    def credible_sets(self) -> pd.DataFrame:
        """A row for each variant of each set: cs, variant_id, pip, alpha and purity."""
        labels, pip = self._variants.to_index(), self._fitted["posterior"]["pip"]
        rows = [
            (number, labels[j], pip[j], alpha[j], purity)
            for number, (members, alpha, purity) in enumerate(self._list_signals(), 1)
            for j in members
        ]
        return pd.DataFrame(rows, columns=["cs", "variant_id", "pip", "alpha", "purity"])

    def to_frame(self) -> pd.DataFrame:
        """A row for each variant: z, pip, and the number of the first set that holds it."""
        cs = pd.array([None] * self._variants.size, dtype="Int64")
        for number, (members, _, _) in reversed(list(enumerate(self._list_signals(), 1))):
            cs[np.array(members)] = number
        columns = {"z": self._fitted["z"], "pip": self._fitted["posterior"]["pip"], "cs": cs}
        return pd.DataFrame(columns, self._variants.to_index())

    def plot(self, positions: Data | None = None) -> Figure:
        """The PIPs and credible sets, by `positions`, or by those in IDs like chr1_13550_G_A."""
        return _plot([("", self)], self._variants, positions)

    def __repr__(self) -> str:
        sets = self.sets
        head = f"Fit of {self._variants.size} variants: {_format_count(len(sets), 'credible set')}"
        if self.ld_verdict:
            head += f"; LD is {self.ld_verdict}"
        lines = [
            f"  {number}: {cs.variants[0]} ({cs.alpha[0]:.3f}), "
            f"{_format_count(len(cs.variants), 'variant')}, purity {cs.purity:.2f}"
            for number, cs in enumerate(sets, 1)
        ]
        return "\n".join([head, *_truncate_lines(lines), *(f"  note: {x}" for x in self.warnings)])


class JointFit:
    """Many traits' joint fine-mapping at one locus. It can be pickled.

    `fit[study]` is one study's `Fit`, by name, or by position if the studies have no names.

    Attributes:
        converged: Whether the fit converged.
        warnings: What was left out or repaired, and any quality check that a study failed.
    """

    def __init__(
        self,
        joint: native.JointResult,
        variants: Axis,
        studies: Axis,
        messages: list[str],
        has_prior: bool,
    ) -> None:
        self._joint = joint
        self._variants = variants
        self._studies = studies
        self._fits = [Fit(fitted, variants, has_prior) for fitted in joint["studies"]]
        self.converged = joint["converged"]
        studies_by_message: dict[str, list[Any]] = {}
        for study, fit in zip(self.studies, self._fits, strict=True):
            for message in fit.warnings:
                studies_by_message.setdefault(message, []).append(study)
        self.warnings = messages + [
            message
            if len(names) == studies.size
            else f"study {', '.join(map(str, names))}: {message}"
            for message, names in studies_by_message.items()
        ]

    @property
    def studies(self) -> list[Any]:
        """The studies' names, or else their positions."""
        return self._studies.to_index().tolist()

    def __getitem__(self, study: Hashable) -> Fit:
        if study not in self.studies:
            raise KeyError(f"there is no study {study!r} among {self.studies}")
        return self._fits[self.studies.index(study)]

    # Without this, Python would iterate by trying fit[0], fit[1] and so on.
    __iter__ = None

    def _to_table(self, values: Array, columns: Axis) -> Any:
        if self._studies.labels is None and self._variants.labels is None:
            return values
        return pd.DataFrame(values, self._studies.to_index(), columns.to_index())

    @property
    def pip(self) -> Any:
        """Studies × variants: posterior inclusion probabilities, as an array or a data frame."""
        rows = [study["posterior"]["pip"] for study in self._joint["studies"]]
        return self._to_table(np.array(rows), self._variants)

    @property
    def p_any(self) -> Any:
        """Studies × studies: the probability that two share some causal variant.

        The diagonal is the probability that a study has one at all.
        """
        return self._to_table(self._joint["p_any"], self._studies)

    @property
    def p_top(self) -> Any:
        """Studies × studies: the probability that two share the strongest signal of each."""
        return self._to_table(self._joint["p_top"], self._studies)

    @property
    def components(self) -> pd.DataFrame:
        """A row for each component in each study, as in `components.tsv`."""
        labels = self._variants.to_index()
        rows = [
            (number, study, activity[t], effect[t], labels[lead], alpha[lead])
            for number, (alpha, activity, effect) in enumerate(self._joint["components"], 1)
            for lead in [int(alpha.argmax())]
            for t, study in enumerate(self.studies)
        ]
        columns = ["component", "study", "activity", "effect_z", "variant_id", "alpha"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def credible_sets(self) -> pd.DataFrame:
        """Every study's `credible_sets`, with a column for the study."""
        rows = [
            (study, *row)
            for study, fit in zip(self.studies, self._fits, strict=True)
            for row in fit.credible_sets.itertuples(index=False)
        ]
        return pd.DataFrame(rows, columns=["study", "cs", "variant_id", "pip", "alpha", "purity"])

    def plot(
        self, positions: Data | None = None, studies: Sequence[Hashable] | None = None
    ) -> Figure:
        """As `Fit.plot`, with a row for each of `studies`, or for every study."""
        names = self.studies if studies is None else studies
        return _plot([(str(name), self[name]) for name in names], self._variants, positions)

    def __repr__(self) -> str:
        names, labels = self.studies, self._variants.to_index()
        lines = []
        for number, (alpha, activity, _) in enumerate(self._joint["components"], 1):
            active = [str(names[t]) for t in np.flatnonzero(activity >= 0.5)]
            if active:
                where = (
                    ", ".join(active)
                    if len(active) <= _MAX_REPR_ITEMS
                    else f"{len(active)} studies"
                )
                lines.append(
                    f"  {number}: {labels[int(alpha.argmax())]} ({alpha.max():.3f}) in {where}"
                )
        studies = "1 study" if len(names) == 1 else f"{len(names)} studies"
        head = f"JointFit of {studies} and {len(labels)} variants: "
        head += _format_count(len(lines), "active component")
        return "\n".join([head, *_truncate_lines(lines), *(f"  note: {x}" for x in self.warnings)])
