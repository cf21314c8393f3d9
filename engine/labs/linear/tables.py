"""The lab's result tables. docs/linear.md describes their columns."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.lab_common.error_bars import COLUMNS
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.crossings import crossings
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.map_plan import MapGrid
from estlab.engine.labs.linear.plan import ORACLE_COLUMN
from estlab.engine.numerics.linear_theory import discriminative_excess
from estlab.engine.numerics.tally import Tally


def curve_tables(curves: CurveStatistics) -> dict[str, Table]:
    """Give every table but the map's, by its name."""
    return {
        "mse": _mse_table(curves),
        "current": current_table(curves),
        "overlays": _overlays_table(curves),
        "crossovers": _crossovers_table(curves),
    }


def current_table(curves: CurveStatistics) -> Table:
    """Give each estimator's MSE at the current setting."""
    row = curves.plan.current
    rows = [[key, *_error_cells(curves, row, column)] for key, column in curves.columns().items()]
    return Table(("estimator", *_error_columns(curves)), rows)


def _error_columns(curves: CurveStatistics) -> tuple[str, ...]:
    """Name the columns of `_error_cells`. A run that was saved without claims keeps the table that it had."""
    return (*COLUMNS, "claimed") if curves.claims else COLUMNS


def _error_cells(curves: CurveStatistics, row: int, column: int) -> list[Cell]:
    """Give an estimator's MSE at a point, and then the mean of the MSE that it claims."""
    cells = curves.cells(row, column)
    if curves.claims:
        claim = curves.claim_column(column)
        cells.append(None if claim is None else cell(curves.claims.mean[row, claim]))
    return cells


def map_table(grid: MapGrid, cells: Tally) -> Table:
    """Give each rival's MSE in each cell of the map."""
    statistics = grid.statistics(cells)
    rows: list[list[Cell]] = []
    for (x, y), row in zip(product(grid.xs, grid.ys), grid.rows.flat, strict=True):
        for column, series in enumerate(grid.series):
            rows.append([x, y, series.estimator.key, *statistics.cells(row, column)])
    return Table(("x", "y", "estimator", *COLUMNS), rows)


def _asked_points(curves: CurveStatistics) -> Iterator[tuple[str, float, int]]:
    """Yield the setting, its value and the row, for each point of each sweep that was asked for."""
    for sweep in curves.plan.sweeps:
        if sweep.is_asked:
            for value, row in zip(sweep.values, sweep.rows, strict=True):
                yield sweep.key, value, row


def _mse_table(curves: CurveStatistics) -> Table:
    rows: list[list[Cell]] = []
    for setting, value, row in _asked_points(curves):
        for key, column in curves.columns().items():
            rows.append([setting, value, key, *_error_cells(curves, row, column)])
    return Table(("sweep", "x", "estimator", *_error_columns(curves)), rows)


def _overlays_table(curves: CurveStatistics) -> Table:
    rows: list[list[Cell]] = []
    for setting, value, row in _asked_points(curves):
        for column, series in curves.shown():
            if series.measure != "mse":
                rows.append(
                    [setting, value, series.measure, series.estimator.key, *curves.cells(row, column)]
                )
        if curves.has_exact_curve:
            rows.append([setting, value, "exact", DISCRIMINATIVE.key, *_exact_cells(curves, row)])
    return Table(("sweep", "x", "overlay", "estimator", *COLUMNS), rows)


def _exact_cells(curves: CurveStatistics, row: int) -> list[Cell]:
    """Give the discriminative rule's closed form under COLUMNS.

    It multiplies the oracle's mean, so it is no surer than that mean, and it has no quartiles.
    """
    point = curves.plan.points[row]
    excess = float(discriminative_excess(np.array(point.n_x), np.array(point.n_t)))
    if point.snr_shift_db:
        excess = np.nan
        note = "the formula needs snr_shift_db = 0"
    elif np.isnan(excess):
        note = "the formula needs n_t > n_x + 2"
    elif not curves.banded[row, ORACLE_COLUMN]:
        note = "the oracle's mean needs more trials"
    else:
        note = ""
    mean = cell(curves.mean[row, ORACLE_COLUMN] * excess)
    stderr = cell(curves.stderr[row, ORACLE_COLUMN] * excess)
    return [mean, stderr, None, None, None, curves.trials, note]


def _crossovers_table(curves: CurveStatistics) -> Table:
    rows: list[list[Cell]] = []
    for sweep in curves.plan.sweeps:
        for (first_key, first), (second_key, second) in combinations(curves.columns().items(), 2):
            for crossing in crossings(curves, sweep, first, second):
                rows.append([sweep.key, first_key, second_key, crossing.x, crossing.low, crossing.high])
    return Table(("sweep", "first", "second", "x", "low", "high"), rows)
