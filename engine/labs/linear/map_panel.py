"""The winner map: the gap between two estimators over two settings."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from contourpy import contour_generator

from estlab.engine.core import Array
from estlab.engine.core.charts import Heat, LegendEntry, Line, Mark, Panel, Span, Style, Touch, Words
from estlab.engine.labs.linear.answer import turning_point, verdict
from estlab.engine.labs.linear.map_plan import Grid
from estlab.engine.labs.linear.results import LEVEL_DB, Comparison, Gaps, Results
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.state import JointMoments
from estlab.engine.labs.linear.sweep_panels import held_text
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.numerics.tally import Tally

MAP = "map"
_PIXELS = 65
_LETTER = 0.021  # This share of the map's width is about one letter while presenting.
_COLOUR_ENDS = (0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20)  # in dB
_BREAK_EVEN = LegendEntry("break_even", "Break-even", Style("ink", weight=1.2), "Here the two are level.")
_UNDECIDED = LegendEntry(
    "undecided",
    "Undecided",
    Style("grey", marker="cross", weight=0.4, joined=False),
    "The trials so far cannot tell which has the lower mean error here.",
)
_MEDIANS = LegendEntry(
    "medians",
    "No mean: medians",
    Style("grey", marker="circle", weight=0.4, hollow=True, joined=False),
    "An estimator has no reliable mean error here, so the colour compares medians.",
)
_HERE = LegendEntry(
    "here",
    "Your setting",
    Style("ink", marker="diamond", weight=3, hollow=True, joined=False),
    "Click or drag on the map to move it.",
    marks_setting=True,
)


def map_statistics(grid: Grid, tally: Tally) -> Comparison:
    return Comparison(grid, tally, JointMoments.of(tally))


def map_panel(results: Results, grid: Grid, tally: Tally) -> Panel:
    settings, gaps = results.settings, map_statistics(grid, tally).gaps(0, 1).at(grid.rows)
    first, second = (series.estimator for series in grid.series)
    x_axis, y_axis = (SWEEPS[key].axis for key in settings.map)
    xs, ys = x_axis.place(np.array(grid.xs, float)), y_axis.place(np.array(grid.ys, float))
    x, y = np.meshgrid(np.array(grid.xs, float), np.array(grid.ys, float), indexing="ij")
    here = np.array([[getattr(settings, key)] for key in settings.map], float)

    box = (float(xs[0]), float(xs[-1])), (float(ys[0]), float(ys[-1]))
    colours, tags = (second.style.colour, first.style.colour), (first.key, second.key)
    name = f"Lead of {first.label} in dB"
    marks: list[Mark] = [Heat(name, tags, _resampled(gaps.db, xs, ys), box, colours=colours)]
    if len(line := _break_even(gaps, xs, ys)):
        across, up = (np.array([*map(a.value_at, p)]) for a, p in zip((x_axis, y_axis), line.T, strict=True))
        marks.append(Line(_BREAK_EVEN.label, (_BREAK_EVEN.key, *tags), _BREAK_EVEN.style, across, up))
    for entry, cells in ((_UNDECIDED, ~(gaps.decided | gaps.by_median)), (_MEDIANS, gaps.by_median)):
        if cells.any():
            marks.append(Line(entry.label, (entry.key, *tags), entry.style, x[cells], y[cells]))

    def place(column: float, row: int) -> Span:
        return x_axis.value_at(float(np.interp(column, range(len(xs)), xs))), grid.ys[row]

    for estimator, wins in ((first, gaps.db > LEVEL_DB), (second, gaps.db < -LEVEL_DB)):
        if (wins & (gaps.decided | gaps.by_median)).any() and grid.is_finest:
            marks += _label(estimator.label, tags, wins, place)
    marks.append(_HERE.line(*here))

    usual = np.quantile(np.abs(gaps.db), 0.7)
    end = next((end for end in _COLOUR_ENDS if end >= usual), _COLOUR_ENDS[-1])
    return Panel(
        MAP,
        "The gap in dB",
        x_axis,
        y_axis,
        tuple(marks),
        (_HERE, _BREAK_EVEN, _UNDECIDED, *[_MEDIANS] * bool(gaps.by_median.any())),
        subtitle=held_text(settings, *settings.map),
        colour_range=(-end, end),
        frame=(
            _framed(box[0], float(x_axis.place(here[0, 0]))),
            _framed(box[1], float(y_axis.place(here[1, 0]))),
        ),
        width=1.45,
        answer=_answer(results, gaps),
        handle=MAP,
    )


def map_touched(settings: LinearSettings, touch: Touch) -> Mapping[str, Any]:
    """Give both settings the round values nearest to the mouse."""
    changes: dict[str, Any] = {}
    for key, value in zip(settings.map, touch.end, strict=False):
        axis, (low, *_, high) = SWEEPS[key].axis, settings.map_values(key)
        value = (
            float(f"{value:.2g}") if axis.log else round(value, -math.floor(math.log10((high - low) / 40)))
        )
        value = min(max(value, low), high)
        changes[key] = round(value) if axis.whole else value + 0.0
    return changes


def _resampled(values: Array, xs: Array, ys: Array) -> Array:
    """Whole numbers make the grid uneven, so its values are read at the middles of even pixels."""

    def weights(places: Array) -> Array:
        middles = places[0] + np.ptp(places) * (np.arange(_PIXELS) + 0.5) / _PIXELS
        return np.array([np.interp(middles, places, unit) for unit in np.eye(len(places))])

    return weights(xs).T @ values @ weights(ys)


def _break_even(gaps: Gaps, xs: Array, ys: Array) -> Array:
    """Give rows of positions, with NaN between pieces. There is no line unless each side wins somewhere."""
    counted = gaps.db[gaps.decided | gaps.by_median]
    if not ((counted > LEVEL_DB).any() and (counted < -LEVEL_DB).any()):
        return np.empty((0, 2))
    (line,), *_ = contour_generator(xs, ys, gaps.db.T, line_type="ChunkCombinedNan").lines(0.0)
    return np.asarray(line)


def _label(
    name: str, tags: tuple[str, ...], cells: Array, place: Callable[[float, int], Span]
) -> list[Words]:
    """Write deep inside a region, on as few rows as fit there. `place` takes a column and a row of cells."""
    across, up = cells.shape
    middles = np.arange(0, across - 0.9, 0.25)
    outside = np.where(cells, np.inf, 0) + np.abs(middles[:, None, None] - np.arange(across)[:, None])
    to_edge = np.minimum(middles, across - 1 - middles)[:, None]
    room = np.minimum(outside.min(axis=1) - 0.5, to_edge)  # sideways, at each middle in each row
    choices = []
    for lines in ([f"{name} wins"], [name, "wins"], [*name.split(), "wins"]):
        halves = [_LETTER * across * len(line) / 2 for line in lines]
        for top in range(len(lines), up - 1):
            spare = np.min([room[:, top - n] - half for n, half in enumerate(halves)], axis=0)
            spare[to_edge[:, 0] < max(halves)] = -np.inf
            centrality = -abs(top - np.nonzero(cells)[1].mean())
            fits = (True, -len(lines), centrality) if spare.max() > 0 else (False, spare.max(), centrality)
            choices.append((fits, lines, middles[spare.argmax()], top))
    if not choices:
        return []
    _, lines, middle, top = max(choices)
    return [Words(line, *place(middle, top - n), bold=True, tags=tags) for n, line in enumerate(lines)]


def _framed(span: Span, here: float) -> Span:
    low, high = min(span[0], here), max(span[1], here)
    return low - 0.025 * (high - low), high + 0.025 * (high - low)


def _answer(results: Results, gaps: Gaps) -> str:
    settings, columns = results.settings, results.columns()
    pair = [columns[key] for key in settings.compared]
    names = [results.plan.series[column].estimator.label for column in pair]
    opening, counted = verdict(results, *pair), gaps.db[gaps.decided | gaps.by_median]
    if idle := [SWEEPS[key].name for key in settings.map if not settings.applies(key)]:
        return f"{opening} With these settings, {idle[0]} changes nothing."
    wins = [(counted > LEVEL_DB).any(), (counted < -LEVEL_DB).any()]
    if wins[0] != wins[1]:
        where = "on this map" if gaps.decided.all() else "where this map is decided"
        return f"{opening} They never cross {where}: {names[0] if wins[0] else names[1]} always wins."
    loser = int(results.gaps(*pair).db[results.plan.current] > 0)
    turns = (
        turning_point(results, sweep, pair[loser], pair[1 - loser], getattr(settings, key))
        for key in settings.map
        for sweep in results.plan.sweeps
        if sweep.key == key
    )
    ways = ", or ".join(filter(None, turns))
    return f"{opening} {names[loser]} wins once {ways}." if ways else opening
