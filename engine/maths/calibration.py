"""The linear lab's rules on measured rows, where neither the prior nor the noise level is given.

Rows are standardised by the training rows alone, so no unit matters and nothing leaks from other rows.
Everything goes through an SVD of the rows themselves: the normal equations would square their condition.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.cancel import raise_if_cancelled
from engine.maths import Array
from engine.maths.linear import likeliest_shrinkage

_NEGLIGIBLE = 1e-12  # of the largest singular value


class Scale:
    def __init__(self, rows: Array) -> None:
        """A column that is constant in these rows becomes 0, here and in any others."""
        shifted = rows - rows[0]  # exact for close numbers, so a large offset costs no digits
        span = np.abs(shifted).max(axis=0)
        self._first, self._middle = rows[0], shifted.mean(axis=0)
        self.sd = span * (shifted / np.where(span > 0, span, 1)).std(axis=0)
        self.mean, self.per_unit = (
            self._first + self._middle,
            np.divide(1, self.sd, np.zeros_like(span), where=self.sd > 1e-300),
        )

    def __call__(self, rows: Array) -> Array:
        return (rows - self._first - self._middle) * self.per_unit

    def undo(self, rows: Array) -> Array:
        return self.mean + rows * self.sd


Svd = tuple[Array, Array, Array]


def _svd(rows: Array) -> Svd:
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    kept = values > _NEGLIGIBLE * values.max(initial=0)
    return left[:, kept], values[kept], right[kept]


def _least_squares(inputs: Svd, targets: Array, ridge: float = 0.0) -> Array:
    """The matrix W of least norm that minimises ‖inputs·W − targets‖² + ridge·‖W‖²."""
    left, values, right = inputs
    return right.T * (values / (values**2 + ridge)) @ (left.T @ targets)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Training rows. Each rule is a matrix W, with ŷ = x·W in standard units."""

    raw_x: Array
    raw_y: Array

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        return Scale(self.raw_x), Scale(self.raw_y)

    @cached_property
    def _roots(self) -> tuple[Array, Array]:
        """At most N_x + N_y rows with the same second moments as all of them, over √n."""
        (count, n_x), (scale_x, scale_y) = self.raw_x.shape, self.scales
        root = np.zeros((0, n_x + self.raw_y.shape[1]))
        for some in (np.s_[at : at + 20_000] for at in range(0, count, 20_000)):
            raise_if_cancelled()
            root = np.vstack(
                [root, np.hstack([scale_x(self.raw_x[some]), scale_y(self.raw_y[some])]) / count**0.5]
            )
            root = np.asarray(np.linalg.qr(root, mode="r")) if len(root) > root.shape[1] else root
        return root[:, :n_x], root[:, n_x:]

    @cached_property
    def _x_svd(self) -> Svd:
        """Most of a trial's time, so the rules share it."""
        return _svd(self._roots[0])

    @cached_property
    def _model(self) -> tuple[Array, Array]:
        """Ĥᵀ by Eq. (12), and a root of the residuals' covariance."""
        x, y = self._roots
        transposed = _least_squares(_svd(y), x)
        return transposed, x - y @ transposed

    @property
    def covariance(self) -> Array:
        return self._roots[1].T @ self._roots[1]

    @property
    def noise_variance(self) -> float:
        """One σ² for all observations that vary."""
        return float((self._model[1] ** 2).sum()) / max(int((self.scales[0].per_unit > 0).sum()), 1)

    def discriminative(self) -> Array:
        """Eq. (20)."""
        return _least_squares(self._x_svd, self._roots[1])

    def generative(self, mismatch: float = 0.0) -> Array:
        """Eq. (15), with (1 − m)·Ĉ_yy + m·I for the prior and σ²·I for the noise."""
        y = self._roots[1]
        prior = np.vstack([(1 - mismatch) ** 0.5 * y, mismatch**0.5 * np.eye(y.shape[1])])
        return _least_squares(_svd(prior @ self._model[0]), prior, self.noise_variance)

    def generative_fitted_noise(self) -> Array:
        """With the residuals' full covariance. That is Eq. (20) again, by another road."""
        (transposed, residuals), y = self._model, self._roots[1]
        return _least_squares(_svd(np.vstack([y @ transposed, residuals])), np.vstack([y, 0 * y]))

    def ridge(self) -> Array:
        x, y = self._roots
        left, values, _ = self._x_svd
        along, scale = left.T @ y, float(values @ values) / x.shape[1]
        if not (scale and y.any()):
            return np.zeros((x.shape[1], y.shape[1]))
        outside = np.array(((y - left @ along) ** 2).sum())
        share = likeliest_shrinkage(values**2 / scale, (along**2).sum(axis=1), outside, len(self.raw_x) - 1)
        return _least_squares(self._x_svd, y, scale * float(share[0]))

    def estimate(self, rule: Array, x: Array) -> Array:
        return self.scales[1].undo(self.scales[0](x) @ rule)

    def in_file_units(self, rule: Array) -> Array:
        """The intercepts, and then a row for each observation."""
        scale_x, scale_y = self.scales
        gain = scale_x.per_unit[:, None] * rule * scale_y.sd
        return np.vstack([scale_y.mean - scale_x.mean @ gain, gain])

    def left_out_errors(self, multiplicities: Array | int = 1) -> Array:
        """Each target's mean squared error when Eq. (20) is fitted to all other rows, exactly (PRESS).

        A row is left out with its copies, and `multiplicities` counts them with it.
        NaN if some row cannot be left out without changing what the rule can fit.
        """
        (count, _), (_, values, right), rule = self.raw_x.shape, self._x_svd, self.discriminative()
        total = np.zeros(self.raw_y.shape[1])
        for some in (np.s_[at : at + 20_000] for at in range(0, count, 20_000)):
            raise_if_cancelled()
            x, y = self.scales[0](self.raw_x[some]), self.scales[1](self.raw_y[some])
            leverage = (1 + ((x @ right.T / values) ** 2).sum(axis=1, keepdims=True)) / count
            freedom = 1 - np.broadcast_to(multiplicities, count)[some, None] * leverage
            total += ((y - x @ rule) ** 2 / np.where(freedom > 1e-6, freedom, np.nan) ** 2).sum(axis=0)
        return total / count
