"""How the model tells its views that something has happened."""

from collections.abc import Callable
from typing import Generic, ParamSpec

Arguments = ParamSpec("Arguments")


class Event(Generic[Arguments]):
    """Like a signal of Qt, which the engine must not use. `emit` calls each listener at once, in order."""

    def __init__(self) -> None:
        self._listeners: list[Callable[Arguments, object]] = []

    def connect(self, listener: Callable[Arguments, object]) -> None:
        self._listeners.append(listener)

    def emit(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        for listener in self._listeners:
            listener(*args, **kwargs)
