"""Shows the gradebook before it is saved, and lets the marker choose its form and the list's columns."""

import csv
import io
from collections.abc import Sequence
from enum import StrEnum

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QGridLayout, QLabel, QTableWidgetItem, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.course.class_list import ClassList
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.filled_list import FilledList
from estlab.engine.course.gradebook import Gradebook
from estlab.engine.course.list_columns import Columns
from estlab.gui.controls import Choice
from estlab.gui.course.marking.widgets import plain_label, read_only_table
from estlab.gui.dialogs import CANCEL, Dialog
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import Theme

_SIZE_PX = 1040, 560
_WIDEST_COLUMN_PX = 220
_PADDING_PX = 8
_ROWS_SHOWN = 200  # The table is filled anew at each key that is typed into a column's name.


class GradebookForm(StrEnum):
    LIST = "The class list with the totals in it, to upload to the course site"
    TOTALS = "A table of IDs, names and totals"
    QUESTIONS = "A table with the mark for each question"


class PreviewDialog(Dialog):
    columns_changed = Signal()

    def __init__(self, parent: QWidget, theme: Theme, classwork: Classwork, sheet: int) -> None:
        """`sheet` is the number of a gradebook among `classwork.books`."""
        super().__init__(parent, "Gradebook")
        self._classwork = classwork
        self._sheet = sheet
        self._colours = theme.colours
        self._totals_column = 0
        class_list = classwork.class_list

        self.form = Choice("Form of the gradebook")
        self.form.addItems([form for form in GradebookForm if class_list or form is not GradebookForm.LIST])
        self.form.activated.connect(self._show)
        self.id = Choice("Column of IDs")
        self.name = Choice("Column of names")
        self.surname = Choice("Second column of names")
        self.grade = Choice("Column for the totals")
        self.table = read_only_table("Preview")
        self.warnings = plain_label("error")
        buttons = self.button_box(QDialogButtonBox.StandardButton.Save | CANCEL)
        buttons.accepted.connect(self.accept)
        self.save = buttons.button(QDialogButtonBox.StandardButton.Save)

        self._columns_line = self._lay_out_columns()
        top = row_of(QLabel("Save"), self.form, grows=self.form)
        column_of(top, self._columns_line, self.table, self.warnings, buttons, on=self, grows=self.table)
        if class_list:
            self._offer_columns(class_list)
        self.resize(*_SIZE_PX)
        self._show()

    def _lay_out_columns(self) -> QWidget:
        line = QWidget()
        grid = QGridLayout(line)
        grid.setContentsMargins(0, 0, 0, 0)
        boxes = {
            "ID": self.id,
            "Name": self.name,
            "Rest of the name": self.surname,
            "Totals go into": self.grade,
        }
        for number, (title, box) in enumerate(boxes.items()):
            grid.addWidget(plain_label("muted", title), 0, number)
            grid.addWidget(box, 1, number)
            grid.setColumnStretch(number, 1)
        return line

    def _offer_columns(self, class_list: ClassList) -> None:
        """Fill the boxes with the list's columns, and choose those that the app has found."""
        titles = [heading or f"Column {number}" for number, heading in enumerate(class_list.headings, 1)]
        name_columns = iter(class_list.columns.names)
        name = next(name_columns, None)
        surname = next(name_columns, None)
        for box, column in ((self.id, class_list.columns.id), (self.name, name), (self.surname, surname)):
            box.addItem("(none)", None)
            for number, title in enumerate(titles):
                box.addItem(title, number)
            box.setCurrentIndex(0 if column is None else column + 1)
            box.activated.connect(self._choose_columns)

        proposal = self._classwork.filled_list(self._book)
        self.grade.setEditable(True)
        self.grade.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.grade.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.grade.setCompleter(None)  # type: ignore[arg-type]
        self.grade.setToolTip("Choose a column, or type the name of a new one")
        self.grade.addItems([heading for heading in class_list.headings if heading])
        self.grade.setCurrentText(proposal.heading if proposal else "")
        self.grade.currentTextChanged.connect(self._show)

    # What will be saved

    @property
    def _book(self) -> Gradebook:
        return self._classwork.books[self._sheet]

    @property
    def filled_list(self) -> FilledList | None:
        """The class list with its totals, if that is the form chosen."""
        class_list = self._classwork.class_list
        if class_list is None or self.form.currentText() != GradebookForm.LIST:
            return None
        return FilledList(class_list, self._book, self.grade.currentText().strip())

    @property
    def suffix(self) -> str:
        return self.filled_list.class_list.file.suffix if self.filled_list else ".csv"

    def content(self) -> bytes:
        if self.filled_list:
            return self.filled_list.content()
        return self._book.csv_bytes(each_question=self.form.currentText() == GradebookForm.QUESTIONS)

    def _choose_columns(self) -> None:
        names = (box.currentData() for box in (self.name, self.surname))
        chosen = tuple(dict.fromkeys(column for column in names if column is not None))
        self._classwork.choose_columns(Columns(self.id.currentData(), chosen))
        self.columns_changed.emit()
        self._show()

    # The preview

    def _show(self) -> None:
        filled = self.filled_list
        self._columns_line.setVisible(filled is not None)
        try:
            content = self.content()
        except InputError as error:
            self._warn([str(error)], may_save=False)
            return
        if filled:
            self._show_list(filled)
        else:
            headings, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
            self._fill_table(headings, rows, len(headings) - 1, name_columns=[headings.index("name")])
        self._warn(filled.warnings() if filled else [], may_save=True)

    def _show_list(self, filled: FilledList) -> None:
        headings, *rows = filled.preview()
        self._fill_table(headings, rows, filled.column, filled.class_list.columns.names)

    def _fill_table(
        self,
        headings: Sequence[str],
        rows: Sequence[Sequence[str]],
        totals_column: int,
        name_columns: Sequence[int],
    ) -> None:
        table = self.table
        table.clear()
        table.setColumnCount(len(headings))
        table.setRowCount(min(len(rows), _ROWS_SHOWN))
        table.setHorizontalHeaderLabels(headings)
        names = [" ".join(row[column] for column in name_columns) for row in rows[:_ROWS_SHOWN]]
        table.setVerticalHeaderLabels(names)
        for number, row in enumerate(rows[:_ROWS_SHOWN]):
            for column, cell in enumerate(row):
                item = QTableWidgetItem(cell)
                if column == totals_column:
                    item.setBackground(QColor(self._colours.tint))
                table.setItem(number, column, item)
        table.resizeColumnsToContents()
        for column in range(len(headings)):
            table.setColumnWidth(column, min(table.columnWidth(column) + _PADDING_PX, _WIDEST_COLUMN_PX))
        self._totals_column = totals_column
        self._scroll_to_totals()

    def _scroll_to_totals(self) -> None:
        """Bring the totals into sight. If that takes scrolling, the names stay beside the rows."""
        table = self.table
        table.horizontalScrollBar().setValue(0)
        right_edge = sum(map(table.columnWidth, range(self._totals_column + 1)))
        table.verticalHeader().setVisible(right_edge > table.width())
        table.doItemsLayout()
        table.scrollTo(table.model().index(0, self._totals_column))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._scroll_to_totals()

    def _warn(self, warnings: Sequence[str], may_save: bool) -> None:
        self.warnings.setText("\n".join(warnings))
        self.warnings.setVisible(bool(warnings))
        self.save.setEnabled(may_save)
