"""The area between a plot's axes: which ranges it shows, and where things lie in it.

A *value* is a number of the data. Its *position* on an axis is the value itself, or its logarithm on a
log axis. A *pixel* is measured from the top left corner of the plot's widget.
"""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Signal

from estlab.engine.core import Array
from estlab.engine.core.charts import Line, Panel, Points, Span, VerticalRule

Ranges = tuple[Span, Span]  # They span the positions in sight, across and then up.

# The zoom stops at these multiples of the range that shows everything.
_NARROWEST = 0.001
_WIDEST = 8
# The y range stays while each end has a spare share between these, so the axes are still as a run settles.
_LEAST_SPARE = -0.03
_MOST_SPARE = 0.12

_SAMPLES_OF_A_CURVE = 100
_POINT_REACH = 16  # The mouse finds a point from this many pixels away.


class Area(pg.ViewBox):
    """It follows the data's ranges until the user zooms."""

    ranges_changed = Signal()
    zoom_changed = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.is_zoomed = False
        self.whole: Ranges = (0, 1), (0, 1)  # These ranges show everything.
        self.disableAutoRange()
        self.sigRangeChangedManually.connect(self._note_zoom)

    @property
    def ranges(self) -> Ranges:
        (left, right), (bottom, top) = self.viewRange()
        return (left, right), (bottom, top)

    def follow(self, exactly: bool) -> None:
        """Show the whole ranges unless the user has zoomed. Unless `exactly`, a near y range stays."""
        if self.is_zoomed:
            return
        x, (bottom, top) = self.whole
        old_x, (old_bottom, old_top) = self.ranges
        height = 0.0 if exactly else top - bottom
        spares = bottom - old_bottom, old_top - top
        is_near = all(_LEAST_SPARE * height <= spare <= _MOST_SPARE * height for spare in spares)
        if x != old_x or not is_near:
            self._show(self.whole)

    def zoom_to(self, ranges: Ranges) -> None:
        self._show(ranges)
        self._note_zoom()

    def reset_zoom(self) -> None:
        self._show(self.whole)
        if self.is_zoomed:
            self.is_zoomed = False
            self.zoom_changed.emit()

    def scaleBy(self, s: Any = None, center: Any = None, x: Any = None, y: Any = None) -> None:
        """Scale the ranges about `center`, no further than the zoom's limits.

        pyqtgraph's own limits hold the size of a range but still move it, which slides the curves away.
        """
        factors = (x, y) if s is None else s
        x, y = map(_limited_factor, factors, self.ranges, self.whole)
        super().scaleBy(x=x, y=y, center=center)

    def in_pixels(self) -> QRectF:
        return self.mapRectToScene(self.rect())

    def pixel_at(self, x: float, y: float = 0.0) -> QPointF:
        """Give the pixel of a position."""
        return self.mapViewToScene(QPointF(x, y))

    def position_at(self, pixel: QPointF) -> tuple[float, float]:
        """Give the position of a pixel. One outside the area counts as on its edge."""
        position = self.mapSceneToView(pixel)
        across, up = self.ranges
        return float(np.clip(position.x(), *across)), float(np.clip(position.y(), *up))

    def pixel_across(self, panel: Panel, x: float) -> float:
        """Give the x pixel of a value on the panel's x axis."""
        return self.pixel_at(float(panel.x.place(np.array(float(x))))).x()

    def rules_in_sight(self, panel: Panel) -> list[VerticalRule]:
        area = self.in_pixels()
        rules = (mark for mark in panel.marks if isinstance(mark, VerticalRule))
        return [rule for rule in rules if area.left() <= self.pixel_across(panel, rule.x) <= area.right()]

    def point_near(self, points: Points, pixel: QPointF) -> int | None:
        """Give the number of the point nearest to a pixel, if one is within the mouse's reach."""
        if not len(points.x):
            return None
        position = self.mapSceneToView(pixel)
        pixel_width, pixel_height = self.viewPixelSize()
        across = (points.x - position.x()) / pixel_width
        up = (points.y - position.y()) / pixel_height
        distances = np.hypot(across, up)
        return int(distances.argmin()) if distances.min() <= _POINT_REACH else None

    def data_pixels(self, panel: Panel) -> Array:
        """Give pixels (n, 2) along every curve and at every point."""
        to_pixels = self.childGroup.sceneTransform()
        found = [np.empty((0, 2))]
        for mark in panel.marks:
            if isinstance(mark, Line | Points) and len(mark.x):
                numbers = np.arange(len(mark.x))
                is_curve = isinstance(mark, Line)
                along = np.linspace(0, numbers[-1], _SAMPLES_OF_A_CURVE) if is_curve else numbers
                x = np.interp(along, numbers, panel.x.place(mark.x)) * to_pixels.m11() + to_pixels.dx()
                y = np.interp(along, numbers, panel.y.place(mark.y)) * to_pixels.m22() + to_pixels.dy()
                found.append(np.column_stack([x, y]))
        return np.vstack(found)

    def _show(self, ranges: Ranges) -> None:
        x, y = ranges
        self.setRange(xRange=x, yRange=y, padding=0)
        self.updateMatrix()  # pyqtgraph would do this while it paints, and so ask for a second painting.
        self.ranges_changed.emit()

    def _note_zoom(self) -> None:
        self.is_zoomed = any(self.mouseEnabled())  # A drag on a table zooms nothing.
        self.ranges_changed.emit()
        self.zoom_changed.emit()


def _limited_factor(factor: float | None, shown: Span, whole: Span) -> float | None:
    """Cut down a factor that would scale the `shown` range past a limit, or further past one."""
    if factor is None:
        return None
    shown_low, shown_high = shown
    whole_low, whole_high = whole
    to_whole = (whole_high - whole_low) / (shown_high - shown_low)
    least = min(_NARROWEST * to_whole, 1.0)
    most = max(_WIDEST * to_whole, 1.0)
    return min(max(factor, least), most)
