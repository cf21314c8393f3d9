"""Plays lessons: it moves from step to step, and keeps the answers with the runs behind them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from estlab.engine.core.panel_state import ANSWER
from estlab.engine.core.settings import Settings
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Step, Student, filled_in
from estlab.engine.lessons.library import bundled_lesson
from estlab.engine.workspace.events import Event
from estlab.engine.workspace.evidence import differs_from_screen, outlasts_change, with_plots_of
from estlab.engine.workspace.open_labs import OpenLabs
from estlab.engine.workspace.scenery import Scenery
from estlab.engine.workspace.session import Cover, Session
from estlab.engine.workspace.verdicts import verdict
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, free_changes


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
        self._scenery = Scenery(labs)
        self._attempts_by_title: dict[str, LessonAttempt] = {}
        self._title: str | None = None  # With none, the lesson is that of the current lab.
        self._revealed: set[str] = set()  # A lecturer has uncovered these questions without an answer.
        self._previewed: Lesson | None = None  # Its author pages through it with no name or ID.
        self._looks_at_lab = False  # The user has asked for a lab since the step began.
        self._settings_on_arrival: Settings | None = None  # The lab had these when the step began.
        self._with_other_plots: list[Question] = []  # The views were last told of these.

        labs.shown.connect(self._follow_lab)
        labs.added.connect(self._watch)

    def _watch(self, session: Session) -> None:
        session.playback.leaving.connect(self._keep_sound_typing)
        session.updated.connect(self._compare_plots)

    # Where the lesson stands

    @property
    def under_way(self) -> bool:
        return self._title is not None

    @property
    def attempt(self) -> LessonAttempt:
        """The lesson that is under way, or else the first page of the current lab's own lesson."""
        if self._title is not None:
            return self._attempts_by_title[self._title]
        guide = bundled_lesson(self._labs.current.entry.name)
        return replace(self._attempts_by_title.get(guide.title, LessonAttempt(guide)), step=0)

    @property
    def attempts(self) -> tuple[LessonAttempt, ...]:
        """The lessons with something to keep. The current one comes first."""
        others = [
            each for title, each in self._attempts_by_title.items() if title != self._title and each.answers
        ]
        return (self.attempt, *others) if self.under_way else tuple(others)

    @property
    def _step(self) -> Step:
        return self.attempt.lesson.steps[self.attempt.step]

    @property
    def scene(self) -> Scene | None:
        return self._step.scene if self.under_way else None

    @property
    def experiment(self) -> Experiment | None:
        """The step's experiment, with the settings that this student gets."""
        return self.scene.experiment_for(self.student) if self.scene else None

    @property
    def _session(self) -> Session | None:
        """The step's lab, which need not be the one in sight."""
        return self._scenery.session_of(self.scene)

    @property
    def is_slide(self) -> bool:
        """Whether the step has no plots to show, so that it can be presented at full width."""
        if not self.under_way or self._looks_at_lab:
            return False
        return self._step.is_slide or bool(self.covering())

    @property
    def _is_marked(self) -> bool:
        """Whether a student is working on a sheet to hand in."""
        return self.under_way and self.attempt.lesson.hand_in and self.student is not None

    @property
    def _is_on_title_of_sheet(self) -> bool:
        """Whether the plots are only those that the app had before a sheet was opened."""
        is_on_title = self.under_way and self.attempt.step == 0 and self.scene is None
        return is_on_title and self.attempt.lesson.hand_in and not self._looks_at_lab

    @property
    def needs_settings(self) -> bool:
        """Whether the step leaves any setting free that changes the results of the lab in sight."""
        if self._is_on_title_of_sheet:
            return False
        if self.scene is None or self._session is not self._labs.current:
            return True
        return not self.scene.locks_all

    def _make_current(self, attempt: LessonAttempt) -> None:
        self._title = attempt.lesson.title
        self._attempts_by_title[self._title] = attempt

    # The student

    @property
    def id_chose_settings(self) -> bool:
        """Whether any answer rests on settings that the student's ID chose."""
        return self.student is not None and any(each.answers and each.lesson.varies for each in self.attempts)

    def sign_in(self, student: Student) -> None:
        """Take a name and an ID. Once answers rest on the first ID, that ID goes on choosing the settings."""
        if self.student and self.id_chose_settings and student.key != self.student.settings_key:
            student = replace(student, first_id=self.student.first_id or self.student.id)
        experiment_before = self.experiment
        self.student = student
        if self.experiment != experiment_before:
            self._scenery.forget_all()
            self.set_up()
        self._conceal()
        self.signed_in.emit()
        self.changed.emit()

    # Opening a lesson, and moving through it

    def restore(self, student: Student | None, attempts: Sequence[LessonAttempt]) -> None:
        """Take the lessons of saved work. The labs already show it, so the step only locks and covers."""
        self.student = student
        self.typing = {}
        self._revealed = set()
        self._attempts_by_title = {attempt.lesson.title: attempt for attempt in attempts}
        self._title = next(iter(self._attempts_by_title), None)
        self._scenery.adopt_saved_work()
        self._arrive()

    def open(self, lesson: Lesson, step: int | None = None, preview: bool = False) -> None:
        """Start a lesson. Answers to one of the same title stay, so a corrected lesson can replace it."""
        if not self.keep_typing():
            return
        earlier = self._attempts_by_title.get(lesson.title, LessonAttempt(lesson))
        if lesson.needs_student and not (self.student or preview):
            step = 0
        elif step is None:
            step = earlier.step
        self._make_current(LessonAttempt(lesson, min(step, len(lesson.steps) - 1), earlier.answers))
        self._previewed = lesson if preview else None
        self._revealed = set()
        self._scenery.forget_all()
        self.opened.emit()
        self.set_up()

    def move(self, by: int) -> None:
        self.go(self.attempt.step + by)

    def go(self, step: int) -> None:
        """Go to a step, unless a typed answer is refused or the lesson first needs a name and an ID."""
        lesson = self.attempt.lesson
        if lesson.needs_student and not self.student and lesson is not self._previewed:
            self.student_needed.emit(lambda: self.go(step))
        elif 0 <= step < len(lesson.steps) and self.keep_typing():
            scene_before = self.scene
            self._scenery.leave(scene_before)
            self._make_current(replace(self.attempt, step=step))
            self._looks_at_lab = False
            if self.scene is not scene_before:
                self._scenery.enter(self.scene, self.student, after=scene_before)
            self._arrive()
            return
        self.changed.emit()

    def set_up(self) -> None:
        """Set up the step's experiment as the lesson has it."""
        self._looks_at_lab = False
        self._scenery.reset(self.scene, self.student)
        self._arrive()

    def look_at_lab(self) -> None:
        """Let a slide give way to the plots until the next step."""
        self._looks_at_lab = True
        self._conceal()
        self.changed.emit()

    def has_phase_to_show(self, by: int) -> bool:
        """Tell whether a clicker should show the next (1) or the previous (−1) phase, and not turn the page.

        A step that pauses at a phase goes through the rest of that iteration.
        """
        scene = self.scene
        session = self._labs.current
        if scene is None or not scene.phase or session is not self._session or session.playback.playing:
            return False
        first = scene.goal(session.run.lab)
        last = first._replace(phase=len(session.run.lab.phases(first.steps)))
        here = session.playback.heading_for
        return first <= here < last if by > 0 else first < here <= last

    def _arrive(self) -> None:
        self._settings_on_arrival = self._session.settings if self._session else None
        self._hold()

    def _hold(self) -> None:
        """Lock and cover the labs as the step asks."""
        self._scenery.lock(self.scene, self.experiment)
        self._conceal()
        self._with_other_plots = self._answers_with_other_plots()
        self.changed.emit()

    def _conceal(self) -> None:
        """Cover each lab that waits for a prediction. On a marked sheet, a hidden sentence stays hidden."""
        for session in self._labs.sessions.values():
            scene = self._scene_in(session)
            hides_sentences = scene is not None and ANSWER in scene.panels.hidden
            session.conceal(self._cover_of(scene), withholds_sentences=self._is_marked and hides_sentences)

    def _scene_in(self, session: Session) -> Scene | None:
        """Give the scene that rules a lab. On a marked sheet, it still does when the student has left it."""
        if session is self._session:
            return self.scene
        return self._scenery.last_scene_in(session) if self._is_marked else None

    def _cover_of(self, scene: Scene | None) -> Cover | None:
        if waiting := self._awaited_by(scene):
            return Cover(min(waiting.values()), can_reveal=not self.attempt.lesson.hand_in)
        return Cover(None, can_reveal=False) if self._is_on_title_of_sheet else None

    def _follow_lab(self) -> None:
        """End a lab's own lesson when the user goes to another lab. Any other lesson stays."""
        other_labs = (lab for lab in self._labs.sessions if lab != self._labs.current.entry.name)
        other_guides = (bundled_lesson(lab).text for lab in other_labs)
        if self.under_way and self.attempt.lesson.text in other_guides and self.keep_typing():
            self._title = None
            self._hold()
        self.changed.emit()

    # Predictions, which cover the result until they are made

    def covering(self) -> list[Question]:
        """List the predictions that the scene's result waits for."""
        return list(self._awaited_by(self.scene))

    def _awaited_by(self, scene: Scene | None) -> dict[Question, int]:
        """Give the open predictions that a scene waits for, in order, each with the number of its step.

        On a marked sheet these include all earlier ones, since a later step may show their answers.
        """
        if scene is None:
            return {}
        lesson = self.attempt.lesson
        own_steps = [number for number, step in enumerate(lesson.steps) if step.scene is scene]
        first = 0 if self._is_marked else own_steps[0]
        return {
            question: step
            for step, question in lesson.questions()
            if first <= step <= own_steps[-1] and question.predict and not self._is_settled(question)
        }

    @property
    def skipped_step(self) -> int | None:
        """The first earlier step whose prediction this one waits for, if there is one."""
        first = min(self._awaited_by(self.scene).values(), default=self.attempt.step)
        return first if first < self.attempt.step else None

    def _is_settled(self, question: Question) -> bool:
        return question.id in self.attempt.answers or question.id in self._revealed

    @property
    def awaits_prediction(self) -> bool:
        """Whether the class has been shown every question that covers the result."""
        steps = self._awaited_by(self.scene).values()
        return bool(steps) and max(steps) <= self.attempt.step

    @property
    def parts_in_sight(self) -> int:
        """How many of the step's parts a student may read. Those after a prediction could give it away."""
        parts = self._step.parts
        if not self._is_marked:
            return len(parts)
        if self.skipped_step is not None:
            return 0
        predictions = [question for question in self.covering() if question in parts]
        return parts.index(predictions[0]) + 1 if predictions else len(parts)

    def reveal(self) -> None:
        """Uncover the result. In work to hand in, that counts as passing the question."""
        for question in self.covering():
            if self._is_marked:
                answers = {**self.attempt.answers, question.id: Answer("")}
                self._make_current(replace(self.attempt, answers=answers))
            self._revealed.add(question.id)
        self._uncover()

    def reveal_answer(self) -> bool:
        """Show the class this step's next answer, and tell whether there was one. A sheet shows none."""
        if self.attempt.lesson.needs_student:
            return False
        for question in self._step.questions:
            has_key = question.solution or (question.choices and question.answer)
            if has_key and not question.predict and not self._is_settled(question):
                self._revealed.add(question.id)
                self.changed.emit()
                return True
        return False

    def _uncover(self) -> None:
        """Lift the cover if it has no more reason. A run that is there to be watched then plays again."""
        session = self._labs.current
        was_covered = session.cover is not None
        self._hold()
        if self.scene and was_covered and session.cover is None:
            self.uncovered.emit()
            if session.run.lab.pace and self.scene.position is None:
                session.apply(session.settings)

    # Answers

    def may_answer(self, question: Question) -> bool:
        """Tell whether its field is open. An answer needs an owner, unless it is an unmarked guess."""
        return bool(self.student) or (question.predict and not self.attempt.lesson.needs_student)

    @property
    def pending(self) -> dict[Question, str]:
        """The answers that are typed and not yet kept. A prediction is given only on purpose."""
        return {
            question: text
            for question, text in self.typing.items()
            if not question.predict and text != self.attempt.answers.get(question.id, Answer("")).text
        }

    def sound_typing(self) -> dict[Question, str]:
        """Give the pending answers that would not be refused."""
        return {question: text for question, text in self.pending.items() if not question.objection(text)}

    def keep_typing(self) -> bool:
        """Keep the answers that were typed and left. Return False if one is refused."""
        return all(self.answer(question, text) for question, text in self.pending.items())

    def _keep_sound_typing(self) -> None:
        """Keep answers while the run that they were read from is still there."""
        for question, text in self.sound_typing().items():
            self.answer(question, text)

    def answer(self, question: Question, text: str) -> bool:
        """Keep an answer. Return False if it is refused."""
        if objection := question.objection(text):
            self.answer_refused.emit(question, objection)
            return False
        self.typing.pop(question, None)
        self._make_current(self.with_answers({question: text}))
        self._uncover()
        return True

    def with_answers(self, given: Mapping[Question, str]) -> LessonAttempt:
        """Give the attempt as it would be with these answers. An empty text takes an answer back."""
        answers = dict(self.attempt.answers)
        for question, text in given.items():
            earlier = answers.pop(question.id, None)
            if not text:
                continue
            if earlier and self._keeps_evidence(question, earlier):
                answers[question.id] = Answer(text, earlier.evidence, earlier.panel_state)
            else:
                answers[question.id] = with_plots_of(self._session, text)
        return replace(self.attempt, answers=answers)

    def feedback(self, question: Question) -> str:
        """Give Markdown, once the question is answered and if this copy of the lesson has its key."""
        if not self._is_settled(question):
            return ""
        judged = verdict(question, self.attempt.answers.get(question.id), self.scene)
        return filled_in(f"{judged} {question.solution}".strip(), self.experiment)

    # The evidence behind an answer

    def _keeps_evidence(self, question: Question, earlier: Answer) -> bool:
        session = self._session
        if session is None or earlier.evidence is None or question.id in self.attempt.outdated(self.student):
            return False
        return outlasts_change(earlier.evidence, question, session, self._settings_on_arrival)

    def has_other_plots(self, question: Question) -> bool:
        """Tell whether the answer's evidence differs from a run that has come to rest on screen."""
        answer = self.attempt.answers.get(question.id)
        session = self._session
        if question.predict or not (answer and answer.evidence and session):
            return False
        return differs_from_screen(answer.evidence, session)

    def _answers_with_other_plots(self) -> list[Question]:
        questions = self._step.questions if self.under_way else []
        return [question for question in questions if self.has_other_plots(question)]

    def _compare_plots(self) -> None:
        """Tell the views when the screen comes to differ from an answer's evidence, or to show it again."""
        found = self._answers_with_other_plots()
        if found != self._with_other_plots:
            self._with_other_plots = found
            self.changed.emit()

    def use_plots_on_screen(self, question: Question) -> None:
        """Make the run on screen the evidence of an answer."""
        if not self.keep_typing() or question.id not in self.attempt.answers:
            return
        answers = dict(self.attempt.answers)
        answers[question.id] = with_plots_of(self._session, answers[question.id].text)
        self._make_current(replace(self.attempt, answers=answers))
        self._hold()

    def show_evidence(self, question: Question) -> None:
        answer = self.attempt.answers[question.id]
        if answer.evidence is not None:
            self._labs.show(answer.evidence.entry.name)
            self._labs.current.revisit(LabWork(answer.evidence, panel_state=answer.panel_state))

    def changes_behind(self, question: Question) -> str:
        """Spell out the settings that the student had changed when reading this number."""
        answer = self.attempt.answers.get(question.id)
        if not (question.kind == "number" and self.scene and answer and answer.evidence):
            return ""
        return free_changes(self.scene, self.student, answer.evidence)
