"""The real data of one run: batches to train on, and fixed samples to judge and draw it by."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.lab import Table
from estlab.engine.lab_common.points.mixtures import Mixture
from estlab.engine.lab_common.points.settings import PointSettings
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.scale import Scale

HELD = 6000  # A run holds this many real samples, and as many draws of the generator's noise.

# A lab's own random streams must have other numbers than these.
_TRAINING_SET_STREAM = 2
_HELD_STREAM = 3

_GRID_SCALE = 2.0  # This makes the grid of 25 as wide as the ring, for the networks.


class PointData:
    """The networks work in the data's units divided by `scale`. All else is in the data's units.

    The held samples are the same at every moment, so that a plot moves only when the networks do.
    """

    def __init__(self, settings: PointSettings, draw_noise: Callable[[Generator, int], Array]) -> None:
        """`draw_noise` returns so many columns of the noise that the lab's generator starts from."""
        self._settings = settings
        self.law = settings.law()
        self.dimensions = len(self.law.centres)
        self.has_modes = settings.has_modes
        self.scale = _GRID_SCALE if settings.data == "grid25" else 1.0

        self.training_set: Array | None = None
        source = self.law
        if settings.finite_data:
            rng = stream(settings.seed, _TRAINING_SET_STREAM)
            self.training_set = self.law.sample(rng, settings.training_size)
            source = Mixture(self.training_set, 0.0)
        self._scaled_source = Mixture(
            (source.centres / self.scale).astype(np.float32), source.sd / self.scale
        )

        rng = stream(settings.seed, _HELD_STREAM)
        self.held_real = self.law.sample(rng, HELD)
        self.held_noise = draw_noise(rng, HELD)

    @property
    def known_real(self) -> Array:
        """The real samples to draw, which are the training set if there is one."""
        return self.held_real if self.training_set is None else self.training_set

    def real_batch(self, rng: Generator, count: int) -> Array:
        """Return real samples to train on, in the networks' units and in single precision."""
        return self._scaled_source.sample(rng, count)

    def as_rows(self, samples: Array) -> Array:
        """Return the samples as (count, dimensions). Those of a file's data get its units back."""
        given = self._settings.given_points
        return samples.T if given is None else Scale(given.values()).undo(samples.T)

    def samples_table(self, samples: Array) -> Table:
        """Return the samples as rows of x1 and x2."""
        return Table(("x1", "x2")[: self.dimensions], self.as_rows(samples).tolist())
