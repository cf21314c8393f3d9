"""The two panels that both scenarios share: the networks' progress, and the table of risks."""

from dataclasses import replace

import numpy as np

from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    DOTTED,
    Axis,
    LegendEntry,
    Line,
    Panel,
    Sheet,
    SheetRow,
    Style,
    sheet_panel,
    short,
)
from estlab.engine.labs.bayes import answers
from estlab.engine.labs.bayes.costs import OWN_COST
from estlab.engine.labs.bayes.legend import NEURAL, appearance, own_legend
from estlab.engine.labs.bayes.radar import Radar
from estlab.engine.labs.bayes.risks import Risks
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.training import BayesState, Trainer

COST_TITLES = ("Squared", "Absolute", "0-1")
_LEAST_ZERO_ONE_GOAL = 1e-6  # A lower 0-1 risk has too few good digits to divide by.
_FEWEST_FOR_A_CURVE = 3  # With fewer measurements, each gets a marker.
_TRAINING = LegendEntry(
    "training_error",
    "Training error",
    Style("grey", DOTTED, weight=0.7),
    "The mean cost on the pairs that a network learns from, over the exact estimator's risk.",
)
_RISK = LegendEntry(
    "true_risk", "True risk", NEURAL.style, "The mean cost on new data, over the exact estimator's."
)


@large_cache(2)
def risk_panels(trainer: Trainer, state: BayesState) -> tuple[Panel, Panel]:
    """Give both panels. They do not depend on the x on screen, so a drag finds them in the cache."""
    risks = Risks.of(trainer, state)
    return _progress_panel(trainer, state, risks), _table_panel(trainer, risks)


def _units_note(trainer: Trainer) -> str:
    """Say what the radar's risks are measured in. A scalar's are in the units of θ."""
    return "Errors of position and speed are in prior sds." if isinstance(trainer.problem, Radar) else ""


def _progress_panel(trainer: Trainer, state: BayesState, risks: Risks) -> Panel:
    """Draw each network's risk and training error, divided by the risk of the estimator that it learns."""
    measures = state.measured()
    last = trainer.settings.iterations
    needs_markers = len(measures.iterations) < _FEWEST_FOR_A_CURVE
    ends = np.array([1.0, last])
    marks = [Line("Exact estimator", (), Style("ink", weight=0.5), ends, np.ones(2), reference=True)]
    for row, key in enumerate(OWN_COST):
        goal = trainer.goal_risks[row]
        if goal <= (_LEAST_ZERO_ONE_GOAL if key == "map" else 0):
            goal = np.nan
        name, tags, style = appearance(f"neural_{key}", trainer.settings)
        dotted = replace(_TRAINING.style, colour=style.colour)
        training = measures.training_errors[row] / goal
        marks.append(Line(f"{name}, training", (*tags, _TRAINING.key), dotted, measures.iterations, training))
        dashed = replace(style, marker="circle" if needs_markers else None)
        marks.append(Line(name, (*tags, _RISK.key), dashed, measures.iterations, measures.risks[row] / goal))
    return Panel(
        "risk",
        "How near the networks are",
        Axis("Iteration", log=True, whole=True, includes=(1, last)),
        Axis("Risk / exact estimator's risk"),
        tuple(marks),
        (_RISK, _TRAINING),
        note=_units_note(trainer),
        compares=True,
        answer=answers.network_score(risks),
    )


def _table_panel(trainer: Trainer, risks: Risks) -> Panel:
    """Show every estimator's risk under every cost."""
    rows = []
    for key, values in risks.means.items():
        name, tags, style = appearance(key, trainer.settings)
        rows.append(SheetRow(name, style.colour, tuple(values), tags))
    sheet = Sheet("Cost", COST_TITLES, tuple(rows), digits=4, wins=("least", "least", "least"))

    notes = [_units_note(trainer), answers.beaten_map_note(risks)]
    if isinstance(trainer.problem, Scalar) and trainer.problem.noise.variance == np.inf:
        notes.append("A line that uses x has infinite MSE in this noise, so the best line is flat.")
    error = risks.largest_relative_error()
    own = {key: entry for key, entry in own_legend(trainer.settings).items() if key in risks.means}
    return sheet_panel(
        "risks",
        "Each estimator under each cost",
        sheet,
        subtitle=f"standard errors up to {short(100 * error, 2)}%" if error else "",
        note=" ".join(filter(None, notes)),
        width=1.15,
        answer=answers.own_score(risks, own) if own else answers.winners(risks),
    )
