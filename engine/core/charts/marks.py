"""The simple things that a panel can show.

Every mark has a `name`, for read-outs and exported tables. Its `tags` are the keys of the legend entries
that hide it. A mark with a `handle` can be touched with the mouse, and the lab then gets a `Touch`.
"""

from dataclasses import dataclass

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts.style import HEAT, Colour, Style

Span = tuple[float, float]  # The low end comes first.

_ELLIPSE_POINTS = 97  # The last repeats the first, which closes the curve.


@dataclass(frozen=True)
class Line:
    """A curve with a gap at each NaN. `low` and `high` are a band if it is joined, and whiskers if not."""

    name: str
    tags: tuple[str, ...]
    style: Style
    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None
    filled: bool = False  # The area under it is shaded.
    reference: bool = False  # It is a level to judge by: it widens no x axis, and no other run repeats it.


@dataclass(frozen=True)
class Points:
    """Small dots, or with `sizes` the style's marker at those multiples of its area."""

    name: str
    tags: tuple[str, ...]
    style: Style
    x: Array
    y: Array
    sizes: Array | None = None
    linked: bool = False  # Point i of every linked mark in a view is one thing, and all are ringed on hover.
    handle: str = ""
    in_turn: bool = False  # In a motion, they move one after another.


@dataclass(frozen=True)
class Arrows:
    """Arrows from (x, y) to (x + dx, y + dy)."""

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
    one_sided: bool = False  # It is clear at the low end, as suits a density.
    colours: tuple[Colour, Colour] = HEAT

    def middles(self) -> list[Array]:
        """Return the x of each column of cells, and the y of each row."""
        middles = []
        for (low, high), cells in zip(self.box, self.values.shape, strict=True):
            middles.append(low + (high - low) * (np.arange(cells) + 0.5) / cells)
        return middles


@dataclass(frozen=True)
class Image:
    """A matrix with row 0 on top and cells of size 1, whose lower left corner is at (left, 0)."""

    name: str
    values: Array
    left: float
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Picture:
    """A picture in one of a panel's `slots`."""

    name: str
    pixels: Array  # Its shape is (rows, columns, 1 or 3). A value is from 0 to 1, or NaN if it is missing.
    slot: int
    tags: tuple[str, ...] = ()
    label: str = ""  # It stands above the picture.
    caption: str = ""  # It stands below the picture.
    colour: Colour | None = None  # The frame and the label have it.
    handle: str = ""
    divider: float | None = None  # Two pictures meet in it here, at this share of its width.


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

    name: str  # It is the sentence.
    phases: tuple[str, ...]
    phase: str  # It is the one of `phases` that is shown, or empty.
    equations: tuple[str, ...]  # They are plain text.
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Touch:
    """A press or a stroke of the mouse on something that has a handle.

    On a plot, places are values on its axes. On a picture, they are shares of its sides, from the top left.
    """

    handle: str
    start: tuple[float, float]
    end: tuple[float, float]
    shifted: bool  # The Shift key was down.
    point: int | None = None  # It is the index of the point that is dragged.
    notches: float = 0.0  # The wheel turned so far, over a picture whose panel has a handle.


def ellipse(middle: Array, root: Array) -> Array:
    """Return the curve middle + root·u for u on the unit circle, with x and y as its two rows.

    If root·rootᵀ is a covariance, this is its ellipse of one standard deviation.
    """
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_POINTS)
    circle = np.array([np.cos(angles), np.sin(angles)])
    return middle[:, None] + root @ circle
