"""Risks, as the panels and tables that both scenarios share."""

from dataclasses import replace

import numpy as np

from estlab.engine.core import Array, charts
from estlab.engine.core.caches import large_cache
from estlab.engine.core.charts import DASHED, DOTTED, Axis, LegendEntry, Line, Panel, Style, short
from estlab.engine.core.lab import Table, cell
from estlab.engine.lab_common.own import own_entries
from estlab.engine.labs.bayes.costs import COSTS
from estlab.engine.labs.bayes.problems import Scalar
from estlab.engine.labs.bayes.settings import BayesSettings
from estlab.engine.labs.bayes.training import OWN_COST, BayesState, Trainer
from estlab.engine.numerics.tally import Tally

_EXACT = (
    LegendEntry("mmse", "MMSE", Style("blue", marker="circle"), "The posterior mean has the least MSE."),
    LegendEntry("mae", "MAE", Style("green", marker="square"), "The median has the least absolute error."),
    LegendEntry("map", "MAP", Style("vermilion", marker="triangle"), "The mode hits most often as δ → 0."),
    LegendEntry("linear", "Best linear", Style("purple", DOTTED, "diamond", 0.7), "No line has a lower MSE."),
)
ENTRIES = {entry.key: entry for entry in _EXACT}
NEURAL = LegendEntry(
    "neural",
    "Networks",
    Style("grey", DASHED, weight=0.8),
    "One for each cost, in its colour. They are told no density.",
)
LEGEND = (*_EXACT, NEURAL)
_TRAINING = LegendEntry(
    "training_error",
    "Training error",
    Style("grey", DOTTED, weight=0.7),
    "The mean cost on the pairs that a network learns from.",
)
_RISK = LegendEntry(
    "true_risk", "True risk", NEURAL.style, "The mean cost on new data, over the exact estimator's."
)


def own_legend(settings: BayesSettings) -> dict[str, LegendEntry]:
    about = "Your function. It gets the pairs, and is told the prior and the noise."
    return {entry.key: entry for entry in own_entries(settings.code, about)}


def look(key: str) -> tuple[str, tuple[str, ...], Style]:
    """Give an estimator's name, tags and style. A network has the colour of its exact twin."""
    entry = ENTRIES[key.removeprefix("neural_")]
    if key in ENTRIES:
        return entry.label, (key,), entry.style
    return (
        f"Neural {entry.label}",
        (entry.key, NEURAL.key),
        replace(entry.style, dash=DASHED, weight=0.8, hollow=True),
    )


def risks(trainer: Trainer, state: BayesState) -> tuple[dict[str, Array], dict[str, Array]]:
    """Give each estimator's risk under each cost, and the standard errors if the risks are simulated."""
    found = trainer.exact_risks | trainer.neural_risks(state)
    means = {key: np.append(risk[:2].mean(axis=1), risk[2].mean().round(9)) for key, risk in found.items()}
    errors = {key: Tally.of(risk[None]).stderr()[0] for key, risk in found.items() if risk.shape[1] > 1}
    for key, own in state.scored().items():
        means[key] = np.append(own.risks[:2], own.risks[2].round(9))
        errors |= {key: own.errors} if own.errors.any() else {}
    return means, errors


@large_cache(2)
def risk_panels(trainer: Trainer, state: BayesState) -> tuple[Panel, Panel]:
    iterations, *columns = state.measures.array().T
    ends = np.array([1.0, trainer.settings.iterations])
    marks = [Line("Bayes risk", (), Style("ink", weight=0.5), ends, np.ones(2), reference=True)]
    for number, (key, best) in enumerate(zip(OWN_COST, trainer.bayes_risks, strict=True)):
        name, tags, style = look(f"neural_{key}")
        unit = best if best > 1e-6 * (key == "map") else np.nan
        training, dotted = columns[3 + number] / unit, replace(_TRAINING.style, colour=style.colour)
        marks.append(Line(f"{name}, training", (*tags, _TRAINING.key), dotted, iterations, training))
        style = replace(style, marker="circle" if len(iterations) < 3 else None)
        marks.append(Line(name, (*tags, _RISK.key), style, iterations, columns[number] / unit))
    axes = (
        Axis("Iteration", log=True, whole=True, includes=(1, trainer.settings.iterations)),
        Axis("Risk / Bayes risk"),
    )
    table, errors = risks(trainer, state)
    curves = Panel(
        "risk",
        "How near the networks are",
        *axes,
        tuple(marks),
        (_RISK, _TRAINING),
        compares=True,
        answer=_learned(table),
    )

    own = {key: entry for key, entry in own_legend(trainer.settings).items() if key in table}
    names = ((own[key].label, (key,), own[key].style) if key in own else look(key) for key in table)
    looks = zip(names, table.values(), strict=True)
    rows = tuple(
        charts.SheetRow(name, style.colour, tuple(values), tags) for (name, tags, style), values in looks
    )
    sheet = charts.Sheet("Cost", ("Squared", "Absolute", "0-1"), rows, digits=4, wins=("least",) * 3)
    beaten = table["map"][2] > min(values[2] for values in table.values()) * (1 + 1e-7)
    notes = []
    if beaten:
        notes.append("MAP is best only as δ → 0. Lower δ, and it wins again.")
    if isinstance(trainer.problem, Scalar) and trainer.problem.noise.variance == np.inf:
        notes.append("A line that uses x has infinite MSE in this noise, so the best line is flat.")
    shares = [
        error / risk for key in errors for error, risk in zip(errors[key], table[key], strict=True) if risk
    ]
    subtitle = f"standard errors ≤ {short(100 * max(shares), 2)}%" if shares else ""
    answer = _own_answer(table, own) if own else _winners(table)
    title, note = "Each estimator under each cost", " ".join(notes)
    return curves, charts.sheet_panel("risks", title, sheet, subtitle, note=note, width=1.15, answer=answer)


def _own_answer(table: dict[str, Array], own: dict[str, LegendEntry]) -> str:
    best = min(own, key=lambda key: table[key][0])
    mse, least = table[best][0], table["mmse"][0]
    subject = "Your estimator" if len(own) == 1 else f"The best of yours, “{own[best].label}”,"
    if mse == np.inf:
        return f"{subject} has an infinite MSE: it follows x into the far tails of this noise."
    if mse <= least * (1 + 1e-4):
        return f"{subject} reaches the least possible MSE, {short(least)}."
    excess = (
        f"{short(100 * (mse / least - 1), 2)}% above" if mse < 2 * least else f"{short(mse / least, 2)} times"
    )
    return f"{subject} has an MSE of {short(mse)}, which is {excess} the least possible, {short(least)}."


def _learned(table: dict[str, Array]) -> str:
    learned, least = table["neural_mmse"][0], table["mmse"][0]
    excess = f", {short(100 * (learned / least - 1), 2)}% above" if learned > least > 0 else ", beside"
    return (
        f"From pairs alone, the network reaches an MSE of {short(learned)}{excess} the exact {short(least)}."
    )


def _winners(table: dict[str, Array]) -> str:
    exact = np.array([table[key] for key in OWN_COST])
    if np.allclose(exact, exact[0], rtol=1e-3, atol=0):
        return "Here the mean, the median and the mode do equally well under every cost."
    squared, absolute, hit = (ENTRIES[list(OWN_COST)[row]].label for row in exact.argmin(axis=0))
    return f"On average {squared} wins the squared cost, {absolute} the absolute cost and {hit} the 0-1 cost."


def risk_tables(trainer: Trainer, state: BayesState) -> dict[str, Table]:
    return {
        name: Table(("estimator", *COSTS), [(key, *map(cell, values)) for key, values in found.items()])
        for name, found in zip(("risks", "risk_errors"), risks(trainer, state), strict=True)
        if found
    }


def training_table(trainer: Trainer, state: BayesState) -> Table:
    rows = [
        (int(row[0]), f"neural_{key}", cell(row[1 + n]), cell(row[4 + n]), cell(trainer.bayes_risks[n]))
        for row in state.measures.array()
        for n, key in enumerate(OWN_COST)
    ]
    return Table(("iteration", "estimator", "risk", "training_error", "bayes_risk"), rows)
