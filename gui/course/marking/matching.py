"""Lets the marker say whose a file is, where the app could not tell or was wrong."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QLineEdit, QListWidget, QTableWidgetItem, QWidget

from estlab.engine.course.classwork import Classwork
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.names import words_of
from estlab.engine.course.people import Person
from estlab.gui.controls import named
from estlab.gui.course.marking.widgets import plain_label, push_button, read_only_table
from estlab.gui.dialogs import CLOSE, Dialog
from estlab.gui.layouts import column_of, row_of

_NOBODY = "(no match)"
_SIZE_PX = 980, 520
_STUDENT_COLUMN_PX = 190


def _described(person: Person) -> str:
    """Give the name and the ID, and say if nothing has come from this student."""
    text = f"{person.name}, {person.id}" if person.id else person.name
    return text if person.files else f"{text} (missing)"


class MatchingDialog(Dialog):
    """The files that match nobody come first, and so do the students who have none."""

    assigned = Signal()
    pdf_wanted = Signal(object)  # It carries a HandedFile.

    def __init__(self, parent: QWidget, classwork: Classwork) -> None:
        super().__init__(parent, "Whose are the files?")
        self._classwork = classwork
        self._files: list[HandedFile] = []
        self._people: list[Person] = []  # They fit the search.

        self.files = read_only_table("Files", ("File", "Student"))
        self.files.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.files.setColumnWidth(1, _STUDENT_COLUMN_PX)
        self.search = named(QLineEdit(placeholderText="Search for a student"), "Search")
        self.students = named(QListWidget(), "Students")
        self.give = push_button("&Give the file to this student", lambda: self._assign(self._person))
        self.undo = push_button("Let the &app decide", lambda: self._assign(None))
        self.open_pdf = push_button("Open the &PDF", lambda: self.pdf_wanted.emit(self._file))
        self.files.itemSelectionChanged.connect(self._enable_buttons)
        self.students.currentRowChanged.connect(self._enable_buttons)
        self.search.textChanged.connect(self._show_students)

        about = plain_label(text="Choose a file, and then the student who sent it. Marks go with the file.")
        left = column_of(self.files, row_of(self.open_pdf, self.undo, None))
        lists = row_of(left, column_of(self.search, self.students, self.give), grows=left)
        column_of(about, lists, self.button_box(CLOSE), on=self, grows=lists)
        self.resize(*_SIZE_PX)
        self._show_files()
        self._show_students()

    @property
    def _file(self) -> HandedFile | None:
        number = self.files.currentRow()
        return self._files[number] if 0 <= number < len(self._files) else None

    @property
    def _person(self) -> Person | None:
        number = self.students.currentRow()
        return self._people[number] if 0 <= number < len(self._people) else None

    def _show_files(self) -> None:
        owners = {file: person for person in self._classwork.people for file in person.files}
        self._files = sorted(owners, key=lambda file: (not owners[file].is_unknown, file.name))
        self.files.setRowCount(len(self._files))
        for number, file in enumerate(self._files):
            owner = owners[file]
            self.files.setItem(number, 0, QTableWidgetItem(file.name))
            self.files.setItem(number, 1, QTableWidgetItem(_NOBODY if owner.is_unknown else owner.name))
        self.files.setCurrentCell(0, 0)

    def _show_students(self) -> None:
        wanted = words_of(self.search.text())

        def fits(person: Person) -> bool:
            words = " ".join(words_of(f"{person.name} {person.id}"))
            return bool(person.handle) and not person.is_unknown and all(word in words for word in wanted)

        people = filter(fits, self._classwork.people)
        self._people = sorted(people, key=lambda person: (bool(person.files), words_of(person.name)))
        self.students.clear()
        self.students.addItems([_described(person) for person in self._people])
        if len(self._people) == 1:
            self.students.setCurrentRow(0)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        file = self._file
        self.give.setEnabled(file is not None and self._person is not None)
        self.undo.setEnabled(file is not None and file.name in self._classwork.choices.owners())
        self.open_pdf.setEnabled(file is not None and file.suffix == ".pdf")

    def _assign(self, person: Person | None) -> None:
        if self._file is None:
            return
        self._classwork.assign(self._file, person)
        self._show_files()
        self.search.clear()
        self._show_students()
        self.assigned.emit()
