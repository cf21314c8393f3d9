"""Bayesian risks by importance sampling, for several observations in noise that is not Gaussian.

Much of a risk can come from rare observations that fit two distant values of θ. So many candidates are
drawn, with such observations made common. The few that get an exact posterior are then picked by a rough
guess of their cost. The weights undo both steps, so a poor guess adds noise but no bias.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, softmax

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.bayes.posterior import ScalarPrior
from estlab.engine.labs.bayes.risk_nodes import Nodes, rungs
from estlab.engine.numerics.sources import Source

_PICKED = 200  # observations behind each of several independent estimates, the repeats
_MOST_CANDIDATES, _MOST_NUMBERS = 12_000, 120_000  # in a repeat
_CARE = np.array([2, 0.5, 1, 0.5])  # for each rough cost; the squared one is the hardest to pin down
_BANDS = 40  # of the squared cost, within which candidates are in order of the line's cost
_RUNGS = 8  # distances from θ, from the noise's width to the prior's


def risk_samples(
    prior: ScalarPrior, noise: Source, scale: float, n: int, delta: float, rng: Generator
) -> Nodes:
    count, chances = min(_MOST_CANDIDATES, _MOST_NUMBERS // n), np.exp(prior.log_weights)
    counts = np.ceil(count * (chances + 1 / len(chances)) / 2).astype(int)
    ladder = np.geomspace(2 / n**0.5, max(np.ptp(prior.span(2)) / scale, 8), _RUNGS)
    laws = [
        _ConfusingNoise(noise, n, ladder, (prior.means[prior.means != mean] - mean) / scale)
        for mean in prior.means
    ]
    component = np.arange(len(counts)).repeat(counts)
    repeats = 24 if n <= 4 else 12  # Few observations leave more of a risk to rare events.
    x, weights = [], np.zeros((repeats, _PICKED, repeats))
    for repeat in range(repeats):
        raise_if_cancelled()
        theta = prior.means[component] + prior.sds[component] * rng.standard_normal(len(component))
        draws = [law.sample(rng, size) for law, size in zip(laws, counts, strict=True)]
        candidates = theta + scale * np.hstack([z for z, _ in draws])
        weight = chances[component] * np.concatenate([shares for _, shares in draws])
        costs = _rough_costs(prior, noise, scale, delta, theta, candidates, rng)
        worth = 1 + (_CARE / (costs @ weight)) @ costs
        # Even steps along candidates in order of cost pick a fair share of each kind.
        order = np.argsort(costs[0] / worth)
        bands = (weight * worth)[order].cumsum() * _BANDS // (weight @ worth)
        order = order[np.lexsort((costs[-1, order], bands))]
        worth = worth[order]
        running = (weight[order] * worth).cumsum()
        picked = np.searchsorted(running, (np.arange(_PICKED) + rng.random(_PICKED)) / _PICKED * running[-1])
        x.append(candidates[:, order[picked]])
        weights[repeat, :, repeat] = 1 / worth[picked] / (1 / worth[picked]).sum()
    return Nodes(np.hstack(x), weights.reshape(-1, repeats))


class _ConfusingNoise:
    """It mixes the true noise with laws that mislead. Each of those is level between points of a grid.

    With the density √(f(z)·f(z − d)), a rival θ + d fits as well as θ does. The rivals lie on a ladder of
    distances, and at the prior's other components. Other laws make a few observations outliers.
    """

    def __init__(self, noise: Source, n: int, ladder: Array, components: Array) -> None:
        self._noise, self._n = noise, n
        rivals = np.r_[-ladder, ladder, components]
        centres = np.r_[0, rivals]
        self._ends = rungs(centres, np.ones_like(centres), np.full_like(centres, 100 * np.abs(rivals).max()))
        middles, self._widths = (self._ends[1:] + self._ends[:-1]) / 2, np.diff(self._ends)
        true, stretches, wild = noise.log_density(middles), ladder[-4:, None], min(2 / n, 0.6)
        outliers = noise.log_density(middles / stretches) + np.log(wild / stretches)
        logs = np.vstack(
            [
                (true + noise.log_density(middles - rivals[:, None])) / 2,
                np.logaddexp(true + np.log(1 - wild), outliers),
            ]
        )
        shares = np.r_[np.ones(2 * len(ladder)), np.full(len(components) + len(stretches), 4)]
        self._shares = np.r_[0.4, 0.6 * shares / shares.sum()]
        logs -= logsumexp(logs, b=self._widths, axis=1, keepdims=True)
        self._below = (np.exp(logs) * self._widths).cumsum(axis=1)
        self._logs = np.pad(logs, ((0, 0), (1, 1)), constant_values=-np.inf).T.copy()

    def sample(self, rng: Generator, count: int) -> tuple[Array, Array]:
        """Draw (n, count), with weights that sum to 1 and make them true noise again."""
        n = self._n
        counts = np.diff(np.floor(np.r_[0, self._shares.cumsum()[:-1] * count, count])).astype(int)
        parts = [self._noise.sample(rng, (n, counts[0]))]
        for below, size in zip(self._below, counts[1:], strict=True):
            cell = np.searchsorted(below[:-1], rng.random((n, size)))
            parts.append(self._ends[cell] + self._widths[cell] * rng.random((n, size)))
        z = np.hstack(parts)
        true = self._noise.log_density(z).sum(axis=0)
        confusing = sum(self._logs[cell] for cell in np.searchsorted(self._ends, z))
        ratios = np.exp((confusing - true[:, None]).clip(-100, 600))
        weights = 1 / (counts[0] + ratios @ counts[1:])
        return z, weights / weights.sum()


def _rough_costs(
    prior: ScalarPrior, noise: Source, scale: float, delta: float, theta: Array, x: Array, rng: Generator
) -> Array:
    """Guess each cost of x for a good estimator, and the absolute cost for the best line.

    The posterior is taken as a few Gaussians: each component of the prior, pulled to a low, a middle and a
    high observation. A draw from each component stands for the case that all are outliers.
    """
    n, sds = len(x), prior.sds[:, None, None]
    precision = n * noise.information / scale**2
    variances = 1 / (sds**-2 + precision)
    anchors = np.sort(x, axis=0)[sorted({(n - 1) // 4, n // 2, n - 1 - (n - 1) // 4})]
    pulls = variances * precision * (anchors - prior.means[:, None, None])
    places = prior.means[:, None, None] + pulls
    logs = prior.log_weights[:, None, None] + np.log(variances**0.5 / sds) - (pulls / sds) ** 2 / 2
    anywhere = prior.means[:, None, None] + sds * rng.standard_normal(len(theta))
    places = np.concatenate([places, anywhere], axis=1)
    logs = np.concatenate([logs, np.broadcast_to(prior.log_weights[:, None, None], anywhere.shape)], axis=1)
    for column in x:
        logs += noise.log_density((column - places) / scale)
    shares = softmax(logs, axis=(0, 1))
    mean = (shares * places).sum(axis=(0, 1))
    # The true θ gets a share too, in case the Gaussians miss it.
    places = np.concatenate([places, np.broadcast_to(theta, (len(places), 1, len(theta)))], axis=1)
    shares = np.concatenate([shares, shares.sum(axis=1, keepdims=True) / 20], axis=1)
    squares = (places - mean) ** 2 + variances
    misses = np.exp(-np.minimum(delta**2 / (2 * squares), 25))
    costs = [(shares * cost).sum(axis=(0, 1)) for cost in (squares, np.sqrt(squares), misses)]
    gain = prior.linear_gain(scale**2 * noise.variance / n)
    costs.append(np.abs(prior.mean + gain * (x.mean(axis=0) - prior.mean) - mean) + costs[1])
    return np.array(costs)
