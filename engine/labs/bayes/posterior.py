"""The posterior of a scalar θ with a Gaussian mixture as its prior, from xᵢ = θ + scale·Zᵢ."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.labs.bayes.cells import Cells
from estlab.engine.labs.bayes.line_mixture import LineMixture
from estlab.engine.numerics.sources import Source

# The first cells end at these distances from a peak: in sds of a Gaussian, and in widths of the likelihood.
_AROUND_A_GAUSSIAN = np.array([-14, -8, -5, -3, -1.5, 0, 1.5, 3, 5, 8, 14])
_AROUND_THE_LIKELIHOOD = np.array([-64, -16, -4, -1, 1, 4, 16, 64])
_CLIMBING_STEPS = 10  # A cell's end need only be near the peak, since the cells are then halved.
# This many noise scales are added to a distance. In Laplace noise, 0 would have infinite weight.
_LEAST_DISTANCE = 0.01
# A summit is sought at nine points, and then again around the best of them, in a quarter of the range.
_ZOOM_POINTS = np.linspace(-1, 1, 9)
_ZOOM = 4
_ZOOMS = 7
_SAME_HEIGHT = 1e-6  # Two summits whose log densities differ by less are equally high.
_APART_SDS = 0.1  # Two summits that are nearer count as one.


class Posterior:
    """f(θ | x) for several data sets at once. Each result has one value for each data set.

    A peak can stand at each component of the prior and, with heavy tails, at each observation. So the θ axis
    is first cut at all of those, and `Cells` halves the pieces until the integrals settle.
    """

    def __init__(self, prior: LineMixture, noise: Source, scale: float, x: Array) -> None:
        """x is (data sets, n)."""
        self._prior = prior
        self._noise = noise
        self._scale = scale
        self._x = x
        self._all_sets = np.arange(len(x))
        self._closed_form: LineMixture | None = None
        if noise.name == "gaussian":
            self._closed_form = prior.given(x.mean(axis=1), scale**2 / x.shape[1])
        self.cells = Cells(self._log_joint, self._first_ends())
        self.mean = self.cells.mean
        self.variance = self.cells.variance

    def _first_ends(self) -> Array:
        """Give cell ends on and around every possible peak, as (data sets, ends)."""
        prior = self._prior
        x = self._x
        sets, n = x.shape
        if self._closed_form:
            ends = [self._closed_form.means[..., None] + self._closed_form.sds[:, None] * _AROUND_A_GAUSSIAN]
        else:
            median = np.median(x, axis=1, keepdims=True)
            reach = _AROUND_A_GAUSSIAN.max() * prior.sds.max()
            ends = [
                # There may be a peak near each component of the prior.
                self._climb(prior.means)[..., None] + prior.sds[:, None] * _AROUND_A_GAUSSIAN,
                # There may be others where the data pull: near their median, and at each observation.
                self._climb(median),
                x,
                median + self._scale / n**0.5 * _AROUND_THE_LIKELIHOOD,
                # The tails end well beyond the data.
                x.min(axis=1) - reach,
                x.max(axis=1) + reach,
            ]
        return np.hstack([part.reshape(sets, -1) for part in ends])

    def _log_joint(self, sets: Array, theta: Array) -> Array:
        """Give log f(x | θ)·p(θ), up to a constant. Column j of θ belongs to the data set sets[j]."""
        if self._closed_form:
            every = self._closed_form
            return LineMixture(every.log_weights[sets], every.means[sets], every.sds).log_density(theta)
        logs = self._prior.log_density(theta)
        for observation in self._x.T:
            raise_if_cancelled()
            logs += self._noise.log_density((observation[sets] - theta) / self._scale)
        return logs

    def _climb(self, start: Array) -> Array:
        """Give a point near a peak of each component times the likelihood, as (data sets, components).

        This is iteratively reweighted least squares. Each step takes a weighted mean of the component's mean
        and the observations, in which an observation counts less the farther off it is.
        """
        prior = self._prior
        x = self._x[:, None]
        peaks = np.broadcast_to(start, (len(x), len(prior.means)))
        for _ in range(_CLIMBING_STEPS):
            raise_if_cancelled()
            distances = np.abs(x - peaks[..., None]) / self._scale
            weights = self._noise.weight(distances + _LEAST_DISTANCE) / self._scale**2
            weighted_sum = prior.means / prior.sds**2 + (weights * x).sum(axis=-1)
            peaks = weighted_sum / (prior.sds**-2 + weights.sum(axis=-1))
        return peaks

    def density(self, theta: Array) -> Array:
        """Give f(θ | x). The last axis of θ runs over the data sets. A single set takes any number of θ."""
        return np.exp(self._log_joint(self._all_sets, theta) - self.cells.log_total)

    def quantile(self, share: float) -> Array:
        """Give the θ below which this share of the posterior lies."""
        return self.cells.quantile(share)

    @cached_property
    def _two_summits(self) -> Array:
        """Give the θ at the top of the two highest peaks, as (2, data sets). A lone peak may be both."""
        summits, reach = self.cells.highest_peaks(2)
        for _ in range(_ZOOMS):
            tried = summits + reach * _ZOOM_POINTS[:, None, None]
            highest = self._log_joint(self._all_sets, tried).argmax(axis=0)
            (summits,) = np.take_along_axis(tried, highest[None], axis=0)
            reach = reach / _ZOOM
        return summits

    def mode(self) -> Array:
        """Give the θ with the highest density.

        Two peaks can be too close in height for the cells to tell, so both are climbed.
        """
        summits = self._two_summits
        higher = self._log_joint(self._all_sets, summits).argmax(axis=0)
        return summits[higher, self._all_sets]

    def has_tied_modes(self) -> Array:
        """Tell for each data set whether two peaks are equally high, as in a symmetric problem."""
        summits = self._two_summits
        equally_high = np.ptp(self._log_joint(self._all_sets, summits), axis=0) < _SAME_HEIGHT
        return equally_high & (np.ptp(summits, axis=0) > _APART_SDS * np.sqrt(self.variance))

    def estimates(self) -> dict[str, Array]:
        """Give the three Bayes estimates: the posterior's mean, its median and its mode."""
        return {"mmse": self.mean, "mae": self.quantile(0.5), "map": self.mode()}

    def expected_costs(self, guess: Array, delta: float) -> Array:
        """Give G(U, X) under each cost, as (costs, data sets). A single set takes any number of U.

        With F the posterior's distribution function:

            squared   (U − mean)² + variance
            absolute  2·∫ F(θ) dθ − (U − mean), with the integral from −∞ to U
            0-1       1 − F(U + δ) + F(U − δ)
        """
        integrals = self.cells.integrals(guess + np.array([[-delta], [0], [delta]]))
        below_window, _, up_to_window_end = integrals.mass
        _, area_up_to_guess, _ = integrals.area
        offset = guess - self.mean
        squared = offset**2 + self.variance
        absolute = 2 * area_up_to_guess - offset
        zero_one = 1 - up_to_window_end + below_window
        return np.array([squared, absolute, zero_one]).clip(0)
