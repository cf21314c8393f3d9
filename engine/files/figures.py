"""Draws a panel to PNG, SVG or PDF with matplotlib, on white and with no display."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib import style as matplotlib_style
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Bbox

from engine.core.charts import (
    BAND_OPACITY,
    DIVERGING,
    DOT_OPACITY,
    FAINT_OPACITY,
    HEAT,
    HEAT_OPACITY,
    PALETTE,
    SUBSCRIPTED,
    Arrows,
    Heat,
    Image,
    Line,
    Panel,
    Picture,
    Points,
    Sheet,
    Style,
    VerticalRule,
)
from engine.core.ticks import ticks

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
_LOOK = {"font.size": 11, "pdf.fonttype": 42, "svg.hashsalt": "estlab", "mathtext.default": "regular"}
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_GREY = PALETTE["grey"][0]
_WIDTH, _LINE = 7.4, 0.2  # inches


def figure_bytes(panel: Panel, file_format: str) -> bytes:
    with matplotlib_style.context(["default", _LOOK]):
        legend_rows = 0 if panel.slots else -(-len(panel.legend) // 3)
        figure = Figure(figsize=(_WIDTH, _height(panel) + 0.25 * legend_rows), layout="constrained")
        axes = figure.add_subplot()
        axes.set_title(_literal(panel.title), loc="left", fontweight="bold")
        axes.set_title(_literal(panel.subtitle), loc="right", color=_GREY, fontsize=10)
        x_limits, y_limits = panel.limits()
        for mark in panel.marks:
            if isinstance(mark, Line):
                _line(axes, panel, mark, y_limits)
            elif isinstance(mark, Points):
                _points(axes, mark)
            elif isinstance(mark, Arrows):
                _arrows(axes, mark)
            elif isinstance(mark, Heat):
                _heat(axes, panel, mark)
            elif isinstance(mark, Sheet):
                _sheet(axes, mark)
            elif isinstance(mark, Image):
                _image(axes, panel, mark)
            elif isinstance(mark, VerticalRule):
                _rule(axes, panel, mark)
        if panel.slots:
            _gallery(axes, panel)
        else:
            axes.set(xlim=x_limits, ylim=y_limits)
        if panel.square:
            axes.set_box_aspect(1)
        if axes.images and not panel.slots:
            figure.colorbar(axes.images[0], ax=axes)
        if panel.is_picture:
            axes.set_axis_off()
        else:
            _axes(axes, panel)
        if panel.legend and not panel.slots:
            handles = [Line2D([], [], **_line_look(entry.style)) for entry in panel.legend]
            labels = [_literal(entry.label) for entry in panel.legend]
            figure.legend(
                handles,
                labels,
                loc="outside lower center",
                ncols=3,
                frameon=False,
                fontsize=9.5,
                handlelength=3.2,
            )
        buffer = io.BytesIO()
        figure.savefig(buffer, format=file_format, dpi=200, metadata=_UNDATED.get(file_format))
        return buffer.getvalue()


def _height(panel: Panel) -> float:
    for mark in panel.marks:
        if isinstance(mark, Sheet):
            return 1.0 + 0.3 * len(mark.rows) + 0.5 * bool(panel.note)
    return _gallery_height(panel) if panel.slots else 5.8 if panel.square else 4.6


def _literal(text: str) -> str:
    return SUBSCRIPTED.sub(r"\1$_{\2}$", text.replace("$", r"\$"))


def _axes(axes: Axes, panel: Panel) -> None:
    for drawn, axis, limits in zip((axes.xaxis, axes.yaxis), (panel.x, panel.y), panel.limits(), strict=True):
        marks = ticks(axis, *limits, most=9)
        drawn.set_ticks([position for position, _ in marks], [label for _, label in marks])
        drawn.set_label_text(_literal(axis.label))
    if not axes.images:
        axes.grid(color="#e4e7eb")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if panel.note:
        text = _literal(textwrap.fill(panel.note, 100))
        below = {"xycoords": axes.xaxis.label, "textcoords": "offset points", "ha": "center", "va": "top"}
        axes.annotate(text, (0.5, 0), (0, -4), fontsize=9, color=_GREY, **below)  # type: ignore[arg-type]


def _line_look(style: Style) -> dict[str, Any]:
    colour = PALETTE[style.colour][0]
    dash = (0, style.dash) if style.dash else "-"
    return {
        "color": colour,
        "alpha": FAINT_OPACITY if style.faint else 1.0,
        "linestyle": dash if style.joined else "none",
        "linewidth": 1.8 * style.weight,
        "marker": _MARKERS[style.marker] if style.marker else "none",
        "markersize": 5.5 * style.weight**0.5,
        "markerfacecolor": "white" if style.hollow else colour,
    }


def _line(axes: Axes, panel: Panel, line: Line, y_limits: tuple[float, float]) -> None:
    x, look = panel.x.place(line.x), _line_look(line.style)
    if line.low is not None and line.high is not None:
        low, high = (panel.y.place(edge).clip(*y_limits) for edge in (line.low, line.high))
        if line.style.joined:
            axes.fill_between(x, low, high, color=look["color"], alpha=BAND_OPACITY * look["alpha"], lw=0)
        else:
            axes.vlines(x, low, high, color=look["color"], alpha=look["alpha"], lw=1)
    if line.filled:
        axes.fill_between(x, line.y, color=look["color"], alpha=BAND_OPACITY * look["alpha"], lw=0)
    axes.plot(x, panel.y.place(line.y), **look)


def _points(axes: Axes, points: Points) -> None:
    look, plain = _line_look(points.style), points.sizes is None
    axes.scatter(
        points.x,
        points.y,
        9 * points.style.weight**2 if points.sizes is None else look["markersize"] ** 2 * points.sizes,
        look["color"],
        marker="o" if plain else look["marker"],
        alpha=look["alpha"] * (DOT_OPACITY if plain else 1),
        edgecolors="white",
        linewidths=0 if plain else 0.5,
        zorder=2,
    )


def _arrows(axes: Axes, arrows: Arrows) -> None:
    units: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "minlength": 0}
    colour = PALETTE[arrows.style.colour][0]
    axes.quiver(arrows.x, arrows.y, arrows.dx, arrows.dy, color=colour, width=0.003, zorder=3, **units)


def _heat(axes: Axes, panel: Panel, heat: Heat) -> None:
    low, high = (1 + HEAT_OPACITY * (np.array(to_rgba(PALETTE[name][0])) - 1) for name in HEAT)
    axes.imshow(
        heat.values.T,
        LinearSegmentedColormap.from_list("heat", [tuple(low), "white", tuple(high)][heat.one_sided :]),
        Normalize(*panel.colour_range or ()),
        extent=(*heat.box[0], *heat.box[1]),
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
    )


def _sheet(axes: Axes, sheet: Sheet) -> None:
    texts = [list(map(_literal, row)) for row in sheet.texts()]
    widths, winners = [1.7, *[1.0] * len(sheet.columns)], sheet.winners()
    table = axes.table(texts, colWidths=widths, bbox=Bbox.unit(), edges="B")
    for (row, column), cell in table.get_celld().items():
        strong = row == 0 or (row, column) in winners
        colour = PALETTE[sheet.rows[row - 1].colour if row and not column else "ink"][0]
        cell.set_text_props(
            fontweight="bold" if strong else "normal", color=colour, ha="right" if column else "left"
        )
        cell.set_edgecolor("#e4e7eb")


def _image(axes: Axes, panel: Panel, image: Image) -> None:
    rows, columns = image.values.shape
    axes.imshow(
        image.values,
        LinearSegmentedColormap.from_list("diverging", DIVERGING),
        Normalize(*panel.colour_range or ()),
        extent=(image.left, image.left + columns, 0, rows),
        aspect="auto",
        interpolation="nearest",
    )
    place = (image.left + columns / 2, 0)
    axes.annotate(_literal(image.name), place, (0, -6), textcoords="offset points", ha="center", va="top")


def _gallery_grid(panel: Panel) -> tuple[int, int, float, float, float]:
    """Rows, columns, and in inches a slot's side and the room above and below it."""
    pictures = [mark for mark in panel.marks if isinstance(mark, Picture)]
    above, below = _LINE * any(p.label for p in pictures), _LINE * any(p.caption for p in pictures)
    return *panel.slot_grid(_WIDTH - 0.2, 4.0, above + below), above, below


def _gallery_height(panel: Panel) -> float:
    rows, _, side, above, below = _gallery_grid(panel)
    return rows * (side + above + below) + 0.5 + _LINE * len(textwrap.wrap(panel.note, 110))


def _gallery(axes: Axes, panel: Panel) -> None:
    rows, columns, side, above, below = _gallery_grid(panel)
    for picture in (mark for mark in panel.marks if isinstance(mark, Picture)):
        (row, column), shape = divmod(picture.slot, columns), picture.pixels.shape[:2]
        x, y = (column + 0.5) * side, row * (side + above + below) + above + side / 2
        tall, wide = 0.47 * side * np.array(shape) / max(shape)
        colours = np.broadcast_to(np.nan_to_num(picture.pixels, nan=1.0), (*shape, 3))
        axes.imshow(colours, extent=(x - wide, x + wide, y + tall, y - tall), interpolation="none")
        colour = PALETTE[picture.colour or "ink"][0]
        if picture.colour:
            frame = Rectangle((x - wide, y - tall), 2 * wide, 2 * tall, fill=False, color=colour, lw=1.5)
            axes.add_patch(frame)
        axes.text(x, y - side / 2, _literal(picture.label), ha="center", va="bottom", color=colour, size=9)
        axes.text(x, y + side / 2, _literal(picture.caption), ha="center", va="top", size=9)
    axes.set(xlim=(0, columns * side), ylim=(rows * (side + above + below), 0), aspect="equal")
    if panel.note:
        text = _literal(textwrap.fill(panel.note, 110))
        axes.text(0.5, -0.01, text, transform=axes.transAxes, ha="center", va="top", size=9, color=_GREY)


def _rule(axes: Axes, panel: Panel, rule: VerticalRule) -> None:
    x = float(panel.x.place(np.array(float(rule.x))))
    axes.axvline(x, color=_GREY, linewidth=1, linestyle="-" if rule.setting else ":", zorder=1)
    axes.annotate(
        _literal(rule.name),
        (x, 1 if rule.setting else 0),
        (3, -2 if rule.setting else 2),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
        va="top" if rule.setting else "bottom",
        color=_GREY,
        fontsize=9,
    )
