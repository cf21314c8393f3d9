"""One student's answer to one question, beside the model solution."""

from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QWidget

from estlab.engine.course.feedback import answer_text, experiment_behind, model_solution
from estlab.engine.course.gradebook import Gradebook, Row
from estlab.engine.lessons.lesson import Question, filled_in
from estlab.gui.controls import Scroller
from estlab.gui.layouts import column_of
from estlab.gui.prose import Prose
from estlab.gui.theme import Theme


def plain_label(name: str = "", text: str = "") -> QLabel:
    """A student's text is shown as it was typed, and never as HTML."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setObjectName(name)
    return label


class AnswerCard(Scroller):
    def __init__(self, theme: Theme, pool: ThreadPoolExecutor, book: Gradebook) -> None:
        super().__init__()
        self._book = book
        self.ask, self.solution, self.choice = (Prose(theme, pool, book.sheet.files) for _ in range(3))
        self.answer, self.whose = plain_label(), plain_label("muted")
        self.answer.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.answer.setMinimumWidth(1)  # One long word must not widen the card.
        self.findings = plain_label()
        self.findings.setMinimumWidth(1)
        self._colours = theme.colours

        body = QWidget()
        body.setObjectName("large")
        grid = QGridLayout(body)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.ask, 0, 0, 1, 2)
        sides = (
            (self.whose, self.answer, self.choice),
            (plain_label("muted", "Model solution"), self.solution),
        )
        for place, widgets in enumerate(sides):
            frame = QFrame()
            frame.setObjectName("pane")
            column_of(*widgets, None, on=frame)
            grid.addWidget(frame, 1, place)
            grid.setColumnStretch(place, 3 - place)
        grid.addWidget(self.findings, 2, 0, 1, 2)
        grid.setRowStretch(1, 1)
        self.setWidget(body)

    def show_answer(self, row: Row, question: Question) -> None:
        experiment, text = experiment_behind(self._book.sheet, question, row), answer_text(row, question)
        has_work = row.verdict is not None and bool(row.verdict.lesson)
        self.ask.show_markdown(filled_in(question.ask, experiment))
        self.whose.setText(f"{row.name} predicted" if question.predict else f"{row.name} answered")
        self.choice.setVisible(text in question.choices)
        self.answer.setVisible(text not in question.choices)
        if text in question.choices:
            self.choice.show_markdown(filled_in(text, experiment))
        self.answer.setText(text or ("Not answered." if has_work else "There is no saved work to show."))
        self.solution.show_markdown(model_solution(self._book, row, question) or "None is given.")
        is_wrong = row.verdict is None or bool(row.verdict.problems)
        self.findings.setStyleSheet(f"color: {self._colours.error if is_wrong else self._colours.muted};")
        self.findings.setText("\n".join(findings := row.findings(question.id)))
        self.findings.setVisible(bool(findings))
        self.verticalScrollBar().setValue(0)
