"""Lays panels out as a matplotlib figure, on white and with no display."""

import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any

from matplotlib import rcParams
from matplotlib import style as matplotlib_style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.lines import Line2D
from matplotlib.text import Text

from estlab.engine.core.charts import LegendEntry, Panel, Sheet, VerticalRule, View
from estlab.engine.core.places import Place, panel_places
from estlab.engine.core.ticks import ticks
from estlab.engine.files.figure_marks import (
    GREY,
    RULING,
    colour_scale,
    draw_marks,
    gallery_grid,
    line_look,
    literal,
)
from estlab.engine.files.look import Look, Size

_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_LETTER = 0.56 / 72  # the usual width of a letter in inches, for each point of the font
_ONE_AT_A_TIME = threading.RLock()  # matplotlib's settings are global


@contextmanager
def styled(look: Look) -> Iterator[None]:
    """Set matplotlib's style for a while. SVG and PDF keep their text as text."""
    style = {
        "font.size": look.points,
        # The second font has the symbols that the first lacks.
        "font.family": ["DejaVu Serif", "DejaVu Sans"] if look.serif else ["DejaVu Sans"],
        "axes.titlesize": "medium",
        "axes.linewidth": 0.07 * look.points,
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "estlab",
    }
    with _ONE_AT_A_TIME, matplotlib_style.context(["default", style]), warnings.catch_warnings():
        # A figure that is too small, or a letter that no font has, is plain to see in the result.
        warnings.filterwarnings("ignore", "constrained_layout not applied|Glyph .* missing")
        yield


def figure_of(shown: View | Sequence[Panel], look: Look = Look()) -> Figure:
    """Draw an excerpt of a view, or panels that stand alone, side by side."""
    with styled(look):
        return Drawing(shown if isinstance(shown, View) else View((tuple(shown),), ()), look).figure


def figure_bytes(shown: View | Sequence[Panel], file_format: str, look: Look = Look()) -> bytes:
    buffer = io.BytesIO()
    with styled(look):
        figure_of(shown, look).savefig(buffer, format=file_format, metadata=_UNDATED.get(file_format))
    return buffer.getvalue()


class Drawing:
    """A figure whose marks and words can be replaced while its axes stay. Use it inside `styled`."""

    def __init__(self, view: View, look: Look, heading: str = "") -> None:
        self._look = look
        self.figure = Figure(
            look.size or (look.width, _natural_height(view, look)), look.dpi, layout="constrained"
        )
        self._axes: list[tuple[Axes, Size]] = []
        width, height = self.figure.get_size_inches()
        places = panel_places(view, width, height, 1.15 * look.points / 72)
        cells = _cells(self.figure.add_gridspec(1, 1)[0], places)
        for panel in view.in_rows():
            room = places[panel.key].width - 0.2, places[panel.key].height - 0.5
            self._axes.append((self.figure.add_subplot(cells[panel.key]), room))
            _frame(self._axes[-1][0], panel, room)
        self._labels: list[Text] = []
        if look.legend and (entries := _legend_entries(view)):
            legend = self.figure.legend(
                [Line2D([], [], **line_look(entry.style)) for entry in entries],
                [literal(entry.label) for entry in entries],
                loc="outside lower center",
                ncols=_legend_columns(entries, look),
                frameon=False,
                fontsize="small",
                handlelength=2.8,
                columnspacing=1.2,
            )
            self._labels = legend.get_texts()
        self._changing: list[Artist] = []  # all that `show` draws
        self._marks: list[Artist] = []
        self.show(view, heading)

    def show(self, view: View, heading: str = "") -> None:
        """Draw a view that has the same panels and axes as the first."""
        for artist in self._marks:
            artist.remove()
        self._marks = []
        words: list[Artist] = []
        if heading:
            words.append(
                self.figure.suptitle(_wrapped(heading, self._look.width), x=0.01, ha="left", size="medium")
            )
        for panel, (axes, room) in zip(view.in_rows(), self._axes, strict=True):
            before = set(axes.get_children())
            marks = (
                m for m in panel.marks if self._look.marker or not (isinstance(m, VerticalRule) and m.setting)
            )
            draw_marks(axes, replace(panel, marks=tuple(marks), frame=panel.limits()), room)
            if self._look.titles:
                words += _titles(axes, panel, room[0])
                _note(axes, panel, room[0])
            added = (artist for artist in axes.get_children() if artist not in before)
            self._marks += sorted(added, key=Artist.get_zorder)
        for label, entry in zip(self._labels, _legend_entries(view), strict=False):
            label.set_text(literal(entry.label))
        self._changing = [*self._marks, *words, *self._labels]

    def draw_only_axes(self) -> None:
        """Settle the layout for good, and paint all that `show` leaves as it is."""
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")
        for artist in self._changing:
            artist.set_visible(False)
        self.figure.canvas.draw()
        for artist in self._changing:
            artist.set_visible(True)

    def draw_over_axes(self) -> None:
        for artist in self._changing:
            self.figure.draw_artist(artist)


def _cells(cell: SubplotSpec, places: Mapping[str, Place]) -> dict[str, SubplotSpec]:
    """Cut a cell into rows or columns, again and again, until each panel has one that is like its place."""
    for upright in (False, True) if len(places) > 1 else ():
        spans = {key: (p.left, p.width) if upright else (p.top, p.height) for key, p in places.items()}
        starts = sorted({start for start, _ in spans.values()})
        cuts = [at for at in starts if not any(a < at < a + size - 1e-6 for a, size in spans.values())]
        if len(cuts) > 1:
            edges = [*cuts, max(start + size for start, size in spans.values())]
            sizes = [high - low for low, high in pairwise(edges)]
            grid = (
                cell.subgridspec(1, len(cuts), width_ratios=sizes)
                if upright
                else cell.subgridspec(len(cuts), 1, height_ratios=sizes)
            )
            parts = ({k: p for k, p in places.items() if a <= spans[k][0] < b} for a, b in pairwise(edges))
            return {k: c for n, part in enumerate(parts) for k, c in _cells(grid[n], part).items()}
    return dict.fromkeys(places, cell)


def _legend_entries(view: View) -> list[LegendEntry]:
    panels = [panel for panel in view.in_rows() if not (panel.slots or panel.is_sheet)]
    return list({entry.key: entry for panel in panels for entry in panel.legend}.values())


def _legend_columns(entries: Sequence[LegendEntry], look: Look) -> int:
    """Give the most columns that fit. matplotlib fills them one after another."""
    for columns in range(len(entries), 1, -1):
        rows = -(-len(entries) // columns)
        letters = sum(
            max(len(e.label) for e in entries[at : at + rows]) + 8 for at in range(0, len(entries), rows)
        )
        if len(entries) > rows * (columns - 1) and letters * _LETTER * 0.83 * look.points <= look.width:
            return columns
    return 1


def _natural_height(view: View, look: Look) -> float:
    entries = _legend_entries(view) if look.legend else []
    height = 0.25 * -(-len(entries) // _legend_columns(entries, look))
    for row in view.rows:
        if row[0].leads and len(row) > 1:
            height += 0.56 * look.width
            continue
        height += max(
            _panel_height(panel, look.width * panel.width / sum(p.width for p in row)) for panel in row
        )
    return height


def _panel_height(panel: Panel, width: float) -> float:
    notes = 0.2 * len(_wrapped(panel.note, width, 0.83).splitlines())
    if panel.slots:
        rows, _, side, above, below = gallery_grid(panel, (width - 0.2, 4.0))
        return rows * (side * panel.slot_shape + above + below) + 0.5 + notes
    if panel.is_story:
        return 1.5
    sheets = [1.0 + 0.3 * len(mark.rows) + notes for mark in panel.marks if isinstance(mark, Sheet)]
    return sheets[0] if sheets else (0.78 if panel.square else 0.42) * width + 1.5 * (not panel.square)


def _letters_in(width: float, scale: float = 1.0) -> int:
    return max(int(width / (_LETTER * scale * rcParams["font.size"])), 8)


def _wrapped(text: str, width: float, scale: float = 1.0) -> str:
    return literal("\n".join(textwrap.fill(line, _letters_in(width, scale)) for line in text.split("\n")))


def _frame(axes: Axes, panel: Panel, room: Size) -> None:
    axes.set_autoscale_on(False)
    if panel.square:
        axes.set_box_aspect(1)
        axes.set_anchor("N")  # Otherwise the layout counts the spare height as room for the title.
    if panel.has_colour_bar:
        bar = axes.inset_axes((1.03, 0, 0.04, 1))
        colours, norm = colour_scale(panel)
        axes.figure.colorbar(ScalarMappable(norm, colours), bar).ax.tick_params(labelsize="small")
    if panel.is_picture or panel.bare:
        axes.set_axis_off()
        return
    spacings = (4.5 * rcParams["font.size"] / 72, 2.6 * rcParams["font.size"] / 72)
    sides = zip((axes.xaxis, axes.yaxis), (panel.x, panel.y), panel.limits(), room, spacings, strict=True)
    for drawn, axis, limits, length, spacing in sides:
        marks = ticks(axis, *limits, most=min(max(int(length / spacing), 3), 9))
        drawn.set_ticks([position for position, _ in marks], [label for _, label in marks])
        drawn.set_label_text(literal(axis.label))
    if not panel.colour_range:
        axes.grid(color=RULING)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)


def _titles(axes: Axes, panel: Panel, width: float) -> list[Artist]:
    """The subtitle is left out if it would run into the title."""
    room = width if panel.is_picture or panel.bare else width - 4 * rcParams["font.size"] / 72
    fits = 1.15 * len(panel.title) + 0.83 * len(panel.subtitle) + 3 <= _letters_in(room) * (
        0.7 if panel.square else 1
    )
    # A title with a place of its own is not moved by matplotlib, which takes long to work one out.
    return [
        axes.set_title(_wrapped(panel.title, room, 1.15), loc="left", y=1, fontweight="bold"),
        axes.set_title(literal(panel.subtitle) if fits else "", loc="right", y=1, color=GREY, size="small"),
    ]


def _note(axes: Axes, panel: Panel, width: float) -> None:
    if panel.note:
        above: Any = axes if panel.is_picture else axes.xaxis.label
        drop = 2.2 * rcParams["font.size"] if panel.is_picture and panel.colour_range else 4
        below: dict[str, Any] = {
            "xycoords": above,
            "textcoords": "offset points",
            "ha": "center",
            "va": "top",
        }
        text = _wrapped(panel.note, width if panel.is_picture else width - 0.6, 0.83)
        axes.annotate(text, (0.5, 0), (0, -drop), size="small", color=GREY, **below)
