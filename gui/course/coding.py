"""The editor for a student's own estimator."""

from functools import partial

from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER, CodeError
from estlab.engine.files.resources import resource_text
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.workspace import Workspace
from estlab.gui import dialogs
from estlab.gui.course.editor import EditorPane
from estlab.gui.course.text_editor import PYTHON
from estlab.gui.course.work_dialogs import WorkDialogs
from estlab.gui.theme import Theme


def _template_for(session: Session) -> str:
    return session.settings.code_template() or resource_text("lessons", "estimator.txt")


class CodePane(EditorPane):
    def __init__(self, theme: Theme, workspace: Workspace, work: WorkDialogs) -> None:
        commands = {"Run": self.run, "Stop": self._stop, "Template": self._template}
        super().__init__(theme, "Your estimator", PYTHON, commands)
        self.editor.setLineWrapMode(self.editor.LineWrapMode.NoWrap)
        self.buttons["Run"].setToolTip("Race it against the built-in estimators (Ctrl+Enter)")
        self._workspace, self._work = workspace, work
        self._last_template = ""
        self.editor.textChanged.connect(self._note_code)
        workspace.loaded.connect(lambda: self.reset(workspace.code))
        self._error: Exception | None = None

    def _note_code(self) -> None:
        self._workspace.code = "" if self.editor.text == self._last_template else self.editor.text

    def open(self) -> None:
        self._work.with_student(self._open)

    def _open(self) -> None:
        self.wanted.emit()
        unread = self._workspace.labs.current.settings.own_code
        if unread and unread != self.editor.text and not RUNNER.may_run(unread):
            show = partial(self.editor.replace_text, unread)
            if self._workspace.code:
                question = "This experiment holds other code than the editor. Show it in place of yours?"
                dialogs.ask(self, question, {"Show its code": show}, no="Keep mine")
            else:
                show()
        elif self.editor.text in ("", self._last_template):
            self._template()

    def _template(self) -> None:
        self._last_template = _template_for(self._workspace.labs.current)
        self.editor.replace_text(self._last_template)

    def run(self) -> None:
        self.show_mistake("")
        try:
            self._workspace.run_code(self.editor.text)
        except InputError as error:
            self.show_mistake(str(error))

    def _stop(self) -> None:
        self._workspace.labs.current.playback.stop()

    def follow(self, session: Session) -> None:
        is_untouched = self._last_template and self.editor.text == self._last_template
        if is_untouched and self.isVisible() and self._last_template != _template_for(session):
            self._template()
        self.buttons["Stop"].setEnabled(session.playback.can_stop)
        self.show_output(RUNNER.printed)
        if session.playback.error is not self._error:
            self._error = error = session.playback.error
            unchanged = session.settings.own_code == self.editor.text
            self.show_mistake(
                *((str(error), error.line if unchanged else None) if isinstance(error, CodeError) else ("",))
            )
