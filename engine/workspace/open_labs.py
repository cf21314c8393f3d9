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
        self.entries = entries
        self.sessions: dict[str, Session] = {}
        self.added: Event[[Session]] = Event()
        self.removed: Event[[Session]] = Event()
        self.shown: Event[[]] = Event()
        self._current = self._cached_for = ""
        self._interrupted: set[str] = set()  # These were playing when the user left them.

    @property
    def current(self) -> Session:
        return self.sessions[self._current]

    def show(self, name: str) -> None:
        """The lab that is left waits, so that it takes no time from the current one."""
        self._make_room_for(name)
        if name not in self.sessions:
            self._add(opening_of(self.entries[name]))
        self._current = name
        for other, session in self.sessions.items():
            if other != name and session.playback.playing:
                session.playback.pause()
                self._interrupted.add(other)
        if name in self._interrupted and not self.current.playback.playing:
            self.current.playback.play()
        self._interrupted.discard(name)
        self.shown.emit()

    def open(self, experiment: Experiment) -> None:
        self._make_room_for(experiment.entry.name)
        if experiment.entry.name in self.sessions:
            self.sessions[experiment.entry.name].open(experiment.settings)
        else:
            self._add(experiment)
        self.show(experiment.entry.name)

    def hand_over(self, name: str, changes: Mapping[str, Any]) -> None:
        """The lab keeps its other settings, unless they do not go with these."""
        entry = self.entries[name]
        settings = self.sessions[name].settings if name in self.sessions else entry.settings()
        try:
            settings = settings.changed(changes)
        except InputError:
            settings = entry.settings.of(changes)
        self.open(Experiment(entry, settings))

    def replace(self, saved: Mapping[str, LabWork], current: str) -> None:
        old, self._interrupted = list(self.sessions.values()), set()
        self.close()
        self._cached_for = ""
        self._make_room_for(current)
        self.sessions = {}
        for lab in saved.values():
            self._add(Experiment(lab.current.entry, lab.current.run.lab.settings)).restore(lab)
        self.show(current)
        for session in old:
            self.removed.emit(session)

    def close(self) -> None:
        for session in self.sessions.values():
            session.close()

    def _make_room_for(self, name: str) -> None:
        if name != self._cached_for:
            self._cached_for = name
            empty_large_caches()

    def _add(self, experiment: Experiment) -> Session:
        session = self.sessions[experiment.entry.name] = Session(experiment)
        if self._current not in self.sessions:
            self._current = experiment.entry.name
        self.added.emit(session)
        return session
