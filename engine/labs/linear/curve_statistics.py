"""The statistics of a run's error curves, and which of the curves are shown, and how."""

from estlab.engine.core.caches import cached_property
from estlab.engine.lab_common.estimators import DISCRIMINATIVE, Estimator
from estlab.engine.labs.linear.comparison import Comparison
from estlab.engine.labs.linear.estimators import ORACLE
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Plan, Series
from estlab.engine.labs.linear.state import LinearState


class CurveStatistics(Comparison):
    """All that the panels, the sentences and the tables read of a run's curves so far."""

    def __init__(self, plan: Plan, state: LinearState) -> None:
        super().__init__(plan, state.errors, state.joint)
        self.plan = plan
        self.settings = plan.settings
        self._claim_tally = state.claims
        self.is_final = self.trials >= plan.trials_after(state.end)
        if self.settings.scale == "ratio":
            # A ratio to the oracle's MSE is no surer than that MSE.
            has_band = self.pairable & self.banded[:, [ORACLE_COLUMN]]
            has_band[:, ORACLE_COLUMN] = True  # The oracle's own ratio is exactly 1.
            self.drawn_as_median = self.heavy | self.heavy[:, [ORACLE_COLUMN]]
            self.drawn_rough = ~(has_band | self.drawn_as_median)
        else:
            self.drawn_as_median = self.heavy
            self.drawn_rough = self.rough

    @cached_property
    def claims(self) -> Comparison | None:
        """The statistics of the errors that the rules claim, unless the run was saved without them."""
        tally = self._claim_tally
        return Comparison(self.plan.claims, tally.errors, tally.joint) if tally else None

    def claim_column(self, column: int) -> int | None:
        """Give the column of `claims` that belongs to a column of errors. Only a linear rule has one."""
        claimants = [series.estimator for series in self.plan.claims.series]
        estimator = self.estimator(column)
        return claimants.index(estimator) if estimator in claimants else None

    def shown(self) -> list[tuple[int, Series]]:
        """List the series that were asked for, each with its column."""
        numbered = list(enumerate(self.plan.series))
        if ORACLE.key not in self.settings.estimators:
            del numbered[ORACLE_COLUMN]
        return numbered

    def columns(self) -> dict[str, int]:
        """Give the column of each shown estimator's MSE, by the estimator's key."""
        return {series.estimator.key: column for column, series in self.shown() if series.measure == "mse"}

    def estimator(self, column: int) -> Estimator:
        return self.plan.series[column].estimator

    @property
    def has_exact_curve(self) -> bool:
        """Whether the discriminative rule's closed form is asked for, and holds."""
        settings = self.settings
        return settings.show_exact and settings.linear and DISCRIMINATIVE.key in settings.estimators

    def legend_label(self, series: Series) -> str:
        """Give a series' name in the legend. The oracle's says how good it is."""
        if series.estimator is not ORACLE:
            return series.estimator.label
        return "Oracle (MMSE)" if self.settings.linear else "Oracle (best linear)"
