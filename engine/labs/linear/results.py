"""A run's statistics so far, at each point of its plan."""

import numpy as np

from engine.labs.linear.estimators import DISCRIMINATIVE, ORACLE, Sizes
from engine.labs.linear.plan import Plan, Point, Series
from engine.labs.statistics import Statistics
from engine.maths.linear_theory import finite_moments
from engine.maths.tally import Tally


class Results(Statistics):
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.plan, self.settings = plan, plan.settings
        super().__init__(tally, np.array([[self._moments(s, p) for s in plan.series] for p in plan.points]))
        self.ratio_stderr = np.where(self.heavy, np.nan, tally.ratio_stderr())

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

    def _moments(self, series: Series, point: Point) -> int:
        """Training errors are bounded by the data's own spread; only a test error can blow up."""
        sizes = Sizes(point.n_x, self.settings.n_y, point.n_t, self.settings.matrix == "random")
        return finite_moments(series.estimator.tail(sizes)) if series.measure in ("mse", "high_snr") else 2
