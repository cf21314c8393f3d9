"""Every estimator's risk under every cost, as numbers and as tables."""

from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Table, cell
from estlab.engine.labs.bayes.costs import COSTS, OWN_COST, ZERO_ONE
from estlab.engine.labs.bayes.risk_nodes import LEAST_CHANCE
from estlab.engine.labs.bayes.training import BayesState, Trainer
from estlab.engine.numerics.tally import Tally, mean_and_stderr

ACCURACY = 1e-3  # A quadrature gives a risk to about this share of it.
_CLEAR = 3  # A simulated gap must be this many of its standard errors to count.
_ZERO_ONE_DECIMALS = 9  # A 0-1 risk is 1 less a chance, so its later decimals are rounding.


@dataclass(frozen=True)
class Risks:
    """Each dictionary goes by the estimator's key."""

    means: dict[str, Array]  # (costs,)
    errors: dict[str, Array]  # (costs,): the standard errors, for the risks that are simulated
    repeats: dict[str, Array]  # (costs, repeats), for all but the user's estimators
    # Several observations have a part that is drawn at random. Learned rules may depend on it.
    partly_drawn: bool

    @classmethod
    def of(cls, trainer: Trainer, state: BayesState) -> "Risks":
        """Measure the exact estimators and the networks, and add the scores of the user's estimators."""
        repeats = trainer.exact_risks | trainer.neural_risks(state)
        means = {key: _rounded(risks.mean(axis=1)) for key, risks in repeats.items()}
        errors = {}
        if trainer.problem.risk_nodes.simulated:
            errors = {key: Tally.of(risks[None]).stderr()[0] for key, risks in repeats.items()}
        for key, score in state.scored().items():
            means[key] = _rounded(score.risks)
            if score.errors.any():
                errors[key] = score.errors
        return cls(means, errors, repeats, partly_drawn=len(trainer.problem.risk_nodes.x) > 1)

    def beats(self, winner: str, loser: str, cost: int) -> bool:
        """Tell whether one risk is below another by more than the calculation could be wrong.

        Both were measured on the same observations, so the standard error is that of their difference.
        """
        gap, stderr = mean_and_stderr(self.repeats[loser][cost] - self.repeats[winner][cost])
        doubt = ACCURACY * self.means[winner][cost] + _CLEAR * np.nan_to_num(stderr)
        if cost == ZERO_ONE:
            doubt += LEAST_CHANCE
        return bool(gap > doubt)

    def largest_relative_error(self) -> float:
        """Give the largest standard error as a share of its risk, or 0 if nothing is simulated."""
        largest = 0.0
        for key, errors in self.errors.items():
            for error, risk in zip(errors, self.means[key], strict=True):
                if risk:
                    largest = max(largest, error / risk)
        return largest

    def tables(self) -> dict[str, Table]:
        """Give the table of risks, and that of their standard errors if they have any."""
        tables = {"risks": _table(self.means)}
        if self.errors:
            tables["risk_errors"] = _table(self.errors)
        return tables


def _rounded(risks: Array) -> Array:
    """Give a copy of one estimator's risks, with the 0-1 risk rounded."""
    rounded = risks.copy()
    rounded[ZERO_ONE] = risks[ZERO_ONE].round(_ZERO_ONE_DECIMALS)
    return rounded


def _table(values_by_estimator: dict[str, Array]) -> Table:
    rows = [(key, *map(cell, values)) for key, values in values_by_estimator.items()]
    return Table(("estimator", *COSTS), rows)


def training_table(trainer: Trainer, state: BayesState) -> Table:
    """Give each network's risk and training error at every measurement, beside the risk that it aims at."""
    measures = state.measured()
    rows = []
    for column, iteration in enumerate(measures.iterations):
        for row, key in enumerate(OWN_COST):
            numbers = (
                measures.risks[row, column],
                measures.training_errors[row, column],
                trainer.goal_risks[row],
            )
            rows.append((int(iteration), f"neural_{key}", *map(cell, numbers)))
    return Table(("iteration", "estimator", "risk", "training_error", "bayes_risk"), rows)
