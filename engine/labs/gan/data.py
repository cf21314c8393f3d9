"""The real data and the latent law that the settings describe, and fixed samples for judging a run."""

from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import Span
from estlab.engine.labs.gan.mixtures import CENTRES, Mixture
from estlab.engine.labs.gan.sample_statistics import (
    mode_spread,
    sliced_distance,
    smoothed_density,
    sorted_slices,
)
from estlab.engine.labs.gan.settings import GanSettings
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.scale import Scale

JUDGED = 1000  # samples behind each measurement during a run
EXPORTED = 2500  # samples in the results. The spread takes these, since few samples make a mode look thin
_HELD, _SMOOTHED = 6000, 4000
_CELLS, _BLUR = {1: 200, 2: 80}, {1: 0.012, 2: 0.018}  # by dimensions; the blur is a share of the plot's side
_TRAINING_STREAM, _HELD_STREAM, _CLUSTER_STREAM = 2, 3, 4
_CLUSTERS, _CLUSTER_SD = 64, 0.1


class Data:
    """Samples are columns. The networks work in the data's units divided by `scale`."""

    def __init__(self, settings: GanSettings) -> None:
        self._settings = settings
        self.law = _law(settings)
        self.dimensions = len(self.law.centres)
        self.has_modes = settings.has_modes
        self.scale = 2.0 if settings.data == "grid25" else 1.0
        self._scaled = Mixture((self.law.centres / self.scale).astype(np.float32), self.law.sd / self.scale)
        self.training_set: Array | None = None
        if settings.finite_data:
            self.training_set = self.law.sample(
                stream(settings.seed, _TRAINING_STREAM), settings.training_size
            )
            self._scaled = Mixture((self.training_set / self.scale).astype(np.float32), 0.0)

        # The same points at every moment, so that a plot moves only when the networks do.
        rng = stream(settings.seed, _HELD_STREAM)
        self.held_real, self.held_latent = self.law.sample(rng, _HELD), self.latent(rng, _HELD)
        slices = [sorted_slices(part) for part in np.split(self.held_real, _HELD // JUDGED, axis=1)]
        self.real_slices = slices[0].astype(np.float32)
        self.floors = np.array([sliced_distance(*pair) for pair in combinations(slices, 2)])
        self.floor = float(self.floors.mean())

    @cached_property
    def box(self) -> tuple[Span, ...]:
        """Give the plots' range on each axis. It has equal sides, and holds the data and G's start."""
        centres, start = self.law.centres, self._settings.g_start
        low = np.minimum(centres.min(axis=1) - 3 * self.law.sd, start - 1)
        high = np.maximum(centres.max(axis=1) + 3 * self.law.sd, start + 1)
        half = 0.65 * (high - low).max()
        return tuple((float(middle - half), float(middle + half)) for middle in (low + high) / 2)

    @property
    def plane(self) -> tuple[Span, Span]:
        """Data on a line get a height from −1 to 1."""
        return self.box[0], self.box[1] if self.dimensions > 1 else (-1.0, 1.0)

    @property
    def side(self) -> float:
        return self.box[0][1] - self.box[0][0]

    @cached_property
    def grid(self) -> list[Array]:
        """Along each axis, the middles of the cells where the plots evaluate D and the densities."""
        cells = _CELLS[self.dimensions]
        return [low + (high - low) * (np.arange(cells) + 0.5) / cells for low, high in self.box]

    @property
    def known_real(self) -> Array:
        """The real samples to draw, which are the training set if there is one."""
        return self.held_real if self.training_set is None else self.training_set

    def estimated_density(self, samples: Array) -> Array:
        return smoothed_density(samples[:, :_SMOOTHED], self.grid, _BLUR[self.dimensions] * self.side)

    @cached_property
    def estimated_real_density(self) -> Array:
        """It is blurred like G's, so that a perfect G gives a flat optimal D."""
        return self.estimated_density(self.held_real)

    @cached_property
    def real_spread(self) -> float:
        """Give what a perfect G would score. It is below 1, and far below if the modes overlap."""
        return mode_spread(self.held_real[:, -EXPORTED:], self.law)

    def in_file_units(self, samples: Array) -> Array:
        given = self._settings.given_points
        return Scale(given.values()).undo(samples.T).T if given else samples

    def real_batch(self, rng: Generator, count: int) -> Array:
        """Draw real samples, in the networks' units."""
        return self._scaled.sample(rng, count)

    def latent(self, rng: Generator, count: int) -> Array:
        shape = self._settings.latent_size, count
        if self._settings.latent_law == "uniform":
            return 2 * rng.random(shape, np.float32) - 1
        if self._settings.latent_law == "clusters":
            return latent_clusters(self._settings.seed, shape[0]).sample(rng, count)
        return rng.standard_normal(shape, np.float32)


@lru_cache(maxsize=8)
def latent_clusters(seed: int, size: int) -> Mixture:
    """Make a law of z with gaps, in which G can pass from one mode to the next and leave no sample."""
    return Mixture(stream(seed, _CLUSTER_STREAM).standard_normal((size, _CLUSTERS), np.float32), _CLUSTER_SD)


def _law(settings: GanSettings) -> Mixture:
    if settings.data == "gaussian":
        return Mixture(np.array([[settings.data_mean]]), settings.data_sd)
    if given := settings.given_points:
        return Mixture(Scale(rows := given.values())(rows).T, settings.mode_sd)
    if settings.data in ("drawn", "file"):
        return Mixture(np.array(settings.points).T, settings.mode_sd)
    wide = settings.setting("data_sd").control.applies(settings)
    return Mixture(CENTRES[settings.data], settings.data_sd if wide else settings.mode_sd)
