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
_LOPSIDED = 1.25  # A mean this many times the upper quartile is the work of a few rare trials.
_FAR_TOO_FEW = 20  # Theory expects a lopsided mean where it asks for this many times the trials so far.
# A band that has only just appeared reaches further by this many times Student's. It was chosen by trial,
# so that such bands hold the true mean 90% of the time or more. The benchmark `linear-bands` measures that.
_EARLY_WIDENING = 2


class Statistics:
    """The mean, the error bar and the quartiles of each error. Every array is (points, series).

    A mean or an error bar that cannot be trusted is NaN. Each error is shown in one of three ways:
    - `banded`: as a mean with its band;
    - `rough`: as a mean that has no band yet;
    - `heavy`: as a median, since its tail is too heavy for a mean.
    """

    def __init__(self, tally: Tally, moments: Array, needed: Array | float = 0.0) -> None:
        """Judge each error from its trials, and from what theory knows of its tail.

        moments: 0 if the error's mean is infinite, 1 if only its variance is, and else 2.
        needed: the fewest trials for a band, where theory knows of a tail that the trials may have missed.
        """
        self.trials = tally.count
        self.moments = moments
        self.q25, self.median, self.q75 = tally.quartiles()
        has_variance = moments == 2

        self.needed = np.maximum(needed, trials_for_band(tally.skewness()))
        has_enough_trials = self.trials >= self.needed
        # An error of 0 in every trial so far may be a rule that only seldom errs.
        may_be_constant = (tally.mean > 0) & (self.trials > 1)
        self.banded = has_variance & np.where(tally.scatter > 0, has_enough_trials, may_be_constant)

        is_lopsided = tally.mean > _LOPSIDED * self.q75
        # A handful of trials is often lopsided by chance, so theory must then agree.
        is_credible = (self.trials >= FEWEST_FOR_BAND) | (needed > _FAR_TOO_FEW * self.trials)
        # Here the mean is finite, but it comes from trials so rare that the run has met too few of them.
        self.out_of_reach = has_variance & ~self.banded & is_lopsided & is_credible

        self.heavy = ~has_variance | self.out_of_reach
        self.rough = ~(self.banded | self.heavy)
        self.mean = np.where((moments == 0) | self.out_of_reach, np.nan, tally.mean)
        self.stderr = np.where(self.banded, tally.stderr(), np.nan)
        self.band_width = band_width(tally.count)

    @property
    def drawn_width(self) -> Array:
        """How far each 95% band reaches from its mean, in standard errors.

        The first runs to earn a band are those that have missed the large errors, and so look less skewed.
        Student's interval is too narrow for them. So a band starts wider, and narrows with more trials.
        """
        earliness = np.minimum(self.needed / max(self.trials, 1), 1)
        return self.band_width * (1 + _EARLY_WIDENING * earliness**2)

    @property
    def reach(self) -> Array:
        """How far each 95% band reaches from its mean. It is NaN where there is no band."""
        return self.drawn_width * self.stderr

    def cells(self, row: int, column: int) -> list[Cell]:
        """Give one error's cells of a table, in the order of COLUMNS."""
        statistics = (self.mean, self.stderr, self.median, self.q25, self.q75)
        numbers = [cell(statistic[row, column]) for statistic in statistics]
        return [*numbers, self.trials, self.caveat(row, column)]

    def caveat(self, row: int, column: int) -> str:
        """Give the table's note on one error, which says why a figure is missing."""
        if self.out_of_reach[row, column]:
            return "the mean comes from rare trials, and needs more of them: use the median"
        if self.heavy[row, column]:
            return self.tail_caveat(self.moments[row, column])
        if self.mean[row, column] == 0:
            return "every trial gave 0"
        if self.rough[row, column]:
            return "too few trials for an error bar: the mean is rough"
        return ""

    def tail_caveat(self, moments: int) -> str:
        """Give the note on an error with 0 or 1 finite moments."""
        if moments == 0:
            return "the mean is infinite: use the median"
        return "the variance is infinite, so there is no error bar: use the median"


def error_lines(
    name: str, key: str, style: Style, x: Array, heavy: Array, means: Array, medians: Array
) -> Iterator[Line]:
    """Yield one estimator's curve: means with their band, and hollow medians where the tail is `heavy`.

    x, heavy: (points,).
    means, medians: (3, points), for the middle, the lower edge and the upper edge.
    """
    if not heavy.all():
        yield Line(name, (key,), style, x, *np.where(heavy, np.nan, means))
    if not heavy.any():
        return
    if len(x) > 1:
        # A thin line leads the eye from the means to the medians and back.
        is_near_heavy = np.convolve(heavy, [1, 1, 1])[1:-1] > 0
        middles = np.where(heavy, medians[0], means[0])
        thin = replace(style, marker=None, weight=0.45)
        yield Line("", (key,), thin, x, np.where(is_near_heavy, middles, np.nan))
    hollow = replace(style, hollow=True, joined=False)
    yield Line(f"{name}, median", (key,), hollow, x[heavy], *medians[:, heavy])
