"""Paints what a plot has besides its marks: the grid, the rules and their tags, the colour bar and so on."""

from collections.abc import Sequence

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from estlab.engine.core.charts import Image, Panel, Points, VerticalRule
from estlab.gui.plot.area import Area
from estlab.gui.plot.colours import colour_bar
from estlab.gui.plot.images import draw_image
from estlab.gui.theme import PLOT_TYPE, Theme, static_text

_TAG_PADDING = 6  # A tag has so many pixels on each side of its text.
_BAR_SHARE = 0.65  # The rest of its gap keeps the colour bar apart from the plot.
_SMALLEST_NAME = 0.65  # The name of a narrow matrix shrinks down to this share of the usual type.


class Guides:
    """It serves one painting of one plot."""

    def __init__(self, painter: QPainter, theme: Theme, area: Area, panel: Panel) -> None:
        self._painter = painter
        self._theme = theme
        self._area = area
        self._panel = panel
        self._inside = area.in_pixels()

    def paint_grid(self, positions_across: Sequence[float], positions_up: Sequence[float]) -> None:
        inside = self._inside
        (left, right), (bottom, top) = self._area.ranges
        xs = [inside.left() + inside.width() * (x - left) / (right - left) for x in positions_across]
        ys = [inside.top() + inside.height() * (top - y) / (top - bottom) for y in positions_up]
        self._painter.setPen(QPen(QColor(self._theme.colours.grid), 1))
        self._painter.drawLines([QLineF(x, inside.top(), x, inside.bottom()) for x in xs])
        self._painter.drawLines([QLineF(inside.left(), y, inside.right(), y) for y in ys])

    def paint_rules(self) -> None:
        """A rule that can be dragged is solid, and any other is dotted."""
        for rule in self._area.rules_in_sight(self._panel):
            x = self._area.pixel_across(self._panel, rule.x)
            style = Qt.PenStyle.SolidLine if rule.setting else Qt.PenStyle.DotLine
            self._painter.setPen(QPen(QColor(self._theme.colours.muted), self._theme.line_width / 2, style))
            self._painter.drawLine(QLineF(x, self._inside.top() - 4, x, self._inside.bottom()))

    def paint_tags(self, plot_width: int) -> None:
        """Name each rule above the area, where that covers nothing. Those that can be dragged go first."""
        named = [rule for rule in self._area.rules_in_sight(self._panel) if rule.name]
        taken: list[QRectF] = []
        for rule in sorted(named, key=lambda rule: rule.setting is None):
            place = self._tag_place(rule, plot_width, taken)
            taken.append(place)
            self._paint_tag(rule, place)

    def paint_reading_line(self, position: float) -> None:
        """Mark the position on the x axis that the read-out belongs to."""
        x = self._area.pixel_at(position).x()
        self._painter.setPen(QPen(QColor(self._theme.colours.muted), 1, Qt.PenStyle.DashLine))
        self._painter.drawLine(QLineF(x, self._inside.top(), x, self._inside.bottom()))

    def paint_hint(self, hint: str) -> None:
        """Write in the upper half of the area, since a lone level runs through its middle."""
        upper_half = self._inside.adjusted(0, 0, 0, -self._inside.height() / 2)
        self._painter.setFont(self._theme.plot_font())
        self._painter.setPen(QColor(self._theme.colours.muted))
        self._painter.drawText(upper_half, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, hint)

    def paint_name(self, image: Image) -> None:
        """Write a matrix's name under it."""
        _, columns = image.values.shape
        left = self._area.pixel_across(self._panel, image.left)
        right = self._area.pixel_across(self._panel, image.left + columns)
        usual_width = static_text(image.name, self._theme.plot_font()).size().width()
        scale = min(max((right - left) / usual_width, _SMALLEST_NAME), 1)
        font = self._theme.font(PLOT_TYPE * scale)
        text = static_text(image.name, font)
        self._painter.setFont(font)
        self._painter.setPen(QColor(self._theme.colours.text))
        corner = QPointF((left + right - text.size().width()) / 2, self._inside.bottom() + 2)
        self._painter.drawStaticText(corner, text)

    def paint_colour_bar(self) -> None:
        """Fill the gap of one line's height between the area and the right axis, which is the bar's scale."""
        line = self._theme.line_height()
        width = _BAR_SHARE * line
        bar = QRectF(self._inside.right() + line - width, self._inside.top(), width, self._inside.height())
        draw_image(self._painter, self._theme, bar, colour_bar(self._theme, self._panel), smooth=False)

    def paint_ring(self, points: Points, number: int) -> None:
        """Ring one point. The ring has a rim of the ground's colour, so that it shows in a crowd."""
        spot = self._area.pixel_at(points.x[number], points.y[number])
        if not self._inside.contains(spot):
            return
        width = self._theme.line_width
        colours = self._theme.colours
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        for colour, thickness in ((colours.card, 2.4 * width), (colours.text, 1.2 * width)):
            self._painter.setPen(QPen(QColor(colour), thickness))
            self._painter.drawEllipse(spot, 4 * width, 4 * width)

    def _tag_place(self, rule: VerticalRule, plot_width: int, taken: Sequence[QRectF]) -> QRectF:
        """Centre the tag on its rule, and then move it off the places that are taken."""
        width = static_text(rule.name, self._theme.plot_font()).size().width() + 2 * _TAG_PADDING
        height = self._theme.line_height() + 2
        centred = self._area.pixel_across(self._panel, rule.x) - width / 2
        left = min(max(centred, 0), plot_width - width - 1)
        place = QRectF(left, self._inside.top() - height - 2, width, height)
        for other in taken:
            if not place.intersects(other):
                continue
            if place.center().x() > other.center().x():
                place.moveLeft(other.right())
            else:
                place.moveRight(other.left())
        return place

    def _paint_tag(self, rule: VerticalRule, place: QRectF) -> None:
        """The tag of a rule that can be dragged is filled, as its handle."""
        painter = self._painter
        colours = self._theme.colours
        if rule.setting:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.muted))
            painter.drawRoundedRect(place, place.height() / 2, place.height() / 2)
        font = self._theme.plot_font()
        painter.setFont(font)
        painter.setPen(QColor(colours.card if rule.setting else colours.muted))
        painter.drawStaticText(place.topLeft() + QPointF(_TAG_PADDING, 1), static_text(rule.name, font))
