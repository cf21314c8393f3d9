"""The title of a panel, or the question of a lab."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from estlab.gui.theme import Theme, static_text, tooltip

_TYPE_SCALES = (1.0, 0.9, 0.8)  # The first at which the title fits is used.
_GAP_PX = 8


class Title(QWidget):
    """One line, so that plots in a row stay level. The subtitle is the first to go when room is short."""

    def __init__(self, theme: Theme, may_be_cut: bool = True) -> None:
        """A title that does not fit ends in an ellipsis if it `may_be_cut`, and is otherwise left out."""
        super().__init__()
        self._theme = theme
        self._may_be_cut = may_be_cut
        self._title = ""
        self._subtitle = ""

    def show_text(self, title: str, subtitle: str) -> None:
        self.setMinimumHeight(QFontMetrics(self._theme.font()).height() + 6)
        if (title, subtitle) != (self._title, self._subtitle):
            self._title = title
            self._subtitle = subtitle
            self.setToolTip(tooltip(title, subtitle))
            self.update()

    def fitted(self) -> tuple[str, QFont]:
        """Give the title and its font as they fit the width: in smaller type first, and only then cut."""
        for scale in _TYPE_SCALES:
            font = self._theme.font(scale, bold=True)
            if static_text(self._title, font).size().width() <= self.width():
                return self._title, font
        if not self._may_be_cut:
            return "", font
        return QFontMetrics(font).elidedText(self._title, Qt.TextElideMode.ElideRight, self.width()), font

    def paintEvent(self, event: QPaintEvent) -> None:
        title, title_font = self.fitted()
        subtitle_font = self._theme.font(0.92)
        subtitle_left = static_text(title, title_font).size().width() + _GAP_PX
        subtitle_right = subtitle_left + static_text(self._subtitle, subtitle_font).size().width()
        with QPainter(self) as painter:
            self._write(painter, title, title_font, self._theme.colours.text, left=0)
            if subtitle_right <= self.width():
                self._write(painter, self._subtitle, subtitle_font, self._theme.colours.muted, subtitle_left)

    def _write(self, painter: QPainter, text: str, font: QFont, colour: str, left: float) -> None:
        baseline = (self.height() + QFontMetrics(self._theme.font()).capHeight()) / 2
        painter.setFont(font)
        painter.setPen(QColor(colour))
        top = baseline - painter.fontMetrics().ascent()
        painter.drawStaticText(QPointF(left, top), static_text(text, font))
