"""Draws a storyboard's moments on fixed axes, as a GIF or as numbered pictures."""

import io
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.charts import Panel, Span, View
from estlab.engine.core.errors import InputError
from estlab.engine.core.motion import PHASE_SECONDS, moves, view_at
from estlab.engine.core.panel_state import PanelState
from estlab.engine.files.figures import Drawing, styled
from estlab.engine.files.look import Look
from estlab.engine.files.storyboard import MOTION_FRAMES, Shot

_LAST_FRAME_SECONDS = 2.0


class Frame(NamedTuple):
    view: View
    heading: str
    seconds: float


def frames_of(
    shots: Iterable[Shot], count: int, shown: PanelState, keys: Collection[str] = ()
) -> list[Frame]:
    """Run through about `count` shots. With no keys, a frame has every panel that is in sight."""
    frames: list[Frame] = []
    for done, shot in enumerate(shots, 1):
        view = shown.arrange(shot.run.view(shown.wanted(shot.run.lab.tabs)))
        excerpt = shown.excerpt(view, keys)
        if excerpt.rows:
            heading = ".  ".join(filter(None, (shot.caption, shown.answer(view))))
            if shot.in_motion and any(map(moves, excerpt.in_rows())):
                for step in range(MOTION_FRAMES):
                    frames.append(
                        Frame(view_at(excerpt, step / MOTION_FRAMES), heading, PHASE_SECONDS / MOTION_FRAMES)
                    )
            frames.append(Frame(excerpt, heading, shot.seconds))
        report_progress(done, 2 * count)
    if not frames:
        raise InputError("These panels have nothing to show in this animation.")
    return _on_fixed_axes(frames)


def animation_files(frames: Sequence[Frame], kind: str, name: str, look: Look) -> dict[str, bytes]:
    """Give NAME.gif, or NAME-0.png, NAME-1.png and so on, as Beamer's animate package reads them."""
    look = look.for_animation(len(frames))
    if kind == "png":
        return {
            f"{name}-{n}.png": _saved(picture, "png") for n, picture in enumerate(_pictures(frames, look))
        }
    pictures = [_with_palette(picture) for picture in _pictures(frames, look)]
    seconds = [*(frame.seconds for frame in frames[:-1]), _LAST_FRAME_SECONDS]
    durations = [round(1000 * each) for each in seconds]
    return {f"{name}.gif": _saved(pictures[0], "gif", append_images=pictures[1:], duration=durations, loop=0)}


def _with_palette(picture: Image.Image) -> Image.Image:
    """The quantizer mixes white with its neighbours, which would show as a grey box on a slide."""
    picture = picture.quantize(255, Image.Quantize.FASTOCTREE)
    picture.putpalette([255 if level > 251 else level for level in picture.getpalette() or ()])
    return picture


def _saved(picture: Image.Image, kind: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, save_all=kind == "gif", **options)
    return buffer.getvalue()


def _axes_of(panel: Panel) -> Hashable:
    return panel.key, panel.x, panel.y, bool(panel.colour_range), panel.is_picture and panel.limits()


def _union(spans: Iterable[Span]) -> Span:
    lows, highs = zip(*spans, strict=True)
    return min(lows), max(highs)


def _on_fixed_axes(frames: list[Frame]) -> list[Frame]:
    """Give each panel the ranges and the legend entries that it needs in any frame."""
    versions: dict[Hashable, list[Panel]] = defaultdict(list)
    for frame in frames:
        for panel in frame.view.in_rows():
            versions[_axes_of(panel)].append(panel)
    common = {}
    for axes, panels in versions.items():
        across, up = zip(*(panel.limits() for panel in [p for p in panels if p.marks] or panels), strict=True)
        colours = [panel.colour_range for panel in panels if panel.colour_range and not panel.bare]
        legend = {entry.key: entry for panel in panels for entry in panel.legend}
        common[axes] = (_union(across), _union(up)), _union(colours) if colours else None, legend

    def fixed(panel: Panel) -> Panel:
        limits, colours, legend = common[_axes_of(panel)]
        legend = legend | {entry.key: entry for entry in panel.legend}
        return replace(
            panel, frame=limits, colour_range=colours or panel.colour_range, legend=tuple(legend.values())
        )

    return [frame._replace(view=frame.view.mapped(fixed)) for frame in frames]


def _pictures(frames: Sequence[Frame], look: Look) -> Iterator[Image.Image]:
    """Axes and ticks take most of the time, so they are drawn once, and each frame's marks over them."""

    def layout_of(frame: Frame) -> Hashable:
        return tuple(tuple(map(_axes_of, row)) for row in frame.view.rows)

    def words_in(frame: Frame) -> int:
        return sum(len(panel.title) + len(panel.note) for panel in frame.view.in_rows())

    heading = max((frame.heading for frame in frames), key=len) if look.titles else ""
    layout = None
    for number, frame in enumerate(frames):
        report_progress(len(frames) + number, 2 * len(frames))
        with styled(look):
            if layout != (layout := layout_of(frame)):
                wordiest = max((other for other in frames if layout_of(other) == layout), key=words_in)
                drawing = Drawing(wordiest.view, look, heading)
                canvas: Any = FigureCanvasAgg(drawing.figure)
                drawing.draw_only_axes()
                background = canvas.copy_from_bbox(drawing.figure.bbox)
            canvas.restore_region(background)
            drawing.show(frame.view, frame.heading if heading else "")
            drawing.draw_over_axes()
            picture = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert("RGB")
        yield picture
