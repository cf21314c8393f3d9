"""A Monte Carlo's estimates so far, as statistics and tables."""

from collections.abc import Sequence

import numpy as np

from engine.core import Array
from engine.core.lab import Cell, Table, cell
from engine.labs.classical.errors import Errors, errors_of
from engine.labs.classical.studies import Study

Block = tuple[Array, Array]  # estimates (counts, estimators, trials, parameters), and which converged

_STATISTICS = ("mse", "stderr", "median", "q25", "q75", "bias", "variance", "trials", "failed")
_RATIO = ("ratio", "ratio_low", "ratio_high")
_COLUMNS = ("sweep", "x", "estimator", "parameter", *_STATISTICS, "note", *_RATIO)


class Results:
    def __init__(self, study: Study, counts: Sequence[int], blocks: Sequence[Block]) -> None:
        self.study, self.counts = study, list(counts)
        self._estimates, self._converged = (
            np.concatenate(part, axis=2) for part in zip(*blocks, strict=True)
        )
        self.trials = self._converged.shape[2]

    def estimates(self, n: int, estimator: str) -> Array:
        return self._estimates[self.counts.index(n), self.study.estimators.index(estimator)]

    def errors(self, n: int, estimator: str, parameters: Sequence[int]) -> Errors:
        converged = self._converged[self.counts.index(n), self.study.estimators.index(estimator)]
        return errors_of(
            self.estimates(n, estimator) - self.study.truth, converged, parameters, self.study.tail(estimator)
        )

    def bounds(self, n: int, parameters: Sequence[int]) -> dict[str, float]:
        crlb, factor = float(self.study.crlb()[list(parameters)].sum()) / n, self.study.fair_factor(n)
        return {"crlb": crlb} | ({} if factor is None else {"fair_limit": factor * crlb})

    def ratio(self, n: int, estimator: str, parameter: int) -> Array:
        """MSE/CRLB, and the ends of its 95% interval."""
        errors = self.errors(n, estimator, [parameter])
        return np.array([errors.mse, *errors.band]) / self.bounds(n, [parameter])["crlb"]

    def table(self, counts: Sequence[int]) -> Table:
        rows, notes = [], " ".join(self.study.notes())
        for n in counts:
            for number, name in enumerate(self.study.parameters):
                found: dict[str, dict[str, Cell]] = {
                    key: {"mse": cell(bound), "note": notes if np.isnan(bound) else ""}
                    for key, bound in self.bounds(n, [number]).items()
                }
                found |= {key: self._cells(n, key, number) for key in self.study.estimators}
                found |= {key: {"note": notes} for key in self.study.absent}
                rows += [["n", n, key, name, *map(cells.get, _COLUMNS[4:])] for key, cells in found.items()]
        return Table(_COLUMNS, rows)

    def _cells(self, n: int, estimator: str, parameter: int) -> dict[str, Cell]:
        errors = self.errors(n, estimator, [parameter])
        return {
            **{name: cell(getattr(errors, name)) for name in _STATISTICS},
            **dict(zip(_RATIO, map(cell, self.ratio(n, estimator, parameter)), strict=True)),
            "trials": errors.trials,
            "failed": errors.failed,
            "note": self._caveat(estimator, self.study.parameters[parameter], errors),
        }

    def _caveat(self, estimator: str, parameter: str, errors: Errors) -> str:
        tail, notes = self.study.tail(estimator), []
        if parameter in self.study.unidentified:
            notes.append("this parameter cannot be identified")
        if tail <= 4:
            notes.append(f"the squared error has no {'mean' if tail <= 2 else 'variance'}: use the median")
        if errors.ruled_by_failures and tail > 2:
            notes.append("failed fits give most of the mean: use the median")
        if errors.trials < self.trials:
            notes.append(f"{self.trials - errors.trials} fits gave no number, and are not in the mean")
        return "; ".join(notes)
