import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import SAMPLES, VARIANTS, draw_genotypes
from numpy.testing import assert_allclose, assert_array_equal

import locuskit
from locuskit import LocuskitWarning


def list_leads(fit):
    return sorted(one.variants[0] for one in fit.sets)


def test_susie_finds_the_causal_variants(locus):
    fit = locuskit.susie(locus.x, locus.y[:, 0])
    assert list_leads(fit) == [30, 110]
    assert isinstance(fit.pip, np.ndarray) and fit.converged and fit.n == SAMPLES
    assert_allclose(fit.z, locus.z[0], atol=1e-3)
    assert_allclose(fit.pip, 1 - np.prod(1 - fit.alpha, axis=0), atol=1e-9)
    assert fit.to_frame().cs.dropna().index.tolist() == sorted(fit.credible_sets.variant_id)
    assert "2 credible sets" in repr(fit)


def test_null_trait_has_no_credible_set(locus):
    fit = locuskit.susie(locus.X, np.random.default_rng(1).standard_normal(SAMPLES))
    assert fit.sets == [] and fit.credible_sets.empty and fit.alpha.shape[1] == VARIANTS


def test_covariates_are_removed_as_in_a_regression(locus):
    rng = np.random.default_rng(2)
    covariates = pd.DataFrame(
        {"age": locus.x[:, 30] + rng.normal(size=SAMPLES), "site": rng.choice(["a", "b"], SAMPLES)},
        locus.X.index,
    )
    covariates.iloc[3, 0], covariates.iloc[5, 1] = np.nan, None
    y = locus.Y.liver + covariates.age.fillna(0) + 3 * (covariates.site == "b")
    fit = locuskit.susie(locus.X, y, covariates=covariates[::-1])

    kept = covariates.notna().all(axis=1).to_numpy()
    design = np.c_[locus.x[:, 30], np.ones(SAMPLES), covariates.age, covariates.site == "b"][kept]
    beta, (squares,), *_ = np.linalg.lstsq(design, y[kept], rcond=None)
    se = np.sqrt(squares / (kept.sum() - 4) * np.linalg.inv(design.T @ design)[0, 0])
    assert fit.z.iloc[30] == pytest.approx(beta[0] / se, abs=1e-3)
    assert fit.n == SAMPLES - 2 - 2


def test_normalize_depends_only_on_ranks(locus):
    y = locus.y[:, 0]
    fits = [locuskit.susie(locus.x, values, normalize=True) for values in (y, np.exp(3 * y))]
    assert_array_equal(fits[0].pip, fits[1].pip)


@pytest.mark.parametrize("options", [{}, {"ld_in_sample": True}, {"ld_samples": 90}])
def test_susie_rss_matches_command(locus, tmp_path, options):
    z = locus.Z.loc["liver"].copy()
    z.iloc[31] *= -1
    pd.DataFrame({"z": z}).to_csv(tmp_path / "z.tsv", sep="\t", index_label="variant_id")
    locus.LD.to_csv(tmp_path / "ld.tsv", sep="\t")
    files = {"sumstats": tmp_path / "z.tsv", "ld": tmp_path / "ld.tsv", "out": tmp_path / "out"}
    locuskit.command("finemap", n=SAMPLES, min_pip=0, **files, **options)
    results = locuskit.load(tmp_path / "out")

    with pytest.warns(LocuskitWarning, match="contradict the LD"):
        fit = locuskit.susie_rss(z, locus.LD, SAMPLES, **options)
    expected = results.variants.set_index("variant_id").pip
    assert_allclose(fit.pip[expected.index], expected, atol=1e-5)
    row = results.loci.iloc[0]
    assert fit.discordant == [locus.ids[31]] == [row.discordant]
    assert fit.ld_verdict == row.ld_verdict
    assert fit.ld_mismatch == pytest.approx(row.ld_mismatch, rel=1e-3)


def test_panel_ld_is_modelled_as_noisy_unless_in_sample(locus):
    panel = np.corrcoef(draw_genotypes(np.random.default_rng(3), 300).T)
    z = 40 * locus.ld[30] + np.random.default_rng(4).multivariate_normal(np.zeros(160), locus.ld)
    assert list_leads(locuskit.susie_rss(z, panel, 1e5)) == [30]
    with pytest.warns(LocuskitWarning) as caught:
        exact = locuskit.susie_rss(z, panel, 1e5, ld_in_sample=True)
    assert exact.ld_verdict == "mismatched" and "fails LD quality control" in str(caught[0].message)
    assert caught[0].filename == __file__


def test_invalid_ld_is_rejected_or_repaired(locus):
    z, expected = locus.z[1], locuskit.susie_rss(locus.z[1], locus.ld, SAMPLES).pip
    for squared in (locus.ld**2, np.abs(locus.ld)):
        with pytest.raises(ValueError, match="squared or absolute"):
            locuskit.susie_rss(z, squared, SAMPLES)
    assert_allclose(locuskit.susie_rss(z, np.tril(locus.ld), SAMPLES).pip, expected, atol=1e-4)
    with pytest.warns(LocuskitWarning, match="covariances"):
        assert_allclose(locuskit.susie_rss(z, np.cov(locus.x.T), SAMPLES).pip, expected, atol=1e-4)
    without_lead = locus.ld.copy()
    without_lead[30], without_lead[:, 30] = np.nan, np.nan
    with pytest.raises(ValueError, match="strongest variant .* has no LD"):
        locuskit.susie_rss(z, without_lead, SAMPLES)
    locus.ld[5], locus.ld[:, 5] = np.nan, np.nan
    with pytest.warns(LocuskitWarning) as caught:
        assert locuskit.susie_rss(z, locus.ld, SAMPLES).pip[5] == 0
    assert "left out for lack of LD" in str(caught[-1].message)


def test_sample_sizes_may_be_uneven_or_unknown(locus):
    n = np.full(VARIANTS, SAMPLES)
    n[110] = 100
    z = locus.z[0] * np.sqrt(n / SAMPLES)
    assert locuskit.susie_rss(z, locus.ld, n).pip[110] > 0.1
    with pytest.warns(LocuskitWarning, match="no sample size"):
        assert locuskit.susie_rss(locus.z[0], locus.ld, None).n is None


def test_reweighting_is_bayes_rule_and_agrees_with_a_refit(locus):
    x = np.c_[locus.x, locus.x[:, 70]]
    prior = np.r_[np.ones(VARIANTS), 9]
    fit = locuskit.susie(x, locus.y[:, 2], max_causal=1)
    new = locuskit.reweight(fit, prior)
    assert_allclose(new.pip, fit.pip * prior / (fit.pip @ prior), atol=1e-6)
    assert fit.pip[70] == fit.pip[-1] and new.pip[-1] > 0.89
    refit = locuskit.susie(x, locus.y[:, 2], max_causal=1, prior=prior)
    assert_allclose(new.pip, refit.pip, atol=1e-3)
    for informed in (new, refit):
        with pytest.raises(ValueError, match="counted twice"):
            locuskit.reweight(informed, prior)


@pytest.mark.parametrize("model", ["default", "published"])
def test_cafeh_detects_shared_signals(locus, model):
    for fit in (
        locuskit.cafeh(locus.x, locus.y, model=model),
        locuskit.cafeh_rss(locus.z, locus.ld, SAMPLES, ld_in_sample=True, model=model),
    ):
        assert fit.pip.shape == (3, VARIANTS)
        assert [list_leads(fit[t]) for t in fit.studies] == [[30, 110], [30], [70]]
        assert fit.p_any[0, 1] > 0.95 and fit.p_any[0, 2] < 0.5


def test_cafeh_matches_command(locus, tmp_path):
    locus.Y.iloc[:100, 1] = np.nan
    files = tmp_path / "x.tsv", tmp_path / "y.tsv"
    locus.X.T.to_csv(files[0], sep="\t")
    locus.Y.T.to_csv(files[1], sep="\t")
    locuskit.command("cafeh", genotype=files[0], phenotype=files[1], out=tmp_path / "out")
    results, fit = locuskit.load(tmp_path / "out"), locuskit.cafeh(locus.X, locus.Y)
    for row in results.variants.itertuples():
        assert fit.pip.loc[row.study, row.variant_id] == pytest.approx(row.pip, abs=1e-5)
    for row in results.coloc.itertuples():
        assert fit.p_top.loc[row.study1, row.study2] == pytest.approx(row.p_top, abs=1e-5)
    assert_allclose(fit.components.effect_z, results.components.effect_z, atol=1e-3)
    assert fit.credible_sets.variant_id.tolist() == results.credible_sets.variant_id.tolist()
    assert "in liver, blood" in repr(fit)


def test_prior_applies_only_to_qtl_signals(locus):
    x, prior = np.c_[locus.x, locus.x[:, 70]], np.r_[np.ones(VARIANTS), 9]
    assert locuskit.cafeh(x, locus.y, prior=prior).pip[2, -1] > 0.85
    assert locuskit.cafeh(x, locus.y, prior=prior, gwas=2).pip[2, -1] < 0.55


def test_fits_round_trip_through_pickle(locus):
    fit = locuskit.cafeh(locus.X, locus.Y)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.pip.equals(fit.pip) and copy["liver"].sets == fit["liver"].sets


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: locuskit.susie(d.x.T, d.y[:, 0]), "samples are rows"),
        (lambda d: locuskit.susie(d.x, d.y), "3 traits"),
        (lambda d: locuskit.susie(d.x[:, :0], d.y[:, 0]), "empty"),
        (lambda d: locuskit.susie(d.x, np.ones(SAMPLES)), "constant"),
        (lambda d: locuskit.susie(d.x, np.full(SAMPLES, np.nan)), "too few"),
        (lambda d: locuskit.susie(d.x, np.full(SAMPLES, np.inf)), "finite"),
        (lambda d: locuskit.susie(d.x, d.y[:, 0], coverage=1.5), "coverage"),
        (lambda d: locuskit.susie(d.x, d.y[:, 0], max_causal=0), "number of effects"),
        (lambda d: locuskit.susie(d.x, d.y[:, 0], threads=-1), "threads"),
        (lambda d: locuskit.susie(d.x, d.y[:, 0], prior=-np.ones(VARIANTS)), "at least 0"),
        (lambda d: locuskit.susie_rss(d.z[0, 1:], d.ld, 100), "159 variants"),
        (lambda d: locuskit.susie_rss(d.z[0], d.ld[1:], 100), "square"),
        (lambda d: locuskit.susie_rss([], np.eye(0), 100), "LD matrix"),
        (lambda d: locuskit.susie_rss(d.z[0], d.ld, -5), "sample size"),
        (lambda d: locuskit.susie_rss(d.z[0] * np.inf, d.ld, 100), "finite"),
        (lambda d: locuskit.susie_rss(d.z[0], d.ld, 9, ld_samples=9, ld_in_sample=True), "both"),
        (lambda d: locuskit.cafeh_rss(d.z, d.ld, [100, 100]), "3 studies"),
        (lambda d: locuskit.cafeh(d.x, d.y[:, :0]), "no studies"),
        (lambda d: locuskit.cafeh(d.X, d.Y, gwas="height"), "height"),
        (lambda d: locuskit.cafeh(d.x, d.y, model="old"), "published"),
    ],
)
def test_invalid_input_raises_descriptive_error(locus, call, message):
    with pytest.raises(ValueError, match=message):
        call(locus)
