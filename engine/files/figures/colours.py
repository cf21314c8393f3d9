"""The colours of heat maps and matrices, and the bar that says what they mean."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgb

from estlab.engine.core.charts import DIVERGING, HEAT_OPACITY, Colour, Heat, Image, Panel, Span
from estlab.engine.core.ticks import ticks
from estlab.engine.core.wording import short
from estlab.engine.files.figures.style import POINTS_PER_INCH, on_white, small_size
from estlab.engine.files.figures.text import literal, width_of, wrapped

_BAR_PLACE = (1.03, 0, 0.04, 1)  # Its left, bottom, width and height, as shares of the axes.
_TIP_SHARE = 0.12  # A pointed end takes this share of the bar, which leaves room for a number beside it.
# A value that passes an end by less than this share of the range has the end's colour.
_VISIBLE_EXCESS = 0.01
_MOST_TICKS = 7
_TIP_DIGITS = 2
_LABEL_GAP = 4  # In points.
_TIP_LABEL_OFFSET = 7  # In points, which is as far as the ticks' labels are from the bar.
# matplotlib's word for the ends that are pointed, by whether values pass the low and the high end.
_POINTED_ENDS = {(False, False): "neither", (True, False): "min", (False, True): "max", (True, True): "both"}


def colour_map(heat: Heat | None) -> Colormap:
    """Return the colours of a heat map, or with none those of a matrix."""
    if heat is None:
        return LinearSegmentedColormap.from_list("", DIVERGING)
    low, high = (_as_seen_on_white(colour) for colour in heat.colours)
    steps: list[Any] = ["white", high] if heat.one_sided else [low, "white", high]
    return LinearSegmentedColormap.from_list("", steps)


def _as_seen_on_white(colour: Colour) -> tuple[float, ...]:
    """Return the red, green and blue that the window's half-clear colour gives on a white ground."""
    return tuple(HEAT_OPACITY * level + 1 - HEAT_OPACITY for level in to_rgb(on_white(colour)))


def colour_norm(panel: Panel) -> Normalize:
    """Return the scale from positions on the panel's colour axis to colours."""
    return Normalize(*panel.colour_limits)


def add_colour_bar(axes: Axes, versions: Sequence[Panel], height: float) -> None:
    """Add a labelled bar at the right of the axes. `versions` are the panel in each frame that will be drawn.

    Where values pass an end of the colours, that end is pointed, with the farthest value at its tip.
    """
    panel = versions[0]
    assert panel.colour_range is not None
    low, high = panel.colour_range
    least, most = _value_range(versions, panel.colour_range)
    slack = _VISIBLE_EXCESS * (high - low)
    passes_low = least < low - slack
    passes_high = most > high + slack
    tips = {}  # The text at each tip, by its height as a share of the bar's.
    if passes_low:
        tips[-_TIP_SHARE] = short(least, _TIP_DIGITS)
    if passes_high:
        tips[1 + _TIP_SHARE] = short(most, _TIP_DIGITS)

    bar = axes.figure.colorbar(
        ScalarMappable(colour_norm(panel), colour_map(panel.heat)),
        axes.inset_axes(_BAR_PLACE),
        extend=_POINTED_ENDS[passes_low, passes_high],
        extendfrac=_TIP_SHARE,
    )
    marks = dict(ticks(panel.colour_axis, *panel.colour_limits, _MOST_TICKS))
    bar.set_ticks(list(marks), labels=list(marks.values()), size=small_size())
    for height_share, text in tips.items():
        _write_at_tip(bar.ax, text, height_share)

    # matplotlib keeps the label clear of the ticks, but knows nothing of the tips.
    excess = _widest(tips.values()) - _widest(marks.values())
    label = panel.colour_label or (panel.heat.name if panel.heat else "")
    label = literal(wrapped(label, height, small_size()))
    bar.set_label(label, size=small_size(), labelpad=_LABEL_GAP + max(excess, 0))


def _widest(texts: Iterable[str]) -> float:
    """Return the width of the widest of these labels, in points."""
    return POINTS_PER_INCH * width_of("\n".join(texts), small_size())


def _value_range(panels: Sequence[Panel], colour_range: Span) -> Span:
    """Return the least and the most of the coloured values and of the colours' own ends."""
    arrays = [np.array(colour_range, float)]
    for panel in panels:
        arrays += [mark.values.ravel() for mark in panel.marks if isinstance(mark, Heat | Image)]
    values = np.concatenate(arrays)
    values = values[np.isfinite(values)]
    return float(values.min()), float(values.max())


def _write_at_tip(bar: Axes, text: str, height_share: float) -> None:
    bar.annotate(
        text,
        xy=(1, height_share),
        xycoords="axes fraction",
        xytext=(_TIP_LABEL_OFFSET, 0),
        textcoords="offset points",
        va="center",
        size=small_size(),
    )
