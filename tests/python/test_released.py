"""What release 0.1.0 stored opens, and gives the same numbers. See tests/released/README.md.

As a script, it checks the pickle and the results of the directory that is its argument.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import locuskit

FIXTURES = Path(__file__).parents[1] / "released/49bbd59"


class RawObject:
    """Holds a pickled object's attributes, without running any of locuskit's code."""

    def __new__(cls, *_):
        return super().__new__(cls)


class RawUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return RawObject if "locuskit" in module else super().find_class(module, name)


def load_pickle(directory):
    return pickle.loads((directory / "python.pickle").read_bytes())


def assert_fit_equals_stored(fit, stored):
    effects = stored["posterior"]["effects"]
    assert_array_equal(fit.pip, stored["posterior"]["pip"])
    assert_array_equal(fit.z, stored["z"])
    assert_array_equal(fit.alpha, [effect["alpha"] for effect in effects])
    assert_array_equal(fit.lbf, [effect["lbf"] for effect in effects])
    expected_sets = [tuple(effect["set"]) for effect in effects if effect["set"]]
    assert expected_sets and [(cs.variants, cs.purity) for cs in fit.sets] == expected_sets
    assert (fit.n, fit.converged) == (stored["n"], stored["converged"])
    # These pass the stored posterior to the native module.
    reweighted = locuskit.reweight(fit, np.ones(len(fit.pip)))
    assert reweighted.pip.argmax() == fit.pip.argmax()
    assert_allclose(locuskit.clpp(fit, fit).clpp, fit.pip.max() ** 2)
    assert "<svg" in fit.plot().svg and "credible set" in repr(fit)


def test_pickled_forest_gives_its_stored_predictions(directory=FIXTURES):
    stored = load_pickle(directory)
    assert np.ptp(stored["prediction"]) > 0.5
    assert_allclose(stored["forest"].predict(stored["X"]), stored["prediction"], atol=1e-6)


def test_pickled_fits_have_their_stored_values(directory=FIXTURES):
    stored = load_pickle(directory)
    with (directory / "python.pickle").open("rb") as file:
        raw = RawUnpickler(file).load()
    assert_fit_equals_stored(stored["susie"], raw["susie"]._fitted)
    joint, raw_joint = stored["cafeh"], raw["cafeh"]._joint
    assert_array_equal(joint.p_any, raw_joint["p_any"])
    assert_array_equal(joint.p_top, raw_joint["p_top"])
    assert_array_equal(joint.components.activity, np.ravel([c[1] for c in raw_joint["components"]]))
    for study, raw_fit in zip(joint.studies, raw_joint["studies"], strict=True):
        assert_fit_equals_stored(joint[study], raw_fit)


def test_load_reads_every_stored_table(directory=FIXTURES):
    results = locuskit.load(directory / "results")
    assert results.record["command"] == "run"
    for step in ["finemap", "ems", "reweight", "cafeh", "coloc"]:
        for path in (directory / "results" / step).glob("*.tsv"):
            if path.stem != "plots":
                expected = pd.read_table(path).select_dtypes("number").dropna(axis=1, how="all")
                actual = results[f"{step}/{path.stem}"][expected.columns]
                assert_allclose(actual.astype(float), expected, rtol=1e-12, err_msg=str(path))
    for step in ["finemap", "reweight", "cafeh"]:
        keys = ["locus", "study", "variant_id"]
        members = results[step].credible_sets
        joined = members.merge(results[step].variants, on=keys)
        assert len(joined) == len(members) > 0
        assert_allclose(joined.pip_x, joined.pip_y, rtol=1e-5)


def test_labelled_pickles_give_what_the_release_gave():
    stored = load_pickle(FIXTURES)
    expected = json.loads((FIXTURES / "expected/python.json").read_text())
    frame = pd.DataFrame(stored["X"], columns=expected.pop("variants"))
    predictions = stored["labelled_forest"].predict(frame.iloc[:, ::-1])
    assert_allclose(predictions, expected["labelled_forest"].pop("prediction"), atol=1e-6)
    for name, attributes in expected.items():
        for attribute, expected_value in attributes.items():
            actual = getattr(stored[name], attribute)
            if attribute in ("components", "credible_sets"):
                actual = actual[list(expected_value)].to_dict("list")
            elif isinstance(actual, pd.Series | pd.DataFrame):
                actual = actual.to_dict()
            assert actual == expected_value, f"{name}.{attribute}"


if __name__ == "__main__":
    for test in [
        test_pickled_forest_gives_its_stored_predictions,
        test_pickled_fits_have_their_stored_values,
        test_load_reads_every_stored_table,
    ]:
        test(Path(sys.argv[1]))
        print(f"{test.__name__}: ok")
