"""One lab's share of the window: its form, its canvas and its own actions, all following its session."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QWidget

from estlab.engine.core.charts import Touch
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Command, Stride
from estlab.engine.core.motion import PHASE_SECONDS
from estlab.engine.core.run import Run, phase_apart
from estlab.engine.workspace.job import Frame
from estlab.engine.workspace.session import Session
from estlab.gui.banners import CoverSheet, FailureBanner, StoredNotice, WaitNotice
from estlab.gui.form.form import Form
from estlab.gui.layouts import FLUSH, column_of
from estlab.gui.plot.canvas import Canvas
from estlab.gui.theme import Theme
from estlab.gui.transport import Pacing

_MOVING_SHARE = 0.8  # While a run plays, a phase moves for at most this share of the time until the next.


class Page(QWidget):
    """The page itself holds the canvas. The window puts its `form` and its `pacing` elsewhere."""

    reveal_wanted = Signal()
    sound_wanted = Signal(object)  # It carries a Command.
    table_wanted = Signal(str, str)  # It carries the table's name, and advice in case that is empty.

    def __init__(
        self, session: Session, theme: Theme, typesetter: Executor, open_groups: Mapping[str, bool]
    ) -> None:
        super().__init__()
        self.session = session
        self._shown_run: Run | None = None

        self._commands = {command: self._command_action(command) for command in session.entry.commands}
        self.own_actions = list(self._commands.values())
        forward_strides = []
        for stride in session.entry.strides:
            forward = self._stride_action(stride, by=1)
            forward_strides.append(forward)
            self.own_actions += [forward, self._stride_action(stride, by=-1)]
        self.pacing = Pacing(session, forward_strides)

        self.form = Form(session, theme, open_groups)
        on_panels = {key: action for command, action in self._commands.items() for key in command.panels}
        self.canvas = Canvas(theme, typesetter, on_panels)
        self.failure = FailureBanner(session)
        self.stored_notice = StoredNotice(session)
        self.wait_notice = WaitNotice(session)
        self.cover = CoverSheet(self.reveal_wanted.emit)
        banners = self.failure, self.stored_notice, self.wait_notice
        column = column_of(*banners, self.canvas, on=self, grows=self.canvas, margins=FLUSH, gap=3)
        column.addWidget(self.cover, stretch=1)

        self.form.view_wanted.connect(self.canvas.show_tab)
        self.canvas.rule_dragged.connect(self.form.drag)
        self.canvas.touched.connect(self._touch)
        self.canvas.inset_added.connect(self.form.add_inset)
        self.canvas.changed.connect(self._note_panels)
        session.updated.connect(self._refresh)
        session.playback.glimpsed.connect(self._show_glimpse)
        session.sight.given.connect(self.canvas.show_panel_state)

        self._poll_timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._poll_timer.timeout.connect(self._poll)
        self._poll_timer.start(session.playback.poll_ms)

    def show_controls(self, on: bool) -> None:
        """Show or hide this lab's part of the transport bar and of the Run menu."""
        self.pacing.setVisible(on)
        for action in self.own_actions:
            action.setVisible(on)

    def discard(self) -> None:
        self.show_controls(False)
        for widget in (self.pacing, self.form, self):
            widget.hide()
            widget.deleteLater()

    # Following the session

    def _poll(self) -> None:
        self.session.poll()
        if not self.session.busy:
            self._poll_timer.stop()

    def _note_panels(self) -> None:
        self.session.sight.note(self.canvas.panel_state)

    def _refresh(self) -> None:
        playback = self.session.playback
        if self.session.busy:
            self._poll_timer.start(playback.poll_ms)
        self._follow_cover()
        self.canvas.withhold_sentences(self.session.withholds_sentences)
        for command, action in self._commands.items():
            if command.sound:
                action.setEnabled(command.sound in playback.run.lab.sound_names and not self.canvas.covered)
        if playback.frame is not None:
            self._show_frame(playback.frame)
        self.stored_notice.refresh()
        self.wait_notice.refresh()
        self.failure.refresh()

    def _show_frame(self, frame: Frame) -> None:
        playback = self.session.playback
        seconds = PHASE_SECONDS
        if playback.pace:
            seconds = min(seconds, _MOVING_SHARE / playback.pace.per_second)
        by = phase_apart(self._shown_run, frame.run)
        has_other_settings = self._shown_run is None or self._shown_run.lab is not frame.run.lab
        self.canvas.show_view(frame.view, by, seconds, together=has_other_settings)
        self.canvas.dim(playback.dimmed)
        self._shown_run = frame.run

    def _show_glimpse(self) -> None:
        assert self.session.playback.frame is not None
        self.canvas.show_main_plot(self.session.playback.frame.view)

    def _follow_cover(self) -> None:
        cover = self.session.cover
        covered = cover is not None
        if cover:
            self.cover.explain(cover)
        if covered == self.canvas.covered:
            return
        # Hiding what has the focus would hand it, and so the space bar, to the next button.
        had_focus = self.isAncestorOf(self.window().focusWidget())
        if had_focus:
            self.setFocus()
        self.cover.setVisible(covered)
        self.canvas.cover(covered)
        if had_focus and not covered:
            self.canvas.setFocus()

    # The lab's own actions

    def _command_action(self, command: Command) -> QAction:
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

    def _stride_action(self, stride: Stride, by: int) -> QAction:
        text = f"Step {stride.label}" if by > 0 else f"Step back {stride.label}"
        key = stride.forward_key if by > 0 else stride.back_key
        action = QAction(text, self, shortcut=QKeySequence(key), iconText=stride.brief)
        action.setToolTip(f"{text} ({key})")
        action.triggered.connect(lambda: self.session.playback.step(by, stride.name))
        return action

    def _obey(self, command: Command) -> None:
        if command.sound:
            self.sound_wanted.emit(command)
        elif command.tours:
            self._bring_into_sight(command.panels)
            self.session.playback.play_tour()
        elif not command.table:
            self._change(command.changes(self.session.settings))
        elif self.session.playback.has_result and not self.canvas.covered:
            self.table_wanted.emit(command.table, command.advice)

    def _is_in_sight(self, panels: Sequence[str]) -> bool:
        cards = self.canvas.cards
        return any(key in cards and cards[key].isVisible() for key in panels)

    def _bring_into_sight(self, panels: Sequence[str]) -> None:
        """Show a view that has one of these panels, unless one is in sight already."""
        tabs = [tab for tab in self.session.run.lab.tabs if tab.keys().intersection(panels)]
        if tabs and not self._is_in_sight(panels):
            self.canvas.show_tab(tabs[0].key)

    def _repeat(self, command: Command, action: QAction) -> None:
        """Do a command once more, and switch it off if its panel is out of sight or nothing changes."""
        before = self.session.settings
        if self._is_in_sight(command.panels):
            self._change(command.changes(before), gesture=action)  # One Undo takes all repeats back.
        action.setChecked(self.session.settings != before)

    def _touch(self, touch: Touch, gesture: object) -> None:
        self._change(self.session.entry.touched(self.session.settings, touch), gesture)

    def _change(self, changes: Mapping[str, Any], gesture: object = None) -> None:
        try:
            self.session.change(changes, gesture)
        except InputError as error:
            self.session.refused.emit(str(error))
