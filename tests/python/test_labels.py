"""Row numbers, Polars frames and missing codes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import locuskit


def create_trait(table):
    return locuskit.Trait(beta=table["beta"], se=table["se"], sdy=1)


def test_row_numbers_of_filtered_tables_are_not_joined(locus):
    tables = [
        pd.DataFrame({"id": locus.ids, "beta": locus.beta[t], "se": locus.se[t]}) for t in (0, 1)
    ]
    first, second = tables[0][5:], tables[1][10:].reset_index(drop=True).query("se > 0.01")[2:]
    with pytest.raises(ValueError, match="Row numbers are not variant IDs"):
        locuskit.coloc_abf(create_trait(first), create_trait(second))
    with pytest.raises(ValueError, match="Row numbers are not variant IDs"):
        locuskit.cafeh_rss({"a": first.beta, "b": second.beta}, locus.ld, 600)
    result = locuskit.coloc_abf(*(create_trait(t.set_index("id")) for t in (first, second)))
    assert result.top_variant == locus.ids[30]
    # Named integers, such as positions, are IDs.
    named = (create_trait(t.rename_axis("pos")) for t in (tables[0][5:], tables[1][10:]))
    assert locuskit.coloc_abf(*named).top_variant == 30


def test_polars_frames_keep_their_labels(locus):
    expected = locuskit.susie(locus.X, locus.Y.liver).pip
    x = pl.DataFrame(locus.x, schema=locus.ids)
    by_position = locuskit.susie(x, pl.Series(locus.y[:, 0])).pip
    samples = pl.Series("sample", locus.X.index.tolist())
    y = pl.DataFrame({"sample": samples, "liver": locus.y[:, 0]}).reverse()
    by_id = locuskit.susie(x.clone().insert_column(0, samples), y).pip
    for actual in (by_position, by_id):
        pd.testing.assert_series_equal(actual, expected, atol=1e-6)

    ld = pl.DataFrame(locus.ld[::-1, ::-1].copy(), schema=locus.ids[::-1])
    z = pl.DataFrame({"variant_id": locus.ids, "z": locus.z[0]})
    actual = locuskit.susie_rss(z, ld, 600, ld_in_sample=True).pip
    assert_allclose(
        actual[locus.ids],
        locuskit.susie_rss(locus.z[0], locus.ld, 600, ld_in_sample=True).pip,
        atol=1e-4,
    )
    traits = pl.DataFrame(locus.y, schema=locus.Y.columns.tolist())
    assert locuskit.cafeh(x, traits).pip.equals(locuskit.cafeh(locus.X, locus.Y).pip)


@pytest.mark.parametrize(("code", "dtype"), [(-9, float), (-1, "f4"), (9, int), (9, float)])
def test_missing_codes_are_not_genotypes(locus, code, dtype):
    x = locus.x.astype(dtype)
    x[3, 7] = code
    with pytest.raises(ValueError, match=f"X holds {code} "):
        locuskit.susie(x, locus.y[:, 0])


def test_other_scales_are_genotypes(locus):
    expected = locuskit.susie(locus.x, locus.y[:, 0]).pip
    for x in (locus.x - 1, locus.x * 4.5):
        assert_allclose(locuskit.susie(x, locus.y[:, 0]).pip, expected, atol=1e-3)


def test_missing_code_in_a_trait_is_rejected(locus):
    y = np.where(np.arange(600) % 10 == 0, -9, 1 + (locus.y[:, 0] > 0))
    with pytest.raises(ValueError, match="holds -9"):
        locuskit.susie(locus.x, y)
