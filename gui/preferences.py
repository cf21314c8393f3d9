"""What the window remembers from one start to the next."""

from typing import TypeVar

from PySide6.QtCore import QByteArray, QSettings

Value = TypeVar("Value", bool, int, str, QByteArray)

_MOST_DIGITS = 5  # The only numbers are widths in pixels.


class Preferences:
    def __init__(self, store: QSettings) -> None:
        self._store = store

    def get(self, key: str, default: Value) -> Value:
        """Give the stored value, or the default if it is missing or damaged."""
        value = self._store.value(key)
        text = str(value).lower()  # An INI file gives switches and numbers back as text.
        if isinstance(default, bool):
            value = {"true": True, "false": False}.get(text)
        elif isinstance(default, int):
            value = int(text) if text.isdecimal() and len(text) <= _MOST_DIGITS else None
        return value if isinstance(value, type(default)) else default

    def put(self, key: str, value: Value) -> None:
        self._store.setValue(key, value)

    def flush(self) -> None:
        """Write the values to disk now."""
        self._store.sync()
