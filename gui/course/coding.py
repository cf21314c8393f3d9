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
    """Give a working example of an estimator for this lab and its scenario."""
    return session.settings.code_template() or resource_text("lessons", "estimator.txt")


class CodePane(EditorPane):
    """An example that the student has not touched is not their work. It follows the lab, and is not saved."""

    def __init__(self, theme: Theme, workspace: Workspace, work: WorkDialogs) -> None:
        commands = {"Run": self.run, "Stop": self._stop, "Template": self._show_template}
        super().__init__(theme, "Your estimator", PYTHON, commands)
        self._workspace = workspace
        self._work = work
        self._last_template = ""
        self._last_error: Exception | None = None
        self.editor.setLineWrapMode(self.editor.LineWrapMode.NoWrap)
        self.buttons["Run"].setToolTip("Race it against the built-in estimators (Ctrl+Enter)")
        self.editor.textChanged.connect(self._note_code)
        workspace.loaded.connect(lambda: self.reset(workspace.code))

    @property
    def _shows_template(self) -> bool:
        return bool(self._last_template) and self.editor.text == self._last_template

    def open(self) -> None:
        """Show the editor, once the student has given the name and ID that recovery needs."""
        self._work.with_student(self._open)

    def run(self) -> None:
        self.show_mistake("")
        try:
            self._workspace.run_code(self.editor.text)
        except InputError as error:
            self.show_mistake(str(error))

    def follow(self, session: Session) -> None:
        """Show the lab's example, and what the running code prints or gets wrong."""
        if self._shows_template and self.isVisible() and self._last_template != _template_for(session):
            self._show_template()
        self.buttons["Stop"].setEnabled(session.playback.can_stop)
        self.show_output(RUNNER.printed)
        if session.playback.error is not self._last_error:
            self._last_error = session.playback.error
            self._show_error(session)

    def _show_error(self, session: Session) -> None:
        """Show a mistake in the code. Its line is marked only if the text is still the one that ran."""
        error = session.playback.error
        if not isinstance(error, CodeError):
            self.show_mistake("")
        elif session.settings.own_code == self.editor.text:
            self.show_mistake(str(error), error.line)
        else:
            self.show_mistake(str(error))

    def _open(self) -> None:
        self.wanted.emit()
        code = self._workspace.labs.current.settings.own_code
        is_unread = code and code != self.editor.text and not RUNNER.may_run(code)
        if is_unread:
            self._offer(code)
        elif not self.editor.text or self._shows_template:
            self._show_template()

    def _offer(self, code: str) -> None:
        """Show code that came with an experiment, so that it can be read before it runs."""
        show = partial(self.editor.replace_text, code)
        if self._workspace.code:
            question = "This experiment holds other code than the editor. Show it in place of yours?"
            dialogs.ask(self, question, {"Show its code": show}, no="Keep mine")
        else:
            show()

    def _show_template(self) -> None:
        self._last_template = _template_for(self._workspace.labs.current)
        self.editor.replace_text(self._last_template)

    def _note_code(self) -> None:
        self._workspace.code = "" if self._shows_template else self.editor.text

    def _stop(self) -> None:
        self._workspace.labs.current.playback.stop()
