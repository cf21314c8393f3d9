"""What the settings alone tell of each error's tail, which a run may be too short to see."""

from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.estimators import Sizes
from estlab.engine.labs.linear.hermite import expand
from estlab.engine.labs.linear.plan import Batch, Point, Series
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import prior_of, shape_of
from estlab.engine.numerics.linear_theory import finite_moments, inverse_tail, trials_for_tail
from estlab.engine.numerics.shapes import Shape

_AGREEMENT = 0.85  # a generous chance that two flat sensors agree on one pair
_SLIGHT_BEND = 0.01  # A sensor that bends less leaves too little error to hide a singular H.
_FEW_SPARE_PAIRS = 20
_USUAL_SPREAD = 0.1  # of an error, as a share of its mean


@lru_cache(maxsize=8)
def tails_of(batch: Batch) -> tuple[Array, ...]:
    """Give the next four functions' values, each as (points, series). Every frame of a run needs them."""
    places = [(point.applied(batch.settings), point) for point in batch.points]
    return tuple(
        np.array([[of(settings, series, point) for series in batch.series] for settings, point in places])
        for of in (moments_of, trials_needed, trials_for_ratio, hidden_skew)
    )


def moments_of(settings: LinearSettings, series: Series, point: Point) -> int:
    """How many of the error's mean and variance are finite."""
    return finite_moments(_unbounded_tail(settings, series, point))


def trials_needed(settings: LinearSettings, series: Series, point: Point) -> float:
    """The fewest trials with which a 95% band can hold the mean."""
    return max(
        trials_for_tail(_unbounded_tail(settings, series, point)),
        0.0 if _has_floor(settings, series, point) else _for_singular_matrices(settings, series, point),
        _for_singular_samples(settings, series, point),
        _for_flat_sensors(settings, series, point),
    )


def trials_for_ratio(settings: LinearSettings, series: Series, point: Point) -> float:
    """A ratio to the oracle cancels what the two errors share, which may be all that covered a tail."""
    return _for_singular_matrices(settings, series, point)


def hidden_skew(settings: LinearSettings, series: Series, point: Point) -> float:
    """Few pairs give a power-law tail, and a run that has missed it looks less skewed by this factor."""
    has_few = series.estimator.learns and abs(point.n_t - max(point.n_x, point.n_y)) < _FEW_SPARE_PAIRS
    return 2**0.5 if has_few else 1.0


def _unbounded_tail(settings: LinearSettings, series: Series, point: Point) -> float:
    """Training errors are bounded by the data's own spread; only a test error can blow up."""
    sizes = Sizes(point.n_x, settings.n_y, point.n_t, settings.matrix == "random")
    return series.estimator.tail(sizes) if series.measure in ("mse", "high_snr") else np.inf


def _has_floor(settings: LinearSettings, series: Series, point: Point) -> bool:
    """Whether every trial has an error that no SNR removes, beside which a singular H counts for little."""
    if point.strength**2 * _bend(shape_of(settings)) > _SLIGHT_BEND:
        return not series.estimator.believes_noise
    return min(point.n_x, _directions(settings, series, point)) < settings.n_y


def _directions(settings: LinearSettings, series: Series, point: Point) -> int:
    """How many directions of y the estimator has met."""
    learns = series.estimator.learns and series.measure != "asymptote"
    return min(settings.n_y, point.n_t - 1) if learns else settings.n_y


def _for_singular_matrices(settings: LinearSettings, series: Series, point: Point) -> float:
    """A random H now and then nearly hides a direction of y. The less noise, the more those trials count."""
    # A line fitted to a few pairs from a bent sensor is as good as random, whatever H is.
    fits_a_line = series.estimator.learns and series.estimator.believes_noise
    if settings.matrix != "random" and not (
        fits_a_line and not settings.linear and point.n_t < 20 * point.n_y
    ):
        return 0.0
    tail = inverse_tail(point.n_x, _directions(settings, series, point))
    return trials_for_tail(tail, _noise_floor(series, point))


def _for_singular_samples(settings: LinearSettings, series: Series, point: Point) -> float:
    """A few pairs now and then nearly miss a direction. Only the noise then keeps a rule's error finite."""
    if series.measure != "mse" or not series.estimator.learns:
        return 0.0
    floor = _noise_floor(series, point) / _row_power(settings)
    of_x, of_y = (trials_for_tail(inverse_tail(n, point.n_t - 1), floor) for n in (point.n_x, point.n_y))
    return max(of_x, 3 * of_y)  # An error in Ĥ is that inverse times noise, which is more skewed still.


def _noise_floor(series: Series, point: Point) -> float:
    """Give the noise that a rule reckons with, beside the weakest directions of y."""
    noise = point.noise_sd**2 * (1 - point.noise_correlation) / (1 + point.noise_correlation)
    if series.estimator.misinformed:
        noise *= min(1, 10 ** (point.noise_mismatch_db / 10))
    return noise * float(np.trace(prior_of(point).precision))


@lru_cache(maxsize=8)
def _bend(shape: Shape | None) -> float:
    """Give the power that the best straight line leaves of φ, for an input of unit power."""
    if shape is None:
        return 0.0
    return float(expand(shape, np.zeros((1, 1)), np.ones((1, 1, 1))).remainder_root.item() ** 2)


def _for_flat_sensors(settings: LinearSettings, series: Series, point: Point) -> float:
    """Where φ is flat, two sensors may agree on every training pair. A rule then inverts pure noise.

    The chance of that is unknown, so the band waits until one such trial could not move the mean by
    more than its standard error. Where even a generous guess at the chance is negligible, it does not wait.
    """
    if series.measure != "mse" or not series.estimator.learns or not _has_flat_part(shape_of(settings)):
        return 0.0
    power = _row_power(settings) * (settings.signal_variance + settings.signal_mean**2)
    noise = point.noise_sd**2 + (1 - point.strength) ** 2 * power
    spare = max(point.n_t - point.n_x, 1)
    jump = power / (noise * point.n_t * spare)  # that trial's error, over a usual one
    chance = _AGREEMENT**spare
    if settings.matrix == "random":  # two of its rows may be nearly parallel, if y has few entries
        chance += point.n_x**2 * min(1, 10 / point.n_t) ** (settings.n_y - 1)
    return (jump / _USUAL_SPREAD) ** 2 if jump * min(chance, 1) > 1e-3 else 0.0


@lru_cache(maxsize=8)
def _has_flat_part(shape: Shape | None) -> bool:
    return shape is not None and bool((np.diff(shape(np.linspace(-3.5, 3.5, 2800))) == 0).any())


def _row_power(settings: LinearSettings) -> float:
    """About the mean squared length of a row of H."""
    if (given := settings.given_matrix) is not None:
        return float((given**2).sum() / len(given))
    return 1.0 if settings.matrix in ("identity", "blur") else settings.n_y
