"""The name, colour, dash and marker of each estimator."""

from dataclasses import replace
from typing import NamedTuple

from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style, short
from estlab.engine.lab_common.own import own_entries
from estlab.engine.labs.bayes import formulas
from estlab.engine.labs.bayes.settings import BayesSettings

_EXACT = (
    LegendEntry("mmse", "MMSE", Style("blue", marker="circle"), "The posterior mean has the least MSE."),
    LegendEntry("mae", "MAE", Style("green", marker="square"), "The median has the least absolute error."),
    LegendEntry("map", "MAP", Style("vermilion", marker="triangle"), "The mode hits most often as δ → 0."),
    LegendEntry("linear", "Best linear", Style("purple", DOTTED, "diamond", 0.7), "No line has a lower MSE."),
)
EXACT_ENTRIES = {entry.key: entry for entry in _EXACT}
NEURAL = LegendEntry(
    "neural",
    "Network",
    Style("ink", DASHED, weight=0.8),
    "It is told no density. Where there are several, each has the colour of the estimator that it learns.",
)
_INTERVALS = (
    LegendEntry("credible", "Exact", Style("blue"), "It holds the middle 95% of the posterior."),
    LegendEntry("neural_interval", "Network", Style("green", DASHED), "It learns the two ends from pairs."),
    LegendEntry(
        "wrong_prior",
        "Wrong prior",
        Style("purple", DOTTED, weight=0.8),
        "Bayes' rule, with a shifted prior.",
    ),
)
INTERVAL_ENTRIES = {entry.key: entry for entry in _INTERVALS}
_FORMULAS = {
    "mmse": formulas.mmse,
    "mae": formulas.mae,
    "map": formulas.highest_point,
    "linear": formulas.linear,
    "neural": formulas.networks,
    "credible": formulas.credible,
    "neural_interval": formulas.neural_interval,
    "wrong_prior": formulas.wrong_prior,
}


class Appearance(NamedTuple):
    name: str
    tags: tuple[str, ...]  # The legend entries with these keys hide it.
    style: Style


def own_legend(settings: BayesSettings) -> dict[str, LegendEntry]:
    """Give an entry for each of the user's estimators, by its key."""
    about = "Your function. It gets the pairs, and is told the prior and the noise."
    return {entry.key: replace(entry, formula=formulas.OWN) for entry in own_entries(settings.code, about)}


def whole_legend(settings: BayesSettings) -> tuple[LegendEntry, ...]:
    """Give the entries that all the panels share."""
    return *_with_formulas((*_EXACT, NEURAL), settings), *own_legend(settings).values()


def interval_legend(settings: BayesSettings) -> tuple[LegendEntry, ...]:
    """Give an entry for each way to make an interval."""
    exact, network, wrong = _with_formulas(_INTERVALS, settings)
    if settings.method != "fresh":
        network = replace(network, value=f"{settings.pairs:,} pairs")
    return exact, network, replace(wrong, value=f"shifted by {short(settings.prior_error)}")


def _with_formulas(entries: tuple[LegendEntry, ...], settings: BayesSettings) -> tuple[LegendEntry, ...]:
    return tuple(replace(entry, formula=_FORMULAS[entry.key](settings)) for entry in entries)


def appearance(key: str, settings: BayesSettings) -> Appearance:
    """Give the look of any estimator. A network has the colour of the exact estimator that it learns."""
    entries = EXACT_ENTRIES | own_legend(settings)
    if key in entries:
        return Appearance(entries[key].label, (key,), entries[key].style)
    exact = EXACT_ENTRIES[key.removeprefix("neural_")]
    style = replace(exact.style, dash=DASHED, weight=0.8, hollow=True)
    return Appearance(f"Neural {exact.label}", (exact.key, NEURAL.key), style)
