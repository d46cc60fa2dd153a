"""Genotype files, as data frames."""

from __future__ import annotations

import warnings
from pathlib import Path

import pandas as pd

from _locuskit import native

from ._arrays import LocuskitWarning
from ._command import StrPath


def read_genotypes(
    path: StrPath, region: str | None = None, *, threads: int | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a VCF, BCF, PLINK 1 or 2, or BGEN file.

    Args:
        path: The file, or the prefix of a set of them.
        region: Such as "chr22:39,500,000-40,000,000" or "chr22"; by default, the whole file.
        threads: The default is all cores.

    Returns:
        The counts of ALT, as samples by variants, with NaN where missing; and each variant's
        `chrom`, `pos`, `ref` and `alt`. Variants are named as in the command's results.
    """
    counts, samples, rows, messages = native.read_genotypes(Path(path), region, threads)
    for message in messages:
        warnings.warn(message, LocuskitWarning, stacklevel=2)
    variants = pd.DataFrame(rows, columns=["variant_id", "chrom", "pos", "ref", "alt"])
    variants = variants.set_index("variant_id")
    return pd.DataFrame(counts.T, samples, variants.index, copy=False), variants
