"""The editor for lessons, and the list to choose one from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QVBoxLayout

from engine.attached import Attached
from engine.course.lesson import Lesson
from engine.course.lesson_text import captured_step, parse_lesson
from engine.course.library import SHIPPED, as_opened, fetcher, save_lesson, save_student_copy, shipped_lesson
from engine.errors import InputError
from engine.files.resources import resource_text
from engine.labs import LABS
from gui import dialogs
from gui.controls import named
from gui.course.editor import MARKDOWN, EditorPane
from gui.tasks import Task

if TYPE_CHECKING:
    from gui.window import Window

_LESSONS = {"md": "Lessons", "markdown": "Lessons"}


class SourcePane(EditorPane):
    def __init__(self, window: "Window") -> None:
        commands = {
            "Preview": self.preview,
            "Save…": self.ask_to_save,
            "For students…": self.ask_to_save_copy,
        }
        super().__init__(window.theme, "Lesson", MARKDOWN, commands)
        self.buttons["Preview"].setToolTip("Check it, and show the step that the cursor is in (Ctrl+Enter)")
        self._window = window
        self._path: Path | None = None
        self._files: dict[str, Attached] = {}
        self._on_disk = ""
        self._shown: Lesson | None = None  # the lesson that this text came from, or was last previewed as

    @property
    def unsaved(self) -> str:
        return self.editor.text * (self.editor.text != self._on_disk)

    @property
    def _is_current(self) -> bool:
        """Whether the editor holds the newest text of what the user is at. A preview may be older."""
        tutor = self._window.tutor
        return bool(
            self.unsaved
            or (self.editor.text and (not tutor.under_way or tutor.sitting.lesson is self._shown))
        )

    def reset(self, text: str) -> None:
        super().reset(text)
        self._path, self._on_disk = None, ""
        self._files = {
            k: f for sitting in self._window.tutor.sittings for k, f in sitting.lesson.files.items()
        }

    def open(self, then: Callable[[], object] = lambda: None) -> None:
        """On the draft that is under way, or else on the lesson that is, or else on a new one."""
        tutor = self._window.tutor
        if self._is_current:
            self._window.show_editor(self)
            then()
        else:
            self.edit(tutor.sitting.lesson if tutor.under_way else None, then)

    def edit(self, lesson: Lesson | None, then: Callable[[], object] = lambda: None) -> None:
        def start() -> None:
            text = lesson.text if lesson else resource_text("lessons", "new-lesson.txt")
            if text != self.editor.text:
                self.editor.replace_text(text)
                self._on_disk = text
                self._path, self._files = (lesson.path, dict(lesson.files)) if lesson else (None, {})
            self._shown = lesson
            self._window.show_editor(self)
            then()

        def when_free() -> None:
            if self.unsaved:
                dialogs.ask(self, "The lesson in the editor is not saved.", {"Discard it": start})
            else:
                start()

        self._window.desk.with_student(when_free)

    def add_view(self) -> None:
        session, sight = self._window.session, self._window.canvas.sight
        paused = None if session.playing or session.run.finished else session.run
        step = captured_step(session.experiment, paused, sight.panel * sight.filled, sight.hidden)
        used = {key: getattr(session.settings, key) for key in session.settings.declared()}

        def add() -> None:
            for key, value in used.items():
                if isinstance(value, Attached):
                    self._files[f"{session.settings.setting(key).control.file}:./{value.name}"] = value
            self.editor.appendPlainText(step)
            self.editor.moveCursor(self.editor.textCursor().MoveOperation.End)
            self.preview()

        self.open(add)

    def _parsed(self, then: Callable[[Lesson], object]) -> None:
        text, fetch = self.editor.text, fetcher(self._path.parent if self._path else None, self._files)

        def parse() -> Lesson | InputError:
            try:
                return parse_lesson(text, "The lesson", fetch, self._path, strict=True)
            except InputError as error:
                return error

        def done(found: Lesson | InputError) -> None:
            self.show_mistake(*((str(found), found.line) if isinstance(found, InputError) else ("",)))
            if isinstance(found, Lesson):
                self._files |= found.files
                then(found)

        Task(self, "Reading the lesson", parse, done, self.show_mistake)

    def preview(self) -> None:
        line = self.editor.textCursor().blockNumber() + 1

        def show(lesson: Lesson) -> None:
            self._shown = lesson
            self._window.tutor.open(lesson, max(sum(step.line <= line for step in lesson.steps) - 1, 0))
            self.editor.setFocus()

        self._parsed(show)

    def ask_to_save(self) -> None:
        """Mistakes and all, so that no text is ever held hostage."""

        def save(path: Path) -> None:
            text = self.editor.text
            missing = save_lesson(
                text, {k: f for k, f in self._files.items() if k.partition(":")[2] in text}, path
            )
            self._path, self._on_disk = path, text
            self._remind(missing)
            self._parsed(lambda lesson: None)

        self._window.documents.ask_where(
            "Save the lesson", _LESSONS, self._path.name if self._path else "lesson.md", save
        )

    def ask_to_save_copy(self) -> None:
        def ask(lesson: Lesson) -> None:
            name = f"{lesson.path.stem if lesson.path else 'lesson'}-for-students.md"
            save = partial(save_student_copy, lesson, may_replace=True)
            self._window.documents.ask_where(
                "Save a copy with no answers", _LESSONS, name, lambda p: self._remind(save(p))
            )

        if self.isVisible() or self._is_current:
            self._window.show_editor(self)
            self._parsed(ask)
        else:
            ask(self._window.tutor.sitting.lesson)

    def _remind(self, missing: list[str]) -> None:
        if missing:
            dialogs.refuse(self, f"It is saved. To open, it needs these beside it: {', '.join(missing)}")


class LessonChooser(QDialog):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self.setWindowTitle("Lessons")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._window, self.list = window, named(QListWidget(), "Lessons")
        titles = {as_opened(name).title for name in SHIPPED}
        begun = [sitting.lesson for sitting in window.tutor.sittings if sitting.lesson.title not in titles]
        self._lessons = [
            *((lesson, lesson) for lesson in begun),
            *((as_opened(n), shipped_lesson(n)) for n in SHIPPED),
        ]
        self.list.addItems([lesson.title for lesson in begun])
        self.list.addItems(
            [(f"{LABS[n].title} lab: " if n in LABS else "") + as_opened(n).title for n in SHIPPED]
        )
        self.list.setCurrentRow(0)
        self.list.itemActivated.connect(self._start)
        box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        box.rejected.connect(self.reject)
        self.buttons = {}
        for label, act in (
            ("Start", self._start),
            ("Edit a copy", self._edit),
            ("Write a new one", self._new),
        ):
            self.buttons[label] = box.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
            self.buttons[label].clicked.connect(act)
        column = QVBoxLayout(self)
        column.addWidget(self.list)
        column.addWidget(box)
        self.list.setFocus()
        self.resize(520, 330)

    def _start(self) -> None:
        self.accept()
        self._window.tutor.open(self._lessons[self.list.currentRow()][0])

    def _edit(self) -> None:
        self.accept()
        self._window.source.edit(self._lessons[self.list.currentRow()][1])

    def _new(self) -> None:
        self.accept()
        self._window.source.edit(None)
