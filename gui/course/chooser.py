"""The list of lessons, from which one is started or edited."""

from PySide6.QtWidgets import QDialogButtonBox, QListWidget, QPushButton, QWidget

from estlab.engine.labs import LAB_TITLES
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.gui.controls import named
from estlab.gui.course.authoring import SourcePane
from estlab.gui.dialogs import CANCEL, Dialog
from estlab.gui.layouts import column_of


class LessonChooser(Dialog):
    """It lists the user's own lessons that were begun, and then those that come with the app."""

    def __init__(self, window: QWidget, player: LessonPlayer, source: SourcePane) -> None:
        super().__init__(window, "Lessons")
        self._player = player
        self._source = source
        self._lessons: list[Lesson] = []  # one for each row

        self.list = named(QListWidget(), "Lessons")
        bundled = {name: bundled_lesson(name) for name in BUNDLED}
        bundled_titles = {lesson.title for lesson in bundled.values()}
        for attempt in player.attempts:
            if attempt.lesson.title not in bundled_titles:
                self._add_row(attempt.lesson, attempt.lesson.title)
        for name, lesson in bundled.items():
            self._add_row(
                lesson, f"{LAB_TITLES[name]} lab: {lesson.title}" if name in LAB_TITLES else lesson.title
            )
        self.list.setCurrentRow(0)
        self.list.itemDoubleClicked.connect(self._start)

        box = self.button_box(CANCEL)
        self.buttons: dict[str, QPushButton] = {}
        acts = {"Start": self._start, "Edit a copy": self._edit, "Write a new one": self._write_new}
        for label, act in acts.items():
            self.buttons[label] = box.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
            self.buttons[label].clicked.connect(act)
        column_of(self.list, box, on=self)
        self.buttons["Start"].setDefault(True)
        self.list.setFocus()
        self.resize(520, 330)

    def _add_row(self, lesson: Lesson, label: str) -> None:
        self._lessons.append(lesson)
        self.list.addItem(label)

    def _start(self) -> None:
        self.accept()
        self._player.open(self._lessons[self.list.currentRow()])

    def _edit(self) -> None:
        self.accept()
        self._source.edit(self._lessons[self.list.currentRow()])

    def _write_new(self) -> None:
        self.accept()
        self._source.edit(None)
