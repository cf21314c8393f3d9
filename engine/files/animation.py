"""Draws a storyboard's shots on fixed axes, as a GIF or as numbered pictures."""

import io
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from PIL import Image

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.charts import Panel, Span, Story, View
from estlab.engine.core.errors import InputError
from estlab.engine.core.motion import PHASE_SECONDS, moves, view_at
from estlab.engine.core.panel_state import PanelState
from estlab.engine.files.figures import DrawnFigure, styled
from estlab.engine.files.gif import gif_bytes
from estlab.engine.files.look import Look
from estlab.engine.files.storyboard import MOTION_FRAMES, Shot

_LAST_FRAME_SECONDS = 2.0  # A GIF rests on its result before it starts again.


class AnimationFrame(NamedTuple):
    view: View
    heading: str
    seconds: float


def frames_of(
    shots: Iterable[Shot], count: int, shown: PanelState, keys: Collection[str] = ()
) -> list[AnimationFrame]:
    """Return the frames of the shots, with the panels that `keys` names, or else all that are in sight.

    `count` is about how many shots there are. This work is the first half of the progress bar.
    """
    frames: list[AnimationFrame] = []
    for done, shot in enumerate(shots, 1):
        frames += _frames_of_shot(shot, shown, keys)
        report_progress(done, 2 * count)
    if not frames:
        raise InputError("These panels have nothing to show in this animation.")
    return _on_fixed_axes(frames)


def animation_files(frames: Sequence[AnimationFrame], kind: str, name: str, look: Look) -> dict[str, bytes]:
    """Return NAME.gif, or for the kind "png" NAME-0.png, NAME-1.png and so on, as Beamer reads them."""
    pictures = _pictures(frames, look.for_animation(len(frames)))
    if kind == "png":
        return {f"{name}-{number}.png": _png_bytes(picture) for number, picture in enumerate(pictures)}
    seconds = [*(frame.seconds for frame in frames[:-1]), _LAST_FRAME_SECONDS]
    return {f"{name}.gif": gif_bytes(pictures, seconds)}


def _png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "png")
    return buffer.getvalue()


def _frames_of_shot(shot: Shot, shown: PanelState, keys: Collection[str]) -> list[AnimationFrame]:
    """Return the frames of the shot's motion, if it has any, and then the one at which it rests."""
    view = shown.arrange(shot.run.view(shown.wanted(shot.run.lab.tabs)))
    excerpt = shown.excerpt(view, keys)
    if not excerpt.rows:
        return []
    heading = _heading(shot, excerpt, shown.answer(view))
    frames = []
    if shot.in_motion and any(map(moves, excerpt.in_rows())):
        for step in range(MOTION_FRAMES):
            on_the_way = view_at(excerpt, step / MOTION_FRAMES)
            frames.append(AnimationFrame(on_the_way, heading, PHASE_SECONDS / MOTION_FRAMES))
    return [*frames, AnimationFrame(excerpt, heading, shot.seconds)]


def _heading(shot: Shot, excerpt: View, answer: str) -> str:
    """Return the words above a frame. A story tells the moment itself, and is not repeated."""
    stories = [mark.name for panel in excerpt.in_rows() for mark in panel.marks if isinstance(mark, Story)]
    parts = [shot.caption]
    if shot.counts_steps and not stories:
        parts.append(str(shot.run.progress))
    if answer not in stories:
        parts.append(answer)
    return ".  ".join(part for part in parts if part)


def _axes_of(panel: Panel) -> Hashable:
    """Return a value that two panels share if they can be drawn on the same axes."""
    own_limits = panel.limits() if panel.is_picture else None
    colour_bar = panel.colour_label if panel.has_colour_bar else None
    return panel.key, panel.x, panel.y, bool(panel.colour_range), colour_bar, own_limits


def _on_fixed_axes(frames: list[AnimationFrame]) -> list[AnimationFrame]:
    """Return the frames with each panel's limits and colours wide enough for all of them."""
    versions: dict[Hashable, list[Panel]] = defaultdict(list)
    for frame in frames:
        for panel in frame.view.in_rows():
            versions[_axes_of(panel)].append(panel)
    limits = {axes: _joint_limits(panels) for axes, panels in versions.items()}
    colours = {axes: _joint_colours(panels) for axes, panels in versions.items()}

    def fixed(panel: Panel) -> Panel:
        axes = _axes_of(panel)
        return replace(panel, frame=limits[axes], colour_range=colours[axes] or panel.colour_range)

    return [frame._replace(view=frame.view.mapped(fixed)) for frame in frames]


def _joint_limits(panels: Sequence[Panel]) -> tuple[Span, Span]:
    """Return the limits across and up that hold all these panels."""
    with_marks = [panel for panel in panels if panel.marks]  # An empty panel's limits mean nothing.
    x_spans, y_spans = zip(*(panel.limits() for panel in with_marks or panels), strict=True)
    return _union(x_spans), _union(y_spans)


def _joint_colours(panels: Sequence[Panel]) -> Span | None:
    """Return the range of their colour bar. With no bar to read them by, each frame keeps its own colours."""
    spans = [panel.colour_range for panel in panels if panel.colour_range and panel.has_colour_bar]
    return _union(spans) if spans else None


def _union(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans, strict=True)
    return min(lows), max(highs)


def _layout_of(frame: AnimationFrame) -> Hashable:
    """Return a value that two frames share if they have the same axes in the same places."""
    return tuple(tuple(map(_axes_of, row)) for row in frame.view.rows)


def _count_letters(view: View) -> int:
    return sum(len(panel.title) + len(panel.subtitle) + len(panel.note) for panel in view.in_rows())


def _pictures(frames: Sequence[AnimationFrame], look: Look) -> Iterator[Image.Image]:
    """Yield each frame's picture. Axes take most of the time, so they are painted once for many frames."""
    if not look.titles:
        frames = [frame._replace(heading="") for frame in frames]
    longest_heading = max((frame.heading for frame in frames), key=len)
    done = 0
    for layout, scene in groupby(frames, key=_layout_of):
        views = [frame.view for frame in frames if _layout_of(frame) == layout]
        with styled(look):
            # The frame with the most words decides the layout, so that all the others fit.
            drawing = DrawnFigure(max(views, key=_count_letters), look, longest_heading, later=views)
            drawing.freeze_layout()
            drawing.paint_background()
        canvas = drawing.canvas
        background = canvas.copy_from_bbox(drawing.figure.bbox)
        for frame in scene:
            report_progress(len(frames) + done, 2 * len(frames))
            with styled(look):  # It is left between frames, so that the window can draw a figure meanwhile.
                canvas.restore_region(background)
                drawing.show(frame.view, frame.heading)
                drawing.paint_foreground()
            yield Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
            done += 1
