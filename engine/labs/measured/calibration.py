"""The linear lab's rules on measured rows, where neither the prior nor the noise level is given.

Rows are standardised by the training rows alone, so no unit matters and nothing leaks from other rows.
Every rule goes through an SVD of the rows, or of a smaller matrix with the same second moments.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.numerics.linear import Prior, TrainingSet, likeliest_shrinkage
from estlab.engine.numerics.repeats import Groups
from estlab.engine.numerics.scale import ARITHMETIC, Scale

_NEGLIGIBLE = 1e-12  # of the largest singular value
_WELL_CONDITIONED = 1e4  # Below this, the sums of products keep eight digits of the faintest direction.
_FOLDS = 4
_SHRINKAGES = np.logspace(-12, 4, 65)  # that folds try, as shares of the mean eigenvalue
_BLOCK = 20_000  # rows


Svd = tuple[Array, Array, Array]


def _svd(rows: Array) -> Svd:
    left, values, right = np.linalg.svd(rows, full_matrices=False)
    kept = values > _NEGLIGIBLE * values.max(initial=0)
    return left[:, kept], values[kept], right[kept]


def _svd_above_rounding(rows: Array, scale: Scale, rounding: Array | None) -> Svd:
    """Leave out the directions in which columns differ only by rounding, as °C and °F do.

    A rule would give those huge weights that cancel. rounding: its sd in each column of the file.
    """
    left, values, right = _svd(rows)

    def is_within(sds: Array, most: float) -> Array:
        return values <= np.linalg.norm(right * (sds * scale.per_unit).clip(max=most), axis=1)

    dropped = is_within(ARITHMETIC * np.abs(scale.mean), 1e-4)
    if rounding is not None:
        # Where the values fade away with no gap, as in a spectrum, rounding is only part of the noise.
        faint = is_within(2 * rounding, 0.01)
        dropped |= faint & (values < 0.01 * values[~faint].min(initial=1))
    return left[:, ~dropped], values[~dropped], right[~dropped]


def _least_squares(inputs: Svd, targets: Array, ridge: float = 0.0) -> Array:
    """Find the matrix W of least norm that minimises ‖inputs·W − targets‖² + ridge·‖W‖²."""
    left, values, right = inputs
    return right.T * (values / (values**2 + ridge)) @ (left.T @ targets)


def _triangle(rows: Array) -> Array:
    """Give R of the rows' QR decomposition. Cholesky's way is quicker, but squares the rows' condition."""
    gram = rows.T @ rows
    with suppress(np.linalg.LinAlgError):
        root = np.linalg.cholesky(gram, upper=True)
        if np.linalg.norm(dtrtri(root / np.sqrt(gram.diagonal()))[0]) < _WELL_CONDITIONED:
            return root
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _root(blocks: Iterable[Array]) -> Array:
    """Give no more rows than columns, with the same sums of products as the rows of all the blocks."""
    root = None
    for block in blocks:
        raise_if_cancelled()
        root = block if root is None else np.vstack([root, block])
        root = _triangle(root) if len(root) > root.shape[1] else root
    assert root is not None
    return root


@dataclass(frozen=True, eq=False)
class Calibration:
    """Training rows. Each rule is a matrix W, with ŷ = x·W in standard units."""

    raw_x: Array
    raw_y: Array
    groups: Array | None = None  # for each row, a number that the rows which belong with it share
    is_series: bool = False  # then those numbers rise with time
    rounding: Array | None = None  # the sd of the error of writing each column of x and y to the file

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        return Scale(self.raw_x), Scale(self.raw_y)

    def _standard(self, rows: Array | slice) -> Array:
        return np.hstack([self.scales[0](self.raw_x[rows]), self.scales[1](self.raw_y[rows])])

    @cached_property
    def _roots(self) -> tuple[Array, Array]:
        """Give at most N_x + N_y rows with the same second moments as all of them, over √n."""
        count, n_x = self.raw_x.shape
        root = _root(self._standard(np.s_[at : at + _BLOCK]) / count**0.5 for at in range(0, count, _BLOCK))
        return root[:, :n_x], root[:, n_x:]

    def _svd_of(self, side: int) -> Svd:
        """Decompose x for side 0, and y for side 1."""
        rows, rounding = self._roots[side], None
        # With hardly more rows than columns, a faint direction may be chance.
        if self.rounding is not None and len(self.raw_x) > rows.shape[1] + 5:
            rounding = np.split(self.rounding, [self.raw_x.shape[1]])[side]
        return _svd_above_rounding(rows, self.scales[side], rounding)

    @cached_property
    def _x_svd(self) -> Svd:
        """It takes most of a trial's time, so the rules share it."""
        return self._svd_of(0)

    @cached_property
    def _model(self) -> tuple[Array, Array]:
        """Ĥᵀ by Eq. (12), and a root of the residuals' covariance."""
        (left, values, right), y = self._x_svd, self._roots[1]
        x = left * values @ right
        transposed = _least_squares(self._svd_of(1), x)
        return transposed, x - y @ transposed

    @property
    def moments(self) -> TrainingSet:
        x, y = self._roots
        return TrainingSet.of_deviations(np.zeros(x.shape[1]), np.zeros(y.shape[1]), x, y, len(self.raw_x))

    def prior(self, mismatch: float = 0.0) -> Prior:
        """Its covariance is (1 − m)·Ĉ_yy + m·I."""
        return Prior.of_root(np.zeros(self.raw_y.shape[1]), self._prior_rows(mismatch).T)

    def _prior_rows(self, mismatch: float) -> Array:
        y = self._roots[1]
        return np.vstack([(1 - mismatch) ** 0.5 * y, mismatch**0.5 * np.eye(y.shape[1])])

    @property
    def noise_variance(self) -> float:
        """Fit one σ² for all observations that vary."""
        return float((self._model[1] ** 2).sum()) / max(int((self.scales[0].per_unit > 0).sum()), 1)

    def discriminative(self) -> Array:
        """Eq. (20)."""
        return _least_squares(self._x_svd, self._roots[1])

    def generative(self, mismatch: float = 0.0) -> Array:
        """Eq. (15), with (1 − m)·Ĉ_yy + m·I for the prior and σ²·I for the noise."""
        prior = _root([self._prior_rows(mismatch)])
        return _least_squares(_svd(prior @ self._model[0]), prior, self.noise_variance)

    def generative_fitted_noise(self) -> Array:
        """Use the residuals' full covariance. That is Eq. (20) again, by another road."""
        (transposed, residuals), y = self._model, self._roots[1]
        return _least_squares(_svd(np.vstack([y @ transposed, residuals])), np.vstack([y, 0 * y]))

    def ridge(self) -> Array:
        x, y = self._roots
        left, values, _ = self._x_svd
        along, scale = left.T @ y, float(values @ values) / x.shape[1]
        if not (scale and y.any()):
            return np.zeros((x.shape[1], y.shape[1]))
        if folds := self._folds():
            return _least_squares(self._x_svd, y, self._validated_penalty(folds, scale * _SHRINKAGES))
        outside = np.array(((y - left @ along) ** 2).sum())
        share = likeliest_shrinkage(values**2 / scale, (along**2).sum(axis=1), outside, len(self.raw_x) - 1)
        return _least_squares(self._x_svd, y, scale * float(share[0]))

    def _folds(self) -> list[Array]:
        """Parts of the rows that keep each group whole, in the order of time. None for independent rows.

        The marginal likelihood would count each replicate as new evidence, and so shrink far too little.
        """
        if self.groups is None:
            return []
        labels, group = np.unique(self.groups, return_inverse=True)
        # A stray copy among many independent rows misleads nothing.
        if len(labels) < _FOLDS or (not self.is_series and len(labels) > 0.95 * len(group)):
            return []
        fold = group * _FOLDS // len(labels) if self.is_series else group % _FOLDS
        return [np.flatnonzero(fold == number) for number in range(_FOLDS)]

    def _validated_penalty(self, folds: list[Array], penalties: Array) -> float:
        """Pick the penalty that best predicts each fold from the others, or in a series from earlier ones."""
        directions, n_x = self._x_svd[2].T, self.raw_x.shape[1]
        rank = directions.shape[1]

        def with_ones(rows: Array) -> Array:
            standard = self._standard(rows)
            return np.hstack([np.ones((len(rows), 1)), standard[:, :n_x] @ directions, standard[:, n_x:]])

        roots = [_root(map(with_ones, np.split(fold, range(_BLOCK, len(fold), _BLOCK)))) for fold in folds]
        errors = np.zeros(len(penalties))
        for number in range(1 if self.is_series else 0, len(folds)):
            others = np.vstack(roots[:number] if self.is_series else roots[:number] + roots[number + 1 :])
            count = others[:, 0] @ others[:, 0]
            means = others[:, 0] @ others[:, 1:] / count
            training, scored = (root[:, 1:] - root[:, :1] * means for root in (others, roots[number]))
            training = _root([training])
            left, values, right = _svd(training[:, :rank])
            gains = values / (values**2 + count * penalties[:, None])
            # The error is a quadratic form in the gains, so all penalties cost little more than one.
            inputs, along = scored[:, :rank] @ right.T, left.T @ training[:, rank:]
            square = (inputs.T @ inputs) * (along @ along.T)
            cross = np.vecdot(inputs.T @ scored[:, rank:], along)
            errors += np.vecdot(gains @ square - 2 * cross, gains)
        return float(penalties[::-1][errors[::-1].argmin()])

    def in_file_units(self, rule: Array) -> Array:
        """Give the intercepts, and then a row for each observation."""
        scale_x, scale_y = self.scales
        gain = scale_x.per_unit[:, None] * rule * scale_y.sd
        return np.vstack([scale_y.mean - scale_x.mean @ gain, gain])

    def left_out_errors(self) -> Array:
        """Each target's mean squared error when Eq. (20) is fitted to all other groups, exactly (PRESS).

        NaN if some group cannot be left out without changing what the rule can fit.
        """
        (count, n_x), (_, values, right), rule = self.raw_x.shape, self._x_svd, self.discriminative()
        groups = Groups(np.arange(count) if self.groups is None else self.groups)
        total = np.zeros(self.raw_y.shape[1])
        for size in np.unique(groups.sizes).tolist():
            rows = groups.members[groups.starts[groups.sizes == size, None] + np.arange(size)]
            for some in np.array_split(rows, min(len(rows), rows.size // _BLOCK + 1)):
                raise_if_cancelled()
                x, y = np.split(self._standard(some.ravel()).reshape(*some.shape, -1), [n_x], axis=-1)
                # A group's misses are (I − white·whiteᵀ)⁻¹·residuals, with its block of the hat matrix.
                white = np.concatenate([np.ones((*some.shape, 1)), x @ (right.T / values)], -1) / count**0.5
                if size == 1:
                    axes, leverages = np.ones((len(some), 1, 1)), np.vecdot(white, white)
                else:
                    axes, lengths, _ = np.linalg.svd(white, full_matrices=False)
                    leverages = lengths**2
                growth = leverages / np.where(leverages < 1 - 1e-6, 1 - leverages, np.nan)
                residuals = y - x @ rule
                misses = residuals + axes @ (growth[..., None] * (axes.mT @ residuals))
                total += (misses**2).sum(axis=(0, 1))
        return total / count
