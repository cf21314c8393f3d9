"""The estimates of all the trials so far, with their errors, their bounds and their table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.labs.classical.common.errors import INDEX_FOR_STDERR, Errors, as_a_share, errors_of
from estlab.engine.labs.classical.common.study import Study

# One step's trials: the estimates as (sample sizes, estimators, trials, parameters), and which converged as
# (sample sizes, estimators, trials). Saved work holds it as a plain pair.
TrialGroup = tuple[Array, Array]

_LABEL_COLUMNS = ("sweep", "x", "estimator", "parameter")
_STATISTICS = ("mse", "stderr", "median", "q25", "q75", "bias", "variance")  # These are fields of `Errors`.
_VALUE_COLUMNS = (*_STATISTICS, "trials", "failed", "note", "ratio", "ratio_low", "ratio_high")


class Ratio(NamedTuple):
    """MSE/CRLB, and the ends of its 95% interval, which are NaN where the plot has no band."""

    value: float
    low: float
    high: float


class TrialEstimates:
    def __init__(self, study: Study, counts: Sequence[int], groups: Sequence[TrialGroup]) -> None:
        """`counts` are the sample sizes, in the order that the groups have them."""
        self.study = study
        self.counts = list(counts)
        self._estimates = np.concatenate([estimates for estimates, _ in groups], axis=2)
        self._converged = np.concatenate([converged for _, converged in groups], axis=2)
        self.trials = self._converged.shape[2]
        self._known_errors: dict[tuple[object, ...], Errors] = {}  # Several panels ask for the same ones.

    def _place(self, n: int, estimator: str) -> tuple[int, int]:
        return self.counts.index(n), self.study.estimators.index(estimator)

    def estimates(self, n: int, estimator: str) -> Array:
        """Give θ̂ as (trials, parameters)."""
        return self._estimates[self._place(n, estimator)]

    def errors(self, n: int, estimator: str, parameters: Sequence[int]) -> Errors:
        """Give the statistics of the errors of these parameters together."""
        key = n, estimator, *parameters
        if key not in self._known_errors:
            self._known_errors[key] = self._new_errors(n, estimator, parameters)
        return self._known_errors[key]

    def _new_errors(self, n: int, estimator: str, parameters: Sequence[int]) -> Errors:
        study = self.study
        misses = (self.estimates(n, estimator) - study.truth)[:, list(parameters)]
        tail_index = study.tail_index(estimator)
        converged = self._converged[self._place(n, estimator)]
        errors = errors_of(misses, converged, tail_index, study.possible_tail_index(estimator))
        if not errors.trials:
            return errors
        if all(study.parameters[number] in study.yes_or_no for number in parameters):
            return as_a_share(errors)
        if tail_index <= INDEX_FOR_STDERR and not study.tail_is_certain(parameters):
            return errors._replace(caveat="X has heavy tails, so the mean may not settle: use the median")
        return errors

    def errors_by_n(self, estimator: str, parameters: Sequence[int]) -> list[Errors]:
        """Give `errors` at each sample size."""
        return [self.errors(n, estimator, parameters) for n in self.counts]

    def bounds(self, n: int, parameters: Sequence[int]) -> dict[str, float]:
        """Give the summed CRLB, and (1 + n/m) times it if m samples stand in for a density."""
        crlb = float(self.study.crlb[list(parameters)].sum()) / n
        m = self.study.extra_samples(n)
        return {"crlb": crlb, "fair_limit": (1 + n / m) * crlb} if m else {"crlb": crlb}

    def ratio(self, n: int, estimator: str, parameter: int) -> Ratio:
        """Give one estimator's MSE over the CRLB, for one parameter and n samples."""
        errors = self.errors(n, estimator, [parameter])
        crlb = self.bounds(n, [parameter])["crlb"]
        return Ratio(*np.array([errors.mse, errors.low, errors.high]) / crlb)

    def table(self, counts: Sequence[int]) -> Table:
        """Give a row for each of these sample sizes, each parameter, and each bound or estimator."""
        rows = []
        for n in counts:
            for number, name in enumerate(self.study.parameters):
                for key, cells in self._cells_by_row(n, number).items():
                    rows.append(["n", n, key, name, *(cells.get(column) for column in _VALUE_COLUMNS)])
        return Table((*_LABEL_COLUMNS, *_VALUE_COLUMNS), rows)

    def _cells_by_row(self, n: int, parameter: int) -> dict[str, dict[str, Cell]]:
        """Give each row's cells by their columns. A missing bound or estimator has a note that says why."""
        reasons = " ".join(self.study.notes)
        rows: dict[str, dict[str, Cell]] = {}
        for key, bound in self.bounds(n, [parameter]).items():
            rows[key] = {"mse": cell(bound), "note": reasons if np.isnan(bound) else ""}
        for key in self.study.estimators:
            rows[key] = self._cells(n, key, parameter)
        for key in self.study.absent:
            rows[key] = {"note": reasons}
        return rows

    def _cells(self, n: int, estimator: str, parameter: int) -> dict[str, Cell]:
        """Give the table's cells for one estimator, one parameter and n samples, by their columns."""
        errors = self.errors(n, estimator, [parameter])
        ratio = self.ratio(n, estimator, parameter)
        return {
            **{name: cell(getattr(errors, name)) for name in _STATISTICS},
            "trials": errors.trials,
            "failed": errors.failed,
            "note": self._caveats(parameter, errors),
            "ratio": cell(ratio.value),
            "ratio_low": cell(ratio.low),
            "ratio_high": cell(ratio.high),
        }

    def _caveats(self, parameter: int, errors: Errors) -> str:
        """Give the note of one row of the table."""
        caveats = []
        if self.study.parameters[parameter] in self.study.unidentified:
            caveats.append("this parameter cannot be identified")
        if errors.caveat:
            caveats.append(errors.caveat)
        if errors.trials < self.trials:
            caveats.append(f"{self.trials - errors.trials} fits gave no number, and are not in the mean")
        return "; ".join(caveats)
