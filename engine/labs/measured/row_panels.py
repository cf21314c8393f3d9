"""Panels in which each dot is one row of the table: the split, the estimates, and what they miss."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Line, Mark, Panel, Points
from estlab.engine.core.wording import counted, joined
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.legend import (
    DECISIVE_ROWS,
    GUIDE,
    HELD_OUT_ROWS,
    LAST_VALUE,
    TRAINING_ROWS,
    TRUE_SERIES,
)
from estlab.engine.labs.measured.sentences import LONGEST_NAME, decisive_rows_in_words
from estlab.engine.labs.measured.state import ExampleEstimates, MeasuredState
from estlab.engine.numerics.sampling import thinned

_MOST_DOTS = 500
_MANY_DOTS = 100  # From this many on, they are drawn smaller.
# These are the markers' areas, as multiples of the usual one.
_SMALL_DOT = 0.8
_LARGE_DOT = 1.3
_RING = 6.0
_ROOM = 0.5  # Estimates are in sight up to this share of the true range beyond each of its ends.
_FILE_ROW = Axis("Row of the file", whole=True)
_TIME = Axis("Rows in order of time", whole=True)


class Target(NamedTuple):
    column: int  # It counts the targets, from 0.
    name: str


def shown_target(study: TableStudy) -> Target:
    """Return the target that the panels show."""
    column = (study.settings.shown_target - 1) % len(study.picked.targets)
    return Target(column, study.picked.targets[column][:LONGEST_NAME])


def _thinned(rows: Array) -> Array:
    """Return few enough of the rows to draw."""
    return thinned(rows, _MOST_DOTS)


def _dots(entry: LegendEntry, x: Array, y: Array) -> Points:
    return entry.points(x, y, _LARGE_DOT if len(x) < _MANY_DOTS else _SMALL_DOT)


def _ends(values: Array) -> Array:
    """Return the least and the greatest of the values."""
    return np.array([values.min(), values.max()])


def split_panels(study: TableStudy, state: MeasuredState) -> tuple[Panel, Panel]:
    """Return the first trial's rows against the observation that says most alone, and in the file's order."""
    target = shown_target(study)
    y = study.rows.y[:, target.column]
    most_training, held_out = study.rows.split(0)
    training, spare = np.split(most_training, [study.settings.current_size])
    decisive = state.decisive_rows

    def marks(across: Array) -> tuple[Mark, ...]:
        parts = (HELD_OUT_ROWS, _thinned(held_out)), (TRAINING_ROWS, _thinned(training))
        dots = [_dots(entry, across[rows], y[rows]) for entry, rows in parts]
        if decisive:
            dots.append(DECISIVE_ROWS.points(across[decisive], y[decisive], _RING))
        return tuple(dots)

    clue = _best_observation(study, np.concatenate([_thinned(training), _thinned(held_out)]), target)
    clue_name = study.picked.observations[clue][:LONGEST_NAME]
    counts = (
        f"Of the {len(y):,} rows, one trial learns from {len(training):,} "
        f"and is scored on {len(held_out):,} others."
    )
    if len(spare):
        counts += f" It keeps {len(spare):,} more for the larger training sizes."
    against_clue = Panel(
        "rows",
        f"{target.name} against {clue_name}",
        Axis(clue_name),
        Axis(target.name),
        marks(study.rows.x[:, clue]),
        subtitle="the x that correlates most" if len(study.picked.observations) > 1 else "",
        answer=joined(["Each dot is one row.", counts, decisive_rows_in_words(study, state)]),
    )
    file_rows = study.picked.selection.file_rows.astype(float)
    in_the_file = Panel(
        "split",
        "Where those rows lie in the file",
        _FILE_ROW,
        Axis(target.name),
        marks(file_rows),
        subtitle="to check the split",
    )
    return against_clue, in_the_file


def _best_observation(study: TableStudy, rows: Array, target: Target) -> int:
    """Return the observation that has the largest correlation with the target in these rows."""
    x = study.rows.x[rows] / study.rows.x_sds
    y = study.rows.y[rows, target.column] / study.rows.y_sds[target.column]
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(y, x.T)[0, 1:]
    return int(np.nan_to_num(np.abs(correlations)).argmax())


def _estimate_dots(
    study: TableStudy, example: ExampleEstimates, across: Array, less: Array | float = 0.0
) -> list[Points]:
    """Return a dot for each estimate of the shown target, at `across` and at the estimate minus `less`."""
    column = shown_target(study).column
    return [
        _dots(study.estimators[key].entry, across, estimates[:, column] - less)
        for key, estimates in example.estimates.items()
    ]


def _one_trial(study: TableStudy) -> str:
    return f"one trial, n_t = {study.settings.current_size:,}"


def estimates_panel(study: TableStudy, example: ExampleEstimates) -> Panel:
    """Return one trial's estimates: against the truth, or in a series against time."""
    target = shown_target(study)
    if study.rows.series:
        return _series_panel(study, example, *study.rows.series)
    truth = study.rows.y[example.rows, target.column]
    dots = _estimate_dots(study, example, truth)
    perfect = Line("Exact", (), replace(GUIDE, weight=0.7), _ends(truth), _ends(truth))
    axes = Axis(f"True {target.name}"), Axis(f"Estimated {target.name}")
    panel = Panel("estimates", "Estimate against truth", *axes, (perfect, *dots), subtitle=_one_trial(study))
    return _framed(replace(panel, note="A perfect estimate lies on the line."), truth, dots)


def _series_panel(study: TableStudy, example: ExampleEstimates, past: Array, future: Array) -> Panel:
    """Return the series, with the estimates of its end beside the rule that repeats the last value."""
    target = shown_target(study)
    order = np.concatenate([past, future])
    series = study.rows.y[order, target.column]
    times = np.arange(1.0, len(order) + 1)
    place_in_time = np.argsort(order)
    dots = _estimate_dots(study, example, times[place_in_time[example.rows]])
    last = len(past) - 1
    marks: tuple[Mark, ...] = (
        TRUE_SERIES.line(_thinned(times), _thinned(series)),
        LAST_VALUE.line(times[[last, -1]], series[[last, last]]),
        *dots,
    )
    panel = Panel("estimates", "The series", _TIME, Axis(target.name), marks, subtitle=_one_trial(study))
    return _framed(panel, series, dots)


def _framed(panel: Panel, truth: Array, dots: list[Points]) -> Panel:
    """Return the panel with limits near the true values, so that a wild rule does not flatten the others."""
    room = _ROOM * np.ptp(truth)
    low, high = _ends(truth) + np.array([-room, room])
    estimates = np.concatenate([mark.y for mark in dots])
    beyond = int(((estimates < low) | (estimates > high)).sum())
    if not (beyond and room):
        return panel
    across, _ = panel.limits()
    note = joined([panel.note, f"Off the plot: {counted(beyond, 'estimate')}."])
    return replace(panel, frame=(across, (low, high)), note=note)


def residuals_panel(study: TableStudy, example: ExampleEstimates) -> Panel:
    """Return one trial's errors. A drift shows against the row, and a bend against the truth."""
    target = shown_target(study)
    truth = study.rows.y[example.rows, target.column]
    if study.rows.series:
        across = study.picked.selection.file_rows[example.rows].astype(float)
        axis = _FILE_ROW
        advice = "A trend would mean that the rule drifts."
    else:
        across = truth
        axis = Axis(f"True {target.name}")
        advice = "A bend would mean that a curved rule could do better."
    no_error = Line("No error", (), GUIDE, _ends(across), np.zeros(2))
    return Panel(
        "residuals",
        "Residuals",
        axis,
        Axis("Estimate − truth"),
        (no_error, *_estimate_dots(study, example, across, truth)),
        subtitle=_one_trial(study),
        answer=f"Each dot is the error on one unseen row. {advice}",
    )
