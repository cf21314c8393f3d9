"""Charts as plain data. The window and the figure export draw the same panels."""

import re
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.wording import fixed

Colour = Literal["ink", "grey", "blue", "vermilion", "green", "sky", "purple", "amber", "wine", "yellow"]
Marker = Literal["circle", "square", "triangle", "wedge", "diamond", "cross", "plus", "star"]
Dash = tuple[float, ...]  # lengths on and off, in line widths
Span = tuple[float, float]
Layout = tuple[tuple[str, ...], ...]  # rows of panels, by their keys

# Okabe and Ito's colour-blind safe hues, and one more: (on a light ground, on a dark one).
PALETTE: dict[Colour, tuple[str, str]] = {
    "ink": ("#15181d", "#f1f3f5"),
    "grey": ("#6b7280", "#9aa3af"),
    "blue": ("#0060a8", "#4d9fff"),
    "vermilion": ("#d55e00", "#ff8a47"),
    "green": ("#009e73", "#2fd0a0"),
    "sky": ("#3aa3e0", "#a5deff"),
    "purple": ("#b8569a", "#eb9bcd"),
    "amber": ("#bf8a00", "#f0e442"),
    "wine": ("#7a1745", "#ff6b81"),
    "yellow": ("#ffd800", "#c2b21c"),  # It is for fields, since a line of it is too pale.
}
DIVERGING = ("#08457e", "#5ba3d0", "#f7f7f7", "#ee9350", "#9c3a00")
HEAT: tuple[Colour, Colour] = "vermilion", "blue"  # at the low end and the high one, and clear between
HEAT_OPACITY = 0.5
DOT_OPACITY = 0.75
BAND_OPACITY = 0.22
FAINT_OPACITY = 0.4

SOLID: Dash = ()
DASHED: Dash = (4, 2)
DOTTED: Dash = (1, 1.6)

# Only these symbols get a subscript, so any other text is shown as it was typed.
SUBSCRIPTED = re.compile(r"\b(n(?=_t\b)|N(?=_[xy]\b)|μ(?=_y\b)|[CĈ](?=_[xy]{2}\b)|[Lθ](?=_[DG]\b))_(\w+)")


@dataclass(frozen=True)
class Style:
    colour: Colour
    dash: Dash = SOLID
    marker: Marker | None = None
    weight: float = 1.0  # scales the line and the marker
    hollow: bool = False
    faint: bool = False
    joined: bool = True  # False draws the markers alone


@dataclass(frozen=True)
class LegendEntry:
    """Hiding an entry hides every mark that has its key among its tags."""

    key: str
    label: str
    style: Style
    help: str = ""
    value: str = ""
    starts_hidden: bool = False
    formula: str = ""  # Markdown with $maths$: its equation, what the symbols mean, and what it is told.

    def line(self, x: Array, y: Array, name: str | None = None, **style: Any) -> "Line":
        """Draw this entry as a curve, with any changes to its name and its style."""
        return Line(self.label if name is None else name, (self.key,), replace(self.style, **style), x, y)

    def points(self, x: Array, y: Array, size: float = 0, name: str = "", **style: Any) -> "Points":
        """Draw this entry as small dots, or with a `size` as its marker."""
        sizes = np.full(len(x), float(size)) if size else None
        return Points(name or self.label, (self.key,), replace(self.style, **style), x, y, sizes)

    def level(self, x: Array | Span, value: float, name: str | None = None, **style: Any) -> "Line":
        """Draw this entry as a constant to judge the other curves by."""
        line = self.line(np.array(x, float), np.full(len(x), value), name, **style)
        return replace(line, reference=True)

    def histogram(self, values: Array, edges: Array, style: Style) -> "Line":
        """Draw the finite values as a density. Those beyond the edges keep their share of it."""
        values = values[np.isfinite(values)]
        heights = np.histogram(values, edges)[0] / (max(len(values), 1) * np.diff(edges))
        x, y = np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]
        return Line(self.label, (self.key,), style, x, y, filled=True)

    def row(self, values: Iterable[float]) -> "SheetRow":
        return SheetRow(self.label, self.style.colour, tuple(values), (self.key,))


@dataclass(frozen=True)
class Line:
    """A curve with a gap at each NaN. `low` and `high` are a band if joined, and whiskers if not."""

    name: str
    tags: tuple[str, ...]
    style: Style
    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None
    filled: bool = False  # the area under it is shaded
    reference: bool = False  # a level to judge by: it widens no x axis, and other runs do not repeat it


@dataclass(frozen=True)
class Points:
    """Small dots, or with `sizes` the style's marker at those multiples of its area."""

    name: str
    tags: tuple[str, ...]
    style: Style
    x: Array
    y: Array
    sizes: Array | None = None
    linked: bool = False  # point i of every linked mark in a view is one thing, and is ringed on hover
    handle: str = ""  # If it has one, the mouse can drag each point.
    in_turn: bool = False  # In a motion, they move one after another.


@dataclass(frozen=True)
class Arrows:
    name: str
    tags: tuple[str, ...]
    style: Style
    x: Array
    y: Array
    dx: Array
    dy: Array


@dataclass(frozen=True)
class Heat:
    """A function over a box. values[i, j] is at the middle of the cell i across and j up, or NaN."""

    name: str
    tags: tuple[str, ...]
    values: Array
    box: tuple[Span, Span]
    one_sided: bool = False  # clear at the low end, as suits a density
    colours: tuple[Colour, Colour] = HEAT

    def middles(self) -> list[Array]:
        spans = zip(self.box, self.values.shape, strict=True)
        return [low + (high - low) * (np.arange(cells) + 0.5) / cells for (low, high), cells in spans]


@dataclass(frozen=True)
class Image:
    """A matrix with row 0 on top and unit cells, whose lower left corner is at (left, 0)."""

    name: str
    values: Array
    left: float
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Picture:
    """One of a panel's `slots`. pixels: (rows, columns, 1 or 3) in [0, 1], and NaN where there is none."""

    name: str
    pixels: Array
    slot: int
    tags: tuple[str, ...] = ()
    label: str = ""  # above it
    caption: str = ""  # below it
    colour: Colour | None = None  # of its frame and its label
    handle: str = ""  # if it has one, the mouse can touch it
    divider: float | None = None  # where two pictures meet in it, as a share of its width


@dataclass(frozen=True)
class Touch:
    """A press or a stroke of the mouse on something that has a handle.

    On a plot, places are values on its axes. On a picture, they are shares of its sides, from the top left.
    """

    handle: str
    start: tuple[float, float]
    end: tuple[float, float]
    shifted: bool
    point: int | None = None  # the one that is dragged
    notches: float = 0.0  # of the wheel, over a picture whose panel has a handle


@dataclass(frozen=True)
class SheetRow:
    label: str
    colour: Colour
    values: tuple[float, ...]  # NaN where there is none
    tags: tuple[str, ...] = ()  # the legend entries that hide it


@dataclass(frozen=True)
class Sheet:
    """A table of numbers, alone in its panel. `name` heads the labels."""

    name: str
    columns: tuple[str, ...]
    rows: tuple[SheetRow, ...]
    digits: int = 3
    tags: tuple[str, ...] = ()
    decimals: int | None = None  # in place of a number of digits
    wins: tuple[Literal["least", "most", ""], ...] = ()  # in each column

    def without(self, hidden: Collection[str]) -> Self:
        return replace(self, rows=tuple(row for row in self.rows if not any(t in hidden for t in row.tags)))

    def winners(self) -> set[tuple[int, int]]:
        """Give the places in `texts` of the best numbers in sight, so nothing hidden is given away."""
        found: set[tuple[int, int]] = set()
        for column, wins in enumerate(self.wins if len(self.rows) > 1 else ()):
            costs = np.array([row.values[column] for row in self.rows]) * (-1 if wins == "most" else 1)
            best = np.isclose(costs, np.fmin.reduce(costs), rtol=1e-7, atol=0) & bool(wins)
            found |= {(row + 1, column + 1) for row in np.flatnonzero(best).tolist()}
        return found

    def _text(self, value: float) -> str:
        if np.isnan(value):
            return "–"
        return short(value, self.digits) if self.decimals is None else fixed(value, self.decimals)

    def texts(self) -> list[list[str]]:
        """Give every cell as text, with the heading as the first row."""
        body = ([row.label, *map(self._text, row.values)] for row in self.rows)
        return [[self.name, *self.columns], *body]


@dataclass(frozen=True)
class VerticalRule:
    """A labelled position on the x axis. Dragging it changes `setting`, if one is named."""

    name: str
    x: float
    setting: str | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Words:
    """One line of text, which is `name`, centred on a place on the axes."""

    name: str
    x: float
    y: float
    colour: Colour = "ink"
    bold: bool = False
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Story:
    """What is happening now, alone in its panel: the phases, a plain sentence, and its equations."""

    name: str  # the sentence
    phases: tuple[str, ...]
    phase: str  # the one of them that is shown, if any
    equations: tuple[str, ...]  # as plain text
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Box:
    """A small live picture in a flow. Its panel gives the key, the label, the limits and the marks."""

    panel: "Panel"
    colour: Colour
    lit: bool = True
    opens: str = ""  # the tab that a click shows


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
    share: float = 1.0  # of the way, at which they are drawn


@dataclass(frozen=True)
class Flow:
    """Boxes joined by arrows, alone in their panel. `flows.py` turns it into simpler marks."""

    name: str
    boxes: tuple[Box, ...]
    links: tuple[Link, ...]
    layouts: tuple[Layout, ...]  # The one with the largest boxes is used. A repeated key makes a wide box.
    flights: tuple[Flight, ...] = ()
    tags: tuple[str, ...] = ()


Mark = Words | Story | Flow | Line | Points | Arrows | Heat | Image | Picture | Sheet | VerticalRule


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    whole: bool = False  # only whole numbers get a tick
    includes: tuple[float, ...] = field(default=(), compare=False)  # values that the range always covers
    quiet: bool = False  # the window leaves out the label, to save room

    def place(self, values: Array) -> Array:
        """Give positions along the axis. On a log axis, what is not positive lies infinitely far down."""
        if not self.log:
            return values
        with np.errstate(divide="ignore"):
            return np.log10(np.maximum(values, 0))

    def value_at(self, position: float) -> float:
        return 10.0 ** min(position, 300) if self.log else position


@dataclass(frozen=True)
class Panel:
    key: str
    title: str
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    legend: tuple[LegendEntry, ...] = ()  # entries that only this panel has
    note: str = ""
    subtitle: str = ""
    hint: str = ""  # It says what the mouse can do here, so exports leave it out.
    compares: bool = False  # whether a pinned run is drawn behind this one
    colour_range: Span | None = None  # the ends of the colour bar, for images and heat maps
    frame: tuple[Span, Span] | None = None  # fixed limits, as positions
    square: bool = False
    width: float = 1.0  # beside the others in its row
    slots: int = 0  # for pictures
    columns: int = 0  # of those slots; with 0, as many as make the pictures largest
    answer: str = ""  # What it shows, in a sentence. The first in sight stands above the plots.
    handle: str = ""  # If it has one, the mouse can touch any place between the axes.
    bare: bool = False  # It has no ticks, grid or colour bar.
    leads: bool = False  # As the first of its row it takes the whole height, and the others stand beside it.
    starts: tuple[Mark, ...] = ()  # The marks of these names move from here. See `motion.py`.
    colour_label: str = ""  # It says what the colour bar measures.

    @property
    def is_picture(self) -> bool:
        """Tell whether it shows images, a sheet, a story or a flow, and so has no axes."""
        return bool(self.slots) or any(isinstance(mark, Image | Sheet | Story | Flow) for mark in self.marks)

    @property
    def is_story(self) -> bool:
        return any(isinstance(mark, Story) for mark in self.marks)

    @property
    def has_colour_bar(self) -> bool:
        return bool(self.colour_range) and not (self.bare or self.slots)

    @property
    def is_sheet(self) -> bool:
        return any(isinstance(mark, Sheet) for mark in self.marks)

    @property
    def pictures(self) -> list[Picture]:
        return [mark for mark in self.marks if isinstance(mark, Picture)]

    @property
    def slot_shape(self) -> float:
        """Give a slot's height over its width. The tallest picture fills it."""
        return max((each.pixels.shape[0] / each.pixels.shape[1] for each in self.pictures), default=1.0)

    def slot_grid(self, width: float, height: float, words: float) -> tuple[int, int, float]:
        """Give the rows, the columns and a slot's width, where each row needs `words` more height."""
        choices = []
        for columns in [self.columns] if self.columns else range(1, self.slots + 1):
            rows = -(-self.slots // columns)
            choices.append((rows, columns, min(width / columns, (height / rows - words) / self.slot_shape)))
        return max(choices, key=lambda grid: grid[2] * (1 if self.slots % grid[1] == 0 else 0.85))

    @property
    def heat(self) -> Heat | None:
        return next((mark for mark in self.marks if isinstance(mark, Heat)), None)

    def tags(self) -> set[str]:
        rows = (row for mark in self.marks if isinstance(mark, Sheet) for row in mark.rows)
        return {tag for mark in self.marks for tag in mark.tags} | {tag for row in rows for tag in row.tags}

    def without(self, hidden: Collection[str]) -> Self:
        shown = (mark for mark in self.marks if not any(tag in hidden for tag in mark.tags))
        return replace(self, marks=tuple(m.without(hidden) if isinstance(m, Sheet) else m for m in shown))

    def limits(self) -> tuple[Span, Span]:
        """Give the x and y ranges, as positions. Bands are left out: early ones would squash the curves."""
        if self.frame:
            return self.frame
        xs, ys = [np.array(self.x.includes)], [np.array(self.y.includes)]
        for mark in self.marks:
            if isinstance(mark, Line):
                xs += [] if mark.reference else [mark.x]
                ys.append(mark.y)
                if not mark.style.joined:
                    ys += [edge for edge in (mark.low, mark.high) if edge is not None]
            elif isinstance(mark, Points | Arrows):
                xs.append(mark.x)
                ys.append(mark.y)
            elif isinstance(mark, VerticalRule):
                xs.append(np.array([mark.x]))
            elif isinstance(mark, Image):
                xs.append(np.array([mark.left, mark.left + mark.values.shape[1]]))
                ys.append(np.array([0, mark.values.shape[0]]))
        margin = 0.0 if self.is_picture else 1.0
        return _span(self.x, xs, 0.03 * margin), _span(self.y, ys, 0.07 * margin)


def _span(axis: Axis, parts: list[Array], margin: float) -> Span:
    positions = axis.place(np.concatenate(parts))
    positions = positions[np.isfinite(positions)]
    low, high = (float(positions.min()), float(positions.max())) if positions.size else (0.0, 1.0)
    pad = margin * (high - low) if high - low > 1e-9 * max(abs(low), abs(high)) else 0.1 * abs(low) or 0.5
    return low - pad, high + pad


@dataclass(frozen=True)
class Tab:
    """One named view of a run. Panels that the lab does not give at the moment are left out of it."""

    key: str
    label: str
    rows: Layout
    heights: tuple[float, ...] = ()  # The rows are equally high unless each has its share here.
    opens: bool = False  # Until the user chooses a view, this one is shown in place of the first.

    def keys(self) -> set[str]:
        return {key for row in self.rows for key in row}


class _EveryPanel:
    def __contains__(self, key: object) -> bool:
        return True


EVERY_PANEL: Container[str] = _EveryPanel()


@dataclass(frozen=True)
class View:
    """All that a lab shows at one moment. If it has tabs, they arrange the panels of its rows."""

    rows: tuple[tuple[Panel, ...], ...]
    legend: tuple[LegendEntry, ...]
    insets: tuple[Panel, ...] = ()  # small plots in the form, each under the setting that is its key
    note: str = ""  # what holds for every panel
    heights: tuple[float, ...] = (0.56, 0.44)  # of the rows, if there are as many
    credit: str = ""  # for the data
    # `Run.view` takes these from the lab.
    question: str = ""
    model: str = ""
    tabs: tuple[Tab, ...] = ()

    def in_rows(self) -> list[Panel]:
        """List the panels, without the insets."""
        return [panel for row in self.rows for panel in row]

    def panels(self) -> list[Panel]:
        return [*self.in_rows(), *self.insets]

    def answers(self) -> dict[str, str]:
        """Give the sentence of each panel that has one, by the panel's key."""
        return {panel.key: panel.answer for panel in self.in_rows() if panel.answer}

    def mapped(self, change: Callable[[Panel], Panel]) -> Self:
        """Change each panel in the rows."""
        return replace(self, rows=tuple(tuple(map(change, row)) for row in self.rows))

    def with_used_legend(self, also: Container[str] = ()) -> Self:
        """Keep only the legend entries that the rows use, and those with the keys in `also`."""
        used = {tag for panel in self.in_rows() for tag in panel.tags()}
        return replace(self, legend=tuple(e for e in self.legend if e.key in used or e.key in also))

    def curves(self) -> list[str]:
        """Give the keys of all that can be hidden."""
        entries = (*self.legend, *(entry for panel in self.panels() for entry in panel.legend))
        return list(dict.fromkeys(entry.key for entry in entries))

    def hidden_at_first(self) -> frozenset[str]:
        return frozenset(entry.key for entry in self.legend if entry.starts_hidden)

    def alone(self, panel: Panel, hidden: Collection[str] = ()) -> Panel:
        """Give the panel as it is exported: what is visible, with a legend of its own."""
        shown = panel.without(hidden)
        used = {tag for mark in shown.marks for tag in mark.tags}
        legend = tuple(entry for entry in (*self.legend, *panel.legend) if entry.key in used)
        notes = panel.note, self.note, self.credit
        return replace(shown, legend=legend, note=" ".join(filter(None, notes)))

    def excerpt(self, keys: Container[str], hidden: Collection[str] = ()) -> Self:
        """Give these panels as they are exported together. The last has the notes that hold for all."""
        rows = [[panel for panel in row if panel.key in keys] for row in (*self.rows, self.insets)]
        rows, bare = [row for row in rows if row], replace(self, note="", credit="")
        alone = (tuple((self if p is rows[-1][-1] else bare).alone(p, hidden) for p in row) for row in rows)
        return replace(bare, rows=tuple(alone), legend=(), insets=())


def plain_panel(key: str, title: str, *marks: Mark, **more: Any) -> Panel:
    """Make a panel whose axes have no labels."""
    return Panel(key, title, Axis(""), Axis(""), marks, **more)


def sheet_panel(key: str, title: str, sheet: Sheet, subtitle: str = "", **more: Any) -> Panel:
    return plain_panel(key, title, sheet, subtitle=subtitle, **more)


def gallery(
    key: str, title: str, pictures: Sequence[Picture], subtitle: str = "", slots: int = 0, **more: Any
) -> Panel:
    return plain_panel(key, title, *pictures, subtitle=subtitle, slots=slots or len(pictures), **more)


def ellipse(middle: Array, root: Array) -> Array:
    """Give x and y as rows, around the circle of radius 1 once `root` has stretched it."""
    angles = np.linspace(0, 2 * np.pi, 97)
    return middle[:, None] + root @ np.array([np.cos(angles), np.sin(angles)])


def short(value: float, digits: int = 3) -> str:
    """Write a number as a plot shows it."""
    rounded = float(f"{value:.{digits}g}")
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(rounded) < 1e7 else f"{rounded:z.{digits}g}"
    return text.replace("-", "−").replace("inf", "∞")
