"""Draws a panel of pictures. Its axes count inches, from the top left corner."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation

from estlab.engine.core.charts import Panel, Picture
from estlab.engine.files.figures.style import (
    PanelRoom,
    font_size,
    line_height,
    mark_scale,
    on_white,
    small_size,
)
from estlab.engine.files.figures.text import literal, width_of

_PICTURE_SHARE = 0.94  # A picture takes this share of its slot's width, which leaves a gap to the next.
_WORDS_SHARE = 0.88  # Words take less, so that two captions do not read as one.
_NARROWEST_SLOT = 0.05  # In inches. A figure that is far too small must still be drawn.
_FRAME_WIDTH = 1.5  # In points, at the usual font size.


@dataclass(frozen=True)
class GalleryGrid:
    """The slots of a gallery. Lengths are in inches."""

    rows: int
    columns: int
    column_width: float  # It is wider than a slot if the words need that, and there is room.
    slot_width: float
    slot_height: float
    label_height: float  # This room lies above each slot.
    caption_height: float  # This room lies under it.

    @property
    def row_height(self) -> float:
        return self.label_height + self.slot_height + self.caption_height

    @property
    def height(self) -> float:
        return self.rows * self.row_height

    def middle_of(self, slot: int) -> tuple[float, float]:
        """Return how far the middle of a slot is from the left and from the top."""
        row, column = divmod(slot, self.columns)
        across = (column + 0.5) * self.column_width
        down = row * self.row_height + self.label_height + self.slot_height / 2
        return across, down


def gallery_grid(panel: Panel, room: PanelRoom) -> GalleryGrid:
    """Return the grid that makes the panel's pictures largest in this room."""
    line = line_height(font_size())
    label_height = line if any(picture.label for picture in panel.pictures) else 0
    caption_height = line if any(picture.caption for picture in panel.pictures) else 0
    grid = panel.slot_grid(room.width, room.height, label_height + caption_height)
    width = max(grid.slot_width, _NARROWEST_SLOT)
    column_width = max(width, min(_widest_words(panel) / _WORDS_SHARE, room.width / grid.columns))
    return GalleryGrid(
        grid.rows, grid.columns, column_width, width, width * panel.slot_shape, label_height, caption_height
    )


def draw_gallery(axes: Axes, panel: Panel, room: PanelRoom) -> None:
    """Draw each picture in its slot, with its label above it and its caption under it."""
    grid = gallery_grid(panel, room)
    size = _size_of_words(panel, grid.column_width)
    for picture in panel.pictures:
        _draw_picture(axes, picture, grid)
        x, y = grid.middle_of(picture.slot)
        if picture.label:
            colour = on_white(picture.colour or "ink")
            top = y - grid.slot_height / 2
            axes.text(x, top, literal(picture.label), ha="center", va="bottom", size=size, color=colour)
        if picture.caption:
            bottom = y + grid.slot_height / 2
            axes.text(x, bottom, literal(picture.caption), ha="center", va="top", size=size)
    axes.set(xlim=(0, grid.columns * grid.column_width), ylim=(grid.height, 0), aspect="equal")


def fit_gallery_words(axes: Axes) -> None:
    """Shrink the labels and captions as the pictures have shrunk, if the axes are smaller than their room."""
    _, planned_width = axes.get_xlim()
    scale = min(axes.bbox.width / axes.figure.dpi / planned_width, 1)
    for text in axes.texts:
        if not isinstance(text, Annotation):  # That is the panel's note.
            text.set_fontsize(scale * float(text.get_fontsize()))


def _widest_words(panel: Panel) -> float:
    """Return the width of the longest label or caption, at their usual size."""
    words = "\n".join(f"{picture.label}\n{picture.caption}" for picture in panel.pictures)
    return width_of(words, small_size())


def _size_of_words(panel: Panel, column_width: float) -> float:
    """Return the font size at which every label and caption fits its column."""
    room = _WORDS_SHARE * column_width
    return small_size() * room / max(_widest_words(panel), room)


def _draw_picture(axes: Axes, picture: Picture, grid: GalleryGrid) -> None:
    """Draw the picture in the middle of its slot, with its frame and its divider if it has them."""
    rows, columns, _ = picture.pixels.shape
    width = _PICTURE_SHARE * grid.slot_width
    height = width * rows / columns
    x, y = grid.middle_of(picture.slot)
    left = x - width / 2
    top = y - height / 2
    pixels = np.nan_to_num(picture.pixels, nan=1.0).clip(0, 1)  # A missing pixel is white.
    colours = np.broadcast_to(pixels, (rows, columns, 3))
    axes.imshow(colours, extent=(left, left + width, top + height, top), interpolation="none")
    if picture.colour:
        frame = Rectangle((left, top), width, height, fill=False, linewidth=_FRAME_WIDTH * mark_scale())
        frame.set_color(on_white(picture.colour))
        axes.add_patch(frame)
    if picture.divider is not None:
        divider = left + picture.divider * width
        axes.plot([divider, divider], [top, top + height], color="white")
