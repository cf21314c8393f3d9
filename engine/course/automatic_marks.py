"""Marks the numbers and the choices of one student's answers to one lesson."""

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Run
from estlab.engine.core.stored import stored_by
from estlab.engine.core.wording import short
from estlab.engine.course.replay import Checker
from estlab.engine.course.report import labels_of
from estlab.engine.course.verdicts import Verdict
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Scene
from estlab.engine.workspace.work import Answer, LessonAttempt, RunSnapshot, changed_locks, free_changes

# Playing a run on to its step's goal may cost this much, in the units of `Lab.step_cost`: about four minutes.
_MOST_WORK = 240_000
_DIGITS_SHOWN = 4


def spell_expected(expected: str | float | None) -> str:
    """Write a right answer for people. It is empty if there is no key."""
    if isinstance(expected, int | float):
        return short(expected, _DIGITS_SHOWN)
    return expected or ""


class AutomaticMarks:
    """It writes the answers, their marks and what it notices into the verdict."""

    def __init__(self, verdict: Verdict, sheet: Lesson, checker: Checker, code_is_run: bool) -> None:
        self._verdict = verdict
        self._sheet = sheet
        self._labels = labels_of(sheet)
        self._checker = checker
        self._code_is_run = code_is_run

    def give(self, attempt: LessonAttempt, key_is_trusted: bool) -> None:
        """Record each answer and check its locks. Only a trusted key gives marks."""
        verdict = self._verdict
        for step, question in self._sheet.questions():
            answer = attempt.answers.get(question.id, Answer(""))
            scene = self._sheet.steps[step].scene
            label = self._labels[question.id]
            verdict.answers[question.id] = answer.text
            verdict.marks[question.id] = None
            if scene and answer.text:
                for change in changed_locks(scene, verdict.student, answer.evidence):
                    verdict.problems.append(f"Answer {label} was given with {change}.")
            try:
                if question.kind == "number" and answer.text:
                    verdict.answers[question.id] = question.number_in(answer.text)
                is_right = self._is_right(question, answer, scene) if key_is_trusted else None
            except InputError as error:
                verdict.note(f"Answer {label} is left to you: {error}", question.id)
                continue
            if is_right is not None:
                verdict.marks[question.id] = question.marks if is_right else 0

    def _is_right(self, question: Question, answer: Answer, scene: Scene | None) -> bool | None:
        """Judge an answer. None leaves it to the marker."""
        if not answer.text:
            return False
        evidence = answer.evidence
        if question.reads_results and scene and evidence:
            return self._is_read_right(question, answer.text, scene, evidence)
        return self._fits(question, answer.text, evidence.run if evidence else None)

    def _is_read_right(
        self, question: Question, text: str, scene: Scene, evidence: RunSnapshot
    ) -> bool | None:
        """Judge a number that is read from a run.

        A student may read it, change a free setting and only then type it. So either run may fit.
        """
        verdict = self._verdict
        label = self._labels[question.id]
        run = self._at_goal(scene, evidence)
        if question.answer is not None and question.misses_goal(run):
            verdict.note(f"The run behind {label} does not reach the question's goal.", question.id)
            return False

        is_right = self._fits(question, text, run)
        has_code = bool(evidence.run.lab.settings.own_code)
        if has_code and not self._code_is_run:
            verdict.note(f"The mark for {label} comes from a run with code that was not run.", question.id)

        changes = free_changes(scene, verdict.student, evidence)
        if not changes:
            return is_right
        given = f"Answer {label} was given with {changes}"
        if not is_right and not has_code:
            unchanged = self._played(scene, scene.experiment_for(verdict.student))
            if self._fits(question, text, unchanged):
                verdict.note(
                    f"{given}. It fits the run with the step's own settings, so it counts.", question.id
                )
                return True
        verdict.note(f"{given}, and was marked against that run.", question.id)
        return is_right

    def _fits(self, question: Question, text: str, run: Run | None) -> bool | None:
        """Judge the answer by one run. The right answer is recorded from the first run, or one that fits."""
        is_right = question.is_right(text, run)
        if is_right or (is_right is not None and question.id not in self._verdict.expected):
            self._verdict.expected[question.id] = spell_expected(question.expected(run, text))
        return is_right

    def _at_goal(self, scene: Scene, evidence: RunSnapshot) -> Run:
        """Give the student's run at the step's goal. That is the key, however early the answer came."""
        run = evidence.run
        if scene.is_reached_by(run):
            return run
        if run.lab.settings.own_code:  # It may have been stopped because it never ends.
            raise InputError("it was given before the run with the student's code had ended.")
        if stored_by(run):
            return self._played(scene, Experiment(evidence.entry, run.lab.settings))
        return run.seek(_affordable_goal(scene, run))

    def _played(self, scene: Scene, experiment: Experiment) -> Run:
        """Play an experiment from its start to the step's goal."""
        start = Run.begin(experiment.build())
        return self._checker.rerun(start.lab, _affordable_goal(scene, start))


def _affordable_goal(scene: Scene, run: Run) -> int:
    """Give the step's goal in steps, unless playing on to it is too much work."""
    goal = scene.goal(run.lab).steps
    if (goal - run.index) * run.lab.step_cost > _MOST_WORK:
        raise InputError("its run is too long to be played to the end.")
    return goal
