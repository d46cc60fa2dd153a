"""Times CAFEH-G and CAFEH-S of karltayeb/cafeh, and prints the two times as JSON.

Usage: cafeh_reference.py PATH/cafeh.py LOCUS VARIANTS SAMPLES K REPEATS

LOCUS holds little-endian f32 rows of samples: the standardised variants, then the traits.
"""

import importlib
import json
import sys
import timeit
from pathlib import Path

import numpy as np


def main() -> None:
    script, locus = map(Path, sys.argv[1:3])
    variants, n, components, repeats = map(int, sys.argv[3:])
    sys.path.insert(0, str(script.parent))
    fit_genotypes = importlib.import_module("cafeh.cafeh_genotype").fit_cafeh_genotype
    fit_statistics = importlib.import_module("cafeh.cafeh_summary").fit_cafeh_summary

    rows = np.fromfile(locus, "<f4").astype(np.float64).reshape(-1, n)
    x, y = rows[:variants], rows[variants:]
    ld, beta = x @ x.T / n, y @ x.T / n
    se = np.sqrt((1 - beta**2) / (n - 2))
    settings = {"K": components, "fit_args": {"max_iter": 100}}
    fits = (
        lambda: fit_genotypes(x, y, **settings),
        lambda: fit_statistics(ld, beta, se, n, **settings),
    )
    print(json.dumps([min(timeit.repeat(fit, number=1, repeat=repeats)) for fit in fits]))


if __name__ == "__main__":
    main()
