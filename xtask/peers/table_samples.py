"""Write the table samples of crates/io/tests/samples/tables with pandas, NumPy and SciPy.

Usage: table_samples.py DIRECTORY
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

IDS = ["chr1_110_A_G", "chr1_205_C_T", "chr1_330_G_GA", "chr1_471_T_C"]
LD = np.array([[1, 0.5, -0.25, 0], [0.5, 1, 0.125, 0], [-0.25, 0.125, 1, -0.75], [0, 0, -0.75, 1]])


def main(directory: Path) -> None:
    pairs = pd.DataFrame(
        {
            "phenotype_id": pd.Categorical(["g1", "g1", "g2", "g2"]),
            "variant_id": IDS,
            "af": np.array([0.5, 0.25, 0.125, 0.75], np.float32),
            "ma_count": np.array([100, 50, 25, 50], np.int32),
            "pval_nominal": [0.0455, 0.317, np.nan, 0.0027],
            "slope": np.array([0.5, -0.25, np.nan, 0.75], np.float32),
            "slope_se": np.array([0.25, 0.25, np.nan, 0.25], np.float32),
        }
    )
    pairs.to_parquet(directory / "pairs.parquet", row_group_size=3)
    pairs.to_csv(directory / "pairs.csv", sep=";", decimal=",")
    labelled = pd.DataFrame(LD, index=IDS, columns=IDS)
    labelled.to_parquet(directory / "ld.parquet", compression="zstd")
    labelled.to_csv(directory / "ld.tsv", sep="\t")
    np.save(directory / "ld.npy", np.asfortranarray(LD, dtype=np.float16))
    np.savez(directory / "ld.dense.npz", LD)
    halved = np.tril(LD) - np.eye(len(LD)) / 2
    sparse.save_npz(directory / "ld.sparse.npz", sparse.coo_matrix(halved.astype(np.float32)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
