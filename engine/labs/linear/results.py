"""A run's statistics so far, at each point of its plan."""

import numpy as np

from engine.labs.linear.estimators import ORACLE
from engine.labs.linear.plan import Plan, Series
from engine.labs.linear.tails import tails_of
from engine.numerics.tally import Tally
from engine.parts.error_bars import Statistics
from engine.parts.estimators import DISCRIMINATIVE


class Results(Statistics):
    def __init__(self, plan: Plan, tally: Tally) -> None:
        self.plan, self.settings = plan, plan.settings
        moments, needed, for_ratio = tails_of(plan)
        super().__init__(tally, moments, needed)
        has_ratio_band = self.banded & self.banded[:, :1] & (self.trials >= for_ratio)
        has_ratio_band[:, 0] = True  # the oracle's ratio is exactly 1
        self.ratio_stderr = np.where(has_ratio_band, tally.ratio_stderr(), np.nan)
        self.drawn_as_median, self.drawn_rough = self.heavy, self.rough
        if self.settings.scale == "ratio":  # which is no surer than the oracle's MSE
            self.drawn_as_median = self.heavy | self.heavy[:, :1]
            self.drawn_rough = ~(has_ratio_band | self.drawn_as_median)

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
