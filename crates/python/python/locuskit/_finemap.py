"""Fine-mapping one locus, one trait at a time or many together."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

from _locuskit import native

from . import _arrays, _inputs
from ._arrays import Data
from ._fits import Fit, JointFit
from ._inputs import LocusInputs
from ._labels import Axis

T = TypeVar("T")
PerStudy: TypeAlias = T | Sequence[T] | Mapping[Any, T]
Model: TypeAlias = Literal["default", "published"]
Inference: TypeAlias = Literal["default", "sampler"]


def _create_settings(
    inputs: LocusInputs,
    max_effects: int | None,
    coverage: float,
    min_purity: float,
    tolerance: float | None,
    threads: int | None,
) -> dict[str, Any]:
    return {
        "prior": inputs.prior,
        "max_effects": _arrays.to_count(max_effects, "the number of effects"),
        "coverage": float(coverage),
        "min_purity": float(min_purity),
        "tolerance": None if tolerance is None else float(tolerance),
        "threads": _arrays.to_count(threads, "threads"),
    }


def _is_published(model: Model) -> bool:
    if model not in ("default", "published"):
        raise ValueError(f"model must be 'default' or 'published', not {model!r}")
    return model == "published"


def _fit_separately(inputs: LocusInputs, settings: dict[str, Any], model: Model) -> Fit:
    fitted, messages = native.finemap(inputs.data, settings, _is_published(model))
    fitted["warnings"][:0] = inputs.messages + messages
    _arrays.issue_warnings(fitted["warnings"], depth=2)
    return Fit(fitted, inputs.variants, has_prior=inputs.prior is not None)


def _fit_jointly(
    inputs: LocusInputs,
    settings: dict[str, Any],
    gwas: Hashable | Sequence[Hashable],
    model: Model,
    inference: Inference,
    max_iter: int | None,
) -> JointFit:
    names = inputs.studies.to_index().tolist()
    gwas_names = list(gwas) if isinstance(gwas, list | tuple | set | range) else [gwas]
    if unknown := [name for name in gwas_names if isinstance(name, bool) or name not in names]:
        raise ValueError(f"gwas names {unknown[0]!r}, but the studies are {names}")
    if inference not in ("default", "sampler"):
        raise ValueError(f"inference must be 'default' or 'sampler', not {inference!r}")
    joint = {
        "sampler": inference == "sampler",
        "is_gwas": [name in gwas_names for name in names],
        "published": _is_published(model),
        "max_iter": _arrays.to_count(max_iter, "max_iter"),
    }
    fitted, messages = native.cafeh(inputs.data, settings, joint)
    fit = JointFit(
        fitted,
        inputs.variants,
        inputs.studies,
        inputs.messages + messages,
        inputs.prior is not None,
    )
    _arrays.issue_warnings(fit.warnings, depth=2)
    return fit


def susie(
    X: Data,
    y: Data,
    *,
    covariates: Data | None = None,
    normalize: bool = False,
    prior: Data | None = None,
    model: Model = "default",
    max_causal: int | None = None,
    coverage: float = 0.95,
    min_purity: float = 0.5,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Fit:
    """Fine-map one trait from genotypes, with SuSiE (Wang et al. 2020).

    Args:
        X: Samples × variants, on any scale. NaN is missing, and becomes the variant's mean.
        y: The trait. A sample whose value is NaN is left out.
        covariates: Samples × covariates, removed from both `X` and `y`. The mean always is.
            A data frame may hold categories. A sample that lacks a covariate is left out.
        normalize: Replace `y` with the normal scores of its ranks.
        prior: A weight for each variant, on any scale.
        model: "published" is susieR's, which assumes normal residuals and takes LD as exact.
        max_causal: The maximum number of causal variants, L. Default 10.
        coverage: The probability that a credible set holds its causal variant.
        min_purity: The smallest |r| allowed within a set.
        tolerance: The gain in the ELBO at which the fit ends. Default 1e-3.
        threads: Default all cores. Results do not depend on it.

    Series and data frames are joined by label.
    """
    inputs = _inputs.prepare_individuals(X, y, covariates, normalize, prior, "y")
    if inputs.studies.size != 1:
        raise ValueError(f"y holds {inputs.studies.size} traits; give one, or use cafeh")
    settings = _create_settings(inputs, max_causal, coverage, min_purity, tolerance, threads)
    return _fit_separately(inputs, settings, model)


def susie_rss(
    z: Data,
    ld: Data,
    n: Data | None,
    *,
    ld_samples: int | None = None,
    ld_in_sample: bool = False,
    prior: Data | None = None,
    model: Model = "default",
    max_causal: int | None = None,
    coverage: float = 0.95,
    min_purity: float = 0.5,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Fit:
    """Fine-map one trait from statistics, with SuSiE (Zou et al. 2022).

    Args:
        z: Each variant's beta / SE, in order of position. A variant with NaN is imputed.
        ld: Signed correlations that count the same alleles as `z`. Squared ones are rejected.
        n: The sample size, or one for each variant. None takes it as very large.
        ld_samples: The sample size of `ld`, if it is from a panel.
        ld_in_sample: `ld` is from the study's own samples, and so exact. Otherwise it is
            taken as noisy.

    The other arguments are those of `susie`. Variants that contradict the LD are left out, and
    a `LocuskitWarning` says so, as it does if the LD as a whole does not fit.
    """
    scores = _arrays.to_vector(z, "z")
    axes = Axis.from_input("z", z, scores), Axis("z", 1, None)
    inputs = _inputs.prepare_statistics(
        [scores], *axes, [ld], [n], [(ld_samples, ld_in_sample)], prior
    )
    settings = _create_settings(inputs, max_causal, coverage, min_purity, tolerance, threads)
    return _fit_separately(inputs, settings, model)


def cafeh(
    X: Data,
    Y: Data | Mapping[Any, Data],
    *,
    covariates: PerStudy[Data] | None = None,
    normalize: bool = False,
    gwas: Hashable | Sequence[Hashable] = (),
    prior: Data | None = None,
    model: Model = "default",
    inference: Inference = "default",
    max_components: int | None = None,
    coverage: float = 0.95,
    min_purity: float = 0.5,
    tolerance: float | None = None,
    max_iter: int | None = None,
    threads: int | None = None,
) -> JointFit:
    """Fine-map many traits jointly from genotypes, and find the signals that they share.

    Args:
        X: Samples × variants.
        Y: Samples × studies, with NaN where a study lacks a sample; or a Series for each study.
        covariates: One table for all studies, or a list or dictionary with one for each.
        gwas: The names or positions of the studies that are GWAS. The others are QTL studies.
        prior: Weights for the variants of signals that act in a QTL study.
        model: "published" is CAFEH as in Arvanitis et al. (2022).
        inference: "sampler" runs long chains, as a reference for the default's short ones.
        max_components: A maximum of 30 by default; the published model fits exactly 10.
        tolerance: The Monte Carlo standard error at which the fit ends. Default 0.025. For the
            published model, the relative change in the ELBO; default 1e-5.
        max_iter: The maximum number of sweeps. Default 200; published, 100 in each phase.

    The other arguments are those of `susie`.
    """
    inputs = _inputs.prepare_individuals(X, Y, covariates, normalize, prior, "Y")
    settings = _create_settings(inputs, max_components, coverage, min_purity, tolerance, threads)
    return _fit_jointly(inputs, settings, gwas, model, inference, max_iter)


def cafeh_rss(
    z: Data | Mapping[Any, Data],
    ld: PerStudy[Data],
    n: PerStudy[Data | None],
    *,
    ld_samples: PerStudy[int | None] = None,
    ld_in_sample: PerStudy[bool] = False,
    gwas: Hashable | Sequence[Hashable] = (),
    prior: Data | None = None,
    model: Model = "default",
    inference: Inference = "default",
    max_components: int | None = None,
    coverage: float = 0.95,
    min_purity: float = 0.5,
    tolerance: float | None = None,
    max_iter: int | None = None,
    threads: int | None = None,
) -> JointFit:
    """Fine-map many traits jointly from statistics, and find the signals that they share.

    Args:
        z: Studies × variants, with NaN where a study lacks a variant; or a Series for each
            study. Variants × studies is told apart by the labels or the size of `ld`.
        ld, n, ld_samples, ld_in_sample: As in `susie_rss`. Each is one for all studies, or a
            list or dictionary with one for each. `n` may also have the shape of `z`.

    The other arguments are those of `cafeh`. The published model takes LD as exact.
    """
    inputs = _inputs.prepare_joint_statistics(z, ld, n, ld_samples, ld_in_sample, prior)
    settings = _create_settings(inputs, max_components, coverage, min_purity, tolerance, threads)
    return _fit_jointly(inputs, settings, gwas, model, inference, max_iter)


def reweight(
    fit: Fit,
    prior: Data,
    *,
    coverage: float | None = None,
    min_purity: float | None = None,
    max_ratio: float | None = None,
) -> Fit:
    """Reweight a fit's credible sets by a prior, without fitting again (Wang et al. 2021).

    Args:
        fit: A fit that was made without a prior.
        prior: A weight for each variant, on any scale, such as its EMS.
        coverage: The probability that a new set holds. Default 0.95.
        min_purity: Drop a new set that is known to be less pure. By default none is dropped.
        max_ratio: First flatten the prior until its largest weight is at most this many times
            its smallest.

    A new set's purity is a lower bound.
    """
    if fit.has_prior:
        raise ValueError("the fit already has a prior, which would be counted twice")
    messages: list[str] = []
    variants, _, weights = _inputs.join_with_prior([fit._variants], prior, messages)
    if weights is None:
        raise TypeError("reweight needs a prior")
    fitted = fit._fitted.copy()
    fitted["posterior"] = native.reweight(
        fitted["posterior"], weights, coverage, min_purity, max_ratio
    )
    fitted["warnings"] = fit.warnings + messages
    _arrays.issue_warnings(messages)
    return Fit(fitted, variants, has_prior=True)
