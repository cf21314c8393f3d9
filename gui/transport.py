"""The bar above the plots, which plays and steps the run, and the words that say how far it is."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QLabel, QSizePolicy, QToolButton, QWidget

from estlab.engine.core.stored import stored_by
from estlab.engine.workspace.playback import Mode, Playback
from estlab.engine.workspace.session import Session
from estlab.gui.controls import Slider, keep_keys, named
from estlab.gui.form.choices import ChoiceField
from estlab.gui.layouts import FLUSH, row_of

# These name the buttons' actions.
_RUN_BUTTONS = ("play", "back", "step", "stop")
_RIGHT_BUTTONS = ("pin", "present", "lesson")
_FIRST_TO_GO = ("stop", "pin", "present", "settings", "back", "step")

_ROOM_FOR_WORDS = 130  # In a bar at least this many letters wide, the buttons on the right have names.
_WITH_WORDS = Qt.ToolButtonStyle.ToolButtonTextBesideIcon
_ICON_ONLY = Qt.ToolButtonStyle.ToolButtonIconOnly


class Pacing(QWidget):
    """A lab's own ways to step, and its speed."""

    def __init__(self, session: Session, strides: Sequence[QAction]) -> None:
        super().__init__()
        self._session = session
        self.buttons: dict[str, QToolButton] = {}  # A button's text is its key.
        row = row_of(on=self, margins=FLUSH, gap=3)
        for action in strides:
            button = keep_keys(QToolButton())
            button.setObjectName("stride")
            button.setDefaultAction(action)
            row.addWidget(button)
            self.buttons[action.iconText()] = button
        if session.entry.speed:
            self.speed = ChoiceField(session.settings.setting(session.entry.speed), session)
            self.speed.label.hide()
            row.addSpacing(4)
            row.addWidget(self.speed)
            session.settings_changed.connect(self._refresh_speed)
            self._refresh_speed()

    def _refresh_speed(self) -> None:
        self.speed.refresh()
        self.speed.setVisible(self.speed.setting.control.applies(self._session.settings))


class Transport(QWidget):
    sought = Signal(int)  # The slider was dragged to this step.

    def __init__(self, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._pacing_in_sight: Pacing | None = None
        # The bar is fitted again only when its `_conditions` differ from these.
        self._fitted_to: object = None

        self.buttons: dict[str, QToolButton] = {}
        for name in ("settings", *_RUN_BUTTONS, *_RIGHT_BUTTONS):
            button = keep_keys(QToolButton())
            button.setDefaultAction(actions[name])
            button.setIconSize(QSize(20, 20))
            self.buttons[name] = button
        self.buttons["lesson"].setObjectName("command")

        self.slider = named(Slider(), "Position in the run")
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The arrow keys step anyway.
        self.slider.setToolTip("Drag to any moment of the run")
        self.slider.setMinimumWidth(80)
        self.slider.valueChanged.connect(self.sought)
        self.percent = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.pacings = QHBoxLayout()  # It holds each open lab's Pacing, of which one is in sight.

        self._row = row_of(
            self.buttons["settings"],
            10,
            *(self.buttons[name] for name in _RUN_BUTTONS),
            self.pacings,
            6,
            self.slider,
            self.percent,
            10,
            *(self.buttons[name] for name in _RIGHT_BUTTONS),
            on=self,
            grows=self.slider,
            margins=FLUSH,
            gap=2,
        )

    def follow(self, session: Session, pacing: Pacing) -> None:
        """Show how far the session's run is. `pacing` belongs to the same lab."""
        self._pacing_in_sight = pacing
        progress = session.run.progress
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, session.run.end)
        self.slider.show_value(session.playback.heading_for.steps)
        self.percent.setFixedWidth(self.percent.fontMetrics().horizontalAdvance(" 100 %"))
        self.percent.setText(f"{100 * progress.done // progress.total} %")
        self._fit()  # Each lab has its own controls.

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Words give way to the slider, and then the buttons, which only repeat entries of the menus."""
        lesson_button = self.buttons["lesson"]
        if self._conditions() == self._fitted_to:
            return
        strides = list(self._pacing_in_sight.buttons.values()) if self._pacing_in_sight else []
        buttons = [self.buttons[name] for name in _FIRST_TO_GO]
        for button in (*buttons, *strides):
            button.show()

        has_room = self.width() >= _ROOM_FOR_WORDS * self.fontMetrics().averageCharWidth()
        style = _WITH_WORDS if has_room else _ICON_ONLY
        self.percent.setVisible(has_room)
        for name in _RIGHT_BUTTONS:
            self.buttons[name].setToolButtonStyle(style)
        if not lesson_button.isChecked():  # It is a newcomer's way in, so it keeps its words for longer.
            lesson_button.setToolButtonStyle(_WITH_WORDS)

        self._hide_until_it_fits(buttons)
        if self._overflows():
            lesson_button.setToolButtonStyle(style)
        self._hide_until_it_fits(strides[::-1])
        self._fitted_to = self._conditions()
        self._row.activate()

    def _conditions(self) -> object:
        """Give all that decides what fits."""
        pacing_width = self.pacings.minimumSize().width()
        return (
            self.width(),
            self._pacing_in_sight,
            pacing_width,
            self.font(),
            self.buttons["lesson"].isChecked(),
        )

    def _hide_until_it_fits(self, buttons: Sequence[QToolButton]) -> None:
        for button in buttons:
            if self._overflows():
                button.hide()

    def _overflows(self) -> bool:
        if self._pacing_in_sight:
            self._pacing_in_sight.updateGeometry()  # Qt would remember its size until the next event.
        self.pacings.invalidate()
        self._row.invalidate()
        return self._row.minimumSize().width() > self.width()


def status_text(session: Session) -> str:
    """Say how far the run is, as in "120 of 500 trials, 3 s left, seed 0"."""
    progress = session.run.progress
    state = _state_text(session.playback)
    count = f"{progress.total:,} {progress.unit}" if state == "done" else str(progress)
    return f"{count}, {state}, seed {session.settings.seed}"


def _state_text(playback: Playback) -> str:
    if release := stored_by(playback.run):
        return f"saved by version {release}"
    if playback.mode is Mode.FAILED:
        return "failed"
    if playback.run.halted:
        return "diverged"
    if playback.run.finished:
        return "done"
    if not playback.playing:
        return "stopped" if playback.mode is Mode.STOPPED else "paused"
    if playback.frame and playback.has_result and playback.frame.seconds_left is not None:
        return f"{_duration_text(playback.frame.seconds_left)} left"
    return "running"


def _duration_text(seconds: float) -> str:
    """Write up to 90 seconds as seconds, up to 90 minutes as minutes, and more as hours."""
    minutes = seconds / 60
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    if minutes < 90:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:,.1f} h"
