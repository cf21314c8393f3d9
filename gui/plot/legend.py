"""A legend above the plots, where it covers no data.

A click on an entry hides or shows its curves. An entry with a formula has a button, ƒ, that opens it.
"""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from estlab.engine.core.charts import LegendEntry
from estlab.gui.controls import keep_keys
from estlab.gui.layouts import WrappingRow
from estlab.gui.plot.strokes import draw_curve, draw_markers
from estlab.gui.theme import Theme, static_text, tooltip

_HIDDEN_OPACITY = 0.35
_LONGEST_VALUE = " −00.0 dB"  # It always has room, so that entries do not jump as the digits change.
# The sample of an entry's style is this many line widths long.
_MARKER_SAMPLE = 5
_COMPACT_SAMPLE = 7
_CURVE_SAMPLE = 14


class FormulaButton(QAbstractButton):
    """A small ƒ in a frame. It is filled while its formula is open."""

    def __init__(self, theme: Theme, parent: QWidget) -> None:
        super().__init__(parent, checkable=True)
        self._theme = theme
        self.setToolTip("Show its formula (F2)")
        keep_keys(self)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = self._theme.colours
        font = self._theme.plot_font(bold=True)
        font.setItalic(True)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours.accent), 2 if self.hasFocus() else 1))
            painter.setBrush(QColor(colours.accent if self.isChecked() else colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            painter.setFont(font)
            painter.setPen(QColor(colours.card if self.isChecked() else colours.accent))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, "ƒ")


class Chip(QAbstractButton):
    """One entry: a sample of its style, its label, its formula's button and its value.

    It is checked while its curves are in sight.
    """

    def __init__(self, theme: Theme, entry: LegendEntry, compact: bool) -> None:
        super().__init__(checkable=True, checked=True)
        self._theme = theme
        self._compact = compact
        self.entry = entry
        self.formula_button = FormulaButton(theme, self)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        keep_keys(self)
        self._describe()
        theme.controls_toggled.connect(self._show_formula_button)

    def show_entry(self, entry: LegendEntry, visible: bool) -> None:
        if entry != self.entry:
            self.entry = entry
            self._describe()
            self.update()
        self.setChecked(visible)
        self._place_formula_button()

    def sizeHint(self) -> QSize:
        width = self._value_left() + 4
        if self.entry.value:
            longest = f"median {_LONGEST_VALUE}" if self.entry.value.startswith("median") else _LONGEST_VALUE
            metrics = QFontMetrics(self._theme.plot_font(bold=True))
            width += max(metrics.horizontalAdvance(text) for text in (longest, f" {self.entry.value}"))
        padding = 3 if self._compact else 7
        return QSize(round(width), QFontMetrics(self._theme.plot_font()).height() + padding)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_formula_button()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus():
                painter.setPen(QColor(self._theme.colours.accent))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            scale = self._scale()
            painter.translate(0, (1 - scale) * self.height() / 2)
            painter.scale(scale, scale)
            painter.setOpacity(1.0 if self.isChecked() else _HIDDEN_OPACITY)
            self._paint_sample(painter)
            self._write(painter, self.entry.label, self._label_left(), bold=False)
            if self.entry.value and self.isChecked():  # A hidden curve's number would give it away.
                self._write(painter, f" {self.entry.value}", self._value_left(), bold=True)

    def _describe(self) -> None:
        """Give the entry its tooltip, its name for screen readers, and its button if it has a formula."""
        entry = self.entry
        about_value = "The number is its value at the current setting. " if entry.value else ""
        self.setToolTip(tooltip(entry.help, f"{about_value}Click to hide or show it."))
        self.setAccessibleName(entry.label)
        self.formula_button.setAccessibleName(f"Formula of {entry.label}")
        self._show_formula_button()

    def _show_formula_button(self) -> None:
        self.formula_button.setVisible(bool(self.entry.formula) and self._theme.shows_controls)

    def _scale(self) -> float:
        """Give the factor that shrinks the entry in a panel that is narrower than it."""
        return min(1.0, self.width() / self.sizeHint().width())

    def _sample_width(self) -> float:
        if not self.entry.style.joined:
            return _MARKER_SAMPLE * self._theme.line_width
        return (_COMPACT_SAMPLE if self._compact else _CURVE_SAMPLE) * self._theme.line_width

    def _label_left(self) -> float:
        return self._sample_width() + 8

    def _label_right(self) -> float:
        return self._label_left() + static_text(self.entry.label, self._theme.plot_font()).size().width()

    def _value_left(self) -> float:
        has_button = self.entry.formula and not self._theme.on_paper
        button_room = self._theme.line_height() + 4 if has_button else 0
        return self._label_right() + button_room

    def _place_formula_button(self) -> None:
        if self.entry.formula:
            scale = self._scale()
            side = scale * self._theme.line_height()
            place = QRectF(scale * (self._label_right() + 4), (self.height() - side) / 2, side, side)
            self.formula_button.setGeometry(place.toRect())

    def _paint_sample(self, painter: QPainter) -> None:
        ends = np.array([3, 3 + self._sample_width()])
        level = np.full(2, self.height() / 2)
        draw_curve(painter, self._theme, self.entry.style, ends, level)
        draw_markers(painter, self._theme, self.entry.style, ends.mean(keepdims=True), level[:1])

    def _write(self, painter: QPainter, text: str, left: float, bold: bool) -> None:
        font = self._theme.plot_font(bold)
        painter.setFont(font)
        painter.setPen(QColor(self._theme.colours.text))
        top = (self.height() - painter.fontMetrics().height()) / 2
        painter.drawStaticText(QPointF(left, top), static_text(text, font))


class Legend(WrappingRow):
    # Both carry the key of the entry.
    toggled = Signal(str)
    formula_toggled = Signal(str)

    def __init__(self, theme: Theme, compact: bool = False) -> None:
        """A `compact` legend is that of a single panel."""
        super().__init__(gap=0 if compact else 8)
        self._theme = theme
        self._compact = compact
        self.chips: dict[str, Chip] = {}

    def show_entries(self, entries: Sequence[LegendEntry], hidden: Collection[str]) -> None:
        self.chips = {entry.key: self.chips.get(entry.key) or self._new_chip(entry) for entry in entries}
        for entry in entries:
            self.chips[entry.key].show_entry(entry, visible=entry.key not in hidden)
        self.show_widgets(list(self.chips.values()))

    def mark_open_formula(self, key: str) -> None:
        for chip_key, chip in self.chips.items():
            chip.formula_button.setChecked(chip_key == key)

    def _new_chip(self, entry: LegendEntry) -> Chip:
        chip = Chip(self._theme, entry, self._compact)
        chip.clicked.connect(lambda: self.toggled.emit(entry.key))
        chip.formula_button.clicked.connect(lambda: self.formula_toggled.emit(entry.key))
        return chip
