"""The radar scenario on screen: the posterior as a map, and the track that each guess gives."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, Heat, LegendEntry, Line, Mark, Panel, Span, Style, ellipse
from estlab.engine.core.lab import Table
from estlab.engine.labs.bayes import answers
from estlab.engine.labs.bayes.legend import appearance
from estlab.engine.labs.bayes.plane_mixture import PlaneMixture
from estlab.engine.labs.bayes.radar import POSITION, SPEED, Radar
from estlab.engine.labs.bayes.training import BayesState, Trainer

_MAP_CELLS_A_SIDE = 120
_PRIOR_SDS = 3.5  # The frame reaches this far around each kind of aircraft.
_POSTERIOR_SDS = 4  # The heat map reaches this far around each component.
_LEAST_MAPPED_WEIGHT = 1e-4  # A lighter component would be too faint to see.
_LEAST_OUTLINED_WEIGHT = 0.01
# Cells below this share of the peak are left clear, so the heat map's box does not show.
_CLEAR_BELOW = 0.003
_LOOKS_AHEAD = 2  # The tracks go on for this many intervals after the last look.

_TRUTH = LegendEntry("truth", "Truth", Style("ink", marker="star", joined=False), "What nature drew.")
_PRIOR = LegendEntry(
    "prior", "Prior", Style("grey", DASHED, weight=0.6), "Two sds around each kind of aircraft."
)
_TRUE_TRACK = LegendEntry("true_track", "True track", Style("grey", weight=3.2, faint=True))
_RANGES = LegendEntry("ranges", "Measured", Style("amber", marker="cross", joined=False), "The noisy ranges.")


class RadarScene:
    """One aircraft that nature drew, its measured ranges, and every estimator's guess from them."""

    def __init__(self, trainer: Trainer, problem: Radar, state: BayesState, example: int) -> None:
        theta, x = problem.example(example)
        self._problem = problem
        self._x = x  # (looks, 1)
        self._truth = theta[:, 0]
        estimates = problem.exact(x).estimates | trainer.estimates(state, x)
        self._guesses = {key: values[:, 0] for key, values in estimates.items()}

    def tables(self) -> dict[str, Table]:
        thetas = {"truth": self._truth} | self._guesses
        rows = [(key, *theta.tolist()) for key, theta in thetas.items()]
        return {"estimates": Table(("estimator", "position", "speed"), rows)}

    def panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        builders = {"posterior": self._posterior_panel, "tracks": self._tracks_panel}
        return tuple(build() for key, build in builders.items() if key in wanted)

    def _posterior_panel(self) -> Panel:
        """Draw the prior, the posterior and the guesses, in the plane of position and speed."""
        prior = self._problem.prior
        posterior = self._problem.posterior(self._x)
        marks: list[Mark] = [
            _heat_map(posterior),
            _PRIOR.line(*_outlines(prior, least_weight=0), name=""),
            Line("", (), Style("blue", weight=0.4), *_outlines(posterior, _LEAST_OUTLINED_WEIGHT)),
        ]
        # The networks come first and are larger, so an exact mark sits inside its network's ring.
        for key, guess in reversed(self._guesses.items()):
            name, tags, style = appearance(key, self._problem.settings)
            style = replace(style, joined=False, weight=6 if style.hollow else 1.3)
            marks.append(Line(name, tags, style, guess[[POSITION]], guess[[SPEED]]))
        marks.append(_TRUTH.points(self._truth[[POSITION]], self._truth[[SPEED]], size=4))
        return Panel(
            "posterior",
            "Posterior",
            Axis("Position (m)"),
            Axis("Speed (m/s)"),
            tuple(marks),
            (_TRUTH, _PRIOR),
            answer=answers.radar_guesses(posterior),
            colour_range=(0, 1),
            colour_label="Posterior density / its peak",
            frame=_box_around(prior.means[0], _PRIOR_SDS * prior.sds),
        )

    def _tracks_panel(self) -> Panel:
        """Draw the measured ranges against time, with the straight track of the truth and of each guess."""
        problem = self._problem
        times = np.array([0, problem.times[-1] + _LOOKS_AHEAD * problem.settings.look_interval])

        def track(theta: Array) -> Array:
            return theta[POSITION] + theta[SPEED] * times

        marks: list[Mark] = [_TRUE_TRACK.line(times, track(self._truth))]
        for key, guess in self._guesses.items():
            name, tags, style = appearance(key, problem.settings)
            marks.append(Line(name, tags, replace(style, marker=None), times, track(guess)))
        marks.append(_RANGES.points(problem.times, self._x[:, 0], size=2.5))
        legend = _TRUE_TRACK, _RANGES
        return Panel("tracks", "Tracks", Axis("Time (s)"), Axis("Range (m)"), tuple(marks), legend)


def _box_around(points: Array, margins: Array) -> tuple[Span, Span]:
    """Give the ranges of position and speed that hold the points, which are (points, 2), with a margin."""
    low = points.min(axis=0) - margins
    high = points.max(axis=0) + margins
    return (low[POSITION], high[POSITION]), (low[SPEED], high[SPEED])


def _heat_map(posterior: PlaneMixture) -> Heat:
    """Map the posterior over its peak. The map covers nothing else, so a narrow one stays sharp."""
    likely_means = posterior.means[posterior.weights > _LEAST_MAPPED_WEIGHT]
    box = _box_around(likely_means, _POSTERIOR_SDS * posterior.sds)
    cells = np.empty((_MAP_CELLS_A_SIDE, _MAP_CELLS_A_SIDE))
    blank = Heat("Posterior, over its peak", (), cells, box, one_sided=True)
    values = posterior.density(np.stack(np.meshgrid(*blank.middles(), indexing="ij"), axis=-1))
    values /= values.max()
    return replace(blank, values=np.where(values > _CLEAR_BELOW, values, np.nan))


def _outlines(mixture: PlaneMixture, least_weight: float) -> tuple[Array, Array]:
    """Give x and y of an ellipse at two sds around each component, with a gap after each."""
    root = 2 * np.linalg.cholesky(mixture.covariance)
    gap = np.full((2, 1), np.nan)
    pieces = []
    for mean in mixture.means[mixture.weights >= least_weight]:
        pieces += [ellipse(mean, root), gap]
    x, y = np.hstack(pieces)
    return x, y
