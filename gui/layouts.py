"""Rows and columns of widgets, each made in one call."""

from typing import TypeVar

from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QVBoxLayout, QWidget

Box = TypeVar("Box", bound=QBoxLayout)
Part = QWidget | QLayout | int | None  # A number is a gap in pixels, and None takes the spare room.
Margins = tuple[int, int, int, int]  # left, top, right and bottom
FLUSH: Margins = 0, 0, 0, 0


def row_of(
    *parts: Part, on: QWidget | None = None, grows: Part = None, margins: Margins | None = None, gap: int = -1
) -> QHBoxLayout:
    """Set parts side by side, `on` a widget if one is given. The part that `grows` takes the spare room."""
    return _filled(QHBoxLayout(on) if on else QHBoxLayout(), parts, grows, margins, gap)


def column_of(
    *parts: Part, on: QWidget | None = None, grows: Part = None, margins: Margins | None = None, gap: int = -1
) -> QVBoxLayout:
    """Set parts one under another, as `row_of` does side by side."""
    return _filled(QVBoxLayout(on) if on else QVBoxLayout(), parts, grows, margins, gap)


def _filled(box: Box, parts: tuple[Part, ...], grows: Part, margins: Margins | None, gap: int) -> Box:
    box.setSpacing(gap)  # With −1, Qt chooses.
    if margins:
        box.setContentsMargins(*margins)
    for part in parts:
        if isinstance(part, QWidget):
            box.addWidget(part, part is grows)
        elif isinstance(part, QLayout):
            box.addLayout(part, part is grows)
        elif part is None:
            box.addStretch()
        else:
            box.addSpacing(part)
    return box
