import numpy as np

import locuskit


def test_qtl_matches_the_step_of_run(demo, tmp_path):
    results = locuskit.qtl(demo.path / "data/project.toml", out=tmp_path / "qtl", permutations=500)
    leads = results.phenotypes
    assert leads.equals(demo.qtl.phenotypes)
    assert (leads.q_value < 0.05).any() and leads.n_permutations.dtype == np.int64
    smallest = results.nominal.groupby(["study", "locus"]).p_nominal.min()
    expected = leads.set_index(["study", "locus"]).p_nominal[smallest.index]
    np.testing.assert_allclose(smallest, expected, rtol=1e-5)
