"""Draws other runs behind the current one: a pinned run, earlier branches, and what lies ahead."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten

import numpy as np

from estlab.engine.core.charts import DOTTED, Dash, LegendEntry, Line, Panel, Style, View
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.core.wording import counted

_BRANCH_DASHES: tuple[Dash, ...] = ((3, 1.2), DOTTED, (6, 1.2, 1, 1.2))
MAX_BRANCHES = len(_BRANCH_DASHES)
_PINNED = "pinned"
_LABEL_ROOM = 40
_HEADROOM = 10  # times the largest of the current run's values


@dataclass(frozen=True)
class Ghost:
    """Another run. It is drawn once, on whichever thread first needs it."""

    key: str
    label: str
    help: str
    run: Run
    dash: Dash | None = None  # in place of each curve's own

    @cached_property
    def view(self) -> View:
        return self.run.lab.view(self.run.state)

    def shows_beside(self, run: Run) -> bool:
        return self.key != "ahead" or self.run.index > run.index


def shown_like(other: Settings, current: Settings) -> Settings:
    """Give the other settings the current ways of showing them, so that both share their axes.

    A way that does not suit the other run is left out, such as two typed observations where it has one.
    """
    for key in other.differences(current, "redraw"):
        with suppress(InputError):
            shown = other.changed({key: getattr(current, key)})
            other = other if shown.changes_from(other) else shown
    return other


def pinned_ghost(run: Run, current: Settings) -> Ghost:
    settings, progress = run.lab.settings, run.progress
    label, detail = _contrast(settings, settings.changes_from(current))
    if release := stored_by(run):
        label = f"from version {release}, {label}"
    return Ghost(
        _PINNED,
        f"Pinned: {label}",
        f"The pinned run, after {progress.done:,} {progress.unit}: {detail}.",
        run,
    )


def branch_ghosts(runs: Sequence[Run], current: Settings) -> list[Ghost]:
    ghosts = []
    for number, (run, dash) in enumerate(zip(runs, _BRANCH_DASHES, strict=False), 1):
        parting = run.lab.settings.parting(current) or 0
        theirs, ours = run.lab.settings.at(parting), current.at(parting)
        keys = theirs.changes_from(ours)
        changes = [f"{key} {theirs.spelt(key, 120)} → {ours.spelt(key, 120)}" for key in keys]
        detail = "; ".join(changes)
        brief = detail if len(detail) <= _LABEL_ROOM or len(keys) == 1 else f"{len(keys)} changes"
        label = f"Branch {number}: before {shorten(brief, 2 * _LABEL_ROOM, placeholder='…')} at {parting:,}"
        about = f"This run kept the old values. At iteration {parting:,}, the current one changed {detail}."
        ghosts.append(Ghost(f"branch {number}", label, about, run.nearest(run.furthest), dash))
    return ghosts


def ahead_ghost(run: Run) -> Ghost:
    """It has no legend entry, so that stepping back moves nothing on the screen."""
    return Ghost("ahead", "", "", run.nearest(run.furthest))


def _contrast(settings: Settings, keys: list[str]) -> tuple[str, str]:
    """Name these settings' values in brief, and in full."""
    detail = "; ".join(f"{key} = {settings.spelt(key, 120)}" for key in keys)
    label = detail if len(detail) <= _LABEL_ROOM else counted(len(keys), "other setting")
    return label or "same settings", detail or "same settings"


def with_ghosts(view: View, ghosts: Sequence[Ghost]) -> View:
    """Add each ghost's curves, faint, to the panels that compare runs."""
    compares = any(panel.compares for panel in view.panels())
    for ghost in ghosts:
        theirs = {panel.key: panel for panel in ghost.view.panels()} if compares else {}
        rows = tuple(
            tuple(_behind(panel, theirs.get(panel.key), ghost) for panel in row) for row in view.rows
        )
        used = {tag for row in rows for panel in row for mark in panel.marks for tag in mark.tags}
        used -= {entry.key for entry in view.legend}
        legend = ghost.view.legend if compares else ()
        added = [replace(e, style=_faint(e.style, ghost), value="") for e in legend if e.key in used]
        if ghost.label:
            style = _faint(Style("grey", weight=1.3 if ghost.dash else 2.2), ghost)
            added.append(LegendEntry(ghost.key, ghost.label, style, ghost.help))
        view = replace(view, rows=rows, legend=(*view.legend, *added))
    return view


def _behind(panel: Panel, other: Panel | None, ghost: Ghost) -> Panel:
    if other is None or not panel.compares or other.x.label != panel.x.label:
        return panel
    tags = (ghost.key,) if ghost.label else ()
    lines = [
        replace(
            line, name=f"{line.name}, {ghost.key}", tags=(*line.tags, *tags), style=_faint(line.style, ghost)
        )
        for line in other.marks
        if isinstance(line, Line) and not line.reference
    ]
    if ghost.key != _PINNED and not panel.y.log:
        lines = [_tamed(line, panel) for line in lines]
    return replace(
        panel, marks=(*lines, *panel.marks), x=replace(panel.x, includes=panel.x.includes + other.x.includes)
    )


def _tamed(line: Line, panel: Panel) -> Line:
    """Leave out the huge values of a run that diverged, which would flatten every other curve."""
    size = np.nan_to_num(np.abs(line.y))
    own = [np.nan_to_num(np.abs(mark.y)).max(initial=0) for mark in panel.marks if isinstance(mark, Line)]
    return replace(line, y=np.where(size <= _HEADROOM * max([1, *own]), line.y, np.nan))


def _faint(style: Style, ghost: Ghost) -> Style:
    return replace(style, faint=True, dash=ghost.dash or style.dash)
