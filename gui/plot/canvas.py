"""A lab's panels, with what the user has done to them: hidden, revealed, zoomed or enlarged."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QRectF, QTimer, Signal
from PySide6.QtGui import QAction, QFontMetricsF, QResizeEvent
from PySide6.QtWidgets import QWidget

from estlab.engine.core.charts import Layout, Panel, View
from estlab.engine.core.motion import PHASE_SECONDS
from estlab.engine.core.panel_state import PanelState, Zoom
from estlab.engine.core.places import panel_places
from estlab.gui.controls import dim, text_label
from estlab.gui.layouts import FLUSH, column_of
from estlab.gui.plot.card import Card
from estlab.gui.plot.heading import Heading
from estlab.gui.plot.legend import Legend
from estlab.gui.plot.player import Player
from estlab.gui.theme import Theme, rich

_GAP = 6


class Grid(QWidget):
    """Shares its room by rule alone. In a Qt layout, a note that wraps would take room from other rows."""

    def __init__(self, theme: Theme, cards: Mapping[str, Card]) -> None:
        super().__init__()
        self._theme, self._cards, self._view = theme, cards, View((), ())
        self.setMinimumSize(400, 300)

    def arrange(self, view: View) -> None:
        self._view, line = view, QFontMetricsF(self._theme.font(0.95)).height()
        for key, place in panel_places(view, self.width() + _GAP, self.height() + _GAP, line).items():
            self._cards[key].setGeometry(QRectF(*place).adjusted(0, 0, -_GAP, -_GAP).toRect())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange(self._view)


class Canvas(QWidget):
    rule_dragged = Signal(str, float, object)
    touched = Signal(object, object)
    menu_requested = Signal(object)
    inset_added = Signal(str, QWidget)
    changed = Signal()

    def __init__(self, theme: Theme, commands: Mapping[str, QAction]) -> None:
        """commands: by the key of the panel that shows each one as a button."""
        super().__init__()
        self._theme, self._commands = theme, commands
        self.view: View | None = None
        self.cards: dict[str, Card] = {}
        self.hidden: set[str] = set()
        self._met: set[str] = set()  # legend entries
        self._as_saved = False  # whether `hidden` already says all about the next view
        self.covered = False  # until a prediction is made
        self.revealing = False
        self.filled = False  # by the current panel
        self._chosen: str | None = None
        self._tab = ""
        self._rows: Layout = ()
        self._omitted: frozenset[str] = frozenset()
        self._zooms: dict[str, Zoom] = {}  # They wait for the first view of a lesson's step.
        self._view_before_zooms: View | None = None
        self._waiting: dict[str, Panel] = {}
        self.player = Player(self, self.cards)
        self._next_turn = QTimer(self, singleShot=True, interval=0)
        self._next_turn.timeout.connect(self._draw_next)

        self.heading, self.legend = Heading(theme), Legend(theme)
        self.heading.tab_chosen.connect(self.show_tab)
        self.legend.toggled.connect(self.toggle)
        self._grid, self.note = Grid(theme, self.cards), text_label("large")
        parts = self.heading, self.legend, self._grid, self.note
        column_of(*parts, on=self, grows=self._grid, margins=FLUSH, gap=4)
        theme.changed.connect(self._restyle)

    @property
    def current(self) -> Panel | None:
        """The panel that the menus act on: the last one clicked, or else the first."""
        panels = self.panel_state.arrange(self.view).panels() if self.view else []
        return next((panel for panel in panels if panel.key == self._chosen), panels[0] if panels else None)

    @property
    def drawing(self) -> bool:
        return bool(self._waiting)

    def current_as_shown(self) -> Panel | None:
        panel = self.current
        if self.view is None or panel is None:
            return None
        return self.cards[panel.key].plot.as_shown(self.view.alone(panel, self.hidden))

    def show_view(
        self, view: View, dimmed: bool, by: int = 0, seconds: float = PHASE_SECONDS, together: bool = False
    ) -> None:
        """`by` is 1 or −1 if the view is one phase on or back, and that phase then moves for `seconds`.

        A view of other settings is drawn `together`, so that no panel lags behind the legend.
        """
        if view is not self.view:
            moving = view if by > 0 else self.view if by else None
            self.view, before = view, self.panel_state
            if not self._as_saved:
                self.hidden |= {e.key for e in view.legend if e.starts_hidden and e.key not in self._met}
            self._as_saved = False
            self._met |= {entry.key for entry in view.legend}
            self._lay_out(at_once=together or bool(by))
            if self.panel_state != before:
                self.changed.emit()
            panels = self.panel_state.arrange(moving).panels() if moving else ()
            self.player.play([panel.without(self.hidden) for panel in panels], by, seconds)
        for card in self.cards.values():
            card.plot.dim(dimmed)
        for words in (self.heading.answer, self.legend, *(card.title for card in self.cards.values())):
            dim(words, dimmed)

    @property
    def panel_state(self) -> PanelState:
        return PanelState(
            self._chosen or "",
            self.filled,
            frozenset(self.hidden),
            self._tab,
            self._rows,
            omitted=self._omitted,
        )

    def zooms(self) -> tuple[Zoom, ...]:
        """Give the zoom of each panel in sight that has one."""
        found = []
        for key, card in self.cards.items():
            if card.plot.is_zoomed and card.shown and not card.isHidden():
                panel = card.plot.as_shown(card.shown)
                spans = zip((panel.x, panel.y), panel.limits(), strict=True)
                found.append(Zoom(key, *((axis.value_at(a), axis.value_at(b)) for axis, (a, b) in spans)))
        return tuple(found)

    def show_panel_state(self, panel_state: PanelState, anew: bool = False) -> None:
        """With `anew`, the curves that start hidden are hidden too."""
        self._chosen = panel_state.panel or None
        self.filled = panel_state.filled
        self.hidden = set(panel_state.hidden)
        self._tab, self._rows, self._omitted = panel_state.tab, panel_state.rows, panel_state.omitted
        self._zooms, self._view_before_zooms = {zoom.panel: zoom for zoom in panel_state.zooms}, self.view
        self.revealing, self._met = False, set()
        self._as_saved = not anew
        self.reset_zoom()
        self._refresh()

    def show_tab(self, key: str) -> None:
        self._tab, self._rows, self._chosen, self.filled = key, (), None, False
        self._refresh()
        if self.view is None:  # The first frame must already bring this view's panels.
            self.changed.emit()

    def next_tab(self, by: int) -> None:
        if self.view and (tabs := self.view.tabs):
            shown = self.panel_state.layout(tabs)
            at = tabs.index(shown) + by if shown in tabs else 0
            self.show_tab(tabs[at % len(tabs)].key)

    def cover(self, on: bool) -> None:
        self.covered = on
        self.setVisible(not on)
        self._refresh()

    def toggle(self, key: str) -> None:
        self.hidden ^= {key}
        self._refresh()

    def start_revealing(self) -> None:
        self.hidden |= set(self.legend.chips)
        self.revealing = True
        self._refresh()

    def reveal(self, forwards: bool) -> None:
        """Show the next curve, or hide the last one shown."""
        keys = [key for key in self.legend.chips if (key in self.hidden) == forwards]
        if keys:
            self.toggle(keys[0] if forwards else keys[-1])

    def show_all(self) -> None:
        self.hidden, self._omitted, self.revealing = set(), frozenset(), False
        self._refresh()

    def reset_zoom(self) -> None:
        for card in self.cards.values():
            card.plot.reset_zoom()

    def select(self, key: str) -> None:
        self._chosen = key
        self._refresh()

    def select_next(self, by: int) -> None:
        if self.view and self.current:
            panels = replace(self.panel_state, filled=False).arrange(self.view).in_rows()
            keys = [panel.key for panel in panels] or [self.current.key]
            at = keys.index(self.current.key) if self.current.key in keys else -by
            self.select(keys[(at + by) % len(keys)])

    def read_next(self, by: int) -> None:
        for key, card in self.cards.items():
            card.plot.read_next(by if self.current and key == self.current.key else 0)

    def fill(self, on: bool) -> None:
        self.filled = on
        self._refresh()

    def _toggle_fill(self, key: str) -> None:
        self._chosen = key
        self.fill(not self.filled)

    def _ring(self, point: int | None) -> None:
        for card in self.cards.values():
            card.plot.ring(point)

    def _restyle(self) -> None:
        for card in self.cards.values():
            card.forget()
        self._refresh()

    def _refresh(self) -> None:
        if self.view is not None:
            self._lay_out(at_once=True)
            self.changed.emit()

    def _lay_out(self, at_once: bool) -> None:
        assert self.view is not None
        state = self.panel_state
        view = state.arrange(self.view)
        if not view.rows:  # The last panels stay until a frame brings those that are wanted.
            return
        self.heading.show_view(view, state.layout(view.tabs), state.answer(view))
        self.legend.show_entries(view.legend, self.hidden)
        self.note.setText(rich(view.note))
        self.note.setVisible(bool(view.note))
        shown = {panel.key: panel for panel in view.panels()}
        for key, panel in shown.items():
            if key not in self.cards:
                self._add_card(key, any(panel is inset for inset in view.insets))
            self._waiting[key] = panel
            if at_once or self.cards[key].isHidden():
                self._draw(key)
        self._draw_next()
        self._grid.arrange(view)
        for key, card in self.cards.items():
            card.setVisible(key in shown and not self.covered)
            card.mark_current(key == self._chosen and not self.filled)

    def _draw(self, key: str) -> None:
        self.cards[key].show_panel(self._waiting.pop(key), self.hidden, self.revealing)
        if self.view is not self._view_before_zooms and (zoom := self._zooms.pop(key, None)):
            self.cards[key].plot.zoom_to(zoom)

    def _draw_next(self) -> None:
        """Draw one panel a turn of the event loop, so that the mouse never waits for them all."""
        if self._waiting:
            self._draw(next(iter(self._waiting)))
        if self._waiting:
            self._next_turn.start()

    def _add_card(self, key: str, inset: bool) -> None:
        card = self.cards[key] = Card(self._theme, key, inset)
        card.selected.connect(self.select)
        card.menu_requested.connect(self.menu_requested)
        card.legend.toggled.connect(self.toggle)
        card.plot.rule_dragged.connect(self.rule_dragged)
        card.plot.touched.connect(self.touched)
        card.plot.tab_wanted.connect(self.show_tab)
        card.plot.point_hovered.connect(self._ring)
        if key in self._commands:
            card.add_command(self._commands[key])
        if inset:
            self.inset_added.emit(key, card)
        else:
            card.setParent(self._grid)
            card.fill_requested.connect(self._toggle_fill)
