"""The lab's result tables."""

from itertools import combinations, product

import numpy as np

from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.lab_common.error_bars import COLUMNS
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.crossings import crossings
from estlab.engine.labs.linear.map_panel import map_statistics
from estlab.engine.labs.linear.map_plan import Grid
from estlab.engine.labs.linear.results import Results
from estlab.engine.numerics.linear_theory import discriminative_excess
from estlab.engine.numerics.tally import Tally


def tables(results: Results) -> dict[str, Table]:
    errors: list[list[Cell]] = []
    overlays: list[list[Cell]] = []
    for sweep in (sweep for sweep in results.plan.sweeps if sweep.is_asked):
        for x, row in zip(sweep.values, sweep.rows, strict=True):
            for column, series in results.shown():
                name, statistics = series.estimator.key, results.cells(row, column)
                if series.measure == "mse":
                    errors.append([sweep.key, x, name, *statistics])
                else:
                    overlays.append([sweep.key, x, series.measure, name, *statistics])
            if results.has_exact_curve:
                overlays.append([sweep.key, x, "exact", DISCRIMINATIVE.key, *_exact(results, row)])
    return {
        "mse": Table(("sweep", "x", "estimator", *COLUMNS), errors),
        "current": summary(results),
        "overlays": Table(("sweep", "x", "overlay", "estimator", *COLUMNS), overlays),
        "crossovers": _crossovers(results),
    }


def map_table(grid: Grid, tally: Tally) -> Table:
    statistics = map_statistics(grid, tally)
    rows: list[list[Cell]] = [
        [x, y, series.estimator.key, *statistics.cells(row, column)]
        for (x, y), row in zip(product(grid.xs, grid.ys), grid.rows.flat, strict=True)
        for column, series in enumerate(grid.series)
    ]
    return Table(("x", "y", "estimator", *COLUMNS), rows)


def _crossovers(results: Results) -> Table:
    rows: list[list[Cell]] = [
        [sweep.key, first_key, second_key, crossing.x, crossing.low, crossing.high]
        for sweep in results.plan.sweeps
        for (first_key, first), (second_key, second) in combinations(results.columns().items(), 2)
        for crossing in crossings(results, sweep, first, second)
    ]
    return Table(("sweep", "first", "second", "x", "low", "high"), rows)


def summary(results: Results) -> Table:
    """Each estimator at the current setting."""
    rows = [
        [series.estimator.key, *results.cells(results.plan.current, column)]
        for column, series in results.shown()
        if series.measure == "mse"
    ]
    return Table(("estimator", *COLUMNS), rows)


def _exact(results: Results, row: int) -> list[Cell]:
    point = results.plan.points[row]
    excess = float(discriminative_excess(np.array(point.n_x), np.array(point.n_t)))
    note = "the formula needs n_t > n_x + 2" if np.isnan(excess) else _oracle_caveat(results, row)
    mean, stderr = (cell(array[row, 0] * excess) for array in (results.mean, results.stderr))
    return [mean, stderr, None, None, None, results.trials, note]


def _oracle_caveat(results: Results, row: int) -> str:
    """The formula multiplies the oracle's mean, and is no surer than it."""
    return "" if results.banded[row, 0] else "the oracle's mean needs more trials"
