"""How large a linear rule's errors are on new rows, from cross-validation on the rows that trained it.

A model's own posterior covariance is right only if the model is. It is too small with few rows, and
wherever the noise is not white. Errors on rows that the fit has not seen need neither assumption.
"""

from collections.abc import Callable

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.regression import Coefficients, Regression
from estlab.engine.numerics.tally import band_width

_FOLDS = 20  # Each fit then sees 95% of the rows, so that it is nearly as good as the fit to all of them.
_ENOUGH_HELD_OUT = 1000  # So many errors give their sd to about 2%, so no more folds are fitted.
_NORMAL_WIDTH = 1.959964  # 95% of a normal law lies within this many sds of its mean.

Fit = Callable[[Array, Array], Coefficients]


def error_covariance(fit: Fit, x: Array, y: Array, mean: Array | None, root: Array | None) -> Array:
    """Return E[(ŷ − y)·(ŷ − y)ᵀ] on new rows as (N_y, N_y), for the rule that `fit` learns from x and y.

    It is widened by Student's t for the few errors behind it. So ŷ ± 1.96 sds is a 95% interval.
    mean (N_y,) and root (any, N_y): the law of a new y. Where one is None, it is that of these rows.
    """
    truths, estimates = _held_out(fit, x, y)
    if mean is None and root is None:
        misses = (estimates - truths) / len(truths) ** 0.5
    else:
        misses = _misses_under_prior(truths, estimates, mean, root)
    return misses.T @ misses * (band_width(len(truths)) / _NORMAL_WIDTH) ** 2


def _held_out(fit: Fit, x: Array, y: Array) -> tuple[Array, Array]:
    """Return rows of y, and their estimates by fits that have not seen them. Both are (rows, N_y)."""
    count = len(x)
    folds = min(_FOLDS, count)
    fold_of_row = np.arange(count) % folds
    estimates = np.empty_like(y)
    for fold in range(folds):
        is_held_out = fold_of_row == fold
        intercepts, weights = fit(x[~is_held_out], y[~is_held_out])
        estimates[is_held_out] = x[is_held_out] @ weights + intercepts
        is_scored = fold_of_row <= fold
        if is_scored.sum() >= _ENOUGH_HELD_OUT:
            break
    return y[is_scored], estimates[is_scored]


def _misses_under_prior(truths: Array, estimates: Array, mean: Array | None, root: Array | None) -> Array:
    """Return rows whose sums of products are the errors' second moments, if y had this mean and this root.

    The regression ŷ = a + y·B + r splits an error in two. The part a + y·(B − I) follows the law of y, and
    is worked out for the prior. The part r comes from the noise, and stays as it is.
    A ridge would steady B, but it hides the error where the prior reaches beyond the rows.
    """
    count = len(truths)
    if mean is None:
        mean = truths.mean(axis=0)
    if root is None:
        root = (truths - truths.mean(axis=0)) / count**0.5
    offset, slope = Regression(truths, estimates).least_squares()
    from_noise = (estimates - truths @ slope - offset) / count**0.5
    return np.vstack([mean @ slope + offset - mean, root @ slope - root, from_noise])
