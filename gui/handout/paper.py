"""One page of a handout. The widgets that show a slide on the screen paint it, so both look the same."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from PySide6.QtCore import QEvent, QMargins, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QRegion
from PySide6.QtWidgets import QApplication, QWidget

from estlab.engine.workspace.handout import HandoutPage
from estlab.engine.workspace.handout_runs import SceneResult
from estlab.gui.course.deck import Deck
from estlab.gui.plot.canvas import Canvas
from estlab.gui.prose import Prose
from estlab.gui.theme import PaperTheme

# These are in pixels.
_SLIDE_SIZE = QSize(1280, 720)
_MARGINS = QMargins(32, 18, 32, 18)  # With these, the page has the slide's shape.
_GAP = 12  # on each side of the line above the notes
_LEAST_NOTES_HEIGHT = 180  # With this, pages with short notes or none have one size, in the shape of A4.

_LAYOUT_ROUNDS = 4  # A change of size climbs one layout in each round.


class _AtOnce(Executor):
    """It does each job as it is submitted, since a page cannot be painted without its equations."""

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        result: Future[Any] = Future()
        result.set_result(job(*arguments, **named))
        return result


class Paper(QWidget):
    """It is laid out like a window, and never appears on the screen.

    Below the slide stand the notes, and any text that is too long for the slide. The page grows to hold them.
    """

    def __init__(self, page: HandoutPage, result: SceneResult | None) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self.setFixedSize(_SLIDE_SIZE)
        self._theme = PaperTheme(self)
        self._files = page.lesson.files
        self.texts: list[Prose] = []  # below the slide
        self._rule_level: int | None = None  # A line runs across the page here, above the notes.
        self._bottom = self.height()

        self.canvas = Canvas(self._theme, _AtOnce(), commands={})
        self.canvas.put_on_slide(True)
        self.deck = Deck(self._theme, _AtOnce(), self.canvas)
        self.deck.setParent(self)
        self.deck.setGeometry(self.rect())
        self.show()

        slide = page.slide(result.numbers if result else {})
        self.deck.show_slide(slide, with_text=True)
        if self.deck.text.overflows:
            place = self._place_at(self._bottom) if slide.has_plots else self.deck.text.geometry()
            self.deck.show_slide(slide, with_text=False)
            self._add_text(slide.text, place)
        if page.options.notes:
            self._add_notes(page.notes)
        if result and page.has_plots:
            self.canvas.show_panel_state(page.panels(), anew=True)
            self.canvas.show_view(result.view, together=True)
        for _ in range(_LAYOUT_ROUNDS):
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)

    def page_size(self) -> QSize:
        return QSize(self.width(), self._bottom).grownBy(_MARGINS)

    def paint_page(self, painter: QPainter) -> None:
        corner = QPoint(_MARGINS.left(), _MARGINS.top())
        for part in (self.deck, *self.texts):
            part.render(painter, corner + part.pos(), QRegion(), QWidget.RenderFlag.DrawChildren)
        if self._rule_level is not None:
            rule = QRect(0, self._rule_level, self.width(), 1).translated(corner)
            painter.fillRect(rule, QColor(self._theme.colours.border))

    def _add_notes(self, notes: str) -> None:
        self._rule_level = self._bottom + _GAP
        self._bottom += _LEAST_NOTES_HEIGHT
        if notes:
            self._add_text(notes, self._place_at(self._rule_level + _GAP))

    def _place_at(self, top: int) -> QRect:
        return self.rect().translated(0, top)

    def _add_text(self, markdown: str, place: QRect) -> None:
        """Set a text at this place, and make it as high as it needs to be."""
        text = Prose(self._theme, _AtOnce(), self._files)
        text.setParent(self)
        text.setGeometry(place)
        text.show()
        text.show_markdown(markdown)
        text.resize(place.width(), text.sizeHint().height())
        self.texts.append(text)
        self._bottom = max(self._bottom, place.top() + text.height())
