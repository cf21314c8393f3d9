"""What the window remembers. A damaged value counts as missing."""

from typing import TypeVar

from PySide6.QtCore import QByteArray, QSettings

T = TypeVar("T", bool, str, QByteArray)


class Preferences:
    def __init__(self, store: QSettings) -> None:
        self._store = store

    def get(self, key: str, default: T) -> T:
        value = self._store.value(key)
        if isinstance(default, bool):
            value = {"true": True, "false": False}.get(str(value).lower())
        return value if isinstance(value, type(default)) else default

    def put(self, key: str, value: T) -> None:
        self._store.setValue(key, value)

    def flush(self) -> None:
        self._store.sync()
