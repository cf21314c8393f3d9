"""Puts a network's inputs and outputs near unit size, using only training pairs. Samples are columns."""

import numpy as np

from estlab.engine.core import Array

_STRAIGHT = 3.0  # inputs grow only as a logarithm beyond this, so heavy tails do no harm


class Scaling:
    """The network learns what a straight line in its inputs leaves, in units of that remainder."""

    def __init__(self, x: Array, theta: Array, line_inputs: int) -> None:
        """The line uses only the first `line_inputs` rows of x."""
        low, self._middle, high = np.quantile(x, (0.1, 0.5, 0.9), axis=1, keepdims=True)
        self._spread, self._used = np.where(high > low, (high - low) / 2.56, 1.0), line_inputs
        inputs = self._standard(x)[:line_inputs]
        self._input_mean = inputs.mean(axis=1, keepdims=True)
        self._theta_mean = theta.mean(axis=1, keepdims=True)
        self._gain = np.linalg.lstsq((inputs - self._input_mean).T, (theta - self._theta_mean).T)[0].T
        remainder = (theta - self.split(x)[1]).std(axis=1, keepdims=True)
        self.unit = np.maximum(remainder, 1e-7 * theta.std(axis=1, keepdims=True))

    def _standard(self, x: Array) -> Array:
        standard = (x - self._middle) / self._spread
        near = standard.clip(-_STRAIGHT, _STRAIGHT)
        return near + np.arcsinh(standard - near)

    def split(self, x: Array) -> tuple[Array, Array]:
        """Give the network's inputs, and the line. The estimate is line + unit · output."""
        inputs = self._standard(x)
        return inputs.astype(np.float32), self._theta_mean + self._gain @ (
            inputs[: self._used] - self._input_mean
        )
