"""Results directories, as data frames."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from _locuskit import native

from ._command import StrPath, run_command
from ._figure import Figure

_RECORD_FILE = "run.json"
_INTEGER_COLUMNS = {
    *("pos", "start", "end", "tss", "cs", "effect", "component", "rank", "signal1", "signal2"),
    *("variant_index", "first_index", "count", "n_variants", "n_sets", "n_left_out"),
    *("n_phenotypes", "n_permutations"),
}


def _convert_column(name: str, column: Any) -> Any:
    if isinstance(column, tuple):
        values, codes = column
        if values and {*values} <= {"true", "false"}:
            return pd.array([value == "true" for value in values] + [None], "boolean")[codes]
        return np.array([*values, None], object)[codes]
    is_missing = np.isnan(column)
    if name in _INTEGER_COLUMNS and np.array_equal(column, column.round(), equal_nan=True):
        return pd.array(column, "Int64") if is_missing.any() else column.astype(np.int64)
    return column


class Results:
    """A results directory. Its tables and subdirectories are attributes, and are read on access.

        results.finemap.credible_sets      # finemap/credible_sets.tsv
        results["coloc/genes"]             # the same as results.coloc.genes

    It stands for its path wherever one is taken.

    Attributes:
        path: The directory.
        summary: What the job printed, if it was run from Python.
    """

    def __init__(self, path: StrPath, summary: str = "") -> None:
        self.path = Path(path).absolute()
        self.summary = summary
        if not (self.path / _RECORD_FILE).is_file():
            raise FileNotFoundError(
                f"{self.path} is not a results directory: it has no {_RECORD_FILE}"
            )

    def _list_entries(self) -> dict[str, Path]:
        paths = sorted(path for path in self.path.iterdir() if not path.name.startswith("."))
        tables = {path.stem: path for path in paths if path.suffix in (".tsv", ".parquet")}
        return tables | {path.name: path for path in paths if (path / _RECORD_FILE).is_file()}

    def keys(self) -> list[str]:
        """The names of the tables and the subdirectories."""
        return list(self._list_entries())

    @property
    def record(self) -> dict[str, Any]:
        """`run.json`: the version, options, inputs, and what was dropped and why."""
        record: dict[str, Any] = json.loads((self.path / _RECORD_FILE).read_bytes())
        return record

    def plot(self, locus: str | None = None, **options: Any) -> Figure:
        """The figure of the locus with this ID or gene symbol, as `locuskit view` draws it.

        Options include `figure` ("region", "comparison", "activity" or "ld"), `studies` and
        `window`.
        """
        with tempfile.TemporaryDirectory() as temporary_directory:
            out = Path(temporary_directory, "locus.svg")
            run_command(
                ["view", self, *([] if locus is None else [locus])], {"out": out, **options}
            )
            return Figure(out.read_text(encoding="utf-8"))

    def __getitem__(self, name: str) -> Any:
        first, _, rest = name.partition("/")
        path = self._list_entries().get(first)
        if path is None:
            raise KeyError(f"{self.path} has no {first!r}, but {', '.join(self.keys())}")
        if (path / _RECORD_FILE).is_file():
            return Results(path)[rest] if rest else Results(path)
        columns = native.read_table(path)
        return pd.DataFrame(
            {key: _convert_column(key, column) for key, column in columns.items()}, copy=False
        )

    def __getattr__(self, name: str) -> Any:
        # Unpickling and notebooks ask for private names before there is a path to look in.
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._list_entries())

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.keys()]

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"{self.summary}Results({str(self.path)!r}) with {', '.join(self.keys())}"


def load(folder: StrPath) -> Results:
    """Open a results directory of any command, whose tables are then data frames."""
    return Results(folder)
