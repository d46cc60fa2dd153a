"""Maps cis QTLs with tensorQTL on one CPU thread.

Usage: tensorqtl_cis.py PGEN_PREFIX PHENOTYPES COVARIATES PERMUTATIONS SEED OUT

With 0 permutations, OUT is the prefix of the nominal pairs; otherwise it is a table with a row
for each phenotype.
"""

import sys

import pandas as pd
import tensorqtl
import torch
from tensorqtl import cis, pgen


def main() -> None:
    prefix, phenotype_path, covariate_path, permutations, seed, out = sys.argv[1:]
    torch.set_num_threads(1)
    phenotypes, positions = tensorqtl.read_phenotype_bed(phenotype_path)
    covariates = pd.read_csv(covariate_path, sep="\t", index_col=0).T
    reader = pgen.PgenReader(prefix)
    inputs = (reader.load_genotypes(), reader.variant_df, phenotypes, positions)
    if int(permutations) == 0:
        cis.map_nominal(*inputs, out, covariates_df=covariates, output_dir="", verbose=False)
    else:
        leads = cis.map_cis(
            *inputs, covariates, nperm=int(permutations), seed=int(seed), verbose=False
        )
        leads.to_csv(out, sep="\t")


if __name__ == "__main__":
    main()
