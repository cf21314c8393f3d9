"""Words on a plot. Once the axes have their size, each label moves to a place that no line crosses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import hypot
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, Panel, VerticalRule, Words
from estlab.engine.files.figures.style import POINTS_PER_INCH, mark_scale, on_white, small_size
from estlab.engine.files.figures.text import literal, width_of


class Shift(NamedTuple):
    """How far a label moves, in points."""

    right: float
    up: float


_CLEARANCE_POINTS = 1.5  # A line must stay this far from a label.
_POINTS_BESIDE_RULE = 3
# Words name the region that they stand in, so they move by at most this many font sizes, in half steps.
_FARTHEST_SHIFT = 2
_STEPS_ALONG_RULE = 12
_FONT_SHARES = (1, 0.85)  # A label that fits nowhere is tried once more, a little smaller.
_WIDEST_LINE_SPACING = 0.15  # Words that are more than this share of the y axis apart are separate labels.
_BACKING = {"boxstyle": "square,pad=0.1", "facecolor": "white", "alpha": 0.8, "linewidth": 0}


@dataclass(frozen=True)
class Label:
    text: Annotation
    shifts: list[Shift]  # It may move by any of these. The best comes first.


def write_words(axes: Axes, panel: Panel) -> list[Label]:
    """Write the panel's words, and return them as labels that may move a little."""
    half_steps = np.arange(-2 * _FARTHEST_SHIFT, 2 * _FARTHEST_SHIFT + 1) * small_size() / 2
    shifts = [Shift(right, up) for right, up in product(half_steps.tolist(), repeat=2)]
    shifts.sort(key=lambda shift: hypot(*shift))
    return [Label(_write_paragraph(axes, panel, lines), shifts) for lines in _paragraphs(panel)]


def _paragraphs(panel: Panel) -> list[list[Words]]:
    """Return the panel's words in groups. Those of one look, just under each other, are one group."""
    _, (bottom, top) = panel.limits()
    paragraphs: list[list[Words]] = []
    for words in (mark for mark in panel.marks if isinstance(mark, Words)):
        if paragraphs:
            above = paragraphs[-1][-1]
            is_alike = replace(above, name=words.name, y=words.y) == words
            drop = _position(panel.y, above.y) - _position(panel.y, words.y)
            if is_alike and 0 < drop < _WIDEST_LINE_SPACING * (top - bottom):
                paragraphs[-1].append(words)
                continue
        paragraphs.append([words])
    return paragraphs


def _write_paragraph(axes: Axes, panel: Panel, lines: Sequence[Words]) -> Annotation:
    """Write the lines as one text around their middle, so that they cannot overlap on small axes."""
    first = lines[0]
    middle = np.mean([_position(panel.y, line.y) for line in lines])
    return axes.annotate(
        literal("\n".join(line.name for line in lines)),
        xy=(_position(panel.x, first.x), float(middle)),
        xytext=(0, 0),
        textcoords="offset points",
        ha="center",
        va="center",
        color=on_white(first.colour),
        weight="bold" if first.bold else "normal",
        size=small_size(),
        in_layout=False,
    )


def draw_rule(axes: Axes, panel: Panel, rule: VerticalRule, height: float) -> Label:
    """Draw a vertical line and its name. A setting's name starts at the top, and any other at the bottom.

    The name may slide along the line, for about `height` inches, and may change sides.
    """
    x = _position(panel.x, rule.x)
    is_at_top = bool(rule.setting)
    grey = on_white("grey")
    axes.axvline(
        x, color=grey, linewidth=mark_scale(), linestyle="solid" if rule.setting else "dotted", zorder=1
    )
    name = axes.annotate(
        literal(rule.name),
        xy=(x, 1 if is_at_top else 0),
        xycoords=("data", "axes fraction"),
        xytext=(0, 0),
        textcoords="offset points",
        va="top" if is_at_top else "bottom",
        color=grey,
        size=small_size(),
        in_layout=False,
    )
    name_width = POINTS_PER_INCH * width_of(rule.name, small_size())
    sides = (_POINTS_BESIDE_RULE, -_POINTS_BESIDE_RULE - name_width)
    distances = np.linspace(_POINTS_BESIDE_RULE, POINTS_PER_INCH * height, _STEPS_ALONG_RULE)
    ups = -distances if is_at_top else distances
    return Label(name, [Shift(right, up) for up in ups.tolist() for right in sides])


def _position(axis: Axis, value: float) -> float:
    """Return where a value is drawn. On a log axis, that is its logarithm."""
    return float(axis.place(np.array(value, float)))


class _Faults(NamedTuple):
    """What is wrong with a place for a label. The worst comes first, so that less is better."""

    leaves_axes: bool
    covers_label: bool
    crossings: int


def keep_clear(axes: Axes, labels: Sequence[Label]) -> None:
    """Move each label to its best shift, in a smaller font if need be.

    If a line crosses it even so, or it stands on scattered points, it gets a white backing. It does not move
    for the points, since it would then jump about in an animation.
    """
    labels = [label for label in labels if label.text.get_text()]
    if not labels:
        return
    segments = _segments_on(axes)
    points = _scattered_points_on(axes)
    taken: list[Bbox] = []
    for label in labels:
        for share in _FONT_SHARES:
            label.text.set(fontsize=share * small_size(), position=(0, 0))
            shift, faults = _best_shift(axes, label, segments, taken)
            if not any(faults):
                break
        label.text.set_position(shift)
        box = label.text.get_window_extent()
        taken.append(box)
        if faults.crossings or box.count_contains(points):
            label.text.set_bbox(_BACKING)


def _best_shift(axes: Axes, label: Label, segments: Array, taken: Sequence[Bbox]) -> tuple[Shift, _Faults]:
    """Return the label's first shift that has no fault, or else the one with the least, and its faults."""
    pixels_per_point = axes.figure.dpi / POINTS_PER_INCH
    box = label.text.get_window_extent().padded(_CLEARANCE_POINTS * pixels_per_point)
    faults_of: dict[Shift, _Faults] = {}
    for shift in label.shifts:
        moved = box.translated(*np.multiply(shift, pixels_per_point))
        faults_of[shift] = _Faults(
            leaves_axes=not _encloses(axes.bbox, moved),
            covers_label=any(moved.overlaps(other) for other in taken),
            crossings=_count_crossings(moved, segments),
        )
        if not any(faults_of[shift]):
            break
    best = min(faults_of, key=lambda shift: faults_of[shift])
    return best, faults_of[best]


def _segments_on(axes: Axes) -> Array:
    """Return the straight pieces of the axes' lines in pixels, as (pieces, 2 ends, x and y).

    A marker with no line counts as a piece of no length.
    """
    pieces = [np.empty((0, 2, 2))]
    for line in axes.lines:
        points = np.asarray(line.get_xydata(), float)
        points = line.get_transform().transform(np.where(np.isfinite(points), points, np.nan))
        if line.get_linestyle() == "None":
            pieces.append(np.stack([points, points], axis=1))
        else:
            pieces.append(np.stack([points[:-1], points[1:]], axis=1))
    segments = np.concatenate(pieces)
    return segments[np.isfinite(segments).all(axis=(1, 2))]


def _scattered_points_on(axes: Axes) -> Array:
    """Return the middles of the axes' scattered points in pixels, as (points, x and y)."""
    clouds = [each for each in axes.collections if isinstance(each, PathCollection)]
    middles = [np.asarray(cloud.get_offsets()) for cloud in clouds]
    return axes.transData.transform(np.concatenate([np.empty((0, 2)), *middles]))


def _encloses(outer: Bbox, inner: Bbox) -> bool:
    return outer.contains(*inner.min) and outer.contains(*inner.max)


def _count_crossings(box: Bbox, segments: Array) -> int:
    """Return how many of the segments meet the box, by the separating axis theorem.

    A segment and the box are apart just if their shadows are apart along x, along y, or across the segment.
    """
    half_sides = np.array(box.size) / 2
    half_segments = (segments[:, 1] - segments[:, 0]) / 2
    offsets = segments.mean(axis=1) - box.get_points().mean(axis=0)
    normals = half_segments[:, ::-1] * [1, -1]
    meet_along_axes = (np.abs(offsets) <= half_sides + np.abs(half_segments)).all(axis=1)
    meet_across = np.abs((offsets * normals).sum(axis=1)) <= np.abs(normals) @ half_sides
    return int((meet_along_axes & meet_across).sum())
