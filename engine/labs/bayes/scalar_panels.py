"""The scalar scenario: the joint density with the estimators' curves, the posterior, and G(U, X)."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Line, Mark, Panel, Style, VerticalRule, short
from estlab.engine.core.lab import Table, cell
from estlab.engine.labs.bayes.own import shown_observations
from estlab.engine.labs.bayes.posterior import Posterior
from estlab.engine.labs.bayes.problems import Scalar
from estlab.engine.labs.bayes.risk_panels import ENTRIES, look, own_legend
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.training import OWN_COST, BayesState, Trainer

_DOTS = 700
_SPAN = 3.5  # The plots show so many sds of each component of the prior.
_PAIRS = LegendEntry(
    "pairs",
    "Pairs",
    Style("grey", marker="circle", joined=False),
    "Draws from the joint density. With a fixed set, those that the networks learn from.",
)
_NATURE = LegendEntry(
    "nature",
    "Nature's draw",
    Style("ink", marker="star", joined=False),
    "First θ from the prior, then X given θ.",
)
_TRUTH = replace(_NATURE, key="truth", label="True θ")
_PRIOR = LegendEntry("prior", "Prior", Style("grey", weight=0.8), "p(θ).")
_LIKELIHOOD = LegendEntry(
    "likelihood", "Likelihood", Style("amber", DASHED, weight=0.8), "f(X | θ), scaled to fit."
)
_POSTERIOR = LegendEntry("posterior", "Posterior", Style("ink"), "f(θ | X).")
_COST_NAMES = ("Squared", "Absolute", "0-1")


def _observed(problem: Scalar, s: BayesSettings) -> Array:
    """Give the user's observations or else nature's, before any drag: (n, 1)."""
    return np.array(s.observations)[:, None] if s.observations else problem.example(s.example)[1]


def _on_screen(problem: Scalar, s: BayesSettings) -> Array:
    x = _observed(problem, s)
    return x - problem.centre(x) + s.observation[0] if s.observation else x


def _scatter(problem: Scalar, s: BayesSettings) -> tuple[float, ...]:
    """Give the observations' offsets from their centre. A drag keeps them, and so the curves too."""
    x = _observed(problem, s)
    return tuple((x - problem.centre(x))[:, 0].tolist())


@large_cache(2)
def _exact_curves(
    problem: Scalar, scatter: tuple[float, ...], stretch: float
) -> tuple[Array, Array, dict[str, Array]]:
    """Give the grid, the observations at each point of it, and the exact estimates.

    With `stretch` the grid reaches that many times as far.
    """
    grid = problem.grid()
    if stretch > 1:
        grid = np.union1d(grid, grid.mean() + stretch * (grid - grid.mean()))
    x = grid + np.array(scatter)[:, None]
    return grid, x, problem.exact(x).estimates


@large_cache(2)
def _curves(
    trainer: Trainer, problem: Scalar, state: BayesState, scatter: tuple[float, ...], stretch: float = 1.0
) -> tuple[Array, dict[str, Array]]:
    grid, x, exact = _exact_curves(problem, scatter, stretch)
    return grid, {key: values[0] for key, values in (exact | trainer.estimates(state, x)).items()}


def scalar_tables(trainer: Trainer, problem: Scalar, state: BayesState, s: BayesSettings) -> dict[str, Table]:
    grid, curves = _curves(trainer, problem, state, _scatter(problem, s))
    if s.n == 1:
        curves = curves | {key: own.guesses[0] for key, own in state.scored().items()}
    rows = [
        (x, key, y)
        for key, curve in curves.items()
        for x, y in zip(grid.tolist(), curve.tolist(), strict=True)
    ]
    shown = _on_screen(problem, s)
    guesses = problem.exact(shown).estimates | trainer.estimates(state, shown)
    return {
        "estimates": Table(("x", "estimator", "estimate"), rows),
        "example": Table(("estimator", "estimate"), [(key, cell(u.item())) for key, u in guesses.items()]),
    }


def scalar_panels(
    trainer: Trainer, problem: Scalar, state: BayesState, s: BayesSettings
) -> tuple[Panel, ...]:
    x = _on_screen(problem, s)
    centre, posterior = float(problem.centre(x)[0]), problem.posterior(x)
    guesses = dict(zip(OWN_COST, (posterior.mean, posterior.quantile(0.5), posterior.mode()), strict=True))
    rule = VerticalRule(f"x = {short(centre, 4)}", centre, "observation")
    truth = None if s.observation or s.observations else problem.example(s.example)[0][0]

    (low, high) = problem.prior.span(_SPAN)
    first = posterior.quantile(0.001)[0]
    last = posterior.quantile(0.999)[0]
    far = first > high or last < low  # then the prior is left out of sight, or the posterior would be a hair
    span = (2 * first - last, 2 * last - first) if far else (min(low, first), max(high, last))
    # The cells crowd around every peak, however narrow.
    peaks = np.r_[posterior.cells.left, guesses["map"], problem.prior.means]
    grid = np.union1d(np.linspace(*span, 160), peaks.clip(*span))
    return (
        _joint(trainer, problem, state, s, rule, truth),
        _posterior(problem, posterior, x, grid, guesses, rule, truth),
        _costs(problem, posterior, grid, guesses),
    )


def _joint(
    trainer: Trainer,
    problem: Scalar,
    state: BayesState,
    s: BayesSettings,
    rule: VerticalRule,
    truth: Array | None,
) -> Panel:
    scatter = _scatter(problem, s)
    (grid, curves), (theta, x) = _curves(trainer, problem, state, scatter), trainer.known
    usual = grid[0], grid[-1]
    if (beyond := abs(rule.x - grid.mean()) / (grid[-1] - grid.mean())) > 1:
        grid, curves = _curves(trainer, problem, state, scatter, 2 ** np.ceil(np.log2(1.05 * beyond)))
    few = theta.shape[1] <= 100
    dots = problem.centre(x[:, :_DOTS]), theta[0, :_DOTS]
    marks: list[Mark] = [_PAIRS.points(*dots, faint=not few, weight=1.6 if few else 1)]
    for key, curve in curves.items():
        name, tags, style = look(key)
        style = replace(style, weight=2.4, faint=True) if key in OWN_COST else style
        marks.append(Line(name, tags, replace(style, marker=None), grid[::3], curve[::3]))
    for key, own in state.scored().items():
        entry, at, guesses = own_legend(s)[key], problem.centre(shown_observations(problem)), own.guesses[0]
        marks.append(
            entry.line(at, guesses, marker=None, weight=1) if s.n == 1 else entry.points(at, guesses)
        )
    subtitle = ""
    if truth is not None:
        marks.append(_NATURE.points(np.array([rule.x]), truth, 3))
        subtitle = f"θ = {short(truth[0], 4)} was drawn"
    margin = 0.02 * (usual[1] - usual[0])
    frame = (min(usual[0], rule.x - margin), max(usual[1], rule.x + margin)), problem.prior.span(_SPAN)
    label = "x" if s.n == 1 else f"{'Mean' if s.noise == 'gaussian' else 'Median'} of x"
    return Panel(
        "joint",
        "The guess for every x",
        Axis(label),
        Axis("θ"),
        (*marks, rule),
        (_PAIRS, _NATURE),
        subtitle=subtitle,
        frame=frame,
    )


def _posterior(
    problem: Scalar,
    posterior: Posterior,
    x: Array,
    grid: Array,
    guesses: dict[str, Array],
    rule: VerticalRule,
    truth: Array | None,
) -> Panel:
    prior, density = np.exp(problem.prior.log_density(grid)), posterior.density(grid)
    # The axis grows in jumps, so that it mostly stands still.
    top = 1.5 ** np.ceil(np.log(1.05 * max(prior.max(), density.max(), 1e-300)) / np.log(1.5))
    logs = problem.noise.log_density((x - grid) / problem.settings.noise_scale).sum(axis=0)
    likelihood = 0.6 * top * np.exp(logs - logs.max())
    marks: list[Mark] = [
        Line(entry.label, (entry.key,), entry.style, grid, y, filled=entry is _POSTERIOR)
        for entry, y in ((_PRIOR, prior), (_LIKELIHOOD, likelihood), (_POSTERIOR, density))
    ]
    for key, guess in guesses.items():
        style, height = ENTRIES[key].style, posterior.density(guess)
        marks.append(Line("", (key,), Style(style.colour, weight=0.7), np.repeat(guess, 2), np.r_[0, height]))
        marks.append(ENTRIES[key].points(guess, height, 4))
    if len(x) > 1:
        marks.append(_LIKELIHOOD.points(x[:, 0], np.zeros(len(x)), name="Observations", dash=(), weight=1.5))
    if truth is not None:
        marks.append(_TRUTH.points(truth, np.zeros(1), 3))
    frame, spread = ((grid[0], grid[-1]), (-0.04 * top, top)), f"sd {short(posterior.variance[0] ** 0.5, 2)}"
    return Panel(
        "posterior",
        "What this x says about θ",
        Axis("θ"),
        Axis("Density"),
        (*marks, rule),
        (_PRIOR, _LIKELIHOOD, _POSTERIOR, _TRUTH),
        subtitle=spread,
        frame=frame,
        answer=_answer(guesses, float(posterior.variance[0]) ** 0.5),
    )


def _answer(guesses: dict[str, Array], sd: float) -> str:
    values = np.concatenate(list(guesses.values()))
    # Show the digits that the posterior's width makes meaningful.
    decimals = int(np.clip(2 - np.log10(max(sd, 1e-12)).round(), 0, 12))
    mean, median, mode = (f"{value:z,.{decimals}f}".replace("-", "−") for value in values)
    if mean == median == mode:
        return f"The posterior's mean (MMSE), median (MAE) and mode (MAP) agree: the best guess is {mean}."
    return f"The posterior's mean is {mean} (MMSE), its median {median} (MAE) and its mode {mode} (MAP)."


def _costs(problem: Scalar, posterior: Posterior, grid: Array, guesses: dict[str, Array]) -> Panel:
    """Draw the three costs in prior sds, so that they fit one axis."""
    units = problem.prior.sd ** np.array([2, 1, 0])
    curves = posterior.expected_costs(grid, problem.delta) / units[:, None]
    marks: list[Mark] = []
    for number, (key, guess) in enumerate(guesses.items()):
        style = ENTRIES[key].style
        least = posterior.expected_costs(guess, problem.delta)[number] / units[number]
        marks.append(Line(f"{_COST_NAMES[number]} cost", (key,), Style(style.colour), grid, curves[number]))
        marks.append(ENTRIES[key].points(guess, least, 4))
    frame = (grid[0], grid[-1]), (-0.06, max(1.6, 1.3 * curves[0].min()))
    return Panel(
        "expected_cost",
        "What each guess costs, for this x",
        Axis("Guess U"),
        Axis("Expected cost G(U, X)"),
        tuple(marks),
        note="Errors are in prior sds. Each estimator is at the lowest point of its own cost.",
        frame=frame,
    )
