"""The editor for a student's own estimator."""

from functools import partial
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.files.resources import resource_text
from engine.own_code import RUNNER, CodeError
from gui import dialogs
from gui.course.editor import PYTHON, EditorPane
from gui.session import Session

if TYPE_CHECKING:
    from gui.window import Window


class CodePane(EditorPane):
    def __init__(self, window: "Window") -> None:
        commands = {"Run": self.run, "Stop": self._stop, "Template": self._template}
        super().__init__(window.theme, "Your estimator", PYTHON, commands)
        self.editor.setLineWrapMode(self.editor.LineWrapMode.NoWrap)
        self.buttons["Run"].setToolTip("Race it against the built-in estimators (Ctrl+Enter)")
        self._window = window
        self._error: Exception | None = None

    @property
    def code(self) -> str:
        """Nothing, while it is only the template."""
        return self.editor.text * (self.editor.text != resource_text("lessons", "estimator.txt"))

    def open(self) -> None:
        self._window.desk.with_student(self._open)

    def _open(self) -> None:
        self._window.show_editor(self)
        unread = getattr(self._window.session.settings, "code", "")
        if unread and unread != self.editor.text and not RUNNER.may_run(unread):
            show = partial(self.editor.replace_text, unread)
            if self.code:
                question = "This experiment holds other code than the editor. Show it in place of yours?"
                dialogs.ask(self, question, {"Show its code": show}, no="Keep mine")
            else:
                show()
        elif not self.editor.text:
            self._template()

    def _template(self) -> None:
        self.editor.replace_text(resource_text("lessons", "estimator.txt"))

    def _session(self) -> Session:
        if "code" not in self._window.session.settings.declared():
            self._window.show_lab("linear")
        return self._window.session

    def run(self) -> None:
        """The one place in the window that lets code run."""
        session, code = self._session(), self.editor.text
        self.show_mistake("")
        RUNNER.approve(code)
        try:
            if code == getattr(session.settings, "code", ""):
                session.apply(session.settings)
            else:
                session.change({"code": code})
        except InputError as error:
            self.show_mistake(str(error))

    def _stop(self) -> None:
        self._window.session.stop()

    def follow(self, session: Session) -> None:
        self.buttons["Stop"].setEnabled(session.can_stop)
        self.show_output(RUNNER.printed)
        if session.error is not self._error:
            self._error = error = session.error
            unchanged = getattr(session.settings, "code", "") == self.editor.text
            self.show_mistake(
                *((str(error), error.line if unchanged else None) if isinstance(error, CodeError) else ("",))
            )
