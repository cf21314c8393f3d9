"""MSE against each swept setting, and the legend that the panels share."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from estlab.engine.core.charts import DOTTED, LegendEntry, Line, Mark, Panel, Style, VerticalRule, short
from estlab.engine.core.wording import fixed
from estlab.engine.lab_common.error_bars import NO_BAND
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.answer import curves_answer
from estlab.engine.labs.linear.crossings import crossings
from estlab.engine.labs.linear.curve_lines import (
    SCALES,
    Path,
    estimator_lines,
    in_units,
    mean_band,
    median_band,
    path_of,
)
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Sweep
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.shift_answer import shift_answer
from estlab.engine.labs.linear.sweeps import SWEEPS
from estlab.engine.numerics.linear_theory import discriminative_excess

_EXACT_POINTS = 80  # The exact curve over n_t is drawn through this many more.

_TRAINING = LegendEntry(
    "training_error",
    "Training error",
    Style("grey", DOTTED, weight=0.8),
    "Each rule's error on its own training pairs. An error of 0 has no place on a dB axis.",
)
_ASYMPTOTE = LegendEntry(
    "asymptote",
    "n_t → ∞",
    Style("grey", weight=0.5),
    "The MSE that each linear rule tends to with endless data.",
)
_EXACT = LegendEntry(
    "exact",
    "Exact formula",
    Style(DISCRIMINATIVE.style.colour, weight=3.2, faint=True),
    "The discriminative rule's mean MSE in closed form: the oracle's times "
    "(1 + 1/n_t)(n_t − 2)/(n_t − N_x − 2), for n_t > N_x + 2 and no SNR shift.",
)
# Each of these has one entry in the legend for all its curves. The first two keys are also measures.
_OVERLAYS = {entry.key: entry for entry in (_TRAINING, _ASYMPTOTE, _EXACT)}
_RING = Style("ink", marker="circle", weight=1.8, hollow=True, joined=False)
_INTERVAL = Style("ink", weight=1.4)


def sweep_panels(curves: CurveStatistics, wanted: Container[str]) -> tuple[Panel, ...]:
    """Give the panel of each wanted sweep. All but that of the SNR shift have the same sentence."""
    by_key = {panel_key(sweep): sweep for sweep in (*curves.plan.plotted, *curves.plan.sweeps)}
    sweeps = [sweep for key, sweep in by_key.items() if key in wanted]
    if not sweeps:
        return ()
    answer = curves_answer(curves)
    panels = []
    for sweep in sweeps:
        own_answer = shift_answer(curves, sweep) if sweep.key == "snr_shift_db" else ""
        panels.append(_panel(curves, sweep, own_answer or answer))
    return tuple(panels)


def panel_key(sweep: Sweep) -> str:
    return f"mse_vs_{sweep.key}"


def held_text(settings: LinearSettings, *varied: str) -> str:
    """Give a panel's subtitle: the SNR, n_t and any SNR shift, unless the panel varies them."""
    held = {"snr_db": f"SNR {short(settings.snr_db, 4)} dB", "n_t": f"n_t = {settings.n_t:,}"}
    if settings.snr_shift_db:
        held["snr_shift_db"] = f"shift {short(settings.snr_shift_db, 4)} dB"
    return ", ".join(text for key, text in held.items() if key not in varied)


def legend(curves: CurveStatistics, panels: Sequence[Panel]) -> tuple[LegendEntry, ...]:
    """List the estimators, each with its MSE at the current setting, and then the overlays in use."""
    entries = []
    for column, series in curves.shown():
        if series.measure not in _OVERLAYS:
            label = curves.legend_label(series)
            entries.append(replace(series.estimator.entry, label=label, value=_current_value(curves, column)))
    used_tags: set[str] = set()
    for panel in panels:
        for mark in panel.marks:
            used_tags.update(mark.tags)
    entries += [entry for entry in _OVERLAYS.values() if entry.key in used_tags]
    return tuple(entries)


def _current_value(curves: CurveStatistics, column: int) -> str:
    """Write a column's error at the current setting, in the units of the axis."""
    row = curves.plan.current
    if curves.drawn_as_median[row, column]:
        return f"median {_with_unit(curves, median_band(curves, [row], column).middle.item())}"
    return _with_unit(curves, mean_band(curves, [row], column).middle.item())


def _with_unit(curves: CurveStatistics, value: float) -> str:
    if curves.settings.scale == "db":
        return f"{fixed(value, 1)} dB"
    if curves.settings.scale == "ratio":
        return f"{short(value)}×"
    return short(value)


def _panel(curves: CurveStatistics, sweep: Sweep, answer: str) -> Panel:
    settings = curves.settings
    swept = SWEEPS[sweep.key]
    now = getattr(settings, sweep.key)
    path = path_of(curves, sweep)

    marks: list[Mark] = []
    if curves.has_exact_curve:
        marks.append(_exact_curve(curves, sweep.key, path))
    for column, series in reversed(curves.shown()):  # The oracle is drawn last, and so on top.
        if series.measure in _OVERLAYS:
            marks += _overlay_lines(curves, column, path)
            continue
        marks += estimator_lines(curves, column, path)
        if not path.spans(now):
            # It stands alone, since a line to it would bridge values that were not measured.
            marks += estimator_lines(curves, column, Path(np.array([float(now)]), [curves.plan.current]))
    marks.append(VerticalRule(swept.spell(now), now, sweep.key))
    marks += _peak_marks(settings, sweep.key, path)
    marks += _crossing_marks(curves, sweep, path)
    return Panel(
        panel_key(sweep),
        f"MSE against {swept.name}",
        swept.axis,
        SCALES[settings.scale],
        tuple(marks),
        note=_note(curves, sweep, [*path.rows, curves.plan.current]),
        subtitle=held_text(settings, sweep.key),
        compares=True,
        answer=answer,
    )


def _peak_marks(settings: LinearSettings, key: str, path: Path) -> Iterator[VerticalRule]:
    """Yield a rule at the peak of least squares, n_t = N_x + 1, if the sweep passes it."""
    if key == "n_t":
        name = "N_x + 1"
        peak = settings.n_x + 1
    elif key == "n_x":
        name = "n_t − 1"
        peak = settings.n_t - 1
    else:
        return
    if path.x[0] < peak < path.x[-1]:
        yield VerticalRule(name, peak)


def _crossing_marks(curves: CurveStatistics, sweep: Sweep, path: Path) -> Iterator[Mark]:
    """Yield a ring on each crossing, with a bar for its interval. That of the rivals also gets its value."""
    swept = SWEEPS[sweep.key]
    for (first_key, first), (second_key, second) in combinations(curves.columns().items(), 2):
        tags = (first_key, second_key)
        for crossing in crossings(curves, sweep, first, second):
            x = np.array([crossing.x])
            of_first = mean_band(curves, path.rows, first).middle
            of_second = mean_band(curves, path.rows, second).middle
            halfway = (of_first + of_second) / 2
            y = np.interp(swept.axis.place(x), swept.axis.place(path.x), halfway)
            ends = np.array([crossing.low, crossing.high])
            yield Line("", tags, _INTERVAL, ends, np.repeat(y, 2), reference=True)
            yield Line("", tags, _RING, x, y, reference=True)
            if set(tags) == set(curves.settings.compared):
                yield VerticalRule(swept.spell(crossing.round_x), crossing.x, tags=tags)


def _overlay_lines(curves: CurveStatistics, column: int, path: Path) -> Iterator[Line]:
    """Yield a training error or an asymptote, in its estimator's colour and with no band."""
    series = curves.plan.series[column]
    overlay = _OVERLAYS[series.measure]
    name = f"{curves.legend_label(series)}, {overlay.label.lower()}"
    tags = (series.estimator.key, overlay.key)
    style = replace(overlay.style, colour=series.estimator.style.colour)
    heavy = curves.drawn_as_median[path.rows, column]
    means = mean_band(curves, path.rows, column).middle
    yield Line(name, tags, style, path.x, np.where(heavy, np.nan, means))
    if heavy.any():
        hollow = replace(style, marker=series.estimator.style.marker, hollow=True, joined=False)
        medians = median_band(curves, path.rows, column).middle
        yield Line(f"{name}, median", tags, hollow, path.x[heavy], medians[heavy])


def _exact_curve(curves: CurveStatistics, key: str, path: Path) -> Line:
    """Give the discriminative rule's MSE in closed form, as a multiple of the oracle's measured one."""
    points = [curves.plan.points[row] for row in path.rows]
    x = path.x
    n_x = np.array([point.n_x for point in points], float)
    n_t = np.array([point.n_t for point in points], float)
    is_shifted = np.array([point.snr_shift_db != 0 for point in points])
    oracle = np.ones(len(x)) if curves.settings.scale == "ratio" else curves.mean[path.rows, ORACLE_COLUMN]
    if key == "n_t":
        # N_x and the oracle are constant here, so the formula can be drawn between the points too.
        x = np.union1d(x, np.geomspace(x[0], x[-1], _EXACT_POINTS).round())
        n_t = x
        n_x = n_x[0]
        oracle = oracle[0]
        is_shifted = is_shifted[0]
    y = in_units(curves, np.where(is_shifted, np.nan, oracle * discriminative_excess(n_x, n_t)))
    return Line("Discriminative, exact formula", (DISCRIMINATIVE.key, _EXACT.key), _EXACT.style, x, y)


def _note(curves: CurveStatistics, sweep: Sweep, rows: list[int]) -> str:
    """Give the note under a panel, which explains whatever is odd about the points in these rows."""
    notes = [medians_note(curves, rows)]
    with_bands = [column for column, series in curves.shown() if series.measure not in _OVERLAYS]
    # Every run starts without bands, and a note that came and went would shake the plot.
    if curves.is_final and curves.drawn_rough[np.ix_(rows, with_bands)].any():
        notes.append(NO_BAND)
    if sweep.key == "snr_shift_db":
        notes.append(
            "Left of 0, there is more noise in use than in training. The oracle and the generative rules "
            "are told the new noise. Least squares has nothing to change."
        )
    if sweep.key == "strength" and curves.settings.linear:
        notes.append("Strength has no effect until a nonlinearity is chosen.")
    return " ".join(notes).strip()


def medians_note(curves: CurveStatistics, rows: list[int]) -> str:
    """Explain the hollow marks, if some points in these rows have them."""
    reasons = _reasons_for_medians(curves, rows)
    return f"Hollow marks: medians and quartiles, because {', or '.join(reasons)}." if reasons else ""


def _reasons_for_medians(curves: CurveStatistics, rows: list[int]) -> list[str]:
    """List why some points in these rows are drawn as medians."""
    shown = [column for column, _ in curves.shown()]
    guessed = [column for column in shown if curves.estimator(column).tail_is_guessed]
    known = [column for column in shown if column not in guessed]
    moments = curves.moments[rows]

    infinite = []
    if (moments[:, known] == 0).any():
        infinite.append("mean")
    if (moments[:, known] == 1).any():
        infinite.append("variance")
    reasons = []
    if infinite:
        reasons.append(f"the MSE's {' or '.join(infinite)} is infinite")
    if (moments[:, guessed] < 2).any():
        reasons.append("your rule may have no reliable mean")
    if (curves.drawn_as_median[rows] & (moments == 2))[:, shown].any():
        reasons.append("the mean rests on rare large errors and needs more trials")
    return reasons
