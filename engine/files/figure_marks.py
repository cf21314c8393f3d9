"""Draws each kind of mark into matplotlib's axes. Sizes follow the font size, so small figures stay clear."""

import textwrap
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from estlab.engine.core.charts import (
    BAND_OPACITY,
    DIVERGING,
    DOT_OPACITY,
    FAINT_OPACITY,
    HEAT_OPACITY,
    PALETTE,
    SUBSCRIPTED,
    Arrows,
    Flow,
    Heat,
    Image,
    Line,
    Panel,
    Points,
    Sheet,
    Story,
    Style,
    VerticalRule,
    Words,
)
from estlab.engine.core.flows import flattened
from estlab.engine.files.look import USUAL_FONT

GREY, RULING = PALETTE["grey"][0], "#e4e7eb"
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


def literal(text: str) -> str:
    """Escape text so that matplotlib shows it as typed, but for the subscripts of the known symbols."""
    return SUBSCRIPTED.sub(r"\1$_\\mathregular{\2}$", text.replace("$", r"\$"))


def draw_marks(axes: Axes, panel: Panel, room: tuple[float, float]) -> None:
    """Draw within the panel's limits. `room` is about the width and height of the axes, in inches."""
    for flow in panel.marks:
        if isinstance(flow, Flow):
            panel = flattened(flow, *room, 1.15 * rcParams["font.size"] / 72)
    limits = panel.limits()
    for mark in panel.marks:
        match mark:
            case Words():
                _words(axes, panel, mark)
            case Story():
                _story(axes, mark, room)
            case Line():
                _line(axes, panel, mark, limits[1])
            case Points():
                _points(axes, mark)
            case Arrows():
                _arrows(axes, mark)
            case Heat():
                _heat(axes, panel, mark)
            case Sheet():
                _sheet(axes, mark, room[0])
            case Image():
                _image(axes, panel, mark)
            case VerticalRule():
                _rule(axes, panel, mark)
    if panel.slots:
        _gallery(axes, panel, room)
    else:
        axes.set(xlim=limits[0], ylim=limits[1])


def _scale() -> float:
    return min(rcParams["font.size"] / USUAL_FONT, 1.5)


def line_look(style: Style) -> dict[str, Any]:
    colour = PALETTE[style.colour][0]
    dash = (0, style.dash) if style.dash else "-"
    return {
        "color": colour,
        "alpha": FAINT_OPACITY if style.faint else 1.0,
        "linestyle": dash if style.joined else "none",
        "linewidth": 1.8 * style.weight * _scale(),
        "marker": _MARKERS[style.marker] if style.marker else "none",
        "markersize": 5.5 * style.weight**0.5 * _scale(),
        "markerfacecolor": "white" if style.hollow else colour,
    }


def colour_scale(panel: Panel, heat: Heat | None = None) -> tuple[Colormap, Normalize]:
    """Give the colours of a panel's heat map, or else of its matrices."""
    colours: Any = DIVERGING
    if heat := heat or panel.heat:
        low, high = (1 + HEAT_OPACITY * (np.array(to_rgba(PALETTE[name][0])) - 1) for name in heat.colours)
        colours = [tuple(low), "white", tuple(high)][heat.one_sided :]
    return LinearSegmentedColormap.from_list("", colours), Normalize(*panel.colour_range or ())


def _line(axes: Axes, panel: Panel, line: Line, y_limits: tuple[float, float]) -> None:
    x, look = panel.x.place(line.x), line_look(line.style)
    shade = {"color": look["color"], "alpha": BAND_OPACITY * look["alpha"], "lw": 0}
    if line.low is not None and line.high is not None:
        low, high = (panel.y.place(edge).clip(*y_limits) for edge in (line.low, line.high))
        if line.style.joined:
            axes.fill_between(x, low, high, **shade)
        else:
            axes.vlines(x, low, high, color=look["color"], alpha=look["alpha"], lw=_scale())
    if line.filled:
        axes.fill_between(x, line.y, **shade)
    axes.plot(x, panel.y.place(line.y), scalex=False, scaley=False, **look)


def _points(axes: Axes, points: Points) -> None:
    look, plain = line_look(points.style), points.sizes is None
    ring = points.style.hollow and not plain
    dot = (3 * points.style.weight * _scale()) ** 2
    axes.scatter(
        points.x,
        points.y,
        dot if points.sizes is None else look["markersize"] ** 2 * points.sizes,
        "none" if ring else look["color"],
        marker="o" if plain else look["marker"],
        alpha=look["alpha"] * (DOT_OPACITY if plain else 1),
        edgecolors=look["color"] if ring else "white",
        linewidths=0 if plain else _scale() * (1.2 if ring else 0.5),
        zorder=2,
    )


def _arrows(axes: Axes, arrows: Arrows) -> None:
    units: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "minlength": 0}
    look = line_look(arrows.style)
    units |= {"units": "inches", "width": look["linewidth"] / 72, "headwidth": 4, "headlength": 4.5}
    axes.quiver(
        arrows.x, arrows.y, arrows.dx, arrows.dy, color=look["color"], alpha=look["alpha"], zorder=3, **units
    )


def _words(axes: Axes, panel: Panel, words: Words) -> None:
    look = {"color": PALETTE[words.colour][0], "weight": "bold" if words.bold else "normal", "size": "small"}
    x, y = float(panel.x.place(np.array(words.x))), float(panel.y.place(np.array(words.y)))
    text = axes.text(x, y, literal(words.name), None, ha="center", va="center", **look)
    text.set_in_layout(False)


def _story(axes: Axes, story: Story, room: tuple[float, float]) -> None:
    """The type shrinks until the words fit."""
    size = 0.95 * rcParams["font.size"]
    while True:
        letters = max(int(72 * room[0] / (0.55 * size)), 8)
        lines = [(line, "ink") for line in textwrap.wrap(story.name, letters)]
        lines += [(line, "blue") for equation in story.equations for line in textwrap.wrap(equation, letters)]
        if (len(lines) + 1.5) * 1.3 * size <= 72 * room[1] or size < 4:
            break
        size *= 0.93

    def write(text: str, across: float, down: float, **look: Any) -> None:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "size": size}
        axes.annotate(literal(text), (across, 1), (0, -down * 1.3 * size), **place, **look).set_in_layout(
            False
        )

    edges = np.cumsum([0, *(len(phase) + 3 for phase in story.phases)]) / max(letters, 42)
    for phase, middle in zip(story.phases, (edges[:-1] + edges[1:]) / 2, strict=True):
        pill = {"boxstyle": "round", "lw": 0, "fc": PALETTE["blue"][0] if phase == story.phase else RULING}
        write(
            phase,
            middle,
            0.9,
            ha="center",
            bbox=pill,
            color="white" if phase == story.phase else GREY,
        )
    for number, (line, colour) in enumerate(lines):
        write(line, 0, number + 2.3, color=PALETTE[colour][0])  # type: ignore[index]


def _heat(axes: Axes, panel: Panel, heat: Heat) -> None:
    scale, extent = colour_scale(panel, heat), (*heat.box[0], *heat.box[1])
    axes.imshow(heat.values.T, *scale, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")


def _sheet(axes: Axes, sheet: Sheet, width: float) -> None:
    texts, winners = sheet.texts(), sheet.winners()
    letters = [max(map(len, column)) + 3 for column in zip(*texts, strict=True)]
    table = axes.table(
        [list(map(literal, row)) for row in texts], colWidths=letters, bbox=Bbox.unit(), edges="B"
    )
    table.auto_set_font_size(False)
    table.set_fontsize(min(rcParams["font.size"], 72 * width / (0.62 * sum(letters))))
    for (row, column), cell in table.get_celld().items():
        strong = row == 0 or (row, column) in winners
        colour = PALETTE[sheet.rows[row - 1].colour if row and not column else "ink"][0]
        cell.PAD = 0.02
        cell.set_text_props(
            fontweight="bold" if strong else "normal", color=colour, ha="right" if column else "left"
        )
        cell.set_edgecolor(RULING)


def _image(axes: Axes, panel: Panel, image: Image) -> None:
    (rows, columns), scale = image.values.shape, colour_scale(panel)
    extent = image.left, image.left + columns, 0, rows
    axes.imshow(image.values, *scale, extent=extent, aspect="auto", interpolation="nearest")
    place = (image.left + columns / 2, 0)
    axes.annotate(literal(image.name), place, (0, -6), textcoords="offset points", ha="center", va="top")


def gallery_grid(panel: Panel, room: tuple[float, float]) -> tuple[int, int, float, float, float]:
    """Give the rows and columns, and in inches a slot's width and the room for words above and below it."""
    pictures, line = panel.pictures, rcParams["font.size"] / 55
    above, below = line * any(p.label for p in pictures), line * any(p.caption for p in pictures)
    rows, columns, side = panel.slot_grid(*room, above + below)
    return rows, columns, max(side, 0.05), above, below


def _gallery(axes: Axes, panel: Panel, room: tuple[float, float]) -> None:
    rows, columns, side, above, below = gallery_grid(panel, room)
    pictures, height = panel.pictures, side * panel.slot_shape
    longest = max([1, *(len(words) for p in pictures for words in (p.label, p.caption))])
    words = {"ha": "center", "size": min(0.82 * rcParams["font.size"], 72 * side / (0.58 * longest))}
    for picture in pictures:
        (row, column), shape = divmod(picture.slot, columns), picture.pixels.shape[:2]
        x, y = (column + 0.5) * side, row * (height + above + below) + above + height / 2
        tall, wide = 0.47 * side * np.array(shape) / shape[1]
        colours = np.broadcast_to(np.nan_to_num(picture.pixels, nan=1.0), (*shape, 3)).clip(0, 1)
        axes.imshow(colours, extent=(x - wide, x + wide, y + tall, y - tall), interpolation="none")
        colour = PALETTE[picture.colour or "ink"][0]
        if picture.colour:
            axes.add_patch(
                Rectangle((x - wide, y - tall), 2 * wide, 2 * tall, fill=False, color=colour, lw=1.5)
            )
        if picture.divider is not None:
            axes.plot([x + wide * (2 * picture.divider - 1)] * 2, [y - tall, y + tall], color="white")
        if picture.label:
            axes.text(x, y - height / 2, literal(picture.label), va="bottom", color=colour, **words)
        if picture.caption:
            axes.text(x, y + height / 2, literal(picture.caption), va="top", **words)
    axes.set(xlim=(0, columns * side), ylim=(rows * (height + above + below), 0), aspect="equal")


def _rule(axes: Axes, panel: Panel, rule: VerticalRule) -> None:
    x, (low, high) = float(panel.x.place(np.array(float(rule.x)))), panel.limits()[0]
    axes.axvline(x, color=GREY, linewidth=_scale(), linestyle="-" if rule.setting else ":", zorder=1)
    leftwards = x > (low + 2 * high) / 3
    label = axes.annotate(
        literal(rule.name),
        (x, 1 if rule.setting else 0),
        (-3 if leftwards else 3, -2 if rule.setting else 2),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        ha="right" if leftwards else "left",
        va="top" if rule.setting else "bottom",
        color=GREY,
        fontsize="small",
    )
    label.set_in_layout(False)
