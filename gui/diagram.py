"""The strip above the plots: the lit path through a lab's boxes, its phases, and their equations."""

from PySide6.QtCore import QByteArray, QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFontInfo, QFontMetrics, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from engine.core.charts import Diagram, Node
from engine.lessons.typeset import EQUATION_INK, EQUATION_SIZE
from gui.theme import Theme

_CENTRED = Qt.AlignmentFlag.AlignCenter
_UNLIT = 0.3


class DiagramStrip(QWidget):
    """All lengths are in lines of text, so that it grows for a projector."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.diagram: Diagram | None = None
        self._equations: tuple[str, ...] = ()
        theme.changed.connect(self._resize)
        self._resize()
        self.hide()

    def show_diagram(self, diagram: Diagram | None, equations: tuple[str, ...]) -> None:
        """equations: as SVG."""
        if diagram != self.diagram:
            self.diagram, self._equations = diagram, equations
            self.setVisible(diagram is not None)
            self.setAccessibleName(f"{diagram.title} {diagram.phase}" if diagram else "")
            self.update()

    @property
    def _line(self) -> int:
        return QFontMetrics(self._theme.font(0.95)).height()

    @property
    def _is_narrow(self) -> bool:
        """Then the row of phases gives its room to the equations."""
        return self.width() < 50 * self._line

    def _resize(self) -> None:
        self.setFixedHeight(round(4.3 * self._line))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.diagram is None:
            return
        colours, line = self._theme.colours, self._line
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.card))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            left = self._paint_path(painter, self.diagram) + line
            if self._is_narrow:
                self._paint_title(
                    painter,
                    f"{self.diagram.title}, {self.diagram.phase.lower()}".removesuffix(", "),
                    QPointF(left, 1.1 * line),
                )
                top = 1.3 * line
            else:
                self._paint_title(painter, self.diagram.title, QPointF(left, 1.6 * line))
                left, top = self._paint_phases(painter, self.diagram, left) + line, 3
            self._paint_equations(
                painter, QRectF(left, top, self.width() - left - 6, self.height() - top - 3)
            )

    def _paint_title(self, painter: QPainter, title: str, baseline: QPointF) -> None:
        painter.setFont(self._theme.font(bold=True))
        painter.setPen(QColor(self._theme.colours.text))
        painter.drawText(baseline, title)

    def _box(self, node: Node) -> QRectF:
        line = self._line
        width = max(
            1.7 * line, QFontMetrics(self._theme.font(bold=True)).horizontalAdvance(node.label) + 0.7 * line
        )
        return QRectF((0.6 + 3.1 * node.column) * line, (0.45 + 1.9 * node.row) * line, width, 1.5 * line)

    def _paint_path(self, painter: QPainter, diagram: Diagram) -> float:
        """Returns its right edge."""
        theme, boxes = self._theme, [self._box(node) for node in diagram.nodes]
        for first, second in diagram.links:
            lit = diagram.nodes[first].lit and diagram.nodes[second].lit
            tail, tip = boxes[first], boxes[second]
            bend = 0.25 * (tail.center().y() - tip.center().y())
            link = QLineF(tail.right() + 2, tail.center().y(), tip.left() - 2, tip.center().y() + bend)
            backwards = lit and diagram.backwards
            painter.setOpacity(1.0 if lit else _UNLIT)
            self._paint_arrow(painter, QLineF(link.p2(), link.p1()) if backwards else link, backwards)
        painter.setFont(theme.font(bold=True))
        for node, box in zip(diagram.nodes, boxes, strict=True):
            painter.setOpacity(1.0 if node.lit else _UNLIT)
            painter.setPen(QPen(theme.ink(node.colour), 0.8 * theme.line_width))
            painter.setBrush(theme.ink(node.colour, 1.0 if node.learns else 0.14 * node.lit))
            painter.drawRoundedRect(box, 5, 5)
            painter.setPen(QColor(theme.colours.card if node.learns else theme.colours.text))
            painter.drawText(box, _CENTRED, node.label)
        painter.setOpacity(1.0)
        return max(box.right() for box in boxes)

    def _paint_arrow(self, painter: QPainter, link: QLineF, dashed: bool) -> None:
        colour, width = QColor(self._theme.colours.text), self._theme.line_width
        barbs = (QLineF.fromPolar(3.6 * width, link.angle() + 180 + turn).p2() for turn in (-25, 25))
        painter.setPen(QPen(colour, 0.8 * width, Qt.PenStyle.DotLine if dashed else Qt.PenStyle.SolidLine))
        painter.drawLine(link.p1(), link.pointAt(0.85))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(QPolygonF([link.p2(), *(link.p2() + barb for barb in barbs)]))

    def _paint_phases(self, painter: QPainter, diagram: Diagram, left: float) -> float:
        """Returns their right edge."""
        theme, line = self._theme, self._line
        painter.setFont(theme.font(0.88))
        for phase in diagram.phases:
            pill = QRectF(
                left, 2.4 * line, painter.fontMetrics().horizontalAdvance(phase) + 0.55 * line, 1.3 * line
            )
            current = phase == diagram.phase
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(theme.colours.accent if current else theme.colours.window))
            painter.drawRoundedRect(pill, 4, 4)
            painter.setPen(QColor(theme.colours.card if current else theme.colours.muted))
            painter.drawText(pill, _CENTRED, phase)
            left = pill.right() + 2
        return left

    def _paint_equations(self, painter: QPainter, room: QRectF) -> None:
        """At the size of the text, or smaller where one would not fit."""
        wanted = 1.3 * QFontInfo(self._theme.font()).pixelSize() / EQUATION_SIZE
        for number, svg in enumerate(self._equations):
            renderer = QSvgRenderer(QByteArray(svg.replace(EQUATION_INK, self._theme.colours.text).encode()))
            size, height = QSizeF(renderer.defaultSize()), room.height() / len(self._equations)
            size *= max(min(wanted, room.width() / size.width(), height / size.height()), 0)
            corner = QPointF(room.left(), room.top() + (number + 0.5) * height - size.height() / 2)
            renderer.render(painter, QRectF(corner, size))
