"""Draws a pinned run behind the current one."""

from dataclasses import replace

from engine.charts import LegendEntry, Line, Panel, Style, View
from engine.run import Run
from engine.settings import Settings, spell

PINNED = "pinned"


def shown_like(pinned: Settings, current: Settings) -> Settings:
    """The pinned settings with the current ways of showing them, so that both share their axes."""
    display = set(pinned.differences(current)) - set(pinned.restarts(current))
    return pinned.changed({key: getattr(current, key) for key in display})


def with_pinned(view: View, settings: Settings, pinned: Run, pinned_view: View) -> View:
    """Add the pinned run's curves, faint, to each panel that compares runs."""
    old = {panel.key: panel for panel in pinned_view.panels()}
    changed = pinned.lab.settings.restarts(settings)
    changes = [f"{key} = {spell(getattr(pinned.lab.settings, key)) or 'none'}" for key in changed]
    progress = pinned.lab.progress(pinned.index)
    detail = "; ".join(changes) or "same settings"
    label = detail if len(detail) <= 40 else f"{len(changes)} other setting{'s' * (len(changes) > 1)}"
    entry = LegendEntry(
        PINNED,
        f"Pinned: {label}",
        Style("grey", weight=2.2, faint=True),
        f"The pinned run, after {progress.done:,} {progress.unit}: {detail}.",
    )
    known = {current.key for current in view.legend}
    gone = [replace(e, style=_ghost(e.style), value="") for e in pinned_view.legend if e.key not in known]
    rows = tuple(tuple(_behind(panel, old.get(panel.key)) for panel in row) for row in view.rows)
    return replace(view, rows=rows, legend=(*view.legend, *gone, entry))


def _behind(panel: Panel, pinned: Panel | None) -> Panel:
    if pinned is None or not panel.compares:
        return panel
    ghosts = [
        replace(mark, name=f"{mark.name}, pinned", tags=(*mark.tags, PINNED), style=_ghost(mark.style))
        for mark in pinned.marks
        if isinstance(mark, Line)
    ]
    return replace(panel, marks=(*ghosts, *panel.marks))


def _ghost(style: Style) -> Style:
    return replace(style, faint=True)
