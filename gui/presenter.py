"""Presenting: the full screen, the slides, and what the keys of a clicker do."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMainWindow

from estlab.engine.core.panel_state import ANSWER
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.gui.course.authoring import SourcePane
from estlab.gui.course.deck import Deck
from estlab.gui.page import Page
from estlab.gui.panes import Panes
from estlab.gui.plot.canvas import Canvas
from estlab.gui.theme import Theme


class Presenter:
    def __init__(
        self,
        window: QMainWindow,
        theme: Theme,
        lessons: LessonPlayer,
        panes: Panes,
        deck: Deck,
        source: SourcePane,
        current_page: Callable[[], Page],
    ) -> None:
        self._window = window
        self._theme = theme
        self._lessons = lessons
        self._panes = panes
        self._deck = deck
        self._source = source
        self._current_page = current_page
        deck.turned.connect(self.click)
        deck.left.connect(partial(self.present, False))

    @property
    def _canvas(self) -> Canvas:
        return self._current_page().canvas

    def toggle(self) -> None:
        """End the presentation, or start it with the lesson as it stands in the editor."""
        if self._theme.presenting:
            self.present(False)
        else:
            self._source.when_up_to_date(partial(self.present, True))

    def present(self, on: bool) -> None:
        if on == self._theme.presenting:
            return
        # The type changes while the panes are hidden, so that they are only ever measured in their own.
        if on:
            self._panes.present(True)
            self._theme.present(True)
        else:
            self._theme.present(False)
            self._panes.present(False)
        state = self._window.windowState()
        full_screen = Qt.WindowState.WindowFullScreen
        self._window.setWindowState(state | full_screen if on else state & ~full_screen)
        if self._deck.is_full:
            self._deck.setFocus()
        else:
            self._canvas.setFocus()

    def escape(self) -> None:
        """Undo one thing: an open formula, or else a panel that fills the canvas, or else presenting."""
        canvas = self._canvas
        sees_plots = not (self._deck.is_full or canvas.covered)
        if sees_plots and canvas.shows_formula:
            canvas.close_formula()
        elif sees_plots and canvas.filled:
            canvas.fill(False)
        else:
            self.present(False)
        canvas.stop_reading()
        canvas.setFocus()

    def click(self, forwards: bool) -> None:
        """Do what Page Down or Page Up means at this moment."""
        canvas = self._canvas
        shows_slides = self._theme.presenting and self._lessons.under_way
        if self._deck.is_full:
            self._click_on_text(forwards)
        elif canvas.revealing and (canvas.hidden or not shows_slides):
            canvas.reveal(forwards)
        elif shows_slides:
            self._click_on_plots(forwards)
        else:
            self._step_run(forwards)

    def _click_on_text(self, forwards: bool) -> None:
        if forwards and self._lessons.awaits_prediction:
            self._lessons.reveal()
        else:
            self._turn_page(forwards)

    def _click_on_plots(self, forwards: bool) -> None:
        """Reveal what the slide holds back, then go through its phases, and then turn the page."""
        held_back = self._held_back()
        if forwards and self._lessons.covering():
            self._lessons.reveal()
        elif forwards and held_back:
            self._canvas.toggle(held_back[0])
        elif self._lessons.has_phase_to_show(1 if forwards else -1):
            self._step_run(forwards)
        else:
            self._turn_page(forwards)

    def _held_back(self) -> list[str]:
        """List what the slide hides and has yet to reveal: the curves in order, and then the sentence."""
        scene = self._lessons.scene
        if scene is None:
            return []
        still_hidden = (scene.panels.hidden - scene.panels.omitted) & self._canvas.hidden
        keys = [entry.key for entry in self._canvas.entries()]
        return [key for key in (*keys, ANSWER) if key in still_hidden]

    def _step_run(self, forwards: bool) -> None:
        self._current_page().session.playback.step(1 if forwards else -1)

    def _turn_page(self, forwards: bool) -> None:
        """Going forwards, the answers to the step's questions are shown first."""
        if not forwards:
            self._lessons.move(-1)
        elif not self._lessons.reveal_answer():
            self._lessons.move(1)
