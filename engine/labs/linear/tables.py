"""The lab's result tables."""

import numpy as np

from engine.core.lab import Cell, Table, cell
from engine.labs.linear.results import Results
from engine.numerics.linear_theory import discriminative_excess
from engine.parts.error_bars import COLUMNS
from engine.parts.estimators import DISCRIMINATIVE


def tables(results: Results) -> dict[str, Table]:
    errors: list[list[Cell]] = []
    overlays: list[list[Cell]] = []
    for sweep in results.plan.sweeps:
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
    }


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
