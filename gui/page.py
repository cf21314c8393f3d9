"""One lab's share of the window: its form and its canvas, both following its session."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from estlab.engine.core.charts import Touch
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Command, Stride
from estlab.engine.core.motion import PHASE_SECONDS
from estlab.engine.core.run import Run, phase_apart
from estlab.engine.core.stored import stored_by
from estlab.engine.files.disk import append_to_log
from estlab.engine.workspace.session import Session
from estlab.gui.controls import command_button, keep_keys, text_label
from estlab.gui.crashes import details_of, log_path
from estlab.gui.form.form import Form
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.plot.canvas import Canvas
from estlab.gui.theme import Theme, plain
from estlab.gui.transport import Pacing


def _hidden_frame(name: str) -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    frame.hide()
    return frame


class Page(QWidget):
    reveal_wanted = Signal()
    sound_wanted = Signal(object)  # a Command
    table_wanted = Signal(str, str)  # its name, and advice in case it is empty

    def __init__(self, session: Session, theme: Theme, open_groups: Mapping[str, bool]) -> None:
        super().__init__()
        self.session = session
        self.form = Form(self.session, theme, open_groups)
        commands = {command: self._action(command) for command in session.entry.commands}
        self._sounds = {action: command.sound for command, action in commands.items() if command.sound}
        strides = {stride: self._stride_actions(stride) for stride in session.entry.strides}
        self.own_actions = [
            *commands.values(),
            *(action for pair in strides.values() for action in pair),
        ]
        self.pacing = Pacing(self.session, [forward for forward, _ in strides.values()])
        self._shown: Run | None = None
        self.canvas = Canvas(theme, {key: action for c, action in commands.items() for key in c.panels})
        self.form.view_wanted.connect(self.canvas.show_tab)
        self.canvas.rule_dragged.connect(self.form.drag)
        self.canvas.touched.connect(self._touch)
        self.canvas.inset_added.connect(self.form.add_inset)

        self.failure_text, self._copy = text_label("error"), keep_keys(QPushButton("Copy details"))
        self._copy.clicked.connect(self._copy_failure)
        self.failure = _hidden_frame("failure")
        row_of(self.failure_text, self._copy, on=self.failure, grows=self.failure_text)

        self._stored_text, self.rerun = (
            text_label(),
            command_button("Run it again", self.session.playback.play),
        )
        self.stored_notice = _hidden_frame("notice")
        row_of(self._stored_text, self.rerun, on=self.stored_notice, grows=self._stored_text)

        self._why_covered, self._cover = text_label("large"), _hidden_frame("pane")
        self._why_covered.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.reveal = command_button("Show it without a prediction", self.reveal_wanted.emit)
        middle = column_of(None, self._why_covered, self.reveal, None, on=self._cover)
        middle.setAlignment(self.reveal, Qt.AlignmentFlag.AlignCenter)

        parts = self.failure, self.stored_notice, self.canvas
        column_of(*parts, on=self, grows=self.canvas, margins=FLUSH, gap=3).addWidget(self._cover, 1)
        self._details = ""
        self.session.updated.connect(self._refresh)
        self.session.playback.failed.connect(self._log_failure)
        self.session.sight.given.connect(self.canvas.show_panel_state)
        self.canvas.changed.connect(self._note_panels)
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self._timer.start(session.playback.poll_ms)

    def show_controls(self, on: bool) -> None:
        self.pacing.setVisible(on)
        for action in self.own_actions:
            action.setVisible(on)

    def discard(self) -> None:
        self.show_controls(False)
        for widget in (self.pacing, self.form, self):
            widget.hide()
            widget.deleteLater()

    def _poll(self) -> None:
        self.session.poll()
        if not self.session.busy:
            self._timer.stop()

    def _note_panels(self) -> None:
        self.session.sight.note(self.canvas.panel_state)

    def _follow_cover(self) -> None:
        if cover := self.session.cover:
            where = f"in step {cover.step}" if cover.step else "on the first page"
            words = f"<h2>What do you expect?</h2>The result is covered until the prediction {where}."
            self._why_covered.setText(words)
            self.reveal.setVisible(cover.can_reveal)
        if (on := cover is not None) != self.canvas.covered:
            # Hiding what has the focus would hand it, and so the space bar, to the next button.
            if has_keys := self.isAncestorOf(self.window().focusWidget()):
                self.setFocus()
            self._cover.setVisible(on)
            self.canvas.cover(on)
            if has_keys and not on:
                self.canvas.setFocus()

    def _action(self, command: Command) -> QAction:
        action = QAction(command.label, self, shortcut=QKeySequence(command.shortcut))
        action.setToolTip(f"{command.label} ({command.shortcut})")
        if command.every:
            timer = QTimer(self, interval=round(1000 * command.every))
            timer.timeout.connect(partial(self._repeat, command, action))
            action.setCheckable(True)
            action.toggled.connect(lambda on: timer.start() if on else timer.stop())
        else:
            action.triggered.connect(partial(self._obey, command))
        return action

    def _repeat(self, command: Command, action: QAction) -> None:
        """The repeats are one gesture, so that one Undo takes them all back."""
        before, cards = self.session.settings, self.canvas.cards
        if any(key in cards and cards[key].isVisible() for key in command.panels):
            self._change(command.changes(before), action)
        action.setChecked(self.session.settings != before)

    def _stride_actions(self, stride: Stride) -> list[QAction]:
        actions = []
        for text, key, by in (("Step", stride.forward_key, 1), ("Step back", stride.back_key, -1)):
            action = QAction(
                f"{text} {stride.label}", self, shortcut=QKeySequence(key), iconText=stride.brief
            )
            action.setToolTip(f"{action.text()} ({key})")
            action.triggered.connect(partial(self._stride, by, stride.name))
            actions.append(action)
        return actions

    def _stride(self, by: int, name: str) -> None:
        self.session.playback.step(by, name)

    def _obey(self, command: Command) -> None:
        if command.sound:
            self.sound_wanted.emit(command)
        elif not command.table:
            self._change(command.changes(self.session.settings))
        elif self.session.playback.has_result and not self.canvas.covered:
            self.table_wanted.emit(command.table, command.advice)

    def _touch(self, touch: Touch, gesture: object) -> None:
        self._change(self.session.entry.touched(self.session.settings, touch), gesture)

    def _change(self, changes: Mapping[str, Any], gesture: object = None) -> None:
        try:
            self.session.change(changes, gesture)
        except InputError as error:
            self.session.refused.emit(str(error))

    def _refresh(self) -> None:
        session = self.session
        if session.busy:
            self._timer.start(session.playback.poll_ms)
        self._follow_cover()
        for action, sound in self._sounds.items():
            action.setEnabled(sound in session.run.lab.sound_names and not self.canvas.covered)
        if session.playback.frame is not None:
            run, pace = session.playback.frame.run, session.run.lab.pace if session.playback.playing else None
            seconds = min(PHASE_SECONDS, 0.8 / pace.per_second) if pace else PHASE_SECONDS
            by, is_new = phase_apart(self._shown, run), not self._shown or self._shown.lab is not run.lab
            self.canvas.show_view(session.playback.frame.view, session.playback.dimmed, by, seconds, is_new)
            self._shown = run
        self.stored_notice.setVisible(bool(release := stored_by(session.run)))
        if release:
            words = f"These results were saved by version {release}, which computed them in another way."
            self._stored_text.setText(plain(words))
        self.failure.setVisible(session.playback.error is not None or bool(session.run.halted))
        self._copy.setVisible(
            session.playback.error is not None and not isinstance(session.playback.error, InputError)
        )
        if isinstance(session.playback.error, InputError):
            self.failure_text.setText(plain(str(session.playback.error)))
        elif session.playback.error is not None:
            cause = f"{type(session.playback.error).__name__}: {session.playback.error}"
            self.failure_text.setText(plain(f"The run failed. {cause[:300]}"))
        elif session.run.halted:
            advice = "This is the last sound state. Step back, or lower a rate."
            self.failure_text.setText(plain(f"{session.run.halted} {advice}"))

    def _log_failure(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            # Without the user's code, since the next person on a shared login can read the log.
            settings = {
                key: value for key, value in self.session.settings if key != self.session.settings.code_key()
            }
            self._details = f"{details_of(error)}\n{settings!r}"
            append_to_log(log_path(), self._details)

    def _copy_failure(self) -> None:
        QGuiApplication.clipboard().setText(self._details)
