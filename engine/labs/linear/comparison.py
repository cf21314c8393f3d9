"""The errors so far at each point of a workload, and how sure the gaps between them are."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.error_bars import Statistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Workload
from estlab.engine.labs.linear.state import JointMoments
from estlab.engine.labs.linear.tails import VERDICT_DISCOUNT, tails_of
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.tally import Tally, trials_for_band

DECIBELS = 10 / np.log(10)  # A ratio r is DECIBELS·ln(r) dB.
LEVEL_DB = 0.001  # A smaller gap is a tie.
TINY = 1e-300  # It stands in for an error of 0, which has no logarithm.

_FEWEST_FOR_CONTROLS = 100
_FEWEST_FOR_VERDICT = 5
_FEWEST_FOR_MEDIANS = 20  # Fewer trials say too little of the quartiles, which give a median's error.
# For normal values, the median of n has the standard error 1.25·sd/√n, and the quartiles lie 1.35 sds apart.
_MEDIAN_STDERR = 1.25 / 1.35


class Gaps(NamedTuple):
    """By how many dB the first of two errors lies below the second. Each array has one value a point."""

    db: Array
    reach: Array  # The gap's 95% interval reaches this far each way. It is NaN where there is none yet.
    margin: Array  # A smaller gap may be chance.
    by_median: Array  # Medians are compared where a mean is missing.
    decided: Array  # Here the sign of the gap between the means is sure.

    def at(self, rows: Array | list[int] | int) -> "Gaps":
        """Give the gaps at some of the points."""
        return Gaps(*(array[rows] for array in self))

    @property
    def sure(self) -> Array:
        """Where the sign of the gap is sure, whether it compares means or medians."""
        exceeds_chance = np.abs(self.db) > np.maximum(self.margin, LEVEL_DB)
        return self.decided | (self.by_median & exceeds_chance)

    @property
    def first_wins(self) -> Array:
        return self.sure & (self.db > 0)

    @property
    def second_wins(self) -> Array:
        return self.sure & (self.db < 0)


class Comparison(Statistics):
    """Statistics that also know how the errors at a point move together. Every array is (points, series).

    The estimators share each trial's draws, so a gap is far surer than their two bands suggest.
    """

    def __init__(self, workload: Workload, tally: Tally, joint: JointMoments) -> None:
        tails = tails_of(workload)
        super().__init__(tally, tails.moments, tails.trials_for_band)
        self._series = workload.series
        self._gaps: dict[tuple[int, int], Gaps] = {}

        # A band also waits for the skewness that the trials so far may have hidden.
        for_skewness = trials_for_band(tails.hidden_skew * tally.skewness())
        self.needed = np.maximum(tails.trials_for_band, for_skewness)
        is_too_early = self.banded & (tally.scatter > 0) & (self.trials < self.needed)
        self.banded = self.banded & ~is_too_early
        self.rough = self.rough | is_too_early
        self.stderr[is_too_early] = np.nan

        # Control variates take out the scatter that H causes. What is left is more skewed, so they wait
        # longer than a band does.
        for_controls = np.maximum(_FEWEST_FOR_CONTROLS, 2 * tails.trials_for_band)
        correction, self._covariance = joint.controlled(self.banded & (self.trials >= for_controls))
        self.mean += correction
        controlled_stderr = np.sqrt(diagonal(self._covariance).clip(0))
        self.stderr = np.where(correction == 0, self.stderr, controlled_stderr)

        # This is where a ratio of this error to another can have a band.
        self.pairable = self.banded & (self.trials >= tails.trials_for_ratio)
        # This is where the error has had enough trials to be called the lower one, even with no such band.
        for_verdict = np.maximum(tails.trials_for_band, tails.trials_for_ratio) / VERDICT_DISCOUNT
        self._may_win = self.trials >= np.maximum(_FEWEST_FOR_VERDICT, for_verdict)

    def caveat(self, row: int, column: int) -> str:
        if self.moments[row, column] < 2 and self._series[column].estimator.tail_is_guessed:
            return "least squares has a heavy tail here, and so may this rule: use the median"
        return super().caveat(row, column)

    def relative_stderr(self, first: int, second: int) -> Array:
        """Give the standard error of the ratio of two columns' means, as a share of that ratio: (points,).

        This is the delta method, for the logarithm of the ratio.
        """
        pair = [first, second]
        covariance = self._covariance[:, pair][:, :, pair]
        with np.errstate(divide="ignore", invalid="ignore"):
            slopes = np.array([1, -1]) / self.mean[:, pair]
            return np.sqrt(np.einsum("pi,pij,pj->p", slopes, covariance, slopes).clip(0))

    def gaps(self, first: int, second: int) -> Gaps:
        """Give the gap between two columns at each point. It is positive where the first wins."""
        if (first, second) not in self._gaps:
            self._gaps[first, second] = self._paired_gaps(first, second)
        return self._gaps[first, second]

    def _paired_gaps(self, first: int, second: int) -> Gaps:
        """Work out the gap in dB between two columns at each point, and whether the trials decide it."""
        pair = [first, second]
        by_median = self.heavy[:, pair].any(axis=1)
        errors = np.where(by_median[:, None], self.median[:, pair], self.mean[:, pair])
        db = DECIBELS * np.diff(np.log(errors.clip(TINY)))[:, 0]

        reach = DECIBELS * self.band_width * self.relative_stderr(first, second)
        has_band = self.pairable[:, pair].all(axis=1)
        margin = self._margin(reach, has_band)
        is_clear = np.abs(db) > np.maximum(margin, LEVEL_DB)
        winner_may_win = np.where(db > 0, self._may_win[:, first], self._may_win[:, second])
        decided = (is_clear & (has_band | winner_may_win)) | self._bands_are_apart(first, second, db)
        return Gaps(
            db=db,
            reach=np.where(has_band, reach, np.nan),
            margin=np.where(by_median, self._median_margin(first, second), margin),
            by_median=by_median,
            decided=decided & ~by_median,
        )

    def gaps_to_point(self, column: int, row: int, other_column: int) -> Gaps:
        """Give the gap from a column's mean at each point to another column's mean at one point, `row`.

        It holds only at points that differ from that one in n_t alone. The oracle's error is the same at all
        of those, so the gap is the difference of two gaps to the oracle, and their errors add up.
        """
        db = DECIBELS * np.log(self.mean[row, other_column] / self.mean[:, column].clip(TINY))
        stderr = np.hypot(
            self.relative_stderr(ORACLE_COLUMN, column),
            self.relative_stderr(ORACLE_COLUMN, other_column)[row],
        )
        reach = DECIBELS * self.band_width * stderr
        has_band = self.banded[:, column] & self.banded[row, other_column]
        margin = self._margin(reach, has_band)
        by_median = self.heavy[:, column] | self.heavy[row, other_column]
        winner_may_win = np.where(db > 0, self._may_win[:, column], self._may_win[row, other_column])
        is_clear = np.abs(db) > np.maximum(margin, LEVEL_DB)
        return Gaps(
            db=np.where(by_median, np.nan, db),
            reach=np.where(has_band, reach, np.nan),
            margin=margin,
            by_median=by_median,
            decided=is_clear & (has_band | winner_may_win) & ~by_median,
        )

    def _margin(self, reach: Array, has_band: Array) -> Array:
        """Give the dB that a gap between means must exceed. With no band yet, it must be twice as clear."""
        without_band = 2 * reach if self.trials >= _FEWEST_FOR_VERDICT else np.inf
        return np.where(has_band, reach, without_band)

    def _bands_are_apart(self, first: int, second: int, db: Array) -> Array:
        """Tell where both means have bands, and these do not overlap. That alone decides a gap."""
        pair = [first, second]
        distance = np.abs(self.mean[:, first] - self.mean[:, second])
        both_reaches = self.band_width * self.stderr[:, pair].sum(axis=1)
        return (distance > both_reaches) & (np.abs(db) > LEVEL_DB)

    def _median_margin(self, first: int, second: int) -> Array:
        """Give the dB that a gap between medians must exceed, as if the two did not share their draws."""
        if self.trials < _FEWEST_FOR_MEDIANS:
            return np.full(len(self.median), np.inf)
        pair = [first, second]
        spreads = np.log(self.q75[:, pair].clip(TINY)) - np.log(self.q25[:, pair].clip(TINY))
        stderr = _MEDIAN_STDERR * np.linalg.norm(spreads, axis=1) / self.trials**0.5
        return DECIBELS * self.band_width * stderr
