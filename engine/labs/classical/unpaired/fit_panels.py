"""The panels of one adversarial fit: the samples, the discriminator, and θ's path over the likelihood."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array, charts
from estlab.engine.core.caches import large_cache
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.charts import DASHED, Axis, Heat, LegendEntry, Line, Mark, Panel, Span, Style, View
from estlab.engine.core.wording import in_words
from estlab.engine.labs.classical.unpaired.study import ENTRIES
from estlab.engine.labs.classical.unpaired.training import FitState, Fitter

_DATA = LegendEntry("data", "X", Style("blue"), "The data.")
_MODEL = LegendEntry(
    "model", "T(Z, θ)", Style("vermilion"), "The unrelated samples of Z, through T at the current θ."
)
_D = LegendEntry("d", "D", Style("purple"), "The discriminator's belief that a point is data.")
_OPTIMAL = LegendEntry(
    "optimal", "Optimal D", Style("ink", DASHED, weight=0.8), "From the true densities, without outliers."
)
_TRUTH = LegendEntry("truth", "True θ", Style("ink", marker="star", joined=False))
_CELLS, _SURFACE_SAMPLES, _DOTS = 48, 1000, 600


@np.errstate(all="ignore")
def fit_view(fitter: Fitter, state: FitState, wanted: Container[str]) -> View:
    (x, _, z), theta = fitter.data, fitter.theta(state.shift.weights)
    fake = fitter.model(z, theta[None])[0]
    first = (
        _on_a_line(fitter, state, x[0, 0], fake[0], theta)
        if len(fake) == 1
        else _in_the_plane(fitter, state, x[0], fake)
    )
    found, rows = fitter.estimates(state), []
    if fitter.simulated:
        rows.append(_TRUTH.row(fitter.model.truth))
    for key, values in found.items():
        rows.append(ENTRIES[key].row(values))
        if (errors := fitter.standard_errors.get(key)) is not None:
            rows.append(charts.SheetRow("   ± standard error", "grey", tuple(errors), (key,)))
    table = charts.Sheet("θ", fitter.model.names, tuple(rows), digits=4)
    sheet = charts.sheet_panel("estimates", "Estimates", table)
    has_surface = fitter.simulated and (fitter.model.has_density or len(theta) > 1)
    surface = [_surface(fitter, state, found)] if has_surface and "likelihood" in wanted else []
    answer = _answer(fitter, state, found["adversarial"])
    panels = (*first, *surface), (_history(fitter, state), sheet)
    legend = _DATA, _MODEL, _D, _OPTIMAL, *(ENTRIES[key] for key in found), _TRUTH
    failures = (
        f"{ENTRIES[key].label} did not converge."
        for key, fit in fitter.rivals.items()
        if not fit.converged[0]
    )
    notes = fitter.study.notes() if fitter.simulated else [fitter.settings.remark()]
    view = View(panels, legend, note=" ".join([*notes, *failures])).with_used_legend()
    return view.mapped(lambda panel: replace(panel, answer=answer))


def _answer(fitter: Fitter, state: FitState, theta: Array) -> str:
    values = [f"{name} = {charts.short(v)}" for name, v in zip(fitter.model.names, theta, strict=True)]
    truth = f" The truth is {in_words(map(charts.short, fitter.model.truth))}." if fitter.simulated else ""
    return f"At iteration {state.iteration:,} the game gives {in_words(values)}.{truth}"


def _span(values: Array) -> Span:
    """Cover the bulk of the data, with room for the first guess."""
    low, high = np.quantile(values, (0.1, 0.9))
    room = 0.9 * (high - low) or 1.0
    return float(low - room), float(high + room)


def _on_a_line(fitter: Fitter, state: FitState, x: Array, fake: Array, theta: Array) -> tuple[Panel, ...]:
    model, span = fitter.model, _span(x)
    edges, grid = np.linspace(*span, 36), np.linspace(*span, 200)
    bars = tuple(e.histogram(v, edges, replace(e.style, weight=0.7)) for e, v in ((_DATA, x), (_MODEL, fake)))
    top, beyond = 1.5 * bars[0].y.max(), ((x < span[0]) | (x > span[1])).mean()
    subtitle = f"{beyond:.0%} of X out of view" if beyond >= 0.01 else ""
    samples = Panel(
        "samples",
        "The data and T(Z, θ)",
        Axis("x"),
        Axis("Density"),
        bars,
        subtitle=subtitle,
        frame=(span, (-0.02 * top, top)),
    )
    marks = [_D.line(grid, fitter.discriminate(state, grid[None]))]
    if model.has_density and fitter.simulated:
        real, generated = model.log_density(grid[None, None], np.array([model.truth, theta]))
        marks.insert(0, _OPTIMAL.line(grid, 1 / (1 + np.exp(generated - real))))
    return samples, Panel(
        "discriminator",
        "D's belief that x is data",
        Axis("x"),
        Axis("D(x)"),
        tuple(marks),
        frame=(span, (-0.05, 1.05)),
        width=0.85,
    )


def _in_the_plane(fitter: Fitter, state: FitState, x: Array, fake: Array) -> tuple[Panel, ...]:
    reach = 2.2 * float(np.quantile(np.hypot(x[0], x[1]), 0.75))
    heat = Heat("D", (_D.key,), np.empty((_CELLS, _CELLS)), ((-reach, reach), (-reach, reach)))
    cells = np.reshape(np.meshgrid(*heat.middles(), indexing="ij"), (2, -1))
    marks: list[Mark] = [replace(heat, values=fitter.discriminate(state, cells).reshape(_CELLS, _CELLS))]
    marks += [e.points(v[0, :_DOTS], v[1, :_DOTS]) for e, v in ((_DATA, x), (_MODEL, fake))]
    axes = Axis("x₁", quiet=True), Axis("x₂", quiet=True)
    return (
        Panel(
            "samples", "Samples and D", *axes, tuple(marks), colour_range=(0, 1), frame=heat.box, square=True
        ),
    )


@large_cache(2)
def _likelihood(fitter: Fitter) -> Heat:
    """Map the likelihood of ten samples over two parameters. A third is held at its true value."""
    model, first = fitter.model, fitter.theta(np.zeros(len(fitter.model.names)))
    room = 0.7 * np.maximum(
        np.abs(first - model.truth), np.abs(fitter.theta(np.full(len(first), 0.4)) - first)
    )
    low, high = np.minimum(first, model.truth) - room, np.maximum(first, model.truth) + room
    spans = [(float(a), float(b)) for a, b in zip(low, high, strict=True)]
    heat = Heat(
        "Likelihood",
        (),
        np.full((_CELLS, _CELLS if len(spans) > 1 else 1), np.nan),
        (spans[0], [*spans, (-0.05, 1.1)][1]),
        one_sided=True,
    )
    if not model.has_density:
        return heat
    x = fitter.data[0]
    x, logs = x[..., :: -(-x.shape[-1] // _SURFACE_SAMPLES)], []
    for across in heat.middles()[0]:
        raise_if_cancelled()
        thetas = np.tile(model.truth, (heat.values.shape[1], 1))
        thetas[:, :2] = np.column_stack(np.broadcast_arrays(across, heat.middles()[1]))[:, : len(spans)]
        logs.append(model.log_density(x, thetas).mean(axis=1))
    values = np.nan_to_num(logs, nan=-np.inf)
    return replace(heat, values=np.exp(10 * (values - values.max())))


def _surface(fitter: Fitter, state: FitState, found: dict[str, Array]) -> Panel:
    heat, names, path = _likelihood(fitter), fitter.model.names, _path(fitter, state)[1]
    marks: list[Mark] = []
    if len(names) == 1:
        marks.append(Line("Likelihood", (), Style("grey"), heat.middles()[0], heat.values[:, 0]))
    else:
        marks += [heat, Line("Path", ("adversarial",), Style("green", weight=0.7), path[:, 0], path[:, 1])]
    estimates = [(ENTRIES[key], theta) for key, theta in reversed(found.items())]
    for entry, theta in (*estimates, (_TRUTH, fitter.model.truth)):
        marks.append(entry.points(theta[:1], np.append(theta, 0)[1:2], 2.2))
    axes = Axis(names[0]), Axis([*names, "Likelihood"][1])
    title = "Likelihood per 10 samples" if fitter.model.has_density else "Path of θ"
    return Panel(
        "likelihood",
        title,
        *axes,
        tuple(marks),
        colour_range=(0, 1) if len(names) > 1 else None,
        frame=heat.box,
        width=1.2,
    )


def _path(fitter: Fitter, state: FitState) -> tuple[Array, Array]:
    at = np.unique(np.linspace(0, state.iteration, 300).round().astype(int))
    return at, fitter.theta(state.path.array()[at])


def _history(fitter: Fitter, state: FitState) -> Panel:
    """Draw each parameter's error, as a share of its first one."""
    (at, path), model, last = _path(fitter, state), fitter.model, fitter.settings.iterations
    goal = model.truth if fitter.simulated else path[-1]
    errors = (path - goal) / np.where(path[0] == goal, 1, np.abs(path[0] - goal))
    title = "Error / first error" if fitter.simulated else "θ less its latest value, scaled"
    styles = (
        Style("green", weight=0.8),
        Style("amber", DASHED, weight=0.8),
        Style("sky", (1, 1.6), weight=0.8),
    )
    entries = tuple(
        LegendEntry(f"parameter {name}", name, style)
        for name, style in zip(model.names, styles, strict=False)
    )
    marks = [
        Line("No error", (), Style("ink", weight=0.4), np.array([0.0, last]), np.zeros(2), reference=True)
    ]
    marks += [e.line(at, values) for e, values in zip(entries, errors.T, strict=True)]
    axes = Axis("Iteration", whole=True, includes=(0, last)), Axis(title, quiet=True)
    return Panel("history", title, *axes, tuple(marks), entries, compares=True)
