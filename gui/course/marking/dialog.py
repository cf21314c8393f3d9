"""The window that takes a class from the download of its hand-ins to grades and feedback."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices, QKeyEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QStackedWidget, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.course.choices import Choices
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.gradebook import Gradebook
from estlab.engine.course.hand_ins import FEEDBACK, HandedFile
from estlab.engine.course.keys import read_keys
from estlab.engine.course.marking import Marker
from estlab.engine.course.marks_file import take_in_spreadsheets
from estlab.engine.course.store import Kind, Store
from estlab.engine.files.disk import make_folder, write_files
from estlab.gui import dialogs
from estlab.gui.controls import Choice
from estlab.gui.course.marking.feedback_zip import feedback_zip
from estlab.gui.course.marking.files_page import HAND_INS, FilesPage
from estlab.gui.course.marking.marks_page import MarksPage
from estlab.gui.course.marking.matching import MatchingDialog
from estlab.gui.course.marking.preview import PreviewDialog
from estlab.gui.course.marking.widgets import plain_label, push_button
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.tasks import Task
from estlab.gui.theme import Theme

_SAVE_AFTER_MS = 250
_LOOK_FOR_OTHERS_MS = 3000  # So often, the window reads what other markers have saved.
_PDF_HEADER_BYTES = 1024  # PDF viewers look for the header in so many first bytes.


class _Checked(NamedTuple):
    classwork: Classwork
    warnings: list[str]


def _first_problem(classwork: Classwork) -> str:
    """Give the first file's name that has a problem, and that problem, after a space. It may be empty."""
    for person in classwork.people:
        for verdict in person.verdicts:
            if verdict.problems:
                return f" {verdict.file}: {verdict.problems[0]}"
    return ""


class MarkingDialog(QDialog):
    def __init__(self, window: QWidget, theme: Theme) -> None:
        super().__init__(window, Qt.WindowType.Window)
        self.setWindowTitle("Mark a class")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty(dialogs.FOLDER_PROPERTY, window.property(dialogs.FOLDER_PROPERTY))
        self._theme = theme
        self.classwork: Classwork | None = None
        self.page: MarksPage | None = None
        self._marker: Marker | None = None  # It is kept, since it remembers the files that it has checked.
        self._opened_pdfs: tempfile.TemporaryDirectory[str] | None = None

        self._save_soon = QTimer(self, singleShot=True, interval=_SAVE_AFTER_MS)
        self._save_soon.timeout.connect(self._save)
        self._look_for_others = QTimer(self, interval=_LOOK_FOR_OTHERS_MS)
        self._look_for_others.timeout.connect(self._keep_in_step)

        self.files = FilesPage()
        self.files.source.changed.connect(self._recall_files)
        self.files.start_wanted.connect(self._check)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.files)
        self._bar = self._make_bar()
        self.status = plain_label("muted")
        self.hide_names = QCheckBox("&Hide names")
        self.hide_names.toggled.connect(self._show_book)
        footer = row_of(self.status, self.hide_names, grows=self.status)
        column_of(self._bar, self._pages, footer, on=self, grows=self._pages)
        self._show_files()
        self.resize(window.size())
        dialogs.shrink_to_screen(self)

    def _make_bar(self) -> QWidget:
        self.sheets = Choice("Sheet")
        self.sheets.activated.connect(self._show_book)
        self.counts = plain_label()
        self.counts.setWordWrap(False)
        self.counts.setMinimumWidth(0)
        actions: dict[str, Callable[[], object]] = {
            "F&iles…": self._show_files,
            "&Match files…": self._ask_for_owners,
            "Add a &late hand-in…": self._ask_for_late_work,
            "&Gradebook…": partial(self._when_marked, self._preview_gradebook),
            "&Feedback…": partial(self._when_marked, self._ask_about_solutions),
        }
        self.buttons = {label.replace("&", ""): push_button(label, act) for label, act in actions.items()}
        bar = QWidget()
        row_of(self.sheets, self.counts, *self.buttons.values(), on=bar, grows=self.sheets, margins=FLUSH)
        return bar

    # Choosing and checking the files

    def _show_files(self) -> None:
        self._bar.hide()
        self._pages.setCurrentWidget(self.files)
        self.files.buttons["Zip or file…"].setFocus()

    def _recall_files(self) -> None:
        """Offer the key and the class list that were used with these hand-ins before."""
        source = self.files.source.path
        if source is None:
            return
        with suppress(InputError):  # A damaged store is reported when marking starts.
            choices = Choices(Store(source), source)
            for kind, choice in ((Kind.KEY, self.files.key), (Kind.CLASS_LIST, self.files.class_list)):
                path = choices.file(kind)
                if path and path.exists():
                    choice.choose(path)

    def _ask_for_late_work(self) -> None:
        dialogs.ask_to_open(self, "Late hand-in", HAND_INS, lambda path: self._check([path]))

    def _check(self, late: Sequence[Path] = ()) -> None:
        """Check the chosen files, with these further late ones, and then show the class."""
        source = self.files.source.path
        if source is None or not self._save():
            return
        key = self.files.key.path
        class_list = self.files.class_list.path
        run_code = self.files.run_code.isChecked()
        work = partial(self._checked, source, late, key, class_list, run_code)
        Task(self, f"Checking {source.name}", work, self._show_class)

    def _checked(
        self, source: Path, late: Sequence[Path], key: Path | None, class_list: Path | None, run_code: bool
    ) -> _Checked:
        """Do the slow work, on another thread. The choices are remembered only if they prove to be of use."""
        keys = read_keys(key) if key else []
        if self._marker is None or not self._marker.works_like(keys, run_code):
            self._marker = Marker(keys, run_code)
        classwork = Classwork(source, late)
        make_folder(classwork.store.folder)  # A place that cannot take marks is refused before any are typed.
        classwork.check(self._marker, class_list)
        if not classwork.books:
            cause = _first_problem(classwork)
            raise InputError(f"No file in {source.name} holds a lesson with questions.{cause}")
        warnings = [*classwork.warnings(), *take_in_spreadsheets(classwork)]
        classwork.choices.choose_file(Kind.KEY, key)
        classwork.choices.choose_file(Kind.CLASS_LIST, class_list)
        for path in late:
            classwork.choices.add_file(Kind.LATE_FILE, path)
        return _Checked(classwork, warnings)

    def _show_class(self, checked: _Checked) -> None:
        classwork, warnings = checked
        self.classwork = classwork
        title = self.sheets.currentText()
        self.sheets.clear()
        self.sheets.addItems([book.sheet.title for book in classwork.books])
        self.sheets.setCurrentText(title)
        self._pages.setCurrentWidget(self._replace_page())
        self._bar.show()
        self._focus_page()
        self._look_for_others.start()
        self._save()
        if warnings:
            dialogs.refuse(self, "\n".join(warnings))

    # The page of marks

    @property
    def _book(self) -> Gradebook:
        assert self.classwork is not None
        return self.classwork.books[self.sheets.currentIndex()]

    def _show_book(self) -> None:
        """Make the page anew, after the sheet, the hiding of names or a file's owner has changed."""
        if self.classwork is None:
            return
        is_in_sight = self._pages.currentWidget() is self.page
        page = self._replace_page()
        if is_in_sight:
            self._pages.setCurrentWidget(page)
            self._focus_page()

    def _replace_page(self) -> MarksPage:
        """Put a new page of marks in place of the old one, and give it."""
        page = MarksPage(self._theme, self._book, self.hide_names.isChecked())
        # After new matches the page starts with what waits, if anything does.
        if self.page and (page.book is self.page.book or not page.waiting_count):
            page.take_place_of(self.page)
        self._drop_page()
        self.page = page
        self.page.typed.connect(self._note_typing)
        self.page.report_wanted.connect(self._open_students_report)
        self._pages.addWidget(self.page)
        self._show_counts()
        return self.page

    def _focus_page(self) -> None:
        if self.page:
            self.page.focus_first_field()

    def _drop_page(self) -> None:
        if self.page:
            self.page.close_pools()
            self._pages.removeWidget(self.page)
            self.page.deleteLater()
            self.page = None

    def _show_counts(self) -> None:
        rows = self._book.rows
        missing = sum(row.verdict is None for row in rows)
        unmatched = sum(row.person.is_unknown for row in rows)
        waiting = self.page.waiting_count if self.page else 0
        counts = [f"{len(rows) - missing} handed in"]
        if missing:
            counts.append(f"{missing} missing")
        if unmatched:
            counts.append(f"{unmatched} to match")
        counts.append(f"{waiting} to mark" if waiting else "all marked")
        self.counts.setText("  ·  ".join(counts))

    def _ask_for_owners(self) -> None:
        if self.classwork:
            dialog = MatchingDialog(self, self.classwork)
            dialog.assigned.connect(self._follow_matches)
            dialog.pdf_wanted.connect(self._open_pdf)
            dialog.open()

    def _follow_matches(self) -> None:
        self._show_book()
        self._save()

    # The store

    def _note_typing(self) -> None:
        self._show_counts()
        if not self._save_soon.isActive():
            self._save_soon.start()

    def _save(self) -> bool:
        """Save what was typed, and tell whether that worked. If not, it goes with the next save."""
        if self.classwork is None:
            return True
        try:
            self.classwork.store.save()
        except InputError as error:
            self._report(f"Your last marks are not saved. {error}", is_error=True)
            return False
        self._report(f"Marks are saved as you type, in {self.classwork.store.folder}")
        return True

    def _keep_in_step(self) -> None:
        """Try again to save what could not be saved, and read the other markers' marks."""
        if self.classwork and self.classwork.store.has_unsaved:
            self._save()
        self._read_others_marks()

    def _read_others_marks(self) -> bool:
        """Show what other markers have saved, and tell whether all of it could be read."""
        if self.classwork is None or self.page is None or Task.running(self):
            return True
        try:
            has_news = self.classwork.store.refresh()
        except InputError as error:
            self._report(f"Another marker's marks cannot be read. {error}", is_error=True)
            return False
        if has_news:
            self._save()  # It also clears a message about a file that was only half there.
            self.page.show_others_marks()
            self._show_counts()
        return True

    def _report(self, message: str, is_error: bool = False) -> None:
        self.status.setText(message)
        self.status.setStyleSheet(
            f"color: {self._theme.colours.error}; font-weight: bold;" if is_error else ""
        )

    # The gradebook and the feedback

    def _when_marked(self, then: Callable[[], object]) -> None:
        """Go on with all markers' latest marks, but ask first if some are missing."""
        if not self._read_others_marks():
            dialogs.refuse(self, self.status.text())
            return
        unfinished = self._book.unfinished()
        if self.page and unfinished:
            question = (
                f"Students with an answer that has no mark yet: {len(unfinished)}. They will have no total."
            )
            dialogs.ask(self, question, {"Go to the first": self.page.go_to_first_waiting, "Go on": then})
        else:
            then()

    def _preview_gradebook(self) -> None:
        if self.classwork:
            preview = PreviewDialog(self, self._theme, self.classwork, self.sheets.currentIndex())
            preview.columns_changed.connect(self._follow_matches)
            preview.accepted.connect(partial(self._save_gradebook, self.classwork, preview))
            preview.open()

    def _save_gradebook(self, classwork: Classwork, preview: PreviewDialog) -> None:
        """Remember the column that the totals went into, and ask where to save the gradebook."""
        if filled := preview.filled_list:
            classwork.choices.choose_grade_heading(
                filled.class_list.headings, filled.book.sheet.title, filled.heading
            )
            self._save()
        content = preview.content()
        self._export("gradebook", preview.suffix, lambda: content)

    def _ask_about_solutions(self) -> None:
        def export(with_solutions: bool) -> None:
            self._export(FEEDBACK, ".zip", partial(feedback_zip, self._book, with_solutions))

        question = "Each student gets a PDF with their answers, marks and comments. And the model solutions?"
        dialogs.ask(
            self, question, {"Leave them out": partial(export, False), "Put them in": partial(export, True)}
        )

    def _export(self, what: str, suffix: str, content: Callable[[], bytes]) -> None:
        """Ask where to save `what`, and write there the content, which is made on another thread."""

        def finish(path: Path, data: bytes) -> None:
            write_files({path: data})
            self._report(f"Saved {path}")

        def write(path: Path) -> None:
            if path.resolve() in self._inputs():
                dialogs.refuse(
                    self, f"This would replace {path}, which you are marking from. Choose another name."
                )
            else:
                Task(self, f"Writing {path.name}", content, partial(finish, path))

        stem = re.sub(r"\W+", "-", self._book.short_title).strip("-").lower()
        kind = suffix.removeprefix(".").lower()
        dialogs.ask_to_save(self, f"Save the {what}", {kind: kind.upper()}, f"{stem}-{what}.{kind}", write)

    def _inputs(self) -> list[Path]:
        """List the files that are being marked from, which no export may replace."""
        chosen = (self.files.source.path, self.files.key.path, self.files.class_list.path)
        late = self.classwork.late_paths if self.classwork else []
        return [path.resolve() for path in (*chosen, *late) if path]

    # Students' PDFs

    def _open_students_report(self) -> None:
        verdict = self.page.row.verdict if self.page else None
        if verdict and verdict.report:
            self._open_pdf(verdict.report)

    def _open_pdf(self, file: HandedFile) -> None:
        """Show a copy in the computer's PDF viewer. The copies are deleted when this window closes."""
        self._opened_pdfs = self._opened_pdfs or tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        path = Path(tempfile.mkdtemp(dir=self._opened_pdfs.name), "report.pdf")
        try:
            content = file.read()
            if b"%PDF" not in content[:_PDF_HEADER_BYTES]:
                raise InputError("This file is not a PDF, though it is named like one.")
            write_files({path: content})
            if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
                raise InputError(f"This computer has no program that shows PDFs. The file is {path}.")
        except InputError as error:
            dialogs.refuse(self, str(error))

    # Closing

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Once the class is checked, a stray Esc must not close the window."""
        if not (event.key() == Qt.Key.Key_Escape and self.page):
            super().keyPressEvent(event)

    def done(self, result: int) -> None:
        """Close the window. If the last marks cannot be saved, ask first."""
        if self._save():
            self._finish(result)
        else:
            answers = {"Close anyway": partial(self._finish, result)}
            dialogs.ask(self, self.status.text(), answers, no="Keep it open", cautious=True)

    def _finish(self, result: int) -> None:
        self._look_for_others.stop()
        for task in Task.running(self):
            task.abandon()
        self._drop_page()
        if self._opened_pdfs:
            self._opened_pdfs.cleanup()
        super().done(result)
