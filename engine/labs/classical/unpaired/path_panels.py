"""The view Path of θ: one adversarial fit's path over the likelihood, and its errors along the way."""

import math
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.charts import DASHED, DOTTED, Axis, Heat, LegendEntry, Line, Mark, Panel, Span, Style
from estlab.engine.labs.classical.unpaired.study import ENTRIES
from estlab.engine.labs.classical.unpaired.training import FitState, Fitter

TRUTH = LegendEntry("truth", "True θ", Style("ink", marker="star", joined=False))
_MAP_CELLS_A_SIDE = 48
_MOST_SAMPLES = 1000  # Every cell of the map visits each sample, so more would be slow.
_AS_IF_SAMPLES = 10  # The likelihood of all the samples would be too narrow to see beside the path.
_LEAST_SHIFT = 0.4  # The map makes room for at least this shift of each parameter.
_MARGIN = 0.7  # The map's margin is this share of the distance between the first θ and the truth.
_LIKELIHOOD_SPAN = (-0.05, 1.1)  # With only one parameter, this is the y axis.
_PATH_POINTS = 300
_PARAMETER_STYLES = (
    Style("green", weight=0.8),
    Style("amber", DASHED, weight=0.8),
    Style("sky", DOTTED, weight=0.8),
)


def _path(fitter: Fitter, state: FitState) -> tuple[Array, Array]:
    """Give some evenly spaced iterations so far, and θ at each as (iterations, parameters)."""
    iterations = np.unique(np.linspace(0, state.iteration, _PATH_POINTS).round().astype(int))
    return iterations, fitter.theta(state.path.array()[iterations])


def _parameter_spans(fitter: Fitter) -> list[Span]:
    """Give a range of each parameter that holds both its first and its true value."""
    truth = fitter.model.truth
    first = fitter.theta(np.zeros(len(truth)))
    least_distance = np.abs(fitter.theta(np.full(len(truth), _LEAST_SHIFT)) - first)
    margin = _MARGIN * np.maximum(np.abs(first - truth), least_distance)
    low = np.minimum(first, truth) - margin
    high = np.maximum(first, truth) + margin
    return list(zip(low.tolist(), high.tolist(), strict=True))


@large_cache(2)
def _likelihood_map(fitter: Fitter) -> Heat:
    """Map the likelihood over its peak, along the first two parameters. A third is held at its true value.

    With one parameter, the map is one cell high. If there is no density, it is blank.
    """
    model = fitter.model
    first_span, *other_spans = _parameter_spans(fitter)
    rows = _MAP_CELLS_A_SIDE if other_spans else 1
    box = first_span, other_spans[0] if other_spans else _LIKELIHOOD_SPAN
    blank = Heat("Likelihood", (), np.full((_MAP_CELLS_A_SIDE, rows), np.nan), box, one_sided=True)
    if not model.has_density:
        return blank

    x = fitter.data.x
    x = x[..., :: math.ceil(x.shape[-1] / _MOST_SAMPLES)]
    first_values, second_values = blank.middles()
    thetas = np.tile(model.truth, (rows, 1))
    if other_spans:
        thetas[:, 1] = second_values
    columns = []
    for value in first_values:
        raise_if_cancelled()
        thetas[:, 0] = value
        columns.append(model.log_density(x, thetas).mean(axis=1))
    mean_logs = np.nan_to_num(columns, nan=-np.inf)
    return replace(blank, values=np.exp(_AS_IF_SAMPLES * (mean_logs - mean_logs.max())))


def likelihood_panel(fitter: Fitter, state: FitState) -> Panel:
    """Draw the estimates and the truth on the likelihood: a curve for one parameter, and else a map."""
    model = fitter.model
    heat = _likelihood_map(fitter)
    is_map = len(model.names) > 1
    marks: list[Mark]
    if is_map:
        _, path = _path(fitter, state)
        marks = [heat] if model.has_density else []
        marks.append(Line("Path", ("adversarial",), Style("green", weight=0.7), path[:, 0], path[:, 1]))
    else:
        values, _ = heat.middles()
        marks = [Line("Likelihood", (), Style("grey"), values, heat.values[:, 0])]
    estimates = [(ENTRIES[key], theta) for key, theta in reversed(fitter.estimates(state).items())]
    for entry, theta in (*estimates, (TRUTH, model.truth)):
        marks.append(entry.points(theta[:1], theta[1:2] if is_map else np.zeros(1), size=2.2))
    held = model.names[2:] if model.has_density else ()
    widened = f"The likelihood is widened, as if there were {_AS_IF_SAMPLES} samples."
    return Panel(
        "likelihood",
        "θ on the likelihood" if model.has_density else "Path of θ",
        Axis(model.names[0]),
        Axis(model.names[1] if is_map else "Likelihood"),
        tuple(marks),
        subtitle=f"at the true {held[0]}" if held else "",
        note=widened if model.has_density else "",
        colour_range=(0, 1) if is_map and model.has_density else None,
        colour_label="Likelihood / its peak",
        frame=heat.box,
        width=1.2,
    )


def history_panel(fitter: Fitter, state: FitState) -> Panel:
    """Draw each parameter's error as a share of its first one. With no truth, the latest θ stands in."""
    model = fitter.model
    last = fitter.settings.iterations
    iterations, path = _path(fitter, state)
    goal = model.truth if model.simulated else path[-1]
    first_error = np.abs(path[0] - goal)
    errors = (path - goal) / np.where(first_error == 0, 1, first_error)

    ends = np.array([0.0, last])
    marks = [Line("No error", (), Style("ink", weight=0.4), ends, np.zeros(2), reference=True)]
    entries = []
    for name, style, curve in zip(model.names, _PARAMETER_STYLES, errors.T, strict=False):
        entry = LegendEntry(f"parameter {name}", name, style)
        entries.append(entry)
        marks.append(entry.line(iterations, curve))
    label = "Error / first error" if model.simulated else "θ − its latest value, scaled"
    return Panel(
        "history",
        "How θ settles",
        Axis("Iteration", whole=True, includes=(0, last)),
        Axis(label),
        tuple(marks),
        tuple(entries),
        compares=True,
    )
