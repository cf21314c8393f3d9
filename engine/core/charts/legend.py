"""An entry of the legend, which also makes the marks that it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts.marks import Line, Points, Span
from estlab.engine.core.charts.sheet import SheetRow
from estlab.engine.core.charts.style import Style


@dataclass(frozen=True)
class LegendEntry:
    """A name and a style. Hiding an entry hides every mark that has its key among its tags.

    The methods make marks with this entry's label and style. Their keyword arguments change the style.
    """

    key: str
    label: str
    style: Style
    help: str = ""
    value: str = ""  # It is shown after the label, such as "−0.3 dB".
    starts_hidden: bool = False
    formula: str = ""  # Markdown with $maths$: its equation, what the symbols mean, and what it is told.
    marks_setting: bool = False  # Its marks show where the settings are now, so a figure may leave them out.

    def line(self, x: Array, y: Array, name: str | None = None, **style: Any) -> Line:
        """Return a curve through these points."""
        if name is None:
            name = self.label
        return Line(name, (self.key,), replace(self.style, **style), x, y)

    def points(self, x: Array, y: Array, size: float = 0, name: str = "", **style: Any) -> Points:
        """Return small dots, or with a `size` the entry's marker at that multiple of its area."""
        sizes = np.full(len(x), float(size)) if size else None
        return Points(name or self.label, (self.key,), replace(self.style, **style), x, y, sizes)

    def level(self, x: Array | Span, value: float, name: str | None = None, **style: Any) -> Line:
        """Return a constant to judge the other curves by."""
        line = self.line(np.array(x, float), np.full(len(x), value), name, **style)
        return replace(line, reference=True)

    def histogram(self, values: Array, edges: Array, style: Style) -> Line:
        """Return the density of the finite values. Those beyond the edges keep their share of its area."""
        values = values[np.isfinite(values)]
        counts, _ = np.histogram(values, edges)
        heights = counts / (max(len(values), 1) * np.diff(edges))
        # The outline rises from 0, has two corners on each bar, and falls to 0 again.
        x = np.repeat(edges, 2)
        y = np.r_[0, np.repeat(heights, 2), 0]
        return Line(self.label, (self.key,), style, x, y, filled=True)

    def row(self, values: Iterable[float]) -> SheetRow:
        """Return a row of a sheet."""
        return SheetRow(self.label, self.style.colour, tuple(values), (self.key,))
