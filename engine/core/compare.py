"""Draws other runs faintly behind the current one: a pinned run, earlier branches, and what lies ahead.

Such a run is called a ghost.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from textwrap import shorten

import numpy as np

from estlab.engine.core.caches import cached_property
from estlab.engine.core.charts import DOTTED, Dash, LegendEntry, Line, Panel, Style, View
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.core.wording import counted

_BRANCH_DASHES: tuple[Dash, ...] = ((3, 1.2), DOTTED, (6, 1.2, 1, 1.2))
MAX_BRANCHES = len(_BRANCH_DASHES)
_PINNED = "pinned"
_AHEAD = "ahead"
_EDITS = "edits"  # This key of the settings has no field in the form.
_LABEL_ROOM = 40  # A legend entry has room for so many characters about the settings.
_VALUE_ROOM = 120  # Its tooltip shows so many characters of each value.
_HEADROOM = 10  # A ghost is drawn up to this multiple of the current run's largest value.


@dataclass(frozen=True)
class Ghost:
    """Another run. Its view is built once, on whichever thread first needs it."""

    key: str
    label: str  # If it is empty, the ghost has no legend entry.
    help: str
    run: Run
    dash: Dash | None = None  # If it is given, it takes the place of each curve's own.

    @cached_property
    def view(self) -> View:
        return self.run.lab.view(self.run.state)

    def shows_beside(self, run: Run) -> bool:
        """Return False for what lay ahead, once the run has caught up with it."""
        return self.key != _AHEAD or self.run.index > run.index


def shown_like(other: Settings, current: Settings) -> Settings:
    """Return the other settings with the current ways of showing them, so that both share their axes.

    A way that does not suit the other run is left out, such as two typed observations where it has one.
    """
    for key in other.differences(current, "redraw"):
        try:
            shown = other.changed({key: getattr(current, key)})
        except InputError:
            continue
        if not shown.changes_from(other):
            other = shown
    return other


def pinned_ghost(run: Run, current: Settings) -> Ghost:
    """Return the ghost of a pinned run, named by the settings in which it differs from the current one."""
    settings = run.lab.settings
    keys = settings.changes_from(current)
    values = [f"{_label(settings, key)} = {_value(settings, key)}" for key in keys]
    detail = "; ".join(values) or "same settings"
    label = detail if len(detail) <= _LABEL_ROOM else counted(len(keys), "other setting")
    if release := stored_by(run):
        label = f"from version {release}, {label}"
    about = f"The pinned run, after {run.progress.done:,} {run.progress.unit}: {detail}."
    return Ghost(_PINNED, f"Pinned: {label}", about, run)


def branch_ghosts(runs: Sequence[Run], current: Settings) -> list[Ghost]:
    """Return a ghost for each earlier branch, named by the change at which the current run left it."""
    ghosts = []
    for number, (run, dash) in enumerate(zip(runs, _BRANCH_DASHES, strict=False), 1):
        parting = run.lab.settings.parting(current) or 0
        old = run.lab.settings.at(parting)
        new = current.at(parting)
        keys = old.changes_from(new)
        changes = [f"{_label(old, key)} {_value(old, key)} → {_value(new, key)}" for key in keys]
        detail = "; ".join(changes)
        if len(detail) > _LABEL_ROOM and len(keys) > 1:
            brief = f"{len(keys)} changes"
        else:
            brief = shorten(detail, 2 * _LABEL_ROOM, placeholder="…")
        label = f"Branch {number}: before {brief} at {parting:,}"
        about = f"This run kept the old values. At iteration {parting:,}, the current one changed {detail}."
        ghosts.append(Ghost(f"branch {number}", label, about, run.nearest(run.furthest), dash))
    return ghosts


def _label(settings: Settings, key: str) -> str:
    """Return a setting's name in the form."""
    return "Changes in training" if key == _EDITS else settings.setting(key).control.label


def _value(settings: Settings, key: str) -> str:
    """Return a setting's value as the form shows it, cut to fit a tooltip."""
    if key == _EDITS:
        return str(len(settings.edits))
    return settings.setting(key).in_words(getattr(settings, key))[:_VALUE_ROOM]


def ahead_ghost(run: Run) -> Ghost:
    """Return the ghost of the run's furthest moment.

    It has no legend entry, so that stepping back moves nothing on the screen.
    """
    return Ghost(_AHEAD, "", "", run.nearest(run.furthest))


def with_ghosts(view: View, ghosts: Sequence[Ghost]) -> View:
    """Return the view with each ghost's curves in the panels that compare runs, and with its legend entry."""
    compares = any(panel.compares for panel in view.panels())
    for ghost in ghosts:
        if compares:
            view = _with_curves_of(ghost, view)
        if ghost.label:
            style = _faint(Style("grey", weight=1.3 if ghost.dash else 2.2), ghost)
            entry = LegendEntry(ghost.key, ghost.label, style, ghost.help)
            view = replace(view, legend=(*view.legend, entry))
    return view


def _with_curves_of(ghost: Ghost, view: View) -> View:
    """Return the view with the ghost's curves, and a legend entry for each that only the ghost has."""
    its_panels = {panel.key: panel for panel in ghost.view.panels()}
    view = view.mapped(lambda panel: _behind(panel, its_panels.get(panel.key), ghost))
    used = {tag for panel in view.in_rows() for mark in panel.marks for tag in mark.tags}
    unlisted = used - {entry.key for entry in view.legend}
    added = [
        replace(entry, style=_faint(entry.style, ghost), value="")
        for entry in ghost.view.legend
        if entry.key in unlisted
    ]
    return replace(view, legend=(*view.legend, *added))


def _behind(panel: Panel, other: Panel | None, ghost: Ghost) -> Panel:
    """Return the panel with the curves of the ghost's `other` behind its own, if they share an x axis."""
    if other is None or not panel.compares or other.x.label != panel.x.label:
        return panel
    own_tags = (ghost.key,) if ghost.label else ()
    lines = []
    for mark in other.marks:
        if isinstance(mark, Line) and not mark.reference:
            name = f"{mark.name}, {ghost.key}"
            lines.append(replace(mark, name=name, tags=mark.tags + own_tags, style=_faint(mark.style, ghost)))
    if ghost.key != _PINNED and not panel.y.log:
        lines = [_without_huge_values(line, panel) for line in lines]
    x_axis = replace(panel.x, includes=panel.x.includes + other.x.includes)
    return replace(panel, marks=(*lines, *panel.marks), x=x_axis)


def _without_huge_values(line: Line, panel: Panel) -> Line:
    """Return the line without the values of a run that diverged, which would flatten every other curve."""
    largest = 1.0
    for mark in panel.marks:
        if isinstance(mark, Line):
            largest = max(largest, np.nan_to_num(np.abs(mark.y)).max(initial=0))
    fits = np.nan_to_num(np.abs(line.y)) <= _HEADROOM * largest
    return replace(line, y=np.where(fits, line.y, np.nan))


def _faint(style: Style, ghost: Ghost) -> Style:
    return replace(style, faint=True, dash=ghost.dash or style.dash)
