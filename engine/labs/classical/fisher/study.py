"""Many trials of the MLE of a location, and of that MLE shrunk towards 0."""

from collections.abc import Sequence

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

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """Each smaller data set is the start of the largest."""
        x = self.samples(rng, trials, counts[-1])
        fits = []
        for n in counts:
            mle = self.peaks(x[:, :n])[:, None]
            built_in = [Fit.of(mle), Fit.of(self.settings.shrink_factor * mle)]
            fits.append(built_in + self.own_fits(rng, x[:, :n]))
        return fits

    def spoken_name(self, parameter: int) -> str:
        return "θ"
