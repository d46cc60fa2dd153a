"""Times `susie_rss` of locuskit and of prusie on one thread, and prints the times as JSON.

Usage: susie_rss.py LOCI VARIANTS SAMPLES PRUSIE_PATH

LOCI holds doubles, in rows of VARIANTS: the LD matrix, then the z-scores of each trait. The output
has the mean over the traits of the fastest of three fits, in CPU seconds, and the largest difference
in a PIP between prusie and the published model.
"""

import importlib
import json
import sys
import time
import timeit
from functools import partial

import numpy as np

import locuskit


def main() -> None:
    variant_count, n = map(int, sys.argv[2:4])
    sys.path.append(sys.argv[4])
    prusie = importlib.import_module("prusie")
    ld, scores = np.split(np.fromfile(sys.argv[1]).reshape(-1, variant_count), [variant_count])
    fit = partial(locuskit.susie_rss, ld=ld, n=n, threads=1)
    fit_peer = partial(prusie.susie_rss, R=ld, n=n)
    fits = {"prusie": fit_peer, "panel": fit, "in_sample": partial(fit, ld_in_sample=True)}
    results = dict.fromkeys([*fits, "pip_difference"], 0.0)
    for z in scores:
        for name, function in fits.items():
            times = timeit.repeat(partial(function, z), timer=time.process_time, number=1, repeat=3)
            results[name] += min(times) / len(scores)
        difference = np.abs(np.asarray(fit(z, model="published").pip) - fit_peer(z).pip).max()
        results["pip_difference"] = max(results["pip_difference"], float(difference))
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
