"""Asks what a handout is to hold and where it goes, and then shows its progress."""

import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QLayout, QProgressBar, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import make_folder, write_files
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.workspace.handout import HandoutOptions, may_show_answers
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.gui.controls import say, text_label
from estlab.gui.dialogs import CANCEL, FOLDER_PROPERTY, Dialog, ask_to_save, refuse
from estlab.gui.handout.writer import HandoutWriter
from estlab.gui.layouts import column_of

_POLL_MS = 20
_LONGEST_NAME = 60  # letters of the title in the suggested file name


def ask_for_handout(window: QWidget, lessons: LessonPlayer, announce: Callable[[str], object]) -> None:
    """Open the dialog on the current lesson, unless that would show a student what a sheet holds back."""
    attempt = lessons.attempt
    predictions = (question for _, question in attempt.lesson.questions() if question.predict)
    if may_show_answers(attempt.lesson) or all(question.id in attempt.answers for question in predictions):
        HandoutDialog(window, attempt.lesson, lessons.student, announce).open()
    else:
        refuse(window, "Make this sheet's predictions first. Its handout would show the steps after them.")


class HandoutDialog(Dialog):
    def __init__(
        self, window: QWidget, lesson: Lesson, student: Student | None, announce: Callable[[str], object]
    ) -> None:
        """`announce` is told where the file has gone."""
        super().__init__(window, "Export a handout")
        self._lesson = lesson
        self._student = student
        self._announce = announce
        self._path = Path()
        self._writer: HandoutWriter | None = None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._advance)

        about = text_label()
        say(about, f"A PDF of “{lesson.title}”, with a page for each slide.")
        self.answers = QCheckBox("With the &answers, and the results of predictions")
        self.answers.setChecked(not lesson.hand_in)
        self.answers.setEnabled(may_show_answers(lesson))
        self.notes = QCheckBox("With the speaker's &notes")
        self.notes.setEnabled(any(step.notes for step in lesson.steps))
        self._choices = QWidget()
        column_of(self.answers, self.notes, on=self._choices, margins=(0, 6, 0, 6))
        self.progress = QProgressBar(format="%v of %m pages")
        self.message = text_label("error")
        buttons = self.button_box(CANCEL)
        self.save_button = buttons.addButton("&Save…", QDialogButtonBox.ButtonRole.AcceptRole)
        self.save_button.setDefault(True)
        self.save_button.clicked.connect(self._ask_where)
        column = column_of(about, self._choices, self.progress, self.message, buttons, on=self)
        column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)  # It grows for the bar or a message.
        self._show_state(error="")

    @property
    def is_writing(self) -> bool:
        return self._writer is not None

    def done(self, result: int) -> None:
        """Stop the work, and close. The file is written last, so a cancelled export leaves none."""
        self._stop()
        super().done(result)

    def _ask_where(self) -> None:
        path = self._lesson.path
        name = path.stem if path else re.sub(r"\W+", "-", self._lesson.title[:_LONGEST_NAME]).strip("-")
        window = self.parentWidget()
        assert window is not None
        self.setProperty(FOLDER_PROPERTY, window.property(FOLDER_PROPERTY))
        ask_to_save(self, "Save the handout", {"pdf": "PDF"}, f"{name or 'handout'}.pdf", self._start)

    def _start(self, path: Path) -> None:
        try:
            make_folder(path.parent)  # A folder that cannot be written is refused before the long wait.
        except InputError as error:
            self._show_state(str(error))
            return
        options = HandoutOptions(self.answers.isChecked(), self.notes.isChecked(), self._student)
        self._path = path
        self._writer = HandoutWriter(self._lesson, options)
        self.progress.setRange(0, len(self._writer.pages))
        self.progress.setValue(0)
        self._show_state(error="")
        self._timer.start()

    def _advance(self) -> None:
        """Write one page in each turn of the event loop, so that Cancel is heard between them."""
        writer = self._writer
        assert writer is not None
        try:
            writer.advance(patience=0)
            self.progress.setValue(writer.written)
            if writer.is_done:
                write_files({self._path: writer.content()})
                self._announce(f"Saved {self._path}")
                self.accept()
        except InputError as error:
            self._stop()
            self._show_state(str(error))
        except Exception:
            self.reject()
            raise

    def _stop(self) -> None:
        self._timer.stop()
        if self._writer:
            self._writer.close()
            self._writer = None

    def _show_state(self, error: str) -> None:
        say(self.message, error)
        self.progress.setVisible(self.is_writing)
        self._choices.setEnabled(not self.is_writing)
        self.save_button.setEnabled(not self.is_writing)
