"""What a lab is. The driver, the window and the command line know labs only through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, SupportsFloat, TypeVar

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Tab, Touch, View
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.settings import Settings
from estlab.engine.core.wording import counted

State = TypeVar("State")
Draw = TypeVar("Draw")

Cell = str | int | float | None
SOUND_RATE = 8000  # samples a second, as in a telephone


def cell(value: SupportsFloat) -> float | None:
    """A number that does not exist is an empty cell."""
    return float(value) if math.isfinite(value) else None


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    unit: str

    def __str__(self) -> str:
        return f"{self.done:,} of {self.total:,} {self.unit}"


@dataclass(frozen=True)
class Pace:
    """How fast the window plays."""

    per_second: float
    by_phase: bool = False

    @staticmethod
    def named(option: str) -> "Pace | None":
        """Read one of `speed_options`."""
        rate, _, unit = option.partition("_")
        return None if option == "max" else Pace(float(rate), by_phase=unit == "phases")


def speed_options(*phases_a_second: float) -> dict[str, str]:
    """Give the options of the setting that a `LabEntry` names as its speed."""
    return {
        **{f"{rate}_phases": f"{counted(rate, 'phase')}/s" for rate in phases_a_second},
        **{str(rate): f"{rate:,} it/s" for rate in (1, 3, 10, 30, 60, 100, 300, 1000)},
        "max": "Flat out",
    }


class Lab(ABC, Generic[State, Draw]):
    """Pure functions of frozen settings. States are never changed in place, so any can be kept."""

    settings: Settings
    steps: int
    question = ""  # what the lab answers, in about 40 characters
    model = ""  # its equation, such as "x = Hy + w"
    tabs: tuple[Tab, ...] = ()  # It opens on the first. With none, all its panels are shown together.
    unit = "iterations"  # what the user calls the steps
    sound_names: tuple[str, ...] = ()  # the results that can be heard
    first = 0  # the number of steps before there is something to show
    checkpoints = 32  # the most evenly spaced states to keep
    parallel = False  # whether draws are worth threads of their own
    pace: Pace | None = None  # None is flat out
    saved_checkpoints = 0  # in a file, if not all of them
    # How well another processor repeats a run: to rounding, within its error bars, or for a few steps only.
    replay: Literal["exact", "statistical", "training"] = "training"
    # In a statistical run, the first column must repeat within the second, and the third roughly.
    score, score_error, typical_score = "mse", "stderr", "median"
    step_cost = 1.0  # roughly in milliseconds; marking budgets by it, so that no verdict depends on a clock

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def draw(self, index: int) -> Draw:
        """Do the part of step `index` that needs no state. Take random numbers from `sampling.stream`."""

    @abstractmethod
    def step(self, state: State, draw: Draw) -> State:
        """Give the next state, or raise Halted."""

    def end(self, state: State) -> int:
        """Give the step at which the run stops. A lab that can stop early guesses it from this state."""
        return self.steps

    def borrow(self, lab: "Lab[Any, Any]", state: Any) -> None:
        """Meet the run that this one replaces on screen. Its parts that still hold may be shown meanwhile."""
        return

    def phases(self, index: int) -> Sequence[str]:
        """A mark for each phase of step `index`: the name of a stride that ends there, or ""."""
        return ()

    def progress(self, index: int) -> Progress:
        """Tell how far the run is after `index` steps."""
        return Progress(index, self.steps, self.unit)

    @abstractmethod
    def view(self, state: State, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        """With `phase`, that many phases of the next step are replayed and shown.

        Panels whose keys are not `wanted` may be left out, to save time.
        """

    @abstractmethod
    def tables(self, state: State) -> Mapping[str, Table]:
        """Give the tables by file name, without the suffix. The main one comes first."""

    def archives(self, state: State) -> Mapping[str, Arrays]:
        """Results that are no table, by the name of their .npz file."""
        return {}

    def sound(self, state: State, name: str) -> Array:
        """Give one of `sound_names`, at SOUND_RATE and with full scale at 1."""
        raise KeyError(name)

    def own_results(self, state: State) -> Any:
        """Give what a training run's first step found for a student's estimators. Marking checks it."""
        return ()

    @abstractmethod
    def summary(self, state: State) -> Table:
        """Give a few rows for the terminal."""


@dataclass(frozen=True)
class Stride:
    """A way to step a lab that has phases. See `run.moved` for the names."""

    name: str
    label: str
    brief: str
    forward_key: str
    back_key: str


@dataclass(frozen=True)
class Command:
    """A change of settings with a menu entry, a key, and a button on the panels named."""

    label: str
    shortcut: str
    panels: tuple[str, ...]
    changes: Callable[[Any], Mapping[str, Any]] = lambda settings: {}
    table: str = ""  # to export, in place of a change
    every: float = 0.0  # With this many seconds, it is a switch that repeats while its panel is in sight.
    advice: str = "Let the run go on."  # for when that table is empty
    sound: str = ""  # to play, in place of a change
    saves: bool = False  # whether that sound is saved and not played


@dataclass(frozen=True)
class Product:
    """A lab's first archive, as the File menu saves it."""

    label: str
    # The lab that can use the saved file, the kind of file it is, and the settings that put it to work.
    used_by: tuple[str, str, Callable[[Any, DataFile], Mapping[str, Any]]] | None = None
    # From the settings and the archives: the picture that is also saved as restored.png, if there is one.
    picture: Callable[[Any, Mapping[str, Arrays]], Array | None] = lambda settings, archives: None


@dataclass(frozen=True)
class Migration:
    """How the files that earlier releases saved differ from this lab's files today."""

    dropped: frozenset[str] = frozenset()  # settings that are gone
    new_defaults: frozenset[str] = frozenset()  # settings whose default, or value in a preset, has changed
    # Saved work of formats 1 and 2 is shown from its states. This turns one into a state of the lab given.
    state: Callable[[Any, Any], Any] = lambda lab, state: state

    def settings(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key not in self.dropped}


@dataclass(frozen=True)
class LabEntry:
    """One line of the table of labs."""

    name: str
    title: str
    settings: type[Settings]
    build: Callable[[Any], Lab[Any, Any]]
    groups: Mapping[str, bool]  # the form's groups in order, and whether each starts open
    commands: tuple[Command, ...] = ()
    strides: tuple[Stride, ...] = ()
    speed: str | None = None  # the setting that sets the pace, which is shown beside Play
    opening: str = ""  # the preset that the window opens on, if not the defaults
    product: Product | None = None
    touched: Callable[[Any, Touch], Mapping[str, Any]] = lambda settings, touch: {}  # what a Touch changes
    for_own_data: bool = False  # A dropped file comes here if the current lab has no use for it.
    numerics: int = 1  # Raise it whenever a seed gives other numbers, or a state has other fields.
    records: Mapping[str, type] = field(default_factory=dict)  # the classes in a state, by their saved names
    migration: Migration = Migration()
