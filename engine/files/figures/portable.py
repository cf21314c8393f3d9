"""A figure that keeps its fonts when a script saves it, long after `styled` has ended."""

import io
from typing import Any

from matplotlib import rc_context, rcParams
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pdf import FigureCanvasPdf, PdfPages
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.table import Cell
from matplotlib.text import Text

# matplotlib reads these when it writes a file, and not when it makes the figure.
_FILE_SETTINGS: tuple[Any, ...] = ("pdf.fonttype", "svg.fonttype", "svg.hashsalt")


class PortableFigure(Figure):
    _file_settings: dict[Any, Any] | None = None
    outlined_letters: frozenset[str] = frozenset()  # In a PDF, a text with one of these is drawn as shapes.

    def draw(self, renderer: RendererBase) -> None:
        if self.outlined_letters:
            is_pdf = isinstance(self.canvas, FigureCanvasPdf)
            for text in [*self.findobj(Text), *(cell.get_text() for cell in self.findobj(Cell))]:
                if not self.outlined_letters.isdisjoint(text.get_text()):
                    # A text with any path effect is drawn as paths, and this effect changes nothing else.
                    text.set_path_effects([Normal()] if is_pdf else [])
        super().draw(renderer)

    def keep_file_settings(self) -> None:
        """Use matplotlib's present settings for fonts whenever this figure is saved."""
        self._file_settings = {key: rcParams[key] for key in _FILE_SETTINGS}

    def savefig(self, fname: Any, **options: Any) -> None:
        # A PDF of several pages embeds its fonts only when it is closed, so they are its owner's to choose.
        settings = None if isinstance(fname, PdfPages) else self._file_settings
        with rc_context(settings):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        """Return the picture that a notebook shows, with no need for pyplot."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()
