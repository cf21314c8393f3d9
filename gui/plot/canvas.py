"""A lab's panels, with what the user has done to them: hidden, revealed, zoomed or enlarged."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from estlab.engine.core.charts import LegendEntry, Panel, View
from estlab.engine.core.motion import PHASE_SECONDS
from estlab.engine.core.panel_state import ANSWER, PanelState, Zoom
from estlab.gui.controls import dim, hold_place, say, text_label
from estlab.gui.layouts import FLUSH, column_of
from estlab.gui.plot.card import Card
from estlab.gui.plot.formula import FormulaPane
from estlab.gui.plot.grid import Grid
from estlab.gui.plot.heading import Heading
from estlab.gui.plot.legend import Legend
from estlab.gui.plot.player import Player
from estlab.gui.theme import Theme, rich


class Canvas(QWidget):
    # These pass on the signals of the plots and the cards.
    rule_dragged = Signal(str, float, object)
    touched = Signal(object, object)
    menu_requested = Signal(object)

    inset_added = Signal(str, QWidget)  # The card belongs under the setting of this key.
    changed = Signal()  # `panel_state` or the open formula may have changed.

    def __init__(self, theme: Theme, typesetter: Executor, commands: Mapping[str, QAction]) -> None:
        """Each of the `commands` is a button on the panel of its key."""
        super().__init__()
        self.view: View | None = None
        self.cards: dict[str, Card] = {}
        self.covered = False  # It waits for a prediction.
        self.revealing = False  # The curves are being shown one by one.
        self._theme = theme
        self._commands = commands
        self._is_on_slide = False
        self._is_dimmed = False
        self._withheld: frozenset[str] = frozenset()  # The user cannot bring these keys into sight.
        self._state = PanelState()  # It has no zooms, which the plots keep.
        self._formula_key = ""  # The formula of this legend entry is open.

        self._entries_met: set[str] = set()  # An entry that starts hidden is hidden when it is first met.
        self._hidden_is_final = False  # Saved work has said all that is hidden in the next view.
        self._hidden_meanwhile: frozenset[str] = frozenset()  # The old view's, until the next has its say.
        self._waiting_zooms: dict[str, Zoom] = {}
        self._view_before_zooms: View | None = None  # The zooms wait for a newer view than this.
        self._waiting_panels: dict[str, Panel] = {}
        self._next_turn = QTimer(self, singleShot=True, interval=0)
        self._next_turn.timeout.connect(self._draw_next)

        self.player = Player(self, self.cards)
        self.heading = Heading(theme)
        self.heading.tab_chosen.connect(self.show_tab)
        self.legend = Legend(theme)
        self._listen_to(self.legend)
        self.formula = FormulaPane(theme, typesetter)
        self.formula.close_wanted.connect(self.close_formula)
        self.note = text_label("large")
        self.credit = text_label("muted")
        self._grid = Grid(theme, self.cards, self.formula)
        parts = self.heading, self.legend, self._grid, self.credit, self.note
        column_of(*parts, on=self, grows=self._grid, margins=FLUSH, gap=4)
        self._show_footnotes()
        theme.controls_toggled.connect(self._show_footnotes)
        theme.changed.connect(self._restyle)

    # What is on screen

    @property
    def panel_state(self) -> PanelState:
        """All that the user has chosen to see, with the zooms of the panels out of sight too."""
        zooms = {key: card.plot.zoom() for key, card in self.cards.items()} | self._waiting_zooms
        return replace(self._state, zooms=tuple(filter(None, zooms.values())))

    @property
    def hidden(self) -> frozenset[str]:
        return self._state.hidden

    @property
    def filled(self) -> bool:
        return self._state.filled

    @property
    def drawing(self) -> bool:
        return bool(self._waiting_panels)

    @property
    def current(self) -> Panel | None:
        """The panel that the menus act on: the last one clicked, or else the first."""
        panels = self._state.arrange(self.view).panels() if self.view else []
        chosen = [panel for panel in panels if panel.key == self._state.panel]
        return next(iter(chosen or panels), None)

    def current_as_shown(self) -> Panel | None:
        """Give the current panel as it is exported: zoomed, without hidden curves, and with its legend."""
        panel = self.current
        if self.view is None or panel is None:
            return None
        return self.cards[panel.key].plot.as_shown(self.view.alone(panel, self.hidden))

    def zooms(self) -> tuple[Zoom, ...]:
        """Give the zoom of each panel in sight that has one."""
        zooms = (card.plot.zoom() for card in self._cards_in_sight())
        return tuple(filter(None, zooms))

    def entries(self) -> list[LegendEntry]:
        """List the entries of all legends in sight, each once and in the order of reading."""
        legends = self.legend, *(card.legend for card in self._cards_in_sight())
        by_key = {key: chip.entry for legend in legends for key, chip in legend.chips.items()}
        return list(by_key.values())

    # What the run and the lessons ask for

    def show_view(
        self, view: View, by: int = 0, seconds: float = PHASE_SECONDS, together: bool = False
    ) -> None:
        """`by` is 1 or −1 if the view is one phase on or back, and that phase then moves for `seconds`.

        A view of other settings is drawn `together`, so that no panel lags behind the legend.
        """
        if view is self.view:
            return
        old_view = self.view
        old_state = self._state
        self.view = view
        self._hide_new_entries(view)
        self._lay_out(at_once=together or by != 0)
        if self._state != old_state:
            self.changed.emit()

        later_view = view if by > 0 else old_view  # It holds the motion between the two.
        moving = self._state.arrange(later_view).panels() if by and later_view else []
        self.player.play([panel.without(self.hidden) for panel in moving], by, seconds)

    def show_main_plot(self, view: View) -> None:
        """Bring only the largest panel in sight up to a newer view of the same run."""
        largest = max(self._cards_in_sight(), key=lambda card: card.width() * card.height(), default=None)
        for panel in self._state.arrange(view).panels():
            if largest and panel.key == largest.key:
                self._waiting_panels[panel.key] = panel
                self._draw(panel.key)

    def dim(self, on: bool) -> None:
        """Show that all the results are out of date."""
        self._is_dimmed = on
        dim(self.heading.answer, on)
        dim(self.legend, on)
        for card in self.cards.values():
            card.dim(on)

    def show_panel_state(self, panel_state: PanelState, anew: bool = False) -> None:
        """With `anew`, the curves that start hidden are hidden too."""
        self._state = replace(panel_state, zooms=())
        self._waiting_zooms = {zoom.panel: zoom for zoom in panel_state.zooms}
        self._view_before_zooms = self.view
        self._entries_met = set()
        self._hidden_is_final = not anew
        self._formula_key = ""
        self.revealing = False
        for card in self.cards.values():
            card.plot.area.reset_zoom()
        self._hidden_meanwhile = self.view.hidden_at_first() if anew and self.view else frozenset()
        self._hidden_meanwhile -= self.hidden
        self._state = replace(self._state, hidden=self.hidden | self._hidden_meanwhile)
        self._refresh()

    def cover(self, on: bool) -> None:
        self.covered = on
        self.setVisible(not on)
        self._refresh()

    def withhold_sentences(self, on: bool) -> None:
        """Hide the sentence above the plots in every view, whatever the user shows or hides."""
        withheld = frozenset({ANSWER} if on else ())
        if withheld != self._withheld:
            self._withheld = withheld
            self._refresh()

    def put_on_slide(self, on: bool) -> None:
        """A slide has a title in place of the lab's question, and no status bar to say whose the data are."""
        self._is_on_slide = on
        self.heading.give_way(on)
        self._show_footnotes()

    def free_memory(self) -> None:
        """Let go of the other views' cards, which take over half a megabyte each."""
        if not (self.drawing or self.player.playing):
            self._grid.drop_spare_cards()

    # Views and panels

    def show_tab(self, key: str) -> None:
        self._change(tab=key, rows=(), panel="", filled=False)
        if self.view is None:  # The first frame must already bring this view's panels.
            self.changed.emit()

    def next_tab(self, by: int) -> None:
        if self.view and self.view.tabs:
            tabs = self.view.tabs
            shown = self._state.layout(tabs)
            number = tabs.index(shown) + by if shown in tabs else 0
            self.show_tab(tabs[number % len(tabs)].key)

    def select_next(self, by: int) -> None:
        """Make the next panel (1) or the previous one (−1) current."""
        current = self.current
        if self.view is None or current is None:
            return
        panels = replace(self._state, filled=False).arrange(self.view).in_rows()
        keys = [panel.key for panel in panels] or [current.key]
        number = keys.index(current.key) + by if current.key in keys else 0
        self._change(panel=keys[number % len(keys)])

    def fill(self, on: bool) -> None:
        """Let the current panel fill the canvas, or go back to all panels."""
        self._change(filled=on)

    def reset_zoom(self) -> None:
        self._waiting_zooms = {}
        for card in self.cards.values():
            card.plot.area.reset_zoom()

    def read_next(self, by: int) -> None:
        """Read out the next point of the current panel, on the right (1) or on the left (−1)."""
        current = self.current
        for key, card in self.cards.items():
            if current and key == current.key:
                card.plot.read_next(by)
            else:
                card.plot.stop_reading()

    def stop_reading(self) -> None:
        for card in self.cards.values():
            card.plot.stop_reading()

    # Hiding and revealing curves

    def toggle(self, key: str) -> None:
        self._entries_met.add(key)
        self._hidden_meanwhile -= {key}
        self._change(hidden=self.hidden ^ {key})

    def start_revealing(self) -> None:
        self.revealing = True
        self._change(hidden=self.hidden.union(self.legend.chips))

    def reveal(self, forwards: bool) -> None:
        """Show the first hidden curve, or hide the last one that is shown."""
        hidden = [key for key in self.legend.chips if key in self.hidden]
        shown = [key for key in self.legend.chips if key not in self.hidden]
        if forwards and hidden:
            self.toggle(hidden[0])
        elif not forwards and shown:
            self.toggle(shown[-1])

    def show_all(self) -> None:
        self.revealing = False
        self._change(hidden=frozenset(), omitted=frozenset())

    # Formulas

    @property
    def shows_formula(self) -> bool:
        return not self.formula.isHidden()

    def formula_keys(self) -> list[str]:
        """List the keys of the legend entries in sight that have a formula."""
        return [entry.key for entry in self.entries() if entry.formula]

    def toggle_formula(self, key: str) -> None:
        self._open_formula("" if key == self._formula_key else key)

    def next_formula(self, by: int) -> None:
        """Open the next formula (1) or the previous one (−1). Past either end, none is open."""
        keys = ["", *self.formula_keys()]
        number = keys.index(self._formula_key) if self._formula_key in keys else 0
        self._open_formula(keys[(number + by) % len(keys)])

    def close_formula(self) -> None:
        self._open_formula("")

    def _open_formula(self, key: str) -> None:
        self._formula_key = key
        self._refresh()

    # Laying out and drawing

    def _change(self, **fields: Any) -> None:
        self._state = replace(self._state, **fields)
        self._refresh()

    def _refresh(self) -> None:
        if self.view is not None:
            self._lay_out(at_once=True)
            self.changed.emit()

    def _restyle(self) -> None:
        for card in self.cards.values():
            card.forget_style()
        self._refresh()

    def _hide_new_entries(self, view: View) -> None:
        if not self._hidden_is_final:
            starting_hidden = view.hidden_at_first() - self._entries_met
            self._state = replace(
                self._state, hidden=(self.hidden - self._hidden_meanwhile) | starting_hidden
            )
        self._hidden_meanwhile = frozenset()
        self._hidden_is_final = False
        self._entries_met |= {entry.key for entry in view.legend}

    def _lay_out(self, at_once: bool) -> None:
        """Show the panels in sight. Unless `at_once`, those already on screen are drawn one at a time."""
        assert self.view is not None
        view = self._state.arrange(self.view)
        if not view.rows:  # The last panels stay until a frame brings those that are wanted.
            self.heading.mark_tab(self._state.layout(view.tabs))
            return
        self.heading.show_view(view, replace(self._state, hidden=self.hidden | self._withheld))
        self.legend.show_entries(view.legend, self.hidden)
        self._show_footnotes()

        shown = {panel.key: panel for panel in view.panels()}
        for key, panel in shown.items():
            is_new = key not in self.cards
            if is_new:
                self._add_card(key, inset=any(panel is inset for inset in view.insets))
            self._waiting_panels[key] = panel
            if at_once or is_new or self.cards[key].isHidden():
                self._draw(key)
        self._draw_next()
        self._show_formula(view)
        self._grid.arrange(view)
        for key, card in self.cards.items():
            self._set_visible(card, key in shown and not self.covered)
        self._mark_current()

    def _show_footnotes(self) -> None:
        note = self.view.note if self.view else ""
        self.note.setText(rich(note))
        hold_place(self.note, bool(note))
        self.note.setVisible(bool(note) and (self._theme.shows_controls or self._theme.on_paper))
        say(self.credit, self.view.credit if self.view and self._is_on_slide else "")

    def _show_formula(self, view: View) -> None:
        """Show the open formula for as long as its entry is in a legend."""
        entries = [*view.legend, *(entry for panel in view.panels() for entry in panel.legend)]
        entry = next((entry for entry in entries if entry.key == self._formula_key and entry.formula), None)
        self._set_visible(self.formula, entry is not None)
        if entry:
            self.formula.show_entry(entry)
        for legend in (self.legend, *(card.legend for card in self.cards.values())):
            legend.mark_open_formula(self._formula_key)

    def _set_visible(self, part: QWidget, visible: bool) -> None:
        """A part that goes hands its focus to the canvas. Qt would hand it to a card, and so select that."""
        if not visible and not part.isHidden() and part.isAncestorOf(self.window().focusWidget()):
            self.setFocus()
        part.setVisible(visible)

    def _draw(self, key: str) -> None:
        card = self.cards[key]
        card.show_panel(self._waiting_panels.pop(key), self.hidden, keep_room=self.revealing)
        if key in self._waiting_zooms and self.view is not self._view_before_zooms:
            card.plot.zoom_to(self._waiting_zooms.pop(key))

    def _draw_next(self) -> None:
        """Draw one panel in each turn of the event loop, so that the mouse never waits for them all."""
        if self._waiting_panels:
            self._draw(next(iter(self._waiting_panels)))
        if self._waiting_panels:
            self._next_turn.start()

    # The cards

    def _cards_in_sight(self) -> list[Card]:
        return [card for card in self.cards.values() if not card.isHidden()]

    def _add_card(self, key: str, inset: bool) -> None:
        card = Card(self._theme, key, inset, self._commands.get(key))
        self.cards[key] = card
        card.dim(self._is_dimmed)
        self._listen_to(card.legend)
        card.selected.connect(self._select)
        card.menu_requested.connect(self.menu_requested)
        card.plot.rule_dragged.connect(self.rule_dragged)
        card.plot.touched.connect(self.touched)
        card.plot.tab_wanted.connect(self.show_tab)
        card.plot.point_hovered.connect(self._ring)
        card.plot.area.zoom_changed.connect(self.changed)
        if inset:
            self.inset_added.emit(key, card)
        else:
            card.setParent(self._grid)
            card.fill_requested.connect(self._toggle_fill)

    def _listen_to(self, legend: Legend) -> None:
        legend.toggled.connect(self.toggle)
        legend.formula_toggled.connect(self.toggle_formula)

    def _select(self, key: str) -> None:
        """Make a card current. This lays nothing out, since the focus can move in the middle of a layout."""
        if not self.filled:
            self._state = replace(self._state, panel=key)
            self._mark_current()
            self.changed.emit()

    def _mark_current(self) -> None:
        for key, card in self.cards.items():
            card.mark_current(key == self._state.panel and not self.filled)

    def _toggle_fill(self, key: str) -> None:
        self._change(panel=key, filled=not self.filled)

    def _ring(self, point: int | None) -> None:
        for card in self.cards.values():
            card.plot.ring(point)
