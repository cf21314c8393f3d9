"""Values as colours, for matrices, heat maps and their colour bars."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtGui import QColor, QImage

from estlab.engine.core import Array
from estlab.engine.core.charts import DIVERGING, HEAT_OPACITY, Colour, Heat, Mark, Panel
from estlab.gui.theme import Theme, shade_of

ColourTable = NDArray[np.uint32]  # It has an ARGB colour for each level, and last a clear one for NaN.

_LEVELS = 256


def colour_picture(theme: Theme, panel: Panel, mark: Mark | None, values: Array) -> QImage:
    """Give a pixel for each of the (rows, columns) values. Row 0 is on top, and NaN is clear."""
    low, high = panel.colour_limits
    scaled = ((_LEVELS - 1) * (panel.colour_axis.place(values) - low) / (high - low)).clip(0, _LEVELS - 1)
    levels = np.where(np.isnan(values), _LEVELS, scaled).astype(int)
    if isinstance(mark, Heat):
        table = _heat_table(theme.dark, theme.colours.card, mark.colours, mark.one_sided)
    else:
        table = _table(DIVERGING)
    pixels = np.ascontiguousarray(table[levels])
    rows, columns = values.shape
    return QImage(pixels.data, columns, rows, QImage.Format.Format_ARGB32_Premultiplied).copy()


def colour_bar(theme: Theme, panel: Panel) -> QImage:
    """Give an image one pixel wide of the panel's colours, with the highest value on top."""
    evenly = replace(panel, colour_range=(0, 1), colour_knee=0)
    return colour_picture(theme, evenly, panel.heat, np.linspace(1, 0, _LEVELS)[:, None])


@cache
def _heat_table(dark: bool, ground: str, colours: tuple[Colour, Colour], one_sided: bool) -> ColourTable:
    """Give tints of the ground, so that samples in the full colours stand out on them."""
    low, high = (_tint(ground, shade_of(colour, dark)) for colour in colours)
    return _table((ground, high) if one_sided else (low, ground, high))


def _tint(ground: str, colour: str) -> str:
    """Give the colour that results from laying `colour` over `ground` at HEAT_OPACITY. All are #rrggbb."""
    under = np.array(list(bytes.fromhex(ground.removeprefix("#"))))
    over = np.array(list(bytes.fromhex(colour.removeprefix("#"))))
    return QColor(*map(round, under + HEAT_OPACITY * (over - under))).name()


@cache
def _table(stops: tuple[str, ...]) -> ColourTable:
    """Blend evenly spaced colours into a table."""
    colour_map = pg.ColorMap(None, [QColor(stop) for stop in stops])
    colours = colour_map.getLookupTable(nPts=_LEVELS, alpha=False)
    clear = 0
    return np.array([*(QColor(*colour).rgba() for colour in colours.tolist()), clear], np.uint32)
