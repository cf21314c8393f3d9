"""Panels in which each dot is one row of the table: the split, the estimates, and what they miss."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Line, Mark, Panel, Points, Style
from estlab.engine.labs.measured.fitting import Example, Study

GUIDE = Style("ink", weight=0.4)
SPLIT_LEGEND = (
    LegendEntry(
        "training_rows",
        "Training rows",
        Style("ink", marker="circle", joined=False),
        "The estimators learn from these rows.",
    ),
    LegendEntry(
        "held_out_rows",
        "Held-out rows",
        Style("amber", marker="diamond", joined=False),
        "The estimators are scored on these rows, which they have not seen.",
    ),
)
_MOST_DOTS = 500
_FILE_ROW = Axis("Row of the file", whole=True)


def shown_target(study: Study) -> tuple[int, str]:
    """Give the number and the name of the target that the panels show."""
    target = (study.settings.shown_target - 1) % len(study.picked.targets)
    return target, study.picked.targets[target][:30]


def _thinned(rows: Array) -> Array:
    return rows[:: len(rows) // _MOST_DOTS + 1]


def _size(count: int) -> float:
    return 1.3 if count < 100 else 0.8


def split_panels(study: Study) -> tuple[Panel, Panel]:
    """Show the first trial's rows against the observation that says most alone, and in the file's order."""
    (target, name), (x, y), parts = shown_target(study), study.rows, study.first_split
    shown = [_thinned(rows) for rows in parts]

    def dots(across: Array) -> tuple[Points, ...]:
        return tuple(
            entry.points(across[rows], y[rows, target], _size(len(rows)))
            for entry, rows in reversed(list(zip(SPLIT_LEGEND, shown, strict=True)))
        )

    some = np.concatenate(shown)
    columns = np.column_stack([x[some] / study.spreads[0], y[some, target] / study.spreads[1][target]])
    with np.errstate(all="ignore"):
        clue = int(np.nan_to_num(np.abs(np.corrcoef(columns.T)[-1, :-1])).argmax())
    counts = f"One trial learns from {len(parts[0]):,} rows, and is scored on {len(parts[1]):,} others."
    return (
        Panel(
            "rows",
            "The best single observation",
            Axis(study.picked.observations[clue][:30]),
            Axis(name),
            dots(x[:, clue]),
            answer=counts,
        ),
        Panel("split", "Where the rows lie in the file", _FILE_ROW, Axis(name), dots(study.file_rows)),
    )


def estimate_panels(study: Study, example: Example) -> tuple[Panel, Panel]:
    target, name = shown_target(study)
    truth, about = study.rows[1][example.rows, target], f"one trial, n_t = {study.settings.current_size:,}"

    def dots(across: Array, less: Array | float) -> Iterator[Points]:
        for key, estimates in example.estimates.items():
            yield study.estimators[key].entry.points(across, estimates[:, target] - less, _size(len(across)))

    ends, true_axis = np.array([truth.min(), truth.max()]), Axis(f"True {name}")
    marks: tuple[Mark, ...] = Line("Exact", (), replace(GUIDE, weight=0.7), ends, ends), *dots(truth, 0.0)
    estimates = Panel(
        "estimates", "Estimate against truth", true_axis, Axis("Estimate"), marks, subtitle=about
    )

    # In a time series, drift shows against the row. Otherwise a bend shows against the truth.
    if study.past_and_future:
        across, axis, sign = study.file_rows[example.rows], _FILE_ROW, "A trend means that the sensors drift."
    else:
        across, axis, sign = truth, true_axis, "A bend means that a curved rule could do better."
    marks = (
        Line("No error", (), GUIDE, np.array([across.min(), across.max()]), np.zeros(2)),
        *dots(across, truth),
    )
    answer = f"Each dot is the error on one unseen row. {sign}"
    return estimates, Panel(
        "residuals", "Residuals", axis, Axis("Estimate − truth"), marks, subtitle=about, answer=answer
    )
