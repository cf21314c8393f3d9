"""Draws panels as a matplotlib figure, on white and with no display.

matplotlib is slow to import, so other modules import this package only when they need it.
"""

import io
import warnings
from collections.abc import Sequence

from matplotlib.figure import Figure

from estlab.engine.core.charts import Panel, View
from estlab.engine.files.figures.drawing import DrawnFigure
from estlab.engine.files.figures.fonts import font_advice
from estlab.engine.files.figures.style import styled
from estlab.engine.files.look import Look

__all__ = ["DrawnFigure", "figure_bytes", "figure_of", "font_advice", "styled"]

# With no date in it, the same figure always gives the same bytes.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def figure_of(shown: View | Sequence[Panel], look: Look = Look()) -> Figure:
    """Return a figure for a script to work on. It warns of letters that no installed font has.

    `shown` is an excerpt of a view, or panels that stand alone, side by side.
    """
    view = _as_view(shown)
    advice = font_advice(view.in_rows())
    if advice:
        warnings.warn(advice, stacklevel=2)
    look = look.for_panels(len(view.in_rows()))
    with styled(look):
        figure = DrawnFigure(view, look).figure
        figure.keep_file_settings()
    return figure


def figure_bytes(shown: View | Sequence[Panel], file_format: str, look: Look = Look()) -> bytes:
    """Return the same figure as a file, in the format "png", "svg" or "pdf"."""
    view = _as_view(shown)
    look = look.for_panels(len(view.in_rows()))
    buffer = io.BytesIO()
    with styled(look):
        drawing = DrawnFigure(view, look)
        drawing.freeze_layout()
        drawing.figure.savefig(buffer, format=file_format, metadata=_UNDATED.get(file_format))
    return buffer.getvalue()


def _as_view(shown: View | Sequence[Panel]) -> View:
    return shown if isinstance(shown, View) else View((tuple(shown),), legend=())
