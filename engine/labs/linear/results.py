"""A tally as statistics that are safe to show: a mean or error bar that does not exist is NaN."""

import numpy as np

from engine.labs.linear.estimators import DISCRIMINATIVE, ORACLE, Sizes
from engine.labs.linear.plan import Plan, Point, Series
from engine.maths.linear_theory import finite_moments
from engine.maths.tally import Tally


class Results:
    """Every array is (points, series)."""

    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.plan, self.settings, self.trials = plan, plan.settings, tally.count
        self.moments = np.array([[self._moments(s, point) for s in plan.series] for point in plan.points])
        self.mean = np.where(self.moments >= 1, tally.mean, np.nan)
        self.stderr = np.where(self.moments == 2, tally.stderr(), np.nan)
        self.ratio_stderr = np.where(self.moments == 2, tally.ratio_stderr(), np.nan)
        self.band_width = tally.band_width()
        self.q25, self.median, self.q75 = tally.quartiles()
        self.skewed = tally.ruled_by_one_trial() & (self.moments == 2)

    def shown(self) -> list[tuple[int, Series]]:
        """The series that were asked for, each with its column."""
        first = 0 if ORACLE.key in self.settings.estimators else 1
        return list(enumerate(self.plan.series))[first:]

    @property
    def has_exact_curve(self) -> bool:
        settings = self.settings
        return settings.show_exact and settings.linear and DISCRIMINATIVE.key in settings.estimators

    def label(self, series: Series) -> str:
        if series.estimator is ORACLE:
            return "Oracle (MMSE)" if self.settings.linear else "Oracle (best linear)"
        return series.estimator.label

    def caveat(self, row: int, column: int) -> str:
        if self.moments[row, column] == 0:
            return "the mean is infinite: use the median"
        if self.moments[row, column] == 1:
            return "the variance is infinite, so there is no error bar: use the median"
        if self.trials == 1:
            return "one trial gives no error bar"
        return "one trial gives half the variance: stderr is rough" if self.skewed[row, column] else ""

    def _moments(self, series: Series, point: Point) -> int:
        """Training errors are bounded by the data's own spread; only a test error can blow up."""
        sizes = Sizes(point.n_x, self.settings.n_y, point.n_t, self.settings.matrix == "random")
        return finite_moments(series.estimator.tail(sizes)) if series.measure in ("mse", "high_snr") else 2
