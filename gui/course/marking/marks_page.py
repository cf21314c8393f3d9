"""Marks one question across the class. The keyboard stays in the mark and the comment."""

from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QEvent, QObject, QStringListModel, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import (
    QCompleter,
    QHeaderView,
    QLabel,
    QLineEdit,
    QSplitter,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from estlab.engine.core.errors import InputError
from estlab.engine.course.gradebook import Gradebook, Row
from estlab.engine.course.report import labels_of, marks_text
from estlab.engine.lessons.lesson import Question
from estlab.gui.controls import Choice, named
from estlab.gui.course.marking.answer_card import AnswerCard, plain_label
from estlab.gui.course.marking.evidence import Evidence, Place
from estlab.gui.course.marking.files_page import push_button
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import Theme

_COLUMNS = ("Student", "ID", "Mark", "Total", "")
_KEYS = "Enter: next to mark   ↑ ↓: student   Page Up, Page Down: question   Tab: comment"
_MOVES = {
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
    Qt.Key.Key_PageUp: (-1, 0),
    Qt.Key.Key_PageDown: (1, 0),
}


class MarksPage(QSplitter):
    typed, report_wanted = Signal(), Signal()

    def __init__(self, theme: Theme, book: Gradebook) -> None:
        super().__init__(childrenCollapsible=False)
        self.book, self._colours, self.place = book, theme.colours, (0, 0)
        self._pool = ThreadPoolExecutor(1, "estlab-typeset")
        self.card, self.evidence = AnswerCard(theme, self._pool, book), Evidence()
        self.table, self.questions = self._class_table(), Choice("Question")
        self.questions.addItems([""] * len(book.questions))
        self.questions.activated.connect(lambda number: self.go(number, self.place[1]))
        self.report = push_button("Open their &PDF")
        self.report.clicked.connect(self.report_wanted)
        self.mark, self.comment = named(QLineEdit(), "Mark"), named(QLineEdit(maxLength=5000), "Comment")
        self.out_of, self.message = QLabel(), plain_label("error")
        self.mark.setFixedWidth(70)
        self.comment.setPlaceholderText(
            "A comment for the student. Those that you gave to others are offered."
        )
        self._comments = QStringListModel(self)
        completer = QCompleter(self._comments, self, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.comment.setCompleter(completer)
        self.mark.textEdited.connect(self._give_mark)
        self.comment.textChanged.connect(self._give_comment)
        for field in (self.mark, self.comment):
            field.installEventFilter(self)
        self._lay_out()
        for place in range(len(book.rows)):
            self._show_row(place)
        self._show_progress()
        self.go(*next(iter(book.unmarked()), (0, 0)))

    def _class_table(self) -> QTableWidget:
        table = named(QTableWidget(len(self.book.rows), len(_COLUMNS)), "The class")
        table.setHorizontalHeaderLabels(_COLUMNS)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.verticalHeader().hide()
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, sample in enumerate(("000000000", "to do", "00.00", "No work"), 1):
            table.setColumnWidth(column, table.fontMetrics().horizontalAdvance(sample) + 14)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.cellClicked.connect(lambda place: self.go(self.place[0], place))
        return table

    def _lay_out(self) -> None:
        top, right = row_of(self.questions, self.report, grows=self.questions), QWidget()
        entry = row_of(QLabel("Mark"), self.mark, self.out_of, self.comment)
        middle = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        middle.addWidget(self.card)
        middle.addWidget(self.evidence)
        middle.setSizes([220, 320])
        keys = plain_label("muted", _KEYS)
        column_of(top, middle, self.message, entry, keys, on=right, grows=middle, margins=(4, 0, 0, 0))
        self.addWidget(self.table)
        self.addWidget(right)
        self.setSizes([400, 840])

    @property
    def question(self) -> Question:
        return self.book.questions[self.place[0]]

    @property
    def row(self) -> Row:
        return self.book.rows[self.place[1]]

    def close_pools(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.evidence.close_pool()

    def go(self, number: int, place: int) -> None:
        """Show question `number` of the student in row `place`."""
        book, before = self.book, self.place[0]
        if 0 <= number < len(book.questions) and 0 <= place < len(book.rows):
            self.place = number, place
        (number, place), row, question = self.place, self.row, self.question
        for each in range(len(book.rows)) if number != before else ():
            self._show_row(each)
        self.questions.setCurrentIndex(number)
        self.table.setCurrentCell(place, 0)
        self.card.show_answer(row, question)
        self.evidence.show_place(self._evidence_at(number, place), self._evidence_at(*self._next()))
        self.report.setVisible(bool(row.verdict and row.verdict.report))
        typed, automatic = book.typed(row, question), book.automatic(row, question)
        self.mark.setText("" if typed.mark is None else f"{typed.mark:g}")
        self.mark.setPlaceholderText("" if automatic is None else f"{automatic:g}")
        self.comment.setText(typed.comment)
        self.out_of.setText(
            f"of {question.marks:g}" + ("" if automatic is None else f" (automatic: {automatic:g})")
        )
        self._comments.setStringList(
            sorted({book.typed(each, question).comment for each in book.rows} - {""})
        )
        changed = "A later version has changed this answer. Press Enter to keep your mark, or type another."
        self._say(changed if book.is_outdated(row, question) else "")
        self.mark.setFocus()
        self.mark.selectAll()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.KeyPress or not isinstance(event, QKeyEvent):
            return False
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            is_news = self.mark.isModified() or self.book.is_outdated(self.row, self.question)
            if not is_news or self._give_mark():
                self.go(*self._next())
        elif key in _MOVES:
            if not self.mark.isModified() or self._give_mark():
                self.go(self.place[0] + _MOVES[key][0], self.place[1] + _MOVES[key][1])
        else:
            return False
        return True

    def _next(self) -> tuple[int, int]:
        """Find the next answer that waits for a mark. With none left, it is the next student's."""
        waiting = [each for each in self.book.unmarked() if each != self.place]
        later = [each for each in waiting if each > self.place]
        return next(iter(later or waiting), (self.place[0], min(self.place[1] + 1, len(self.book.rows) - 1)))

    def _evidence_at(self, number: int, place: int) -> Place | None:
        verdict, question = self.book.rows[place].verdict, self.book.questions[number]
        if verdict and verdict.source and verdict.answers.get(question.id, "") != "":
            return verdict.source, verdict.lesson, question.id
        return None

    def _give_mark(self) -> bool:
        """A mark that is refused leaves none, since what was typed on the way to it was not meant."""
        refusal = ""
        try:
            self.book.give(self.row, self.question, self.mark.text())
        except InputError as error:
            refusal = str(error)
            self.book.give(self.row, self.question, "")
        self._say(refusal)
        self._show_row(self.place[1])
        self._show_progress()
        self.typed.emit()
        return not refusal

    def _give_comment(self, text: str) -> None:
        if text != self.book.typed(self.row, self.question).comment:
            self.book.comment(self.row, self.question, text)
            self.typed.emit()

    def _say(self, message: str) -> None:
        self.message.setText(message)
        self.message.setVisible(bool(message))

    def _show_row(self, place: int) -> None:
        book, row = self.book, self.book.rows[place]
        mark, total = book.mark(row, self.question), book.total(row)
        waiting = "to do" if row.verdict else ""
        numbers = waiting if mark is None else f"{mark:g}", "" if total is None else f"{total:g}"
        for column, text in enumerate((row.name, row.id, *numbers, row.status)):
            self.table.setItem(place, column, item := QTableWidgetItem(text))
            if column == 2 and mark is None:
                item.setForeground(QColor(self._colours.accent))
            elif column == 4:
                item.setForeground(QColor(self._colours.muted if text == "Note" else self._colours.error))

    def _show_progress(self) -> None:
        sheet, waiting = self.book.sheet, [number for number, _ in self.book.unmarked()]
        labels = labels_of(sheet)
        for number, (step, question) in enumerate(sheet.questions()):
            left = f"{waiting.count(number)} to do" if number in waiting else "all marked"
            title = f"{labels[question.id]}. {sheet.steps[step].title}"
            self.questions.setItemText(number, f"{title}  ·  {marks_text(question.marks)}  ·  {left}")
