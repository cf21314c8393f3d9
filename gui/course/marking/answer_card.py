"""One student's answer to one question beside the model solution, or the sum of all their marks."""

from concurrent.futures import Executor

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QWidget

from estlab.engine.course.feedback import StudentsQuestion
from estlab.engine.course.gradebook import Gradebook, Row, spell_mark
from estlab.engine.lessons.lesson import Question
from estlab.gui.controls import Scroller
from estlab.gui.course.marking.widgets import plain_label
from estlab.gui.layouts import column_of
from estlab.gui.prose import Prose
from estlab.gui.theme import Theme

_ASK_OVERALL = "Comment on the whole sheet, or adjust the total by marks (-2) or by a share (-10%)."
_ASK_FOR_TOTAL = "There are no saved answers. Give one total here, or mark the questions one by one."


def _pane(*widgets: QWidget) -> QFrame:
    frame = QFrame()
    frame.setObjectName("pane")
    column_of(*widgets, None, on=frame)
    return frame


class AnswerCard(Scroller):
    def __init__(self, theme: Theme, pool: Executor, book: Gradebook) -> None:
        """`pool` typesets the equations."""
        super().__init__()
        self._book = book
        self._colours = theme.colours
        self.ask = Prose(theme, pool, book.sheet.files)
        self.whose = plain_label("muted")
        self.answer = plain_label()
        self.answer.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.choice = Prose(theme, pool, book.sheet.files)  # A choice is the lesson's own Markdown.
        self._solution_title = plain_label("muted")
        self.solution = Prose(theme, pool, book.sheet.files)
        self.findings = plain_label()

        body = QWidget()
        body.setObjectName("large")
        grid = QGridLayout(body)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.ask, 0, 0, 1, 2)
        grid.addWidget(_pane(self.whose, self.answer, self.choice), 1, 0)
        grid.addWidget(_pane(self._solution_title, self.solution), 1, 1)
        grid.addWidget(self.findings, 2, 0, 1, 2)
        grid.setColumnStretch(0, 3)
        grid.setColumnStretch(1, 2)
        grid.setRowStretch(1, 1)
        self.setWidget(body)

    def show_answer(self, name: str, row: Row, question: Question) -> None:
        """Show the question, the student's answer and their model solution. `name` may be an alias."""
        theirs = StudentsQuestion(self._book, row, question)
        text = theirs.answer_text()
        self.ask.show_markdown(theirs.filled_in(question.ask))
        self.whose.setText(f"{name} predicted" if question.predict else f"{name} answered")
        is_choice = text in question.choices
        self.choice.setVisible(is_choice)
        self.answer.setVisible(not is_choice)
        if is_choice:
            self.choice.show_markdown(theirs.filled_in(text))
        no_answer = "Not answered." if row.has_work else "There is no saved work to show."
        self.answer.setText(text or no_answer)
        self._solution_title.setText("Model solution")
        no_solution = (
            "It depends on the student's own settings or run." if question.answer else "None is given."
        )
        self.solution.show_markdown(theirs.model_solution() or no_solution)

    def show_overall(self, name: str, row: Row) -> None:
        """Show all of the student's marks, and their total."""
        book = self._book
        self.ask.show_markdown(_ASK_OVERALL if row.has_work else _ASK_FOR_TOTAL)
        self.whose.setText(f"The marks of {name}")
        self.choice.hide()
        self.answer.show()
        self.answer.setText(self._marks(row))
        self._solution_title.setText("Total")
        total = book.total(row)
        if total is not None:
            self.solution.show_markdown(f"**{spell_mark(total)}** of {book.out_of:g}")
        elif book.lacks_reason(row):
            self.solution.show_markdown("The adjustment needs a reason.")
        else:
            self.solution.show_markdown("None yet.")

    def _marks(self, row: Row) -> str:
        """List the student's marks, with a line for each step of the sheet."""
        book = self._book
        if not book.is_marked_by_question(row):
            return "No question has a mark of its own."
        lines = []
        for step in book.sheet.steps:
            marks = []
            for question in step.questions:
                mark = spell_mark(book.mark(row, question)) or "–"
                marks.append(f"{book.labels[question.id]}: {mark} of {question.marks:g}")
            if marks:
                lines.append(",   ".join(marks))
        return "\n".join(lines)

    def show_findings(self, findings: list[str], are_problems: bool) -> None:
        self.findings.setStyleSheet(f"color: {self._colours.error if are_problems else self._colours.muted};")
        self.findings.setText("\n".join(findings))
        self.findings.setVisible(bool(findings))
