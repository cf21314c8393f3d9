"""The estimates of many trials, as statistics and tables. A statistic that does not exist is NaN."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.core import Array
from engine.core.lab import Cell, Table, cell
from engine.labs.classical.common.study import Study
from engine.numerics.tally import band_width

Block = tuple[Array, Array]  # estimates (counts, estimators, trials, parameters), and which converged

_STATISTICS = ("mse", "stderr", "median", "q25", "q75", "bias", "variance", "trials", "failed")
_RATIO = ("ratio", "ratio_low", "ratio_high")
_COLUMNS = ("sweep", "x", "estimator", "parameter", *_STATISTICS, "note", *_RATIO)
_HUGE = 1e300  # stands for an overflow, which counts as a very large error


class Errors(NamedTuple):
    mse: float
    stderr: float
    median: float  # of the squared error
    q25: float
    q75: float
    bias: float
    variance: float
    trials: int  # that gave a number
    failed: int  # that did not reach an optimum, whether or not they gave a number
    ruled_by_failures: bool = False  # then the mean depends on where they happened to stop

    @property
    def band(self) -> tuple[float, float]:
        reach = band_width(self.trials) * self.stderr
        return float(np.maximum(self.mse - reach, 0)), self.mse + reach


@np.errstate(all="ignore")
def errors_of(misses: Array, converged: Array, parameters: Sequence[int], tail: float) -> Errors:
    """Sum up `misses`, which is (trials, parameters). A fit that stopped short counts with its last value."""
    misses = misses[:, list(parameters)]
    squares = (misses**2).sum(axis=1)
    known = ~np.isnan(squares)
    ruled = bool(squares[known & ~converged].sum() > squares[known & converged].sum())
    failed, misses, squares = int((~(converged & known)).sum()), misses[known], squares[known]
    if not squares.size:
        return Errors(np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, np.nan, 0, failed)
    count, (q25, median, q75) = len(squares), np.quantile(squares.clip(0, _HUGE), (0.25, 0.5, 0.75))
    return Errors(
        squares.mean() if tail > 2 else np.nan,
        squares.std() / (count - 1) ** 0.5 if tail > 4 and count > 1 else np.nan,
        median,
        q25,
        q75,
        misses.mean(axis=0).sum() if tail > 1 else np.nan,
        misses.var(axis=0).sum() if tail > 2 else np.nan,
        count,
        failed,
        ruled,
    )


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
        crlb, m = float(self.study.crlb()[list(parameters)].sum()) / n, self.study.extra_samples(n)
        return {"crlb": crlb, "fair_limit": (1 + n / m) * crlb} if m else {"crlb": crlb}

    def ratio(self, n: int, estimator: str, parameter: int) -> Array:
        """Give MSE/CRLB, and the ends of its 95% interval."""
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
