"""Small widgets that the marking window's pages share."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QPushButton, QTableWidget

from estlab.gui.controls import named


def plain_label(style: str = "", text: str = "") -> QLabel:
    """Make a label that shows a student's text as it was typed, and never as HTML."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setObjectName(style)
    label.setMinimumWidth(1)  # One long word must not widen the window.
    return label


def push_button(label: str, on_click: Callable[[], object]) -> QPushButton:
    """Make a button that Enter does not press, since Enter goes on to the next answer."""
    button = QPushButton(label, autoDefault=False)
    button.clicked.connect(lambda: on_click())  # The lambda drops Qt's argument `checked`.
    return button


def read_only_table(name: str, headings: Sequence[str] = ()) -> QTableWidget:
    """Make a table in which one whole row can be chosen."""
    table = named(QTableWidget(0, len(headings)), name)
    table.setHorizontalHeaderLabels(headings)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.horizontalHeader().setHighlightSections(False)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    return table
