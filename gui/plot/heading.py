"""The top of the canvas: the lab's question, the buttons of its views, and the answer in a sentence."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton, QWidget

from estlab.engine.core.charts import Tab, View
from estlab.engine.core.panel_state import ANSWER, PanelState
from estlab.gui.controls import command_button, text_label
from estlab.gui.layouts import FLUSH, WrappingRow, column_of, row_of
from estlab.gui.plot.title import Title
from estlab.gui.theme import Theme, rich

_HIDDEN_BY_LESSON = "The lesson hides the sentence here."
_HIDDEN_WITH_CURVES = "The sentence comes back with the hidden curves."


class Heading(QWidget):
    tab_chosen = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self._theme = theme
        self.question = Title(theme, may_be_cut=False)
        self.terms = text_label("muted")
        self.answer = text_label("large")
        self.buttons: dict[str, QToolButton] = {}  # A tab's key leads to its button.
        self._labels: list[tuple[str, str]] = []
        self._tabs = WrappingRow(gap=2)
        self._top = QWidget()
        row_of(self.question, self._tabs, on=self._top, grows=self.question, margins=FLUSH, gap=2)
        column_of(self._top, self.terms, self.answer, on=self, margins=(4, 0, 0, 0), gap=0)

    def give_way(self, on: bool) -> None:
        """Leave the line of the question to the title of a slide."""
        self._top.setHidden(on)

    def show_view(self, view: View, state: PanelState) -> None:
        """Follow a view that `state` has arranged."""
        answer = state.answer(view)
        self.question.show_text(view.question, view.model)
        self.question.setVisible(bool(view.question or view.tabs))
        self.terms.setText(rich(view.terms))
        # A lecturer says this aloud, and the plots need the room.
        self.terms.setVisible(bool(view.terms) and not self._theme.presenting)
        self._show_tabs(view.tabs)
        self.mark_tab(state.layout(view.tabs))
        self.answer.setText(rich(answer) if answer else self._stand_in(state))
        is_left_out = self._theme.presenting and ANSWER in state.omitted and not answer
        self.answer.setVisible(any(panel.answer for panel in view.panels()) and not is_left_out)

    def mark_tab(self, tab: Tab | None) -> None:
        """Light this view's button, and no other."""
        for key, button in self.buttons.items():
            button.setChecked(tab is not None and key == tab.key)

    def _stand_in(self, state: PanelState) -> str:
        """Give the HTML that keeps the line of a hidden sentence. A class sees only an empty line."""
        if self._theme.presenting:
            return "&nbsp;"
        reason = _HIDDEN_BY_LESSON if ANSWER in state.hidden else _HIDDEN_WITH_CURVES
        return f'<span style="color: {self._theme.colours.muted}">{reason}</span>'

    def _show_tabs(self, tabs: Sequence[Tab]) -> None:
        labels = [(tab.key, tab.label) for tab in tabs] if len(tabs) > 1 else []
        if labels != self._labels:
            self._labels = labels
            self.buttons = {key: self._tab_button(key, label) for key, label in labels}
            self._tabs.show_widgets(list(self.buttons.values()))

    def _tab_button(self, key: str, label: str) -> QToolButton:
        button = command_button(label, partial(self.tab_chosen.emit, key))
        button.setObjectName("tab")
        button.setCheckable(True)
        button.setToolTip("V shows the next view.")
        return button
