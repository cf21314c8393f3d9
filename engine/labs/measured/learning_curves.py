"""The scores against the training size: which estimator leads at each, and where two change places."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.error_bars import Statistics
from estlab.engine.lab_common.estimators import Estimator, Sizes
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.numerics.linear_theory import finite_moments, inverse_tail
from estlab.engine.numerics.tally import Tally

FEWEST_TO_JUDGE = 10  # With fewer trials, no estimator is called clearly better than another.
PAIR = ("generative", "discriminative")  # "The pair" are the two rules whose crossover is sought.

# Fewer training rows are now and then nearly alike, and give an error so large and so rare that a run misses
# it. Their bands held the true mean as seldom as 6 times in 10. The benchmark `measured-bands` counts that.
FEWEST_ROWS_FOR_BAND = 10
_ROUNDING = 1e-6  # Scores that differ by a smaller share are equal.
_NOTCH = 1.57  # A median's 95% interval is ± this·IQR/√n, as in a notched box plot (McGill et al., 1978).
_TINY = 1e-300  # It stands for a score of 0 on a log axis.


class Crossover(NamedTuple):
    """The pair change places at about `n_t`. Their order is clear at the sizes `below` and `above` it."""

    n_t: float
    below: int
    above: int
    winner: str  # It leads at the larger size.


class Lead(NamedTuple):
    """One of the pair is clearly the better at the size in this row of the arrays."""

    row: int
    winner: str


class _ScoreIntervals(NamedTuple):
    """The estimators' scores at one size, with the ends of their 95% intervals."""

    middle: Array
    low: Array
    high: Array


class LearningCurves(Statistics):
    """Every array is (sizes, estimators). A heavy tail is judged as it would be for Gaussian rows."""

    def __init__(self, study: TableStudy, tally: Tally) -> None:
        self.sizes = study.rows.sizes
        self.keys = list(study.estimators)
        self.current = self.sizes.index(study.settings.current_size)
        n_x = len(study.picked.observations)
        n_y = len(study.picked.targets)
        moments = []
        for n_t in self.sizes:
            sizes = Sizes(n_x, n_y, n_t, random_matrix=False)
            moments.append([_finite_moments(estimator, sizes) for estimator in study.estimators.values()])
        super().__init__(tally, np.array(moments))

        has_enough_rows = np.array(self.sizes)[:, None] >= FEWEST_ROWS_FOR_BAND
        reach = np.where(has_enough_rows, self.reach, np.nan)
        means = self.mean, self.mean - reach, self.mean + reach
        # The first axis has the middle, the lower edge and the upper edge.
        self.bands = np.where(self.heavy, (self.median, self.q25, self.q75), means)
        self.middle = np.where(self.heavy, self.median, self.mean)

    @property
    def lacks_a_band(self) -> bool:
        """Whether some mean is drawn with no band."""
        _, low, _ = self.bands
        return bool(np.isnan(low).any())

    def tail_caveat(self, moments: int) -> str:
        return "a heavy tail: use the median"

    def _intervals(self, row: int, columns: list[int]) -> _ScoreIntervals:
        """Return the means of these estimators if they all have a band, and otherwise their medians."""
        if self.banded[row, columns].all():
            middle = self.mean[row, columns]
            reach = self.band_width * self.stderr[row, columns]
        else:
            middle = self.median[row, columns]
            reach = _NOTCH * (self.q75 - self.q25)[row, columns] / self.trials**0.5
        if self.trials < FEWEST_TO_JUDGE:
            reach = np.full(len(columns), np.inf)
        reach = reach + _ROUNDING / 2 * middle
        return _ScoreIntervals(middle, middle - reach, middle + reach)

    def leaders(self, keys: list[str]) -> list[str]:
        """Return the best of these estimators at the current size, then any that are not clearly worse."""
        scores = self._intervals(self.current, [self.keys.index(key) for key in keys])
        ranked = scores.middle.argsort(kind="stable")
        return [keys[place] for place in ranked if scores.low[place] <= scores.high[ranked[0]]]

    def score(self, key: str) -> float:
        """Return an estimator's score at the current size, as its curve shows it."""
        return float(self.middle[self.current, self.keys.index(key)])

    def last_score(self, key: str) -> float:
        """Return an estimator's score at the largest size."""
        return float(self.middle[-1, self.keys.index(key)])

    def is_median(self, key: str) -> bool:
        """Return whether that score is a median."""
        return bool(self.heavy[self.current, self.keys.index(key)])

    @property
    def has_pair(self) -> bool:
        return set(PAIR) <= set(self.keys)

    def leads(self) -> list[Lead]:
        """Return the sizes at which one of the pair is clearly the better."""
        if not self.has_pair:
            return []
        leads = []
        for row in range(len(self.sizes)):
            scores = self._intervals(row, [self.keys.index(key) for key in PAIR])
            better, worse = scores.middle.argsort()
            if scores.high[better] < scores.low[worse]:
                leads.append(Lead(row, PAIR[better]))
        return leads

    def crossovers(self) -> list[Crossover]:
        """Return where the pair change places. Between two sizes, curves are straight on log axes."""
        crossovers = []
        for before, after in pairwise(self.leads()):
            if before.winner != after.winner:
                below = self.sizes[before.row]
                above = self.sizes[after.row]
                gap_below = self._log_gap(before.row)
                share = gap_below / (gap_below + self._log_gap(after.row))
                crossovers.append(Crossover(below * (above / below) ** share, below, above, after.winner))
        return crossovers

    def _log_gap(self, row: int) -> float:
        """Return how far apart the pair's curves are at one size, on a log axis."""
        first, second = (max(self.middle[row, self.keys.index(key)], _TINY) for key in PAIR)
        return abs(math.log(first) - math.log(second))


def _finite_moments(estimator: Estimator, sizes: Sizes) -> int:
    """Return how many of the mean and the variance of the estimator's score are finite."""
    if not estimator.believes_noise:
        return finite_moments(estimator.tail(sizes))
    # σ² is fitted here. With so few rows it comes out as 0, and the rule inverts them as least squares does.
    if sizes.n_t <= sizes.n_y + 1:
        return finite_moments(inverse_tail(sizes.n_x, sizes.n_t - 1))
    return finite_moments(math.inf)
