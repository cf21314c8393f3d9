"""The numbers that a panel draws, as a table."""

from collections.abc import Sequence
from dataclasses import replace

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
    Picture,
    Points,
    Sheet,
    Story,
)
from estlab.engine.core.lab import Cell, Table, cell

_BAND_COLUMNS = ("low", "high")  # Every plot's table has these, so that a script can rely on them.
_OPTIONAL_COLUMNS = ("dx", "dy", "value")


def panel_table(panel: Panel) -> Table:
    """Return the numbers that a panel draws, in the units of its axes."""
    for mark in panel.marks:
        match mark:
            case Story():
                return Table((panel.title,), [(text,) for text in (mark.name, *mark.equations)])
            case Flow():
                return _series_table(Axis("x"), Axis("y"), _marks_in_boxes(mark))
            case Sheet():
                rows = [(row.label, *map(cell, row.values)) for row in mark.rows]
                return Table((mark.name, *mark.columns), rows)
    if panel.pictures:
        return _pixel_table(panel.pictures)
    images = [mark for mark in panel.marks if isinstance(mark, Image)]
    if images:
        return _matrix_table(images)
    return _series_table(panel.x, panel.y, panel.marks)


def _marks_in_boxes(flow: Flow) -> list[Mark]:
    """Return the named marks of every box, with the box's title before each name."""
    marks: list[Mark] = []
    for box in flow.boxes:
        named = (mark for mark in box.panel.marks if mark.name)
        marks += [replace(mark, name=f"{box.panel.title}: {mark.name}") for mark in named]
    return marks


def _pixel_table(pictures: Sequence[Picture]) -> Table:
    """Return a row for each pixel. Pictures, rows and columns are counted from 1."""
    rows: list[Sequence[Cell]] = []
    for picture in pictures:
        size = picture.pixels.shape[:2]
        colours = np.broadcast_to(picture.pixels, (*size, 3)).reshape(-1, 3).tolist()
        for (row, column), colour in zip(np.ndindex(size), colours, strict=True):
            rows.append((picture.slot + 1, picture.name, row + 1, column + 1, *map(cell, colour)))
    return Table(("picture", "name", "row", "column", "red", "green", "blue"), rows)


def _matrix_table(images: Sequence[Image]) -> Table:
    """Return a row for each entry of each matrix. Rows and columns are counted from 1."""
    rows: list[Sequence[Cell]] = []
    for image in images:
        for (row, column), value in np.ndenumerate(image.values):
            rows.append((image.name, row + 1, column + 1, float(value)))
    return Table(("matrix", "row", "column", "value"), rows)


def _series_table(x_axis: Axis, y_axis: Axis, marks: Sequence[Mark]) -> Table:
    """Return a row for each point of each named mark. A mark with no name is only decoration."""
    series = [(mark.name, _columns_of(mark)) for mark in marks if mark.name]
    used = {key for _, columns in series for key in columns}
    further = [*_BAND_COLUMNS, *(key for key in _OPTIONAL_COLUMNS if key in used)]
    rows: list[Sequence[Cell]] = []
    for name, columns in series:
        if not columns:
            continue
        missing = np.full(len(columns["x"]), np.nan)
        points = np.column_stack([columns.get(key, missing) for key in ("x", "y", *further)])
        is_drawn = ~np.isnan(columns["y"])
        rows += [(name, *map(cell, point)) for point in points[is_drawn].tolist()]
    return Table(("series", x_axis.label, y_axis.label, *further), rows)


def _columns_of(mark: Mark) -> dict[str, Array]:
    """Return the mark's arrays by the names of their columns. Words and rules have none."""
    match mark:
        case Heat():
            x, y = np.meshgrid(*mark.middles(), indexing="ij")
            return {"x": x.ravel(), "y": y.ravel(), "value": mark.values.ravel()}
        case Arrows():
            return {"x": mark.x, "y": mark.y, "dx": mark.dx, "dy": mark.dy}
        case Line(low=np.ndarray() as low, high=np.ndarray() as high):
            return {"x": mark.x, "y": mark.y, "low": low, "high": high}
        case Line() | Points():
            return {"x": mark.x, "y": mark.y}
    return {}
