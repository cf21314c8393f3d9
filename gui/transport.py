"""The bar above the plots: play, step, the position in the run, and the panes."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QWidget

from estlab.engine.core.stored import stored_by
from estlab.engine.workspace.playback import Mode
from estlab.engine.workspace.session import Session
from estlab.gui.controls import Slider, keep_keys
from estlab.gui.form.choices import ChoiceField
from estlab.gui.layouts import FLUSH, Part, row_of

_LEFT = ("settings", "play", "back", "step", "stop")
_RIGHT = ("pin", "present", "lesson")
_DISPENSABLE = ("stop", "pin", "present", "settings", "back", "step")
_ROOM_FOR_WORDS = 130  # letters


class Pacing(QWidget):
    """A lab's own ways to step, and its speed."""

    def __init__(self, session: Session, strides: Sequence[QAction]) -> None:
        super().__init__()
        row = row_of(on=self, margins=FLUSH, gap=3)
        self._session = session
        self.buttons = {action.iconText(): keep_keys(QToolButton()) for action in strides}
        for button, action in zip(self.buttons.values(), strides, strict=True):
            button.setObjectName("stride")
            button.setDefaultAction(action)
            row.addWidget(button)
        if session.entry.speed:
            self.speed = ChoiceField(session.settings.setting(session.entry.speed), session)
            self.speed.label.hide()
            session.settings_changed.connect(self._refresh)
            row.addSpacing(4)
            row.addWidget(self.speed)
            self._refresh()

    def _refresh(self) -> None:
        self.speed.refresh()
        self.speed.setVisible(self.speed.setting.control.applies(self._session.settings))


class Transport(QWidget):
    sought = Signal(int)

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.buttons = {name: keep_keys(QToolButton()) for name in (*_LEFT, *_RIGHT)}
        self.slider = Slider()
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrow keys step anyway
        self.slider.setAccessibleName("Position in the run")
        self.slider.setToolTip("Drag to any moment of the run")
        self.slider.valueChanged.connect(self.sought)
        self.percent = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)

        self.buttons["lesson"].setObjectName("command")
        self.pacings = QHBoxLayout()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.slider.setMinimumWidth(80)
        self._fitted_to: object = None

        for name, button in self.buttons.items():
            button.setDefaultAction(actions[name])
            button.setIconSize(QSize(20, 20))
        (first, *left), right = ([self.buttons[name] for name in side] for side in (_LEFT, _RIGHT))
        parts: list[Part] = [first, 10, *left, self.pacings, 6, self.slider, self.percent, 10, *right]
        self._row = row_of(*parts, on=self, grows=self.slider, margins=FLUSH, gap=2)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Words give way to the slider, and then the buttons that only repeat a menu entry."""
        is_open = self.buttons["lesson"].isChecked()
        if (
            room := (self.width(), self.pacings.minimumSize().width(), self.font(), is_open)
        ) == self._fitted_to:
            return
        self._fitted_to = room
        roomy = self.width() >= _ROOM_FOR_WORDS * self.fontMetrics().averageCharWidth()
        style = (
            Qt.ToolButtonStyle.ToolButtonTextBesideIcon if roomy else Qt.ToolButtonStyle.ToolButtonIconOnly
        )
        for name in _RIGHT:
            self.buttons[name].setToolButtonStyle(style)
        if not is_open:  # It is a newcomer's way in, so its words are the last to go.
            self.buttons["lesson"].setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.percent.setVisible(roomy)
        for name in _DISPENSABLE:
            self.buttons[name].show()
        for name in _DISPENSABLE:
            self._row.invalidate()
            if self._row.minimumSize().width() > self.width():
                self.buttons[name].hide()
        if self._row.minimumSize().width() > self.width():
            self.buttons["lesson"].setToolButtonStyle(style)
        self._row.activate()

    def follow(self, session: Session) -> None:
        run = session.run
        progress = run.progress
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, run.end)
        self.slider.show_value(session.playback.heading_for.steps)
        self.percent.setFixedWidth(self.percent.fontMetrics().horizontalAdvance(" 100 %"))
        self.percent.setText(f"{100 * progress.done // progress.total} %")
        self._fit()  # each lab has its own controls


def status_text(session: Session) -> str:
    run, frame = session.run, session.playback.frame
    progress, count = run.progress, str(run.progress)
    if release := stored_by(run):
        state = f"saved by version {release}"
    elif session.playback.mode is Mode.FAILED:
        state = "failed"
    elif run.halted:
        state = "diverged"
    elif run.finished:
        count, state = f"{progress.total:,} {progress.unit}", "done"
    elif session.playback.playing:
        left = frame.seconds_left if frame and session.playback.has_result else None
        state = "running" if left is None else f"{_duration(left)} left"
    else:
        state = "stopped" if session.playback.mode is Mode.STOPPED else "paused"
    return f"{count}, {state}, seed {session.settings.seed}"


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
