"""The lesson pane: one step at a time."""

from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from estlab.engine.lessons.lesson import Lesson, Question, Student, filled_in
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.controls import Choice, Scroller, command_button, named, text_label, tool_button
from estlab.gui.course.question import QuestionBox
from estlab.gui.layouts import column_of, row_of
from estlab.gui.prose import Prose
from estlab.gui.theme import Theme, plain

_LEAST_WIDTH = 290  # pixels


class _Content(NamedTuple):
    """All that decides the widgets of a step. The student's ID may choose numbers in its text."""

    lesson: Lesson
    step: int
    student: Student | None


class LessonPane(QFrame):
    choice_wanted = Signal()
    report_wanted = Signal()
    student_wanted = Signal()
    link_followed = Signal(str)  # It carries what follows "try:".

    def __init__(self, theme: Theme, pool: Executor, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.setMinimumWidth(_LEAST_WIDTH)
        lessons = workspace.lessons
        self._lessons = lessons
        self._theme = theme
        self._pool = pool
        self._built: _Content | None = None
        self._parts: list[QWidget] = []  # a widget for each part of the step
        self.boxes: dict[str, QuestionBox] = {}  # by the IDs of their questions

        self.steps = Choice("Step")
        self.steps.activated.connect(lessons.go)
        choose = tool_button("Choose a lesson", self.choice_wanted.emit)
        previous = tool_button("Previous step", partial(lessons.move, -1))
        following = tool_button("Next step", partial(lessons.move, 1))
        self.buttons = {"lesson": choose, "previous": previous, "next": following}  # by their icons
        header = row_of(choose, previous, self.steps, following, grows=self.steps, gap=2)

        self._scroll = named(Scroller(), "Lesson")
        self._scroll.setFocusPolicy(Qt.FocusPolicy.TabFocus)

        self.count = text_label("muted")
        self.again = command_button("Reset step", lessons.set_up)
        self.again.setToolTip("Set up this step's experiment again")
        self.report = command_button("Report…", self.report_wanted.emit)
        self.onward = command_button("Next", partial(lessons.move, 1))
        footer = row_of(self.count, self.again, self.report, self.onward, grows=self.count)
        column_of(header, self._scroll, footer, on=self, grows=self._scroll, margins=(4, 4, 4, 4))

        lessons.changed.connect(self._refresh)
        lessons.answer_refused.connect(self._show_refusal)
        theme.changed.connect(self._refresh)

    @property
    def texts(self) -> list[Prose]:
        body = self._scroll.widget()
        return body.findChildren(Prose) if body else []

    def focus_next(self) -> None:
        """Go to each open question in turn, and then to the text, which the arrow keys scroll."""
        self.show()
        ahead = [box for box in self.boxes.values() if box.field.isEnabled()]
        focused = next((box for box in ahead if box.isAncestorOf(self.window().focusWidget())), None)
        if focused:
            ahead = ahead[ahead.index(focused) + 1 :]
        if ahead:
            self._scroll.ensureWidgetVisible(ahead[0])
            ahead[0].field.setFocus(Qt.FocusReason.TabFocusReason)
        else:
            self._scroll.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _show_refusal(self, question: Question, objection: str) -> None:
        self.show()
        if box := self.boxes.get(question.id):
            box.show_objection(objection)
            self._scroll.ensureWidgetVisible(box.message)

    def _content(self) -> _Content:
        attempt = self._lessons.attempt
        return _Content(attempt.lesson, attempt.step, self._lessons.student)

    def _refresh(self) -> None:
        """Follow the lesson. A hidden pane builds nothing, which would delay the first curves."""
        if self._built and self._built != self._content():
            self._clear()
        if not self.isVisible():
            return
        if self._built is None:
            self._build()
        self._refresh_header()
        self._refresh_footer()
        self._refresh_parts()

    def _refresh_header(self) -> None:
        attempt = self._lessons.attempt
        self.steps.setCurrentIndex(attempt.step)
        for name, button in self.buttons.items():
            button.setIcon(self._theme.icon(name))
        self.buttons["previous"].setEnabled(attempt.step > 0)
        self.buttons["next"].setEnabled(attempt.step < len(attempt.lesson.steps) - 1)

    def _refresh_footer(self) -> None:
        """The footer is for a student, so a class does not see it."""
        attempt = self._lessons.attempt
        at_desk = not self._theme.presenting
        is_last_step = attempt.step == len(attempt.lesson.steps) - 1
        questions = len(list(attempt.lesson.questions()))
        answered = questions - len(attempt.unanswered(self._lessons.student))
        self.count.setText(plain(f"{answered}/{questions} answered" if at_desk and questions else ""))
        self.again.setVisible(at_desk and self._lessons.scene is not None)
        self.report.setText("Hand in…" if attempt.lesson.hand_in else "Report…")
        self.report.setVisible(at_desk and is_last_step and questions > 0)
        self.onward.setText("Next" if attempt.step else "Start")
        self.onward.setVisible(at_desk and not is_last_step)

    def _refresh_parts(self) -> None:
        lessons = self._lessons
        attempt = lessons.attempt
        parts_in_sight = lessons.parts_in_sight
        for number, part in enumerate(self._parts):
            part.setVisible(number < parts_in_sight)
        self._more.setVisible(len(self._parts) > parts_in_sight)
        self.back.setVisible(parts_in_sight == 0 and lessons.skipped_step is not None)
        self.back.setText(f"Go to step {lessons.skipped_step}")

        outdated = attempt.outdated(lessons.student)
        for key, box in self.boxes.items():
            question = box.question
            feedback = lessons.feedback(question)
            box.show_answer(
                attempt.answers.get(key), key in outdated, feedback, lessons.changes_behind(question)
            )
            box.allow(lessons.may_answer(question), self._theme.presenting, waits=bool(lessons.covering()))

    def _clear(self) -> None:
        self._built = None
        self._parts = []
        self.boxes = {}
        if body := self._scroll.takeWidget():
            body.deleteLater()  # It goes later, since one of its buttons may be what led here.

    def _build(self) -> None:
        """Make the widgets of the current step."""
        self._built = self._content()
        steps = self._built.lesson.steps
        self.steps.clear()
        for number, each in enumerate(steps):
            self.steps.addItem(f"{number}. {each.title}" if number else each.title)

        step = steps[self._built.step]
        title = self._prose(f"### {step.title}")
        self._parts = [self._widget_for(part) for part in step.parts]
        self._more = text_label("muted", "The rest appears once you have made the prediction.")
        self.back = command_button("", self._go_to_prediction)
        body = QWidget()
        body.setObjectName("large")
        column_of(title, *self._parts, self._more, self.back, None, on=body, margins=(6, 2, 4, 6), gap=8)
        self._scroll.setWidget(body)
        body.setAutoFillBackground(False)  # setWidget turns it on.

    def _go_to_prediction(self) -> None:
        if self._lessons.skipped_step is not None:
            self._lessons.go(self._lessons.skipped_step)

    def _widget_for(self, part: str | Question) -> QWidget:
        if isinstance(part, str):
            return self._prose(part)
        box = QuestionBox(self._lessons, part, self._prose)
        box.student_wanted.connect(self.student_wanted)
        self.boxes[part.id] = box
        return box

    def _prose(self, markdown: str) -> Prose:
        prose = Prose(self._theme, self._pool, self._lessons.attempt.lesson.files)
        prose.link_followed.connect(self.link_followed)
        prose.show_markdown(filled_in(markdown, self._lessons.experiment))
        return prose
