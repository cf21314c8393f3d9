"""The best linear restoration, from the mean and covariance of the training pictures."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from engine.core import Array
from engine.core.cancel import raise_if_cancelled
from engine.labs.restore.degradations import Linear, Quantizer
from engine.numerics.picture_space import Space, as_rows

_RIDGE = 0.012  # times the squared width of a cell
_SPARE = 40
_FEW_PICTURES = 5000  # below this, the ridge grows in proportion


class GaussianRule:
    """x̂ = μ + C Fᵀ (F C Fᵀ + σ²I)⁻¹ (y − Fμ), for independent pictures that lie one after the other in x.

    C is low rank plus a multiple of I, and F Fᵀ is diagonal, so only a small matrix is inverted.
    """

    def __init__(self, spaces: Sequence[Space], degrade: Linear, noise_sd: float) -> None:
        self._degrade, self._mean = degrade, np.concatenate([space.mean for space in spaces])
        self._root = block_diag(*(np.sqrt(space.variances)[:, None] * space.basis for space in spaces))
        self._rest = np.concatenate([np.full(len(space.mean), space.rest) for space in spaces])
        self._precision = 1 / (noise_sd**2 + degrade.gains * self._rest.mean() + 1e-12)
        self._seen = degrade(self._root).astype(float)
        raise_if_cancelled()
        weighted = self._seen * np.sqrt(self._precision)
        self._factor = cho_factor(weighted @ weighted.T + np.eye(len(weighted)))

    def __call__(self, y: Array) -> Array:
        surprise = y - self._degrade(self._mean)
        codes = cho_solve(self._factor, self._seen @ (surprise * self._precision).T).T
        unexplained = (surprise - codes @ self._seen) * self._precision
        return self._mean + codes @ self._root + self._rest * self._degrade.adjoint(unexplained)


class QuantizedRule:
    """x̂ = μ + C_xq (C_qq + λI)⁻¹ (y − μ_q), with the moments of the training pairs (x, q(x)).

    Quantization error is far from white noise, and a rule that took it for that would lose unfairly.
    The ridge drops the part of y that the pairs do not span. A few pictures that are kept out of the
    fit decide how much of that part to put back, and how far to trust the rest.
    """

    def __init__(self, training: Array, quantize: Quantizer) -> None:
        """training: bytes."""
        spare, rows = np.split(training.reshape(len(training), -1), [min(_SPARE, len(training) // 4)])
        self._rows = rows
        self._shades = quantize(np.arange(256, dtype=np.float32) / 255)
        self._varies = self._shades[rows.min(axis=0)] < self._shades[rows.max(axis=0)]
        self._middle = np.zeros(self._varies.sum(), np.float32)
        self._middle += sum(seen.sum(axis=0, dtype=float) for _, seen in self._pairs()) / len(rows)
        scatter = np.zeros((len(self._middle),) * 2, np.float32)
        for _, seen in self._pairs():
            scatter += seen.T @ seen
        # Single precision needs a floor under the ridge.
        ridge = max(_RIDGE / quantize.cells**2, 1e-5) * max(len(rows), _FEW_PICTURES)
        scatter[np.diag_indices(len(scatter))] += ridge
        self._factor = cho_factor(scatter.T, overwrite_a=True, check_finite=False)
        x = as_rows(spare)
        corrections = self._corrections(y := quantize(x)).reshape(2, -1)
        self._trust = np.linalg.lstsq(corrections.T.astype(float), (x - y).ravel())[0].clip(0, 1)

    def _pairs(self) -> Iterator[tuple[Array, Array]]:
        for block in np.array_split(self._rows, len(self._rows) // 2000 + 1):
            raise_if_cancelled()
            yield block, self._shades[block.compress(self._varies, axis=1)] - self._middle

    def _corrections(self, y: Array) -> Array:
        """Two, which add up to the ridge estimate less y. Both are weighted sums of the training pairs."""
        solved = cho_solve(self._factor, (y[:, self._varies] - self._middle).T, check_finite=False)
        weights = np.concatenate([seen @ solved for _, seen in self._pairs()]).T
        weights += 1 / len(self._rows) - weights.mean(axis=1, keepdims=True)
        clean, quantized = np.zeros((2, *y.shape), np.float32)
        for some in (np.s_[at : at + 1000] for at in range(0, len(self._rows), 1000)):
            clean += weights[:, some] @ as_rows(self._rows[some])
            quantized += weights[:, some] @ self._shades[self._rows[some]]
        return np.array([clean - quantized, quantized - y])

    def __call__(self, y: Array) -> Array:
        return y + np.tensordot(self._trust, self._corrections(y), 1)
