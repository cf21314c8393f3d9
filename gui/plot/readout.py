"""The label that shows the values under the mouse, placed where it covers the least."""

import math

import numpy as np
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtWidgets import QLabel, QWidget

from estlab.engine.core import Array

# These are in pixels.
_CLEAR_OF_MOUSE = 24
_CLEAR_OF_DATA = 4
_INSET = 8

_AXIS_LINES = 3  # An axis takes about this many lines of text, which the label keeps off.


class Readout:
    """The label belongs to the window, so that it can lie outside the plot."""

    def __init__(self, plot: QWidget) -> None:
        self._plot = plot
        self._label: QLabel | None = None

    def show(self, html: str, mouse: QPoint, data: Array) -> None:
        """`data` (n, 2) holds the pixels of the plot that should stay in sight."""
        window = self._plot.window()
        if self._label is None:
            self._label = QLabel(window, textFormat=Qt.TextFormat.RichText)
            self._label.setObjectName("readout")
            self._label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._label.setText(html)
        self._label.adjustSize()

        in_plot = (data >= 0).all(axis=1) & (data <= self._plot.size().toTuple()).all(axis=1)
        places = self._places(self._label.size(), mouse)
        best = min(places, key=lambda place: self._cost(place, mouse, data[in_plot]))
        self._label.move(self._plot.mapTo(window, best.topLeft()))
        self._label.show()

    def hide(self) -> None:
        if self._label is not None:
            self._label.hide()
            self._label.deleteLater()
            self._label = None

    def _axis_thickness(self) -> int:
        return _AXIS_LINES * self._plot.fontMetrics().height()

    def _places(self, size: QSize, mouse: QPoint) -> list[QRect]:
        """List the places to try, the best first: the plot's corners, and then outside each of its sides."""
        plot = self._plot
        left = self._axis_thickness() + _INSET
        right = plot.width() - size.width() - _INSET
        bottom = plot.height() - size.height() - self._axis_thickness()
        corners = [(right, _INSET), (right, bottom), (left, _INSET), (left, bottom)]
        centred = mouse.x() - size.width() // 2
        outside = [(centred, plot.height()), (centred, -size.height()), (plot.width(), 0), (-size.width(), 0)]

        window = QRect(plot.mapFrom(plot.window(), QPoint()), plot.window().size())
        places = []
        for x, y in (*corners, *outside):
            x = max(min(x, window.right() - size.width()), window.left())
            y = max(min(y, window.bottom() - size.height()), window.top())
            places.append(QRect(QPoint(x, y), size))
        return places

    def _cost(self, place: QRect, mouse: QPoint, data: Array) -> float:
        """Count the data that the label would cover. It must not cover the upright line at the mouse."""
        axis_top = self._plot.height() - self._axis_thickness() / 2
        is_level_with_plot = place.bottom() >= 0 and place.top() < axis_top
        is_at_mouse = place.left() - _CLEAR_OF_MOUSE < mouse.x() <= place.right() + _CLEAR_OF_MOUSE
        if is_level_with_plot and is_at_mouse:
            return math.inf
        half_size = np.array([place.width(), place.height()]) / 2
        middle = np.array([place.x(), place.y()]) + half_size
        covered = (np.abs(data - middle) < half_size + _CLEAR_OF_DATA).all(axis=1)
        return float(covered.sum())
