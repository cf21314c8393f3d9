"""Many trials of the MLE of a location, and of that MLE shrunk towards 0."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import LegendEntry
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.location import LocationStudy
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import EFFICIENT, SIMPLE, Fit
from estlab.engine.labs.classical.fisher.location import most_likely


class Fisher(LocationStudy):
    parameters = ("location",)

    def __init__(self, settings: CommonSettings) -> None:
        entries = (
            LegendEntry(
                "mle",
                "MLE",
                EFFICIENT,
                "It is the peak of the log-likelihood.",
                formula=formulas.location_mle(settings.source),
            ),
            LegendEntry(
                "shrunken",
                "Shrunken MLE",
                SIMPLE,
                "It is pulled towards 0, so it is biased.",
                formula=formulas.shrunken(settings.shrink_factor),
            ),
        )
        super().__init__(settings, entries)

    @property
    def information(self) -> float:
        """Give I, which is Fisher's information about the location in one sample."""
        return 1 / self.crlb.item()

    def peaks(self, x: Array) -> Array:
        """Give the MLE of each row of x."""
        return most_likely(self.source, self.settings.scale, x)

    @property
    def draws_means(self) -> bool:
        """Tell whether a trial needs only its samples' mean. The user's estimators need the samples."""
        return self.source.name == "gaussian" and not self.settings.code

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        if self.draws_means:
            # The MLE is the mean of n Gaussian samples, whose law is exactly N(location, scale²/n).
            z = rng.standard_normal((len(counts), trials))
            means = self.settings.location + self.settings.scale * z / np.sqrt(counts)[:, None]
            return [self._built_in_fits(at_n) for at_n in means]
        # Each smaller data set is the start of the largest.
        x = self.samples(rng, trials, counts[-1])
        return [self._built_in_fits(self.peaks(x[:, :n])) + self.own_fits(rng, x[:, :n]) for n in counts]

    def _built_in_fits(self, mle: Array) -> list[Fit]:
        """Give the MLE, which is (trials,), and its shrunken form."""
        return [Fit.of(factor * mle[:, None]) for factor in (1.0, self.settings.shrink_factor)]

    def spoken_name(self, parameter: int) -> str:
        return "θ"
