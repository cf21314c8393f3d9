"""What the user looks at in one lab, and which part of that a lesson or a file has chosen."""

from estlab.engine.core.panel_state import PanelState
from estlab.engine.workspace.events import Event


class Sight:
    """The canvas reports the user's choices with `note`. Lessons and files give theirs with `show`."""

    def __init__(self) -> None:
        self.panels = PanelState()
        self.moved: Event[[PanelState]] = Event()  # It carries the state before the move.
        self.given: Event[[PanelState, bool]] = Event()  # It carries the arguments of `show`.
        self._given: PanelState | None = None

    def note(self, panels: PanelState) -> None:
        before = self.panels
        self.panels = panels
        self.moved.emit(before)

    def show(self, panels: PanelState, anew: bool = False) -> None:
        """Make the canvas show these panels. With `anew`, the curves that start hidden are hidden too."""
        self._given = panels
        self.note(panels)
        self.given.emit(panels, anew)

    def drop_given(self) -> None:
        """Undo what the last `show` hid, arranged or zoomed. The curves that the user hid stay hidden."""
        if self._given is not None:
            hidden_by_user = self.panels.hidden - self._given.hidden
            self.show(PanelState(hidden=hidden_by_user, tab=self.panels.tab), anew=True)
            self._given = None
