"""All that a lab shows at one moment, and the named ways to arrange it."""

from collections.abc import Callable, Collection, Container
from dataclasses import dataclass, replace
from typing import Self

from estlab.engine.core.charts.legend import LegendEntry
from estlab.engine.core.charts.panel import Layout, Panel
from estlab.engine.core.wording import joined


@dataclass(frozen=True)
class Tab:
    """One named view of a run. Panels that the lab does not give at the moment are left out of it."""

    key: str
    label: str
    rows: Layout
    heights: tuple[float, ...] = ()  # The rows are equally high unless each has its share here.
    opens: bool = False  # Until the user chooses a view, this one is shown in place of the first.

    def keys(self) -> set[str]:
        """Return the keys of its panels."""
        return {key for row in self.rows for key in row}


class _EveryPanel:
    """It stands for the set of all keys, where a lab is told which panels to build."""

    def __contains__(self, key: object) -> bool:
        return True


EVERY_PANEL: Container[str] = _EveryPanel()


@dataclass(frozen=True)
class View:
    """All that a lab shows at one moment. If it has tabs, they arrange the panels of its rows."""

    rows: tuple[tuple[Panel, ...], ...]
    legend: tuple[LegendEntry, ...]
    insets: tuple[Panel, ...] = ()  # Each is a small plot in the form, under the setting that is its key.
    note: str = ""  # It holds for every panel.
    heights: tuple[float, ...] = (0.56, 0.44)  # These are the rows' shares, if there are as many rows.
    credit: str = ""  # It says whose data are shown.
    # `Run.view` takes these three from the lab.
    question: str = ""
    model: str = ""
    tabs: tuple[Tab, ...] = ()
    terms: str = ""  # It says in a line what the lab's symbols and names are.

    def in_rows(self) -> list[Panel]:
        """Return the panels, without the insets."""
        return [panel for row in self.rows for panel in row]

    def panels(self) -> list[Panel]:
        """Return the panels and the insets."""
        return [*self.in_rows(), *self.insets]

    def answers(self) -> dict[str, str]:
        """Return the sentence of each panel that has one, by the panel's key."""
        return {panel.key: panel.answer for panel in self.in_rows() if panel.answer}

    def curves(self) -> list[str]:
        """Return the keys of all that can be hidden."""
        entries = list(self.legend)
        for panel in self.panels():
            entries += panel.legend
        return list(dict.fromkeys(entry.key for entry in entries))

    def hidden_at_first(self) -> frozenset[str]:
        """Return the keys of the curves that wait for the user to show them."""
        return frozenset(entry.key for entry in self.legend if entry.starts_hidden)

    def mapped(self, change: Callable[[Panel], Panel]) -> Self:
        """Return the view with this change made to each panel in its rows."""
        return replace(self, rows=tuple(tuple(map(change, row)) for row in self.rows))

    def with_used_legend(self, also: Container[str] = ()) -> Self:
        """Return the view with only the legend entries that its rows use, or that `also` names."""
        used = {tag for panel in self.in_rows() for tag in panel.tags()}
        kept = (entry for entry in self.legend if entry.key in used or entry.key in also)
        return replace(self, legend=tuple(kept))

    def alone(self, panel: Panel, hidden: Collection[str] = ()) -> Panel:
        """Return the panel as it is exported: what is visible, with its own legend and every note."""
        shown = panel.without(hidden)
        used = {tag for mark in shown.marks for tag in mark.tags}
        legend = tuple(entry for entry in (*self.legend, *panel.legend) if entry.key in used)
        return replace(shown, legend=legend, note=joined([panel.note, self.credit]), remark=self.note)

    def excerpt(self, keys: Container[str], hidden: Collection[str] = ()) -> Self:
        """Return these panels as they are exported together. The last has the notes that hold for all."""
        rows = []
        for row in (*self.rows, self.insets):
            if chosen := tuple(panel for panel in row if panel.key in keys):
                rows.append(chosen)
        without_notes = replace(self, note="", credit="")

        def exported(panel: Panel) -> Panel:
            is_last = panel is rows[-1][-1]
            return self.alone(panel, hidden) if is_last else without_notes.alone(panel, hidden)

        return replace(without_notes, rows=tuple(rows), legend=(), insets=()).mapped(exported)
