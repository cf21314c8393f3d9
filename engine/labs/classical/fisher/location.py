"""The likelihood of a location θ, for samples x = θ + scale·Z whose scale is known. x is (trials, n)."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.sources import Source

# With heavy tails, few samples can give the likelihood several high peaks. Up to this many samples, a climb
# starts from each one. With more, the highest peak is near the median.
_FEW_SAMPLES = 20
_TERMS_AT_A_TIME = 1_000_000  # The log-likelihoods are summed in pieces, which limits the memory.
_MOST_CLIMBING_STEPS = 200
_AT_THE_PEAK = 1e-4  # A climb ends when its step is this share of scale/√n, which is about a standard error.


def log_likelihood(source: Source, scale: float, x: Array, theta: Array) -> Array:
    """Give Σ log f(xᵢ | θ), less a constant, in the shape of θ. That is (trials, values)."""
    pieces = math.ceil(x.size * theta.shape[1] / _TERMS_AT_A_TIME)
    sums = []
    for values in np.array_split(theta, pieces, axis=1):
        raise_if_cancelled()
        sums.append(source.log_density((x[:, None] - values[..., None]) / scale).sum(axis=2))
    return np.hstack(sums)


def most_likely(source: Source, scale: float, x: Array) -> Array:
    """Give the MLE of each trial: the mean for Gaussian Z, the median for Laplace Z, and else a search's."""
    if source.name == "gaussian":
        return x.mean(axis=1)
    median = np.median(x, axis=1)
    if source.name == "laplace":
        return median
    if x.shape[1] > _FEW_SAMPLES:
        return _climb(source, scale, x, median)
    peaks = np.column_stack([_climb(source, scale, x, start) for start in x.T])
    highest = log_likelihood(source, scale, x, peaks).argmax(axis=1)
    return peaks[np.arange(len(x)), highest]


def _climb(source: Source, scale: float, x: Array, start: Array) -> Array:
    """Give the peak above each trial's start, by iteratively reweighted least squares.

    Each step takes a weighted mean, in which a sample counts less the farther it is from θ.
    """
    theta = start.copy()
    climbing = np.arange(len(x))
    for _ in range(_MOST_CLIMBING_STEPS):
        raise_if_cancelled()
        offsets = x[climbing] - theta[climbing, None]
        steps = np.average(offsets, axis=1, weights=source.weight(offsets / scale))
        theta[climbing] += steps
        climbing = climbing[np.abs(steps) > _AT_THE_PEAK * scale / x.shape[1] ** 0.5]
        if not climbing.size:
            break
    return theta


def shrunken_mse(errors: Array, factor: float, theta: Array) -> Array:
    """Give the MSE of factor·MLE over these trials, had the true location been each θ.

    `errors` are the MLE's, as (trials,). Moving θ moves the samples and the MLE with it, so they stay the
    same. With c the factor, the error of c·MLE is c·error − (1 − c)·θ.
    """
    bias = factor * errors.mean() - (1 - factor) * theta
    return bias**2 + factor**2 * errors.var()


def where_shrinking_wins(errors: Array, factor: float, bound: float) -> tuple[float, float] | None:
    """Give the two θ between which `shrunken_mse` is below the bound, or None. The factor is below 1."""
    room_for_bias = bound - factor**2 * errors.var()
    if room_for_bias <= 0:
        return None
    middle = factor * errors.mean()
    return (middle - room_for_bias**0.5) / (1 - factor), (middle + room_for_bias**0.5) / (1 - factor)
