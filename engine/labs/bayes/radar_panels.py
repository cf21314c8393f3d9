"""The radar scenario: the posterior as a map, and the tracks."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    Heat,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Style,
    ellipse,
    short,
)
from estlab.engine.core.lab import Table
from estlab.engine.labs.bayes.problems import Radar
from estlab.engine.labs.bayes.radar import PlaneMixture
from estlab.engine.labs.bayes.risk_panels import look
from estlab.engine.labs.bayes.training import BayesState, Trainer

_CELLS = 120
_TRUTH = LegendEntry("truth", "Truth", Style("ink", marker="star", joined=False), "What nature drew.")
_PRIOR = LegendEntry(
    "prior", "Prior", Style("grey", DASHED, weight=0.6), "Two sds around each kind of aircraft."
)
_RANGES = LegendEntry("ranges", "Measured", Style("amber", marker="cross", joined=False), "The noisy ranges.")


def _estimates(trainer: Trainer, problem: Radar, state: BayesState, x: Array) -> dict[str, Array]:
    return {
        key: values[:, 0]
        for key, values in (problem.exact(x).estimates | trainer.estimates(state, x)).items()
    }


def track_table(trainer: Trainer, problem: Radar, state: BayesState, example: int) -> Table:
    theta, x = problem.example(example)
    found = {"truth": theta[:, 0]} | _estimates(trainer, problem, state, x)
    return Table(
        ("estimator", "position", "speed"), [(key, *values.tolist()) for key, values in found.items()]
    )


def radar_panels(trainer: Trainer, problem: Radar, state: BayesState, example: int) -> tuple[Panel, ...]:
    theta, x = problem.example(example)
    guesses = _estimates(trainer, problem, state, x)
    return _map(problem, problem.posterior(x), theta[:, 0], guesses), _tracks(
        problem, theta[:, 0], x[:, 0], guesses
    )


def _ellipses(mixture: PlaneMixture, least_weight: float) -> Array:
    root, gap = 2 * np.linalg.cholesky(mixture.covariance), np.full((2, 1), np.nan)
    means = mixture.means[0, mixture.weights[0] >= least_weight]
    return np.hstack([np.hstack([ellipse(mean, root), gap]) for mean in means])


def _map(problem: Radar, posterior: PlaneMixture, truth: Array, guesses: dict[str, Array]) -> Panel:
    prior = problem.prior
    low, high = prior.means[0].min(axis=0) - 3.5 * prior.sds, prior.means[0].max(axis=0) + 3.5 * prior.sds
    # The heat map covers only the posterior, so that it stays sharp however narrow that is.
    likely = posterior.means[0, posterior.weights[0] > 1e-4]
    first, last = likely.min(axis=0) - 4 * posterior.sds, likely.max(axis=0) + 4 * posterior.sds
    box = (first[0], last[0]), (first[1], last[1])
    heat = Heat("Posterior, over its peak", (), np.empty((_CELLS, _CELLS)), box, one_sided=True)
    values = posterior.density(np.stack(np.meshgrid(*heat.middles(), indexing="ij"), axis=-1))
    values /= values.max()
    x, y = _ellipses(prior, 0)
    marks: list[Mark] = [
        replace(heat, values=np.where(values > 0.003, values, np.nan)),
        _PRIOR.line(x, y, name=""),
        Line("", (), Style("blue", weight=0.4), *_ellipses(posterior, 0.01)),
    ]
    for key, guess in reversed(guesses.items()):  # an exact mark sits inside its network's ring
        name, tags, style = look(key)
        style = replace(style, joined=False, weight=6 if style.hollow else 1.3)
        marks.append(Line(name, tags, style, guess[:1], guess[1:]))
    marks.append(_TRUTH.points(truth[:1], truth[1:], 4))
    return Panel(
        "posterior",
        "Posterior",
        Axis("Position (m)"),
        Axis("Speed (m/s)"),
        tuple(marks),
        (_TRUTH, _PRIOR),
        answer=f"The chance that it approaches is {posterior.weights[0, 0]:.0%}. "
        f"MMSE puts its speed at {short(guesses['mmse'][1])} m/s, and MAP at {short(guesses['map'][1])} m/s.",
        colour_range=(0, 1),
        frame=((low[0], high[0]), (low[1], high[1])),
    )


def _tracks(problem: Radar, truth: Array, ranges: Array, guesses: dict[str, Array]) -> Panel:
    times = np.array([0, problem.times[-1] + 2 * problem.settings.look_interval])
    true = LegendEntry("true_track", "True track", Style("grey", weight=3.2, faint=True))
    marks: list[Mark] = [true.line(times, truth[0] + truth[1] * times)]
    for key, guess in guesses.items():
        name, tags, style = look(key)
        marks.append(Line(name, tags, replace(style, marker=None), times, guess[0] + guess[1] * times))
    marks.append(_RANGES.points(problem.times, ranges, 2.5))
    return Panel("tracks", "Tracks", Axis("Time (s)"), Axis("Range (m)"), tuple(marks), (true, _RANGES))
