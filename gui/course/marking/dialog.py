"""The window that takes a class from the download of its hand-ins to grades and feedback."""

import io
import re
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import QDialog, QStackedWidget, QWidget

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.errors import InputError
from estlab.engine.course.class_list import read_class_list
from estlab.engine.course.feedback import feedback_names, feedback_parts
from estlab.engine.course.gradebook import Gradebook, sheets_in
from estlab.engine.course.hand_ins import FEEDBACK, handed_in
from estlab.engine.course.keys import read_keys
from estlab.engine.course.marking import Marker
from estlab.engine.course.typed_marks import Choices, TypedMarks
from estlab.engine.files.disk import write_files
from estlab.gui import dialogs
from estlab.gui.controls import Choice
from estlab.gui.course.marking.answer_card import plain_label
from estlab.gui.course.marking.files_page import HAND_INS, FilesPage, push_button
from estlab.gui.course.marking.marks_page import MarksPage
from estlab.gui.course.pdf import pdf_bytes
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.tasks import Task
from estlab.gui.theme import Theme

_SAVE_AFTER_MS = 250


class MarkingDialog(QDialog):
    def __init__(self, window: QWidget, theme: Theme) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Mark a class")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty(dialogs.FOLDER_PROPERTY, window.property(dialogs.FOLDER_PROPERTY))
        self._theme, self._late, self._books = theme, list[Path](), list[Gradebook]()
        self._typed: TypedMarks | None = None
        self._marker: tuple[object, Marker] | None = None  # with the keys that it was made for
        self._opened_pdfs: tempfile.TemporaryDirectory[str] | None = None
        self._save_soon = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._save_soon.timeout.connect(self._save)

        self.files = FilesPage()
        self.page: MarksPage | None = None
        self.files.source_chosen.connect(self._recall)
        self.files.start_wanted.connect(lambda: self._check(self._late))
        self.sheets, self.counts, self.status = Choice("Sheet"), plain_label(), plain_label("muted")
        self.sheets.activated.connect(self._show_book)
        self.counts.setWordWrap(False)
        self._bar, self._pages = QWidget(), QStackedWidget()
        bar = row_of(self.sheets, self.counts, on=self._bar, grows=self.sheets, margins=FLUSH)
        self.buttons = {}
        for label, act in (
            ("F&iles…", self._show_files),
            ("Add a &late hand-in…", partial(dialogs.ask_to_open, self, "Late hand-in", HAND_INS, self._add)),
            ("&Gradebook…", partial(self._when_marked, self._ask_for_gradebook)),
            ("&Feedback…", partial(self._when_marked, self._ask_about_solutions)),
        ):
            button = self.buttons[label.replace("&", "")] = push_button(label)
            button.clicked.connect(lambda _=False, act=act: act())
            bar.addWidget(button)
        self._pages.addWidget(self.files)
        column_of(self._bar, self._pages, self.status, on=self, grows=self._pages)
        self._show_files()
        self.resize(window.size())

    @property
    def _book(self) -> Gradebook:
        return self._books[self.sheets.currentIndex()]

    def _show_files(self) -> None:
        self._bar.hide()
        self._pages.setCurrentWidget(self.files)
        self.files.buttons["Zip or file…"].setFocus()

    def _recall(self, source: Path) -> None:
        """Offer the files that were used with these hand-ins before."""
        try:
            choices = TypedMarks(source).choices
        except InputError:  # It is reported when marking starts.
            choices = Choices()
        self._late = choices.late
        for key, path in (("key", choices.key), ("class_list", choices.class_list)):
            if path and path.exists():
                self.files.choose(key, path)

    def _add(self, path: Path) -> None:
        self._check(list(dict.fromkeys([*self._late, path])))

    def _check(self, late: list[Path]) -> None:
        (source, key, class_list), run_code = self.files.paths.values(), self.files.run_code.isChecked()
        if source is None or not self._save():
            return

        def work() -> tuple[TypedMarks, list[Gradebook]]:
            typed, keys = TypedMarks(source), read_keys(key) if key else []
            typed.save()  # A folder that cannot take the marks is refused before any are typed.
            wanted = [lesson.text for lesson in keys], run_code
            if self._marker is None or self._marker[0] != wanted:
                self._marker = wanted, Marker(keys, run_code)
            files = [file for path in (source, *filter(Path.exists, late)) for file in handed_in(path)]
            verdicts = self._marker[1].verify(files)
            students = read_class_list(class_list, {v.key for v in verdicts} - {""}) if class_list else []
            if not (sheets := sheets_in(verdicts) or [each for each in keys[:1] if any(each.questions())]):
                first = next((f" {v.file}: {v.problems[0]}" for v in verdicts if v.problems), "")
                raise InputError(f"No file in {source.name} holds a lesson with questions.{first}")
            typed.remember(Choices(key=key, class_list=class_list, late=late))
            return typed, [Gradebook(sheet, verdicts, students, typed) for sheet in sheets]

        def done(found: tuple[TypedMarks, list[Gradebook]]) -> None:
            title = self.sheets.currentText()
            (self._typed, self._books), self._late = found, late
            self.sheets.clear()
            self.sheets.addItems([book.sheet.title for book in self._books])
            self.sheets.setCurrentText(title)
            self._show_book()
            self._save()
            if gone := [path.name for path in late if not path.exists()]:
                self._report(f"These late hand-ins are no longer where they were: {', '.join(gone)}", True)

        Task(self, f"Checking {source.name}", work, done)

    def _show_book(self) -> None:
        self._drop_page()
        self.page = page = MarksPage(self._theme, self._book)
        page.typed.connect(self._note_typing)
        page.report_wanted.connect(self._open_report)
        self._pages.setCurrentIndex(self._pages.addWidget(page))
        self._bar.show()
        self._show_counts()
        page.mark.setFocus()

    def _drop_page(self) -> None:
        if self.page:
            self.page.close_pools()
            self._pages.removeWidget(self.page)
            self.page.deleteLater()
            self.page = None

    def _show_counts(self) -> None:
        rows, waiting = self._book.rows, len(self._book.unmarked())
        missing = sum(row.verdict is None for row in rows)
        counts = [f"{len(rows) - missing} handed in", f"{missing} missing" if missing else ""]
        counts.append(f"{waiting} to mark" if waiting else "all marked")
        self.counts.setText("  ·  ".join(filter(None, counts)))

    def _note_typing(self) -> None:
        self._show_counts()
        if not self._save_soon.isActive():
            self._save_soon.start()

    def _save(self) -> bool:
        """Marks that cannot be written stay in memory, and go with the next save."""
        if self._typed is None:
            return True
        try:
            if self._typed.has_unsaved:
                self._typed.save()
        except InputError as error:
            self._report(f"Your last marks are not saved. {error}", True)
            return False
        self._report(f"Marks are saved as you type, in {self._typed.path}")
        return True

    def _report(self, message: str, is_error: bool = False) -> None:
        self.status.setText(message)
        self.status.setStyleSheet(
            f"color: {self._theme.colours.error}; font-weight: bold;" if is_error else ""
        )

    def _when_marked(self, then: Callable[[], object]) -> None:
        if self.page and (waiting := self._book.unmarked()):
            count = len({place for _, place in waiting})
            question = f"Students with an answer that has no mark yet: {count}. They will have no total."
            dialogs.ask(
                self, question, {"Go to the first": partial(self.page.go, *waiting[0]), "Go on": then}
            )
        else:
            then()

    def _export(self, ending: str, kind: str, content: Callable[[], bytes]) -> None:
        def finish(path: Path, data: bytes) -> None:
            write_files({path: data})
            self._report(f"Saved {path}")

        def write(path: Path) -> None:
            inputs = (*self.files.paths.values(), *self._late)
            if any(each and each.resolve() == path.resolve() for each in inputs):
                dialogs.refuse(
                    self, f"This would replace {path}, which you are marking from. Choose another name."
                )
            else:
                Task(self, f"Writing {path.name}", content, partial(finish, path))

        stem = re.sub(r"\W+", "-", self._book.sheet.title.partition(":")[0]).strip("-").lower()
        name = f"{stem}-{ending}.{kind}"
        dialogs.ask_to_save(self, f"Save the {ending}", {kind: kind.upper()}, name, write)

    def _ask_for_gradebook(self) -> None:
        self._export("gradebook", "csv", self._book.csv_bytes)

    def _ask_about_solutions(self) -> None:
        answers = {
            label: partial(self._export, FEEDBACK, "zip", partial(_feedback_zip, self._book, with_solutions))
            for label, with_solutions in (("Leave them out", False), ("Put them in", True))
        }
        question = "Each student gets a PDF with their answers, marks and comments. And the model solutions?"
        dialogs.ask(self, question, answers)

    def _open_report(self) -> None:
        if not (self.page and self.page.row.verdict and (report := self.page.row.verdict.report)):
            return
        self._opened_pdfs = self._opened_pdfs or tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        path = Path(tempfile.mkdtemp(dir=self._opened_pdfs.name), "report.pdf")
        try:
            if b"%PDF" not in (content := report.read())[:1024]:
                raise InputError(f"{report.name} is not a PDF, though it is named like one.")
            write_files({path: content})
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
                raise InputError(f"This computer has no program that shows PDFs. The file is {path}.")
        except InputError as error:
            dialogs.refuse(self, str(error))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Once the class is checked, a stray Esc must not close the window."""
        if not (event.key() == Qt.Key.Key_Escape and self.page):
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        if self._save():
            self._finish(result)
        else:
            answers = {"Close anyway": partial(self._finish, result)}
            dialogs.ask(self, self.status.text(), answers, no="Keep it open", cautious=True)

    def _finish(self, result: int) -> None:
        for task in Task.running(self):
            task.abandon()
        self._drop_page()
        if self._opened_pdfs:
            self._opened_pdfs.cleanup()
        super().done(result)


def _feedback_zip(book: Gradebook, with_solutions: bool) -> bytes:
    """Qt allows a document to be laid out and painted on any thread, since no widget is involved."""
    buffer, named = io.BytesIO(), list(feedback_names(book))
    with zipfile.ZipFile(buffer, "w") as archive:
        for done, (name, row) in enumerate(named):
            report_progress(done, len(named))
            archive.writestr(
                name, pdf_bytes(list(feedback_parts(book, row, with_solutions)), book.sheet.files)
            )
    return buffer.getvalue()
