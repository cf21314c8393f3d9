"""The colours, dashes and markers that a mark can have."""

import re
from dataclasses import dataclass
from typing import Literal

Colour = Literal[
    "ink", "grey", "blue", "vermilion", "green", "sky", "purple", "amber", "wine", "violet", "olive", "yellow"
]
Marker = Literal["circle", "square", "triangle", "wedge", "diamond", "cross", "plus", "star"]
Dash = tuple[float, ...]  # These lengths are drawn and left out in turn. They count line widths.

# Okabe and Ito's colour-blind safe hues, and three more. Each has a shade for a light and for a dark ground.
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
    "violet": ("#6a2fd0", "#c4a1ff"),
    "olive": ("#6b6b00", "#b5c94a"),
    "yellow": ("#ffd800", "#c2b21c"),  # It is for fields, since a line of it is too pale.
}
# A matrix is drawn with these, from its most negative entry to its most positive one.
DIVERGING = ("#08457e", "#5ba3d0", "#f7f7f7", "#ee9350", "#9c3a00")
# A heat map has these at its low and its high end, and is clear between them.
HEAT: tuple[Colour, Colour] = ("vermilion", "blue")

# Each of these marks lies over or under others, which must still show through.
HEAT_OPACITY = 0.5
DOT_OPACITY = 0.75
BAND_OPACITY = 0.22
FAINT_OPACITY = 0.4

SOLID: Dash = ()
DASHED: Dash = (4, 2)
DOTTED: Dash = (1, 1.6)

# It finds a symbol and its subscript, as in n_t. Only these get one, so other text is shown as it was typed.
SUBSCRIPTED = re.compile(r"\b(n(?=_t\b)|N(?=_[xy]\b)|μ(?=_y\b)|[CĈ](?=_[xy]{2}\b)|[Lθ](?=_[DG]\b))_(\w+)")


@dataclass(frozen=True)
class Style:
    """How a mark is drawn."""

    colour: Colour
    dash: Dash = SOLID
    marker: Marker | None = None
    weight: float = 1.0  # It scales the line and the marker.
    hollow: bool = False
    faint: bool = False
    joined: bool = True  # If it is False, the markers are drawn with no line between them.
