"""Which of a lab's panels and curves are in sight."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core.charts import EVERY_PANEL, Layout, Panel, Span, Tab, View

ANSWER = "answer"  # Hiding this key hides the sentence above the plots.


class Zoom(NamedTuple):
    """The part of a panel that is in sight, as values on its axes."""

    panel: str
    x: Span
    y: Span

    def frame_in(self, panel: Panel) -> tuple[Span, Span] | None:
        """Give the limits as positions, or None if they do not rise or a log axis does not have them."""
        x, y = panel.x.place(np.array(self.x, float)), panel.y.place(np.array(self.y, float))
        is_sound = np.isfinite([x, y]).all() and x[0] < x[1] and y[0] < y[1]
        return ((x[0], x[1]), (y[0], y[1])) if is_sound else None


@dataclass(frozen=True)
class PanelState:
    """What the user or a lesson has chosen to see."""

    panel: str = ""  # the current one
    filled: bool = False  # by the current panel
    hidden: frozenset[str] = frozenset()
    tab: str = ""  # The first is shown if there is no such tab.
    rows: Layout = ()  # A lesson's own arrangement takes the place of the tab's.
    zooms: tuple[Zoom, ...] = ()  # A lesson's step starts with these.
    omitted: frozenset[str] = frozenset()  # These hidden curves are left out of the legend too.

    def layout(self, tabs: Sequence[Tab]) -> Tab | None:
        """Give the arrangement in force, or None if the lab's rows are shown as they are."""
        if self.rows:
            return Tab("", "", self.rows)
        return max(tabs, key=lambda tab: (tab.key == self.tab, tab.opens), default=None)

    def wanted(self, tabs: Sequence[Tab]) -> Container[str]:
        """Give the keys of the panels that a lab has to build."""
        if (layout := self.layout(tabs)) is None:
            return EVERY_PANEL
        return layout.keys() | {self.panel} if self.filled else layout.keys()

    def arrange(self, view: View) -> View:
        """Cut a view down to the panels in sight, with the legend entries that they use."""
        panels = {panel.key: panel for panel in view.in_rows()}
        layout = self.layout(view.tabs)
        if self.filled and self.panel in panels:
            view = replace(view, rows=((panels[self.panel],),))
        elif layout is not None:
            rows = [tuple(panels[key] for key in row if key in panels) for row in layout.rows]
            heights = tuple(share for share, row in zip(layout.heights, rows, strict=False) if row)
            view = replace(view, rows=tuple(filter(None, rows)), heights=heights)
        if self.filled and not self.panel and view.rows:
            view = replace(view, rows=(view.rows[0][:1],))
        if self.omitted:
            view = replace(
                view, legend=tuple(entry for entry in view.legend if entry.key not in self.omitted)
            )
        return view if layout is None else view.with_used_legend()

    def excerpt(self, arranged: View, keys: Container[str] = ()) -> View:
        """Give these panels, or all in sight, as they are exported: zoomed, and with no hidden curves."""
        zooms = {zoom.panel: zoom for zoom in self.zooms}

        def zoomed(panel: Panel) -> Panel:
            frame = zooms[panel.key].frame_in(panel) if panel.key in zooms else None
            return replace(panel, frame=frame or panel.frame)

        keys = keys or [panel.key for panel in arranged.in_rows()]
        return arranged.excerpt(keys, self.hidden).mapped(zoomed)

    def answer(self, arranged: View) -> str:
        """Give the sentence above the plots. It is held back with the curves that it speaks of."""
        held = {ANSWER, *(entry.key for entry in arranged.legend if not entry.starts_hidden)}
        answers = (panel.answer for panel in arranged.in_rows() if panel.answer)
        return "" if held & self.hidden else next(answers, "")
