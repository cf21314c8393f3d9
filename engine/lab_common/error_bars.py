"""What the Monte Carlo labs share: errors as statistics that are safe to show, and as curves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Line, Style
from estlab.engine.core.lab import Cell, cell
from estlab.engine.numerics.tally import FEWEST_FOR_BAND, Tally, band_width, trials_for_band

COLUMNS = ("mse", "stderr", "median", "q25", "q75", "trials", "note")
NO_BAND = "A point with no band has too few trials for one."
_LOPSIDED = 1.25  # a mean this many times the upper quartile is the work of a few rare trials


class Statistics:
    """Every array is (points, series). A mean or an error bar that cannot be trusted is NaN.

    An error is shown in one of three ways: as a mean with its band (`banded`), as a mean that has no band
    yet (`rough`), or as a median (`heavy`).
    """

    def __init__(self, tally: Tally, moments: Array, needed: Array | float = 0.0) -> None:
        """moments: how many of each error's mean and variance are finite.

        needed: the fewest trials for a band, where theory knows of a tail that the trials may have missed.
        """
        self.trials, self.moments = tally.count, moments
        self.q25, self.median, self.q75 = tally.quartiles()
        enough = self.trials >= np.maximum(needed, trials_for_band(tally.skewness()))
        # An error of 0 in every trial so far may be a rule that only seldom errs.
        constant = (tally.mean > 0) & (self.trials > 1)
        self.banded = (moments == 2) & np.where(tally.scatter > 0, enough, constant)
        # A handful of trials is often lopsided by chance, so theory must then agree.
        credible = (self.trials >= FEWEST_FOR_BAND) | (needed > 20 * self.trials)
        self.out_of_reach = (moments == 2) & ~self.banded & credible & (tally.mean > _LOPSIDED * self.q75)
        self.heavy = (moments < 2) | self.out_of_reach
        self.rough = ~(self.banded | self.heavy)
        self.mean = np.where((moments == 0) | self.out_of_reach, np.nan, tally.mean)
        self.stderr = np.where(self.banded, tally.stderr(), np.nan)
        self.band_width = band_width(tally.count)

    def cells(self, row: int, column: int) -> list[Cell]:
        """Under COLUMNS."""
        arrays = self.mean, self.stderr, self.median, self.q25, self.q75
        return [*(cell(array[row, column]) for array in arrays), self.trials, self.caveat(row, column)]

    def caveat(self, row: int, column: int) -> str:
        if self.out_of_reach[row, column]:
            return "the mean comes from rare trials, and needs more of them: use the median"
        if self.heavy[row, column]:
            return self.tail_caveat(self.moments[row, column])
        if self.mean[row, column] == 0:
            return "every trial gave 0"
        return "too few trials for an error bar: the mean is rough" if self.rough[row, column] else ""

    def tail_caveat(self, moments: int) -> str:
        missing = "variance is infinite, so there is no error bar" if moments else "mean is infinite"
        return f"the {missing}: use the median"


def error_lines(
    name: str, key: str, style: Style, x: Array, heavy: Array, means: Array, medians: Array
) -> Iterator[Line]:
    """Means with their band, and hollow medians with their quartiles where the tail is heavy.

    means, medians: three rows, for the middle, the lower edge and the upper edge.
    """
    if not heavy.all():
        yield Line(name, (key,), style, x, *np.where(heavy, np.nan, means))
    if heavy.any():
        if len(x) > 1:
            # A thin line leads the eye from the means to the medians and back.
            near = np.convolve(heavy, [1, 1, 1])[1:-1] > 0
            guide = np.where(heavy, medians[0], np.where(near, means[0], np.nan))
            yield Line("", (key,), replace(style, marker=None, weight=0.45), x, guide)
        hollow = replace(style, hollow=True, joined=False)
        yield Line(f"{name}, median", (key,), hollow, x[heavy], *medians[:, heavy])
