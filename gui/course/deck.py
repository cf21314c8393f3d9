"""A lesson as slides: each step's title and text, in place of the plots or around them."""

from concurrent.futures import Executor

from PySide6.QtCore import QEvent, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from estlab.engine.lessons.typeset import typeset
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.slides import Slide, current_slide, speaker_texts
from estlab.gui.controls import text_label, tool_button
from estlab.gui.course.prose import FittedText
from estlab.gui.layouts import FLUSH, row_of
from estlab.gui.theme import Theme

_TURNS = {Qt.Key.Key_Right: True, Qt.Key.Key_Space: True, Qt.Key.Key_Left: False}


class Deck(QFrame):
    """It places its parts by hand, in shares of its size, so that a slide looks the same on any screen."""

    turned = Signal(bool)  # It is true for forwards.
    left = Signal()

    def __init__(self, theme: Theme, pool: Executor, lessons: LessonPlayer, plots: QWidget) -> None:
        super().__init__()
        self.setObjectName("deck")
        self._theme, self._pool, self._lessons, self._plots = theme, pool, lessons, plots
        self.slide: Slide | None = None
        self._with_text = True
        self.title, self.text = FittedText(theme, pool), FittedText(theme, pool)
        self._footer, self._number = QWidget(self), text_label("muted")
        self._number.setWordWrap(False)
        self.buttons = {
            "previous": tool_button("Back (Page Up)", lambda: self.turned.emit(False)),
            "next": tool_button("Onward (Page Down)", lambda: self.turned.emit(True)),
            "present": tool_button("Leave the presentation (Esc)", self.left.emit),
        }
        row_of(None, self._number, *self.buttons.values(), on=self._footer, margins=FLUSH)
        for part in (plots, self.title, self.text):
            part.setParent(self)

    @property
    def is_full(self) -> bool:
        return self.slide is not None and not self.slide.has_plots

    def follow(self, with_text: bool) -> None:
        """Without `with_text` the plots get the text's room, as the lesson pane shows it already."""
        lessons, before = self._lessons, (self.slide, self._with_text)
        is_on = self._theme.presenting and lessons.under_way
        self.slide, self._with_text = current_slide(lessons) if is_on else None, with_text
        if self.slide:
            attempt = lessons.attempt
            self._number.setText(f"{attempt.step} / {len(attempt.lesson.steps) - 1}" if attempt.step else "")
            for name, button in self.buttons.items():
                button.setIcon(self._theme.icon(name))
        if (self.slide, with_text) == before:
            return
        if self.is_full:
            self.setFocus()  # Hiding the plots would hand the keys to some button.
        self._plots.setVisible(not self.is_full)
        self.setProperty("full", self.is_full)
        self.style().polish(self)
        self._arrange()
        if self.slide and "$" in (coming := speaker_texts(lessons)[1]):
            self._pool.submit(typeset, coming, {})  # The next slide's equations are then in the cache.

    def _arrange(self) -> None:
        slide, whole = self.slide, self.rect()
        unit = self.window().height() / 720

        def part(left: float, top: float, right: float, bottom: float) -> QRect:
            width, height = whole.width(), whole.height()
            return QRect(
                *map(round, (left * width, top * height, (right - left) * width, (bottom - top) * height))
            )

        self._footer.setVisible(self.is_full)
        self.title.setVisible(slide is not None)
        has_text = bool(slide and slide.text and (self.is_full or self._with_text))
        self.text.setVisible(has_text)
        if slide is None:
            self._plots.setGeometry(whole)
            return
        if slide.place == "title":
            title, text, sizes = part(0.08, 0.08, 0.92, 0.4), part(0.16, 0.44, 0.84, 0.92), (60, 30)
        elif slide.place == "full":
            title, text, sizes = part(0.06, 0.04, 0.94, 0.16), part(0.06, 0.18, 0.94, 0.93), (44, 34)
        else:
            plots = whole.adjusted(0, round(40 * unit), 0, 0)
            title = QRect(4, 0, whole.width() - 8, plots.top())
            sizes = (30, 24 if slide.place == "beside" else 22)
            if slide.place == "beside":
                text = plots.adjusted(round(0.7 * whole.width()), 8, -4, 0)
                plots.setRight(text.left() - 14 if has_text else plots.right())
            else:
                text = plots.adjusted(4, plots.height() - round(56 * unit), -4, 0)
                plots.setBottom(text.top() - 1 if has_text else plots.bottom())
            self._plots.setGeometry(plots)
        self._footer.setGeometry(part(0.5, 0.94, 0.99, 1))
        self.title.above, self.text.above = {
            "title": (1.0, 0.0),
            "full": (0.5, 0.3),
            "beside": (0.5, 0.0),
            "below": (0.5, 0.5),
        }[slide.place]
        words = f"__{slide.title}__" if slide.title else "", slide.text
        for widget, place, size, each in zip(
            (self.title, self.text), (title, text), sizes, words, strict=True
        ):
            widget.files, widget.largest = self._lessons.attempt.lesson.files, round(size * unit)
            widget.centred = slide.place == "title"
            widget.setGeometry(place)
            widget.show_markdown(each)
            widget.refit()

    def minimumSizeHint(self) -> QSize:
        return self._plots.minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def event(self, event: QEvent) -> bool:
        """On a slide with no plots, the keys that would drive the run turn the page."""
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        is_turn = isinstance(event, QKeyEvent) and self.is_full and event.key() in _TURNS
        if not (is_turn and isinstance(event, QKeyEvent) and self.hasFocus()):
            return super().event(event)
        if event.type() == QEvent.Type.KeyPress:
            self.turned.emit(_TURNS[Qt.Key(event.key())])
        event.accept()
        return True
