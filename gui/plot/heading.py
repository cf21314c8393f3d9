"""The top of the canvas: the lab's question, the buttons of its views, and the answer in a sentence."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QToolButton, QWidget

from estlab.engine.core.charts import Tab, View
from estlab.gui.controls import command_button, text_label
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.plot.card import Title
from estlab.gui.theme import Theme, rich


class Heading(QWidget):
    tab_chosen = Signal(str)

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.question, self.answer = Title(theme, whole=True), text_label("large")
        self.buttons: dict[str, QToolButton] = {}
        self._labels: list[tuple[str, str]] = []
        self._top = QWidget()
        self._row = row_of(self.question, on=self._top, grows=self.question, margins=FLUSH, gap=2)
        column_of(self._top, self.answer, on=self, margins=(4, 0, 0, 0), gap=0)

    def give_way(self, on: bool) -> None:
        """Leave the line of the question to the title of a slide."""
        self._top.setHidden(on)

    def show_view(self, view: View, tab: Tab | None, answer: str) -> None:
        self.question.show_text(view.question, view.model)
        self.question.setVisible(bool(view.question or view.tabs))
        self._show_tabs(view.tabs)
        for key, button in self.buttons.items():
            button.setChecked(tab is not None and key == tab.key)
        # A sentence that is held back keeps its line, so that revealing it moves nothing.
        self.answer.setText(rich(answer) if answer else "&nbsp;")
        self.answer.setVisible(any(panel.answer for panel in view.panels()))

    def _show_tabs(self, tabs: Sequence[Tab]) -> None:
        labels = [(tab.key, tab.label) for tab in tabs] if len(tabs) > 1 else []
        if labels == self._labels:
            return
        for button in self.buttons.values():
            button.hide()
            button.deleteLater()
        self._labels, self.buttons = labels, {}
        for key, label in labels:
            button = self.buttons[key] = command_button(label, partial(self.tab_chosen.emit, key))
            button.setObjectName("tab")
            button.setCheckable(True)
            button.setToolTip("V shows the next view.")
            self._row.addWidget(button)
