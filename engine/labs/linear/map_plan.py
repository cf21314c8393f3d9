"""What the winner map measures: two estimators on a grid of settings that starts coarse."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from estlab.engine.core.charts import Span
from estlab.engine.labs.linear.comparison import Comparison
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.plan import Plan, Point, Series, Workload
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.state import JointMoments
from estlab.engine.labs.linear.sweeps import SWEEPS, Values, list_key
from estlab.engine.numerics.tally import Tally

# A grid has so many cells along each axis. The coarse ones last one step each, so that a map appears at once.
_COARSE_SIDES = (5, 9)
_FINEST_SIDE = 17
_BLOCK = 10  # Fewer trials would cost as much, since each cell takes several calls.
# The finest grid gets as many trials as this many full blocks have, within the two limits below.
_FULL_BLOCKS = 4
_FEWEST_TRIALS = 40
_MOST_TRIALS = 400
_ASKED_PER_TRIAL = 10  # It also gets at least one for every so many that the user asks for.
_PACE = 2  # It gets one trial for every two that the curves get.


class MapGrid(Workload):
    """The two rivals' errors at every pair of values of the map's two settings."""

    def __init__(self, settings: LinearSettings, x_span: Span, y_span: Span, side: int) -> None:
        self.settings = settings
        self.series = [Series(ESTIMATORS[key], "mse") for key in settings.compared]
        self.is_finest = side == _FINEST_SIDE
        self.x_key, self.y_key = settings.map
        self.xs = _spaced(self.x_key, *x_span, side)
        self.ys = _spaced(self.y_key, *y_span, side)

        here = Point.of(settings)
        cells = [here.changed({self.x_key: x, self.y_key: y}) for x, y in product(self.xs, self.ys)]
        self.points = sorted(cells)
        row_of = {point: row for row, point in enumerate(self.points)}
        # rows[i, j] is the row of the cell at xs[i] and ys[j].
        self.rows = np.array([row_of[cell] for cell in cells]).reshape(len(self.xs), len(self.ys))

    def covers(self, settings: LinearSettings) -> bool:
        """Tell whether these settings lie on the map."""
        x = getattr(settings, self.x_key)
        y = getattr(settings, self.y_key)
        return bool(self.xs[0] <= x <= self.xs[-1] and self.ys[0] <= y <= self.ys[-1])

    def statistics(self, cells: Tally) -> Comparison:
        """Give the statistics of the trials that were run on this grid. They use no control variates."""
        return Comparison(self, cells, JointMoments.of(cells))


class MapStep(NamedTuple):
    """What the map measures in one step of the run. It may be no trials at all."""

    grid: MapGrid
    trials: int


class MapPlan:
    """The map's grids, from coarse to fine, and its share of each step of the curves' plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        settings = plan.settings
        x_key, y_key = settings.map
        self.grids = _grids(_without_place(settings), _span(settings, x_key), _span(settings, y_key))
        affordable = _FULL_BLOCKS * self.grids[-1].block_size()
        enough = min(max(affordable, _FEWEST_TRIALS), _MOST_TRIALS)
        self._finest_trials = max(enough, settings.trials // _ASKED_PER_TRIAL)

    @property
    def trials_wanted(self) -> int:
        """The trials that the curves have had when the map is complete."""
        return _PACE * self._finest_trials

    def step(self, index: int) -> MapStep:
        """Give the work of a step, counted from 0. Even the shortest run ends on the finest grid."""
        is_last = index >= self._plan.steps - 1
        if index < len(_COARSE_SIDES) and not is_last:
            return MapStep(self.grids[index], min(self._plan.trials_after(index + 1), _BLOCK))
        return MapStep(self.grids[-1], self._trials_after(index + 1) - self._trials_after(index))

    def _trials_after(self, steps: int) -> int:
        """Give the trials that the finest grid has had after this many steps."""
        if steps <= len(_COARSE_SIDES) and steps < self._plan.steps:
            return 0
        done = self._plan.trials_after(steps)
        if done >= min(self.trials_wanted, self._plan.most_trials):
            return min(done, self._finest_trials)
        blocks = max(done // _PACE // _BLOCK, 1)
        return min(done, blocks * _BLOCK)

    def grid_of(self, cells: Tally) -> MapGrid:
        """Give the grid on which a tally was measured."""
        return next(grid for grid in self.grids if len(grid.points) == len(cells.mean))


def _without_place(settings: LinearSettings) -> LinearSettings:
    """Give the settings with all blanked that no cell depends on, such as the current place on the map.

    Settings that differ only in those then share their grids, through the cache.
    """
    place = dict.fromkeys(settings.map, 0)
    sweeps = {list_key(key): () for key in SWEEPS}
    return settings.plain().model_copy(update={**place, **sweeps, "trials": 0})


def _span(settings: LinearSettings, key: str) -> Span:
    values = settings.map_values(key)
    return values[0], values[-1]


@lru_cache(maxsize=4)
def _grids(settings: LinearSettings, x_span: Span, y_span: Span) -> tuple[MapGrid, ...]:
    return tuple(MapGrid(settings, x_span, y_span, side) for side in (*_COARSE_SIDES, _FINEST_SIDE))


def _spaced(key: str, low: float, high: float, count: int) -> Values:
    """Give up to `count` values of a setting, evenly spaced along its axis."""
    axis = SWEEPS[key].axis
    spacing = np.geomspace if axis.log else np.linspace
    values = set()
    for index, value in enumerate(spacing(low, high, count).tolist()):
        if axis.whole:
            # Rounding must not merge neighbours while there are whole numbers to spare.
            values.add(round(min(max(value, low + index), high)))
        else:
            values.add(float(f"{value:.12g}"))  # This turns 0.30000000000000004 into 0.3.
    return tuple(sorted(values))
