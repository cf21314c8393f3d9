"""Paints what is happening now: the row of phases, a sentence, and its equations."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from estlab.engine.core.charts import Story
from estlab.engine.core.places import WIDE_STORY
from estlab.gui.theme import Theme, static_text

_SCALES = (1.0, 0.93, 0.87, 0.8, 0.7, 0.6)


def paint_story(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    line = QFontMetricsF(theme.font(0.95)).height()
    room = room.adjusted(0, 0, -4, 0)
    wide = room.width() >= (WIDE_STORY - 1) * line
    width = 0.56 * room.width() - line if wide else room.width()
    _paint_phases(painter, theme, story, QRectF(room.left(), room.top(), min(width, 22 * line), 1.2 * line))
    below = QRectF(room.left(), room.top() + 1.45 * line, width, room.height() - 1.45 * line)
    sentence, equations = [(story.name, False)], [(equation, True) for equation in story.equations]
    if wide:
        _paint_paragraphs(painter, theme, sentence, below)
        _paint_paragraphs(painter, theme, equations, room.adjusted(width + line, 0, 0, 0))
    else:
        _paint_paragraphs(painter, theme, sentence + equations, below)


def _paint_phases(painter: QPainter, theme: Theme, story: Story, room: QRectF) -> None:
    painter.setFont(theme.font(0.88))
    widths = [painter.fontMetrics().horizontalAdvance(phase) for phase in story.phases]
    left, pad, colours = room.left(), (room.width() - sum(widths)) / max(len(widths), 1), theme.colours
    for phase, width in zip(story.phases, widths, strict=True):
        pill, current = QRectF(left, room.top(), width + pad - 2, room.height()), phase == story.phase
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.accent if current else colours.window))
        painter.drawRoundedRect(pill, 4, 4)
        painter.setPen(QColor(colours.card if current else colours.muted))
        painter.drawText(pill, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, phase)
        left += width + pad


def _paint_paragraphs(painter: QPainter, theme: Theme, parts: list[tuple[str, bool]], room: QRectF) -> None:
    """Each part is its text, and whether it is an equation. The type shrinks only if they would not fit."""
    for scale in _SCALES:
        font = theme.font(scale)
        texts = [static_text(words, font, room.width()) for words, _ in parts]
        if sum(text.size().height() + 2 for text in texts) <= room.height() + 2:
            break
    painter.setFont(font)
    top = room.top()
    for text, (_, is_equation) in zip(texts, parts, strict=True):
        painter.setPen(QColor(theme.colours.accent if is_equation else theme.colours.text))
        painter.drawStaticText(QPointF(room.left(), top), text)
        top += text.size().height() + 2
