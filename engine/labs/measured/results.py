"""The learning curves as statistics that are safe to show, where they cross, and the tables."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Table, cell
from estlab.engine.lab_common.columns import REASONS, names_of
from estlab.engine.lab_common.error_bars import COLUMNS, Statistics
from estlab.engine.lab_common.estimators import Sizes
from estlab.engine.labs.measured.fitting import MeasuredState, Study
from estlab.engine.numerics.linear_theory import finite_moments, inverse_tail

FEWEST_TO_JUDGE = 10  # trials
_ROUNDING = 1e-6
_PAIR = ("generative", "discriminative")


class Crossover(NamedTuple):
    n_t: float
    below: int  # the sizes on either side at which the order is clear
    above: int
    winner: str  # above it


class Results(Statistics):
    """Every array is (sizes, estimators). A heavy tail is judged as for Gaussian rows."""

    def __init__(self, study: Study, state: MeasuredState) -> None:
        self.study, self.state = study, state
        moments = [[self._moments(key, size) for key in study.estimators] for size in study.sizes]
        super().__init__(state.tally, np.array(moments))
        reach = self.band_width * self.stderr
        means = self.mean, self.mean - reach, self.mean + reach
        self.bands = np.where(self.heavy, (self.median, self.q25, self.q75), means)
        self.middle = self.bands[0]

    def tail_caveat(self, moments: int) -> str:
        return "a heavy tail: use the median"

    def _moments(self, key: str, size: int) -> int:
        estimator, n_x, n_y = self.study.estimators[key], *map(len, self.study.picked[:2])
        if estimator.believes_noise:  # σ² is fitted here, so it may come out near 0.
            return finite_moments(inverse_tail(n_x, size - 1) if size <= n_y + 1 else math.inf)
        return finite_moments(estimator.tail(Sizes(n_x, n_y, size, False)))

    def _intervals(self, by_mean: Array) -> tuple[Array, Array, Array]:
        """Give each mean or else each median, and the ends of its 95% interval. A few trials give no ends."""
        notch = 1.57 * (self.q75 - self.q25) / self.trials**0.5
        medians = self.median, self.median - notch, self.median + notch
        middle, low, high = np.where(by_mean, self.bands, medians)
        return middle, np.full_like(low, np.nan) if self.trials < FEWEST_TO_JUDGE else low, high

    def leaders(self, row: int) -> tuple[list[str], float]:
        """List the best estimator at one size, and any that are not clearly worse. Give its error too."""
        middle, low, high = (part[row] for part in self._intervals(self.banded.all(axis=1, keepdims=True)))
        best, *others = middle.argsort(kind="stable")
        level = [column for column in others if not low[column] > high[best] * (1 + _ROUNDING)]
        return [list(self.study.estimators)[column] for column in (best, *level)], float(
            self.middle[row, best]
        )

    def _order(self) -> list[tuple[int, str]]:
        """The sizes at which one of the pair is clearly the better, each with that one."""
        if not set(_PAIR) <= set(self.study.estimators):
            return []
        first, second = map(list(self.study.estimators).index, _PAIR)
        _, low, high = self._intervals(self.banded[:, [first, second]].all(axis=1, keepdims=True))
        clear = {_PAIR[0]: high[:, first] < low[:, second], _PAIR[1]: high[:, second] < low[:, first]}
        return sorted((row, key) for key, wins in clear.items() for row in np.flatnonzero(wins).tolist())

    def crossovers(self) -> list[Crossover]:
        found, sizes, keys = [], self.study.sizes, list(self.study.estimators)
        for (below, loser), (above, winner) in pairwise(self._order()):
            if loser != winner:
                logs = np.log(self.middle[[below, above]].clip(1e-300))
                gaps = np.abs(np.subtract(*(logs[:, keys.index(key)] for key in _PAIR)))
                at = sizes[below] * (sizes[above] / sizes[below]) ** float(gaps[0] / gaps.sum())
                found.append(Crossover(at, sizes[below], sizes[above], winner))
        return found

    def verdict(self) -> str:
        if crossovers := self.crossovers():
            last = crossovers[-1]
            more = f" The curves cross {len(crossovers)} times." * (len(crossovers) > 1)
            return (
                f"The {last.winner} rule takes the lead between {last.below:,} and {last.above:,} rows.{more}"
            )
        if order := self._order():
            winner, loser = _PAIR if order[0][1] == _PAIR[0] else reversed(_PAIR)
            return f"No crossover: the {winner} rule beats the {loser} one wherever they clearly differ."
        return "The generative and discriminative rules do not clearly differ." * (
            set(_PAIR) <= set(self.study.estimators)
        )

    def split_in_words(self) -> str:
        """Why the rows are split as they are, and how."""
        split = self.study.settings.chosen_split
        groups = f"{split.groups.count:,} groups"
        if self.study.past_and_future:
            how = f"The last {len(self.study.past_and_future[1]):,} rows are held out"
            how += f", and each of the {groups} stays whole" if split.groups.largest > 1 else ""
        elif split.kind == "groups":
            how = f"The rows form {groups}, and whole groups are held out"
        else:
            how = "Random rows are held out"
        return f"{split.why} {how}."

    def summary(self) -> Table:
        row = self.study.sizes.index(size := self.study.settings.current_size)
        kind = self.study.settings.chosen_split.kind
        rows = [[key, size, kind, *self.cells(row, n)] for n, key in enumerate(self.study.estimators)]
        return Table(("estimator", "n_t", "split", *COLUMNS), rows)

    def tables(self) -> dict[str, Table]:
        study, picked = self.study, self.study.picked
        errors = [
            ["n_t", size, key, *self.cells(study.sizes.index(size), column)]
            for size in study.settings.sweep
            for column, key in enumerate(study.estimators)
        ]
        selection = picked.selection
        names, lines = names_of(selection.table), selection.table.arrays["lines"]
        left_out = [
            (
                int(lines[row]),
                names[selection.places[selection.culprits[row]]],
                REASONS[selection.reasons[row]],
            )
            for row in np.flatnonzero(selection.reasons).tolist()
        ]
        split = study.settings.chosen_split
        tables = {
            "mse": Table(("sweep", "x", "estimator", *COLUMNS), errors),
            "crossovers": Table(Crossover._fields, self.crossovers()),
            "left_out": Table(("file_row", "column", "reason"), left_out),
            "split": Table(
                ("split", "groups", "reason"), [(split.kind, split.groups.count, self.split_in_words())]
            ),
        }
        new_lines = new.table.arrays["lines"] if (new := study.settings.new_rows) else lines
        for fitted in self.state.fitted:
            terms = [
                (key, target, term, cell(value))
                for key, matrix in fitted.coefficients.items()
                for target, values in zip(picked.targets, matrix.T.tolist(), strict=True)
                for term, value in zip(("intercept", *picked.observations), values, strict=True)
            ]
            predictions = [
                (row, key, target, cell(value), int(new_lines[row - 1]))
                for key, matrix in fitted.predictions.items()
                for row, values in enumerate(matrix.tolist(), 1)
                for target, value in zip(picked.targets, values, strict=True)
            ]
            tables["coefficients"] = Table(("estimator", "target", "term", "value"), terms)
            tables["predictions"] = Table(("row", "estimator", "target", "value", "file_row"), predictions)
        return tables
