"""The formula of one legend entry, typeset beside the plots."""

from concurrent.futures import Executor

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from estlab.engine.core.charts import LegendEntry
from estlab.gui.controls import command_button, text_label
from estlab.gui.layouts import column_of, row_of
from estlab.gui.prose import FittedText
from estlab.gui.theme import Theme, rich

# The type is as large as fits, between these sizes in pixels.
_LARGEST_TYPE = 17
_SMALLEST_TYPE = 13
_LARGEST_PRESENTED_TYPE = 26


class FormulaPane(QFrame):
    close_wanted = Signal()

    def __init__(self, theme: Theme, typesetter: Executor) -> None:
        super().__init__()
        self.setObjectName("pane")
        self._theme = theme
        self._shown_formula = ""
        self._was_presenting = False
        self.title = text_label("large")
        self.text = FittedText(theme, typesetter)
        self.close_button = command_button("Close", self.close_wanted.emit)
        self.close_button.setToolTip("Close the formula (Esc). F2 shows the next.")
        header = row_of(self.title, self.close_button, grows=self.title)
        column_of(header, self.text, on=self, grows=self.text, margins=(10, 6, 6, 6), gap=2)

    def show_entry(self, entry: LegendEntry) -> None:
        """Show the entry's formula, under its label in the colour of its curve."""
        colour = self._theme.ink(entry.style.colour).name()
        self.title.setText(f'<b style="color: {colour}">{rich(entry.label)}</b>')
        presenting = self._theme.presenting
        if entry.formula != self._shown_formula or presenting != self._was_presenting:
            self._shown_formula = entry.formula
            self._was_presenting = presenting
            self.text.largest = _LARGEST_PRESENTED_TYPE if presenting else _LARGEST_TYPE
            self.text.smallest = FittedText.smallest if presenting else _SMALLEST_TYPE
            self.text.show_markdown(entry.formula)
            self.text.refit()
