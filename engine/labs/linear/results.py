"""A run's statistics so far, at each point of its plan."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.lab_common.error_bars import Statistics
from estlab.engine.lab_common.estimators import DISCRIMINATIVE
from estlab.engine.labs.linear.estimators import ORACLE
from estlab.engine.labs.linear.plan import Batch, Plan, Series
from estlab.engine.labs.linear.state import JointMoments, LinearState
from estlab.engine.labs.linear.tails import tails_of
from estlab.engine.numerics.least_squares import diagonal
from estlab.engine.numerics.tally import Tally, trials_for_band

DECIBELS = 10 / np.log(10)  # in a small relative change
LEVEL_DB = 0.001  # A smaller gap is a tie.
_FEWEST_FOR_CONTROLS = 100
_FEWEST_FOR_VERDICT = 5


class Gaps(NamedTuple):
    """By how many dB one estimator beats another, at each point."""

    db: Array
    reach: Array  # half of the 95% interval, or NaN where there is none yet
    by_median: Array  # where a mean is missing, so that medians are compared
    decided: Array  # where the sign of the gap between the means is sure

    def at(self, rows: Array | list[int] | int) -> "Gaps":
        return Gaps(*(array[rows] for array in self))


class Comparison(Statistics):
    """The estimators share each trial's draws, so a gap is far surer than two bands suggest."""

    def __init__(self, batch: Batch, tally: Tally, joint: JointMoments) -> None:
        moments, for_tail, self._for_ratio, hidden_skew = tails_of(batch)
        self._for_verdict = np.maximum(for_tail, self._for_ratio) / 5
        super().__init__(tally, moments, for_tail)
        self.needed = np.maximum(for_tail, trials_for_band(hidden_skew * tally.skewness()))
        too_early = self.banded & (tally.scatter > 0) & (self.trials < self.needed)
        self.banded, self.rough = self.banded & ~too_early, self.rough | too_early
        self.stderr[too_early] = np.nan
        # The controls bare the tail that the training set gives, so they wait longer than a band does.
        controlled = self.banded & (self.trials >= np.maximum(_FEWEST_FOR_CONTROLS, 2 * for_tail))
        correction, self._covariance = joint.controlled(controlled)
        self.mean += correction
        self.stderr = np.where(correction == 0, self.stderr, np.sqrt(diagonal(self._covariance).clip(0)))
        self._pairable = self.banded & (self.trials >= self._for_ratio)

    def relative_stderr(self, first: int, second: int) -> Array:
        """Give the standard error of the ratio of two means, as a share of that ratio."""
        with np.errstate(divide="ignore", invalid="ignore"):
            weights = np.array([1, -1]) / self.mean[:, [first, second]]
            covariance = self._covariance[:, [first, second]][:, :, [first, second]]
            return np.sqrt(np.einsum("pi,pij,pj->p", weights, covariance, weights).clip(0))

    def gaps(self, first: int, second: int) -> Gaps:
        """The gap is positive where the first series wins."""
        pair = [first, second]
        by_median = self.heavy[:, pair].any(axis=1)
        errors = np.where(by_median[:, None], self.median[:, pair], self.mean[:, pair])
        db = DECIBELS * np.diff(np.log(errors.clip(1e-300)))[:, 0]
        reach = DECIBELS * self.band_width * self.relative_stderr(first, second)
        has_band = self._pairable[:, pair].all(axis=1)
        # Before there is a band, a gap must be twice as clear. A tail that the trials have missed could
        # only make the loser worse, so it is the winner that must have had its share of them.
        needed = self._for_verdict.T[pair]
        tried = self.trials >= np.maximum(_FEWEST_FOR_VERDICT, np.where(db > 0, needed[0], needed[1]))
        is_clear = np.abs(db) > np.maximum(np.where(has_band, reach, 2 * reach), LEVEL_DB)
        decided = is_clear & (has_band | tried) & ~by_median
        return Gaps(db, np.where(has_band, reach, np.nan), by_median, decided)


class Results(Comparison):
    def __init__(self, plan: Plan, state: LinearState) -> None:
        self.plan, self.settings = plan, plan.settings
        super().__init__(plan, state.errors, state.joint)
        self.is_final = self.trials >= plan.trials_after(state.end)
        has_ratio_band = self._pairable & self.banded[:, :1]
        has_ratio_band[:, 0] = True  # the oracle's ratio is exactly 1
        self.drawn_as_median, self.drawn_rough = self.heavy, self.rough
        if self.settings.scale == "ratio":  # which is no surer than the oracle's MSE
            self.drawn_as_median = self.heavy | self.heavy[:, :1]
            self.drawn_rough = ~(has_ratio_band | self.drawn_as_median)

    def shown(self) -> list[tuple[int, Series]]:
        """List the series that were asked for, each with its column."""
        first = 0 if ORACLE.key in self.settings.estimators else 1
        return list(enumerate(self.plan.series))[first:]

    def columns(self) -> dict[str, int]:
        """Give the column of each shown estimator's MSE."""
        return {series.estimator.key: column for column, series in self.shown() if series.measure == "mse"}

    @property
    def has_exact_curve(self) -> bool:
        settings = self.settings
        return settings.show_exact and settings.linear and DISCRIMINATIVE.key in settings.estimators

    def label(self, series: Series) -> str:
        if series.estimator is ORACLE:
            return "Oracle (MMSE)" if self.settings.linear else "Oracle (best linear)"
        return series.estimator.label
