import math

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES
from numpy.testing import assert_allclose

import locuskit
from locuskit import LocuskitWarning, Trait


def compute_log_abf(z, variance, prior_sd):
    r = prior_sd**2 / (prior_sd**2 + variance)
    return 0.5 * (np.log(1 - r) + r * z**2)


def enumerate_hypotheses(first, second, p12=1e-5):
    """H0 to H4, summed over every pair of causal variants."""
    a, b = np.exp(first), np.exp(second)
    pairs = np.outer(a, b)
    distinct = pairs[~np.eye(len(a), dtype=bool)].sum()
    weights = np.array([1, 1e-4 * a.sum(), 1e-4 * b.sum(), 1e-8 * distinct, p12 * pairs.trace()])
    return weights / weights.sum()


def list_hypotheses(result):
    return [result.h0, result.h1, result.h2, result.h3, result.h4]


def test_abf_matches_enumeration_over_shared_variants(locus):
    beta, se = 0.4 * locus.beta, locus.se
    first = Trait(beta=pd.Series(beta[0], locus.ids), se=pd.Series(se[0], locus.ids)[::-1], sdy=2)
    backwards = slice(None, 19, -1)
    second = Trait(
        beta=pd.Series(beta[1], locus.ids)[backwards], se=se[1, backwards], case_control=True
    )
    result = locuskit.coloc_abf(first, second, p12=2e-5)
    logs = [compute_log_abf(beta[t] / se[t], se[t] ** 2, sd)[20:] for t, sd in [(0, 0.3), (1, 0.2)]]
    assert_allclose(list_hypotheses(result), enumerate_hypotheses(*logs, 2e-5), atol=1e-5)
    assert 0.05 < result.h4 < 0.999 and result.n_variants == 140
    assert result.top_variant == result.shared.idxmax() == locus.ids[30]


def test_abf_from_p_values_matches_enumeration(locus):
    z, maf = 0.4 * locus.z[:2], locus.x.mean(axis=0) / 2
    p = [math.erfc(abs(one) / math.sqrt(2)) for one in z[1]]
    result = locuskit.coloc_abf(Trait(z=z[0], maf=maf, n=600), Trait(p=p, cases=200, controls=600))
    variance = 1 / (2 * maf * (1 - maf))
    logs = (
        compute_log_abf(z[0], variance / 600, 0.15),
        compute_log_abf(z[1], variance / (800 * 3 / 16), 0.2),
    )
    assert_allclose(list_hypotheses(result), enumerate_hypotheses(*logs), atol=1e-5)


def test_abf_rejects_filtered_statistics_and_unknown_units(locus):
    whole = Trait(beta=locus.beta[0], se=locus.se[0], sdy=1)
    strong = locus.Z.iloc[0][lambda z: z.abs() > 3]
    with pytest.raises(ValueError, match="only significant"):
        locuskit.coloc_abf(Trait(z=strong, n=600), Trait(z=locus.Z.iloc[1], n=600))
    with pytest.raises(ValueError, match="second trait: gives effects in unknown units"):
        locuskit.coloc_abf(whole, Trait(beta=50 * locus.beta[1], se=50 * locus.se[1]))
    with pytest.warns(LocuskitWarning, match="taken to have sdy=1"):
        locuskit.coloc_abf(whole, Trait(beta=locus.beta[1], se=locus.se[1]))
    linear = Trait(beta=locus.beta[1] / 50, se=locus.se[1] / 50, cases=100, controls=500)
    with pytest.warns(LocuskitWarning, match="second trait is binary.*linear model"):
        locuskit.coloc_abf(whole, linear)
    with pytest.raises(ValueError, match="p12"):
        locuskit.coloc_abf(whole, whole, p12=2)


def test_signals_are_compared_in_pairs(locus):
    liver = locuskit.susie(locus.X, locus.Y.liver)
    blood = locuskit.susie_rss(locus.Z.loc["blood"][:4:-1], locus.LD, SAMPLES, ld_in_sample=True)
    pairs = locuskit.coloc_susie(liver, blood).set_index("lead1")
    assert pairs.h4[locus.ids[30]] > 0.99 and pairs.h3[locus.ids[110]] > 0.99
    expected = enumerate_hypotheses(liver.lbf[0, 5:], blood.lbf[0, ::-1], 5e-6)
    assert_allclose(list_hypotheses(pairs.iloc[0]), expected, atol=1e-5)

    products = (liver.pip * blood.pip).dropna()
    actual = locuskit.clpp(liver, blood)
    assert actual.top_variant == products.idxmax()
    assert actual[1:] == pytest.approx((products.max(), products.sum(), 155))


def test_signal_on_unshared_variants_is_omitted(locus):
    liver = locuskit.susie(locus.X, locus.Y.liver)
    z = locus.Z.loc["blood"].copy()
    z.iloc[90:] = np.nan
    with pytest.warns(LocuskitWarning, match="1 pairs of signals are left out"):
        pairs = locuskit.coloc_susie(liver, locuskit.susie_rss(z, locus.LD, SAMPLES))
    assert pairs.lead1.tolist() == [locus.ids[30]]
