"""The labs that the user has opened, of which one is current."""

from collections.abc import Mapping
from typing import Any

from estlab.engine.core.caches import empty_large_caches
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import LabEntry
from estlab.engine.files.resources import opening_of
from estlab.engine.labs import Experiment
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.session import Session
from estlab.engine.workspace.work import LabWork


class OpenLabs:
    def __init__(self, entries: Mapping[str, LabEntry]) -> None:
        self.entries = entries  # It has every lab by its name, open or not.
        self.sessions: dict[str, Session] = {}
        self.added: Event[[Session]] = Event()
        self.removed: Event[[Session]] = Event()
        self.shown: Event[[]] = Event()
        self._current_name = ""
        self._cached_for = ""  # The large caches hold this lab's arrays.
        self._interrupted: set[str] = set()  # These were playing when the user left them.

    @property
    def current(self) -> Session:
        return self.sessions[self._current_name]

    def show(self, name: str) -> None:
        """Make a lab current, opening it if need be. The others pause, so that they take no time from it."""
        self._give_caches_to(name)
        if name not in self.sessions:
            self._add(opening_of(self.entries[name]))
        if self._current_name != name and self._current_name in self.sessions:
            self.current.playback.set_aside()
        self._current_name = name
        for other_name, other in self.sessions.items():
            if other_name != name and other.playback.playing:
                other.playback.pause()
                self._interrupted.add(other_name)
        if name in self._interrupted and not self.current.playback.playing:
            self.current.playback.play()
        self._interrupted.discard(name)
        self.shown.emit()

    def open(self, experiment: Experiment) -> None:
        """Play an experiment in its lab, and make that lab current."""
        name = experiment.entry.name
        self._give_caches_to(name)
        if name in self.sessions:
            self.sessions[name].open(experiment.settings)
        else:
            self._add(experiment)
        self.show(name)

    def hand_over(self, name: str, changes: Mapping[str, Any]) -> None:
        """Open a lab with these changes. It keeps its other settings, unless they do not go with these."""
        entry = self.entries[name]
        settings = self.sessions[name].settings if name in self.sessions else entry.settings()
        try:
            settings = settings.changed(changes)
        except InputError:
            settings = entry.settings.of(changes)
        self.open(Experiment(entry, settings))

    def replace(self, saved: Mapping[str, LabWork], current: str) -> None:
        """Put saved labs in place of all that are open, and show the one named `current`."""
        old_sessions = list(self.sessions.values())
        self.close()
        self.sessions = {}
        self._interrupted = set()
        self._cached_for = ""
        self._give_caches_to(current)
        for work in saved.values():
            session = self._add(Experiment(work.current.entry, work.current.run.lab.settings))
            session.restore(work)
        self.show(current)
        for session in old_sessions:
            self.removed.emit(session)

    def close(self) -> None:
        for session in self.sessions.values():
            session.close()

    def _give_caches_to(self, name: str) -> None:
        """Empty the large caches when another lab takes over, so that they hold only one lab's arrays."""
        if name != self._cached_for:
            self._cached_for = name
            empty_large_caches()

    def _add(self, experiment: Experiment) -> Session:
        name = experiment.entry.name
        session = Session(experiment)
        self.sessions[name] = session
        if self._current_name not in self.sessions:  # The listeners may ask for the current lab.
            self._current_name = name
        self.added.emit(session)
        return session
