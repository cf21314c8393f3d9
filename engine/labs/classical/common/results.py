"""The estimates of many trials, as statistics and tables. A statistic that does not exist is NaN."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.lab_common.error_bars import Statistics
from estlab.engine.labs.classical.common.study import Study
from estlab.engine.numerics.tally import Tally

Block = tuple[Array, Array]  # estimates (counts, estimators, trials, parameters), and which converged

_STATISTICS = ("mse", "stderr", "median", "q25", "q75", "bias", "variance", "trials", "failed")
_RATIO = ("ratio", "ratio_low", "ratio_high")
_COLUMNS = ("sweep", "x", "estimator", "parameter", *_STATISTICS, "note", *_RATIO)
_HUGE = 1e300  # stands for an overflow, which counts as a very large error


class Errors(NamedTuple):
    trials: int  # that gave a number
    failed: int  # that did not reach an optimum, whether or not they gave a number
    mse: float = np.nan
    stderr: float = np.nan
    band: tuple[float, float] = (np.nan, np.nan)  # It holds the true MSE in 95% of runs.
    median: float = np.nan  # of the squared error
    q25: float = np.nan
    q75: float = np.nan
    bias: float = np.nan
    variance: float = np.nan
    heavy: bool = False  # Then the median is drawn in place of the mean.
    caveat: str = ""


@np.errstate(all="ignore")
def errors_of(misses: Array, converged: Array, tail: float) -> Errors:
    """Sum up `misses`, which is (trials, parameters). A fit that stopped short counts with its last value."""
    squares = (misses**2).sum(axis=1)
    known = ~np.isnan(squares)
    failed = int((~(converged & known)).sum())
    if not known.any():
        return Errors(0, failed)
    misses, squares, converged = misses[known], squares[known].clip(0, _HUGE), converged[known]
    finite_moments = np.array([[int(tail > 2) + int(tail > 4)]])
    found = Statistics(Tally.of(squares[None, None]), finite_moments)
    mse, stderr = found.mean.item(), found.stderr.item()
    reach, caveat = found.band_width * stderr, found.caveat(0, 0)
    # Such a mean depends on where the fits happened to stop.
    if ruled_by_failures := tail > 2 and squares[~converged].sum() > squares[converged].sum():
        caveat = "failed fits give most of the mean: use the median"
    return Errors(
        len(squares),
        failed,
        mse,
        stderr,
        (float(np.maximum(mse - reach, 0)), mse + reach),
        found.median.item(),
        found.q25.item(),
        found.q75.item(),
        misses.mean(axis=0).sum() if tail > 1 else np.nan,
        misses.var(axis=0).sum() if np.isfinite(mse) else np.nan,
        bool(found.heavy.item() or ruled_by_failures),
        caveat,
    )


def _as_a_share(errors: Errors) -> Errors:
    """An error of 0 or 1 has no tail to miss, and Clopper and Pearson's interval for its mean is exact."""
    share, count = errors.bias, errors.trials
    hits = round(share * count)
    low = betaincinv(hits, count - hits + 1, 0.025) if hits else 0.0
    high = betaincinv(hits + 1, count - hits, 0.975) if hits < count else 1.0
    variance = share * (1 - share)
    stderr = (variance / (count - 1)) ** 0.5 if count > 1 else np.nan
    return errors._replace(
        mse=share, stderr=stderr, band=(low, high), variance=variance, heavy=False, caveat=""
    )


class Results:
    def __init__(self, study: Study, counts: Sequence[int], blocks: Sequence[Block]) -> None:
        self.study, self.counts = study, list(counts)
        self._estimates, self._converged = (
            np.concatenate(part, axis=2) for part in zip(*blocks, strict=True)
        )
        self.trials = self._converged.shape[2]
        self._known: dict[tuple[object, ...], Errors] = {}

    def estimates(self, n: int, estimator: str) -> Array:
        return self._estimates[self.counts.index(n), self.study.estimators.index(estimator)]

    def errors(self, n: int, estimator: str, parameters: Sequence[int]) -> Errors:
        """Give the errors of these parameters together. Several panels ask for the same ones."""
        if (key := (n, estimator, *parameters)) not in self._known:
            study = self.study
            converged = self._converged[self.counts.index(n), study.estimators.index(estimator)]
            misses = (self.estimates(n, estimator) - study.truth)[:, list(parameters)]
            errors = errors_of(misses, converged, study.tail(estimator))
            is_share = errors.trials and all(study.parameters[p] in study.yes_or_no for p in parameters)
            self._known[key] = _as_a_share(errors) if is_share else errors
        return self._known[key]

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
            "note": self._caveat(self.study.parameters[parameter], errors),
        }

    def _caveat(self, parameter: str, errors: Errors) -> str:
        notes = ["this parameter cannot be identified"] if parameter in self.study.unidentified else []
        if errors.caveat:
            notes.append(errors.caveat)
        if errors.trials < self.trials:
            notes.append(f"{self.trials - errors.trials} fits gave no number, and are not in the mean")
        return "; ".join(notes)
