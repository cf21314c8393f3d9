"""The weights of the linear rules, when they learn from all the rows.

A weight is shown in sds of the target for one sd of the observation, so that all weights compare.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, Line, Panel, Sheet, SheetRow, sheet_panel, short
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.legend import GUIDE
from estlab.engine.labs.measured.row_panels import shown_target
from estlab.engine.labs.measured.sentences import LONGEST_NAME
from estlab.engine.labs.measured.state import MeasuredState

_MOST_LISTED = 9  # A table lists at most this many observations.
_MOST_MARKED = 20  # A curve with more points has no markers.
_FLATTENED = 3  # Beside weights this many times as large, a curve is hard to read.
_NUMBERED_NAME = re.compile(r"(?P<before>\D*?)(?P<number>\d+(?:\.\d+)?)(?P<after>\D*)")
_SUBTITLE = "fitted to all rows"


class _NumberedAxis(NamedTuple):
    """Observations whose names differ only in a number, such as 850 nm, 852 nm and 854 nm."""

    positions: Array
    axis: Axis


def rule_panels(study: TableStudy, state: MeasuredState, best: str | None) -> tuple[Panel, ...]:
    """Return the panel of all the rules. If it flattens the `best` one, that also has a panel of its own."""
    target = shown_target(study)
    names = study.picked.observations
    weights = _weights_in_sds(study, state, target.column)
    title = f"The weights for {target.name}"
    answer = (
        f"If an observation rises by one standard deviation (sd), the estimate of {target.name} moves "
        "by its weight, in sds."
    )
    spectrum = _spectrum(names) if len(names) > _MOST_LISTED else None
    if spectrum is None:
        return (replace(_listed(study, weights, best, title), answer=answer),)

    together = replace(_curves(study, weights, spectrum, "rule", title), answer=answer)
    sizes = {key: float(np.abs(values).max()) for key, values in weights.items()}
    if best is None or best not in sizes or max(sizes.values()) <= _FLATTENED * sizes[best]:
        return (together,)
    alone = _curves(study, {best: weights[best]}, spectrum, "best_rule", study.estimators[best].label)
    largest = max(sizes, key=sizes.__getitem__)
    comparison = (
        f"The weights reach a size of {short(sizes[largest], 2)} for {study.estimators[largest].label}, "
        f"and {short(sizes[best], 2)} for {study.estimators[best].label}. Large weights magnify noise."
    )
    together = replace(together, answer=f"{answer} {comparison}")
    return together, replace(alone, subtitle="the best rule, on its own scale")


def _weights_in_sds(study: TableStudy, state: MeasuredState, target: int) -> dict[str, Array]:
    """Return each linear rule's weights for one target, as (N_x,). There are none before the second trial."""
    to_sds = study.rows.x_sds / study.rows.y_sds[target]
    weights = {}
    for fitted in state.fitted:
        for key, coefficients in fitted.coefficients.items():
            weights[key] = coefficients[1:, target] * to_sds  # Row 0 has the intercepts.
    return weights


def _spectrum(names: Sequence[str]) -> _NumberedAxis | None:
    """Return the numbers in the names as an axis, if the names differ in nothing else."""
    attempts = [_NUMBERED_NAME.fullmatch(name) for name in names]
    matches = [match for match in attempts if match]
    patterns = {(match["before"].strip(" _"), match["after"].strip(" _")) for match in matches}
    if len(matches) < len(names) or len(patterns) > 1:
        return None
    label = f"Observation, from {names[0][:LONGEST_NAME]} to {names[-1][:LONGEST_NAME]}"
    positions = np.array([float(match["number"]) for match in matches])
    return _NumberedAxis(positions, Axis(label, whole=bool((positions == positions.round()).all())))


def _curves(
    study: TableStudy, weights: Mapping[str, Array], spectrum: _NumberedAxis, key: str, title: str
) -> Panel:
    """Return a panel with each rule's weights as a curve along the spectrum."""
    order = spectrum.positions.argsort()
    x = spectrum.positions[order]
    marks = [Line("No weight", (), GUIDE, x[[0, -1]], np.zeros(2))]
    for estimator, values in weights.items():
        entry = study.estimators[estimator].entry
        marker = entry.style.marker if len(x) <= _MOST_MARKED else None
        marks.append(entry.line(x, values[order], marker=marker, weight=0.6))
    return Panel(key, title, spectrum.axis, Axis("Weight, in sds"), tuple(marks), subtitle=_SUBTITLE)


def _listed(study: TableStudy, weights: Mapping[str, Array], best: str | None, title: str) -> Panel:
    """Return a table of the weights by name. Of many observations, it has those that weigh most."""
    names = study.picked.observations
    shown = list(range(len(names)))
    subtitle = _SUBTITLE
    if weights and len(names) > _MOST_LISTED:
        judge = best if best and best in weights else next(iter(weights))
        shown = np.argsort(-np.abs(weights[judge]), kind="stable")[:_MOST_LISTED].tolist()
        subtitle = f"the {_MOST_LISTED} of {len(names)} that {study.estimators[judge].label} weighs most"
    rows = tuple(
        SheetRow(names[place][:LONGEST_NAME], "ink", tuple(values[place] for values in weights.values()))
        for place in shown[:_MOST_LISTED]
    )
    heads = tuple(study.estimators[key].label for key in weights)
    return sheet_panel("rule", title, Sheet("Observation", heads, rows, digits=2), subtitle)
