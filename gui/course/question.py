"""One question in the lesson pane."""

from collections.abc import Callable
from functools import partial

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
from estlab.gui.controls import command_button, keep_keys, named, release_keys, say, text_label
from estlab.gui.layouts import column_of, row_of
from estlab.gui.prose import Prose
from estlab.gui.theme import plain

_ESSAY_HEIGHT = 110  # pixels


class QuestionBox(QFrame):
    """It has a field for each kind of answer, and shows only the one that its question needs."""

    student_wanted = Signal()

    def __init__(self, lessons: LessonPlayer, question: Question, prose: Callable[[str], Prose]) -> None:
        """`prose` makes a widget that shows the lesson's Markdown."""
        super().__init__()
        self.setObjectName("question")
        self.question = question
        self._lessons = lessons
        self._kept_text = ""
        self._is_final = False  # A prediction cannot be changed.
        self._has_evidence = False

        ask = prose(f"**Predict.** {question.ask}" if question.predict else question.ask)
        self._column = column_of(ask, on=self, margins=(8, 6, 8, 6), gap=4)
        self.choices = {choice: self._add_choice(choice, prose(choice)) for choice in question.choices}
        self._add_fields()
        self._add_buttons()
        self.message = text_label("error")
        self.feedback = prose("")
        self._column.addWidget(self.message)
        self._column.addWidget(self.feedback)
        self.message.hide()

    def _add_choice(self, choice: str, label: Prose) -> QRadioButton:
        button = keep_keys(named(QRadioButton(), choice))
        button.clicked.connect(self._chosen)
        label.clicked.connect(button.click)
        row = QHBoxLayout()
        row.addWidget(button, 0, Qt.AlignmentFlag.AlignTop)
        row.addWidget(label, 1)
        self._column.addLayout(row)
        return button

    def _add_fields(self) -> None:
        self.entry = QLineEdit(self, placeholderText="A number")
        self.entry.returnPressed.connect(self.commit)
        self.essay = QPlainTextEdit(self, tabChangesFocus=True)
        self.essay.setFixedHeight(_ESSAY_HEIGHT)
        self.essay.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        for widget, kind in ((self.entry, "number"), (self.essay, "text")):
            widget.setAccessibleName(f"Answer {self.question.id}")
            widget.setVisible(self.question.kind == kind)
            widget.textChanged.connect(self._note_typing)
            self._column.addWidget(widget)

    def _add_buttons(self) -> None:
        self.sign_in = command_button("Give your name to answer…", self.student_wanted.emit)
        self.button = command_button("Commit" if self.question.predict else "Keep answer", self.commit)
        self.recall = command_button("Its plots", partial(self._lessons.show_evidence, self.question))
        self.recall.setToolTip("Show the run that this answer was given with")
        self.state = text_label("muted")
        self._column.addLayout(row_of(self.sign_in, self.button, self.recall, self.state, grows=self.state))

        self.other_plots = text_label("muted", "The answer keeps other plots than those on screen.")
        self.renew = command_button("Use these", partial(self._lessons.use_plots_on_screen, self.question))
        self.renew.setToolTip("Hand in this answer with the run, the plots and the code that are on screen")
        self._column.addLayout(row_of(self.other_plots, self.renew, grows=self.other_plots))

    @property
    def field(self) -> QWidget:
        """The widget that the keyboard goes to first."""
        if not self.sign_in.isHidden():
            return self.sign_in
        if self.choices:
            return self.choices.get(self.typed) or self.choices[self.question.choices[0]]
        return self.entry if self.question.kind == "number" else self.essay

    @property
    def typed(self) -> str:
        """The choice that is ticked, or the text in the field."""
        for choice, button in self.choices.items():
            if button.isChecked():
                return choice
        return (self.entry.text() or self.essay.toPlainText()).strip()

    def show_answer(self, answer: Answer | None, outdated: bool, feedback: str, changes: str) -> None:
        """Show the answer that is kept. `changes` are the settings of its run that differ from the step's."""
        self._is_final = self.question.predict and answer is not None and not outdated
        self._has_evidence = bool(answer and answer.evidence)
        self._show_text(answer.text if answer else "")

        state = self._state(answer, outdated)
        if changes and not outdated:
            state += f", with {changes}"
        if self._lessons.attempt.lesson.needs_student:
            marks = marks_text(self.question.marks)
            state = f"{marks}: {state}" if state else marks
        self.state.setText(plain(state))
        self.feedback.show_markdown(feedback)
        self.feedback.setVisible(bool(feedback))

    def _show_text(self, text: str) -> None:
        """Put a newly kept answer into its field. Otherwise leave alone what is being typed there."""
        if text == self._kept_text:
            return
        self._kept_text = text
        self.show_objection("")
        if text in self.choices:
            self.choices[text].setChecked(True)
        elif text != self.typed and self.question.kind == "number":
            self.entry.setText(text)
        elif text != self.typed:
            self.essay.setPlainText(text)

    def _state(self, answer: Answer | None, outdated: bool) -> str:
        """Say in a few words what has become of the answer."""
        if answer is None:
            return ""
        if not answer.text:
            return "passed"
        if outdated:
            return "the lesson has changed, so answer again"
        run = answer.evidence.run if answer.evidence else None
        is_early = run and run.index and not run.finished and not self.question.predict
        return "kept, before the run's end" if is_early else "kept"

    def allow(self, signed_in: bool, presenting: bool, waits: bool) -> None:
        """Open or close the fields. With `waits`, the result is covered, and only a prediction is open."""
        is_open = signed_in and not self._is_final and (self.question.predict or not waits)
        for widget in (*self.choices.values(), self.entry, self.essay):
            widget.setEnabled(is_open)
        self.sign_in.setVisible(not signed_in and not presenting)
        self.button.setVisible(is_open and (self.question.predict or not self.choices))
        self.recall.setVisible(self._has_evidence and not presenting)
        self.state.setVisible(not presenting)
        may_renew = is_open and not presenting and self._lessons.has_other_plots(self.question)
        self.other_plots.setVisible(may_renew)
        self.renew.setVisible(may_renew)

    def show_objection(self, objection: str) -> None:
        say(self.message, objection)

    def commit(self) -> None:
        """Keep the answer, and let the keys drive the run again. A refused one stays, with the reason."""
        self.show_objection("")
        if self._lessons.answer(self.question, self.typed):
            for widget in (self.entry, self.essay, self.button):
                release_keys(widget)

    def _note_typing(self) -> None:
        if self.typed == self._kept_text:
            self._lessons.typing.pop(self.question, None)
        else:
            self._lessons.typing[self.question] = self.typed

    def _chosen(self) -> None:
        """A click keeps a choice at once. A prediction is final, so it waits for its button."""
        if not self.question.predict:
            self.commit()
