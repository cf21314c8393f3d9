"""A legend above the plots, where it covers no data. Clicking an entry hides or shows its curves."""

from collections.abc import Collection, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from estlab.engine.core.charts import LegendEntry
from estlab.gui.controls import keep_keys
from estlab.gui.plot.marks import draw_curve, draw_markers
from estlab.gui.theme import Theme, static_text, tooltip


class Chip(QAbstractButton):
    def __init__(self, theme: Theme, entry: LegendEntry, compact: bool, parent: QWidget) -> None:
        super().__init__(parent, checkable=True, checked=True)
        self._theme, self.entry, self._compact = theme, entry, compact
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        keep_keys(self)

    def show_entry(self, entry: LegendEntry, visible: bool) -> None:
        if entry != self.entry or not self.toolTip():
            self.entry = entry
            value = "The number is its value at the current setting." if entry.value else ""
            self.setToolTip(tooltip(entry.help, f"{value} Click to hide or show it."))
            self.setAccessibleName(entry.label)
            self.update()
        self.setChecked(visible)

    def _sample_width(self) -> float:
        return self._theme.line_width * (5 if not self.entry.style.joined else 7 if self._compact else 14)

    def sizeHint(self) -> QSize:
        font = self._theme.font(0.95)
        width = self._sample_width() + static_text(self.entry.label, font).size().width() + 12
        if self.entry.value:
            # Room for the longest number, so that entries do not jump as the digits change.
            longest = "median " * self.entry.value.startswith("median") + " −00.0 dB"
            metrics = QFontMetrics(self._theme.font(0.95, bold=True))
            width += max(map(metrics.horizontalAdvance, (longest, " " + self.entry.value)))
        return QSize(round(width), QFontMetrics(font).height() + (3 if self._compact else 7))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, middle, sample = self._theme, self.height() / 2, self._sample_width()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus():
                painter.setPen(QColor(theme.colours.accent))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4)
            scale = min(1.0, self.width() / self.sizeHint().width())  # in a panel narrower than the entry
            painter.translate(0, (1 - scale) * middle)
            painter.scale(scale, scale)
            painter.setOpacity(1.0 if self.isChecked() else 0.35)
            draw_curve(painter, theme, self.entry.style, np.array([3, 3 + sample]), np.full(2, middle))
            draw_markers(painter, theme, self.entry.style, np.array([3 + sample / 2]), np.array([middle]))
            painter.setPen(QColor(theme.colours.text))
            painter.setFont(theme.font(0.95))
            label = static_text(self.entry.label, painter.font())
            corner = QPointF(sample + 8, middle - painter.fontMetrics().height() / 2)
            painter.drawStaticText(corner, label)
            if self.entry.value and self.isChecked():  # a hidden curve's number would give it away
                painter.setFont(theme.font(0.95, bold=True))
                value = static_text(" " + self.entry.value, painter.font())
                painter.drawStaticText(corner + QPointF(label.size().width(), 0), value)


class Legend(QWidget):
    toggled = Signal(str)

    def __init__(self, theme: Theme, compact: bool = False) -> None:
        super().__init__()
        self._theme, self._compact = theme, compact
        self.chips: dict[str, Chip] = {}
        self.setFixedHeight(0)

    def show_entries(self, entries: Sequence[LegendEntry], hidden: Collection[str]) -> None:
        old, self.chips = self.chips, {}
        for entry in entries:
            chip = old.pop(entry.key, None)
            if chip is None:
                chip = Chip(self._theme, entry, self._compact, self)
                chip.clicked.connect(self._relay_click)
                chip.show()
            chip.show_entry(entry, entry.key not in hidden)
            self.chips[entry.key] = chip
        for chip in old.values():
            chip.hide()
            chip.deleteLater()
        self._flow()

    def _relay_click(self) -> None:
        chip = self.sender()
        assert isinstance(chip, Chip)
        self.toggled.emit(chip.entry.key)

    def _flow(self) -> None:
        left = top = height = 0
        for chip in self.chips.values():
            size = chip.sizeHint()
            if left and left + size.width() > self.width():
                left, top = 0, height
            chip.setGeometry(left, top, min(size.width(), self.width()), size.height())
            left, height = left + size.width() + (0 if self._compact else 8), top + size.height()
        self.setFixedHeight(height)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._flow()
