"""Finds what the mouse can press on a plot, and turns its moves into values."""

import math
from dataclasses import dataclass, field, replace

from PySide6.QtCore import QPointF, QRectF

from estlab.engine.core.charts import Flow, Panel, Points, Touch
from estlab.gui.plot.area import Area
from estlab.gui.plot.flow import opened_at
from estlab.gui.plot.gallery import Gallery, PlacedPicture
from estlab.gui.theme import Theme

# The mouse can take a rule from this many pixels away.
_RULE_REACH = 8
_TAG_REACH = 32  # It holds above the area, where the rule's tag is.


@dataclass(frozen=True)
class RuleDrag:
    """A rule that the mouse holds."""

    setting: str
    gesture: object = field(default_factory=object)


@dataclass(frozen=True)
class Stroke:
    """A handle that the mouse holds."""

    touch: Touch  # It is the newest piece of the stroke.
    picture_place: QRectF | None  # It is None on a plot with axes.
    gesture: object = field(default_factory=object)


@dataclass(frozen=True)
class Targets:
    """What lies under each pixel of a plot that shows `panel` and fills `room`."""

    theme: Theme
    area: Area
    panel: Panel
    room: QRectF

    def rule_at(self, pixel: QPointF) -> RuleDrag | None:
        """Give the drag that a press here would begin, if a rule with a setting is near."""
        reach = _TAG_REACH if pixel.y() < self.area.in_pixels().top() else _RULE_REACH
        for rule in self.area.rules_in_sight(self.panel):
            if rule.setting and abs(self.area.pixel_across(self.panel, rule.x) - pixel.x()) <= reach:
                return RuleDrag(rule.setting)
        return None

    def tab_at(self, pixel: QPointF) -> str:
        """Give the key of the tab that a click here would show, or ""."""
        for mark in self.panel.marks:
            if isinstance(mark, Flow):
                return opened_at(self.theme, mark, self.room, pixel)
        return ""

    def picture_at(self, pixel: QPointF) -> PlacedPicture | None:
        return Gallery(self.theme, self.panel, self.room).at(pixel) if self.panel.slots else None

    def stroke_at(self, pixel: QPointF) -> Stroke | None:
        """Give the stroke that a press here would begin, if a picture, a point or the panel has a handle."""
        if self.panel.slots:
            placed = self.picture_at(pixel)
            return self._stroke(placed.picture.handle, pixel, placed.place) if placed else None
        if not self.area.in_pixels().contains(pixel):
            return None
        for mark in reversed(self.panel.marks):  # The last is painted on top.
            if isinstance(mark, Points) and mark.handle:
                point = self.area.point_near(mark, pixel)
                if point is not None:
                    return self._stroke(mark.handle, pixel, point=point)
        return self._stroke(self.panel.handle, pixel)

    def wheel_touch(self, pixel: QPointF, notches: float) -> Touch | None:
        """Give the touch that the wheel makes here, if it is over a picture whose panel has a handle."""
        placed = self.picture_at(pixel)
        if placed is None or not self.panel.handle:
            return None
        here = self._touch_place(pixel, placed.place)
        return Touch(self.panel.handle, here, here, shifted=False, notches=notches)

    def continued(self, stroke: Stroke, pixel: QPointF, shifted: bool) -> Stroke:
        """Give the stroke with its next piece, from where it ended to this pixel."""
        here = self._touch_place(pixel, stroke.picture_place)
        return replace(stroke, touch=replace(stroke.touch, start=stroke.touch.end, end=here, shifted=shifted))

    def dragged_value(self, pixel: QPointF) -> float:
        """Give the x value of a rule that is dragged here, rounded to about what a pixel can tell."""
        position, _ = self.area.position_at(pixel)
        if self.panel.x.log:
            return self.panel.x.value_at(position)
        (left, right), _ = self.area.ranges
        decimals = 2 - math.floor(math.log10((right - left) / 2))  # This makes 200 to 2,000 steps.
        return round(position, decimals)

    def _stroke(
        self, handle: str, pixel: QPointF, picture_place: QRectF | None = None, point: int | None = None
    ) -> Stroke | None:
        if not handle:
            return None
        here = self._touch_place(pixel, picture_place)
        return Stroke(Touch(handle, here, here, shifted=False, point=point), picture_place)

    def _touch_place(self, pixel: QPointF, picture_place: QRectF | None) -> tuple[float, float]:
        """Give the values on the axes or, on a picture, the shares of its sides from the top left."""
        if picture_place is not None:
            offset = pixel - picture_place.topLeft()
            return offset.x() / picture_place.width(), offset.y() / picture_place.height()
        x, y = self.area.position_at(pixel)
        return self.panel.x.value_at(x), self.panel.y.value_at(y)
