"""The editor for lessons. Its text is the workspace's draft, and a preview plays that as a lesson."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtGui import QTextCursor

from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import Zoom
from estlab.engine.files.resources import resource_text
from estlab.engine.lessons.capture import captured_files, captured_step
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import fetcher, save_lesson, save_student_copy
from estlab.engine.lessons.text import parse_lesson
from estlab.engine.workspace.workspace import Draft, Workspace
from estlab.gui import dialogs
from estlab.gui.course.editor import EditorPane
from estlab.gui.course.text_editor import MARKDOWN
from estlab.gui.documents import Documents
from estlab.gui.tasks import Task
from estlab.gui.theme import Theme

Then = Callable[[], object]

_LESSON_KINDS = {"md": "Lessons", "markdown": "Lessons"}


class SourcePane(EditorPane):
    def __init__(self, theme: Theme, workspace: Workspace, documents: Documents) -> None:
        commands = {
            "Preview": self.preview,
            "Save…": self.ask_to_save,
            "For students…": self.ask_to_save_copy,
        }
        super().__init__(theme, "Lesson", MARKDOWN, commands)
        self.buttons["Preview"].setToolTip("Check it, and show the step that the cursor is in (Ctrl+Enter)")
        self._workspace = workspace
        self._lessons = workspace.lessons
        self._documents = documents
        self._origin: Lesson | None = None  # The text came from this lesson, or was last previewed as it.
        self._origin_text = ""  # The editor held this at that time.
        self.editor.textChanged.connect(self._note_text)
        workspace.loaded.connect(self._take_saved_draft)

    @property
    def _draft(self) -> Draft:
        return self._workspace.draft

    @property
    def _lesson_under_way(self) -> Lesson | None:
        return self._lessons.attempt.lesson if self._lessons.under_way else None

    @property
    def _has_newest_text(self) -> bool:
        """Whether the editor holds unsaved text, or that of the current lesson. A preview may be older."""
        is_of_current_lesson = self._lesson_under_way in (None, self._origin)
        return bool(self._draft.unsaved or (self._draft.text and is_of_current_lesson))

    def open(self, then: Then = lambda: None) -> None:
        """Open the draft if there is one, or else the current lesson, or else a new one."""
        if self._has_newest_text:
            self.wanted.emit()
            then()
        else:
            self.edit(self._lesson_under_way, then)

    def edit(self, lesson: Lesson | None, then: Then = lambda: None) -> None:
        """Put this lesson in the editor, or with None a new one. It asks before unsaved text is lost."""

        def start() -> None:
            self._take(lesson)
            self.wanted.emit()
            then()

        if self._draft.unsaved:
            dialogs.ask(self, "The lesson in the editor is not saved.", {"Discard it": start})
        else:
            start()

    def add_view(self, zooms: tuple[Zoom, ...]) -> None:
        """Add a step that shows what is on screen, with these zooms."""
        session = self._workspace.labs.current
        pinned = session.comparison.pinned
        panels = replace(session.sight.panels, zooms=zooms)
        step = captured_step(session.experiment, session.playback.paused_run, panels, pinned)
        files = captured_files(session.settings)
        if pinned:
            files = captured_files(pinned.lab.settings) | files

        def add() -> None:
            self._draft.files |= files
            self.editor.appendPlainText(step)
            self.editor.moveCursor(QTextCursor.MoveOperation.End)
            self.preview()

        self.open(add)

    def preview(self) -> None:
        """Check the text, and play it from the step that the cursor is in."""
        line = self.editor.textCursor().blockNumber() + 1

        def show(lesson: Lesson) -> None:
            steps_above = [number for number, step in enumerate(lesson.steps) if step.line <= line]
            self._play(lesson, max(steps_above, default=0))
            self.editor.setFocus()

        self._parse(show)

    def when_up_to_date(self, then: Then) -> None:
        """Go on once the lesson that plays is the one in the editor, and not an older version of it.

        If the text has a mistake, the editor shows that instead.
        """
        playing = self._lesson_under_way
        is_edited = bool(self.editor.text.strip()) and self.editor.text != self._origin_text
        is_same_lesson = playing is not None and (playing is self._origin or self._has_title_of(playing))
        if not (is_edited and (is_same_lesson or self.isVisible())):
            then()
            return

        def go_on(lesson: Lesson) -> None:
            self._play(lesson, self._lessons.attempt.step if is_same_lesson else 0)
            then()

        self._parse(go_on)

    def ask_to_save(self) -> None:
        """A lesson with mistakes is saved too, so that no text is lost."""

        def save(path: Path) -> None:
            text = self.editor.text
            missing = save_lesson(text, self._draft.files_in_use(), path)
            self._draft.path = path
            self._draft.text_on_disk = text
            self._name_missing_files(missing)
            self._parse(lambda lesson: None)

        name = self._draft.path.name if self._draft.path else "lesson.md"
        self._documents.ask_where("Save the lesson", _LESSON_KINDS, name, save)

    def ask_to_save_copy(self) -> None:
        """Save a copy with no answers: of the editor's text if that is the newest, or else of the lesson."""
        if self.isVisible() or self._has_newest_text:
            self.wanted.emit()
            self._parse(self._ask_to_save_copy_of)
        else:
            self._ask_to_save_copy_of(self._lessons.attempt.lesson)

    def _ask_to_save_copy_of(self, lesson: Lesson) -> None:
        def save(path: Path) -> None:
            self._name_missing_files(save_student_copy(lesson, path, may_replace=True))

        stem = lesson.path.stem if lesson.path else "lesson"
        self._documents.ask_where(
            "Save a copy with no answers", _LESSON_KINDS, f"{stem}-for-students.md", save
        )

    def _name_missing_files(self, missing: list[str]) -> None:
        if missing:
            dialogs.refuse(self, f"It is saved. To open, it needs these beside it: {', '.join(missing)}")

    def _note_text(self) -> None:
        self._draft.text = self.editor.text

    def _has_title_of(self, lesson: Lesson) -> bool:
        """Tell whether the text is a version of this lesson, as a draft from saved work may be."""
        return any(line.strip("# ") == lesson.title for line in self.editor.text.splitlines())

    def _take_saved_draft(self) -> None:
        self.reset(self._draft.text)
        playing = self._lesson_under_way
        self._origin = None
        self._origin_text = playing.text if playing else ""

    def _take(self, lesson: Lesson | None) -> None:
        text = lesson.text if lesson else resource_text("lessons", "new-lesson.txt")
        if text != self.editor.text:
            self.editor.replace_text(text)
            self._workspace.draft = Draft(text, text_on_disk=text)
            if lesson:
                self._draft.files = dict(lesson.files)
                self._draft.path = lesson.path
        self._origin = lesson
        self._origin_text = self.editor.text

    def _play(self, lesson: Lesson, step: int) -> None:
        self._origin = lesson
        self._origin_text = self.editor.text
        self._lessons.open(lesson, step, preview=True)

    def _parse(self, then: Callable[[Lesson], object]) -> None:
        """Read the text on another thread, and go on with its lesson. A mistake is shown at its line."""
        text = self.editor.text
        path = self._draft.path
        fetch = fetcher(path.parent if path else None, self._draft.files)

        def parse() -> Lesson | InputError:
            try:
                return parse_lesson(text, "The lesson", fetch, path, strict=True)
            except InputError as error:
                return error  # The task would pass on its message, but not its line.

        def done(outcome: Lesson | InputError) -> None:
            if isinstance(outcome, InputError):
                self.wanted.emit()
                self.show_mistake(str(outcome), outcome.line)
            else:
                self.show_mistake("")
                self._draft.files |= outcome.files
                then(outcome)

        Task(self, "Reading the lesson", parse, done, self.show_mistake)
