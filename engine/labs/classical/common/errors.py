"""The statistics of one estimator's errors over many trials. A statistic that does not exist is NaN."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from estlab.engine.core import Array
from estlab.engine.lab_common.error_bars import Statistics
from estlab.engine.numerics.tally import Tally, band_width

# The squared error has a mean if the error's tail index is above the first, and a variance above the second.
INDEX_FOR_MSE = 2
INDEX_FOR_STDERR = 4
INDEX_FOR_BAND = 6  # Above it, the squared error also has a skewness.
OVERFLOW = 1e300  # A squared error that overflows counts as this.
_INTERVAL_TAIL = 0.025  # A 95% interval leaves this out on each side.
# These two were chosen by trial, as the mildest rule whose bands hold the true MSE at least 90% of the time.
# tests/benchmarks/bench_estimation.py measures that.
_FEWEST_FOR_BAND = 200
_ROOM_FOR_SKEWNESS = 6


class Errors(NamedTuple):
    trials: int  # Only the fits that gave a number count here.
    failed: int  # These fits did not reach an optimum, whether or not they gave a number.
    mse: float = np.nan
    stderr: float = np.nan
    low: float = np.nan  # The band from `low` to `high` is a 95% interval for the true MSE.
    high: float = np.nan
    median: float = np.nan  # The median and the quartiles are those of the squared error.
    q25: float = np.nan
    q75: float = np.nan
    bias: float = np.nan
    variance: float = np.nan
    heavy: bool = False  # Then the mean cannot be trusted, and the median is drawn in its place.
    caveat: str = ""


@np.errstate(all="ignore")
def errors_of(misses: Array, converged: Array, tail_index: float, possible_index: float = np.inf) -> Errors:
    """Give the statistics of θ̂ − θ, which is (trials, parameters), summed over the parameters.

    The misses have moments below the order `tail_index`. A fit that stopped short counts with its last value.
    Such fits can be wild, and a run has too few of them to say how wild, so one failure rules out the band.
    So does a `possible_index` of a heavy tail, because the runs that have missed such a tail look light.
    """
    squares = (misses**2).sum(axis=1)
    is_number = ~np.isnan(squares)
    failed = int((~(converged & is_number)).sum())
    if not is_number.any():
        return Errors(0, failed)
    misses = misses[is_number]
    converged = converged[is_number]
    squares = squares[is_number].clip(0, OVERFLOW)

    tally = Tally.of(squares[None, None])
    statistics = Statistics(tally, np.array([[_finite_moments(tail_index)]]))
    mse = statistics.mean.item()
    stderr = statistics.stderr.item()
    may_have_band = min(tail_index, possible_index) > INDEX_FOR_BAND and not failed
    low, high = _band(tally, stderr) if may_have_band else (np.nan, np.nan)
    heavy = bool(statistics.heavy.item())
    caveat = statistics.caveat(0, 0)
    if tail_index > INDEX_FOR_MSE and squares[~converged].sum() > squares[converged].sum():
        # Such a mean depends on where the fits happened to stop.
        heavy = True
        caveat = "failed fits give most of the mean: use the median"
    return Errors(
        trials=len(squares),
        failed=failed,
        mse=mse,
        stderr=stderr,
        low=low,
        high=high,
        median=statistics.median.item(),
        q25=statistics.q25.item(),
        q75=statistics.q75.item(),
        bias=misses.mean(axis=0).sum() if tail_index > 1 else np.nan,
        variance=misses.var(axis=0).sum() if np.isfinite(mse) else np.nan,
        heavy=heavy,
        caveat=caveat,
    )


def _band(tally: Tally, stderr: float) -> tuple[float, float]:
    """Give Student's interval for the mean of the squares, with its upper end raised. Too few give NaN.

    A run that has missed the rare large errors has a low mean and a small standard error together.
    So the upper half is stretched in proportion to the skewness of the mean, which is skewness/√trials.
    """
    if tally.count < _FEWEST_FOR_BAND or np.isnan(stderr):
        return np.nan, np.nan
    mse = tally.mean.item()
    half_band = band_width(tally.count) * stderr
    skewness_of_mean = max(tally.skewness().item(), 0) / tally.count**0.5
    return max(mse - half_band, 0), mse + half_band * (1 + _ROOM_FOR_SKEWNESS * skewness_of_mean)


def _finite_moments(tail_index: float) -> int:
    """Count how many of the squared error's mean and variance are finite."""
    if tail_index > INDEX_FOR_STDERR:
        return 2
    return 1 if tail_index > INDEX_FOR_MSE else 0


def as_a_share(errors: Errors) -> Errors:
    """Give the statistics of an error that is 0 or 1, with Clopper and Pearson's exact interval.

    Such an error has no tail that the trials could have missed, so it always has a mean and a band.
    """
    share = errors.bias
    trials = errors.trials
    ones = round(share * trials)
    zeros = trials - ones
    variance = share * (1 - share)
    return errors._replace(
        mse=share,
        stderr=(variance / (trials - 1)) ** 0.5 if trials > 1 else np.nan,
        low=betaincinv(ones, zeros + 1, _INTERVAL_TAIL) if ones else 0.0,
        high=betaincinv(ones + 1, zeros, 1 - _INTERVAL_TAIL) if zeros else 1.0,
        variance=variance,
        heavy=False,
        caveat="",
    )
