"""One estimator's errors along a sweep, as numbers in the units of the axis and as lines."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, Line
from estlab.engine.lab_common.error_bars import error_lines
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import ORACLE_COLUMN, Sweep
from estlab.engine.labs.linear.sweeps import SWEEPS

_SAME_PLACE = 0.015  # Two markers within this share of an axis would overlap.

SCALES = {
    "db": Axis("MSE (dB)"),
    "linear": Axis("MSE", includes=(0,)),
    "ratio": Axis("MSE / oracle's MSE", includes=(1,)),
}


class Path(NamedTuple):
    """The points that a curve passes through: their values along the x axis, and their rows."""

    x: Array
    rows: list[int]

    def spans(self, value: float) -> bool:
        return bool(self.x[0] <= value <= self.x[-1])


class Band(NamedTuple):
    """A curve and the edges around it, each as (points,), in the units of the axis."""

    middle: Array
    low: Array
    high: Array


def path_of(curves: CurveStatistics, sweep: Sweep) -> Path:
    """Give a sweep's points, with the current setting as one more if it lies between two of them."""
    axis = SWEEPS[sweep.key].axis
    now = getattr(curves.settings, sweep.key)
    path = Path(np.array(sweep.values, dtype=float), sweep.rows)
    places = axis.place(path.x)
    to_nearest = np.abs(places - axis.place(np.array(float(now)))).min()
    if not path.spans(now) or to_nearest <= _SAME_PLACE * np.ptp(places):
        return path
    at = int(np.searchsorted(path.x, now))
    return Path(np.insert(path.x, at, now), [*path.rows[:at], curves.plan.current, *path.rows[at:]])


def estimator_lines(curves: CurveStatistics, column: int, path: Path) -> Iterator[Line]:
    """Yield an estimator's curve, with its band."""
    series = curves.plan.series[column]
    yield from error_lines(
        curves.legend_label(series),
        series.estimator.key,
        series.estimator.style,
        path.x,
        heavy=curves.drawn_as_median[path.rows, column],
        means=np.array(mean_band(curves, path.rows, column)),
        medians=np.array(median_band(curves, path.rows, column)),
    )


def mean_band(curves: CurveStatistics, rows: list[int], column: int) -> Band:
    """Give the mean and the edges of its 95% band, which are NaN where it has none."""
    mean = curves.mean[rows, column]
    stderr = curves.stderr[rows, column]
    if curves.settings.scale == "ratio":
        mean = mean / curves.mean[rows, ORACLE_COLUMN]
        has_band = ~(curves.drawn_rough | curves.drawn_as_median)[rows, column]
        stderr = np.where(has_band, mean * curves.relative_stderr(ORACLE_COLUMN, column)[rows], np.nan)
    reach = curves.drawn_width[rows, column] * stderr
    return Band(*in_units(curves, np.array([mean, mean - reach, mean + reach])))


def median_band(curves: CurveStatistics, rows: list[int], column: int) -> Band:
    """Give the median and the quartiles."""
    median = curves.median[rows, column]
    quartiles = np.array([curves.q25[rows, column], curves.q75[rows, column]])
    if curves.settings.scale == "ratio":
        oracle = curves.median[rows, ORACLE_COLUMN]
        median = median / oracle
        # Where the oracle's own tail is heavy, quartiles would show the spread of H, which a ratio cancels.
        quartiles = np.where(curves.heavy[rows, ORACLE_COLUMN], np.nan, quartiles / oracle)
    return Band(*in_units(curves, np.array([median, *quartiles])))


def in_units(curves: CurveStatistics, errors: Array) -> Array:
    """Give errors or their ratios in dB if the axis is. A band's edge stops at 0."""
    errors = np.maximum(errors, 0)
    if curves.settings.scale != "db":
        return errors
    with np.errstate(divide="ignore"):
        return 10 * np.log10(errors)
