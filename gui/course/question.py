"""One question in the lesson pane."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLineEdit,
    QPlainTextEdit,
    QRadioButton,
    QSizePolicy,
    QWidget,
)

from estlab.engine.course.report import marks_text
from estlab.engine.lessons.lesson import Question
from estlab.engine.workspace.lesson_player import LessonPlayer
from estlab.engine.workspace.work import Answer
from estlab.gui.controls import command_button, keep_keys, named, say, text_label
from estlab.gui.course.prose import Prose
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import plain


class QuestionBox(QFrame):
    student_wanted = Signal()

    def __init__(self, lessons: LessonPlayer, question: Question, prose: Callable[[str], Prose]) -> None:
        super().__init__()
        self.setObjectName("question")
        self._lessons, self.question, self._stored = lessons, question, ""
        self._is_final = self._has_evidence = False
        ask = prose("**Predict.** " * question.predict + question.ask)
        column = column_of(ask, on=self, margins=(8, 6, 8, 6), gap=4)
        self.choices = {choice: keep_keys(named(QRadioButton(), choice)) for choice in question.choices}
        for choice, button in self.choices.items():
            row, label = QHBoxLayout(), prose(choice)
            label.clicked.connect(button.click)
            button.clicked.connect(self._chosen)
            row.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
            row.addWidget(label, 1)
            column.addLayout(row)
        self.entry = QLineEdit(self, placeholderText="A number")
        self.essay = QPlainTextEdit(self, tabChangesFocus=True)
        self.essay.setFixedHeight(110)
        self.essay.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.entry.returnPressed.connect(self.commit)
        for widget, kind in ((self.entry, "number"), (self.essay, "text")):
            widget.setAccessibleName(f"Answer {question.id}")
            widget.setVisible(question.kind == kind)
            widget.textChanged.connect(self._note_typing)
            column.addWidget(widget)

        self.sign_in = command_button("Give your name to answer…", self.student_wanted.emit)
        self.button = command_button("Commit" if question.predict else "Keep answer", self.commit)
        self.recall = command_button("Its plots", lambda: lessons.show_evidence(question))
        self.recall.setToolTip("Show the run that this answer was given with")
        self.state, self.message, self.feedback = text_label("muted"), text_label("error"), prose("")
        column.addLayout(row_of(self.sign_in, self.button, self.recall, self.state, grows=self.state))
        column.addWidget(self.message)
        column.addWidget(self.feedback)
        self.message.hide()

    @property
    def field(self) -> QWidget:
        """Give what the keyboard goes to first."""
        if not self.sign_in.isHidden():
            return self.sign_in
        if self.choices:
            return self.choices.get(self.typed) or self.choices[self.question.choices[0]]
        return self.entry if self.question.kind == "number" else self.essay

    @property
    def typed(self) -> str:
        chosen = (choice for choice, button in self.choices.items() if button.isChecked())
        return next(chosen, (self.entry.text() or self.essay.toPlainText()).strip())

    def show_answer(self, answer: Answer | None, outdated: bool, feedback: str, changes: str) -> None:
        """`changes` are the settings of the answer's run that differ from the step's own."""
        self._is_final = self.question.predict and answer is not None and not outdated
        if (text := answer.text if answer else "") != self._stored:
            self._stored = text
            self.show_objection("")
            if text in self.choices:
                self.choices[text].setChecked(True)
            elif text != self.typed:
                (self.entry.setText if self.question.kind == "number" else self.essay.setPlainText)(text)
        self._has_evidence = bool(answer and answer.evidence)
        state = self._state(answer, outdated) + (f", with {changes}" if changes and not outdated else "")
        marks = marks_text(self.question.marks)
        is_marked = self._lessons.attempt.lesson.needs_student
        self.state.setText(plain(f"{marks}: {state}".rstrip(": ") if is_marked else state))
        self.feedback.show_markdown(feedback)
        self.feedback.setVisible(bool(feedback))

    def _state(self, answer: Answer | None, outdated: bool) -> str:
        if answer is None or not answer.text:
            return "passed" if answer else ""
        if outdated:
            return "the lesson has changed, so answer again"
        run = answer.evidence.run if answer.evidence else None
        early = run and run.index and not run.finished and not self.question.predict
        return "kept, before the run's end" if early else "kept"

    def allow(self, signed_in: bool, presenting: bool, waits: bool) -> None:
        """With `waits`, the result is covered, and only a prediction can be answered."""
        is_open = signed_in and not self._is_final and (self.question.predict or not waits)
        for widget in (*self.choices.values(), self.entry, self.essay):
            widget.setEnabled(is_open)
        self.sign_in.setVisible(not signed_in and not presenting)
        self.button.setVisible(is_open and (self.question.predict or not self.choices))
        self.recall.setVisible(self._has_evidence and not presenting)
        self.state.setVisible(not presenting)

    def show_objection(self, objection: str) -> None:
        say(self.message, objection)

    def commit(self) -> None:
        """What is refused stays in its field, with the reason."""
        self.show_objection("")
        self._lessons.answer(self.question, self.typed)

    def _note_typing(self) -> None:
        if self.typed == self._stored:
            self._lessons.typing.pop(self.question, None)
        else:
            self._lessons.typing[self.question] = self.typed

    def _chosen(self) -> None:
        if not self.question.predict:
            self.commit()
