"""Controls that overrule how a table is read. Each starts at Auto, which leaves the choice to the reader."""

import re
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QLabel, QLineEdit, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.files.tables import choices_for, split_options
from estlab.engine.files.tables.reading import CHOICES, Reading, ReadingOption
from estlab.gui.controls import named, text_label
from estlab.gui.theme import plain


def in_words_of_the_bar(message: str) -> str:
    """Return the reader's message for this dialog.

    The reader says "Add #rows 2-90 to its name". Here that becomes "Set “Rows” to 2-90 above".
    """
    message = re.sub(r" to (its|the file's) name", " above", message)
    message = re.sub(r"\bAdd (?=#)", "Set ", message)
    message = re.sub(r"\badd (?=#)", "set ", message)
    for key, choice in CHOICES.items():
        message = message.replace(f" #{key} ", f" “{choice.label}” to ")
    return message


class ReadingBar(QWidget):
    chosen = Signal(Path)  # It carries the file's name with the choices added.
    refused = Signal(str)

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._file, self._reading = split_options(path)
        self._is_refused = False
        self.boxes: dict[str, QComboBox] = {}
        self.entries: dict[str, QLineEdit] = {}
        self._labels: dict[str, QLabel] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for place, key in enumerate(["sheet", *choices_for(self._file)]):
            choice = CHOICES.get(key) or ReadingOption.among("Sheet or variable", self._reading.sheet)
            widget: QWidget
            if choice.words:
                widget = QComboBox()
                self.boxes[key] = widget
                self._fill(key, choice.words)
                widget.activated.connect(self._choose)
            else:
                widget = QLineEdit(getattr(self._reading, key), placeholderText="Auto")
                self.entries[key] = widget
                widget.setToolTip(plain(f"Such as {choice.example}"))
                widget.editingFinished.connect(self._choose)
            self._labels[key] = text_label("muted", choice.label)
            grid.addWidget(self._labels[key], 0, place)
            grid.addWidget(named(widget, choice.label), 1, place)
        self.offer_sheets([self._reading.sheet] if self._reading.sheet else [])

    def offer_sheets(self, sheets: list[str]) -> None:
        """List the file's sheets. Their box is in sight only if there is something to choose."""
        self._fill("sheet", sheets)
        for widget in (self._labels["sheet"], self.boxes["sheet"]):
            widget.setVisible(len(sheets) > 1 or bool(self._reading.sheet))

    def _fill(self, key: str, words: Sequence[str]) -> None:
        box = self.boxes[key]
        box.clear()
        box.addItem("Auto", "")
        for word in words:
            box.addItem(word, word)
        box.setCurrentIndex(max(box.findData(getattr(self._reading, key)), 0))

    def _choose(self) -> None:
        typed = {key: entry.text().replace(" ", "").replace("–", "-") for key, entry in self.entries.items()}
        try:
            reading = Reading(**typed, **{key: box.currentData() for key, box in self.boxes.items()})
        except InputError as error:
            self._is_refused = True
            self.refused.emit(str(error))
            return
        if reading != self._reading or self._is_refused:
            self._reading = reading
            self._is_refused = False
            self.chosen.emit(reading.name(self._file))
