import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import locuskit


def test_tables_load_as_pandas_reads_them(demo):
    for name in ("finemap/credible_sets", "finemap/loci", "coloc/genes"):
        expected, actual = pd.read_csv(demo.path / f"{name}.tsv", sep="\t"), demo[name]
        assert actual.columns.equals(expected.columns)
        for column in expected:
            known = expected[column].notna()
            assert actual[column].notna().equals(known), column
            values = expected[column][known].tolist()
            assert actual[column][known].tolist() == pytest.approx(values), column
    sets = demo.finemap.credible_sets.merge(demo.finemap.variants, on=["locus", "study", "pos"])
    assert_allclose(sets.pip_x, sets.pip_y, rtol=1e-5)
    assert len(sets) > 0 and sets.pos.dtype == np.int64


def test_results_list_their_contents(demo, tmp_path):
    assert demo.finemap.record["command"] == "finemap"
    assert "finemap" in dir(demo) and "Against the truth" in repr(demo)
    assert pickle.loads(pickle.dumps(demo)).path == demo.path
    with pytest.raises(AttributeError, match="has no 'genes', but .*coloc"):
        _ = demo.genes
    with pytest.raises(FileNotFoundError, match="not a results directory"):
        locuskit.load(tmp_path)


def test_identifier_columns_load_as_text(demo, tmp_path):
    shutil.copy(demo.path / "run.json", tmp_path)
    (tmp_path / "loci.tsv").write_text(
        "locus\tstudy\tstrand\tnote\n007\t'=A1\t-\t1\n1e5\tb\t+\tx\n"
    )
    rows = locuskit.load(tmp_path).loci.to_numpy().tolist()
    assert rows == [["007", "=A1", "-", "1"], ["1e5", "b", "+", "x"]]


def test_run_accepts_command_options(demo, tmp_path):
    loci = demo.finemap.credible_sets.locus.unique()[:3]
    project = demo.path / "data/project.toml"
    results = locuskit.run(project, tmp_path / "my results", only=loci, threads=1)
    expected = demo.finemap.credible_sets.query("locus in @loci")
    assert results.finemap.credible_sets.pip.tolist() == expected.pip.tolist()
    with pytest.raises(locuskit.CommandError, match="absent.toml"):
        locuskit.run(tmp_path / "absent.toml", tmp_path / "other")
    with pytest.raises(locuskit.CommandError, match="--no-such"):
        locuskit.run(project, tmp_path / "other", no_such=1)


def test_ems_score_matches_training_scores(demo, tmp_path):
    data = demo.path / "data"
    sources = {"genes": data / "genes.gtf", "annotations": sorted(data.glob("peaks/*.bed"))}
    model = locuskit.ems_train(demo.finemap, tmp_path / "ems", **sources)
    assert model.scores.equals(demo.ems.scores)
    tissue = model.scores.study[0]
    pairs = model.scores.query("study == @tissue").sample(200, random_state=1)
    table = pairs[["chrom", "pos", "ref", "alt", "locus"]].rename(columns={"locus": "gene"})
    scores = locuskit.ems_score(table, model, tissue=tissue, **sources)
    assert_allclose(scores.ems, pairs.ems, rtol=1e-5)
    factors = locuskit.ems_explain(table[:1], model, tissue=tissue, **sources).factor
    assert_allclose(factors.prod(), pairs.ems_normalized.iloc[0], rtol=0.05)
