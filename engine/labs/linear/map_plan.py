"""What the winner map measures: two estimators on a grid that starts coarse."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from estlab.engine.core.charts import Span
from estlab.engine.labs.linear.estimators import ESTIMATORS
from estlab.engine.labs.linear.plan import Batch, Plan, Point, Series
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import SWEEPS, Values, list_key
from estlab.engine.numerics.tally import Tally

_SIDES = (5, 9, 17)  # The first two grids last one step each.
_BLOCK = 10  # Fewer trials would cost as much, since each cell takes several calls.


class Grid(Batch):
    def __init__(self, settings: LinearSettings, spans: Sequence[Span], side: int) -> None:
        xs, ys = (_spaced(key, *span, side) for key, span in zip(settings.map, spans, strict=True))
        self.settings, self.xs, self.ys, self.is_finest = settings, xs, ys, side == _SIDES[-1]
        here = Point.of(settings)
        cells = [here.changed(dict(zip(settings.map, cell, strict=True))) for cell in product(xs, ys)]
        self.points = sorted(cells)
        row_of = {point: row for row, point in enumerate(self.points)}
        self.rows = np.array([row_of[cell] for cell in cells]).reshape(len(xs), len(ys))
        self.series = [Series(ESTIMATORS[key], "mse") for key in settings.compared]


class MapPlan:
    def __init__(self, plan: Plan) -> None:
        self._plan, settings = plan, plan.settings
        # The map is the same wherever the current setting lies on it.
        blank = dict.fromkeys(settings.map, 0) | dict.fromkeys(map(list_key, SWEEPS), ()) | {"trials": 0}
        spans = (settings.map_values(key) for key in settings.map)
        self.grids = _grids(settings.plain().model_copy(update=blank), *((s[0], s[-1]) for s in spans))
        enough = min(max(4 * self.grids[-1].block_size(), 40), 400)
        self._trials = max(enough, settings.trials // 10)

    @property
    def trials_wanted(self) -> int:
        """The trials that the curves have had when the map is complete."""
        return 2 * self._trials

    def block(self, index: int) -> tuple[Grid, int]:
        """Give the grid and the number of trials of a step."""
        if index < len(_SIDES) - 1 and index < self._plan.steps - 1:
            return self.grids[index], min(self._plan.trials_after(index + 1), _BLOCK)
        return self.grids[-1], self._trials_after(index + 1) - self._trials_after(index)

    def _trials_after(self, steps: int) -> int:
        """The finest grid gets one trial for every two that the curves get."""
        if steps < len(_SIDES) and steps < self._plan.steps:
            return 0
        done = self._plan.trials_after(steps)
        if done >= min(self.trials_wanted, self._plan.most_trials):
            return min(done, self._trials)
        return min(done, max(done // 2 // _BLOCK, 1) * _BLOCK)

    def grid_of(self, cells: Tally) -> Grid:
        return next(grid for grid in self.grids if len(grid.points) == len(cells.mean))


@lru_cache(maxsize=4)
def _grids(settings: LinearSettings, *spans: Span) -> tuple[Grid, ...]:
    return tuple(Grid(settings, spans, side) for side in _SIDES)


def _spaced(key: str, low: float, high: float, count: int) -> Values:
    axis = SWEEPS[key].axis
    values = (np.geomspace if axis.log else np.linspace)(low, high, count).tolist()
    if axis.whole:  # Rounding must not merge neighbours while there are whole numbers to spare.
        return tuple(sorted({round(min(max(value, low + n), high)) for n, value in enumerate(values)}))
    return tuple(sorted({float(f"{value:.12g}") for value in values}))
