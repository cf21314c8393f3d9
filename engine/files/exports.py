"""Tables and panels as the bytes of a file."""

import csv
import io
import math
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    Arrows,
    Axis,
    Flow,
    Heat,
    Image,
    Line,
    Mark,
    Panel,
    Points,
    Sheet,
    Story,
)
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.core.settings import Settings
from estlab.engine.files.decoding import SUFFIXES
from estlab.engine.files.look import Look
from estlab.engine.files.tables import split_options

FIGURE_FORMATS = ("png", "svg", "pdf")

_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[-=+@])")


def table_text(table: Table, delimiter: str = ",") -> str:
    text = io.StringIO()
    rows = (map(as_text, row) for row in (table.columns, *table.rows))
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_text(cell: Cell) -> Cell:
    """Put an apostrophe wherever a spreadsheet might start a formula, even after a semicolon."""
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell


def panel_table(panel: Panel) -> Table:
    """Give the numbers that a panel draws, in the units of its axes."""
    rows: list[Sequence[Cell]] = []
    for mark in panel.marks:
        if isinstance(mark, Story):
            return Table((panel.title,), [(text,) for text in (mark.name, *mark.equations)])
        if isinstance(mark, Flow):
            boxes = (box.panel for box in mark.boxes)
            inner = (replace(m, name=f"{p.title}: {m.name}") for p in boxes for m in p.marks if m.name)
            return panel_table(replace(panel, marks=tuple(inner), x=Axis("x"), y=Axis("y")))
    for sheet in panel.marks:
        if isinstance(sheet, Sheet):
            return Table((sheet.name, *sheet.columns), [(r.label, *map(cell, r.values)) for r in sheet.rows])
    if panel.pictures:
        for picture in panel.pictures:
            cells = np.ndindex(picture.pixels.shape[:2])
            colours = np.broadcast_to(picture.pixels, (*picture.pixels.shape[:2], 3)).reshape(-1, 3).tolist()
            rows += [
                (picture.slot + 1, picture.name, i + 1, j + 1, *map(cell, colour))
                for (i, j), colour in zip(cells, colours, strict=True)
            ]
        return Table(("picture", "name", "row", "column", "red", "green", "blue"), rows)
    images = [mark for mark in panel.marks if isinstance(mark, Image)]
    if images:
        for image in images:
            rows += [(image.name, i + 1, j + 1, float(v)) for (i, j), v in np.ndenumerate(image.values)]
        return Table(("matrix", "row", "column", "value"), rows)
    series = [(mark.name, numbers) for mark in panel.marks if mark.name and (numbers := _numbers(mark))]
    keys = ["x", "y", "low", "high"]
    keys += [key for key in ("dx", "dy", "value") if any(key in numbers for _, numbers in series)]
    for name, numbers in series:
        missing = np.full(len(numbers["x"]), np.nan)
        for row in np.column_stack([numbers.get(key, missing) for key in keys]).tolist():
            if not math.isnan(row[1]):
                rows.append((name, *map(cell, row)))
    return Table(("series", panel.x.label, panel.y.label, *keys[2:]), rows)


def _numbers(mark: Mark) -> dict[str, Array]:
    if isinstance(mark, Heat):
        x, y = np.meshgrid(*mark.middles(), indexing="ij")
        return {"x": x.ravel(), "y": y.ravel(), "value": mark.values.ravel()}
    if isinstance(mark, Line | Points | Arrows):
        found = {key: getattr(mark, key, None) for key in ("x", "y", "low", "high", "dx", "dy")}
        return {key: values for key, values in found.items() if values is not None}
    return {}


def panel_bytes(panel: Panel, file_format: str, look: Look = Look()) -> bytes:
    if file_format == "csv":
        # Labels hold Greek letters, and Excel needs the byte-order mark to read them.
        return table_text(panel_table(panel)).encode("utf-8-sig")
    from estlab.engine.files.figures import figure_bytes  # matplotlib is slow to import

    return figure_bytes([panel], file_format, look)


def is_input(path: Path, settings: Settings) -> bool:
    """Tell whether the settings name this file, by any path, or a folder of pictures that holds it."""
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises for a name that is too long
        return False
    for named in (split_options(Path(value))[0] for _, value in settings if isinstance(value, DataFile)):
        with suppress(OSError):
            if path.samefile(named):
                return True
            if path.suffix.lower() in SUFFIXES and path.resolve().is_relative_to(named.resolve()):
                return True
    return False


def refuse_to_replace_input(path: Path, settings: Settings) -> None:
    if is_input(path, settings):
        raise InputError(f"This would replace your file {path}, which the lab reads. Choose another name.")
