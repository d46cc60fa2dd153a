"""Times the Python package's calls on one thread, from arrays and from data frames."""

import json
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import locuskit

FEATURE_COUNT, REPEAT_COUNT = map(int, sys.argv[1:])
SAMPLE_COUNT, VARIANT_COUNT = map(int, Path("shape").read_text().split())


def build_calls(wrap: Callable[..., Any]) -> dict[str, Callable[[], object]]:
    samples = pd.Index([f"S{i}" for i in range(SAMPLE_COUNT)])
    variants = pd.Index([f"rs{j}" for j in range(VARIANT_COUNT)])
    genotypes = np.fromfile("x").reshape(SAMPLE_COUNT, VARIANT_COUNT)
    traits = np.fromfile("y").reshape(SAMPLE_COUNT, -1)
    scores = np.fromfile("z").reshape(-1, VARIANT_COUNT)
    features = genotypes.astype("f4").reshape(-1, FEATURE_COUNT)

    x, y = wrap(genotypes, samples, variants), wrap(traits, samples.copy())
    first_y, first_z = wrap(traits[:, 0], samples.copy()), wrap(scores[0], variants.copy())
    z = wrap(scores, None, variants.copy())
    ld = wrap(np.fromfile("ld").astype("f4").reshape(VARIANT_COUNT, -1), variants, variants.copy())
    rows, train = wrap(features), wrap(features[:2000])
    labels = wrap(features[:2000, 0] > features[:2000, 50])
    in_sample_options: dict[str, Any] = {"ld_in_sample": True, "threads": 1}
    fits = [locuskit.susie(x, wrap(traits[:, t], samples.copy())) for t in (0, 1)]
    standard_errors = wrap(np.full(VARIANT_COUNT, 0.1), variants.copy())
    effects = [wrap(0.1 * scores[t], variants.copy()) for t in (0, 1)]
    pair = [locuskit.Trait(beta=beta, se=standard_errors, sdy=1) for beta in effects]
    prior = wrap(np.abs(scores[2]), variants.copy())
    return {
        "susie": lambda: locuskit.susie(x, first_y, threads=1).pip,
        "susie_rss": lambda: locuskit.susie_rss(first_z, ld, SAMPLE_COUNT, **in_sample_options).pip,
        "cafeh": lambda: locuskit.cafeh(x, y, threads=1).pip,
        "cafeh_rss": lambda: locuskit.cafeh_rss(z, ld, SAMPLE_COUNT, **in_sample_options).pip,
        "forest": lambda: locuskit.RandomForest(30, threads=1).fit(train, labels).predict(rows),
        "coloc_abf": lambda: locuskit.coloc_abf(pair[0], pair[1]),
        "coloc_susie": lambda: locuskit.coloc_susie(fits[0], fits[1]),
        "clpp": lambda: locuskit.clpp(fits[0], fits[1]),
        "reweight": lambda: locuskit.reweight(fits[0], prior).pip,
    }


def add_labels(values: Any, *labels: Any) -> Any:
    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, *labels, copy=False)


calls_by_input_kind = build_calls(lambda values, *_: values), build_calls(add_labels)
times = {
    name: [
        min(timeit.repeat(calls[name], timer=time.process_time, number=1, repeat=REPEAT_COUNT))
        for calls in calls_by_input_kind
    ]
    for name in calls_by_input_kind[0]
}
json.dump(times, sys.stdout)
