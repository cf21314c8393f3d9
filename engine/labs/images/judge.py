"""The two measures of a generator of pictures: its coverage, and its distance to the training set."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import large_cache
from estlab.engine.lab_common.picture_sets import PictureSet, picture_set
from estlab.engine.numerics.neighbours import coverage, nearest, squared_reach
from estlab.engine.numerics.picture_space import CODE_SIZE
from estlab.engine.numerics.sampling import stream

_COVERAGE_SAMPLES = 1000
_DISTANCE_SAMPLES = 100
_JUDGE_STREAM = 2
_COPYING = 0.5  # A sample is a copy if it is this much nearer to the training set than a new real picture.


class Measures(NamedTuple):
    """One row of a run's log of quality. The fields name the columns of its table."""

    iteration: float
    coverage: float
    nearest: float

    def dated(self, sentence: str, now: int) -> str:
        """Return a sentence about these measures, with their iteration if that is not the one on screen."""
        if self.iteration == now:
            return sentence
        return f"{sentence} (Measured at iteration {self.iteration:,.0f}.)"


class PictureJudge:
    """Pictures are rows of principal components in pixel units, so distances are those between pictures."""

    def __init__(self, pictures: PictureSet, training_size: int, latent_size: int, seed: int) -> None:
        space = pictures.space
        self.units = space.units  # The networks' outputs are multiplied by these.
        training = pictures.codes * space.units
        self.seen = training[:training_size]  # The networks are trained on these alone.

        # Coverage is measured on the last pictures of the set. The first ones stand in for a perfect G.
        count = min(_COVERAGE_SAMPLES, len(training) // 2)
        self._real = training[-count:]
        self._reach = squared_reach(self._real)
        self.real_coverage = self.coverage(training[:count])

        rng = stream(seed, _JUDGE_STREAM)
        self.latent = rng.standard_normal(
            (_COVERAGE_SAMPLES, latent_size), np.float32
        ).T  # Each z is a column.
        sds = np.sqrt(space.variances[:CODE_SIZE])
        self.gaussian_coverage = self.coverage(rng.standard_normal((count, CODE_SIZE), np.float32) * sds)
        self.held_out_distance = self.distance(space.codes(pictures.held_out) * space.units)
        self.copy_distance = _COPYING * self.held_out_distance

    def coverage(self, samples: Array) -> float:
        """Return the share of real pictures that have one of as many samples close by."""
        return coverage(self._real, self._reach, samples[: len(self._real)])

    def distance(self, samples: Array) -> float:
        """Return the median distance from the first samples to the nearest picture that the networks saw."""
        return float(np.median(nearest(samples[:_DISTANCE_SAMPLES], self.seen).distances))


@large_cache(4)
def judge_of(dataset: str, training_size: int, latent_size: int, seed: int) -> PictureJudge:
    """Return the judge of these settings. Runs that differ only in their training share one."""
    return PictureJudge(picture_set(dataset), training_size, latent_size, seed)
