"""Values as colours, for matrices, heat maps and their colour bars."""

from functools import cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtGui import QColor, QImage

from estlab.engine.core.charts import DIVERGING, HEAT_OPACITY, PALETTE, Colour, Heat, Mark, Panel
from estlab.gui.theme import Theme


def colour_picture(theme: Theme, panel: Panel, mark: Mark | None, values: NDArray[np.float64]) -> QImage:
    """Row 0 is on top, and NaN is clear."""
    low, high = panel.colour_range or (-1.0, 1.0)
    levels = np.where(np.isnan(values), 256, (255 * (values - low) / (high - low)).clip(0, 255)).astype(int)
    if isinstance(mark, Heat):
        table = _heat_table(theme.dark, theme.colours.card, mark.colours, mark.one_sided)
    else:
        table = _table(DIVERGING)
    pixels = np.ascontiguousarray(table[levels])
    rows, columns = values.shape
    return QImage(pixels.data, columns, rows, QImage.Format.Format_ARGB32_Premultiplied).copy()


def colour_bar(theme: Theme, panel: Panel) -> QImage:
    low, high = panel.colour_range or (-1.0, 1.0)
    return colour_picture(theme, panel, panel.heat, np.linspace(high, low, 256)[:, None])


@cache
def _heat_table(
    dark: bool, ground: str, colours: tuple[Colour, Colour], one_sided: bool
) -> NDArray[np.uint32]:
    """Tints of the ground, so that samples in the full colours stand out on them."""

    def tint(colour: str) -> str:
        under, over = (np.array(list(bytes.fromhex(name[1:]))) for name in (ground, colour))
        return QColor(*map(round, under + HEAT_OPACITY * (over - under))).name()

    low, high = (PALETTE[name][dark] for name in colours)
    return _table((tint(low), ground, tint(high))[one_sided:])


@cache
def _table(stops: tuple[str, ...]) -> NDArray[np.uint32]:
    colours = pg.ColorMap(None, [QColor(stop) for stop in stops]).getLookupTable(nPts=256, alpha=False)
    return np.array([*(QColor(*colour).rgba() for colour in colours.tolist()), 0], np.uint32)
