"""Draws a panel's marks into matplotlib's axes. A log axis is drawn as a plain axis of logarithms."""

from dataclasses import replace
from itertools import combinations

from matplotlib.axes import Axes

from estlab.engine.core.charts import (
    BAND_OPACITY,
    DOT_OPACITY,
    Arrows,
    Flow,
    Heat,
    Image,
    Line,
    Panel,
    Points,
    Sheet,
    Span,
    Story,
    VerticalRule,
    Words,
)
from estlab.engine.core.flows import flattened
from estlab.engine.files.figures.colours import colour_map, colour_norm
from estlab.engine.files.figures.gallery import draw_gallery
from estlab.engine.files.figures.labels import Label, draw_rule, write_words
from estlab.engine.files.figures.prose import draw_sheet, draw_story
from estlab.engine.files.figures.style import (
    POINTS_PER_INCH,
    PanelRoom,
    font_size,
    line_height,
    line_look,
    mark_scale,
    small_size,
)
from estlab.engine.files.figures.text import literal, width_of

# These are in points, at the usual font size.
_DOT_SIZE = 3
_RING_WIDTH = 1.2
_WHITE_EDGE_WIDTH = 0.5  # It sets a marker off from those under it.
_MATRIX_NAME_DROP = 6

_FLOW_GAP = " " * 6  # Half of it lies between the labels of two boxes.

_LINE_LAYER = 2  # matplotlib draws lines at this `zorder`. Points share it, so that the marks' order counts.
_ARROW_LAYER = 3


def draw_marks(axes: Axes, panel: Panel, room: PanelRoom) -> list[Label]:
    """Draw the panel's marks and set its limits. Return the labels that may move aside for a line."""
    if panel.slots:
        draw_gallery(axes, panel, room)
        return []
    flow = next((mark for mark in panel.marks if isinstance(mark, Flow)), None)
    if flow:
        panel = flattened(flow, room.width, room.height, line_height(font_size()))

    x_limits, y_limits = panel.limits()
    labels = write_words(axes, panel)
    for mark in panel.marks:
        match mark:
            case Line():
                _draw_line(axes, panel, mark, y_limits)
            case Points():
                _draw_points(axes, replace(mark, x=panel.x.place(mark.x), y=panel.y.place(mark.y)))
            case Arrows():
                _draw_arrows(axes, _placed_arrows(panel, mark))
            case Heat():
                _draw_heat(axes, panel, mark)
            case Image():
                _draw_matrix(axes, panel, mark)
            case VerticalRule():
                labels.append(draw_rule(axes, panel, mark, room.height))
            case Sheet():
                draw_sheet(axes, mark, room)
            case Story():
                draw_story(axes, mark, room)
    axes.set(xlim=x_limits, ylim=y_limits)
    if not flow:
        return labels
    size = _size_of_flow_words(panel)
    for label in labels:
        label.text.set_fontsize(size)
    return []  # A flow has kept room for its words, so they stay where they are.


def _size_of_flow_words(flat: Panel) -> float:
    """Return the font size at which neighbouring words of a flow stay apart. Its axes count inches."""
    words = [mark for mark in flat.marks if isinstance(mark, Words)]
    scale = 1.0
    for first, second in combinations(words, 2):
        if first.y == second.y and first.x != second.x:
            needed = width_of(f"{first.name}{_FLOW_GAP}{second.name}", small_size(), bold=True) / 2
            scale = min(scale, abs(first.x - second.x) / needed)
    return scale * small_size()


def _draw_line(axes: Axes, panel: Panel, line: Line, y_limits: Span) -> None:
    look = line_look(line.style)
    shade = {"color": look["color"], "alpha": BAND_OPACITY * look["alpha"], "linewidth": 0}
    x = panel.x.place(line.x)
    if line.low is not None and line.high is not None:
        # On a log axis, an edge at 0 lies at −∞, which cannot be drawn.
        low = panel.y.place(line.low).clip(*y_limits)
        high = panel.y.place(line.high).clip(*y_limits)
        if line.style.joined:
            axes.fill_between(x, low, high, **shade)
        else:
            axes.vlines(x, low, high, color=look["color"], alpha=look["alpha"], linewidth=mark_scale())
    if line.filled:
        axes.fill_between(x, line.y, **shade)
    axes.plot(x, panel.y.place(line.y), scalex=False, scaley=False, **look)


def _draw_points(axes: Axes, points: Points) -> None:
    look = line_look(points.style)
    if points.sizes is None:
        dot_area = (_DOT_SIZE * points.style.weight * mark_scale()) ** 2
        opacity = DOT_OPACITY * look["alpha"]
        axes.scatter(
            points.x, points.y, dot_area, look["color"], alpha=opacity, linewidths=0, zorder=_LINE_LAYER
        )
        return
    is_ring = points.style.hollow
    axes.scatter(
        points.x,
        points.y,
        look["markersize"] ** 2 * points.sizes,
        "none" if is_ring else look["color"],
        marker=look["marker"],
        alpha=look["alpha"],
        edgecolors=look["color"] if is_ring else "white",
        linewidths=mark_scale() * (_RING_WIDTH if is_ring else _WHITE_EDGE_WIDTH),
        zorder=_LINE_LAYER,
    )


def _placed_arrows(panel: Panel, arrows: Arrows) -> Arrows:
    """Return the arrows with both ends as positions, which on a log axis are not their values."""
    x = panel.x.place(arrows.x)
    y = panel.y.place(arrows.y)
    dx = panel.x.place(arrows.x + arrows.dx) - x
    dy = panel.y.place(arrows.y + arrows.dy) - y
    return replace(arrows, x=x, y=y, dx=dx, dy=dy)


def _draw_arrows(axes: Axes, arrows: Arrows) -> None:
    look = line_look(arrows.style)
    axes.quiver(
        arrows.x,
        arrows.y,
        arrows.dx,
        arrows.dy,
        color=look["color"],
        alpha=look["alpha"],
        zorder=_ARROW_LAYER,
        # With these three, an arrow ends at (x + dx, y + dy) on the axes.
        angles="xy",
        scale_units="xy",
        scale=1,
        minlength=0,  # Else an arrow of no length becomes a dot.
        units="inches",
        width=look["linewidth"] / POINTS_PER_INCH,
        headwidth=4,  # The head is measured in widths of the shaft.
        headlength=4.5,
    )


def _draw_heat(axes: Axes, panel: Panel, heat: Heat) -> None:
    (left, right), (bottom, top) = heat.box
    axes.imshow(
        panel.colour_axis.place(heat.values.T),  # matplotlib takes rows of y.
        colour_map(heat),
        colour_norm(panel),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
    )


def _draw_matrix(axes: Axes, panel: Panel, image: Image) -> None:
    rows, columns = image.values.shape
    axes.imshow(
        panel.colour_axis.place(image.values),
        colour_map(None),
        colour_norm(panel),
        extent=(image.left, image.left + columns, 0, rows),
        aspect="auto",
        interpolation="nearest",
    )
    axes.annotate(
        literal(image.name),
        xy=(image.left + columns / 2, 0),
        xytext=(0, -_MATRIX_NAME_DROP),
        textcoords="offset points",
        ha="center",
        va="top",
    )
