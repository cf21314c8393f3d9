"""Paints what is happening now: the row of phases, a sentence, and its equations."""

from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from estlab.engine.core.charts import Story
from estlab.engine.core.places import WIDE_STORY
from estlab.gui.theme import Theme, static_text

_SCALES = (1.0, 0.93, 0.87, 0.8, 0.7, 0.6)  # of the type, tried in turn
_SENTENCE_SHARE = 0.56  # of the width, if the equations stand beside the sentence
_GAP = 2  # pixels between paragraphs, and between phases

# These are in heights of a line.
_PHASES_WIDTH = 22
_PHASES_HEIGHT = 1.2
_SENTENCE_TOP = 1.45


class _Paragraph(NamedTuple):
    text: str
    colour: str


def paint_story(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    line = theme.line_height()
    room = room.adjusted(0, 0, -4, 0)
    is_wide = room.width() >= (WIDE_STORY - 1) * line  # The card's margins take about one line.
    width = _SENTENCE_SHARE * room.width() - line if is_wide else room.width()

    phases_place = QRectF(room.left(), room.top(), min(width, _PHASES_WIDTH * line), _PHASES_HEIGHT * line)
    _paint_phases(painter, theme, story, phases_place)

    sentence = [_Paragraph(story.name, theme.colours.text)]
    equations = [_Paragraph(equation, theme.colours.accent) for equation in story.equations]
    below_phases = room.adjusted(0, _SENTENCE_TOP * line if story.phases else 0, 0, 0)
    below_phases.setWidth(width)
    if is_wide:
        _paint_paragraphs(painter, theme, sentence, below_phases)
        _paint_paragraphs(painter, theme, equations, room.adjusted(width + line, 0, 0, 0))
    else:
        _paint_paragraphs(painter, theme, sentence + equations, below_phases)


def _paint_phases(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    """Paint the names of the phases side by side, with the current one lit."""
    colours = theme.colours
    painter.setFont(theme.font(0.88))
    widths = [painter.fontMetrics().horizontalAdvance(phase) for phase in story.phases]
    padding = (room.width() - sum(widths)) / max(len(widths), 1)
    left = room.left()
    for phase, width in zip(story.phases, widths, strict=True):
        place = QRectF(left, room.top(), width + padding - _GAP, room.height())
        is_current = phase == story.phase
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.accent if is_current else colours.window))
        painter.drawRoundedRect(place, 4, 4)
        painter.setPen(QColor(colours.card if is_current else colours.muted))
        painter.drawText(place, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, phase)
        left += width + padding


def _paint_paragraphs(painter: QPainter, theme: Theme, paragraphs: list[_Paragraph], room: QRectF) -> None:
    """Paint them one under another. The type shrinks only if they would not fit."""
    for scale in _SCALES:
        font = theme.font(scale)
        texts = [static_text(paragraph.text, font, room.width()) for paragraph in paragraphs]
        height = sum(text.size().height() + _GAP for text in texts) - _GAP
        if height <= room.height():
            break
    painter.setFont(font)
    top = room.top()
    for text, paragraph in zip(texts, paragraphs, strict=True):
        painter.setPen(QColor(paragraph.colour))
        painter.drawStaticText(QPointF(room.left(), top), text)
        top += text.size().height() + _GAP
