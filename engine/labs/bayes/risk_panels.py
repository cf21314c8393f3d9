"""The two panels that both scenarios share: a network's progress, and the table of risks."""

from dataclasses import replace

import numpy as np

from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import (
    DASHED,
    DOTTED,
    Axis,
    LegendEntry,
    Panel,
    Sheet,
    SheetRow,
    Style,
    sheet_panel,
    short,
)
from estlab.engine.core.wording import joined
from estlab.engine.labs.bayes import answers
from estlab.engine.labs.bayes.costs import SQUARED
from estlab.engine.labs.bayes.legend import NEURAL, appearance, own_legend
from estlab.engine.labs.bayes.radar import Radar
from estlab.engine.labs.bayes.risks import Risks
from estlab.engine.labs.bayes.scalar import Scalar
from estlab.engine.labs.bayes.training import BayesState, Trainer

COST_TITLES = ("Squared", "Absolute", "0-1")
_FEWEST_FOR_A_CURVE = 3  # With fewer measurements, each gets a marker.
_RISK = LegendEntry(
    "true_risk", "On new data", Style("ink", DASHED), "This is its true risk, which is what counts."
)
_TRAINING = LegendEntry(
    "training_error",
    "On its training pairs",
    Style("grey", DOTTED),
    "It can fall below the least possible, by chance or by learning the pairs by heart.",
)
_BATCHES = replace(_TRAINING, label="On the last batches", help="They are few, so it scatters to both sides.")
_LEAST = LegendEntry(
    "bayes_risk",
    "Least possible on new data",
    Style("blue", weight=2.4, faint=True),
    "This is the MMSE's risk. No rule has a lower MSE on new data.",
)


def _units_note(trainer: Trainer) -> str:
    """Say what the radar's risks are measured in. A scalar's are in the units of θ."""
    return "Errors of position and speed are in prior sds." if isinstance(trainer.problem, Radar) else ""


# A drag of x changes neither panel, and so finds them in the cache.
@large_cache(2)
def progress_panel(trainer: Trainer, state: BayesState) -> Panel:
    """Draw the MSE of the network for the squared cost as it trains, above the least possible.

    Before the first step nothing is measured, so the first picture need not wait for the risks.
    """
    last = trainer.settings.iterations
    on_training = _BATCHES if trainer.settings.method == "fresh" else _TRAINING
    panel = Panel(
        "risk",
        "The network's error as it learns",
        Axis("Iteration", log=True, whole=True, includes=(1, last)),
        Axis("MSE"),
        (),
        (_RISK, on_training, _LEAST),
        note=_units_note(trainer),
        compares=True,
    )
    if not state.iteration:
        return replace(panel, answer="The network has not learned from any pair yet.")
    measures = state.measured()
    marker = "circle" if len(measures.iterations) < _FEWEST_FOR_A_CURVE else None
    training = on_training.line(measures.iterations, measures.training_errors[SQUARED])
    risk = _RISK.line(measures.iterations, measures.risks[SQUARED], marker=marker)
    least = _LEAST.level((1, last), trainer.goal_risks[SQUARED])
    marks = (
        least,
        replace(training, tags=(NEURAL.key, _TRAINING.key)),
        replace(risk, tags=(NEURAL.key, _RISK.key)),
    )
    return replace(panel, marks=marks, answer=answers.network_score(Risks.of(trainer, state)))


@large_cache(2)
def table_panel(trainer: Trainer, state: BayesState) -> Panel:
    """Show every estimator's risk under every cost."""
    risks = Risks.of(trainer, state)
    rows = []
    for key, values in risks.means.items():
        name, tags, style = appearance(key, trainer.settings)
        rows.append(SheetRow(name, style.colour, tuple(values), tags))
    sheet = Sheet("Estimator", COST_TITLES, tuple(rows), digits=4, wins=("least", "least", "least"))

    notes = [_units_note(trainer), answers.beaten_map_note(risks)]
    if isinstance(trainer.problem, Scalar) and trainer.problem.noise.variance == np.inf:
        notes.append("A line that uses x has infinite MSE in this noise, so the best line is flat.")
    error = risks.largest_relative_error()
    own = {key: entry for key, entry in own_legend(trainer.settings).items() if key in risks.means}
    return sheet_panel(
        "risks",
        "Mean cost, over every θ and x",
        sheet,
        subtitle=f"standard errors up to {short(100 * error, 2)}%" if error else "",
        note=joined(notes),
        width=1.15,
        answer=answers.own_score(risks, own) if own else answers.winners(risks),
    )
