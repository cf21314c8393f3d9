"""Plays lessons: sets up each step in its lab, and keeps the answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from engine.charts import short
from engine.course.lesson import Lesson, Question, Scene, Student, filled_in
from engine.course.library import as_opened
from engine.course.work import Answer, Kept, LabWork, Sight, Sitting, free_changes
from engine.errors import InputError
from engine.files.resources import linked_experiment
from engine.labs import Experiment

if TYPE_CHECKING:
    from gui.window import Window


class Tutor(QObject):
    changed = Signal()
    choice_wanted = Signal()
    report_wanted = Signal()
    student_wanted = Signal()

    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self.student: Student | None = None
        self.keep_typing: Callable[[], bool] = lambda: True
        self._sittings: dict[str, Sitting] = {}  # by title
        self._title: str | None = None  # with none, the lesson is that of the lab in sight
        self._left: dict[Scene | None, LabWork] = {}  # what the user made of the scenes that they have left
        self._revision = 0  # of the scene's lab, when it was entered
        self._revealed: set[str] = set()  # by a lecturer, and so not answers

    @property
    def sitting(self) -> Sitting:
        if self._title is not None:
            return self._sittings[self._title]
        guide = as_opened(self._window.session.entry.name)
        return replace(self._sittings.get(guide.title, Sitting(guide)), step=0)

    @property
    def under_way(self) -> bool:
        return self._title is not None

    @property
    def sittings(self) -> tuple[Sitting, ...]:
        """Those with something to keep, and first the one in sight."""
        others = (s for title, s in self._sittings.items() if title != self._title and s.answers)
        return (self.sitting, *others) if self.under_way else tuple(others)

    @property
    def scene(self) -> Scene | None:
        return self.sitting.lesson.steps[self.sitting.step].scene if self.under_way else None

    @property
    def experiment(self) -> Experiment | None:
        return self.scene.experiment_for(self.student) if self.scene else None

    def restore(self, student: Student | None, sittings: Sequence[Sitting]) -> None:
        """The labs already show what was saved, so the step only locks and covers."""
        self.student, self._revealed, self._left, self._revision = student, set(), {}, -1
        self._sittings = {sitting.lesson.title: sitting for sitting in sittings}
        self._title = next(iter(self._sittings), None)
        self._hold()
        self.changed.emit()

    def sign_in(self, student: Student) -> None:
        before, self.student = self.experiment, student
        if self.experiment != before:
            self._left = {}
            self.set_up()
        self.changed.emit()

    def open(self, lesson: Lesson, step: int | None = None) -> None:
        """Answers to a lesson of the same title stay, so a corrected one can be opened over it."""
        if not self.keep_typing():
            return
        old = self._sittings.get(lesson.title, Sitting(lesson))
        step = min(old.step if step is None else step, len(lesson.steps) - 1)
        step = 0 if lesson.needs_student and not self.student else step
        self._sittings[lesson.title] = Sitting(lesson, step, old.answers)
        self._title, self._revealed, self._left = lesson.title, set(), {}
        self._window.lesson.show()
        self.set_up()

    def lab_shown(self, name: str) -> None:
        """A lab's own lesson gives way to that of the next lab. Any other lesson stays."""
        guides = (as_opened(lab).text for lab in self._window.pages if lab != name)
        if self.under_way and self.sitting.lesson.text in guides and self.keep_typing():
            self._title = None
            self._hold()
        self.changed.emit()

    def move(self, by: int) -> None:
        self.go(self.sitting.step + by)

    def go(self, step: int) -> None:
        sitting, before = self.sitting, self.scene
        if sitting.lesson.needs_student and not self.student:
            self._window.desk.ask_student(lambda: self.go(step))
        elif 0 <= step < len(sitting.lesson.steps) and self.keep_typing():
            page = self._window.pages.get(before.experiment.entry.name) if before else None
            if before and page and page.session.revision > self._revision:
                self._left[before] = replace(page.session.kept(), sight=page.canvas.sight)
            self._keep(replace(self.sitting, step=step))
            if self.scene is not before:
                self._enter(self._left.get(self.scene))
        self.changed.emit()

    def set_up(self) -> None:
        self._left.pop(self.scene, None)
        self._enter(None)

    def _enter(self, left: LabWork | None) -> None:
        """As the user left this scene, or else as the lesson has it."""
        for page in self._window.pages.values():
            page.session.lock(None)
        if left:
            self._window.show_lab(left.current.entry.name)
            self._window.session.revisit(left.current, [kept.run for kept in left.branches])
            self._window.canvas.show_sight(left.sight)
        elif self.scene and (experiment := self.experiment):
            self._window.open_experiment(experiment)
            page = self._window.page
            if page.session.branches.runs:  # of the step before, whose settings were much the same
                page.session.forget_branches()
            if self.scene.position is not None:
                page.session.head_for(self.scene.goal(page.session.run.lab))
            page.canvas.show_sight(
                Sight(self.scene.panel, bool(self.scene.panel), self.scene.hidden), anew=True
            )
        self._revision = self._window.session.revision
        self._hold()
        self.changed.emit()

    def _hold(self) -> None:
        scene, experiment = self.scene, self.experiment
        for name, page in self._window.pages.items():
            if scene and experiment and name == experiment.entry.name:
                page.session.lock(experiment.settings, scene.locked)
                waiting = (
                    n for n, question in self.sitting.lesson.questions() if question in self.covering()
                )
                page.cover(next(waiting, None), can_reveal=not self.sitting.lesson.hand_in)
            else:
                page.session.lock(None)
                page.cover(None)

    def covering(self) -> list[Question]:
        sitting = self.sitting
        asked = (q for n, q in sitting.lesson.questions() if sitting.lesson.steps[n].scene is self.scene)
        return [q for q in asked if q.predict and q.id not in {*sitting.answers, *self._revealed}]

    def reveal(self) -> None:
        """In work to hand in, looking counts as passing the question."""
        for question in self.covering():
            if self.sitting.lesson.hand_in:
                self._keep(replace(self.sitting, answers={**self.sitting.answers, question.id: Answer("")}))
            self._revealed.add(question.id)
        self._uncover()

    def _uncover(self) -> None:
        """A run that is there to be watched plays again, since it began behind the cover."""
        page, scene = self._window.page, self.scene
        was_covered = page.canvas.covered
        self._hold()
        self.changed.emit()
        if scene and was_covered and not page.canvas.covered:
            page.canvas.setFocus()
            if page.session.run.lab.pace and scene.position is None:
                page.session.apply(page.session.settings)

    def click(self, forwards: bool) -> None:
        """A clicker uncovers the result, then shows the step's hidden curves one by one, then goes on."""
        canvas, scene = self._window.canvas, self.scene
        held = [key for key in canvas.legend.chips if scene and key in scene.hidden & canvas.hidden]
        if forwards and self.covering():
            self.reveal()
        elif forwards and held:
            canvas.toggle(held[0])
        else:
            self.move(1 if forwards else -1)

    def with_answers(self, given: Iterable[tuple[Question, str]]) -> Sitting:
        """Each keeps the step's lab as it is now. An empty text takes an answer back."""
        answers = dict(self.sitting.answers)
        page = self._window.pages.get(self.scene.experiment.entry.name) if self.scene else None
        for question, text in given:
            answers.pop(question.id, None)
            if text and page:
                answers[question.id] = Answer(
                    text, Kept.moment(page.session.entry, page.session.run), page.canvas.sight
                )
            elif text:
                answers[question.id] = Answer(text)
        return replace(self.sitting, answers=answers)

    def answer(self, question: Question, text: str) -> None:
        self._keep(self.with_answers([(question, text)]))
        self._uncover()

    def _keep(self, sitting: Sitting) -> None:
        self._title = sitting.lesson.title
        self._sittings[self._title] = sitting

    def show_evidence(self, question: Question) -> None:
        answer = self.sitting.answers[question.id]
        if (kept := answer.evidence) is not None:
            self._window.show_lab(kept.entry.name)
            self._window.session.revisit(kept)
            self._window.canvas.show_sight(answer.sight)

    def follow_link(self, link: str) -> None:
        self._window.open_experiment(linked_experiment(link))

    def changes_behind(self, question: Question) -> str:
        """Spell out the settings that the student had changed when giving this answer."""
        answer = self.sitting.answers.get(question.id)
        if not (question.kind == "number" and self.scene and answer and answer.evidence):
            return ""
        return free_changes(self.scene, self.student, answer.evidence)

    def feedback(self, question: Question) -> str:
        """As Markdown, once the question is answered, and if this copy of the lesson has its key."""
        answer, experiment = self.sitting.answers.get(question.id), self.experiment
        if answer is None and question.id not in self._revealed:
            return ""
        run, verdict = answer.evidence.run if answer and answer.evidence else None, ""
        try:
            undecided = question.reads_results and not (run and self.scene and self.scene.is_reached_by(run))
            if not undecided and (expected := question.expected(run)) is not None:
                shown = expected if isinstance(expected, str) else short(expected)
                right = answer is not None and question.is_right(answer.text, run)
                verdict = (
                    "**Right.**"
                    if right
                    else f"**{'Not quite' if answer else 'Answer'}:** {shown.rstrip('.')}."
                )
        except InputError:
            verdict = "**This run does not give the answer.** Let it finish, and answer again."
        return filled_in(f"{verdict} {question.solution}".strip(), experiment)
