"""A Monte Carlo's estimates so far, as statistics and tables."""

from collections.abc import Sequence

import numpy as np

from engine.lab import Cell, Table, cell
from engine.labs.classical.errors import Errors, errors_of
from engine.labs.classical.studies import Study
from engine.maths import Array

Block = tuple[Array, Array]  # estimates (counts, estimators, trials, parameters), and which converged

_COLUMNS = ("sweep", "x", "estimator", "parameter", *Errors._fields, "note")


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

    def table(self, counts: Sequence[int]) -> Table:
        rows: list[list[Cell]] = []
        blank, notes = [None] * (len(Errors._fields) - 1), " ".join(self.study.notes())
        for n in counts:
            for number, name in enumerate(self.study.parameters):
                for key, bound in self.bounds(n, [number]).items():
                    rows.append(["n", n, key, name, cell(bound), *blank, notes if np.isnan(bound) else ""])
                for key in self.study.estimators:
                    *numbers, trials, failed = errors = self.errors(n, key, [number])
                    rows.append(
                        [
                            "n",
                            n,
                            key,
                            name,
                            *map(cell, numbers),
                            trials,
                            failed,
                            self._caveat(key, name, errors),
                        ]
                    )
                rows += [["n", n, key, name, None, *blank, notes] for key in self.study.absent]
        return Table(_COLUMNS, rows)

    def _caveat(self, estimator: str, parameter: str, errors: Errors) -> str:
        tail, notes = self.study.tail(estimator), []
        if parameter in self.study.unidentified:
            notes.append("this parameter cannot be identified")
        if tail <= 4:
            notes.append(f"the squared error has no {'mean' if tail <= 2 else 'variance'}: use the median")
        if errors.trials < self.trials:
            notes.append(f"{self.trials - errors.trials} fits gave no number, and are not in the mean")
        return "; ".join(notes)
