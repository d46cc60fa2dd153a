"""However the same data are held, the fit is the same."""

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, VARIANTS
from numpy.testing import assert_allclose, assert_array_equal

import locuskit
from locuskit import LocuskitWarning


def make_unaligned(x):
    fields = np.zeros(x.shape, [("flag", "u1"), ("value", "f8")])
    fields["value"] = x
    return fields["value"]


def make_read_only(x):
    x.flags.writeable = False
    return x


FORMS = {
    "Fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": make_unaligned,
    "read-only": make_read_only,
    "lists": lambda x: x.tolist(),
    "big-endian": lambda x: x.astype(">f8"),
    "float32": lambda x: x.astype("f4"),
    "long double": lambda x: x.astype("g"),
    "objects": lambda x: x.astype(object),
}
COUNTS = {kind: lambda x, kind=kind: x.astype(kind) for kind in ("f2", "i1", "u1", ">i2", "i8")}


@pytest.mark.parametrize("form", [*FORMS, *COUNTS])
def test_genotypes_of_any_order_and_type(locus, form):
    expected = locuskit.susie(locus.x, locus.y[:, 0]).pip
    assert_array_equal(locuskit.susie((FORMS | COUNTS)[form](locus.x), locus.y[:, 0]).pip, expected)


@pytest.mark.parametrize("form", FORMS)
def test_statistics_of_any_order_and_type(locus, form):
    expected = locuskit.cafeh_rss(locus.z, locus.ld, SAMPLES).pip
    fit = locuskit.cafeh_rss(FORMS[form](locus.z), FORMS[form](locus.ld), np.int32(SAMPLES))
    assert_allclose(fit.pip, expected, atol=1e-4)


def test_missing_genotype_is_mean_imputed_for_any_marker(locus):
    gaps = np.random.default_rng(1).random(locus.x.shape) < 0.05
    x, y = np.where(gaps, np.nan, locus.x), locus.y[:, 0]
    expected = locuskit.susie(np.where(gaps, np.nanmean(x, axis=0), x), y).pip
    coded = np.where(gaps, -9, locus.x).astype(np.int8)
    for form in (x, np.ma.masked_equal(coded, -9), pd.DataFrame(x).astype("Int8")):
        assert_allclose(locuskit.susie(form, y).pip, expected, atol=1e-3)
    with pytest.raises(ValueError, match="masked_equal"):
        locuskit.susie(coded, y)
    with pytest.raises(TypeError, match="X must hold only numbers"):
        locuskit.susie(locus.X.assign(name="rs1"), y)


def test_samples_are_joined_by_label(locus):
    expected = locuskit.susie(locus.x[50:], locus.y[50:, 0]).pip
    y = locus.Y.liver[50:].sample(frac=1, random_state=1)
    y["unknown"] = 99
    with pytest.warns(LocuskitWarning) as caught:
        fit = locuskit.susie(locus.X, y)
    assert [str(one.message)[:10] for one in caught] == ["y lacks 50", "X lacks 1 "]
    assert fit.pip.index.tolist() == locus.ids
    assert_array_equal(fit.pip, expected)


def test_variants_are_joined_by_label(locus):
    rng = np.random.default_rng(1)
    prior = pd.Series(rng.random(VARIANTS), locus.ids)
    kept = slice(10, 150)
    expected = locuskit.susie_rss(
        locus.z[0, kept], locus.ld[kept, kept], SAMPLES, prior=prior.to_numpy()[kept]
    )
    ld = locus.LD.iloc[rng.permutation(VARIANTS), rng.permutation(VARIANTS)]
    fit = locuskit.susie_rss(locus.Z.iloc[0, kept], ld, SAMPLES, prior=prior[::-1])
    assert_allclose(fit.pip, expected.pip, atol=1e-5)
    with pytest.warns(LocuskitWarning, match="prior lacks 150"):
        partial = locuskit.reweight(locuskit.susie(locus.X, locus.Y.liver), prior[:10] * 0 + 3)
    assert_allclose(partial.pip, locuskit.susie(locus.X, locus.Y.liver).pip, atol=1e-9)


def test_joint_fit_drops_variants_without_ld(locus):
    expected = locuskit.cafeh_rss(locus.Z.iloc[:, :90], locus.LD.iloc[:90, :90], SAMPLES)
    with pytest.warns(LocuskitWarning, match="ld lacks 70 of the 160 variants"):
        fit = locuskit.cafeh_rss(locus.Z, locus.LD.iloc[:90, :90], locus.Z * 0 + SAMPLES)
    assert fit.pip.columns.equals(expected.pip.columns)
    assert_allclose(fit.pip, expected.pip, atol=1e-5)


def test_studies_are_joined_by_name_in_either_orientation(locus):
    sizes = {"skin": 300, "liver": 600, "blood": 450}
    expected = locuskit.cafeh_rss(locus.z, locus.ld, [600, 450, 300]).pip
    each = pd.DataFrame(sizes, locus.ids[::-1])
    backwards = locus.LD.iloc[::-1, ::-1]
    series = {name: z for name, z in locus.Z.iterrows()} | {"skin": locus.Z.iloc[2, ::-1]}
    for z, ld, n in [
        (locus.z.T, locus.ld, np.tile([600, 450, 300], (VARIANTS, 1))),
        (locus.z, np.array([locus.ld] * 3), np.array([600, 450, 300])),
        (locus.Z, locus.LD, sizes),
        (locus.Z.T, [locus.LD, backwards, locus.LD], each),
        (series, dict.fromkeys(sizes, backwards), pd.Series(sizes)),
        (list(series.values()), locus.LD, each.T),
    ]:
        assert_allclose(locuskit.cafeh_rss(z, ld, n).pip, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: locuskit.susie(d.X, pd.Series(d.y[:, 0])), "label their samples differently"),
        (lambda d: locuskit.susie(pd.DataFrame(d.x), pd.Series(d.y[9:, 0])), "600 samples"),
        (
            lambda d: locuskit.susie(pd.DataFrame(d.x), pd.Series(d.y[:, 0], range(1, 601))),
            "label their samples differently",
        ),
        (lambda d: locuskit.susie(d.X, pd.concat([d.Y.skin] * 2)), "repeats 'S0'"),
        (lambda d: locuskit.susie(d.X, d.Y.skin[::-1], covariates=d.y[:, 0]), "label it too"),
        (lambda d: locuskit.susie_rss(d.Z.iloc[0], pd.DataFrame(d.ld), 600), "differently"),
        (lambda d: locuskit.cafeh_rss(d.Z, d.LD, {"liver": 600}), "nothing for the study 'blood'"),
    ],
)
def test_mismatched_labels_are_rejected(locus, call, message):
    with pytest.raises(ValueError, match=message):
        call(locus)
