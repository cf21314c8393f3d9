"""Undo and redo for settings."""

from estlab.engine.core.settings import Settings

_DEPTH = 500


class History:
    def __init__(self, first: Settings) -> None:
        self._states = [first]
        self._at = 0
        self._gesture: object = None

    @property
    def current(self) -> Settings:
        return self._states[self._at]

    def can_move(self, by: int) -> bool:
        return 0 <= self._at + by < len(self._states)

    def move(self, by: int) -> None:
        if self.can_move(by):
            self._at += by
            self._gesture = None

    def push(self, settings: Settings, gesture: object = None) -> None:
        """Changes made by the same gesture, such as one drag, undo together."""
        if settings != self.current:
            continues = gesture is not None and gesture is self._gesture
            self._states = [*self._states[: self._at + (not continues)][-_DEPTH:], settings]
            self._at, self._gesture = len(self._states) - 1, gesture
