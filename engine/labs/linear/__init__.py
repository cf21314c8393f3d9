"""Generative against discriminative linear estimation, by Monte Carlo.

Start with equations.py, which has the two estimators as the note prints them. Then follow a run:
1. settings.py and sweeps.py say what can be chosen, and plan.py and map_plan.py what is then measured.
2. trials.py runs a block of trials, with the sensor of sensor.py and world.py. state.py adds them up.
3. comparison.py judges the errors and their gaps, with what tails.py knows of rare trials.
4. The files named *answer.py put that into words, and the files named *_panel(s).py and tables.py show it.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Panel, Touch, View
from estlab.engine.core.lab import Command, Lab, LabEntry, Migration, Progress, Table
from estlab.engine.core.wording import counted
from estlab.engine.labs.linear.claim_panels import claim_panels
from estlab.engine.labs.linear.control_variates import control_count, controls_of
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.example import example_panels, shape_panel
from estlab.engine.labs.linear.geometry_panels import geometry_panels
from estlab.engine.labs.linear.map_panel import MAP, map_panel, map_touched
from estlab.engine.labs.linear.map_plan import MapPlan
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.settings import GROUPS, MAX_EXAMPLE, LinearSettings
from estlab.engine.labs.linear.state import ClaimTally, JointMoments, LinearState, TrialBlock
from estlab.engine.labs.linear.stopping import trials_wanted
from estlab.engine.labs.linear.sweep_panels import legend, sweep_panels
from estlab.engine.labs.linear.tables import current_table, curve_tables, map_table
from estlab.engine.labs.linear.tabs import SENSOR, TRIAL, tabs_of
from estlab.engine.labs.linear.trials import run_trials
from estlab.engine.labs.linear.why_panels import dragged
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.tally import Histogram, Tally

_TRIALS_STREAM = 0  # example.py and geometry.py use other addresses.
# These are rough milliseconds for a step. With a network or a user's code, a step is one trial.
_BLOCK_COST = 100
_NETWORK_COST_A_POINT = 25
_OWN_CODE_COST_A_POINT = 1
_ADDED_RULES = {
    "generative_learned_prior": "The learned prior is fitted to the training y's.",
    "generative_cautious": "The cautious rule allows for the error in Ĥ. It is ours, and not the note's.",
}


class LinearLab(Lab[LinearState, TrialBlock]):
    """A step is one block of trials at every point of every sweep, and of the map until that is complete."""

    settings: LinearSettings
    question = "Fit the model, or fit the estimator?"
    first = 1

    def __init__(self, settings: LinearSettings) -> None:
        self.settings = settings
        self._plan = Plan(settings)
        self._map = MapPlan(self._plan) if settings.has_map else None
        self._borrowed_map: Tally | None = None
        self.model = "x = Hy + w" if settings.linear else "x = g(Hy) + w"
        self.terms = _terms(settings)
        self._added_rules = _added_rules(settings)
        self.first_work = _first_work(self._plan)
        self.tabs = tabs_of(self._plan)
        self.steps = self._plan.steps
        self.parallel = not settings.code
        self.replay = "statistical" if "neural" in settings.estimators else "exact"
        self.step_cost = _step_cost(self._plan)

    def start(self) -> LinearState:
        points = len(self._plan.points)
        series = len(self._plan.series)
        controls = control_count(self._plan)
        joint = JointMoments.empty(points, series + controls)
        claims = ClaimTally.empty(points, len(self._plan.claims.series), controls)
        return LinearState(Tally.empty(points, series), joint, map=None, end=self.steps, claims=claims)

    def draw(self, index: int) -> TrialBlock:
        rng = stream(self.settings.seed, _TRIALS_STREAM, index)
        curves_seed, map_seed = rng.integers(2**63, size=2).tolist()
        map_errors = None
        if self._map:
            grid, map_trials = self._map.step(index)
            if map_trials:
                map_errors = run_trials(grid, map_seed, map_trials)
        trials = self._plan.trials_after(index + 1) - self._plan.trials_after(index)
        measured = run_trials(self._plan, curves_seed, trials, also=self._plan.claims.series)
        errors, claims = np.split(measured, [len(self._plan.series)], axis=1)
        controls = controls_of(self._plan, curves_seed, trials)
        return TrialBlock(errors, claims, controls, map_errors)

    def step(self, state: LinearState, draw: TrialBlock) -> LinearState:
        """Give the state with the block added. A run with no given number of trials also moves its end."""
        state = state.add(draw)
        if self.settings.trials:
            return state
        wanted = max(state.errors.count, trials_wanted(self._plan, state))
        if self._map:
            wanted = max(wanted, self._map.trials_wanted)
        return replace(state, end=self._plan.steps_for(wanted))

    def end(self, state: LinearState) -> int:
        return state.end

    def borrow(self, lab: Lab[Any, Any], state: Any) -> None:
        """Keep the last run's map if it has the same cells, so that it stays sharp under a drag."""
        if isinstance(lab, LinearLab) and self._map and lab._map and lab._map.grids is self._map.grids:
            self._borrowed_map = _sharper(state.map, lab._borrowed_map)

    def progress(self, index: int) -> Progress:
        return Progress(self._plan.trials_after(index), self._plan.most_trials, "trials")

    def view(self, state: LinearState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        curves = CurveStatistics(self._plan, state)
        sweeps = sweep_panels(curves, wanted)
        rows = [
            sweeps,
            claim_panels(curves, wanted),
            self._map_panels(curves, state, wanted),
            self._example_panels(wanted),
            geometry_panels(self.settings, wanted),
        ]
        insets: tuple[Panel, ...] = ()
        if not self.settings.linear:
            # The sensor's curve is drawn small beside the slider of its strength, and large in its own view.
            sensor = shape_panel(self.settings)
            insets = (sensor,)
            if SENSOR in wanted:
                rows.append((replace(sensor, key=SENSOR),))
        return View(tuple(row for row in rows if row), legend(curves, sweeps), insets, note=self._added_rules)

    def _map_panels(
        self, curves: CurveStatistics, state: LinearState, wanted: Container[str]
    ) -> tuple[Panel, ...]:
        """Give the map, if there is one to show. A finished run shows its own, as its table does."""
        cells = state.map if curves.is_final else _sharper(state.map, self._borrowed_map)
        if self._map and cells and MAP in wanted:
            return (map_panel(curves, self._map.grid_of(cells), cells),)
        return ()

    def _example_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        is_wanted = any(key in wanted for row in TRIAL.rows for key in row)
        return example_panels(self.settings) if self.settings.show_example and is_wanted else ()

    def tables(self, state: LinearState) -> Mapping[str, Table]:
        tables = curve_tables(CurveStatistics(self._plan, state))
        if self._map and state.map:
            tables["map"] = map_table(self._map.grid_of(state.map), state.map)
        return tables

    def summary(self, state: LinearState) -> Table:
        return current_table(CurveStatistics(self._plan, state))


def _terms(settings: LinearSettings) -> str:
    """Say in a line what x, y and the oracle are."""
    sensed = "Hy" if settings.linear else "g(Hy)"
    return (
        f"We observe x = {sensed} + noise, and want y. "
        "The oracle knows the true model. The learners have n_t pairs (x, y)."
    )


def _added_rules(settings: LinearSettings) -> str:
    """Say what each chosen rule does that the note does not have."""
    return " ".join(words for key, words in _ADDED_RULES.items() if key in settings.estimators)


def _first_work(plan: Plan) -> str:
    """Say what the first step does, with the sizes that make it slow."""
    n_x = max(point.n_x for point in plan.points)
    n_y = max(point.n_y for point in plan.points)
    sizes = f"N_x = {n_x} and N_y = {n_y}"
    if not plan.settings.linear:  # Only then is every pair drawn.
        sizes = f"n_t = {max(point.n_t for point in plan.points):,}, {sizes}"
    return (
        f"Fitting the rules for the first time, at {counted(len(plan.points), 'point')}, with up to {sizes}"
    )


def _step_cost(plan: Plan) -> int:
    if "neural" in plan.settings.estimators:
        return _NETWORK_COST_A_POINT * len(plan.points)
    if plan.settings.code:
        return _OWN_CODE_COST_A_POINT * len(plan.points)
    return _BLOCK_COST


def _sharper(*maps: Tally | None) -> Tally | None:
    """Give the map with the most cells, and of those the one with the most trials."""
    measured = [cells for cells in maps if cells is not None]
    return max(measured, key=lambda cells: (len(cells.mean), cells.count), default=None)


def _touched(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    """Give the changes that the mouse makes: it moves about on the map, or drags a training pair."""
    return map_touched(settings, touch) if touch.handle == MAP else dragged(settings, touch)


def _next_set(settings: LinearSettings) -> Mapping[str, Any]:
    """Give the changes that show the next training set, with no pair dragged."""
    return {"example": settings.example % MAX_EXAMPLE + 1, "moved": ()}


def _state_of_tally(lab: Lab[Any, Any], tally: Tally) -> LinearState:
    """Give the state of old saved work, which kept only the curves' tally."""
    return LinearState(tally, JointMoments.of(tally), map=None, end=lab.steps)


_COMMANDS = (
    Command("Draw another", "N", ("signal", "pairs", "priors"), _next_set),
    Command("Keep drawing", "Shift+N", ("fan",), _next_set, every=0.25),
)

LINEAR = LabEntry(
    "linear",
    LinearSettings,
    LinearLab,
    GROUPS,
    _COMMANDS,
    touched=_touched,
    opening="linear-note",
    numerics=2,
    records={
        "tally": Tally,
        "histogram": Histogram,
        "joint": JointMoments,
        "claims": ClaimTally,
        "linear": LinearState,
    },
    migration=Migration(new_defaults=frozenset({"trials", "n_t_sweep", "map"}), state=_state_of_tally),
)
