"""Puts a network's inputs and outputs near unit size, using only training pairs. Samples are columns."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array

_DECILE_RANGE = 2.56  # A Gaussian's 10% and 90% quantiles are this many sds apart.
_STRAIGHT = 3.0  # Beyond this many sds an input grows only as a logarithm, so heavy tails do no harm.
_LEAST_UNIT = 1e-7  # The unit is at least this share of θ's sd, since the line may fit every pair.


class Prepared(NamedTuple):
    inputs: Array  # (features, samples)
    line: Array  # (entries of θ, samples): the straight line's guess


class Scaling:
    """An estimate is line + unit · the network's output.

    The line is fitted by least squares, and the unit is the sd of what it misses. So the network learns only
    that remainder, at unit size.
    """

    def __init__(self, features: Array, theta: Array, line_features: int) -> None:
        """Fit to pairs of features and θ. The line uses only the first `line_features` rows."""
        low, middle, high = np.quantile(features, (0.1, 0.5, 0.9), axis=1, keepdims=True)
        self._middle = middle
        self._spread = np.where(high > low, (high - low) / _DECILE_RANGE, 1.0)
        self._line_features = line_features

        inputs = self._standardised(features)[:line_features]
        self._input_mean = inputs.mean(axis=1, keepdims=True)
        self._theta_mean = theta.mean(axis=1, keepdims=True)
        gain, *_ = np.linalg.lstsq((inputs - self._input_mean).T, (theta - self._theta_mean).T)
        self._gain = gain.T

        remainder_sd = (theta - self.prepare(features).line).std(axis=1, keepdims=True)
        self.unit = np.maximum(remainder_sd, _LEAST_UNIT * theta.std(axis=1, keepdims=True))

    def _standardised(self, features: Array) -> Array:
        """Give the features in sds from their median, with the far ones drawn in."""
        standard = (features - self._middle) / self._spread
        near = standard.clip(-_STRAIGHT, _STRAIGHT)
        return near + np.arcsinh(standard - near)

    def prepare(self, features: Array) -> Prepared:
        """Give the network's inputs and the line's guess, for features as (features, samples)."""
        inputs = self._standardised(features)
        line = self._theta_mean + self._gain @ (inputs[: self._line_features] - self._input_mean)
        return Prepared(inputs.astype(np.float32), line)
