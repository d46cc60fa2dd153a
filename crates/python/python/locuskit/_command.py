"""The `locuskit` command, called from Python.

It runs in a process of its own, so that Ctrl-C stops it at once and its memory is released.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import _locuskit

from ._arrays import issue_warnings

StrPath: TypeAlias = str | os.PathLike[str]

# The child loads this very installation, and nothing from the working directory.
_CHILD_SCRIPT = (
    "import sys; sys.path = [*filter(None, sys.path), sys.argv.pop(1)]; "
    "import _locuskit; _locuskit.main()"
)


class CommandError(RuntimeError):
    """The command rejected its input. The message names the cause, and the file and line."""


def _format_argument(value: Any) -> str:
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _format_options(options: Mapping[str, Any]) -> Iterable[str]:
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield f"{flag}={','.join(f'{key}={item}' for key, item in value.items())}"
        elif isinstance(value, Iterable) and not isinstance(value, str | os.PathLike):
            items = [f"{flag}={_format_argument(item)}" for item in value]
            # Leaving the flag out would turn "none of the loci" into "all of them".
            if not items:
                raise ValueError(f"{name} is empty")
            yield from items
        elif value is not None and value is not False:
            yield f"{flag}={_format_argument(value)}"


def run_command(arguments: Iterable[Any], options: Mapping[str, Any]) -> str:
    """What the command prints. Its notes become warnings, from the caller's caller."""
    package_root = Path(_locuskit.__file__).parent.parent
    start = [sys.executable, "-S", "-c", _CHILD_SCRIPT, str(package_root)]
    process = subprocess.run(
        [*start, *map(_format_argument, arguments), *_format_options(options)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if process.returncode != 0:
        error_message = process.stderr.strip().removeprefix("error: ")
        raise CommandError(error_message or f"the command ended with status {process.returncode}")
    messages = [line for line in process.stderr.splitlines() if line.startswith("note: ")]
    issue_warnings((message.removeprefix("note: ") for message in messages), depth=2)
    return process.stdout


def command(*arguments: StrPath, **options: Any) -> str:
    """Run any step of the `locuskit` command, and return what it prints.

    Keywords are its options: `min_pip=0.01` is `--min-pip 0.01`, True is a bare flag, a list
    repeats the option, and a dictionary is `name=column,…`.

        command("coloc", "eqtls.tsv.gz", "gwas.tsv.gz", sdy=1, out="coloc")
        load("coloc").genes
    """
    return run_command(arguments, options)
