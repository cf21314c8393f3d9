"""All that a run keeps of its trials. The fields of its dataclasses are part of saved work."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.tally import Tally

_UNPREDICTED = 10  # To be safe, a band allows for this many trials of which the controls predict nothing.
_REDUNDANT = 1e-6  # A mix of the controls with less than this share of their scatter is left out.


@dataclass(frozen=True)
class JointMoments:
    """How the errors at each point move with each other, and with the control variates.

    Along their last axes, the arrays have the series first and the controls after them.
    """

    count: int
    mean: Array  # (points, series + controls)
    scatter: Array  # Σ (value − mean)·(value − mean)ᵀ: (points, series + controls, series + controls)

    @classmethod
    def empty(cls, points: int, size: int) -> Self:
        return cls(0, np.zeros((points, size)), np.zeros((points, size, size)))

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """Give what a tally knows, which is how each series moves with the first. The other pairs are NaN."""
        points, series = tally.mean.shape
        scatter = np.full((points, series, series), np.nan)
        scatter[:, 0, :] = tally.co_scatter
        scatter[:, :, 0] = tally.co_scatter
        diagonal(scatter)[...] = tally.scatter
        return cls(tally.count, tally.mean, scatter)

    def add(self, values: Array) -> Self:
        """Give the moments that also hold these values (points, series + controls, trials)."""
        # This is Chan's update, as in `Tally.add`.
        added = values.shape[-1]
        count = self.count + added
        added_mean = values.mean(axis=-1)
        centred = values - added_mean[..., None]
        shift = added_mean - self.mean
        between = self.count * added / count * shift[:, :, None] * shift[:, None]
        mean = self.mean + shift * (added / count)
        return type(self)(count, mean, self.scatter + centred @ centred.mT + between)

    def controlled(self, where: Array) -> tuple[Array, Array]:
        """Give what to add to each mean (points, series), and their covariances (points, series, series).

        This is the regression estimator with control variates. Each error that `where` marks is regressed
        on the controls. Their true means are 0, so their sample means predict how far its own is off.
        """
        series = where.shape[1]
        divisor = self.count * max(self.count - 1, 1)  # It turns a scatter into the covariance of a mean.
        of_errors = self.scatter[:, :series, :series]
        of_controls = self.scatter[:, series:, series:]
        if not (of_controls.any() and where.any()):
            return np.zeros(where.shape), of_errors / divisor

        shared = self.scatter[:, series:, :series]
        slopes = _scaled_inverse(of_controls) @ shared * where[:, None]  # (points, controls, series)
        predicted = slopes.mT @ of_controls @ slopes
        of_residuals = of_errors - slopes.mT @ shared - shared.mT @ slopes + predicted
        correction = -(self.mean[:, None, series:] @ slopes)[:, 0]
        return correction, (of_residuals + _UNPREDICTED / self.count * predicted) / divisor


def _scaled_inverse(scatter: Array) -> Array:
    """Give a pseudo-inverse of each scatter matrix. It inverts correlations, as the scales differ."""
    sds = np.sqrt(np.where(diagonal(scatter) > 0, diagonal(scatter), 1))
    scale = sds[:, :, None] * sds[:, None]
    return np.linalg.pinv(scatter / scale, _REDUNDANT, hermitian=True) / scale


class TrialBlock(NamedTuple):
    """What the trials of one step measured."""

    errors: Array  # (points, series, trials)
    claims: Array  # (points, linear rules, trials)
    controls: Array  # (points, controls, trials)
    map_errors: Array | None  # (cells, 2, the map's trials), if it had any in this step


@dataclass(frozen=True)
class ClaimTally:
    """The errors that the linear rules have claimed so far."""

    errors: Tally
    joint: JointMoments

    @classmethod
    def empty(cls, points: int, rules: int, controls: int) -> Self:
        return cls(Tally.empty(points, rules), JointMoments.empty(points, rules + controls))

    def add(self, block: TrialBlock) -> Self:
        """Give the tally after one more block of trials."""
        joint = self.joint.add(np.concatenate([block.claims, block.controls], axis=1))
        return type(self)(self.errors.add(block.claims), joint)


@dataclass(frozen=True)
class LinearState:
    errors: Tally  # These first two belong to the curves.
    joint: JointMoments
    map: Tally | None  # It is for the finest grid so far.
    end: int  # The run is expected to stop at this step.
    claims: ClaimTally | None = None  # A run that was saved before release 0.5 has none.

    def add(self, block: TrialBlock) -> Self:
        """Give the state after one more block of trials."""
        errors = self.errors.add(block.errors)
        joint = self.joint.add(np.concatenate([block.errors, block.controls], axis=1))
        claims = self.claims.add(block) if self.claims else None
        return type(self)(errors, joint, self._map_with(block.map_errors), self.end, claims)

    def _map_with(self, errors: Array | None) -> Tally | None:
        """Give the map's tally with these errors added. On a finer grid it starts again."""
        if errors is None:
            return self.map
        cells, rivals, _ = errors.shape
        if self.map is None or len(self.map.mean) != cells:
            return Tally.empty(cells, rivals).add(errors)
        return self.map.add(errors)
