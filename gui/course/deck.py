"""A lesson as slides: each step's title and text, in place of the plots or around them."""

from concurrent.futures import Executor
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QWidget

from estlab.engine.workspace.slides import Slide
from estlab.gui.controls import tool_button
from estlab.gui.layouts import FLUSH, row_of
from estlab.gui.prose import FittedText
from estlab.gui.theme import Theme

_FORWARD_KEYS = (Qt.Key.Key_Right, Qt.Key.Key_Space)
_PAGE_KEYS = (*_FORWARD_KEYS, Qt.Key.Key_Left)

# Sizes are in pixels of a screen of this height, and grow with a higher one.
_SCREEN_HEIGHT = 720
_TITLE_HEIGHT = 40  # above plots
_CAPTION_HEIGHT = 56  # below plots
_NUMBER_SIZE = QSize(80, 24)  # in the bottom right corner
_FOOT = 8  # under plots with text beside them, since a projector may cut off the edge
_PLOTS_SHARE = 0.7  # of the width, if the text stands beside them


class _TextBox(NamedTuple):
    place: QRect
    largest_type: int
    above: float  # This share of its spare height goes above the text.


class _SlideLayout(NamedTuple):
    title: _TextBox
    text: _TextBox
    plots: QRect | None = None


class Deck(QFrame):
    """It always holds the plots, and with no slide it shows nothing else.

    It places its parts by hand, in shares of its size, so that a slide looks the same on any screen.
    """

    turned = Signal(bool)  # It is true for forwards.
    left = Signal()  # The user wants to end the presentation.

    def __init__(self, theme: Theme, pool: Executor, plots: QWidget) -> None:
        super().__init__()
        self.setObjectName("deck")
        self.slide: Slide | None = None
        self._theme = theme
        self._plots = plots
        self._with_text = True

        self.title = FittedText(theme, pool)
        self.text = FittedText(theme, pool)
        self.number = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.number.setObjectName("muted")
        self.status = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.status.setObjectName("status")
        self.buttons = {  # by the names of their icons
            "previous": tool_button("Back (Page Up)", lambda: self.turned.emit(False)),
            "next": tool_button("Onward (Page Down)", lambda: self.turned.emit(True)),
            "present": tool_button("Leave the presentation (Esc)", self.left.emit),
        }
        self._button_row = QWidget()
        row_of(*self.buttons.values(), on=self._button_row, margins=FLUSH)
        for part in (plots, self.title, self.text, self.number, self.status, self._button_row):
            part.setParent(self)
        theme.controls_toggled.connect(self._place_controls)

    @property
    def is_full(self) -> bool:
        """Whether a slide with no plots fills the screen."""
        return self.slide is not None and not self.slide.has_plots

    @property
    def title_height(self) -> int:
        """The height of the title above plots."""
        return self._scaled(_TITLE_HEIGHT)

    def show_status(self, status: str, message: str) -> None:
        """Stand in for the status bar: show its message, or else how far the run in sight is."""
        self.status.setText(message if message or self.is_full else status)
        if self.slide:
            self._place_controls()

    def show_slide(self, slide: Slide | None, with_text: bool) -> None:
        """Without `with_text` the plots get the text's room, since the text is shown somewhere else."""
        for name, button in self.buttons.items():
            button.setIcon(self._theme.icon(name))
        if slide == self.slide and with_text == self._with_text:
            return
        self.slide = slide
        self._with_text = with_text
        if self.is_full:
            self.setFocus()  # Hiding the plots would hand the keys to some button.
        self._plots.setVisible(not self.is_full)
        self.setProperty("full", self.is_full)
        self.style().polish(self)  # The style sheet has a rule for that property.
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def event(self, event: QEvent) -> bool:
        """On a slide with no plots, the keys that would drive the run turn the page."""
        if isinstance(event, QKeyEvent) and event.key() in _PAGE_KEYS and self.is_full and self.hasFocus():
            if event.type() == QEvent.Type.KeyPress:
                self.turned.emit(event.key() in _FORWARD_KEYS)
            event.accept()
            return True
        return super().event(event)

    def _arrange(self) -> None:
        slide = self.slide
        has_text = bool(slide and slide.text and self._with_text)
        self._place_controls()
        self.number.setVisible(slide is not None)
        self.title.setVisible(slide is not None)
        self.text.setVisible(has_text)
        if slide is None:
            self._plots.setGeometry(self.rect())
            return
        layout = self._layout_with_plots(slide, has_text) if slide.has_plots else self._full_layout(slide)
        if layout.plots is not None:
            self._plots.setGeometry(layout.plots)
        self.number.setText(slide.number)
        self.title.files = slide.files
        self.text.files = slide.files
        self.number.setGeometry(self._number_place())
        centred = slide.place == "title"
        self._fill(self.title, layout.title, f"__{slide.title}__" if slide.title else "", centred)
        self._fill(self.text, layout.text, slide.text, centred)

    def _number_place(self) -> QRect:
        place = QRect(0, 0, self._scaled(_NUMBER_SIZE.width()), self._scaled(_NUMBER_SIZE.height()))
        place.moveBottomRight(self.rect().bottomRight() - QPoint(8 if self.is_full else 2, 0))
        return place

    def _place_controls(self) -> None:
        """Line up the buttons and the status at the left of the number, unless the controls are away."""
        on = self.slide is not None and self._theme.shows_controls
        right = self._number_place().left()
        for part, is_wanted in ((self._button_row, self.is_full), (self.status, bool(self.status.text()))):
            part.setVisible(on and is_wanted)
            if on and is_wanted:
                part.resize(part.sizeHint().boundedTo(QSize(right, self.height())))
                right -= part.width()
                part.move(right, self.height() - part.height())

    def _full_layout(self, slide: Slide) -> _SlideLayout:
        if slide.place == "title":
            return _SlideLayout(
                title=_TextBox(self._part(0.08, 0.08, 0.92, 0.4), largest_type=60, above=1.0),
                text=_TextBox(self._part(0.16, 0.44, 0.84, 0.92), largest_type=30, above=0.0),
            )
        return _SlideLayout(
            title=_TextBox(self._part(0.06, 0.04, 0.94, 0.16), largest_type=44, above=0.5),
            text=_TextBox(self._part(0.06, 0.18, 0.94, 0.93), largest_type=34, above=0.3),
        )

    def _layout_with_plots(self, slide: Slide, has_text: bool) -> _SlideLayout:
        title_height = self.title_height
        number = self._number_place()
        title = _TextBox(QRect(4, 0, self.width() - 8, title_height), largest_type=30, above=0.5)
        body = self.rect().adjusted(0, title_height, 0, 0)
        if not has_text:
            no_room = _TextBox(QRect(), largest_type=0, above=0.0)
            return _SlideLayout(title, no_room, plots=body.adjusted(0, 0, 0, -number.height()))
        if slide.place == "beside":
            place = body.adjusted(round(_PLOTS_SHARE * self.width()), 8, -4, -number.height())
            text = _TextBox(place, largest_type=24, above=0.0)
            plots_end = QPoint(place.left() - 14, body.bottom() - _FOOT)
        else:
            place = body.adjusted(4, body.height() - self._scaled(_CAPTION_HEIGHT), -number.width(), 0)
            text = _TextBox(place, largest_type=22, above=0.2)
            plots_end = QPoint(body.right(), place.top() - 1)
        return _SlideLayout(title, text, plots=QRect(body.topLeft(), plots_end))

    def _fill(self, widget: FittedText, box: _TextBox, markdown: str, centred: bool) -> None:
        widget.largest = self._scaled(box.largest_type)
        widget.above = box.above
        widget.centred = centred
        widget.setGeometry(box.place)
        widget.show_markdown(markdown)
        widget.refit()

    def _scaled(self, pixels: int) -> int:
        return round(pixels * self.window().height() / _SCREEN_HEIGHT)

    def _part(self, left: float, top: float, right: float, bottom: float) -> QRect:
        """Give the rectangle whose sides lie at these shares of the deck's width and height."""
        return QRect(
            round(left * self.width()),
            round(top * self.height()),
            round((right - left) * self.width()),
            round((bottom - top) * self.height()),
        )
