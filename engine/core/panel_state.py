"""Which of a lab's panels and curves are in sight."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Layout, LegendEntry, Panel, Span, Tab, View

ANSWER = "answer"  # Hiding this key hides the sentence above the plots.


class Zoom(NamedTuple):
    """The part of a panel that is in sight, as values on its axes."""

    panel: str
    x: Span
    y: Span

    @classmethod
    def of(cls, panel: Panel, across: Span, up: Span) -> Self:
        """Make it from positions on the panel's axes. On a log axis, a position is a logarithm."""
        left, right = (float(panel.x.value_at(position)) for position in across)
        bottom, top = (float(panel.y.value_at(position)) for position in up)
        return cls(panel.key, (left, right), (bottom, top))

    def frame_in(self, panel: Panel) -> tuple[Span, Span] | None:
        """Give the limits as positions, or None if they do not rise or a log axis does not have them."""
        left, right = panel.x.place(np.array(self.x, float))
        bottom, top = panel.y.place(np.array(self.y, float))
        if np.isfinite([left, right, bottom, top]).all() and left < right and bottom < top:
            return (left, right), (bottom, top)
        return None


@dataclass(frozen=True)
class PanelState:
    """What the user or a lesson has chosen to see. Panels, tabs and curves are named by their keys."""

    panel: str = ""  # The menus act on this one, which is called the current panel.
    filled: bool = False  # The current panel is shown alone.
    hidden: frozenset[str] = frozenset()  # It may hold ANSWER besides the keys of curves.
    tab: str = ""  # If there is no such tab, the one that the lab opens on is shown.
    rows: Layout = ()  # A lesson's own arrangement takes the place of the tab's.
    zooms: tuple[Zoom, ...] = ()
    omitted: frozenset[str] = frozenset()  # These hidden curves are left out of the legend and of galleries.

    def layout(self, tabs: Sequence[Tab]) -> Tab | None:
        """Give the arrangement in force, or None if the lab's rows are shown as they are."""
        if self.rows:
            return Tab("", "", self.rows)
        chosen = [tab for tab in tabs if tab.key == self.tab]
        opening = [tab for tab in tabs if tab.opens]
        return next(iter(chosen or opening or tabs), None)

    def wanted(self, tabs: Sequence[Tab]) -> Container[str]:
        """Give the keys of the panels that a lab has to build."""
        layout = self.layout(tabs)
        if layout is None:
            return EVERY_PANEL
        if self.filled:
            return layout.keys() | {self.panel}
        return layout.keys()

    def arrange(self, view: View) -> View:
        """Cut a view down to the panels in sight, with the legend entries that they use."""
        panels = {panel.key: panel for panel in view.in_rows()}
        layout = self.layout(view.tabs)
        if self.filled and self.panel in panels:
            view = _with_one_panel(view, panels[self.panel])
        elif layout is not None:
            view = _laid_out(view, panels, layout)
        if self.filled and not self.panel and view.rows:
            view = _with_one_panel(view, view.in_rows()[0])
        if self.omitted:
            view = replace(view, legend=self._not_omitted(view.legend))
            view = view.mapped(lambda panel: replace(panel, legend=self._not_omitted(panel.legend)))
            view = view.mapped(lambda panel: panel.closed_up(self.omitted & self.hidden))
        return view if layout is None else view.with_used_legend()

    def excerpt(self, arranged: View, keys: Container[str] = ()) -> View:
        """Give these panels, or all in sight, as they are exported: zoomed, and with no hidden curves."""
        keys = keys or [panel.key for panel in arranged.in_rows()]
        return arranged.excerpt(keys, self.hidden).mapped(self._zoomed)

    def answer(self, arranged: View) -> str:
        """Give the sentence above the plots. It is "" while it is hidden, or a curve that it may name is."""
        usual_curves = {entry.key for entry in arranged.legend if not entry.starts_hidden}
        if ANSWER in self.hidden or usual_curves & self.hidden:
            return ""
        return next((panel.answer for panel in arranged.in_rows() if panel.answer), "")

    def _not_omitted(self, legend: tuple[LegendEntry, ...]) -> tuple[LegendEntry, ...]:
        return tuple(entry for entry in legend if entry.key not in self.omitted)

    def _zoomed(self, panel: Panel) -> Panel:
        for zoom in self.zooms:
            if zoom.panel == panel.key:
                return replace(panel, frame=zoom.frame_in(panel) or panel.frame)
        return panel


def _with_one_panel(view: View, panel: Panel) -> View:
    return replace(view, rows=((panel,),))


def _laid_out(view: View, panels: dict[str, Panel], layout: Tab) -> View:
    """Give the view in the rows of a tab. Panels that it lacks are left out, and so are empty rows."""
    rows = [tuple(panels[key] for key in keys if key in panels) for keys in layout.rows]
    heights = [height for height, row in zip(layout.heights, rows, strict=False) if row]
    return replace(view, rows=tuple(row for row in rows if row), heights=tuple(heights))
