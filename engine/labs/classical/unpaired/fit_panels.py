"""The view of one adversarial fit: the samples, the discriminator, and the estimates."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    Heat,
    LegendEntry,
    Panel,
    Sheet,
    SheetRow,
    Span,
    Style,
    View,
    sheet_panel,
)
from estlab.engine.core.wording import in_words, short
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.unpaired.path_panels import TRUTH, history_panel, likelihood_panel
from estlab.engine.labs.classical.unpaired.study import ENTRIES
from estlab.engine.labs.classical.unpaired.training import FitState, Fitter

_DATA = LegendEntry("data", "Data X", Style("blue"), "The data.")
_MODEL = LegendEntry(
    "model", "T(Z, θ)", Style("vermilion"), "The unrelated samples of Z, through T at the current θ."
)
_D = LegendEntry(
    "d",
    "Discriminator D",
    Style("purple"),
    "It is the belief that a point is data.",
    formula=formulas.DISCRIMINATOR,
)
_OPTIMAL = LegendEntry(
    "optimal",
    "Optimal D",
    Style("ink", DASHED, weight=0.8),
    "From the true densities, without outliers.",
    formula=formulas.OPTIMAL_D,
)
_BARS = 35
_CURVE_POINTS = 200
_MAP_CELLS_A_SIDE = 48
_MOST_DOTS_A_SET = 600
_WORTH_SAYING = 0.01  # The subtitle says so if this share of X is out of view.


@np.errstate(all="ignore")
def fit_view(fitter: Fitter, state: FitState, wanted: Container[str]) -> View:
    """Give every panel of the fit. They all have the same sentence."""
    model = fitter.model
    theta = fitter.theta(state.shift.weights)
    (x,) = fitter.data.x
    (generated,) = model(fitter.data.z, theta[None])
    if len(x) == 1:
        first_row = [_histograms_panel(x[0], generated[0]), _discriminator_panel(fitter, state, x[0], theta)]
    else:
        first_row = [_plane_panel(fitter, state, x, generated)]
    has_likelihood_or_path = model.simulated and (model.has_density or len(theta) > 1)
    if has_likelihood_or_path and "likelihood" in wanted:
        first_row.append(likelihood_panel(fitter, state))
    second_row = history_panel(fitter, state), _estimates_panel(fitter, state)

    legend = (
        _DATA,
        _MODEL,
        _D,
        _OPTIMAL,
        *(fitter.study.legend[key] for key in fitter.estimates(state)),
        TRUTH,
    )
    view = View((tuple(first_row), second_row), legend, note=_note(fitter)).with_used_legend()
    answer = _answer(fitter, state)
    return view.mapped(lambda panel: replace(panel, answer=answer))


def _note(fitter: Fitter) -> str:
    """Say what the data can tell, or else where they came from, and which fits failed."""
    notes = list(fitter.study.notes) if fitter.model.simulated else [fitter.settings.remark()]
    for key, fit in fitter.rivals.items():
        if not fit.converged.item():
            notes.append(f"{ENTRIES[key].label} did not converge.")
    return " ".join(notes)


def _answer(fitter: Fitter, state: FitState) -> str:
    """Give the game's estimate, and the truth if that is known."""
    model = fitter.model
    theta = fitter.theta(state.average)
    values = in_words(f"{name} = {short(value)}" for name, value in zip(model.names, theta, strict=True))
    if state.iteration:
        answer = f"At iteration {state.iteration:,} the game gives {values}."
    else:
        answer = f"The game starts from {values}."
    return f"{answer} The truth is {in_words(map(short, model.truth))}." if model.simulated else answer


def _estimates_panel(fitter: Fitter, state: FitState) -> Panel:
    """Show each estimator's θ, with the truth or else with standard errors."""
    rows = [TRUTH.row(fitter.model.truth)] if fitter.model.simulated else []
    for key, theta in fitter.estimates(state).items():
        rows.append(ENTRIES[key].row(theta))
        if key in fitter.standard_errors:
            rows.append(SheetRow("   ± standard error", "grey", tuple(fitter.standard_errors[key]), (key,)))
    return sheet_panel("estimates", "Estimates", Sheet("θ", fitter.model.names, tuple(rows), digits=4))


def _span(x: Array) -> Span:
    """Give a range that covers the bulk of the data, with room for the first guess."""
    low, high = np.quantile(x, (0.1, 0.9))
    room = 0.9 * (high - low) or 1.0
    return float(low - room), float(high + room)


def _histograms_panel(x: Array, generated: Array) -> Panel:
    """Draw the histograms of X and of T(Z, θ), which are both (count,)."""
    left, right = _span(x)
    edges = np.linspace(left, right, _BARS + 1)
    of_data = _DATA.histogram(x, edges, replace(_DATA.style, weight=0.7))
    of_model = _MODEL.histogram(generated, edges, replace(_MODEL.style, weight=0.7))
    top = 1.5 * of_data.y.max()
    unseen = ((x < left) | (x > right)).mean()
    return Panel(
        "samples",
        "The data and T(Z, θ)",
        Axis("x"),
        Axis("Density"),
        (of_data, of_model),
        subtitle=f"{unseen:.0%} of X out of view" if unseen >= _WORTH_SAYING else "",
        frame=((left, right), (-0.02 * top, top)),
    )


def _discriminator_panel(fitter: Fitter, state: FitState, x: Array, theta: Array) -> Panel:
    """Draw D along a line. The best D is f/(f + g), where f and g are the densities of X and of T(Z, θ)."""
    model = fitter.model
    span = _span(x)
    grid = np.linspace(*span, _CURVE_POINTS)
    marks = []
    if model.has_density and model.simulated:
        log_f, log_g = model.log_density(grid[None, None], np.array([model.truth, theta]))
        marks.append(_OPTIMAL.line(grid, 1 / (1 + np.exp(log_g - log_f))))
    marks.append(_D.line(grid, fitter.discriminate(state, grid[None])))
    return Panel(
        "discriminator",
        "D's belief that x is data",
        Axis("x"),
        Axis("D(x)"),
        tuple(marks),
        frame=(span, (-0.05, 1.05)),
        width=0.85,
    )


def _plane_panel(fitter: Fitter, state: FitState, x: Array, generated: Array) -> Panel:
    """Draw both sets, which are (2, count), on a map of D."""
    reach = 2.2 * float(np.quantile(np.hypot(*x), 0.75))
    box = (-reach, reach), (-reach, reach)
    blank = Heat("D", (_D.key,), np.empty((_MAP_CELLS_A_SIDE, _MAP_CELLS_A_SIDE)), box)
    middles = np.reshape(np.meshgrid(*blank.middles(), indexing="ij"), (2, -1))
    beliefs = fitter.discriminate(state, middles).reshape(blank.values.shape)
    marks = (
        replace(blank, values=beliefs),
        _DATA.points(*x[:, :_MOST_DOTS_A_SET]),
        _MODEL.points(*generated[:, :_MOST_DOTS_A_SET]),
    )
    axes = Axis("x₁", quiet=True), Axis("x₂", quiet=True)
    return Panel(
        "samples",
        "Samples and D",
        *axes,
        marks,
        colour_range=(0, 1),
        colour_label="D's belief that a point is data",
        frame=box,
        square=True,
    )
