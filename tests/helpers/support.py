"""Helpers that several test files share."""

from estlab.engine.core.run import Run
from estlab.engine.labs import LABS
from estlab.engine.labs.linear.plan import Plan

NO_SWEEPS = {"snr_sweep": [], "n_t_sweep": []}


def begin(lab="linear", **values):
    entry = LABS[lab]
    return Run.begin(entry.build(entry.settings.of(values)))


def finish(lab="linear", **values):
    run = begin(lab, **values)
    return run.seek(run.lab.steps)


def records(run, name):
    table = run.lab.tables(run.state)[name]
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def at_current(**values):
    """Each linear estimator's row at the settings given."""
    return {row["estimator"]: row for row in records(finish(**NO_SWEEPS | values), "current")}


def averages(run):
    """Each linear estimator's mean and standard error at the settings given, even if the table has none."""
    plan, tally = Plan(run.lab.settings), run.state.errors
    return {
        series.estimator.key: (tally.mean[plan.current, column], tally.stderr()[plan.current, column])
        for column, series in enumerate(plan.series)
        if series.measure == "mse"
    }


def panel_of(run, key):
    return next(panel for panel in run.lab.view(run.state).panels() if panel.key == key)
