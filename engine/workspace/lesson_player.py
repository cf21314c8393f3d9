"""Plays lessons: it sets up each step in its lab, and keeps the answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from estlab.engine.core.charts import short
from estlab.engine.core.errors import InputError
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Student, filled_in
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.open_labs import OpenLabs
from estlab.engine.workspace.session import Cover, Session
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, free_changes


class LessonPlayer:
    def __init__(self, labs: OpenLabs) -> None:
        self.student: Student | None = None
        self.typing: dict[Question, str] = {}  # It holds what stands in this step's fields, kept or not.
        self.changed: Event[[]] = Event()
        self.signed_in: Event[[]] = Event()
        self.opened: Event[[]] = Event()
        self.uncovered: Event[[]] = Event()
        self.answer_refused: Event[[Question, str]] = Event()
        self.student_needed: Event[[Callable[[], object]]] = Event()  # It passes on what to do afterwards.
        self._labs = labs
        self._attempts: dict[str, LessonAttempt] = {}  # by title
        self._title: str | None = None  # With none, the lesson is that of the current lab.
        self._left: dict[Scene | None, LabWork] = {}  # It holds what the user made of the scenes they left.
        self._revision = 0  # It is the revision of the scene's lab when the scene was entered.
        self._revealed: set[str] = set()  # A lecturer has uncovered these questions without an answer.
        self._previewed: Lesson | None = None  # Its author pages through it with no name or ID.
        self._pinning: Session | None = None  # The scene has pinned a run here.
        self._looks_at_lab = False  # The user has asked for a lab since the step began.
        labs.shown.connect(self._follow_lab)
        labs.added.connect(lambda session: session.playback.leaving.connect(self._keep_sound_typing))

    @property
    def attempt(self) -> LessonAttempt:
        if self._title is not None:
            return self._attempts[self._title]
        guide = bundled_lesson(self._labs.current.entry.name)
        return replace(self._attempts.get(guide.title, LessonAttempt(guide)), step=0)

    @property
    def under_way(self) -> bool:
        return self._title is not None

    @property
    def attempts(self) -> tuple[LessonAttempt, ...]:
        """These are the lessons with something to keep. The current one comes first."""
        others = (s for title, s in self._attempts.items() if title != self._title and s.answers)
        return (self.attempt, *others) if self.under_way else tuple(others)

    @property
    def scene(self) -> Scene | None:
        return self.attempt.lesson.steps[self.attempt.step].scene if self.under_way else None

    @property
    def is_slide(self) -> bool:
        """Tell whether the step has no plots to show, so that it can be presented at full width."""
        if not self.under_way or self._looks_at_lab:
            return False
        return self.attempt.lesson.steps[self.attempt.step].is_slide or bool(self.covering())

    @property
    def _needs_student(self) -> bool:
        lesson = self.attempt.lesson
        return lesson.needs_student and not self.student and lesson is not self._previewed

    @property
    def experiment(self) -> Experiment | None:
        return self.scene.experiment_for(self.student) if self.scene else None

    @property
    def _scene_session(self) -> Session | None:
        return self._labs.sessions.get(self.scene.experiment.entry.name) if self.scene else None

    def restore(self, student: Student | None, attempts: Sequence[LessonAttempt]) -> None:
        """The labs already show what was saved, so the step only locks and covers."""
        self.student, self.typing, self._revealed, self._left, self._revision = student, {}, set(), {}, -1
        self._attempts = {attempt.lesson.title: attempt for attempt in attempts}
        self._title = next(iter(self._attempts), None)
        self._hold()

    @property
    def id_chose_settings(self) -> bool:
        return self.student is not None and any(each.answers and each.lesson.varies for each in self.attempts)

    def sign_in(self, student: Student) -> None:
        """Answers rest on the settings that the first ID chose, so a corrected ID leaves those alone."""
        if self.student and self.id_chose_settings and student.key != self.student.settings_key:
            student = replace(student, first_id=self.student.first_id or self.student.id)
        before, self.student = self.experiment, student
        if self.experiment != before:
            self._left = {}
            self.set_up()
        self.signed_in.emit()
        self.changed.emit()

    def open(self, lesson: Lesson, step: int | None = None, preview: bool = False) -> None:
        """Answers to a lesson of the same title stay, so a corrected one can be opened over it."""
        if not self.keep_typing():
            return
        old = self._attempts.get(lesson.title, LessonAttempt(lesson))
        step = min(old.step if step is None else step, len(lesson.steps) - 1)
        step = 0 if lesson.needs_student and not (self.student or preview) else step
        self._previewed = lesson if preview else None
        self._keep(LessonAttempt(lesson, step, old.answers))
        self._revealed, self._left = set(), {}
        self.opened.emit()
        self.set_up()

    def _follow_lab(self) -> None:
        """A lab's own lesson gives way to that of the next lab. Any other lesson stays."""
        guides = (
            bundled_lesson(lab).text for lab in self._labs.sessions if lab != self._labs.current.entry.name
        )
        if self.under_way and self.attempt.lesson.text in guides and self.keep_typing():
            self._title = None
            self._hold()
        self.changed.emit()

    def look_at_lab(self) -> None:
        """Let a slide give way to the plots until the next step."""
        self._looks_at_lab = True
        self.changed.emit()

    def has_phase_to_show(self, by: int) -> bool:
        """A step that pauses at a phase goes through the rest of that iteration, forwards (1) or back."""
        scene, session = self.scene, self._scene_session
        if not (scene and scene.phase and session is self._labs.current) or session.playback.playing:
            return False
        first, here = scene.goal(session.run.lab), session.playback.heading_for
        last = first._replace(phase=len(session.run.lab.phases(first.steps)))
        return first <= here < last if by > 0 else first < here <= last

    def move(self, by: int) -> None:
        self.go(self.attempt.step + by)

    def go(self, step: int) -> None:
        attempt, before, session = self.attempt, self.scene, self._scene_session
        if self._needs_student:
            self.student_needed.emit(lambda: self.go(step))
        elif 0 <= step < len(attempt.lesson.steps) and self.keep_typing():
            if session and session.revision > self._revision:
                self._left[before] = session.snapshot()
            self._keep(replace(self.attempt, step=step))
            self._looks_at_lab = False
            if self.scene is not before:
                self._enter(self._left.get(self.scene), goes_on=self._is_another_view_of(before))
        self.changed.emit()

    def set_up(self) -> None:
        self._left.pop(self.scene, None)
        self._looks_at_lab = False
        self._enter(None)

    def _is_another_view_of(self, before: Scene | None) -> bool:
        """Tell whether the scene shows the run that is on screen, which then need not start again."""
        session, scene = self._labs.current, self.scene
        is_whole = bool(before and scene and before.position is None and scene.position is None)
        return (
            is_whole
            and session.experiment == self.experiment
            and (session.playback.playing or session.run.finished)
        )

    def _enter(self, left: LabWork | None, goes_on: bool = False) -> None:
        """Set up the scene as the user left it, or else as the lesson has it."""
        for session in self._labs.sessions.values():
            session.unlock()
            if session is self._pinning:
                session.comparison.pin(None)
        self._pinning = None
        if left:
            self._labs.show(left.current.entry.name)
            self._labs.current.revisit(left)
        elif (scene := self.scene) and (experiment := self.experiment):
            if not goes_on:
                self._labs.open(experiment)
            session = self._labs.current
            if (
                session.comparison.branches
            ):  # They are from the step before, whose settings were much the same.
                session.comparison.forget_branches()
            if scene.position is not None:
                session.playback.head_for(scene.goal(session.run.lab))
            session.sight.show(scene.panels, anew=True)
        if self.scene and (pinned := self.scene.pinned):
            lab, self._pinning = pinned.experiment_for(self.student).build(), self._labs.current
            self._pinning.comparison.compute_and_pin(lab, pinned.goal(lab))
        self._revision = self._labs.current.revision
        self._hold()

    def _hold(self) -> None:
        """Lock and cover the scene's lab, and free the others."""
        scene, experiment = self.scene, self.experiment
        for session in self._labs.sessions.values():
            if scene and experiment and session is self._scene_session:
                lesson = self.attempt.lesson
                session.lock(experiment.settings, scene.locked)
                waiting = (n for n, question in lesson.questions() if question in self.covering())
                session.set_cover(next((Cover(n, not lesson.hand_in) for n in waiting), None))
            else:
                session.unlock()
                session.set_cover(None)
        self.changed.emit()

    def covering(self) -> list[Question]:
        """List the predictions that the scene's result waits for."""
        attempt = self.attempt
        asked = (q for n, q in attempt.lesson.questions() if attempt.lesson.steps[n].scene is self.scene)
        return [q for q in asked if q.predict and q.id not in {*attempt.answers, *self._revealed}]

    @property
    def parts_in_sight(self) -> int:
        """Count the step's parts that a student may read. Those after a prediction could give it away."""
        lesson, number = self.attempt.lesson, self.attempt.step
        parts, covering = lesson.steps[number].parts, self.covering()
        if not (lesson.hand_in and self.student and self.awaits_prediction):
            return len(parts)
        return parts.index(covering[0]) + 1 if covering[0] in parts else 0

    @property
    def awaits_prediction(self) -> bool:
        """Tell whether the class has been shown every question that covers the result."""
        covering, attempt = self.covering(), self.attempt
        steps = [n for n, question in attempt.lesson.questions() if question in covering]
        return bool(steps) and max(steps) <= attempt.step

    def reveal(self) -> None:
        """In work to hand in, looking counts as passing the question."""
        for question in self.covering():
            if self.attempt.lesson.hand_in and self.student:
                self._keep(replace(self.attempt, answers={**self.attempt.answers, question.id: Answer("")}))
            self._revealed.add(question.id)
        self._uncover()

    def reveal_answer(self) -> bool:
        """Show the class the next answer of this step, if there is one. A marked lesson keeps its answers."""
        attempt = self.attempt
        known = {*attempt.answers, *self._revealed}
        keyed = (
            q for q in attempt.lesson.steps[attempt.step].questions if q.solution or (q.choices and q.answer)
        )
        question = next((q for q in keyed if q.id not in known and not q.predict), None)
        if question is None or attempt.lesson.needs_student:
            return False
        self._revealed.add(question.id)
        self.changed.emit()
        return True

    def _uncover(self) -> None:
        """A run that is there to be watched plays again, since it began behind the cover."""
        session, scene = self._labs.current, self.scene
        was_covered = session.cover is not None
        self._hold()
        if scene and was_covered and session.cover is None:
            self.uncovered.emit()
            if session.run.lab.pace and scene.position is None:
                session.apply(session.settings)

    @property
    def pending(self) -> dict[Question, str]:
        """These answers are typed and not yet kept. A prediction is given only on purpose."""
        answers = self.attempt.answers if self.typing else {}
        kept = {question: answers.get(question.id, Answer("")).text for question in self.typing}
        return {q: text for q, text in self.typing.items() if text != kept[q] and not q.predict}

    def sound_typing(self) -> dict[Question, str]:
        return {question: text for question, text in self.pending.items() if not question.objection(text)}

    def may_answer(self, question: Question) -> bool:
        """An answer needs an owner to be recovered. A guess in a lesson that nobody marks does not."""
        return bool(self.student) or (question.predict and not self.attempt.lesson.needs_student)

    def keep_typing(self) -> bool:
        """Keep the answers that were typed and left. Return False if one is refused."""
        return all(self.answer(question, text) for question, text in self.pending.items())

    def _keep_sound_typing(self) -> None:
        """Keep answers while the run that they were read from is still there."""
        for question, text in self.sound_typing().items():
            self.answer(question, text)

    def with_answers(self, given: Mapping[Question, str]) -> LessonAttempt:
        """Each answer keeps the step's lab as it is now. An empty text takes an answer back."""
        answers, session = dict(self.attempt.answers), self._scene_session
        for question, text in given.items():
            answers.pop(question.id, None)
            if text and session:
                answers[question.id] = Answer(
                    text, RunSnapshot.moment(session.entry, session.run), session.sight.panels
                )
            elif text:
                answers[question.id] = Answer(text)
        return replace(self.attempt, answers=answers)

    def answer(self, question: Question, text: str) -> bool:
        """Return False if the answer is refused."""
        if objection := question.objection(text):
            self.answer_refused.emit(question, objection)
            return False
        self.typing.pop(question, None)
        self._keep(self.with_answers({question: text}))
        self._uncover()
        return True

    def _keep(self, attempt: LessonAttempt) -> None:
        self._title = attempt.lesson.title
        self._attempts[self._title] = attempt

    def show_evidence(self, question: Question) -> None:
        answer = self.attempt.answers[question.id]
        if answer.evidence is not None:
            self._labs.show(answer.evidence.entry.name)
            self._labs.current.revisit(LabWork(answer.evidence, panel_state=answer.panel_state))

    def changes_behind(self, question: Question) -> str:
        """Spell out the settings that the student had changed when giving this answer."""
        answer = self.attempt.answers.get(question.id)
        if not (question.kind == "number" and self.scene and answer and answer.evidence):
            return ""
        return free_changes(self.scene, self.student, answer.evidence)

    def feedback(self, question: Question) -> str:
        """Give Markdown, once the question is answered and if this copy of the lesson has its key."""
        answer, experiment = self.attempt.answers.get(question.id), self.experiment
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
