"""The statistics of many estimates. A mean or an error bar that does not exist is NaN."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core import Array
from engine.numerics.tally import band_width

_HUGE = 1e300  # stands for an overflow, which counts as a very large error


class Errors(NamedTuple):
    mse: float
    stderr: float
    median: float  # of the squared error
    q25: float
    q75: float
    bias: float
    variance: float
    trials: int  # that gave a number
    failed: int  # that did not reach an optimum, whether or not they gave a number
    ruled_by_failures: bool = False  # then the mean depends on where they happened to stop

    @property
    def band(self) -> tuple[float, float]:
        reach = band_width(self.trials) * self.stderr
        return float(np.maximum(self.mse - reach, 0)), self.mse + reach


@np.errstate(all="ignore")
def errors_of(misses: Array, converged: Array, parameters: Sequence[int], tail: float) -> Errors:
    """misses: (trials, all parameters). A fit that stopped short still counts, with its last value."""
    misses = misses[:, list(parameters)]
    squares = (misses**2).sum(axis=1)
    known = ~np.isnan(squares)
    ruled = bool(squares[known & ~converged].sum() > squares[known & converged].sum())
    failed, misses, squares = int((~(converged & known)).sum()), misses[known], squares[known]
    if not squares.size:
        return Errors(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, 0, failed)
    count, (q25, median, q75) = len(squares), np.quantile(squares.clip(0, _HUGE), (0.25, 0.5, 0.75))
    return Errors(
        squares.mean() if tail > 2 else np.nan,
        squares.std() / (count - 1) ** 0.5 if tail > 4 and count > 1 else np.nan,
        median,
        q25,
        q75,
        misses.mean(axis=0).sum() if tail > 1 else np.nan,
        misses.var(axis=0).sum() if tail > 2 else np.nan,
        count,
        failed,
        ruled,
    )
