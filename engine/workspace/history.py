"""Undo and redo for settings."""

from estlab.engine.core.settings import Settings

_MOST_UNDOS = 500


class History:
    """A list of settings from the oldest to the newest, of which one is current."""

    def __init__(self, first: Settings) -> None:
        self._states = [first]
        self._index = 0
        self._gesture: object = None

    @property
    def current(self) -> Settings:
        return self._states[self._index]

    def can_move(self, by: int) -> bool:
        """Tell whether there is something to undo (−1) or to redo (1)."""
        return 0 <= self._index + by < len(self._states)

    def move(self, by: int) -> None:
        """Undo (−1) or redo (1), if that is possible."""
        if self.can_move(by):
            self._index += by
            self._gesture = None

    def push(self, settings: Settings, gesture: object = None) -> None:
        """Make these settings current. Changes made by the same gesture, such as one drag, undo together."""
        if settings == self.current:
            return
        earlier = self._states[: self._index]
        continues_gesture = gesture is not None and gesture is self._gesture
        if not continues_gesture:
            earlier.append(self.current)
        self._states = [*earlier[-_MOST_UNDOS:], settings]
        self._index = len(self._states) - 1
        self._gesture = gesture
