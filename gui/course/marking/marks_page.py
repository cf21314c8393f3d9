"""Marks one question across the class. The keyboard stays in the fields under the answer."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCompleter, QLabel, QLineEdit, QSplitter, QWidget

from estlab.engine.core.errors import InputError
from estlab.engine.course.aliases import Aliases
from estlab.engine.course.gradebook import Gradebook, Row, spell_mark
from estlab.engine.course.report import marks_text
from estlab.engine.course.store import Kind
from estlab.engine.lessons.lesson import Question
from estlab.gui.controls import Choice, named
from estlab.gui.course.marking.answer_card import AnswerCard
from estlab.gui.course.marking.class_table import ClassTable
from estlab.gui.course.marking.evidence import AnswerLocation, EvidencePane
from estlab.gui.course.marking.widgets import plain_label, push_button
from estlab.gui.layouts import FLUSH, column_of, row_of
from estlab.gui.theme import Theme

_KEYS = "Enter: next to mark   ↑ ↓: student   Page Up, Page Down: question   Tab: comment"
_LONGEST_TEXT = 5000
_NUMBER_WIDTH_PX = 70
# The splitters start with these shares of their room.
_ANSWER_AND_FIGURE = [220, 320]
_CLASS_AND_ANSWER = [450, 800]


class Cursor(NamedTuple):
    """A place in the marking. Places are marked in their sorted order."""

    question: int  # The last one is the page for the whole sheet.
    student: int


_MOVES = {
    Qt.Key.Key_Up: Cursor(0, -1),
    Qt.Key.Key_Down: Cursor(0, 1),
    Qt.Key.Key_PageUp: Cursor(-1, 0),
    Qt.Key.Key_PageDown: Cursor(1, 0),
}


class MarksPage(QSplitter):
    """After the questions comes the page "Overall". As in the gradebook, its question is None."""

    typed = Signal()
    report_wanted = Signal()

    def __init__(self, theme: Theme, book: Gradebook, hides_names: bool) -> None:
        super().__init__(childrenCollapsible=False)
        self.book = book
        self._aliases = Aliases(book) if hides_names else None
        self.rows = self._aliases.rows if self._aliases else book.rows
        self._pages: list[Question | None] = [*book.questions, None]
        self._page_numbers = {question: number for number, question in enumerate(self._pages)}
        self._waiting: set[Cursor] = set()
        self.place = Cursor(0, 0)
        self._pool = ThreadPoolExecutor(1, "estlab-typeset")

        self._class = ClassTable(theme, book, self.rows, hides_names)
        self.table = self._class.widget
        self.table.cellClicked.connect(lambda student: self.go(self.place.question, student))
        self.questions = Choice("Question")
        self.questions.addItems([""] * len(self._pages))
        self.questions.activated.connect(lambda question: self.go(question, self.place.student))
        self.report = push_button("Open their &PDF", self.report_wanted.emit)
        self.card = AnswerCard(theme, self._pool, book)
        self.evidence = EvidencePane()
        self.message = plain_label("error")
        self._make_fields()
        self._lay_out()

        self._count_waiting(range(len(self.rows)))
        self.place = min(self._waiting, default=self.place)
        self._show_class()
        self.go(*self.place)

    def _make_fields(self) -> None:
        self.mark = self._field("Mark", "", _NUMBER_WIDTH_PX)
        self.mark.textEdited.connect(self._give_mark)
        self._mark_title = QLabel()
        self.out_of = QLabel()

        self.comment = self._field(
            "Comment", "A comment for the student. Those that you gave to others are offered."
        )
        self.comment.textChanged.connect(self._give_comment)  # The completer changes it without an edit.
        self._comments = self._offer_texts(self.comment)

        self.adjustment = self._field("Adjustment", "", _NUMBER_WIDTH_PX)
        self.adjustment.textEdited.connect(self._give_adjustment)
        self.reason = self._field("Reason", "The reason for the adjustment. The student reads it.")
        self.reason.textChanged.connect(partial(self._write, Kind.REASON))
        self._reasons = self._offer_texts(self.reason)

        self.settings_id = self._field("ID in their PDF", "", 2 * _NUMBER_WIDTH_PX)
        self.settings_id.textEdited.connect(partial(self._write, Kind.SETTINGS_ID))

    def _field(self, name: str, hint: str, width: int = 0) -> QLineEdit:
        field = named(QLineEdit(maxLength=_LONGEST_TEXT, placeholderText=hint), name)
        if width:
            field.setFixedWidth(width)
        field.installEventFilter(self)
        return field

    def _offer_texts(self, field: QLineEdit) -> QStringListModel:
        """Give the list of texts that the field offers while one types."""
        texts = QStringListModel(self)
        completer = QCompleter(texts, self, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        field.setCompleter(completer)
        return texts

    def _lay_out(self) -> None:
        middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        middle.addWidget(self.card)
        middle.addWidget(self.evidence)
        middle.setSizes(_ANSWER_AND_FIGURE)

        self._id_line = QWidget()
        why = plain_label("muted", "It chose their settings, so the model solution depends on it.")
        row_of(QLabel("ID in their PDF"), self.settings_id, why, on=self._id_line, grows=why, margins=FLUSH)
        self._adjustment_line = QWidget()
        row_of(QLabel("Adjust by"), self.adjustment, self.reason, on=self._adjustment_line, margins=FLUSH)

        right = QWidget()
        column_of(
            row_of(self.questions, self.report, grows=self.questions),
            middle,
            self.message,
            self._id_line,
            row_of(self._mark_title, self.mark, self.out_of, self.comment),
            self._adjustment_line,
            plain_label("muted", _KEYS),
            on=right,
            grows=middle,
            margins=(4, 0, 0, 0),
        )
        self.addWidget(self.table)
        self.addWidget(right)
        self.setSizes(_CLASS_AND_ANSWER)

    def close_pools(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.evidence.close_pool()

    # Moving

    @property
    def question(self) -> Question | None:
        return self._pages[self.place.question]

    @property
    def row(self) -> Row:
        return self.rows[self.place.student]

    def go(self, question: int, student: int) -> None:
        """Show this student's answer to this question. A place that does not exist shows the same again."""
        before = self.place
        if 0 <= question < len(self._pages) and 0 <= student < len(self.rows):
            self.place = Cursor(question, student)
        if self.place.question != before.question:
            self._show_class()
        self.questions.setCurrentIndex(self.place.question)
        self.table.setCurrentCell(self.place.student, 0)
        self.report.setVisible(bool(self.row.verdict and self.row.verdict.report))
        self.evidence.setVisible(self.question is not None)
        self.evidence.show_answer(self._saved_answer(self.place), ahead=self._saved_answer(self._next()))
        self._show_card()
        self.card.verticalScrollBar().setValue(0)
        self._show_fields()
        self._say("Press Enter to keep your mark, or type another." if self._is_in_doubt() else "")
        self.focus_first_field()

    def take_place_of(self, other: "MarksPage") -> None:
        """Go where an earlier page of the same sheet was. If its student is gone, keep only the question."""
        if other.book.sheet is self.book.sheet:
            names = [(row.name, row.id) for row in self.rows]
            wanted = other.row.name, other.row.id
            self.go(other.place.question, names.index(wanted) if wanted in names else 0)

    def go_to_first_waiting(self) -> None:
        self.go(*min(self._waiting, default=self.place))

    def focus_first_field(self) -> None:
        if self.question is None and self.book.lacks_reason(self.row):
            field = self.reason
        else:
            field = self.mark if self.mark.isEnabled() else self.comment
        field.setFocus()
        field.selectAll()

    def _next(self) -> Cursor:
        """Find the next place that waits for the marker. With none left, it is the next student's."""
        others = self._waiting - {self.place}
        later = [place for place in others if place > self.place]
        next_student = self.place._replace(student=min(self.place.student + 1, len(self.rows) - 1))
        return min(later or others, default=next_student)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Take the keys that move, from all the fields."""
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._go_on(watched)
        elif key in _MOVES:
            if self._numbers_are_sound():
                move = _MOVES[key]
                self.go(self.place.question + move.question, self.place.student + move.student)
        else:
            return False
        return True

    def _go_on(self, field: QObject) -> None:
        """Do what Enter does."""
        if field is self.settings_id:
            self.focus_first_field()
            return
        if self._is_in_doubt():
            self._give_mark()
        if not self._numbers_are_sound():
            return
        if self.question is None and self.book.lacks_reason(self.row):
            self._say("Give a reason for the adjustment.")
            self.reason.setFocus()
        else:
            self.go(*self._next())

    def _is_in_doubt(self) -> bool:
        """Tell whether the typed mark is for an earlier version, or differs from another marker's."""
        return self.mark.isEnabled() and bool(self.book.doubts(self.row, self.question))

    def _numbers_are_sound(self) -> bool:
        """Tell whether the mark and the adjustment can be read. If not, the message says why."""
        if self.mark.isModified() and not self._give_mark():
            return False
        refusal = self._give_adjustment() if self.adjustment.isModified() else ""
        if refusal:
            self._say(refusal)
        return not refusal

    # Typing

    def _give_mark(self) -> bool:
        """Keep the typed mark, and tell whether it was accepted.

        A refused one leaves no mark at all. Otherwise a mistyped 25 would leave the 2 that came before it.
        """
        refusal = ""
        try:
            self.book.give(self.row, self.question, self.mark.text())
        except InputError as error:
            refusal = str(error)
            self.book.give(self.row, self.question, "")
        self._say(refusal)
        self._after_typing()
        return not refusal

    def _give_adjustment(self) -> str:
        """Keep the adjustment, or else none and return why. It is not said yet, since "-" may become "-2"."""
        refusal = ""
        try:
            self.book.write(self.row, Kind.ADJUSTMENT, self.adjustment.text())
        except InputError as error:
            refusal = str(error)
            self.book.write(self.row, Kind.ADJUSTMENT, "")
        self._say("")
        self._after_typing()
        return refusal

    def _give_comment(self, text: str) -> None:
        if text != self.book.text(self.row, Kind.COMMENT, self.question):
            self.book.write(self.row, Kind.COMMENT, text, self.question)
            self.typed.emit()

    def _write(self, kind: Kind, text: str) -> None:
        """Keep a text about the student's whole sheet."""
        if text != self.book.text(self.row, kind):
            self.book.write(self.row, kind, text)
            self._say("")
            self._after_typing()

    def _after_typing(self) -> None:
        self._count_waiting([self.place.student])
        self._show_student(self.place.student)
        self._show_card()
        self.typed.emit()

    # Showing

    def show_others_marks(self) -> None:
        """Show what another marker has saved. Each key that was typed here is in the gradebook already."""
        self._count_waiting(range(len(self.rows)))
        self._show_class()
        self._show_card()
        fields = (self.mark, self.comment, self.adjustment, self.reason, self.settings_id)
        if not any(field.isModified() for field in fields):
            self._show_fields()
            self.mark.selectAll()

    @property
    def waiting_count(self) -> int:
        return len(self._waiting)

    def _count_waiting(self, students: Collection[int]) -> None:
        """Find what is still to do for these students, and show how much is left of each question."""
        book = self.book
        self._waiting = {place for place in self._waiting if place.student not in students}
        for student in students:
            for question in book.to_do(self.rows[student]):
                self._waiting.add(Cursor(self._page_numbers[question], student))
        counts = Counter(place.question for place in self._waiting)
        titles = [
            f"{book.labels[question.id]}. {book.sheet.steps[step].title}  ·  {marks_text(question.marks)}"
            for step, question in book.sheet.questions()
        ]
        for number, title in enumerate([*titles, "Overall: the total, an adjustment and a comment"]):
            left = f"{counts[number]} to do" if counts[number] else "nothing to do"
            self.questions.setItemText(number, f"{title}  ·  {left}")

    def _name_of(self, row: Row) -> str:
        return self._aliases.names[row] if self._aliases else row.name

    def _show_class(self) -> None:
        for student in range(len(self.rows)):
            self._show_student(student)

    def _show_student(self, student: int) -> None:
        row = self.rows[student]
        mark = self.book.mark(row, self.question) if self.question else self.book.earned(row)
        is_waiting = Cursor(self.place.question, student) in self._waiting
        self._class.show_row(student, row, self._name_of(row), mark, is_waiting)

    def _show_card(self) -> None:
        row = self.row
        if self.question:
            self.card.show_answer(self._name_of(row), row, self.question)
        else:
            self.card.show_overall(self._name_of(row), row)
        findings = self.book.findings(row, self.question)
        if self._aliases:
            findings = list(map(self._aliases.disguised, findings))
        self.card.show_findings(findings, are_problems=row.verdict is None or bool(row.verdict.problems))

    def _show_fields(self) -> None:
        """Fill the fields with what has been typed for this student and question."""
        book = self.book
        row = self.row
        question = self.question
        self._show_mark()
        self.comment.setText(book.text(row, Kind.COMMENT, question))
        self._comments.setStringList(self._texts_given(Kind.COMMENT, question))

        self._adjustment_line.setVisible(question is None)
        self.adjustment.setText(book.text(row, Kind.ADJUSTMENT))
        self.reason.setText(book.text(row, Kind.REASON))
        self._reasons.setStringList(self._texts_given(Kind.REASON, None))

        is_unsigned = row.verdict is None or row.verdict.student is None
        needs_id = is_unsigned and book.sheet.varies  # The ID chose the student's own settings.
        self._id_line.setVisible(needs_id and bool(row.verdict or question))
        self.settings_id.setText(book.text(row, Kind.SETTINGS_ID))

    def _show_mark(self) -> None:
        """Show the typed mark. What counts without one stands in grey."""
        book = self.book
        question = self.question
        is_open = question is not None or not self.row.has_work  # The total of saved work is a sum.
        automatic = book.automatic(self.row, question)
        self._mark_title.setText("Mark" if question else "Earned")
        self.mark.setEnabled(is_open)
        self.mark.setText(spell_mark(book.typed_mark(self.row, question)) if is_open else "")
        self.mark.setPlaceholderText(spell_mark(automatic if question else book.earned(self.row)))
        remark = "" if automatic is None else f" (automatic: {automatic:g})"
        self.out_of.setText(f"of {book.highest(question):g}{remark}")

    def _texts_given(self, kind: Kind, question: Question | None) -> list[str]:
        return sorted({self.book.text(row, kind, question) for row in self.rows} - {""})

    def _saved_answer(self, place: Cursor) -> AnswerLocation | None:
        """Give where to find the answer at this place, or None if there is none."""
        row = self.rows[place.student]
        question = self._pages[place.question]
        if row.verdict is None or question is None or row.answer(question) == "":
            return None
        return AnswerLocation(row.verdict.source, row.verdict.lesson, question.id)

    def _say(self, message: str) -> None:
        self.message.setText(message)
        self.message.setVisible(bool(message))
