"""Times gpu-coloc's kernel on one CPU thread, on tables that are already loaded.

Prints the pairs of signals done in a second, and the first pair's H4. The kernel is timed alone,
without the trimming and filtering that gpu-coloc's own command adds.
"""

import time

import pandas as pd
import torch
from gpu_coloc.coloc import coloc_bf_bf_torch


def read_signals(path: str) -> pd.DataFrame:
    """A row for each signal and a column for each variant."""
    table = pd.read_csv(path, sep="\t", index_col="variant")
    traits = table.groupby("molecular_trait_id", sort=False)
    return pd.concat([rows.filter(like="lbf").T for _, rows in traits], ignore_index=True)


def main() -> None:
    torch.set_num_threads(1)
    first, second = read_signals("eqtl.tsv"), read_signals("pqtl.tsv")
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        summary = coloc_bf_bf_torch(first, second, device="cpu")["summary"]
        seconds.append(time.perf_counter() - start)
    print(len(first) * len(second) / min(seconds), summary["PP.H4"].iloc[0])


if __name__ == "__main__":
    main()
