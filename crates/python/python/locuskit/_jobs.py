"""Jobs over many loci, on files. Each takes its command's other options as keywords."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ._command import StrPath, run_command
from ._polars import UNLABELLED, from_polars
from ._results import Results


def demo(out: StrPath, **options: Any) -> Results:
    """Simulate a cohort into `out/data`, and run every step on it into `out`.

    Options include `seed`, `genes` and `samples`.
    """
    return Results(out, run_command(["demo"], {"out": out, **options}))


def run(project: StrPath, out: StrPath, **options: Any) -> Results:
    """Run every step on a project file, into the directory `out`.

    Options include `threads`, `seed`, `window`, `only` (a list of loci) and `prior` (a file).
    """
    return Results(out, run_command(["run", project], {"out": out, **options}))


def ems_train(
    results: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    project: StrPath | None = None,
    genes: StrPath | None = None,
    annotations: StrPath | Sequence[StrPath] | None = None,
    **options: Any,
) -> Results:
    """Learn the expression modifier score from fine-mapped QTLs, and save it in `out`.

    Args:
        results: A results directory of `finemap`, or a table of PIPs. The published recipe takes
            two, from two methods.
        out: The directory for `model.ems`, and the tables `scores` and `importance`.
        project: A project file, for its genes and annotations.
        genes: Gene models, as GTF, GFF3 or BED.
        annotations: Tracks, or patterns for them.

    Options include `recipe`, `study`, `folds`, `build` and `seed`.
    """
    paths = results if isinstance(results, list | tuple) else [results]
    sources = {"project": project, "genes": genes, "annotations": annotations}
    return Results(out, run_command(["ems", "train", *paths], {"out": out, **sources, **options}))


def ems_score(
    pairs: StrPath | pd.DataFrame,
    model: StrPath,
    *,
    tissue: str | None = None,
    project: StrPath | None = None,
    genes: StrPath | None = None,
    annotations: StrPath | Sequence[StrPath] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Score variant–gene pairs, in the published layout: v, g, rf_score_raw, ems, ems_normalized.

    Args:
        pairs: A table with `variant_id` (as chr1_13550_G_A) or `chrom pos ref alt`, and `gene`.
            A variant without a gene is paired with each gene near it.
        model: The results of `ems_train`, its `model.ems`, or "builtin".
        tissue: The study whose model to use, if there are several.
        project, genes, annotations: Gene models, and any of the model's tracks.

    Options include `window`, `max_over_genes` and `constant_distance`. For more pairs than
    memory holds, use `command("ems", "score", …)`, which streams them to a file.
    """
    sources = {"project": project, "genes": genes, "annotations": annotations}
    given = {"model": model, "tissue": tissue, **sources, **options}
    return _run_on_pairs("score", pairs, "scores", given)


def ems_explain(
    pairs: StrPath | pd.DataFrame, model: StrPath = "builtin", **options: Any
) -> pd.DataFrame:
    """Show what raises each pair's score, and the motifs that its variant makes or breaks.

    The result has a row for each pair and `feature`. A pair's `factor`s multiply to its
    `ems_normalized`. `makes` and `breaks` need a FASTA file and motifs among the `annotations`.

    The arguments are those of `ems_score`: `tissue`, `project`, `genes`, `annotations`, `window`.
    """
    return _run_on_pairs("explain", pairs, "explanations", {"model": model, **options})


def _run_on_pairs(
    subcommand: str, pairs: StrPath | pd.DataFrame, table: str, options: dict[str, Any]
) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as temporary_directory:
        out = Path(temporary_directory, table)
        if isinstance(frame := from_polars(pairs), pd.DataFrame):
            pairs = Path(temporary_directory, "pairs.tsv")
            has_ids = frame.index.name not in (None, UNLABELLED, *frame.columns)
            frame.to_csv(pairs, sep="\t", index=has_ids)
        run_command(["ems", subcommand, pairs], {"out": out, **options})
        result: pd.DataFrame = Results(out)[table]
        return result
