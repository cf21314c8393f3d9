"""An axis with the engine's ticks, so that screen and export agree."""

from itertools import pairwise

import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics

from estlab.engine.core.charts import Axis
from estlab.engine.core.ticks import ticks
from estlab.gui.theme import Theme, rich


class TickAxis(pg.AxisItem):
    def __init__(self, side: str, theme: Theme) -> None:
        self._theme, self._axis = theme, Axis("")
        self._labels: dict[float, str] = {}
        super().__init__(side)
        self.enableAutoSIPrefix(False)

    @property
    def _titled(self) -> bool:
        return bool(self._axis.label) and not self._axis.quiet

    def show_axis(self, axis: Axis) -> None:
        self._axis, font, colours = axis, self._theme.font(0.95), self._theme.colours
        self.setPen(colours.border)
        self.setTextPen(colours.muted)
        self.setStyle(tickFont=font, tickLength=0, hideOverlappingLabels=40)  # pixels of overhang
        self.setLabel(rich(axis.label) if self._titled else None, color=colours.text)
        self.label.setFont(font)
        self.make_room(*self.range)

    def make_room(self, low: float, high: float) -> None:
        metrics = QFontMetrics(self._theme.font(0.95))
        title = metrics.height() + 2 if self._titled else 0
        if self.orientation == "bottom":
            self.setHeight(metrics.height() + title + 6)
        else:
            least = "−0.00" if self.orientation == "right" else "−0" if self._axis.quiet else "−00"
            labels = [least, *(label for _, label in ticks(self._axis, low, high, most=9))]
            self.setWidth(max(map(metrics.horizontalAdvance, labels)) + title + (10 if self._titled else 6))

    def marks(self) -> list[tuple[float, str]]:
        """Give as many ticks as fit without crowding."""
        metrics = QFontMetrics(self._theme.font(0.95))
        low, high = self.range
        if self.orientation != "bottom":
            return ticks(self._axis, low, high, min(9, int(self.height() / (1.7 * metrics.height()))))
        for most in range(10, 1, -1):
            found = ticks(self._axis, low, high, most)
            gaps = [(b[0] - a[0]) / (high - low) * self.width() for a, b in pairwise(found)]
            if not gaps or min(gaps) > max(metrics.horizontalAdvance(label + "0") for _, label in found):
                break
        return found

    def tickValues(self, *_: float) -> list[tuple[float, list[float]]]:
        self._labels = dict(self.marks())
        return [(1.0, list(self._labels))]

    def tickStrings(self, values: list[float], *_: float) -> list[str]:
        return [self._labels.get(value, "") for value in values]

    def positions(self) -> list[float]:
        return [position for position, _ in self.marks()]
