"""One lab at work. Widgets only watch a session and call it.

The session keeps the settings, and makes the run follow them. Its parts do the other jobs:

- `playback` plays, pauses and rewinds the run.
- `comparison` keeps the pinned run and the branches, which are drawn behind it.
- `history` keeps earlier settings, for undo.
- `sight` knows which panels and curves the user looks at.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from estlab.engine.core.compare import Ghost
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab, LabEntry
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.labs import Experiment
from estlab.engine.workspace.comparison import ComparedRuns
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.history import History
from estlab.engine.workspace.playback import Playback
from estlab.engine.workspace.sight import Sight
from estlab.engine.workspace.work import LabWork, RunSnapshot

_MOST_KEYS_NAMED = 6  # A refusal must fit in the status bar.


class Cover(NamedTuple):
    """The result is hidden until the prediction in a lesson's step is made."""

    step: int | None  # With None, a sheet is on its title page, and no experiment has begun.
    can_reveal: bool


class Lock(NamedTuple):
    """A lesson's step holds the settings named by `keys` at the values that they have in `settings`."""

    settings: Settings
    keys: frozenset[str]


class Session:
    """While a session is `busy`, its owner must call `poll` every `playback.poll_ms` ms, or else `wait`."""

    def __init__(self, experiment: Experiment) -> None:
        self.settings_changed: Event[[]] = Event()
        self.updated: Event[[]] = Event()  # The frame, the mode, the cover or the dimming has changed.
        self.refused: Event[[str]] = Event()  # It carries a message for the user.

        self.entry: LabEntry = experiment.entry
        self.history = History(experiment.settings)
        self.sight = Sight()
        self.comparison = ComparedRuns(experiment.entry)
        self.playback = Playback(Run.begin(experiment.build()), self._ghosts, self._wanted_panels)
        self.cover: Cover | None = None
        self.withholds_sentences = False  # On a marked sheet, they would give away what is asked.
        self.revision = 0  # It counts what the user has done here.
        self._lock: Lock | None = None
        self._has_untold_change = False  # `settings_changed` waits for the next frame of a drag.
        self._branching_gesture: object = None
        self._branching_step = 0  # That gesture began at this step.

        self.sight.moved.connect(self._draw_new_panels)
        self.comparison.changed.connect(self.playback.redraw)
        self.comparison.computing.connect(self.updated.emit)
        self.comparison.failed.connect(self.refused.emit)
        self.playback.updated.connect(self._catch_up)
        self.playback.updated.connect(self._drop_empty_rows)
        self.playback.updated.connect(self.updated.emit)
        self.playback.rerun_wanted.connect(lambda: self._follow_settings(from_start=True))
        self.playback.redraw()

    @property
    def settings(self) -> Settings:
        return self.history.current

    @property
    def settings_in_force(self) -> Settings:
        """The settings at the moment shown, with the changes that were made during training up to then."""
        return self.settings.at(self.run.index)

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.entry, self.settings)

    @property
    def run(self) -> Run:
        """The latest moment that is known for the current settings."""
        return self.playback.run

    @property
    def locked(self) -> frozenset[str]:
        """The settings that a lesson's step does not let the user change."""
        return self._lock.keys if self._lock else frozenset()

    @property
    def busy(self) -> bool:
        return self.playback.busy or self.comparison.busy

    # Changing the settings

    def change(self, changes: Mapping[str, Any], gesture: object = None) -> None:
        """Change some settings, or raise an InputError and change nothing.

        All changes with the same `gesture`, such as those of one drag, are undone together.
        """
        try:
            settings = self._settings_after(changes, gesture)
        except InputError:
            self._catch_up()  # Told later, the change before this one would wipe the refusal from the form.
            raise
        if settings.changes_from(self.settings):
            self.revision += 1
        self.history.push(settings, gesture)
        self._follow_settings(gesture)

    def apply(self, settings: Settings) -> None:
        """Replace all the settings, and play from the start. If a lock forbids it, `refused` is emitted."""
        try:
            self._check_lock(settings)
        except InputError as error:
            self.refused.emit(str(error))
            return
        self.history.push(settings)
        self._follow_settings(from_start=True)

    def open(self, settings: Settings) -> None:
        """Apply another experiment. What a lesson's step hid does not carry over to it."""
        self.apply(settings)
        if self.settings == settings:
            self.sight.drop_given()

    def undo(self) -> None:
        self.history.move(-1)
        self._follow_settings()

    def redo(self) -> None:
        self.history.move(1)
        self._follow_settings()

    def pin(self, on: bool) -> None:
        """Keep the run on screen to compare later runs with, or let the pinned run go."""
        self.revision += 1
        self.comparison.pin(self.run if on and self.playback.has_result else None)

    def _settings_after(self, changes: Mapping[str, Any], gesture: object) -> Settings:
        """Give the settings that these changes lead to, or refuse them."""
        effects = {self.settings.setting(key).control.effect for key in changes}
        if effects == {"branch"}:
            settings = self.settings.edited(self._step_to_branch_at(gesture), changes)
        else:
            settings = self.settings.changed(changes)
        self._check_lock(settings)
        return settings

    def _step_to_branch_at(self, gesture: object) -> int:
        """Give the step from which a change during training holds. A drag keeps the step that it began at."""
        if gesture is None or gesture is not self._branching_gesture:
            step = self.playback.heading_for.steps
            self._branching_gesture = gesture
            self._branching_step = step if step < self.run.lab.steps else 0
        return self._branching_step

    # What a lesson's step asks for

    def lock(self, settings: Settings, keys: frozenset[str]) -> None:
        """Hold the settings named by `keys` at their values in `settings`, until `unlock`."""
        if self._lock == Lock(settings, keys):
            return
        self._lock = Lock(settings, keys)
        if self.settings.breaches(settings, keys):
            self.apply(settings)
        if keys:
            self.history = History(self.settings)  # Otherwise undo would lead out of the lock.
        self.settings_changed.emit()

    def unlock(self) -> None:
        """The lesson has left its step: free the settings, and show what the step hid."""
        if self._lock is not None:
            self._lock = None
            self.sight.drop_given()
            self.settings_changed.emit()

    def conceal(self, cover: Cover | None, withholds_sentences: bool) -> None:
        """Put the plots under a cover, or take it away, and hide or free the sentences above them."""
        if (cover, withholds_sentences) != (self.cover, self.withholds_sentences):
            self.cover = cover
            self.withholds_sentences = withholds_sentences
            self.updated.emit()

    def _check_lock(self, settings: Settings) -> None:
        if self._lock is None:
            return
        keys = settings.breaches(self._lock.settings, self._lock.keys)
        if keys:
            raise InputError(f"This step of the lesson locks {', '.join(keys[:_MOST_KEYS_NAMED])}.", keys[0])

    # Saved work

    def snapshot(self) -> LabWork:
        """Give all that saved work keeps of this lab."""
        pinned = self.comparison.pinned
        branches = (run.nearest(run.furthest) for run in self.comparison.branches)
        return LabWork(
            current=RunSnapshot.whole(self.entry, self.run),
            pinned=RunSnapshot.moment(self.entry, pinned) if pinned else None,
            branches=tuple(RunSnapshot.whole(self.entry, run) for run in branches),
            panel_state=self.sight.panels,
        )

    def restore(self, work: LabWork) -> None:
        """Become the saved lab, with its pinned run and with nothing to undo."""
        self.history = History(work.current.run.lab.settings)
        self.comparison.pinned = work.pinned.run if work.pinned else None
        self.revisit(work)

    def revisit(self, work: LabWork) -> None:
        """Show a saved run, paused, and compute nothing again."""
        snapshot = work.current
        self.history.push(snapshot.run.lab.settings)
        self.comparison.branches = [branch.run for branch in work.branches]
        self.playback.show_paused(snapshot.as_shown(), snapshot.shown)
        self.settings_changed.emit()
        self.sight.show(work.panel_state)

    # Driving the work

    def poll(self) -> None:
        """Take what the worker threads have finished."""
        self.comparison.poll()
        self.playback.poll()

    def wait(self) -> None:
        """Poll until no work is left."""
        while self.busy:
            self.playback.sleep()
            self.poll()

    def close(self) -> None:
        """Cancel all work, and wait for its threads to end."""
        self.playback.close()
        self.comparison.close()

    # Making the run follow the settings

    def _follow_settings(self, gesture: object = None, from_start: bool = False) -> None:
        """Replace the run by one of the current settings. It keeps all the steps that still hold."""
        self.playback.leaving.emit()
        if from_start or self.settings != self.run.lab.settings:
            self._replace_run(gesture, from_start)
        self._has_untold_change = True
        # During a drag the form follows once for each frame, and not for each move of the mouse.
        waits_for_frame = gesture is not None and self.playback.restart_due
        if not waits_for_frame:
            self._catch_up()

    def _catch_up(self) -> None:
        """Emit `settings_changed`, if a change has yet to be told."""
        if self._has_untold_change:
            self._has_untold_change = False
            self.settings_changed.emit()

    def _replace_run(self, gesture: object, from_start: bool) -> None:
        old = self.run
        lab = self.experiment.build()
        lab.borrow(old.lab, old.state)
        if stored_by(old) and not self.comparison.pinned and not self.settings.changes_from(old.lab.settings):
            self.comparison.pinned = old  # The new run is drawn over the results of the other release.

        if stored_by(old) or self.settings.differences(old.lab.settings, "restart"):
            self.comparison.branches = []
            self.playback.start(Run.begin(lab))
            return

        run, position = self._carried_over(lab, gesture)
        if from_start:
            self.playback.start(run.nearest(0))
        else:
            branches_off = self.settings.parting(old.lab.settings) is not None
            self.playback.carry_on(run, position, resume=branches_off and self.playback.has_ended)

    def _carried_over(self, lab: Lab[Any, Any], gesture: object) -> tuple[Run, Position]:
        """Give the new lab's run, with the steps that it shares with the old one, and the moment to show."""
        position = self.playback.heading_for
        parting = self.settings.parting(self.run.lab.settings)
        if parting is None:
            return self.run.branch(lab, lab.steps), position
        run = self.comparison.switch_branch(self.run, lab, parting, gesture)
        last_known = max(parting, run.furthest)
        if position.steps > last_known:
            position = Position(last_known)
        return run.nearest(position.steps), position

    def _ghosts(self) -> list[Ghost]:
        return self.comparison.ghosts(self.run, self.settings)

    def _wanted_panels(self) -> Container[str]:
        return self.sight.panels.wanted(self.run.lab.tabs)

    def _draw_new_panels(self, before: PanelState) -> None:
        """A frame holds only the panels in sight, so other panels need a new frame."""
        has_frames = self.playback.has_result or self.playback.busy
        if has_frames and self._wanted_panels() != before.wanted(self.run.lab.tabs):
            self.playback.redraw()

    def _drop_empty_rows(self) -> None:
        """Go back to the lab's own view, if these settings have none of the panels that a lesson arranged."""
        panels = self.sight.panels
        frame = self.playback.frame
        if panels.rows and frame and self.playback.is_up_to_date and not panels.arrange(frame.view).rows:
            self.sight.show(replace(panels, rows=()))
