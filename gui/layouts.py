"""Rows and columns of widgets, each made in one call, and a row that wraps."""

from collections.abc import Sequence
from typing import TypeVar

from PySide6.QtCore import QEvent, QRect, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QSizePolicy, QVBoxLayout, QWidget

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QLayout | int | None  # A number is a gap in pixels, and None takes the spare room.
Margins = tuple[int, int, int, int]  # Their order is left, top, right and bottom.
FLUSH: Margins = 0, 0, 0, 0

_USUAL_GAP = -1  # Qt chooses.


def row_of(
    *parts: Part,
    on: QWidget | None = None,
    grows: Part = None,
    margins: Margins | None = None,
    gap: int = _USUAL_GAP,
) -> QHBoxLayout:
    """Set parts side by side, `on` a widget if one is given. The part that `grows` takes the spare room."""
    return _filled(QHBoxLayout(on) if on else QHBoxLayout(), parts, grows, margins, gap)


def column_of(
    *parts: Part,
    on: QWidget | None = None,
    grows: Part = None,
    margins: Margins | None = None,
    gap: int = _USUAL_GAP,
) -> QVBoxLayout:
    """Set parts one under another, as `row_of` does side by side."""
    return _filled(QVBoxLayout(on) if on else QVBoxLayout(), parts, grows, margins, gap)


def _filled(box: Box, parts: tuple[Part, ...], grows: Part, margins: Margins | None, gap: int) -> Box:
    box.setSpacing(gap)
    if margins:
        box.setContentsMargins(*margins)
    for part in parts:
        stretch = 1 if part is grows else 0
        if isinstance(part, QWidget):
            box.addWidget(part, stretch)
        elif isinstance(part, QLayout):
            box.addLayout(part, stretch)
        elif part is None:
            box.addStretch()
        else:
            box.addSpacing(part)
    return box


class WrappingRow(QWidget):
    """Sets widgets side by side like words, and starts another line when the width runs out.

    The layout around it asks for its height at a given width. It never sets its own height, which would
    start that layout again from inside itself.
    """

    def __init__(self, gap: int) -> None:
        super().__init__()
        self._gap = gap
        self._widgets: list[QWidget] = []
        self._sizes: list[QSize] = []
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def show_widgets(self, widgets: Sequence[QWidget]) -> None:
        """Show these widgets, and delete any others that it had."""
        for gone in set(self._widgets).difference(widgets):
            gone.hide()
            gone.deleteLater()
        for widget in widgets:
            if widget not in self._widgets:
                widget.setParent(self)
                widget.show()
        self._widgets = list(widgets)
        self._measure()

    def sizeHint(self) -> QSize:
        """Give the size of one line that holds them all."""
        width = sum(size.width() + self._gap for size in self._sizes)
        return QSize(width, self.heightForWidth(width))

    def heightForWidth(self, width: int) -> int:
        return max((place.y() + place.height() for place in self._places(width)), default=0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_widgets()

    def event(self, event: QEvent) -> bool:
        # A widget that wants another size asks for a layout, but only while it is in sight.
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self._measure()
        return super().event(event)

    def _measure(self) -> None:
        sizes = [widget.sizeHint() for widget in self._widgets]
        if sizes != self._sizes:
            self._sizes = sizes
            self.updateGeometry()
        self._place_widgets()

    def _place_widgets(self) -> None:
        for widget, place in zip(self._widgets, self._places(self.width()), strict=False):
            widget.setGeometry(place)

    def _places(self, width: int) -> list[QRect]:
        places = []
        left = 0
        top = 0
        for size in self._sizes:
            if left > 0 and left + size.width() > width:
                left = 0
                top += size.height()
            places.append(QRect(left, top, min(size.width(), width), size.height()))
            left += size.width() + self._gap
        return places
