"""Write python.pickle and expected/python.json into the working directory."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import locuskit

rng = np.random.default_rng(1)
X = rng.binomial(2, 0.4, (60, 12)).astype(float)
X[:, 3] = np.where(rng.random(60) < 0.97, X[:, 2], 1)
Y = 1.5 * X[:, [2, 2, 9]] + rng.normal(size=(60, 3))
variants = [f"chr1_{1000 * (j + 1)}_A_G" for j in range(12)]
frame, traits = pd.DataFrame(X, columns=variants), pd.DataFrame(Y, columns=["a", "b", "c"])

forest = locuskit.RandomForest(n_trees=5).fit(X, Y[:, 0] > 1)
labelled_forest = locuskit.RandomForest(n_trees=3).fit(frame, traits.c > 1)
labelled_cafeh = locuskit.cafeh(frame, traits)
first, second = (labelled_cafeh[study].z for study in "ab")
susie_rss = locuskit.susie_rss(first, frame.corr(), n=60, ld_samples=60)
stored = {
    "X": X,
    "forest": forest,
    "prediction": forest.predict(X),
    "susie": locuskit.susie(X, Y[:, 0]),
    "cafeh": locuskit.cafeh(X, Y),
    "labelled_forest": labelled_forest,
    "labelled_cafeh": labelled_cafeh,
    "susie_rss": susie_rss,
    "coloc": locuskit.coloc_abf(locuskit.Trait(z=first, n=60), locuskit.Trait(z=second, n=60)),
}
Path("python.pickle").write_bytes(pickle.dumps(stored))

expected = {
    "variants": variants,
    "labelled_forest": {
        "prediction": labelled_forest.predict(frame).tolist(),
        "importance": labelled_forest.importance.to_dict(),
    },
    "labelled_cafeh": {
        "pip": labelled_cafeh.pip.to_dict(),
        "p_any": labelled_cafeh.p_any.to_dict(),
        "components": labelled_cafeh.components.to_dict("list"),
        "credible_sets": labelled_cafeh.credible_sets.to_dict("list"),
    },
    "susie_rss": {
        "pip": susie_rss.pip.to_dict(),
        "credible_sets": susie_rss.credible_sets.to_dict("list"),
        "ld_mismatch": susie_rss.ld_mismatch,
        "ld_verdict": susie_rss.ld_verdict,
    },
    "coloc": {name: getattr(stored["coloc"], name) for name in ["h3", "h4", "top_variant"]},
}
Path("expected/python.json").write_text(json.dumps(expected))
