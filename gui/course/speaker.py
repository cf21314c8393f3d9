"""The speaker's own window: the notes of this step, the next step, and the time."""

from collections.abc import Iterable
from concurrent.futures import Executor

from PySide6.QtCore import QElapsedTimer, Qt, QTime, QTimer
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QHBoxLayout, QWidget

from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.slides import speaker_texts
from estlab.gui.controls import text_label
from estlab.gui.dialogs import shrink_to_screen
from estlab.gui.layouts import column_of
from estlab.gui.prose import FittedText
from estlab.gui.theme import Theme, plain

_MS_IN_A_MINUTE = 60_000


class SpeakerWindow(QWidget):
    def __init__(self, window: QWidget, theme: Theme, pool: Executor, lessons: LessonPlayer) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Speaker's notes")
        self._slides_window = window
        self._lessons = lessons

        self.clock = text_label("large")
        self.notes = FittedText(theme, pool)
        self.next = FittedText(theme, pool)
        self.next.largest = 18
        texts = QHBoxLayout()
        texts.setSpacing(28)
        texts.addWidget(self.notes, stretch=3)
        texts.addWidget(self.next, stretch=2)
        column_of(self.clock, texts, on=self, grows=texts)
        self.resize(900, 520)

        self._since_opened = QElapsedTimer()
        self._each_second = QTimer(self, interval=1000)
        self._each_second.timeout.connect(self._refresh)
        lessons.changed.connect(self._refresh)

    def open(self, actions: Iterable[QAction]) -> None:
        """Open on the main screen, and send the slides to another if there is one.

        The keys of these actions work here too, since a clicker types into whichever window is in front.
        """
        self._move_slides_off_main_screen()
        self.addActions(list(actions))
        main_screen = QGuiApplication.primaryScreen()
        self.setScreen(main_screen)
        shrink_to_screen(self)
        self.move(main_screen.availableGeometry().center() - self.rect().center())
        self._since_opened.start()
        self._each_second.start()
        self.show()
        self._refresh()

    def _move_slides_off_main_screen(self) -> None:
        window = self._slides_window
        main_screen = QGuiApplication.primaryScreen()
        other = next((screen for screen in QGuiApplication.screens() if screen is not main_screen), None)
        if other is None or window.screen() is not main_screen:
            return
        state = window.windowState()
        window.setWindowState(Qt.WindowState.WindowNoState)  # A window that fills a screen cannot be moved.
        window.setScreen(other)
        shrink_to_screen(window)
        window.move(other.availableGeometry().topLeft())
        window.setWindowState(state)

    def _refresh(self) -> None:
        if not self.isVisible():
            self._each_second.stop()
            return
        attempt = self._lessons.attempt
        step = f"Step {attempt.step} of {len(attempt.lesson.steps) - 1}"
        minutes = self._since_opened.elapsed() // _MS_IN_A_MINUTE
        time_of_day = QTime.currentTime().toString("HH:mm")
        self.clock.setText(plain(f"{step}  ·  {minutes} min so far  ·  {time_of_day}"))

        texts = speaker_texts(self._lessons)
        for widget, markdown in ((self.notes, texts.notes), (self.next, texts.next_step)):
            widget.files = attempt.lesson.files
            widget.show_markdown(markdown)
