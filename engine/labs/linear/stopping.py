"""When a run with no given number of trials has had enough of them."""

import numpy as np

from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.results import DECIBELS, Results
from estlab.engine.labs.linear.state import LinearState

_UNSEEN = 0.01  # A band that reaches this share of its plot's height from the curve hides behind the markers.
_LOWEST_PLOT_DB = 3.0
_FEWEST = 200  # Fewer could stop on a standard error that is low by chance.


def trials_wanted(plan: Plan, state: LinearState) -> float:
    """Estimate the trials after which every band that can appear has done so, and is too thin to see."""
    results, wanted = Results(plan, state), [float(_FEWEST)]
    is_awaited = (results.moments == 2) & (results.needed <= plan.most_trials) & (state.errors.scatter > 0)
    for rows in [sweep.rows for sweep in plan.sweeps] or [[]]:
        shown = np.ix_([*rows, plan.current], list(results.columns().values()))
        levels = np.log(np.where(results.heavy, results.median, results.mean)[shown].clip(1e-300))
        height = max(np.ptp(levels), _LOWEST_PLOT_DB / DECIBELS)
        reach = results.band_width * results.stderr[shown] / np.exp(levels)
        wanted.append(results.trials * np.nan_to_num(reach / (_UNSEEN * height)).max() ** 2)
        wanted.append(results.needed[shown][is_awaited[shown]].max(initial=0))
    return max(wanted)
