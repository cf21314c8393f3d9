"""Chooses what a result's figure shows, and keeps the figures that have been drawn."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from estlab.engine.core.charts import Span, View
from estlab.engine.core.errors import InputError
from estlab.engine.core.panel_state import PanelState, Zoom

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Limits = Mapping[str, tuple[Span, Span]]


def excerpt(
    whole: View,
    saved: PanelState | None,
    panels: Sequence[str],
    tab: str,
    hide: Collection[str] | None,
    zoom: Limits,
) -> View:
    """Return the part of a view that `Result.figure` is asked for. `saved` is from saved work."""
    _check_names("panel", [*panels, *zoom], [panel.key for panel in whole.panels()])
    if tab:
        _check_names("view", [tab], [known.key for known in whole.tabs])
    if hide is None:
        hide = saved.hidden if saved else whole.hidden_at_first()
    else:
        hide = [hide] if isinstance(hide, str) else hide
        _check_names("curve", hide, whole.curves())

    if not panels:
        layout = saved if saved and not tab else PanelState(tab=tab)
        whole = layout.arrange(whole)
    zooms = tuple(Zoom(key, *limits) for key, limits in zoom.items())
    shown = PanelState(hidden=frozenset(hide), zooms=zooms).excerpt(whole, panels)
    _check_zooms(shown, zooms)
    return shown


def _check_names(kind: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name}. The {kind}s are {', '.join(known) or 'none'}.")


def _check_zooms(shown: View, zooms: Sequence[Zoom]) -> None:
    for panel in shown.in_rows():
        if any(zoom.panel == panel.key and not zoom.frame_in(panel) for zoom in zooms):
            rule = "must rise, and be above 0 on a logarithmic axis"
            raise InputError(f"The limits of {panel.key} {rule}.", "zoom")


class Figures(Mapping[str, "Figure"]):
    """A figure for each panel. Each is drawn when it is first asked for."""

    def __init__(self, names: list[str], draw: Callable[[str], "Figure"]) -> None:
        self._names = names
        self._draw = draw
        self._drawn: dict[str, Figure] = {}

    def __getitem__(self, name: str) -> "Figure":
        if name not in self._names:
            raise KeyError(f"There is no panel {name}. The panels are {', '.join(self._names)}.")
        if name not in self._drawn:
            self._drawn[name] = self._draw(name)
        return self._drawn[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self._names)}>"
