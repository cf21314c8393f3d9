"""What a lab is. The driver, the window and the command line know labs only through this."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, SupportsFloat, TypeVar

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import EVERY_PANEL, Tab, Touch, View
from estlab.engine.core.data_file import Arrays, DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Settings
from estlab.engine.core.wording import counted

State = TypeVar("State")
Draw = TypeVar("Draw")

Cell = str | int | float | None
SOUND_RATE = 8000  # It is in samples a second, as in a telephone.


def cell(value: SupportsFloat) -> float | None:
    """Return a number as a table holds it. One that is NaN or infinite is an empty cell."""
    return float(value) if math.isfinite(value) else None


def cells(values: Array) -> Array:
    """Return the `cell` of each number, in an array of objects. A loop over many would hold the window up."""
    return np.where(np.isfinite(values), values, np.array(None))


@dataclass(frozen=True)
class Table:
    """Results as they are written to a CSV file."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Learned:
    """A rule that estimates some columns of a table from others."""

    observations: tuple[str, ...]
    targets: tuple[str, ...]
    missing: tuple[float, ...]  # These numbers stand for no value.
    # A linear rule is a matrix: the intercepts, then a row for each observation. Any other maps rows to rows.
    rule: Array | Callable[[Array], Array]


@dataclass(frozen=True)
class Progress:
    """How far a run is, as the status bar counts it. One step may be many of this unit."""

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
        """Return the pace that one of `speed_options` stands for."""
        if option == "max":
            return None
        rate, _, unit = option.partition("_")
        return Pace(float(rate), by_phase=unit == "phases")


def speed_options(*phases_a_second: float) -> dict[str, str]:
    """Return the options of the setting that a `LabEntry` names as its speed."""
    return {
        **{f"{rate}_phases": f"{counted(rate, 'phase')}/s" for rate in phases_a_second},
        **{str(rate): f"{rate:,} it/s" for rate in (1, 3, 10, 30, 60, 100, 300, 1000)},
        "max": "Flat out",
    }


class Lab(ABC, Generic[State, Draw]):
    """A run as pure functions of frozen settings. No state is changed in place, so any can be kept.

    The driver in run.py does this:

        state = lab.start()
        for index in range(lab.steps):
            state = lab.step(state, lab.draw(index))
    """

    settings: Settings
    steps: int

    # How the window presents it.
    question = ""  # It is what the lab answers, in about 40 characters.
    model = ""  # It is the lab's equation, such as "x = Hy + w".
    terms = ""  # It says in a line what the symbols and names on the opening screen are.
    first_work = "Working out the first result"  # It is shown while that takes long.
    tabs: tuple[Tab, ...] = ()  # It opens on the first. With none, all its panels are shown together.
    unit = "iterations"  # The user calls the steps this.
    sound_names: tuple[str, ...] = ()  # These results can be heard.

    # How the driver runs it.
    first = 0  # So many steps come before there is something to show.
    checkpoints = 32  # At most so many evenly spaced states are kept, for rewinding.
    saved_checkpoints = 0  # A saved file keeps so many of them, or all if it is 0.
    parallel = False  # Its draws are worth threads of their own.
    pace: Pace | None = None  # With None it plays as fast as it can.
    # With a pace here, its phases are a tour: they show the state at work, and are no part of the next step.
    # So the finished run has them too, and stepping through them leaves the run where it is.
    tour: Pace | None = None

    # How marking checks it. Another processor repeats a run to rounding if it is "exact", within its error
    # bars if it is "statistical", and for only a few steps if it is "training".
    replay: Literal["exact", "statistical", "training"] = "training"
    score = "mse"  # In a statistical run, this column must repeat within its error.
    score_error = "stderr"
    typical_score = "median"  # This column must repeat roughly.
    # These columns follow from the others, by a rule that releases differ in. Marking does not compare them.
    derived_columns: tuple[str, ...] = ()
    step_cost = 1.0  # It is roughly in milliseconds. Marking budgets by it, so no verdict depends on a clock.

    @abstractmethod
    def start(self) -> State:
        """Return the state before the first step."""

    @abstractmethod
    def draw(self, index: int) -> Draw:
        """Do the part of step `index` that needs no state. Take random numbers from `sampling.stream`."""

    @abstractmethod
    def step(self, state: State, draw: Draw) -> State:
        """Return the next state, or raise Halted."""

    def end(self, state: State) -> int:
        """Return the step at which the run stops. A lab that can stop early guesses it from this state."""
        return self.steps

    def borrow(self, lab: "Lab[Any, Any]", state: Any) -> None:
        """Meet the run that this one replaces on screen. Its parts that still hold may be shown meanwhile."""
        return

    def phases(self, index: int) -> Sequence[str]:
        """Return for each phase of step `index` the name of a stride that ends there, or ""."""
        return ()

    def progress(self, index: int) -> Progress:
        """Return how far the run is after `index` steps."""
        return Progress(index, self.steps, self.unit)

    @abstractmethod
    def view(self, state: State, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        """Return what to show. With `phase`, that many phases of the next step are replayed and shown.

        Panels whose keys are not `wanted` may be left out, to save time.
        """

    def previews(self, wanted: Container[str]) -> Iterator[View]:
        """Yield what can be shown before the first result, each time after another part of its work.

        Only the window asks for them. The lab must keep that work, so that its first step is then quick.
        """
        return iter(())

    @abstractmethod
    def tables(self, state: State) -> Mapping[str, Table]:
        """Return the tables by file name, without the suffix. The main one comes first."""

    def archives(self, state: State) -> Mapping[str, Arrays]:
        """Return the results that are no table, by the name of their .npz file."""
        return {}

    def learned(self, state: State) -> Mapping[str, Learned]:
        """Return the rules that the run has fitted to a user's table, by the keys of their estimators."""
        return {}

    def sample(self, state: State, count: int, seed: int) -> Array:
        """Return new samples from the trained generator, as (count, dimensions) in the data's own units."""
        raise InputError("This lab trains no generator, so it has no samples to draw.")

    def sound(self, state: State, name: str) -> Array:
        """Return one of `sound_names`, at SOUND_RATE and with full scale at 1."""
        raise KeyError(name)

    def own_results(self, state: State) -> Any:
        """Return what a training run's first step found for a student's estimators. Marking checks it."""
        return ()

    @abstractmethod
    def summary(self, state: State) -> Table:
        """Return a few rows for the terminal."""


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
    table: str = ""  # It exports this table, in place of a change.
    every: float = 0.0  # With this many seconds, it is a switch that repeats while its panel is in sight.
    advice: str = "Let the run go on."  # It is shown if that table is empty.
    sound: str = ""  # It plays this sound, in place of a change.
    saves: bool = False  # That sound is saved, and not played.
    tours: bool = False  # It plays the lab's tour, in place of a change.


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

    new_defaults: frozenset[str] = frozenset()  # These settings have another default, or value in a preset.
    # Saved work of formats 1 and 2 is shown from its states. This turns one into a state of the lab given.
    state: Callable[[Any, Any], Any] = lambda lab, state: state


@dataclass(frozen=True)
class LabEntry:
    """All that the rest of the app knows of a lab. `LABS` gives it by the lab's name."""

    name: str
    settings: type[Settings]
    build: Callable[[Any], Lab[Any, Any]]
    groups: Mapping[str, bool]  # It has the form's groups in order, and whether each starts open.
    commands: tuple[Command, ...] = ()
    strides: tuple[Stride, ...] = ()
    speed: str | None = None  # This setting sets the pace, and is shown beside Play.
    opening: str = ""  # The window opens on this preset, or else on the defaults.
    product: Product | None = None
    # It gives the changes that a touch of the mouse makes.
    touched: Callable[[Any, Touch], Mapping[str, Any]] = lambda settings, touch: {}
    for_own_data: bool = False  # A dropped file comes here if the current lab has no use for it.
    numerics: int = 1  # Raise it whenever a seed gives other numbers, or a state has other fields.
    records: Mapping[str, type] = field(default_factory=dict)  # A state's classes are saved by these names.
    migration: Migration = Migration()
