"""Cis-QTL mapping, on files."""

from __future__ import annotations

from typing import Any

from ._command import StrPath, run_command
from ._results import Results


def qtl(
    project: StrPath | None = None,
    *,
    out: StrPath,
    genotypes: StrPath | None = None,
    phenotypes: StrPath | None = None,
    covariates: StrPath | None = None,
    permutations: int | None = None,
    **options: Any,
) -> Results:
    """Map cis QTLs into `out`, whose tables are `phenotypes` and `nominal`.

    Args:
        project: A project file, to map all its studies that have phenotypes.
        out: The results directory.
        genotypes, phenotypes, covariates: The files of one study, in place of a project.
        permutations: The number for every phenotype. By default all get 1,000, and those whose
            call is uncertain get 10,000.

    Options include `normalize`, `hidden_factors` (True or a number), `genotype_pcs`, `groups`,
    `regions`, `model`, `fdr`, `no_nominal`, `window` and `seed`.
    """
    files = {"genotypes": genotypes, "phenotypes": phenotypes, "covariates": covariates}
    arguments = ["qtl"] if project is None else ["qtl", project]
    given = {"out": out, **files, "permutations": permutations, **options}
    return Results(out, run_command(arguments, given))
