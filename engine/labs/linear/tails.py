"""What the settings alone tell of each error's tail, which a run may be too short to see.

A mean error can come largely from rare trials in which a rule inverts a nearly singular matrix. A run that
has not yet met one shows a mean that is too low, with a band that is too narrow, and cannot tell. So each
known cause of such trials says here how many trials a band must wait for.

A *tail* is the ν of engine/numerics/linear_theory.py. The constants are rough on purpose:
tests/engine/test_linear_bands.py counts how often the resulting bands miss.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.estimators import Sizes
from estlab.engine.labs.linear.hermite import expand
from estlab.engine.labs.linear.plan import Point, Series, Workload
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.world import prior_of, shape_of
from estlab.engine.numerics.linear_theory import finite_moments, inverse_tail, trials_for_tail
from estlab.engine.numerics.shapes import Shape

# A tail that the trials have missed can only make an error larger. So to be sure that a rule has the lower
# error takes fewer trials than its band does: that number divided by this.
VERDICT_DISCOUNT = 5

# With n_t this close to the larger dimension, a short run understates the skewness by the factor below.
_FEW_SPARE_PAIRS = 20
_HIDDEN_SKEW = 2**0.5

# A sensor that leaves less power than this beside its straight line has too little error to hide a
# singular H.
_SLIGHT_BEND = 0.01
# With fewer pairs than this for each unknown, a line fitted to a bent sensor is as good as a random H.
_PAIRS_FOR_STEADY_FIT = 20
# An error in Ĥ is an inverse times noise, which is more skewed than the inverse alone.
_FITTED_MATRIX_FACTOR = 3

# These are for a sensor whose curve has a flat part.
_AGREEMENT = 0.85  # Two such sensors agree on one pair with at most about this chance.
_PARALLEL_ANGLE = 10  # Two rows of H within about this over n_t of parallel give the same readings.
_USUAL_SPREAD = 0.1  # An error's standard deviation is usually this share of its mean.
_NEGLIGIBLE_SHARE = 1e-3  # Rare trials that add a smaller share to the mean error are ignored.
_PROBE = np.linspace(-3.5, 3.5, 2800)  # A flat part of φ is sought among these inputs.


@dataclass(frozen=True)
class Tails:
    """What `ErrorTail` says of every error in a workload. Each array is (points, series)."""

    moments: Array
    trials_for_band: Array
    trials_for_ratio: Array
    hidden_skew: Array


@lru_cache(maxsize=8)
def tails_of(workload: Workload) -> Tails:
    """Give the tails of a workload's errors. They are cached, since every frame of a run needs them."""
    rows = []
    for point in workload.points:
        settings = point.applied(workload.settings)
        rows.append([ErrorTail(settings, series, point) for series in workload.series])
    return Tails(
        moments=np.array([[tail.moments() for tail in row] for row in rows]),
        trials_for_band=np.array([[tail.trials_for_band() for tail in row] for row in rows]),
        trials_for_ratio=np.array([[tail.trials_for_ratio() for tail in row] for row in rows]),
        hidden_skew=np.array([[tail.hidden_skew() for tail in row] for row in rows]),
    )


class ErrorTail:
    """The tail of one series at one point. The settings must stand at that point."""

    def __init__(self, settings: LinearSettings, series: Series, point: Point) -> None:
        self._settings = settings
        self._point = point
        self._estimator = series.estimator
        self._measure = series.measure
        self._is_learners_mse = series.measure == "mse" and series.estimator.learns

    def moments(self) -> int:
        """Give 0 if the error's mean is infinite, 1 if only its variance is, and else 2."""
        return finite_moments(self._unbounded_tail())

    def trials_for_band(self) -> float:
        """Give the fewest trials with which a 95% band can hold the mean: the most that any cause needs."""
        needs = [
            trials_for_tail(self._unbounded_tail()),
            self._trials_for_singular_samples(),
            self._trials_for_flat_sensors(),
        ]
        if not self._has_lasting_error():
            needs.append(self._trials_for_singular_matrices())
        return max(needs)

    def trials_for_ratio(self) -> float:
        """Give the fewest trials for a band on the ratio of this error to another.

        A ratio cancels what the two errors share. So a lasting error no longer hides a singular H.
        """
        return self._trials_for_singular_matrices()

    def hidden_skew(self) -> float:
        """Give the factor by which a run that has missed the tail may understate the error's skewness."""
        spare_pairs = abs(self._point.n_t - max(self._point.n_x, self._point.n_y))
        return _HIDDEN_SKEW if self._estimator.learns and spare_pairs < _FEW_SPARE_PAIRS else 1.0

    def _unbounded_tail(self) -> float:
        """Give the tail that comes from an inverse with nothing to limit it, as in least squares."""
        if self._measure not in ("mse", "high_snr"):
            return math.inf  # A training error or a claim is bounded, and an asymptote has no data.
        point = self._point
        sizes = Sizes(point.n_x, point.n_y, point.n_t, random_matrix=self._settings.matrix == "random")
        return self._estimator.tail(sizes)

    def _has_lasting_error(self) -> bool:
        """Tell whether every trial has an error that no SNR removes. Beside it, a singular H adds little."""
        if self._point.strength**2 * _bend(shape_of(self._settings)) > _SLIGHT_BEND:
            # A rule that takes the bend for a little noise still inverts H, and so magnifies the bend.
            return not self._estimator.believes_noise
        return min(self._point.n_x, self._directions_met()) < self._point.n_y

    def _directions_met(self) -> int:
        """Give the number of directions of y that the estimator knows of. n_t pairs span at most n_t − 1."""
        if self._estimator.learns and self._measure != "asymptote":
            return min(self._point.n_y, self._point.n_t - 1)
        return self._point.n_y

    def _trials_for_singular_matrices(self) -> float:
        """Give the trials needed because a random H now and then nearly hides a direction of y.

        The less noise there is, the more those trials count.
        """
        point = self._point
        fits_a_line = self._estimator.learns and self._estimator.believes_noise
        has_few_pairs = point.n_t < _PAIRS_FOR_STEADY_FIT * point.n_y
        fit_is_random = fits_a_line and has_few_pairs and not self._settings.linear
        if self._settings.matrix != "random" and not fit_is_random:
            return 0.0
        return trials_for_tail(inverse_tail(point.n_x, self._directions_met()), self._noise_floor())

    def _trials_for_singular_samples(self) -> float:
        """Give the trials needed because a few pairs now and then nearly miss a direction of x or of y.

        Only the noise then keeps a rule's error finite.
        """
        if not self._is_learners_mse:
            return 0.0
        point = self._point
        floor = self._noise_floor() / _row_power(self._settings)
        for_x = trials_for_tail(inverse_tail(point.n_x, point.n_t - 1), floor)
        for_y = trials_for_tail(inverse_tail(point.n_y, point.n_t - 1), floor)
        return max(for_x, _FITTED_MATRIX_FACTOR * for_y)

    def _noise_floor(self) -> float:
        """Give the least noise variance that the rule reckons with, times tr(C⁻¹).

        That compares the noise with the weakest directions of y. It limits how large an inverse can get.
        """
        point = self._point
        noise_sd = point.noise_sd_in_use
        if self._estimator.learns:
            noise_sd = min(noise_sd, point.noise_sd)
        # The correlations ρ^|i − j| have no eigenvalue below (1 − ρ)/(1 + ρ).
        noise = noise_sd**2 * (1 - point.noise_correlation) / (1 + point.noise_correlation)
        if self._estimator.misinformed:
            noise *= min(1, 10 ** (point.noise_mismatch_db / 10))
        return noise * _precision_trace(point)

    def _trials_for_flat_sensors(self) -> float:
        """Give the trials needed because two sensors may agree on every training pair where φ is flat.

        A rule then inverts pure noise. The chance of that is unknown, so the band waits until one such
        trial could not move the mean by more than its standard error. It does not wait where even a
        generous guess at the chance is negligible.
        """
        if not (self._is_learners_mse and _has_flat_part(shape_of(self._settings))):
            return 0.0
        point = self._point
        signal_power = _row_power(self._settings) * (point.signal_variance + point.signal_mean**2)
        # The noise tells the two sensors apart, and so does the straight part of g.
        distinct_power = point.noise_sd**2 + (1 - point.strength) ** 2 * signal_power
        spare_pairs = max(point.n_t - point.n_x, 1)
        # That error is this many times a usual one.
        jump = signal_power / (distinct_power * point.n_t * spare_pairs)
        jump *= max(
            1, point.noise_ratio**2
        )  # The rule magnifies the noise in use, which may be the stronger.
        chance = _AGREEMENT**spare_pairs
        if self._settings.matrix == "random":
            # Any two of its rows may be nearly parallel, if y has few entries.
            chance += point.n_x**2 * min(1, _PARALLEL_ANGLE / point.n_t) ** (point.n_y - 1)
        if jump * min(chance, 1) <= _NEGLIGIBLE_SHARE:
            return 0.0
        # Among n trials, that one moves the mean by jump/n, and the standard error is spread/√n.
        return (jump / _USUAL_SPREAD) ** 2


@lru_cache(maxsize=64)
def _precision_trace(point: Point) -> float:
    """Give tr(C⁻¹) of the true prior. Every series at a point asks for it, several times."""
    return float(np.trace(prior_of(point).precision))


@lru_cache(maxsize=8)
def _bend(shape: Shape | None) -> float:
    """Give the power that the best straight line leaves of φ(v), for a standard normal v."""
    if shape is None:
        return 0.0
    expansion = expand(shape, mean=np.zeros((1, 1)), root=np.ones((1, 1, 1)))
    return float(expansion.remainder_root.item() ** 2)


@lru_cache(maxsize=8)
def _has_flat_part(shape: Shape | None) -> bool:
    """Tell whether the sensor's curve gives the same output for two neighbouring probes."""
    if shape is None:
        return False
    return bool((np.diff(shape(_PROBE)) == 0).any())


def _row_power(settings: LinearSettings) -> float:
    """Give about the mean squared length of a row of H."""
    given = settings.given_matrix
    if given is not None:
        return float((given**2).sum() / len(given))
    return 1.0 if settings.matrix in ("identity", "blur") else settings.n_y
