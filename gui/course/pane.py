"""The lesson pane: one step at a time."""

from concurrent.futures import Executor
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from estlab.engine.lessons.lesson import Lesson, Question, Student, filled_in
from estlab.engine.workspace.workspace import Workspace
from estlab.gui.controls import Choice, Scroller, command_button, named, text_label, tool_button
from estlab.gui.course.prose import Prose
from estlab.gui.course.question import QuestionBox
from estlab.gui.layouts import column_of, row_of
from estlab.gui.theme import Theme, plain


class LessonPane(QFrame):
    choice_wanted, report_wanted, student_wanted = Signal(), Signal(), Signal()
    link_followed = Signal(str)

    def __init__(self, theme: Theme, pool: Executor, workspace: Workspace) -> None:
        super().__init__()
        self.setObjectName("pane")
        self.setMinimumWidth(290)
        self._theme = theme
        self._lessons = lessons = workspace.lessons
        self._pool = pool
        self._built: tuple[Lesson, int, Student | None] | None = None
        self.boxes: dict[str, QuestionBox] = {}
        self._parts: list[QWidget] = []

        self.steps = Choice("Step")
        self.steps.activated.connect(lessons.go)
        self.buttons = {
            "lesson": tool_button("Choose a lesson", self.choice_wanted.emit),
            "previous": tool_button("Previous step", partial(lessons.move, -1)),
            "next": tool_button("Next step", partial(lessons.move, 1)),
        }
        header = row_of(*self.buttons.values(), gap=2)
        header.insertWidget(2, self.steps, 1)

        self._scroll = named(Scroller(), "Lesson")

        self._scroll.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.count = text_label("muted")
        self.again = command_button("Reset step", lessons.set_up)
        self.again.setToolTip("Set up this step's experiment again")
        self.onward = command_button("Next", partial(lessons.move, 1))
        self.report = command_button("Report…", self.report_wanted.emit)
        footer = row_of(self.count, self.again, self.report, self.onward, grows=self.count)
        column_of(header, self._scroll, footer, on=self, grows=self._scroll, margins=(4, 4, 4, 4))
        lessons.changed.connect(self._refresh)
        lessons.answer_refused.connect(self._show_refusal)
        theme.changed.connect(self._refresh)

    @property
    def texts(self) -> list[Prose]:
        body = self._scroll.widget()
        return body.findChildren(Prose) if body else []

    def _show_refusal(self, question: Question, objection: str) -> None:
        self.show()
        if box := self.boxes.get(question.id):
            box.show_objection(objection)
            self._scroll.ensureWidgetVisible(box.message)

    def focus_next(self) -> None:
        """Go to each open question in turn, and then the text, which the arrow keys scroll."""
        self.show()
        stops = [(box, box.field) for box in self.boxes.values() if box.field.isEnabled()]
        here = [n for n, (box, _) in enumerate(stops) if box.isAncestorOf(self.window().focusWidget())]
        if rest := stops[here[0] + 1 :] if here else stops:
            box, field = rest[0]
            self._scroll.ensureWidgetVisible(box)
            field.setFocus(Qt.FocusReason.TabFocusReason)
        else:
            self._scroll.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        lessons = self._lessons
        if not self.isVisible():  # reading a lesson would delay the first curves
            self._forget_if_stale()
            return
        attempt = lessons.attempt
        lesson, last = attempt.lesson, len(attempt.lesson.steps) - 1
        if self._built != (lesson, attempt.step, lessons.student):
            self._build()
        self.steps.setCurrentIndex(attempt.step)
        for name, button in self.buttons.items():
            button.setIcon(self._theme.icon(name))
        self.buttons["previous"].setEnabled(attempt.step > 0)
        self.buttons["next"].setEnabled(attempt.step < last)
        presenting, total = self._theme.presenting, len(list(lesson.questions()))
        self.onward.setText("Next" if attempt.step else "Start")
        self.onward.setVisible(attempt.step < last and not presenting)
        self.again.setVisible(lessons.scene is not None and not presenting)
        self.report.setText("Hand in…" if lesson.hand_in else "Report…")
        self.report.setVisible(attempt.step == last and bool(total) and not presenting)
        answered = total - len(attempt.unanswered(lessons.student))
        self.count.setText(plain(f"{answered}/{total} answered" * bool(total and not presenting)))
        for place, part in enumerate(self._parts):
            part.setVisible(place < lessons.parts_in_sight)
        self._more.setVisible(len(self._parts) > lessons.parts_in_sight)
        outdated = attempt.outdated(lessons.student)
        for key, box in self.boxes.items():
            feedback, changes = lessons.feedback(box.question), lessons.changes_behind(box.question)
            box.show_answer(attempt.answers.get(key), key in outdated, feedback, changes)
            box.allow(lessons.may_answer(box.question), presenting, waits=bool(lessons.covering()))

    def _forget_if_stale(self) -> None:
        lessons = self._lessons
        if self._built and self._built != (lessons.attempt.lesson, lessons.attempt.step, lessons.student):
            self._built, self.boxes = None, {}
            self._clear()

    def _clear(self) -> None:
        if old := self._scroll.takeWidget():
            old.deleteLater()  # later, since one of its buttons may be what led here

    def _build(self) -> None:
        lessons = self._lessons
        lesson, number, experiment = lessons.attempt.lesson, lessons.attempt.step, lessons.experiment
        self._built, self.boxes, step = (lesson, number, lessons.student), {}, lesson.steps[number]
        self.steps.clear()
        self.steps.addItems(
            [f"{n}. {each.title}" if n else each.title for n, each in enumerate(lesson.steps)]
        )

        def prose(text: str) -> Prose:
            made = Prose(self._theme, self._pool, lesson.files)
            made.link_followed.connect(self.link_followed)
            made.show_markdown(filled_in(text, experiment))
            return made

        body = QWidget()
        body.setObjectName("large")
        title, self._parts = prose(f"### {step.title}"), []
        self._more = text_label("muted", "The rest appears once you have made the prediction.")
        for part in step.parts:
            if isinstance(part, Question):
                box = self.boxes[part.id] = QuestionBox(lessons, part, prose)
                box.student_wanted.connect(self.student_wanted)
            self._parts.append(self.boxes[part.id] if isinstance(part, Question) else prose(part))
        column_of(title, *self._parts, self._more, None, on=body, margins=(6, 2, 4, 6), gap=8)
        self._clear()
        self._scroll.setWidget(body)
        body.setAutoFillBackground(False)
