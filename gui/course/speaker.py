"""The speaker's own window: the notes of this step, the next step, and the time."""

from collections.abc import Iterable
from concurrent.futures import Executor

from PySide6.QtCore import QElapsedTimer, Qt, QTime, QTimer
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QGridLayout, QWidget

from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.slides import speaker_texts
from estlab.gui.controls import text_label
from estlab.gui.course.prose import FittedText
from estlab.gui.theme import Theme, plain


class SpeakerWindow(QWidget):
    def __init__(self, window: QWidget, theme: Theme, pool: Executor, lessons: LessonPlayer) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Speaker's notes")
        self._window, self._lessons = window, lessons
        self.notes = FittedText(theme, pool)
        self.next = FittedText(theme, pool)
        self.clock = text_label("large")
        self.next.largest = 18
        grid = QGridLayout(self)
        grid.setHorizontalSpacing(28)
        grid.addWidget(self.clock, 0, 0, 1, 2)
        for column, (text, share) in enumerate(((self.notes, 3), (self.next, 2))):
            grid.addWidget(text, 1, column)
            grid.setColumnStretch(column, share)
        grid.setRowStretch(1, 1)
        self.resize(900, 520)
        self._since_opened, self._tick = QElapsedTimer(), QTimer(self, interval=1000)
        self._tick.timeout.connect(self._refresh)
        lessons.changed.connect(self._refresh)

    def open(self, actions: Iterable[QAction]) -> None:
        """Open on the main screen, and send the slides to another if there is one.

        The keys of these actions work here too, since a clicker types into whichever window is in front.
        """
        main, window = QGuiApplication.primaryScreen(), self._window
        others = [screen for screen in QGuiApplication.screens() if screen is not main]
        if others and window.screen() is main:
            state = window.windowState()
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.setScreen(others[0])
            window.move(others[0].availableGeometry().topLeft())
            window.setWindowState(state)
        self.addActions(list(actions))
        self.setScreen(main)
        self.move(main.availableGeometry().center() - self.rect().center())
        self._since_opened.start()
        self._tick.start()
        self.show()
        self._refresh()

    def _refresh(self) -> None:
        if not self.isVisible():
            self._tick.stop()
            return
        attempt, minutes = self._lessons.attempt, self._since_opened.elapsed() // 60_000
        step = f"Step {attempt.step} of {len(attempt.lesson.steps) - 1}"
        self.clock.setText(
            plain(f"{step}  ·  {minutes} min so far  ·  {QTime.currentTime().toString('HH:mm')}")
        )
        for widget, text in zip((self.notes, self.next), speaker_texts(self._lessons), strict=True):
            widget.files = attempt.lesson.files
            widget.show_markdown(text)
