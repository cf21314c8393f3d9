"""What the Monte Carlo labs share: errors as statistics that are safe to show, and as curves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.charts import Line, Style
from engine.lab import Cell, cell
from engine.maths import Array
from engine.maths.tally import Tally, band_width

COLUMNS = ("mse", "stderr", "median", "q25", "q75", "trials", "note")


class Statistics:
    """Every array is (points, series). A mean or an error bar that does not exist is NaN."""

    def __init__(self, tally: Tally, moments: Array) -> None:
        """moments: how many of each error's mean and variance are finite."""
        self.trials, self.moments, self.heavy = tally.count, moments, moments < 2
        self.mean = np.where(moments >= 1, tally.mean, np.nan)
        self.stderr = np.where(self.heavy, np.nan, tally.stderr())
        self.band_width = band_width(tally.count)
        self.q25, self.median, self.q75 = tally.quartiles()
        self.skewed = tally.ruled_by_one_trial() & ~self.heavy

    def cells(self, row: int, column: int) -> list[Cell]:
        """Under COLUMNS."""
        arrays = self.mean, self.stderr, self.median, self.q25, self.q75
        return [*(cell(array[row, column]) for array in arrays), self.trials, self.caveat(row, column)]

    def caveat(self, row: int, column: int) -> str:
        if self.heavy[row, column]:
            return self.tail_caveat(self.moments[row, column])
        if self.trials == 1:
            return "one trial gives no error bar"
        return "one trial gives half the variance: stderr is rough" * bool(self.skewed[row, column])

    def tail_caveat(self, moments: int) -> str:
        missing = "variance is infinite, so there is no error bar" if moments else "mean is infinite"
        return f"the {missing}: use the median"


def error_lines(
    name: str, key: str, style: Style, x: Array, heavy: Array, means: Array, medians: Array
) -> Iterator[Line]:
    """Means with their band, and hollow medians with their quartiles where the tail is heavy.

    means, medians: three rows, for the middle, the lower edge and the upper edge.
    """
    if not heavy.all():
        yield Line(name, (key,), style, x, *np.where(heavy, np.nan, means))
    if heavy.any():
        if len(x) > 1:
            # A thin line leads the eye from the means to the medians and back.
            near = np.convolve(heavy, [1, 1, 1])[1:-1] > 0
            guide = np.where(heavy, medians[0], np.where(near, means[0], np.nan))
            yield Line("", (key,), replace(style, marker=None, weight=0.45), x, guide)
        hollow = replace(style, hollow=True, joined=False)
        yield Line(f"{name}, median", (key,), hollow, x[heavy], *medians[:, heavy])
