"""All that a run keeps of its trials."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.tally import Tally

_UNPREDICTED = 10  # A band allows for as many trials that the controls predict nothing of.


@dataclass(frozen=True)
class JointMoments:
    """How the errors at each point move with each other, and with the controls that follow them."""

    count: int
    mean: Array  # (points, series + controls)
    scatter: Array  # (points, series + controls, series + controls)

    @classmethod
    def empty(cls, points: int, size: int) -> Self:
        return cls(0, np.zeros((points, size)), np.zeros((points, size, size)))

    @classmethod
    def of(cls, tally: Tally) -> Self:
        """A tally knows how each series moves with the first. The other pairs are NaN."""
        scatter = np.full((*tally.mean.shape, tally.mean.shape[1]), np.nan)
        scatter[:, 0] = scatter[:, :, 0] = tally.co_scatter
        diagonal(scatter)[...] = tally.scatter
        return cls(tally.count, tally.mean, scatter)

    def add(self, values: Array) -> Self:
        """Take (points, series + controls, trials), as `Tally.add` does."""
        added, mean = values.shape[-1], values.mean(axis=-1)
        count, centred, shift = self.count + added, values - mean[..., None], mean - self.mean
        between = self.count * added / count * shift[:, :, None] * shift[:, None]
        return type(self)(
            count, self.mean + shift * (added / count), self.scatter + centred @ centred.mT + between
        )

    def controlled(self, where: Array) -> tuple[Array, Array]:
        """Give what to add to each mean (points, series), and the covariances of the means after that.

        The errors that `where` marks are regressed on the controls, whose true means are 0.
        """
        series, pairs = where.shape[1], self.count * max(self.count - 1, 1)
        scatter, controls = self.scatter[:, :series, :series], self.scatter[:, series:, series:]
        if not (controls.any() and where.any()):
            return np.zeros(where.shape), scatter / pairs
        sds = np.sqrt(np.where(diagonal(controls) > 0, diagonal(controls), 1))
        scale, shared = sds[:, :, None] * sds[:, None], self.scatter[:, series:, :series]
        slopes = np.linalg.pinv(controls / scale, 1e-6, hermitian=True) / scale @ shared * where[:, None]
        predicted = slopes.mT @ controls @ slopes
        left = scatter - slopes.mT @ shared - shared.mT @ slopes + predicted
        correction = -(self.mean[:, None, series:] @ slopes)[:, 0]
        return correction, (left + _UNPREDICTED / self.count * predicted) / pairs


class Block(NamedTuple):
    """The trials of one step, each as (points, series or controls, trials)."""

    errors: Array
    controls: Array
    map_errors: Array | None


@dataclass(frozen=True)
class LinearState:
    errors: Tally
    joint: JointMoments
    map: Tally | None  # on the finest grid so far
    end: int  # the step at which the run is expected to stop

    def add(self, block: Block) -> Self:
        cells = self.map
        if block.map_errors is not None:
            if cells is None or len(cells.mean) != len(block.map_errors):
                cells = Tally.empty(*block.map_errors.shape[:2])
            cells = cells.add(block.map_errors)
        joint = self.joint.add(np.concatenate([block.errors, block.controls], axis=1))
        return type(self)(self.errors.add(block.errors), joint, cells, self.end)
