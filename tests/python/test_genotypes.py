import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import locuskit

VCF = """##fileformat=VCFv4.2
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c
chr1 30 . G A . . . GT 1/1 0/0 0/1
chr1 10 rs1 A C . . . GT 0/1 ./. 1/1
chr1 10 rs1 A C . . . GT 0/1 ./. 1/1
chr2 10 rs2 A C . . . GT 0/0 0/0 0/1
""".replace(" ", "\t")


def test_read_genotypes_returns_sorted_labelled_region(tmp_path):
    path = tmp_path / "g.vcf"
    path.write_text(VCF)
    with pytest.warns(locuskit.LocuskitWarning, match="dropped 1"):
        X, variants = locuskit.read_genotypes(path, "1:1-1,000")
    assert (list(X.index), list(X.columns)) == (["a", "b", "c"], ["rs1", "chr1_30_G_A"])
    assert_array_equal(X, [[1, 2], [np.nan, 0], [2, 1]])
    assert variants.loc["rs1"].tolist() == ["chr1", 10, "A", "C"]
    assert list(locuskit.read_genotypes(path, "chr2")[0]) == ["rs2"]
    for region, message in [
        ("1:9-3", "not a region"),
        ("1:5", "not a region"),
        ("3", "no variant"),
    ]:
        with pytest.raises(ValueError, match=message):
            locuskit.read_genotypes(path, region)


def test_susie_on_read_genotypes_matches_command(demo):
    data, sets = demo.path / "data", demo.finemap.credible_sets.query("study == 'liver'")
    locus = demo.finemap.loci.query("study == 'liver' and n_sets > 0").iloc[0]
    X, _ = locuskit.read_genotypes(
        data / "genotypes.vcf", f"{locus.chrom}:{locus.start}-{locus.end}"
    )
    y = pd.read_table(data / "liver.expression.bed", index_col=3).iloc[:, 3:].loc[locus.locus]
    covariates = pd.read_table(data / "liver.covariates.tsv", index_col=0).T
    fit = locuskit.susie(X, y, covariates=covariates, normalize=True)
    expected = sets[sets.locus == locus.locus]
    assert_allclose(fit.pip[expected.variant_id], expected.pip, atol=1e-3)
