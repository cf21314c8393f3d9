"""A panel: one plot, gallery or table. A flow is here too, because its boxes are small panels."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts.axis import Axis
from estlab.engine.core.charts.legend import LegendEntry
from estlab.engine.core.charts.marks import (
    Arrows,
    Heat,
    Image,
    Line,
    Picture,
    Points,
    Span,
    Story,
    VerticalRule,
    Words,
)
from estlab.engine.core.charts.sheet import Sheet
from estlab.engine.core.charts.style import Colour

Layout = tuple[tuple[str, ...], ...]  # It names the panels of each row by their keys.

# These shares of the data's range are added on each side, so that no marker is cut by the frame.
_X_MARGIN = 0.03
_Y_MARGIN = 0.07
# A grid whose last row is full looks tidier, so one with gaps must have pictures that are clearly larger.
_WORTH_OF_A_RAGGED_GRID = 0.85
_USUAL_COLOURS = (-1.0, 1.0)  # This is the range of a panel that gives none.


@dataclass(frozen=True)
class Box:
    """A small live picture in a flow. Its panel gives the key, the label, the limits and the marks."""

    panel: "Panel"
    colour: Colour
    lit: bool = True
    opens: str = ""  # A click shows the tab with this key.


@dataclass(frozen=True)
class Link:
    """An arrow between two boxes of a flow."""

    source: str
    target: str
    lit: bool = True
    backwards: bool = False  # It carries a gradient, so it is dashed and points at its source.


@dataclass(frozen=True)
class Flight:
    """Points that travel through boxes. Each stop is a box's key, and the points on that box's axes."""

    stops: tuple[tuple[str, Points], ...]
    share: float = 1.0  # They are drawn at this share of their way.


@dataclass(frozen=True)
class Flow:
    """Boxes joined by arrows, alone in their panel. flows.py turns it into simpler marks."""

    name: str
    boxes: tuple[Box, ...]
    links: tuple[Link, ...]
    layouts: tuple[Layout, ...]  # The one with the largest boxes is used. A repeated key makes a wide box.
    flights: tuple[Flight, ...] = ()
    tags: tuple[str, ...] = ()


Mark = Words | Story | Flow | Line | Points | Arrows | Heat | Image | Picture | Sheet | VerticalRule


class SlotGrid(NamedTuple):
    """How a panel's pictures are arranged."""

    rows: int
    columns: int
    slot_width: float


@dataclass(frozen=True)
class Panel:
    """Marks on a pair of axes, with the words that go with them. Lessons and scripts name it by its key."""

    key: str
    title: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    legend: tuple[LegendEntry, ...] = ()  # Only this panel has these entries.
    note: str = ""
    subtitle: str = ""
    hint: str = ""  # It says what the mouse can do here, so exports leave it out.
    compares: bool = False  # A pinned run is drawn behind this one.
    colour_range: Span | None = None  # These are the ends of the colour bar, for images and heat maps.
    frame: tuple[Span, Span] | None = None  # These are fixed limits of x and y, as positions.
    square: bool = False
    width: float = 1.0  # It is relative to the others in its row.
    slots: int = 0  # It has room for so many pictures.
    columns: int = 0  # The slots stand in so many columns. With 0, as many as make the pictures largest.
    answer: str = ""  # It says in a sentence what the panel shows. The first in sight stands above the plots.
    handle: str = ""  # If it has one, the mouse can touch any place between the axes.
    bare: bool = False  # It has no ticks, grid or colour bar.
    leads: bool = False  # As the first of its row it takes the whole height, and the others stand beside it.
    starts: tuple[Mark, ...] = ()  # The marks of these names move from here. See motion.py.
    colour_label: str = ""  # It says what the colour bar measures.
    start_frame: tuple[Span, Span] | None = None  # In a motion, the frame moves from here.
    colour_knee: float = 0.0  # This is `Axis.knee` for the colours, so that small values show beside large.
    remark: str = ""  # In an export, this is the note of the whole view. A narrow figure may leave it out.

    @property
    def is_picture(self) -> bool:
        """Whether it shows images, a sheet, a story or a flow, and so has no axes."""
        return bool(self.slots) or any(isinstance(mark, Image | Sheet | Story | Flow) for mark in self.marks)

    @property
    def is_story(self) -> bool:
        return any(isinstance(mark, Story) for mark in self.marks)

    @property
    def is_sheet(self) -> bool:
        return any(isinstance(mark, Sheet) for mark in self.marks)

    @property
    def has_colour_bar(self) -> bool:
        return bool(self.colour_range) and not (self.bare or self.slots)

    @property
    def colour_axis(self) -> Axis:
        """The axis along the colour bar. Colours change evenly with the position on it."""
        return Axis(self.colour_label, knee=self.colour_knee)

    @property
    def colour_limits(self) -> Span:
        """The ends of the colour bar, as positions on its axis."""
        low, high = self.colour_axis.place(np.array(self.colour_range or _USUAL_COLOURS, float)).tolist()
        return low, high

    @property
    def heat(self) -> Heat | None:
        """The panel's heat map, if it has one."""
        return next((mark for mark in self.marks if isinstance(mark, Heat)), None)

    @property
    def pictures(self) -> list[Picture]:
        return [mark for mark in self.marks if isinstance(mark, Picture)]

    @property
    def slot_shape(self) -> float:
        """A slot's height over its width. The tallest picture fills it."""
        sizes = (picture.pixels.shape[:2] for picture in self.pictures)
        return max((height / width for height, width in sizes), default=1.0)

    def slot_grid(self, width: float, height: float, words: float) -> SlotGrid:
        """Return the grid with the largest pictures in this room. Each row needs `words` more height."""
        column_counts = [self.columns] if self.columns else range(1, self.slots + 1)
        shape = self.slot_shape
        grids = []
        for columns in column_counts:
            rows = math.ceil(self.slots / columns)
            slot_height = height / rows - words
            grids.append(SlotGrid(rows, columns, min(width / columns, slot_height / shape)))

        def worth(grid: SlotGrid) -> float:
            is_full = self.slots % grid.columns == 0
            return grid.slot_width if is_full else grid.slot_width * _WORTH_OF_A_RAGGED_GRID

        return max(grids, key=worth)

    def tags(self) -> set[str]:
        """Return the keys of the legend entries that this panel uses."""
        tags: set[str] = set()
        for mark in self.marks:
            tags.update(mark.tags)
            if isinstance(mark, Sheet):
                tags.update(tag for row in mark.rows for tag in row.tags)
        return tags

    def without(self, hidden: Collection[str]) -> Self:
        """Return the panel without the marks, and the rows of a sheet, that have one of these tags."""
        shown: list[Mark] = []
        for mark in self.marks:
            if any(tag in hidden for tag in mark.tags):
                continue
            shown.append(mark.without(hidden) if isinstance(mark, Sheet) else mark)
        return replace(self, marks=tuple(shown))

    def closed_up(self, omitted: Collection[str]) -> Self:
        """Return a gallery without the pictures that have these tags, and without the room that they leave.

        Slots that stand in fixed columns keep their grid, so only whole rows and columns of it can go.
        """
        kept = self.without(omitted).pictures
        if not kept or len(kept) == len(self.pictures):
            return self
        columns = self.columns or self.slots
        all_rows, all_columns = np.divmod([picture.slot for picture in self.pictures], columns)
        kept_rows, kept_columns = np.divmod([picture.slot for picture in kept], columns)
        grid = np.arange(math.ceil(self.slots / columns) * columns).reshape(-1, columns)
        grid = np.delete(grid, np.setdiff1d(all_rows, kept_rows), axis=0)
        grid = np.delete(grid, np.setdiff1d(all_columns, kept_columns), axis=1)
        old_slots = grid.ravel().tolist()
        pictures = tuple(replace(picture, slot=old_slots.index(picture.slot)) for picture in kept)
        _, columns_left = grid.shape
        return replace(self, marks=pictures, slots=grid.size, columns=columns_left if self.columns else 0)

    def limits(self) -> tuple[Span, Span]:
        """Return the x and y ranges, as positions. Bands are left out: early ones would squash the curves."""
        if self.frame:
            return self.frame
        xs: list[Array] = []
        ys: list[Array] = []
        for mark in self.marks:
            if isinstance(mark, Line):
                if not mark.reference:
                    xs.append(mark.x)
                ys.append(mark.y)
                if not mark.style.joined:
                    ys += [whisker for whisker in (mark.low, mark.high) if whisker is not None]
            elif isinstance(mark, Points | Arrows):
                xs.append(mark.x)
                ys.append(mark.y)
            elif isinstance(mark, VerticalRule):
                xs.append(np.array([mark.x]))
            elif isinstance(mark, Image):
                rows, columns = mark.values.shape
                xs.append(np.array([mark.left, mark.left + columns]))
                ys.append(np.array([0, rows]))
        if self.is_picture:
            return self.x.span(xs, margin=0), self.y.span(ys, margin=0)
        return self.x.span(xs, _X_MARGIN), self.y.span(ys, _Y_MARGIN)


def plain_panel(key: str, title: str, *marks: Mark, **more: Any) -> Panel:
    """Return a panel whose axes have no labels."""
    return Panel(key, title, Axis(""), Axis(""), marks, **more)


def sheet_panel(key: str, title: str, sheet: Sheet, subtitle: str = "", **more: Any) -> Panel:
    """Return a panel that shows a table of numbers."""
    return plain_panel(key, title, sheet, subtitle=subtitle, **more)


def gallery(
    key: str, title: str, pictures: Sequence[Picture], subtitle: str = "", slots: int = 0, **more: Any
) -> Panel:
    """Return a panel of pictures. Give `slots` to keep room for pictures that are still to come."""
    return plain_panel(key, title, *pictures, subtitle=subtitle, slots=slots or len(pictures), **more)
