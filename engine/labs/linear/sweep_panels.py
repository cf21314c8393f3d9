"""MSE against each swept setting, and the legend that the panels share."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DOTTED, Axis, LegendEntry, Line, Mark, Panel, Style, VerticalRule, short
from estlab.engine.core.wording import fixed
from estlab.engine.lab_common.error_bars import NO_BAND, error_lines
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.answer import curves_answer
from estlab.engine.labs.linear.crossings import crossings
from estlab.engine.labs.linear.plan import Series, Sweep
from estlab.engine.labs.linear.results import Results
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.numerics.linear_theory import discriminative_excess

_SCALES = {
    "db": Axis("MSE (dB)"),
    "linear": Axis("MSE", includes=(0,)),
    "ratio": Axis("MSE / oracle's MSE", includes=(1,)),
}
_TRAINING = LegendEntry(
    "training_error",
    "Training error",
    Style("grey", DOTTED, weight=0.8),
    "Each rule's error on its own training pairs. An error of 0 has no place on a dB axis.",
)
_ASYMPTOTE = LegendEntry(
    "asymptote", "n_t → ∞", Style("grey", weight=0.5), "The MSE that each rule tends to with endless data."
)
_EXACT = LegendEntry(
    "exact",
    "Exact formula",
    Style(DISCRIMINATIVE.style.colour, weight=3.2, faint=True),
    "The discriminative rule's mean MSE in closed form: the oracle's times "
    "(1 + 1/n_t)(n_t − 2)/(n_t − N_x − 2).",
)
_RING = Style("ink", marker="circle", weight=1.8, hollow=True, joined=False)
_OVERLAYS = {entry.key: entry for entry in (_TRAINING, _ASYMPTOTE, _EXACT)}


def sweep_panels(results: Results, wanted: Container[str]) -> tuple[Panel, ...]:
    sweeps = {panel_key(sweep): sweep for sweep in (*results.plan.plotted, *results.plan.sweeps)}
    sweeps = {key: sweep for key, sweep in sweeps.items() if key in wanted}
    answer = curves_answer(results) if sweeps else ""
    return tuple(_panel(results, sweep, answer) for sweep in sweeps.values())


def panel_key(sweep: Sweep) -> str:
    return f"mse_vs_{sweep.key}"


def held_text(settings: LinearSettings, *varied: str) -> str:
    held = {"snr_db": f"SNR {short(settings.snr_db, 4)} dB", "n_t": f"n_t = {settings.n_t:,}"}
    return ", ".join(text for key, text in held.items() if key not in varied)


def legend(results: Results, panels: Sequence[Panel]) -> tuple[LegendEntry, ...]:
    """List the estimators, each with its MSE at the current setting, and then the overlays in use."""
    entries = []
    for column, series in results.shown():
        if series.measure not in _OVERLAYS:
            value = _current_value(results, column)
            entries.append(replace(series.estimator.entry, label=results.label(series), value=value))
    used = {tag for panel in panels for mark in panel.marks for tag in mark.tags}
    return (*entries, *(entry for entry in _OVERLAYS.values() if entry.key in used))


def _current_value(results: Results, column: int) -> str:
    rows = [results.plan.current]
    has_mean = not results.drawn_as_median[rows[0], column]
    (value,) = (_means if has_mean else _medians)(results, rows, column)[0]
    scale = results.settings.scale
    text = f"{fixed(value, 1)} dB" if scale == "db" else short(value) + "×" * (scale == "ratio")
    return text if has_mean else f"median {text}"


def _panel(results: Results, sweep: Sweep, answer: str) -> Panel:
    settings = results.settings
    swept = SWEEPS[sweep.key]
    name, x_axis = swept.name, swept.axis
    now = getattr(settings, sweep.key)
    x, rows = np.array(sweep.values, dtype=float), sweep.rows
    # The current setting is one more point of the curve, unless it would bridge ground not swept.
    places = x_axis.place(x)
    on_a_point = np.abs(places - x_axis.place(np.array(float(now)))).min() <= 0.015 * np.ptp(places)
    if x[0] < now < x[-1] and not on_a_point:
        at = int(np.searchsorted(x, now))
        x, rows = np.insert(x, at, now), [*rows[:at], results.plan.current, *rows[at:]]

    marks: list[Mark] = [_exact_curve(results, sweep.key, x, rows)] if results.has_exact_curve else []
    for column, series in reversed(results.shown()):  # the oracle ends up on top
        marks += _curves(results, series, column, x, rows)
        if not x[0] <= now <= x[-1] and series.measure not in _OVERLAYS:
            marks += _curves(results, series, column, np.array([float(now)]), [results.plan.current])
    marks.append(VerticalRule(swept.spell(now, 4), now, sweep.key))
    peak = {"n_t": (settings.n_x + 1, "N_x + 1"), "n_x": (settings.n_t - 1, "n_t − 1")}.get(sweep.key)
    if peak and x[0] < peak[0] < x[-1]:
        marks.append(VerticalRule(peak[1], peak[0]))

    marks += _crossing_marks(results, sweep, x, rows)
    return Panel(
        panel_key(sweep),
        f"MSE against {name}",
        x_axis,
        _SCALES[settings.scale],
        tuple(marks),
        note=_note(results, sweep, [*rows, results.plan.current]),
        subtitle=held_text(settings, sweep.key),
        compares=True,
        answer=answer,
    )


def _crossing_marks(results: Results, sweep: Sweep, x: Array, rows: list[int]) -> Iterator[Mark]:
    """Ring each crossing, with a bar for its interval. That of the rivals also gets its value."""
    swept = SWEEPS[sweep.key]
    for (first_key, first), (second_key, second) in combinations(results.columns().items(), 2):
        tags = first_key, second_key
        for crossing in crossings(results, sweep, first, second):
            at, ends = np.array([crossing.x]), np.array([crossing.low, crossing.high])
            middle = (_means(results, rows, first)[0] + _means(results, rows, second)[0]) / 2
            y = np.interp(swept.axis.place(at), swept.axis.place(x), middle)
            yield Line("", tags, Style("ink", weight=1.4), ends, np.repeat(y, 2), reference=True)
            yield Line("", tags, _RING, at, y, reference=True)
            if {first_key, second_key} == set(results.settings.compared):
                yield VerticalRule(swept.spell(crossing.x), crossing.x, tags=tags)


def _curves(results: Results, series: Series, column: int, x: Array, rows: list[int]) -> Iterator[Line]:
    key, name, style = series.estimator.key, results.label(series), series.estimator.style
    means, medians = _means(results, rows, column), _medians(results, rows, column)
    heavy = results.drawn_as_median[rows, column]
    if overlay := _OVERLAYS.get(series.measure):
        name, tags = f"{name}, {overlay.label.lower()}", (key, overlay.key)
        style = replace(overlay.style, colour=style.colour)
        yield Line(name, tags, style, x, np.where(heavy, np.nan, means[0]))
        if heavy.any():
            hollow = replace(style, marker=series.estimator.style.marker, hollow=True, joined=False)
            yield Line(f"{name}, median", tags, hollow, x[heavy], medians[0, heavy])
    else:
        yield from error_lines(name, key, style, x, heavy, means, medians)


def _means(results: Results, rows: list[int], column: int) -> Array:
    """Give the mean and the edges of its 95% band, in the units of the axis."""
    mean, stderr = results.mean[rows, column], results.stderr[rows, column]
    if results.settings.scale == "ratio":
        mean = mean / results.mean[rows, 0]
        has_band = ~(results.drawn_rough | results.drawn_as_median)[rows, column]
        stderr = np.where(has_band, mean * results.relative_stderr(0, column)[rows], np.nan)
    reach = results.band_width * stderr
    return _in_units(results, np.array([mean, mean - reach, mean + reach]))


def _medians(results: Results, rows: list[int], column: int) -> Array:
    """Give the median and the quartiles, in the units of the axis."""
    values = np.array([array[rows, column] for array in (results.median, results.q25, results.q75)])
    if results.settings.scale == "ratio":
        values /= results.median[rows, 0]
        values[1:, results.heavy[rows, 0]] = np.nan  # they would show the spread of H, which a ratio cancels
    return _in_units(results, values)


def _in_units(results: Results, values: Array) -> Array:
    values = np.maximum(values, 0)
    with np.errstate(divide="ignore"):
        return 10 * np.log10(values) if results.settings.scale == "db" else values


def _exact_curve(results: Results, key: str, x: Array, rows: list[int]) -> Line:
    points = [results.plan.points[row] for row in rows]
    n_x, n_t = np.array([(point.n_x, point.n_t) for point in points], dtype=float).T
    oracle = np.ones(len(x)) if results.settings.scale == "ratio" else results.mean[rows, 0]
    if key == "n_t":  # the oracle is flat here, so the formula can be drawn between the points too
        x = n_t = np.union1d(x, np.geomspace(x[0], x[-1], 80).round())
        n_x, oracle = n_x[0], oracle[0]
    y = _in_units(results, oracle * discriminative_excess(n_x, n_t))
    return Line("Discriminative, exact formula", (DISCRIMINATIVE.key, _EXACT.key), _EXACT.style, x, y)


def _note(results: Results, sweep: Sweep, rows: list[int]) -> str:
    shown = np.ix_(rows, [column for column, _ in results.shown()])
    moments = results.moments[shown]
    missing = [name for name, count in (("mean", 0), ("variance", 1)) if (moments == count).any()]
    reasons = [f"the MSE's {' or '.join(missing)} is infinite"] if missing else []
    if (results.drawn_as_median[shown] & (moments == 2)).any():
        reasons.append("the mean, which is far higher, needs more trials")
    notes = [f"Hollow marks: medians (bars: quartiles), as {', or '.join(reasons)}."] if reasons else []
    # Every run starts without bands, and a note that came and went would shake the plot.
    curves = [column for column, series in results.shown() if series.measure not in _OVERLAYS]
    if results.is_final and results.drawn_rough[np.ix_(rows, curves)].any():
        notes.append(NO_BAND)
    if sweep.key == "strength" and results.settings.linear:
        notes.append("Strength has no effect until a nonlinearity is chosen.")
    return " ".join(notes)
