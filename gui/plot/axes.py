"""An axis with the engine's ticks, so that screen and export agree."""

from itertools import pairwise

import pyqtgraph as pg
from PySide6.QtGui import QFontMetrics

from estlab.engine.core.charts import Axis
from estlab.engine.core.ticks import ticks
from estlab.gui.theme import Theme, rich

_MOST_TICKS_UP = 9
_MOST_TICKS_ACROSS = 10
_LINES_PER_TICK = 1.7  # Each label of an upright axis needs this many lines of height.
_OVERHANG = 40  # A label may reach this many pixels past the end of the axis.


class TickAxis(pg.AxisItem):
    def __init__(self, side: str, theme: Theme) -> None:
        """`side` is "bottom", "left" or, for the colour bar, "right"."""
        self._theme = theme
        self._axis = Axis("")
        self._labels: dict[float, str] = {}
        super().__init__(side)
        self.enableAutoSIPrefix(False)

    @property
    def _has_title(self) -> bool:
        return bool(self._axis.label) and not self._axis.quiet

    def show_axis(self, axis: Axis) -> None:
        """Take this axis's title and scale, and the theme's colours and type."""
        self._axis = axis
        font = self._theme.plot_font()
        colours = self._theme.colours
        self.setPen(colours.border)
        self.setTextPen(colours.muted)
        self.setStyle(tickFont=font, tickLength=0, hideOverlappingLabels=_OVERHANG)
        self.setLabel(rich(axis.label) if self._has_title else None, color=colours.text)
        self.label.setFont(font)
        self.make_room(*self.range)

    def make_room(self, low: float, high: float) -> None:
        """Become just thick enough for the title, and for the labels of the ticks in this range."""
        metrics = QFontMetrics(self._theme.plot_font())
        title = metrics.height() + 2 if self._has_title else 0
        if self.orientation == "bottom":
            self.setHeight(metrics.height() + title + 6)
            return
        labels = [label for _, label in ticks(self._axis, low, high, _MOST_TICKS_UP)]
        widest = max(metrics.horizontalAdvance(label) for label in (self._usual_label(), *labels))
        gap = 10 if self._has_title else 6
        self.setWidth(widest + gap + title)

    def positions(self) -> list[float]:
        """Give the positions of the ticks, for the grid."""
        return [position for position, _ in self._ticks()]

    def tickValues(self, *_: float) -> list[tuple[float, list[float]]]:
        self._labels = dict(self._ticks())
        return [(1.0, list(self._labels))]

    def tickStrings(self, values: list[float], *_: float) -> list[str]:
        return [self._labels.get(value, "") for value in values]

    def _usual_label(self) -> str:
        """Give a label that always has room, so that the plot keeps its width as the numbers change."""
        if self.orientation == "right":
            return "−0.00"
        return "−0" if self._axis.quiet else "−00"

    def _ticks(self) -> list[tuple[float, str]]:
        """Give as many ticks as fit without crowding, each as its position and its label."""
        metrics = QFontMetrics(self._theme.plot_font())
        low, high = self.range
        if self.orientation != "bottom":
            room_for = int(self.height() / (_LINES_PER_TICK * metrics.height()))
            return ticks(self._axis, low, high, min(room_for, _MOST_TICKS_UP))

        pixels_per_unit = self.width() / (high - low)
        for most in range(_MOST_TICKS_ACROSS, 1, -1):
            found = ticks(self._axis, low, high, most)
            if len(found) < 2:
                break
            closest = min(right - left for (left, _), (right, _) in pairwise(found))
            widest = max(metrics.horizontalAdvance(label + "0") for _, label in found)  # "0" is the gap.
            if closest * pixels_per_unit > widest:
                break
        return found
