"""`estlab verify`, in the window."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QGridLayout,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from engine.core.errors import InputError
from engine.core.settings import spell
from engine.course.marking import verify
from engine.course.marks_file import brief_table, save_marks
from engine.course.verdicts import Verdict
from engine.lessons.library import read_lesson
from gui import dialogs
from gui.controls import named
from gui.tasks import Task
from gui.theme import Theme

_NO_LESSON = "None: only a lesson that ships with the app is marked"


class MarkingDialog(QDialog):
    def __init__(self, window: QWidget, theme: Theme) -> None:
        super().__init__(window)
        self.setWindowTitle("Verify and mark")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty(dialogs.FOLDER_PROPERTY, window.property(dialogs.FOLDER_PROPERTY))
        self._error_colour = QColor(theme.colours.error)
        self._paths: dict[str, Path] = {}
        self._verdicts: list[Verdict] = []
        plain = Qt.TextFormat.PlainText
        self._labels = {"source": QLabel(textFormat=plain), "lesson": QLabel(_NO_LESSON, textFormat=plain)}
        self.run_code = QCheckBox("Run the students' code. It can do whatever you can on this computer")
        self.table = QTableWidget()
        self.table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.table.setTabKeyNavigation(False)
        self.table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.table.currentCellChanged.connect(self._explain)
        self.details = named(QPlainTextEdit(readOnly=True), "Findings for the chosen file")
        self.details.setFixedHeight(90)
        self.buttons: dict[str, QPushButton] = {}

        grid = QGridLayout(self)
        grid.setColumnStretch(1, 1)
        for row, column, label, key, pattern in (
            (0, 2, "File…", "source", "Saved work (*.estlab)"),
            (0, 3, "Folder…", "source", ""),
            (1, 3, "Lesson…", "lesson", "Lessons (*.md)"),
        ):
            self.buttons[label] = QPushButton(label, autoDefault=False)
            self.buttons[label].clicked.connect(partial(self._ask, key, pattern))
            grid.addWidget(self.buttons[label], row, column)
        for row, (title, shown) in enumerate(
            zip(("Handed in:", "Your lesson:"), self._labels.values(), strict=True)
        ):
            grid.addWidget(QLabel(title), row, 0)
            grid.addWidget(shown, row, 1)
        box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close, self)
        box.rejected.connect(self.reject)
        for label, act in (("Verify", self._verify), ("Save marks…", self._ask_to_save)):
            self.buttons[label] = box.addButton(label, QDialogButtonBox.ButtonRole.ActionRole)
            self.buttons[label].clicked.connect(act)
            self.buttons[label].setEnabled(False)
        for row, widget in enumerate((self.run_code, self.table, self.details, box), 2):
            grid.addWidget(widget, row, 0, 1, 4)
        self.buttons["Folder…"].setFocus()
        self.resize(900, 560)

    def _ask(self, key: str, pattern: str) -> None:
        def chosen(path: Path) -> None:
            self._paths[key] = path
            self._labels[key].setText(path.name)
            self.buttons["Verify"].setEnabled("source" in self._paths)

        dialogs.ask_to_open(self, "Verify and mark", pattern, chosen)

    def _verify(self) -> None:
        source, lesson, run_code = self._paths["source"], self._paths.get("lesson"), self.run_code.isChecked()

        def work() -> list[Verdict]:
            return verify(source, read_lesson(lesson) if lesson else None, run_code)

        Task(self, f"Checking {source.name}", work, self._show)

    def _show(self, verdicts: list[Verdict]) -> None:
        self._verdicts, table = verdicts, brief_table(verdicts)
        self.table.setColumnCount(len(table.columns))
        self.table.setRowCount(len(verdicts))
        self.table.setHorizontalHeaderLabels([name.replace("_", " ") for name in table.columns])
        for row, (verdict, cells) in enumerate(zip(verdicts, table.rows, strict=True)):
            for column, cell in enumerate(cells):
                self.table.setItem(row, column, item := QTableWidgetItem("" if cell is None else spell(cell)))
                if verdict.problems:
                    item.setForeground(self._error_colour)
        self.table.resizeColumnsToContents()
        self.table.setCurrentCell(first := next((n for n, v in enumerate(verdicts) if v.problems), 0), 0)
        self._explain(first)
        self.buttons["Save marks…"].setEnabled(True)

    def _explain(self, row: int) -> None:
        if 0 <= row < len(self._verdicts):
            verdict = self._verdicts[row]
            self.details.setPlainText("\n".join((*verdict.problems, *verdict.notes)) or "Nothing was found.")

    def _ask_to_save(self) -> None:
        def save(path: Path) -> None:
            try:
                save_marks(self._verdicts, path)
            except InputError as error:
                dialogs.refuse(self, str(error))

        dialogs.ask_to_save(self, "Save the marks", {"csv": "CSV"}, "marks.csv", save)
