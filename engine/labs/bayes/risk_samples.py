"""Bayesian risks by importance sampling, for several observations in noise that is not Gaussian.

Much of a risk can come from rare observations that fit two distant values of θ. So there are two steps:

1. Many candidates are drawn, with such observations made common by `ConfusingNoise`.
2. A few are picked to get an exact posterior. The higher a rough guess of its cost, the likelier is a pick.

The weights undo both steps. So a poor guess, or a poor value of a constant here, adds only noise.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.bayes.confusing_noise import ConfusingNoise
from estlab.engine.labs.bayes.line_mixture import LineMixture
from estlab.engine.labs.bayes.risk_nodes import Nodes
from estlab.engine.numerics.sources import Source

# The whole simulation is repeated. Few observations leave more of a risk to rare events, and need more.
_REPEATS = 12
_FEW_OBSERVATIONS = 4
_REPEATS_FOR_FEW = 24
# These three set the time of one repeat.
_PICKED = 200
_MOST_CANDIDATES = 12_000
_MOST_CANDIDATE_NUMBERS = 120_000

_DISTANCES = 8  # Rivals stand at this many distances from θ, between the likelihood's width and the prior's.
_LEAST_REACH = 8  # The farthest rival stands at least this many noise scales away.
# Within each of so many bands of the squared cost, candidates are put in order of the line's cost.
_BANDS = 40
_TRUTH_ODDS = 20  # The rough posterior gives the true θ one part for every 20 of its own.
_LARGEST_EXPONENT = 25  # It keeps the rough 0-1 cost above 0, since its mean is a divisor.


class _RoughCosts(NamedTuple):
    """The first three are for a good estimator, and the last is for the best line. Each is (candidates,)."""

    squared: Array
    absolute: Array
    zero_one: Array
    line_absolute: Array


# Each rough cost has a weight. The squared one is the hardest to pin down.
_CARE = np.array([2, 0.5, 1, 0.5])


class _Candidates(NamedTuple):
    theta: Array  # (candidates,)
    x: Array  # (n, candidates)
    weights: Array  # (candidates,). They sum to 1, and make the candidates stand for the true joint law.


@dataclass(frozen=True)
class RiskSampler:
    """It picks observations xᵢ = θ + scale·Zᵢ on which to measure risks. δ is the 0-1 cost's."""

    prior: LineMixture
    noise: Source
    scale: float
    n: int
    delta: float

    def nodes(self, rng: Generator) -> Nodes:
        """Give the observations that all the repeats pick. Each repeat's weights are 0 on the others'."""
        repeats = _REPEATS_FOR_FEW if self.n <= _FEW_OBSERVATIONS else _REPEATS
        laws = self._confusing_laws()
        x = []
        weights = np.zeros((repeats, _PICKED, repeats))
        for repeat in range(repeats):
            raise_if_cancelled()
            candidates = self._candidates(laws, rng)
            picked, picked_weights = _pick(candidates.weights, self._rough_costs(candidates, rng), rng)
            x.append(candidates.x[:, picked])
            weights[repeat, :, repeat] = picked_weights
        return Nodes(np.hstack(x), weights.reshape(-1, repeats))

    def _confusing_laws(self) -> list[ConfusingNoise]:
        """Give a law of the noise for each component of the prior, whose rivals include the others."""
        means = self.prior.means
        prior_width = np.ptp(self.prior.span(2)) / self.scale
        distances = np.geomspace(2 / self.n**0.5, max(prior_width, _LEAST_REACH), _DISTANCES)
        return [
            ConfusingNoise(self.noise, self.n, distances, (means[means != mean] - mean) / self.scale)
            for mean in means
        ]

    def _candidates(self, laws: list[ConfusingNoise], rng: Generator) -> _Candidates:
        """Draw weighted pairs of θ and x."""
        prior = self.prior
        total = min(_MOST_CANDIDATES, _MOST_CANDIDATE_NUMBERS // self.n)
        # Half are shared out by weight and half evenly, so that a rare component gets its draws too.
        counts = np.ceil(total * (prior.weights + 1 / len(laws)) / 2).astype(int)
        component = np.arange(len(laws)).repeat(counts)
        theta = prior.means[component] + prior.sds[component] * rng.standard_normal(len(component))
        draws = [law.sample(rng, count) for law, count in zip(laws, counts, strict=True)]
        x = theta + self.scale * np.hstack([draw.z for draw in draws])
        weights = prior.weights[component] * np.concatenate([draw.weights for draw in draws])
        return _Candidates(theta, x, weights)

    def _rough_posterior(self, x: Array, rng: Generator) -> tuple[Array, Array, Array]:
        """Give the centres, shares and variances of a few narrow Gaussians that stand for each posterior.

        Each component of the prior is pulled towards a low, a middle and a high observation. One more centre
        is drawn from the component, for the case that all the observations are outliers.
        Centres and shares are (components, centres, candidates). Variances are (components, 1, 1).
        """
        n, count = x.shape
        means = self.prior.means[:, None, None]
        sds = self.prior.sds[:, None, None]
        log_weights = self.prior.log_weights[:, None, None]

        quarter = (n - 1) // 4
        anchors = np.sort(x, axis=0)[sorted({quarter, n // 2, n - 1 - quarter})]
        precision = n * self.noise.information / self.scale**2
        variances = 1 / (sds**-2 + precision)
        pulls = variances * precision * (anchors - means)
        pulled_logs = log_weights + np.log(variances**0.5 / sds) - (pulls / sds) ** 2 / 2

        drawn = means + sds * rng.standard_normal(count)
        centres = np.concatenate([means + pulls, drawn], axis=1)
        logs = np.concatenate([pulled_logs, np.broadcast_to(log_weights, drawn.shape)], axis=1)
        for observation in x:
            logs += self.noise.log_density((observation - centres) / self.scale)
        return centres, softmax(logs, axis=(0, 1)), variances

    def _rough_costs(self, candidates: _Candidates, rng: Generator) -> _RoughCosts:
        """Guess each candidate's expected costs, with no integral."""
        centres, shares, variances = self._rough_posterior(candidates.x, rng)
        mean = (shares * centres).sum(axis=(0, 1))

        # The true θ gets a share too, in case the Gaussians miss it.
        truth = np.broadcast_to(candidates.theta, (len(centres), 1, len(candidates.theta)))
        centres = np.concatenate([centres, truth], axis=1)
        shares = np.concatenate([shares, shares.sum(axis=1, keepdims=True) / _TRUTH_ODDS], axis=1)

        def expected(cost: Array) -> Array:
            return (shares * cost).sum(axis=(0, 1))

        squares = (centres - mean) ** 2 + variances
        miss_chances = np.exp(-np.minimum(self.delta**2 / (2 * squares), _LARGEST_EXPONENT))
        absolute = expected(np.sqrt(squares))
        variance_of_average = self.scale**2 * self.noise.variance / self.n
        line = self.prior.linear_estimate(candidates.x.mean(axis=0), variance_of_average)
        line_absolute = np.abs(line - mean) + absolute
        return _RoughCosts(expected(squares), absolute, expected(miss_chances), line_absolute)


def _pick(weights: Array, costs: _RoughCosts, rng: Generator) -> tuple[Array, Array]:
    """Give the indices of the picked candidates and their new weights, by stratified resampling.

    A candidate's chance is its weight times its worth, so its new weight is one over its worth.
    """
    table = np.array(costs)
    rough_risks = table @ weights
    worth = 1 + (_CARE / rough_risks) @ table

    # Even steps along the candidates, in order of cost, pick a fair share of each kind.
    order = np.argsort(costs.squared / worth)
    bands = (weights * worth)[order].cumsum() * _BANDS // (weights @ worth)
    order = order[np.lexsort((costs.line_absolute[order], bands))]
    running_chance = (weights[order] * worth[order]).cumsum()
    steps = (np.arange(_PICKED) + rng.random(_PICKED)) / _PICKED
    picked = order[np.searchsorted(running_chance, steps * running_chance[-1])]

    new_weights = 1 / worth[picked]
    return picked, new_weights / new_weights.sum()
