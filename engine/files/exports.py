"""Results as files: tables, figures, and the experiment that reruns them."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.charts import Image, Line, Panel
from engine.errors import InputError
from engine.files.disk import make_folder, read_text, write_files
from engine.files.experiments import MAX_BYTES, SIGNATURE, experiment_text
from engine.lab import Cell, Table
from engine.labs import Experiment
from engine.run import Run

FIGURE_FORMATS = ("png", "svg", "pdf")
PANEL_FORMATS = (*FIGURE_FORMATS, "csv")
EXPERIMENT_FILE = "experiment.toml"


def table_text(table: Table, delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([table.columns, *table.rows])
    return text.getvalue()


def panel_table(panel: Panel) -> Table:
    """The numbers that a panel draws, in the units of its axes."""
    rows: list[Sequence[Cell]] = []
    images = [mark for mark in panel.marks if isinstance(mark, Image)]
    if images:
        for image in images:
            rows += [(image.name, i + 1, j + 1, float(v)) for (i, j), v in np.ndenumerate(image.values)]
        return Table(("matrix", "row", "column", "value"), rows)
    for line in panel.marks:
        if isinstance(line, Line) and line.name:
            edges = [np.full(len(line.x), np.nan) if edge is None else edge for edge in (line.low, line.high)]
            for numbers in np.column_stack([line.x, line.y, *edges]).tolist():
                if not math.isnan(numbers[1]):
                    rows.append((line.name, *(n if math.isfinite(n) else None for n in numbers)))
    return Table(("series", panel.x.label, panel.y.label, "low", "high"), rows)


def panel_bytes(panel: Panel, file_format: str) -> bytes:
    if file_format == "csv":
        # Labels hold Greek letters, and Excel needs the byte-order mark to read them.
        return table_text(panel_table(panel)).encode("utf-8-sig")
    from engine.files.figures import figure_bytes  # matplotlib is slow to import

    return figure_bytes(panel, file_format)


def prepare_results_folder(folder: Path, experiment: Experiment, source: Path | None = None) -> None:
    """Fail before the run, and never replace an experiment that somebody wrote or is running."""
    target = folder / EXPERIMENT_FILE
    if target.is_file():
        old = read_text(target, MAX_BYTES)
        is_source = source is not None and target.samefile(source)
        if old != experiment_text(experiment) and (is_source or not old.startswith(SIGNATURE)):
            raise InputError(f"The results would replace your file {target}. Choose another folder.")
    make_folder(folder)


def write_results(folder: Path, experiment: Experiment, run: Run, figures: Sequence[str]) -> list[str]:
    """Returns the names of the files."""
    contents = {
        f"{name}.csv": table_text(table).encode() for name, table in run.lab.tables(run.state).items()
    }
    contents[EXPERIMENT_FILE] = experiment_text(experiment).encode()
    if figures:
        view = run.lab.view(run.state)
        for panel in view.panels():
            contents |= {f"{panel.key}.{kind}": panel_bytes(view.alone(panel), kind) for kind in figures}
    write_files({folder / name: data for name, data in contents.items()})
    return list(contents)
