"""matplotlib's settings for a figure. Every size follows the font size, so that small figures stay clear."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import rcParams

from estlab.engine.core.charts import FAINT_OPACITY, PALETTE, Colour, Style
from estlab.engine.files.look import USUAL_FONT, Look

POINTS_PER_INCH = 72
RULING = "#e4e7eb"  # The colour of grid lines.
USUAL_FAMILY = "DejaVu Sans"  # It comes with matplotlib, so figures look the same on every computer.

_SMALL = 0.833  # This is matplotlib's size "small", as a share of the font size.
_LINE_SPACING = 1.15
# These are in points, at the usual font size.
_LINE_WIDTH = 1.8
_MARKER_SIZE = 5.5
_STAR_SIZE = 8.5  # A star is mostly gaps, so it must be wider to look as large.
_FRAME_WIDTH = 0.77
_LARGEST_SCALE = 1.5  # With a still larger font, lines and markers would hide each other.

_MARKERS = {
    "circle": "o",
    "square": "s",
    "triangle": "^",
    "wedge": "v",
    "diamond": "D",
    "cross": "X",
    "plus": "P",
    "star": "*",
}
_SETTINGS_LOCK = threading.RLock()  # matplotlib's settings are global, so one figure is drawn at a time.


class PanelRoom(NamedTuple):
    """About how much space a panel has for its axes and their labels, in inches."""

    width: float
    height: float


@contextmanager
def styled(look: Look) -> Iterator[None]:
    """Give matplotlib this look inside the block, whatever settings the user has for it."""
    settings = {
        "font.size": look.points,
        # The second font has the symbols that the first lacks.
        "font.family": ["DejaVu Serif", USUAL_FAMILY] if look.serif else [USUAL_FAMILY],
        "axes.titlesize": "medium",
        "axes.linewidth": _FRAME_WIDTH * look.points / USUAL_FONT,
        "pdf.fonttype": 42,  # This is TrueType, which journals ask for.
        "svg.fonttype": "none",  # Text stays text.
        "svg.hashsalt": "estlab",  # Else the IDs in an SVG file are random.
    }
    with _SETTINGS_LOCK, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # A figure that is too small is plain to see, and `font_advice` names the missing letters.
        warnings.filterwarnings("ignore", "constrained_layout not applied|Glyph .* missing")
        yield


def font_size() -> float:
    """Return the size of the figure's font, in points."""
    return float(rcParams["font.size"])


def small_size() -> float:
    """Return the size of notes, labels and the legend, in points."""
    return _SMALL * font_size()


def line_height(size: float) -> float:
    """Return the height in inches of a line of text of this size."""
    return _LINE_SPACING * size / POINTS_PER_INCH


def mark_scale() -> float:
    """Return the factor by which lines and markers are larger than at the usual font size."""
    return min(font_size() / USUAL_FONT, _LARGEST_SCALE)


def on_white(colour: Colour) -> str:
    """Return the shade of this colour for a light ground."""
    light, _ = PALETTE[colour]
    return light


def line_look(style: Style) -> dict[str, Any]:
    """Return the style as the keyword arguments of a matplotlib line."""
    colour = on_white(style.colour)
    dashes = (0, style.dash) if style.dash else "solid"
    marker_size = _STAR_SIZE if style.marker == "star" else _MARKER_SIZE
    return {
        "color": colour,
        "alpha": FAINT_OPACITY if style.faint else 1.0,
        "linestyle": dashes if style.joined else "none",
        "linewidth": _LINE_WIDTH * style.weight * mark_scale(),
        "marker": _MARKERS[style.marker] if style.marker else "none",
        "markersize": marker_size * style.weight**0.5 * mark_scale(),  # The weight scales its area.
        "markerfacecolor": "white" if style.hollow else colour,
    }
