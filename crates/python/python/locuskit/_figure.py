"""Figures."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ._command import StrPath


@dataclass(frozen=True)
class Figure:
    """An SVG figure. A notebook shows it.

    Attributes:
        svg: The text of its file.
    """

    svg: str = field(repr=False)

    def save(self, path: StrPath) -> None:
        """Write the figure to a file whose name ends in `.svg`."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError("figures are SVG; give a name that ends in .svg")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg
