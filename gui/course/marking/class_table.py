"""The list of the class, with each student's mark for the current question, their total and their status."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from estlab.engine.course.gradebook import Gradebook, Row, Status, spell_mark
from estlab.gui.course.marking.widgets import read_only_table
from estlab.gui.theme import Theme

# Each heading has the widest text that its column should hold. The names take the rest of the room.
_WIDEST = {"Student": "", "ID": "00000000", "Mark": "to do", "Total": "00.00", "Status": "Unchecked, late"}
_WORD_BEFORE_NUMBER = re.compile(r"^\D{6,}(?=\d+$)")  # The column has no room for "Participant".
_PADDING_PX = 12
_ID_COLUMN = list(_WIDEST).index("ID")


class ClassTable:
    def __init__(self, theme: Theme, book: Gradebook, rows: Sequence[Row], hides_ids: bool) -> None:
        self._book = book
        self._colours = theme.colours
        self._hides_ids = hides_ids
        self.widget: QTableWidget = read_only_table("The class", list(_WIDEST))
        self.widget.setRowCount(len(rows))
        self.widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for column, text in enumerate(_WIDEST.values()):
            self.widget.setColumnWidth(
                column, self.widget.fontMetrics().horizontalAdvance(text) + _PADDING_PX
            )
        self.widget.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.widget.setColumnHidden(_ID_COLUMN, hides_ids)

    def show_row(self, number: int, row: Row, name: str, mark: float | None, is_waiting: bool) -> None:
        """Fill one student's row. `is_waiting` says that their answer still needs a mark."""
        status = self._book.status(row)
        words = ", ".join(filter(None, [status, "late" if row.late else ""])).capitalize()
        is_calm = status in (Status.FINE, Status.NOTE) and not row.late
        short_id = _WORD_BEFORE_NUMBER.sub("", row.id)
        if is_waiting:
            mark_item = self._coloured("to do", self._colours.accent)
        else:
            mark_item = QTableWidgetItem(spell_mark(mark))
        items = [
            QTableWidgetItem(name),
            QTableWidgetItem("" if self._hides_ids else short_id),
            mark_item,
            QTableWidgetItem(spell_mark(self._book.total(row))),
            self._coloured(words, self._colours.muted if is_calm else self._colours.error),
        ]
        for column, item in enumerate(items):
            self.widget.setItem(number, column, item)

    @staticmethod
    def _coloured(text: str, colour: str) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        item.setForeground(QColor(colour))
        return item
