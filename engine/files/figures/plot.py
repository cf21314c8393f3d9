"""One panel of a figure: its axes, which stay, and its marks and words, which an animation replaces."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Annotation, Text
from matplotlib.transforms import Bbox

from estlab.engine.core.charts import Axis, Image, Panel, Span
from estlab.engine.core.places import Place
from estlab.engine.core.ticks import ticks
from estlab.engine.files.figures.colours import add_colour_bar
from estlab.engine.files.figures.gallery import fit_gallery_words
from estlab.engine.files.figures.labels import Label, keep_clear
from estlab.engine.files.figures.layout import has_axes, note_size, room_in, width_beside_axes
from estlab.engine.files.figures.marks import draw_marks
from estlab.engine.files.figures.style import POINTS_PER_INCH, RULING, font_size, on_white, small_size
from estlab.engine.files.figures.text import literal, width_of, wrapped

# These lengths are multiples of the font size.
_X_TICK_SPACING = 4.5
_Y_TICK_SPACING = 2.6
_X_AXIS_HEIGHT = 3
_TITLE_TO_SUBTITLE = 1.5
_Y_LABEL_OVERHANG = 1  # At both ends together.
_NOTE_DROP = 0.4
_NOTE_DROP_UNDER_NAMES = 2.2  # A matrix has its name under it.

_FEWEST_TICKS = 3
_MOST_TICKS = 9


class DrawnPanel:
    """Call `show`, and then `fit_words` once the figure's layout has given the axes their size."""

    def __init__(self, axes: Axes, versions: Sequence[Panel], place: Place) -> None:
        """`versions` are the panel in each frame that will be drawn. The first gives the axes."""
        self._axes = axes
        self._place = place
        self._room = room_in(place, versions[0])
        self._y_label = versions[0].y.label if has_axes(versions[0]) else ""
        self._is_gallery = versions[0].slots > 0
        self._marks: list[Artist] = []
        self._titles: list[Text] = []
        self._title_width = 0.0
        self._labels: list[Label] = []
        self._set_up_axes(versions)

    @property
    def changing(self) -> list[Artist]:
        """All that `show` has drawn, in the order in which it is painted."""
        return [*self._marks, *self._titles]

    def show(self, panel: Panel) -> None:
        """Draw the panel's marks and words in place of the earlier ones."""
        for artist in self._marks:
            artist.remove()
        before = set(self._axes.get_children())
        # The limits are worked out once, and not again for each mark.
        self._labels = draw_marks(self._axes, replace(panel, frame=panel.limits()), self._room)
        self._write_titles(panel)
        self._write_note(panel)
        added = [artist for artist in self._axes.get_children() if artist not in before]
        self._marks = sorted(added, key=Artist.get_zorder)

    def fit_words(self) -> None:
        """Let the titles overhang narrow axes on both sides, and move the labels clear of the lines."""
        self._axes.apply_aspect()
        axes_width = self._axes.bbox.width / self._axes.figure.dpi
        overhang = max(self._title_width - axes_width, 0) / 2 / axes_width
        for title in self._titles:
            title.set_x(-overhang if title.get_horizontalalignment() == "left" else 1 + overhang)
        keep_clear(self._axes, self._labels)
        if self._is_gallery:
            fit_gallery_words(self._axes)

    def has_overlong_y_label(self) -> bool:
        """Return whether the y axis's label is so long that it would run into the title."""
        return width_of(self._y_label, font_size()) > self._room_for_y_label()

    def wrap_y_label(self) -> None:
        """Break that label into lines, in the smaller font."""
        text = wrapped(self._y_label, self._room_for_y_label(), small_size())
        self._axes.set_ylabel(literal(text), size=small_size())

    def _room_for_y_label(self) -> float:
        self._axes.apply_aspect()
        return self._axes.bbox.height / self._axes.figure.dpi + _inches(_Y_LABEL_OVERHANG)

    def _set_up_axes(self, versions: Sequence[Panel]) -> None:
        axes = self._axes
        panel = versions[0]
        axes.set_autoscale_on(False)
        if panel.square:
            axes.set_box_aspect(1)
            axes.set_anchor("N")  # Otherwise the layout counts the spare height as room for the title.
        if panel.has_colour_bar:
            add_colour_bar(axes, versions, self._room.height - _inches(_X_AXIS_HEIGHT))
        if not has_axes(panel):
            axes.set_axis_off()
            return
        x_limits, y_limits = panel.limits()
        _label_axis(axes.xaxis, panel.x, x_limits, self._room.width / _inches(_X_TICK_SPACING))
        _label_axis(axes.yaxis, panel.y, y_limits, self._room.height / _inches(_Y_TICK_SPACING))
        if not panel.colour_range:
            axes.grid(color=RULING)
        axes.set_axisbelow(True)
        axes.spines[["top", "right"]].set_visible(False)

    def _write_titles(self, panel: Panel) -> None:
        """Write the title, with the subtitle at its right if there is room, and else under it."""
        width = self._room.width - width_beside_axes(panel)
        title = wrapped(panel.title, width, font_size(), bold=True)
        subtitle = wrapped(panel.subtitle, width, small_size())
        title_width = width_of(title, font_size(), bold=True)
        subtitle_width = width_of(subtitle, small_size())
        joint_width = title_width + _inches(_TITLE_TO_SUBTITLE) + subtitle_width
        is_beside = joint_width <= width
        self._title_width = joint_width if subtitle and is_beside else max(title_width, subtitle_width)
        if not is_beside:
            title += "\n" * len(subtitle.splitlines())  # These empty lines make room for the subtitle.
        # With a `y` of its own, a title is not moved by matplotlib, which takes long to work one out.
        self._titles = [
            self._axes.set_title(literal(title), loc="left", y=1, weight="bold"),
            self._axes.set_title(
                literal(subtitle),
                loc="right",
                x=1 if is_beside else 0,
                y=1,
                horizontalalignment="right" if is_beside else "left",
                color=on_white("grey"),
                size=small_size(),
            ),
        ]

    def _write_note(self, panel: Panel) -> None:
        """Write the note under the axes and their label, across the panel's whole place."""
        if not panel.note:
            return
        has_names = any(isinstance(mark, Image) for mark in panel.marks)
        drop = _NOTE_DROP_UNDER_NAMES if has_names else _NOTE_DROP
        middle = self._place.left + self._place.width / 2
        above = self._axes.xaxis.label if has_axes(panel) else self._axes
        size = note_size(panel.note, self._room.width)
        note = _PanelNote(
            literal(wrapped(panel.note, self._room.width, size)),
            xy=(middle, 0),
            xycoords=(self._axes.figure.dpi_scale_trans, above),
            xytext=(0, -drop * font_size()),
            textcoords="offset points",
            ha="center",
            va="top",
            size=size,
            color=on_white("grey"),
            clip_on=False,
        )
        self._axes.add_artist(note)


class _PanelNote(Annotation):
    """Text for which the layout keeps height but no width. Else a wide note would squeeze its own axes."""

    def get_tightbbox(self, renderer: RendererBase | None = None) -> Bbox:
        assert self.axes is not None
        box = self.get_window_extent(renderer)
        return Bbox.from_extents(self.axes.bbox.x0, box.y0, self.axes.bbox.x1, box.y1)


def _inches(font_sizes: float) -> float:
    return font_sizes * font_size() / POINTS_PER_INCH


def _label_axis(drawn: DrawnAxis, axis: Axis, limits: Span, room_for_ticks: float) -> None:
    """Give the axis its label, and the same round ticks as the window would."""
    most = min(max(int(room_for_ticks), _FEWEST_TICKS), _MOST_TICKS)
    labels = dict(ticks(axis, *limits, most))
    drawn.set_ticks(list(labels), list(labels.values()))
    drawn.set_label_text(literal(axis.label))
