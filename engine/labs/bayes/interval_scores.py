"""How each kind of interval does: on nature's draws so far, and in the long run."""

import math
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.core.lab import Table, cell
from estlab.engine.labs.bayes.intervals import IntervalState, IntervalTrainer, credible_ends
from estlab.engine.labs.bayes.problem import DRAWS_STREAM, BayesPairs
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.numerics.sampling import stream

DRAWS = 100  # Nature makes so many in the course of a run. Then five misses are expected.


class IntervalScore(NamedTuple):
    """The record of one rule that makes intervals."""

    coverage: float  # Its interval holds θ with this chance.
    width: float  # Its interval is this wide on average.
    offsets: Array  # (2, draws): the ends of each draw's interval, less the θ of that draw

    @property
    def missed(self) -> Array:
        """Tell for each draw whether θ lay outside its interval."""
        lower, upper = self.offsets
        return (lower > 0) | (upper < 0)


def scores_of(
    trainer: IntervalTrainer, state: IntervalState, settings: BayesSettings
) -> dict[str, IntervalScore]:
    """Give each rule's score by its key. The network is scored as it is now, on the earlier draws too."""
    scores = {
        "credible": _credible_score(trainer, settings.example),
        "neural_interval": _network_score(trainer, state, settings.example),
    }
    if settings.prior_error:
        scores["wrong_prior"] = _wrong_prior_score(trainer, settings.example, settings.prior_error)
    drawn = max(math.floor(DRAWS * state.iteration / settings.iterations), 1)
    return {key: score._replace(offsets=score.offsets[:, :drawn]) for key, score in scores.items()}


def natures_draws(trainer: IntervalTrainer, example: int) -> BayesPairs:
    """Give the pairs on which the intervals are tried. The network never learns from them."""
    return trainer.problem.sample(stream(trainer.settings.seed, DRAWS_STREAM, example), DRAWS)


def _score(trainer: IntervalTrainer, ends_at_nodes: Array, offsets: Array) -> IntervalScore:
    """Return the coverage and the mean width of the intervals whose ends are given, as (2, nodes)."""
    widths = np.ptp(ends_at_nodes, axis=0)
    return IntervalScore(trainer.coverage(ends_at_nodes), trainer.mean_over_x(widths), offsets)


@large_cache(2)
def _credible_score(trainer: IntervalTrainer, example: int) -> IntervalScore:
    theta, x = natures_draws(trainer, example)
    ends = credible_ends(trainer.posterior(x))
    return _score(trainer, credible_ends(trainer.posterior_at_nodes), ends - theta)


@large_cache(2)
def _network_score(trainer: IntervalTrainer, state: IntervalState, example: int) -> IntervalScore:
    theta, x = natures_draws(trainer, example)
    ends = trainer.learned_ends(state, x)
    return _score(trainer, trainer.learned_ends(state, trainer.nodes.x), ends - theta)


@large_cache(2)
def _wrong_prior_score(trainer: IntervalTrainer, example: int, prior_error: float) -> IntervalScore:
    """Return the score of the credible interval under a prior that is moved by `prior_error`."""
    theta, x = natures_draws(trainer, example)
    ends = credible_ends(trainer.posterior(np.hstack([x, trainer.nodes.x]), prior_error))
    return _score(trainer, ends[:, DRAWS:], ends[:, :DRAWS] - theta)


def coverage_table(scores: dict[str, IntervalScore]) -> Table:
    """Give a row for each rule: its long-run coverage and width, and its misses so far."""
    rows = []
    for key, score in scores.items():
        draws = len(score.missed)
        misses = int(score.missed.sum())
        rows.append((key, cell(score.coverage), cell(score.width), draws, misses))
    return Table(("estimator", "coverage", "width", "draws", "misses"), rows)


def draws_table(scores: dict[str, IntervalScore], draws: BayesPairs) -> Table:
    """Give a row for each rule and each of nature's draws so far."""
    rows = []
    for key, score in scores.items():
        for number, offsets in enumerate(score.offsets.T):
            theta = draws.theta[0, number]
            numbers = (theta, draws.x[0, number], *(theta + offsets))
            rows.append((number + 1, key, *map(cell, numbers)))
    return Table(("draw", "estimator", "theta", "x", "lower", "upper"), rows)
