"""How close generated samples are to the real data: their distance, and the number and shape of the modes."""

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.points.data import HELD, PointData
from estlab.engine.lab_common.points.mixtures import Mixture

JUDGED = 1000  # The first so many samples give the distance, the good share and the count of modes.
# The last so many are the result. They give the widths, as few samples make a mode look thin.
EXPORTED = 2500
MEASURES = ("iteration", "distance", "modes", "good", "spread")  # A run's log of quality has these columns.

GOOD_SDS = 3  # A sample is good if it lies within this many sds of a centre.
NO_MODE = -1  # A sample that is not good has this in place of a mode's number.
_COVERING_PART = 5  # A mode is covered if its good samples are at least a fifth of its fair share.

_SLICES = 16
_ANGLES = np.pi * (np.arange(_SLICES) + 0.5) / _SLICES
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)


def sorted_slices(samples: Array) -> Array:
    """Return the samples' sorted projections on 16 directions, (16, samples). On a line there is one."""
    projections = samples if len(samples) == 1 else _DIRECTIONS @ samples
    return np.sort(projections, axis=1)


def sliced_distance(slices: Array, others: Array) -> float:
    """Return the sliced Wasserstein-1 distance between two sets of equal size, from their `sorted_slices`.

    On a line, the cheapest way to move one set onto the other pairs their samples in sorted order.
    """
    return float(np.abs(slices - others).mean())


class Modes(NamedTuple):
    """Which modes some samples lie on. Modes are counted from 0, in the order of the centres."""

    of_sample: Array  # (samples,), each one's nearest mode, or NO_MODE if it is not good
    covered: list[int]

    @property
    def good(self) -> float:
        """The share of good samples."""
        return float((self.of_sample != NO_MODE).mean())


def find_modes(samples: Array, law: Mixture) -> Modes:
    """Return the mode of each sample, and the modes that are covered."""
    centres = law.centres.astype(samples.dtype)
    # ‖x − c‖² is least where x·c − ‖c‖²/2 is greatest.
    nearest = (samples.T @ centres - (centres**2).sum(axis=0) / 2).argmax(axis=1)
    squared_sds = ((samples - centres[:, nearest]) ** 2).sum(axis=0) / law.sd**2
    is_good = squared_sds < GOOD_SDS**2
    fair_share = len(is_good) / law.components
    covered = np.flatnonzero(np.bincount(nearest[is_good]) >= fair_share / _COVERING_PART)
    return Modes(np.where(is_good, nearest, NO_MODE), covered.tolist())


def covariance(blob: Array) -> Array | None:
    """Return the samples' covariance about their own mean, or None if they are too few to have a shape.

    As few points as there are dimensions always lie flat, whatever their law.
    """
    dimensions, count = blob.shape
    if count <= dimensions:
        return None
    blob = blob.astype(float)
    centred = blob - blob.mean(axis=1, keepdims=True)
    return centred @ centred.T / (count - 1)


class Widths(NamedTuple):
    """The sd of each covered mode's good samples along their narrowest axis, and the true sd.

    Each is measured about its own mean, so a thin blob beside the centre is still thin.
    """

    narrowest_sds: Mapping[int, float]  # The key is the mode's number.
    true_sd: float

    @property
    def spread(self) -> float:
        """The median of those sds over the true sd, or NaN if no mode could be measured."""
        if not self.narrowest_sds:
            return math.nan
        return float(np.median(list(self.narrowest_sds.values())) / self.true_sd)

    @property
    def thinnest_mode(self) -> int:
        """The mode with the least of those sds. There must be one."""
        return min(self.narrowest_sds, key=self.narrowest_sds.__getitem__)

    @property
    def thinnest(self) -> float:
        """That mode's sd over the true sd."""
        return self.narrowest_sds[self.thinnest_mode] / self.true_sd


def mode_widths(samples: Array, law: Mixture) -> Widths:
    """Return the width of each mode that the samples cover: the root of its covariance's least eigenvalue."""
    modes = find_modes(samples, law)
    covariances = {}
    for mode in modes.covered:
        shape = covariance(samples.compress(modes.of_sample == mode, axis=1))
        if shape is not None:
            covariances[mode] = shape
    if not covariances:
        return Widths({}, law.sd)
    least_variances = np.linalg.eigvalsh(list(covariances.values()))[:, 0]
    sds = np.sqrt(least_variances.clip(0))
    return Widths(dict(zip(covariances, sds.tolist(), strict=True)), law.sd)


class Quality(NamedTuple):
    """How good a generator is at one moment."""

    distance: float
    modes: Modes | None  # Some data have no modes to count.
    widths: Widths  # It is empty if no mode is covered.

    def row(self, iteration: int) -> tuple[float, ...]:
        """Return a row of MEASURES, with NaN for what does not exist."""
        if self.modes is None:
            return iteration, self.distance, math.nan, math.nan, math.nan
        return iteration, self.distance, len(self.modes.covered), self.modes.good, self.widths.spread


class Judge:
    """Measures a generator, and gives what real samples score on the same measures."""

    def __init__(self, data: PointData) -> None:
        self.data = data
        real_sets = np.split(data.held_real, HELD // JUDGED, axis=1)
        slices = [sorted_slices(real_set) for real_set in real_sets]
        self._real_slices = slices[0].astype(np.float32)
        # Even a perfect generator is at some distance, since the samples are finite.
        self.floors = np.array([sliced_distance(*pair) for pair in combinations(slices, 2)])
        self.floor = float(self.floors.mean())

    @cached_property
    def real_good(self) -> float:
        """The good share of real samples. It is about 98.9%, and more if the modes overlap."""
        return find_modes(self.data.held_real, self.data.law).good

    @cached_property
    def real_widths(self) -> Widths:
        """The widths of real samples. They are below the true sd, and far below if the modes overlap."""
        return mode_widths(self.data.held_real[:, -EXPORTED:], self.data.law)

    def result(self, generate: Callable[[Array], Array]) -> Array:
        """Return the samples that a run exports, and whose widths are measured."""
        return generate(self.data.held_noise[:, -EXPORTED:])

    def glance(self, samples: Array) -> Quality:
        """Return the measures of JUDGED samples. They have no widths, which take more samples."""
        law = self.data.law
        distance = sliced_distance(sorted_slices(samples), self._real_slices)
        modes = find_modes(samples, law) if self.data.has_modes else None
        return Quality(distance, modes, Widths({}, law.sd))

    @np.errstate(all="ignore")  # The samples of a run that is diverging may overflow.
    def quality(self, generate: Callable[[Array], Array]) -> Quality:
        """Return the measures of `generate`, which turns noise into samples in the data's units."""
        quality = self.glance(generate(self.data.held_noise[:, :JUDGED]))
        if quality.modes is None or not quality.modes.covered:
            return quality
        return quality._replace(widths=mode_widths(self.result(generate), self.data.law))
