"""What a lab is. The driver, the window and the command line know labs only through this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.random import Generator

from engine.charts import View
from engine.settings import Settings

State = TypeVar("State")
Draw = TypeVar("Draw")

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    unit: str


class Lab(Protocol[State, Draw]):
    """Pure functions of frozen settings. States are never changed in place, so any can be kept."""

    @property
    def settings(self) -> Settings: ...

    @property
    def steps(self) -> int: ...

    def start(self) -> State: ...

    def draw(self, index: int, rng: Generator) -> Draw:
        """The part of step `index` that needs no state. The driver runs several at once."""

    def step(self, state: State, draw: Draw) -> State: ...

    def progress(self, index: int) -> Progress:
        """How far the run is after `index` steps."""

    def view(self, state: State) -> View:
        """Called only after the first step."""

    def tables(self, state: State) -> Mapping[str, Table]:
        """By file name, without the suffix."""

    def summary(self, state: State) -> Table:
        """A few rows for the terminal."""


@dataclass(frozen=True)
class Command:
    """A change of settings with a menu entry, a key, and a button on one panel."""

    label: str
    shortcut: str
    panel: str
    changes: Callable[[Any], Mapping[str, Any]]


@dataclass(frozen=True)
class LabEntry:
    """One line of the table of labs."""

    name: str
    title: str
    settings: type[Settings]
    build: Callable[[Any], Lab[Any, Any]]
    groups: Mapping[str, bool]  # the form's groups in order, and whether each starts open
    commands: tuple[Command, ...] = ()
