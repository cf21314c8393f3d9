"""What the two scenarios share in which only a location is unknown."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import LegendEntry
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import Fit, Study
from estlab.engine.numerics.sources import Source


class LocationStudy(Study):
    """X = location + scale·Z, and the location is to be estimated."""

    histogram_choices = 1

    def __init__(self, settings: CommonSettings, built_in: Sequence[LegendEntry]) -> None:
        self.settings = settings
        self.truth = np.array([settings.location])
        self.source = Source(settings.source, settings.degrees)
        self._own = OwnEstimators(settings.code, {"parameters": self.parameters}, 1)
        self.legend = {entry.key: entry for entry in built_in} | self._own.legend
        self.estimators = list(self.legend)

    def samples(self, rng: Generator, trials: int, count: int) -> Array:
        """Draw X, as (trials, count)."""
        return self.settings.location + self.settings.scale * self.source.sample(rng, (trials, count))

    def own_fits(self, rng: Generator, x: Array) -> list[Fit]:
        """Give the fit of each of the user's estimators to x, which is (trials, n)."""
        return [Fit.of(theta) for theta in self._own.estimates(rng, ((samples, None) for samples in x))]

    def possible_tail_index(self, estimator: str) -> float:
        return self.source.degrees if estimator in self._own.legend else math.inf

    @property
    def crlb(self) -> Array:
        """The Cramér-Rao bound for one sample, scale² over the noise's Fisher information, as (1,)."""
        return np.array([self.settings.scale**2 / self.source.information])
