"""A whole figure: its panels, its legend, and in an animation its heading."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from estlab.engine.core.charts import Panel, VerticalRule, View
from estlab.engine.core.places import panel_places
from estlab.engine.files.figures.fonts import letters_to_outline, texts_in, use_fonts_for
from estlab.engine.files.figures.layout import cells_for, natural_height, whole_note
from estlab.engine.files.figures.legend import add_legend, drawn_entries, legend_height
from estlab.engine.files.figures.plot import DrawnPanel
from estlab.engine.files.figures.portable import PortableFigure
from estlab.engine.files.figures.style import font_size, line_height
from estlab.engine.files.figures.text import count_lines, literal, wrapped
from estlab.engine.files.look import Look

_MARGIN_LINES = 0.35  # Each panel has a margin of this many lines of text.
_HEADING_SHARE = 0.98  # The heading may take this share of the width.


class DrawnFigure:
    """A figure whose marks and words can be replaced while its axes stay. Use it inside `styled`."""

    def __init__(self, view: View, look: Look, heading: str = "", later: Sequence[View] = ()) -> None:
        """Draw the view. The legend and the colour bars also cover the `later` views that `show` will get."""
        self._look = look
        view = self._with_look(view)
        panels = [*view.in_rows(), *(panel for other in later for panel in self._with_look(other).in_rows())]
        texts = [heading, *texts_in(panels)]
        use_fonts_for(texts)
        entries = drawn_entries(panels) if look.legend else []

        width = look.width
        if look.size:
            _, height = look.size
        else:
            height = natural_height(view, entries, width)
        line = line_height(font_size())
        layout = ConstrainedLayoutEngine(w_pad=_MARGIN_LINES * line, h_pad=_MARGIN_LINES * line)
        self.figure = PortableFigure((width, height), look.dpi, layout=layout)
        self.figure.outlined_letters = letters_to_outline(texts)
        self.canvas: Any = FigureCanvasAgg(self.figure)  # matplotlib gives its methods no types.

        panels_height = height - legend_height(entries, width) - count_lines(self._wrapped(heading)) * line
        places = panel_places(view, width, max(panels_height, height / 2), line)
        cells = cells_for(self.figure.add_gridspec(1, 1)[0], view.in_rows(), places)
        self._plots: list[DrawnPanel] = []
        for key in (panel.key for panel in view.in_rows()):
            versions = [panel for panel in panels if panel.key == key]
            self._plots.append(DrawnPanel(self.figure.add_subplot(cells[key]), versions, places[key]))
        self._legend_labels = add_legend(self.figure, entries)
        self._heading: Text | None = None

        self._draw(view, heading)
        layout.execute(self.figure)
        overlong = [plot for plot in self._plots if plot.has_overlong_y_label()]
        for plot in overlong:
            plot.wrap_y_label()
        if overlong:
            layout.execute(self.figure)
        self._fit_words()

    def show(self, view: View, heading: str = "") -> None:
        """Draw another view, which has the same panels and axes as the first."""
        view = self._with_look(view)
        use_fonts_for([heading, *texts_in(view.in_rows())])
        self._draw(view, heading)
        self._fit_words()
        for panel in view.in_rows():
            for entry in panel.legend:
                if entry.key in self._legend_labels:
                    self._legend_labels[entry.key].set_text(literal(entry.label))

    def freeze_layout(self) -> None:
        """Keep the axes where they are, whatever is drawn later."""
        self.figure.set_layout_engine(None)

    def paint_background(self) -> None:
        """Paint all that `show` leaves as it is."""
        changing = self._changing()
        for artist in changing:
            artist.set_visible(False)
        self.canvas.draw()
        for artist in changing:
            artist.set_visible(True)

    def paint_foreground(self) -> None:
        """Paint what `show` has drawn, over whatever the canvas holds."""
        for artist in self._changing():
            self.figure.draw_artist(artist)

    def _with_look(self, view: View) -> View:
        """Return the view without what the look leaves out."""
        if not self._look.marker:
            view = view.mapped(_without_current_setting)
        if not self._look.titles:
            return view.mapped(lambda panel: replace(panel, title="", subtitle="", note=""))
        return view.mapped(lambda panel: replace(panel, note=whole_note(panel, self._look.width)))

    def _draw(self, view: View, heading: str) -> None:
        if heading or self._heading:
            text = literal(self._wrapped(heading))
            self._heading = self.figure.suptitle(text, x=(1 - _HEADING_SHARE) / 2, ha="left", size="medium")
        for plot, panel in zip(self._plots, view.in_rows(), strict=True):
            plot.show(panel)

    def _wrapped(self, heading: str) -> str:
        return wrapped(heading, _HEADING_SHARE * self._look.width, font_size())

    def _fit_words(self) -> None:
        for plot in self._plots:
            plot.fit_words()

    def _changing(self) -> list[Artist]:
        """Return all that `show` may replace: the marks, the titles, the legend's labels and the heading."""
        artists = [artist for plot in self._plots for artist in plot.changing]
        artists += self._legend_labels.values()
        if self._heading:
            artists.append(self._heading)
        return artists


def _without_current_setting(panel: Panel) -> Panel:
    """Return the panel without the rule or the marker that shows where a setting is now."""
    shown = panel.without({entry.key for entry in panel.legend if entry.marks_setting})
    marks = tuple(mark for mark in shown.marks if not (isinstance(mark, VerticalRule) and mark.setting))
    return replace(shown, marks=marks)
