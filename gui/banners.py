"""What a lab's page shows above its plots or in place of them: a failure, a notice or a cover."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFrame, QPushButton

from estlab.engine.core.errors import InputError
from estlab.engine.core.stored import stored_by
from estlab.engine.files.disk import append_to_log
from estlab.engine.workspace.session import Cover, Session
from estlab.gui.controls import command_button, keep_keys, text_label
from estlab.gui.crashes import details_of, log_path
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import plain, rich

_MOST_LETTERS_OF_A_CAUSE = 300


class FailureBanner(QFrame):
    """It says why the run failed or halted. An unexpected error is logged, and its details can be copied."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("failure")
        self._session = session
        self._details = ""
        self.text = text_label("error")
        self._copy = keep_keys(QPushButton("Copy details"))
        self._copy.clicked.connect(lambda: QGuiApplication.clipboard().setText(self._details))
        row_of(self.text, self._copy, on=self, grows=self.text)
        self.hide()
        session.playback.failed.connect(self._log)

    def refresh(self) -> None:
        error = self._session.playback.error
        halted = self._session.run.halted
        is_unexpected = error is not None and not isinstance(error, InputError)
        self.setVisible(error is not None or bool(halted))
        self._copy.setVisible(is_unexpected)
        if is_unexpected:
            cause = f"{type(error).__name__}: {error}"
            self.text.setText(plain(f"The run failed. {cause[:_MOST_LETTERS_OF_A_CAUSE]}"))
        elif error is not None:
            self.text.setText(plain(str(error)))
        elif halted:
            self.text.setText(plain(f"{halted} This is the last sound state. Step back, or lower a rate."))

    def _log(self, error: Exception) -> None:
        if isinstance(error, InputError):
            return
        # The user's code is left out, since the next person on a shared login can read the log.
        settings = self._session.settings
        values = {key: value for key, value in settings if key != settings.code_key()}
        self._details = f"{details_of(error)}\n{values!r}"
        append_to_log(log_path(), self._details)


class StoredNotice(QFrame):
    """It says that the results on screen were computed by another release, and offers to run them again."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._session = session
        self._text = text_label()
        self.rerun = command_button("Run it again", session.playback.play)
        row_of(self._text, self.rerun, on=self, grows=self._text)
        self.hide()

    def refresh(self) -> None:
        release = stored_by(self._session.run)
        self.setVisible(bool(release))
        if release:
            words = f"These results were saved by version {release}, which computed them in another way."
            self._text.setText(plain(words))


class WaitNotice(QFrame):
    """It says what a run is doing, and for how long, once its first result has taken a second."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("notice")
        self._session = session
        self._awaited_lab: object = None
        self._seconds = 0
        self._each_second = QTimer(self, interval=1000)
        self._each_second.timeout.connect(self._count)
        self.text = text_label()
        row_of(self.text, on=self, grows=self.text)
        self.hide()

    def refresh(self) -> None:
        playback = self._session.playback
        awaited = playback.run.lab if playback.playing and not playback.has_result else None
        if awaited is self._awaited_lab:
            return
        self._awaited_lab = awaited
        self._seconds = 0
        self.hide()
        if awaited is None:
            self._each_second.stop()
        else:
            self._each_second.start()

    def _count(self) -> None:
        self._seconds += 1
        self.text.setText(rich(f"{self._session.run.lab.first_work}: {self._seconds} s so far."))
        self.show()


class CoverSheet(QFrame):
    """It stands in place of the plots until a prediction is made."""

    def __init__(self, reveal: Callable[[], object]) -> None:
        super().__init__()
        self.setObjectName("pane")
        self._text = text_label("large")
        self._text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.reveal = command_button("Show it without a prediction", reveal)
        column = column_of(None, self._text, self.reveal, None, on=self)
        column.setAlignment(self.reveal, Qt.AlignmentFlag.AlignCenter)
        self.hide()

    def explain(self, cover: Cover) -> None:
        if cover.step is None:
            text = "<h2>Read the sheet's first page</h2>Then press Start, and the first experiment begins."
        else:
            where = f"in step {cover.step}" if cover.step else "on the first page"
            text = f"<h2>What do you expect?</h2>The result is covered until the prediction {where}."
        self._text.setText(text)
        self.reveal.setVisible(cover.can_reveal)
