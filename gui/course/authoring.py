"""The editor for lessons, and the list to choose one from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialogButtonBox, QListWidget, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import Zoom
from estlab.engine.files.resources import resource_text
from estlab.engine.labs import LABS
from estlab.engine.lessons.capture import captured_files, captured_step
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import BUNDLED, bundled_lesson, fetcher, save_lesson, save_student_copy
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.workspace import Draft, Workspace
from estlab.gui import dialogs
from estlab.gui.controls import named
from estlab.gui.course.editor import MARKDOWN, EditorPane
from estlab.gui.dialogs import CANCEL, Dialog
from estlab.gui.documents import Documents
from estlab.gui.layouts import column_of
from estlab.gui.tasks import Task
from estlab.gui.theme import Theme

_LESSONS = {"md": "Lessons", "markdown": "Lessons"}


class SourcePane(EditorPane):
    def __init__(self, theme: Theme, workspace: Workspace, documents: Documents) -> None:
        commands = {
            "Preview": self.preview,
            "Save…": self.ask_to_save,
            "For students…": self.ask_to_save_copy,
        }
        super().__init__(theme, "Lesson", MARKDOWN, commands)
        self.buttons["Preview"].setToolTip("Check it, and show the step that the cursor is in (Ctrl+Enter)")
        self._workspace, self._lessons, self._documents = workspace, workspace.lessons, documents
        self._shown: Lesson | None = None  # The text came from this lesson, or was last previewed as it.
        self.editor.textChanged.connect(self._note_text)
        workspace.loaded.connect(lambda: self.reset(workspace.draft.text))

    @property
    def _draft(self) -> Draft:
        return self._workspace.draft

    def _note_text(self) -> None:
        self._draft.text = self.editor.text

    @property
    def _is_current(self) -> bool:
        """Tell whether the editor holds the newest text of the current lesson. A preview may be older."""
        is_shown = not self._lessons.under_way or self._lessons.attempt.lesson is self._shown
        return bool(self._draft.unsaved or (self._draft.text and is_shown))

    def open(self, then: Callable[[], object] = lambda: None) -> None:
        """Open the draft if there is one, or else the current lesson, or else a new one."""
        if self._is_current:
            self.wanted.emit()
            then()
        else:
            self.edit(self._lessons.attempt.lesson if self._lessons.under_way else None, then)

    def edit(self, lesson: Lesson | None, then: Callable[[], object] = lambda: None) -> None:
        def start() -> None:
            text = lesson.text if lesson else resource_text("lessons", "new-lesson.txt")
            if text != self.editor.text:
                self.editor.replace_text(text)
                files, path = (dict(lesson.files), lesson.path) if lesson else ({}, None)
                self._workspace.draft = Draft(text, files, path, text_on_disk=text)
            self._shown = lesson
            self.wanted.emit()
            then()

        if self._draft.unsaved:
            dialogs.ask(self, "The lesson in the editor is not saved.", {"Discard it": start})
        else:
            start()

    def add_view(self, zooms: tuple[Zoom, ...]) -> None:
        session = self._workspace.labs.current
        paused, pinned = session.playback.paused_run, session.comparison.pinned
        step = captured_step(session.experiment, paused, replace(session.sight.panels, zooms=zooms), pinned)
        files = (captured_files(pinned.lab.settings) if pinned else {}) | captured_files(session.settings)

        def add() -> None:
            self._draft.files |= files
            self.editor.appendPlainText(step)
            self.editor.moveCursor(self.editor.textCursor().MoveOperation.End)
            self.preview()

        self.open(add)

    def _parsed(self, then: Callable[[Lesson], object]) -> None:
        text = self.editor.text
        fetch = fetcher(self._draft.path.parent if self._draft.path else None, self._draft.files)

        def parse() -> Lesson | InputError:
            try:
                return parse_lesson(text, "The lesson", fetch, self._draft.path, strict=True)
            except InputError as error:
                return error

        def done(found: Lesson | InputError) -> None:
            self.show_mistake(*((str(found), found.line) if isinstance(found, InputError) else ("",)))
            if isinstance(found, Lesson):
                self._draft.files |= found.files
                then(found)

        Task(self, "Reading the lesson", parse, done, self.show_mistake)

    def preview(self) -> None:
        line = self.editor.textCursor().blockNumber() + 1

        def show(lesson: Lesson) -> None:
            self._shown = lesson
            self._lessons.open(
                lesson, max(sum(step.line <= line for step in lesson.steps) - 1, 0), preview=True
            )
            self.editor.setFocus()

        self._parsed(show)

    def ask_to_save(self) -> None:
        """A lesson with mistakes is saved too, so that no text is lost."""

        def save(path: Path) -> None:
            text = self.editor.text
            missing = save_lesson(
                text, {k: f for k, f in self._draft.files.items() if k.partition(":")[2] in text}, path
            )
            self._draft.path, self._draft.text_on_disk = path, text
            self._remind(missing)
            self._parsed(lambda lesson: None)

        self._documents.ask_where(
            "Save the lesson", _LESSONS, self._draft.path.name if self._draft.path else "lesson.md", save
        )

    def ask_to_save_copy(self) -> None:
        def ask(lesson: Lesson) -> None:
            name = f"{lesson.path.stem if lesson.path else 'lesson'}-for-students.md"
            save = partial(save_student_copy, lesson, may_replace=True)
            self._documents.ask_where(
                "Save a copy with no answers", _LESSONS, name, lambda p: self._remind(save(p))
            )

        if self.isVisible() or self._is_current:
            self.wanted.emit()
            self._parsed(ask)
        else:
            ask(self._lessons.attempt.lesson)

    def _remind(self, missing: list[str]) -> None:
        if missing:
            dialogs.refuse(self, f"It is saved. To open, it needs these beside it: {', '.join(missing)}")


class LessonChooser(Dialog):
    def __init__(self, window: QWidget, lessons: LessonPlayer, source: SourcePane) -> None:
        super().__init__(window, "Lessons")
        self._player, self._source, self.list = lessons, source, named(QListWidget(), "Lessons")
        titles = {bundled_lesson(name).title for name in BUNDLED}
        begun = [attempt.lesson for attempt in lessons.attempts if attempt.lesson.title not in titles]
        self._lessons = [*begun, *map(bundled_lesson, BUNDLED)]
        self.list.addItems([lesson.title for lesson in begun])
        self.list.addItems(
            [(f"{LABS[n].title} lab: " if n in LABS else "") + bundled_lesson(n).title for n in BUNDLED]
        )
        self.list.setCurrentRow(0)
        self.list.itemDoubleClicked.connect(self._start)
        box = self.button_box(CANCEL)
        self.buttons = {}
        for label, act in (
            ("Start", self._start),
            ("Edit a copy", self._edit),
            ("Write a new one", self._new),
        ):
            self.buttons[label] = box.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
            self.buttons[label].clicked.connect(act)
        column_of(self.list, box, on=self)
        self.buttons["Start"].setDefault(True)
        self.list.setFocus()
        self.resize(520, 330)

    def _start(self) -> None:
        self.accept()
        self._player.open(self._lessons[self.list.currentRow()])

    def _edit(self) -> None:
        self.accept()
        self._source.edit(self._lessons[self.list.currentRow()])

    def _new(self) -> None:
        self.accept()
        self._source.edit(None)
