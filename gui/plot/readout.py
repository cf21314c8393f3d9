"""The values under the mouse, as a small table."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtWidgets import QLabel, QWidget

from estlab.engine.core.charts import Heat, Image, Line, Panel, short
from estlab.gui.theme import Theme, rich

_MOST_ROWS = 14
_CLEAR = 24  # pixels on each side of the mouse


class Readout:
    """A label that covers nothing that it reads. It belongs to the window, so it can lie outside the plot."""

    def __init__(self, plot: QWidget) -> None:
        self._plot = plot
        self._label: QLabel | None = None

    def show(self, html: str, mouse: QPoint | None, data: Callable[[], NDArray[Any]]) -> None:
        """`data` gives the pixels of the plot that should stay in sight."""
        if not html or mouse is None:
            if self._label is not None:
                self._label.hide()
                self._label.deleteLater()
            self._label = None
            return
        window = self._plot.window()
        if self._label is None:
            self._label = QLabel(window, textFormat=Qt.TextFormat.RichText)
            self._label.setObjectName("readout")
            self._label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        label = self._label
        label.setText(html)
        label.adjustSize()
        label.move(self._plot.mapTo(window, self._clearest(label.size(), mouse, data())))
        label.show()

    def _clearest(self, size: QSize, mouse: QPoint, data: NDArray[Any]) -> QPoint:
        """Try each corner of the plot, and then each side of it from without."""
        plot, window, (wide, high) = self._plot, self._plot.window(), (size.width(), size.height())
        room, margin = QRect(plot.mapFrom(window, QPoint()), window.size()), 3 * plot.fontMetrics().height()
        right, bottom, middle = plot.width(), plot.height(), mouse.x() - wide // 2
        corners = product((right - wide - 8, margin + 8), (8, bottom - high - margin))
        sides = (middle, bottom), (middle, -high), (right, 0), (-wide, 0)
        places = [
            (max(min(x, room.right() - wide), room.left()), max(min(y, room.bottom() - high), room.top()))
            for x, y in (*corners, *sides)
        ]
        data = data[(data >= 0).all(axis=1) & (data <= (right, bottom)).all(axis=1)]

        def cost(place: tuple[int, int]) -> float:
            x, y = place
            in_plot = y + high > 0 and y < bottom - margin / 2
            on_cursor = in_plot and x - _CLEAR < mouse.x() < x + wide + _CLEAR
            covered = (np.abs(data - (x + wide / 2, y + high / 2)) < (wide / 2 + 4, high / 2 + 4)).all(axis=1)
            return math.inf if on_cursor else float(covered.sum())

        return QPoint(*min(places, key=cost))


def _named_lines(panel: Panel) -> list[Line]:
    return [mark for mark in panel.marks if isinstance(mark, Line) and mark.name and len(mark.x)]


def stops(panel: Panel) -> NDArray[Any]:
    """The x of the points that were measured, and not those of a formula's dense curve."""
    lines = _named_lines(panel)
    return np.unique(
        np.concatenate([[], *(line.x for line in [m for m in lines if m.style.marker] or lines)])
    )


def read_out(panel: Panel, theme: Theme, x: float, y: float) -> tuple[float | None, str]:
    """For a position in the plot: the position that the values belong to, if any, and HTML."""
    for image in panel.marks:
        if isinstance(image, Image):
            rows, columns = image.values.shape
            row, column = math.floor(rows - y), math.floor(x - image.left)
            if 0 <= row < rows and 0 <= column < columns:
                name = f"{image.name}, row {row + 1}, column {column + 1}"
                return None, rich(f"{name}: {short(image.values[row, column], 4)}")
        elif isinstance(image, Heat):
            cell = tuple(
                np.abs(middles - at).argmin() for middles, at in zip(image.middles(), (x, y), strict=True)
            )
            inside = all(low <= at <= high for (low, high), at in zip(image.box, (x, y), strict=True))
            value = short(image.values[cell]) if np.isfinite(image.values[cell]) else "no samples here"
            place = f"{short(panel.x.value_at(x))}, {short(panel.y.value_at(y))}"
            return None, rich(f"{image.name} at ({place}): {value}") if inside else ""

    lines, points = _named_lines(panel), stops(panel)
    if not lines:
        return None, ""
    at = points[np.abs(panel.x.place(points) - x).argmin()]
    found = [(line, int(i)) for line in lines for i in np.flatnonzero((line.x == at) & np.isfinite(line.y))]
    found.sort(key=lambda pair: -pair[0].y[pair[1]])
    table = "".join(_row(theme, line, index) for line, index in found[:_MOST_ROWS])
    heading = rich(f"{panel.x.label}: {short(at, 4)}")
    return float(panel.x.place(at)), f"<b>{heading}</b><table cellspacing=2>{table}</table>"


def _row(theme: Theme, line: Line, index: int) -> str:
    spread = ""
    if line.low is not None and line.high is not None and line.high[index] > line.low[index]:
        kind = "range" if line.reference else "95%" if line.style.joined else "quartiles"
        spread = f"{kind}: {short(line.low[index], 4)} to {short(line.high[index], 4)}".replace("inf", "∞")
    return (
        f'<tr><td style="color: {theme.ink(line.style.colour).name()}">●</td><td>{rich(line.name)}</td>'
        f"<td align=right>&nbsp;<b>{short(line.y[index], 4)}</b></td>"
        f'<td style="color: {theme.colours.muted}">&nbsp;{spread}</td></tr>'
    )
