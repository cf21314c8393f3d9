"""Paints what is happening now: the row of phases, a sentence, and its equations."""

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter

from estlab.engine.core.charts import Story
from estlab.engine.core.places import WIDE_STORY
from estlab.gui.theme import Theme, static_text

_TYPE_SCALES = (1.0, 0.93, 0.87, 0.8, 0.7, 0.6)  # The first at which the words fit is used.
_SENTENCE_SHARE = 0.56  # Equations that stand beside the sentence get the rest of the width.
_GAP_PX = 2

# These are in heights of a line.
_PHASES_WIDTH = 22
_PHASES_HEIGHT = 1.2
_SENTENCE_TOP = 1.45


class _Paragraph(NamedTuple):
    text: str
    colour: str


class _Column(NamedTuple):
    paragraphs: list[_Paragraph]
    room: QRectF


def story_height(theme: Theme, story: Story, width: float) -> float:
    """Give the height in pixels that the story needs at this width, in full-sized type."""
    columns = _columns(theme, story, QRectF(0, 0, width, 0))
    return max(column.room.top() + _height(column, theme.font()) for column in columns)


def paint_story(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    line = theme.line_height()
    columns = _columns(theme, story, room)
    phases_width = min(columns[0].room.width(), _PHASES_WIDTH * line)
    _paint_phases(painter, theme, story, QRectF(room.left(), room.top(), phases_width, _PHASES_HEIGHT * line))
    for column in columns:
        _paint_column(painter, theme, column)


def _columns(theme: Theme, story: Story, room: QRectF) -> list[_Column]:
    """Put the sentence under the phases, and the equations beside it if there is room, or else below."""
    line = theme.line_height()
    room = room.adjusted(0, 0, -4, 0)
    sentence = [_Paragraph(story.name, theme.colours.text)]
    equations = [_Paragraph(equation, theme.colours.accent) for equation in story.equations]
    below_phases = room.adjusted(0, _SENTENCE_TOP * line if story.phases else 0, 0, 0)
    if room.width() < (WIDE_STORY - 1) * line:  # The card's margins take about one line.
        return [_Column(sentence + equations, below_phases)]
    split = _SENTENCE_SHARE * room.width()
    below_phases.setWidth(split - line)
    return [_Column(sentence, below_phases), _Column(equations, room.adjusted(split, 0, 0, 0))]


def _paint_phases(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    """Paint the names of the phases side by side, with the current one lit."""
    colours = theme.colours
    painter.setFont(theme.font(0.88))
    widths = [painter.fontMetrics().horizontalAdvance(phase) for phase in story.phases]
    padding = (room.width() - sum(widths)) / max(len(widths), 1)
    left = room.left()
    for phase, width in zip(story.phases, widths, strict=True):
        place = QRectF(left, room.top(), width + padding - _GAP_PX, room.height())
        is_current = phase == story.phase
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.accent if is_current else colours.window))
        painter.drawRoundedRect(place, 4, 4)
        painter.setPen(QColor(colours.card if is_current else colours.muted))
        painter.drawText(place, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, phase)
        left += width + padding


def _height(column: _Column, font: QFont) -> float:
    texts = (static_text(paragraph.text, font, column.room.width()) for paragraph in column.paragraphs)
    return sum(text.size().height() + _GAP_PX for text in texts) - _GAP_PX


def _paint_column(painter: QPainter, theme: Theme, column: _Column) -> None:
    """Paint its paragraphs one under another. The type shrinks only if they would not fit."""
    for scale in _TYPE_SCALES:
        font = theme.font(scale)
        if _height(column, font) <= column.room.height():
            break
    painter.setFont(font)
    top = column.room.top()
    for paragraph in column.paragraphs:
        text = static_text(paragraph.text, font, column.room.width())
        painter.setPen(QColor(paragraph.colour))
        painter.drawStaticText(QPointF(column.room.left(), top), text)
        top += text.size().height() + _GAP_PX
