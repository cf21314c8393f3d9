"""Generative against discriminative linear estimation, by Monte Carlo."""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

from estlab.engine.core.charts import EVERY_PANEL, Touch, View
from estlab.engine.core.lab import Command, Lab, LabEntry, Migration, Progress, Table
from estlab.engine.labs.linear.controls import control_count, controls_of
from estlab.engine.labs.linear.example import example_panels, shape_panel
from estlab.engine.labs.linear.geometry_panels import dragged, geometry_panels
from estlab.engine.labs.linear.map_panel import MAP, map_panel, map_touched
from estlab.engine.labs.linear.map_plan import MapPlan
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.results import Results
from estlab.engine.labs.linear.settings import GROUPS, MAX_EXAMPLE, LinearSettings
from estlab.engine.labs.linear.state import Block, JointMoments, LinearState
from estlab.engine.labs.linear.stopping import trials_wanted
from estlab.engine.labs.linear.sweep_panels import legend, sweep_panels
from estlab.engine.labs.linear.tables import map_table, summary, tables
from estlab.engine.labs.linear.tabs import SENSOR, TRIAL, tabs_of
from estlab.engine.labs.linear.trials import run_trials
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.tally import Histogram, Tally


class LinearLab(Lab[LinearState, Block]):
    """A step is one block of trials at every point of every sweep, and of the map until that is complete."""

    settings: LinearSettings
    question = "Fit the model, or fit the estimator?"
    first = 1

    def __init__(self, settings: LinearSettings) -> None:
        self.settings = settings
        self._plan = Plan(settings)
        self._map = MapPlan(self._plan) if settings.has_map else None
        self._borrowed: Tally | None = None
        self.model = "x = Hy + w" if settings.linear else "x = g(Hy) + w"
        self.tabs = tabs_of(self._plan)
        self.steps, self.parallel = self._plan.steps, not settings.code
        self.replay = "statistical" if "neural" in settings.estimators else "exact"
        # A step is a block of about constant cost, unless a network or a student's code makes it one trial.
        slowest = 25 if "neural" in settings.estimators else 1 if settings.code else 0
        self.step_cost = slowest * len(self._plan.points) or 100

    def start(self) -> LinearState:
        points, series = len(self._plan.points), len(self._plan.series)
        joint = JointMoments.empty(points, series + control_count(self._plan))
        return LinearState(Tally.empty(points, series), joint, None, self.steps)

    def draw(self, index: int) -> Block:
        seed, map_seed = stream(self.settings.seed, 0, index).integers(2**63, size=2).tolist()
        trials, map_errors = self._plan.trials_after(index + 1) - self._plan.trials_after(index), None
        if self._map and (block := self._map.block(index))[1]:
            map_errors = run_trials(block[0], map_seed, block[1])
        return Block(run_trials(self._plan, seed, trials), controls_of(self._plan, seed, trials), map_errors)

    def step(self, state: LinearState, draw: Block) -> LinearState:
        state = state.add(draw)
        if self.settings.trials:
            return state
        wanted = max(trials_wanted(self._plan, state), self._map.trials_wanted if self._map else 0)
        return replace(state, end=self._plan.steps_for(max(wanted, state.errors.count)))

    def end(self, state: LinearState) -> int:
        return state.end

    def borrow(self, lab: Lab[Any, Any], state: Any) -> None:
        """Moving about on the map changes no cell of it, so it stays as sharp as it was."""
        if isinstance(lab, LinearLab) and self._map and lab._map and lab._map.grids is self._map.grids:
            self._borrowed = _sharper(state.map, lab._borrowed)

    def progress(self, index: int) -> Progress:
        return Progress(self._plan.trials_after(index), self._plan.most_trials, "trials")

    def view(self, state: LinearState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        results = Results(self._plan, state)
        sweeps = sweep_panels(results, wanted)
        rows = [sweeps]
        cells = state.map if results.is_final else _sharper(state.map, self._borrowed)
        if self._map and cells and MAP in wanted:
            rows.append((map_panel(results, self._map.grid_of(cells), cells),))
        if self.settings.show_example and any(key in wanted for row in TRIAL.rows for key in row):
            rows.append(example_panels(self.settings))
        rows.append(geometry_panels(self.settings, wanted))
        insets = () if self.settings.linear else (shape_panel(self.settings),)
        if insets and SENSOR in wanted:
            rows.append((replace(insets[0], key=SENSOR),))
        return View(tuple(filter(None, rows)), legend(results, sweeps), insets)

    def tables(self, state: LinearState) -> Mapping[str, Table]:
        found = tables(Results(self._plan, state))
        if self._map and state.map:
            found["map"] = map_table(self._map.grid_of(state.map), state.map)
        return found

    def summary(self, state: LinearState) -> Table:
        return summary(Results(self._plan, state))


def _sharper(*maps: Tally | None) -> Tally | None:
    return max(filter(None, maps), key=lambda cells: (len(cells.mean), cells.count), default=None)


def _touched(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    return map_touched(settings, touch) if touch.handle == MAP else dragged(settings, touch)


def _next_set(settings: LinearSettings) -> Mapping[str, Any]:
    return {"example": settings.example % MAX_EXAMPLE + 1, "moved": ()}


_COMMANDS = (
    Command("Draw another", "N", ("signal", "pairs", "priors"), _next_set),
    Command("Keep drawing", "Shift+N", ("fan",), _next_set, every=0.25),
)

LINEAR = LabEntry(
    "linear",
    "Linear",
    LinearSettings,
    LinearLab,
    GROUPS,
    _COMMANDS,
    touched=_touched,
    opening="linear-note",
    numerics=2,
    records={"tally": Tally, "histogram": Histogram, "joint": JointMoments, "linear": LinearState},
    migration=Migration(
        new_defaults=frozenset({"trials", "n_t_sweep", "map"}),
        state=lambda lab, tally: LinearState(tally, JointMoments.of(tally), None, lab.steps),
    ),
)
