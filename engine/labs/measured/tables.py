"""The data lab's results as tables. docs/measured.md describes their columns."""

import numpy as np

from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.lab_common.columns import REASONS, Selection, names_of
from estlab.engine.lab_common.error_bars import COLUMNS
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.learning_curves import Crossover, LearningCurves
from estlab.engine.labs.measured.sentences import split_in_words
from estlab.engine.labs.measured.skill import blind_guesses
from estlab.engine.labs.measured.state import FullFit, MeasuredState


def summary_of(study: TableStudy, state: MeasuredState) -> Table:
    """Return each estimator's score at the current size."""
    curves = LearningCurves(study, state.tally)
    size = study.settings.current_size
    kind = study.settings.chosen_split.kind
    rows = [
        [key, size, kind, *curves.cells(curves.current, column)] for column, key in enumerate(curves.keys)
    ]
    return Table(("estimator", "n_t", "split", *COLUMNS), rows)


def tables_of(study: TableStudy, state: MeasuredState) -> dict[str, Table]:
    """Return every table by its name. Those that need the fit to all rows come after the second trial."""
    curves = LearningCurves(study, state.tally)
    split = study.settings.chosen_split
    tables = {
        "mse": _scores(study, curves),
        "crossovers": Table(Crossover._fields, curves.crossovers()),
        "guesses": Table(("guess", "mse"), [(guess.key, guess.score) for guess in blind_guesses(study.rows)]),
        "left_out": _left_out(study.picked.selection),
        "split": Table(
            ("split", "groups", "reason"), [(split.kind, split.groups.count, split_in_words(study))]
        ),
    }
    for fitted in state.fitted:
        file_rows = study.picked.selection.file_rows[state.decisive_rows]
        tables["coefficients"] = _coefficients(study, fitted)
        tables["predictions"] = _predictions(study, fitted)
        tables["decisive_rows"] = Table(("file_row",), [(number,) for number in file_rows.tolist()])
    return tables


def _scores(study: TableStudy, curves: LearningCurves) -> Table:
    """Return a row for each size of the sweep and each estimator."""
    rows = []
    for size in study.settings.sweep:
        for column, key in enumerate(curves.keys):
            rows.append(["n_t", size, key, *curves.cells(curves.sizes.index(size), column)])
    return Table(("sweep", "x", "estimator", *COLUMNS), rows)


def _left_out(selection: Selection) -> Table:
    """Return a row for each row of the file that is not used, with the column at fault and the reason."""
    names = names_of(selection.table)
    lines = selection.table.arrays["lines"]
    rows = []
    for row in np.flatnonzero(selection.reasons).tolist():
        place = selection.places[selection.culprits[row]]
        rows.append((int(lines[row]), names[place], REASONS[selection.reasons[row]]))
    return Table(("file_row", "column", "reason"), rows)


def _coefficients(study: TableStudy, fitted: FullFit) -> Table:
    """Return a row for each intercept and each weight of each linear rule."""
    terms = ("intercept", *study.picked.observations)
    rows: list[tuple[Cell, ...]] = []
    for key, matrix in fitted.coefficients.items():
        for target, values in zip(study.picked.targets, matrix.T.tolist(), strict=True):
            rows += [(key, target, term, cell(value)) for term, value in zip(terms, values, strict=True)]
    return Table(("estimator", "target", "term", "value"), rows)


def _predictions(study: TableStudy, fitted: FullFit) -> Table:
    """Return a row for each estimator, each row of `apply_to` and each target."""
    new = study.settings.new_rows
    lines = new.table.arrays["lines"].tolist() if new else []
    rows = []
    for key, matrix in fitted.predictions.items():
        for number, (line, values) in enumerate(zip(lines, matrix.tolist(), strict=True), 1):
            for target, value in zip(study.picked.targets, values, strict=True):
                rows.append((number, key, target, cell(value), line))
    return Table(("row", "estimator", "target", "value", "file_row"), rows)
