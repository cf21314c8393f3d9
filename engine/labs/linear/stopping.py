"""When a run with no given number of trials has had enough of them."""

import numpy as np

from estlab.engine.labs.linear.comparison import DECIBELS, TINY
from estlab.engine.labs.linear.curve_statistics import CurveStatistics
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.state import LinearState

_UNSEEN = 0.01  # A band that reaches this share of its plot's height from the curve hides behind the markers.
_LOWEST_PLOT_DB = 3.0  # A flatter plot counts as this high, or its bands would never be thin enough.
_FEWEST = 200  # Fewer could stop on a standard error that is low by chance.


def trials_wanted(plan: Plan, state: LinearState) -> float:
    """Estimate the trials after which every band that can appear has done so, and is too thin to see."""
    curves = CurveStatistics(plan, state)
    columns = list(curves.columns().values())
    band_can_appear = (curves.moments == 2) & (curves.needed <= plan.most_trials) & (state.errors.scatter > 0)
    to_appear = np.where(band_can_appear, curves.needed, 0)

    plots = [[*sweep.rows, plan.current] for sweep in plan.sweeps] or [[plan.current]]
    wanted = float(_FEWEST)
    for rows in plots:
        wanted = max(wanted, to_appear[np.ix_(rows, columns)].max(), _to_be_thin(curves, rows, columns))
    return wanted


def _to_be_thin(curves: CurveStatistics, rows: list[int], columns: list[int]) -> float:
    """Estimate the trials after which the widest band of one plot, in dB, is too thin to see."""
    shown = np.ix_(rows, columns)
    errors = np.where(curves.heavy, curves.median, curves.mean)[shown]
    # The height and the reaches are in natural logarithms of the error.
    levels = np.log(errors.clip(TINY))
    height = max(np.ptp(levels), _LOWEST_PLOT_DB / DECIBELS)
    reaches = curves.band_width * curves.stderr[shown] / np.exp(levels)
    too_wide_by = np.nan_to_num(reaches / (_UNSEEN * height)).max()
    return float(curves.trials * too_wide_by**2)  # A band narrows as the root of the trials.
