"""Checks and marks handed-in files. Each gets a verdict, whatever is wrong with any of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from estlab.engine.core.cancel import Cancelled, raise_if_cancelled, report_progress, time_limit
from estlab.engine.core.charts import short
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER, CodeError
from estlab.engine.core.run import Run
from estlab.engine.core.stored import stored_by
from estlab.engine.course.hand_ins import HandedFile, handed_in, sender_of
from estlab.engine.course.keys import has_key
from estlab.engine.course.replay import Checker, Finding
from estlab.engine.course.verdicts import Verdict, one_for_each_student
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Scene, read_number
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.engine.lessons.student_copy import student_text
from estlab.engine.workspace.work import Answer, LessonAttempt, RunSnapshot, Work, changed_locks, free_changes
from estlab.engine.workspace.work_reader import read_work

# So much work goes into the run behind one answer, and into any other run. A longer one is checked in part.
_FOR_AN_ANSWER, _FOR_ANOTHER_RUN = 60_000, 2_000
_GIVE_UP_AFTER = 1800  # These seconds only guard against a file that would never end.
_UNCHECKED = {
    Finding.TOO_LONG: "Checked only in part, for their length or for want of stored states: {runs}.",
    Finding.LEFT_OUT: "Not checked, because a hand-in does not hold so large a network: {runs}.",
    Finding.CODE_NOT_RUN: "The student's code was not run, so its results were not checked in: {runs}.",
    Finding.CODE_VARIES: "The student's code gives other numbers each time, so its results were not "
    "checked in: {runs}.",
    Finding.OTHER_NUMERICS: "Not checked, because version {release} computed them in another way: {runs}. "
    "Estimation Lab {release} can check them. The marks come from the stored results.",
}


def verify(source: Path, lesson: Lesson | None, run_code: bool) -> list[Verdict]:
    """Give a verdict on each student's work on each sheet."""
    return Marker([lesson] if lesson else [], run_code).verify(handed_in(source))


class Marker:
    """It remembers each file that it has examined, so a late hand-in costs only its own check."""

    def __init__(self, keys: Sequence[Lesson], run_code: bool) -> None:
        self._keys = {lesson.title: lesson for lesson in keys}
        self._run_code, self._checker = run_code, Checker()
        self._examined: dict[str, list[Verdict]] = {}  # by the digest of the file

    def verify(self, files: Sequence[HandedFile], seen: Callable[[], object] = lambda: None) -> list[Verdict]:
        """`seen` is called after each file."""
        verdicts: list[Verdict] = []
        for done, file in enumerate(files):
            report_progress(done, len(files))
            if file.is_work:
                sender = sender_of(file.name)
                verdicts += (
                    replace(v, file=file.name, source=file, sender=sender) for v in self._examine(file)
                )
            seen()
        return one_for_each_student(verdicts, [file for file in files if not file.is_work])

    def _examine(self, file: HandedFile) -> list[Verdict]:
        verdicts = [Verdict(file.name)]
        try:
            with time_limit(_GIVE_UP_AFTER):
                content = file.read()
                digest = verdicts[0].digest = hashlib.blake2b(content).hexdigest()
                if digest not in self._examined:
                    self._fill_in(verdicts, read_work(Path("The file"), content, try_views=False))
                    self._examined[digest] = verdicts
                return self._examined[digest]
        except Cancelled:
            raise_if_cancelled()
            verdicts[-1].problems.append(f"Its check was given up after {_GIVE_UP_AFTER // 60} minutes.")
        except InputError as error:
            verdicts[-1].problems.append(str(error))
        except Exception as error:  # A changed file can break any assumption of any lab.
            verdicts[-1].problems.append(f"The file is damaged: {type(error).__name__}: {str(error)[:200]}")
        return verdicts

    def _fill_in(self, verdicts: list[Verdict], work: Work) -> None:
        """Fill in the one verdict given, and add another for each further sheet."""
        first = verdicts[0]
        if student := work.student:
            first.name, first.id, first.first_id = student.name, student.id, student.first_id
        first.stamps = {answer.stamp for attempt in work.attempts for answer in attempt.answers.values()}
        attempts, blank = self._attempts_to_mark(work), replace(first)
        with RUNNER.allowing(
            snapshot.run.lab.settings.own_code for _, snapshot in work.runs() if self._run_code
        ):
            for attempt in attempts:
                if attempt is not attempts[0]:
                    verdicts.append(replace(blank, answers={}, marks={}, expected={}, problems=[], notes=[]))
                self._mark(verdicts[-1], work, attempt)
                self._check_runs(verdicts[-1], replace(work, attempts=(attempt,)))
                if others := [other.lesson.title for other in attempts if other is not attempt]:
                    verdicts[-1].notes.append(f"The file also has a row for {', '.join(others)}.")
            if not attempts:
                if self._keys:
                    which = next(iter(self._keys)) if len(self._keys) == 1 else "of any of your answer keys"
                    first.problems.append(f"It does not hold the lesson {which}.")
                self._check_runs(first, work)

    def _attempts_to_mark(self, work: Work) -> list[LessonAttempt]:
        """Choose each answered sheet, or else the lesson with most answers. With keys, only theirs count."""
        attempts = [each for each in work.attempts if each.lesson.title in self._keys or not self._keys]
        attempts.sort(key=lambda each: (each.lesson.hand_in, len(each.answers)), reverse=True)
        sheets = {each.lesson.title: each for each in attempts[::-1] if each.lesson.hand_in and each.answers}
        return [sheets[title] for title in sorted(sheets)] or attempts[:1]

    def _mark(self, verdict: Verdict, work: Work, attempt: LessonAttempt) -> None:
        """A key in the student's own file could be anything, so it gives no marks."""
        trusted = self._keys.get(attempt.lesson.title) or _bundled_original(attempt.lesson)
        lesson = trusted or attempt.lesson
        verdict.lesson, verdict.sheet = lesson.title, lesson
        verdict.last_answered = max((_seconds(answer.time) for answer in attempt.answers.values()), default=0)
        if trusted is None:
            verdict.notes.append("Give your own copy of the lesson to get marks, and to check its locks.")
        elif not has_key(trusted) and lesson.hand_in:
            verdict.notes.append("There is no answer key. Give the teacher's file to get automatic marks.")
        if trusted and student_text(trusted) != student_text(attempt.lesson):
            verdict.notes.append(
                "Its lesson differs from yours, or from the built-in one. That one was used."
            )
        if lesson.hand_in and has_key(attempt.lesson):
            verdict.notes.append("Its copy of the lesson holds the answers.")
        if lesson.needs_student and work.student is None:
            verdict.problems.append("It has no student ID.")
        if verdict.first_id:
            verdict.notes.append(f"The ID was corrected from {verdict.first_id}, which chose the settings.")
        for number, question in lesson.questions():
            answer, scene = attempt.answers.get(question.id, Answer("")), lesson.steps[number].scene
            verdict.answers[question.id], verdict.marks[question.id] = answer.text, None
            verdict.out_of += question.marks
            if scene and answer.text:
                changes = changed_locks(scene, work.student, answer.evidence)
                verdict.problems += [f"Answer {question.id} was given with {change}." for change in changes]
            try:
                if question.kind == "number" and answer.text:
                    verdict.answers[question.id] = read_number(answer.text)
                if trusted and (right := self._is_right(verdict, work, question, answer, scene)) is not None:
                    verdict.marks[question.id] = question.marks * right
            except InputError as error:
                verdict.note(f"Answer {question.id} is left to you: {error}", question.id)

    def _is_right(
        self, verdict: Verdict, work: Work, question: Question, answer: Answer, scene: Scene | None
    ) -> bool | None:
        """An answer may be read before or after trying other free settings, so either run may fit it."""
        snapshot = answer.evidence
        if not answer.text:
            return False

        def fits(run: Run | None) -> bool | None:
            right = question.is_right(answer.text, run)
            if right or (right is not None and question.id not in verdict.expected):
                expected = question.expected(run)
                verdict.expected[question.id] = (
                    expected if isinstance(expected, str) else short(expected or 0, 4)
                )
            return right

        if not (question.reads_results and scene and snapshot):
            return fits(snapshot.run if snapshot else None)
        right, code = fits(self._at_goal(scene, snapshot)), snapshot.run.lab.settings.own_code
        if code and not self._run_code:
            verdict.note(
                f"The mark for {question.id} comes from a run with code that was not run.", question.id
            )
        if changes := free_changes(scene, work.student, snapshot):
            note = f"Answer {question.id} was given with {changes}"
            wanted = scene.experiment_for(work.student)
            if not (right or code) and fits(self._played(scene, wanted)):
                verdict.note(
                    f"{note}. It fits the run with the step's own settings, so it counts.", question.id
                )
                return True
            verdict.note(f"{note}, and was marked against that run.", question.id)
        return right

    def _at_goal(self, scene: Scene, snapshot: RunSnapshot) -> Run:
        """The key is the step's result, however early the answer came."""
        run = snapshot.run
        if scene.is_reached_by(run):
            return run
        if run.lab.settings.own_code:  # It may have been stopped because it never ends.
            raise InputError("it was given before the run with the student's code had ended.")
        if stored_by(run):
            return self._played(scene, Experiment(snapshot.entry, run.lab.settings))
        return run.seek(_affordable(scene, run))

    def _played(self, scene: Scene, experiment: Experiment) -> Run:
        start = Run.begin(experiment.build())
        return self._checker.rerun(start.lab, _affordable(scene, start))

    def _check_runs(self, verdict: Verdict, work: Work) -> None:
        """A run that no answer rests on, such as the one that the app opens with, casts no doubt on them."""
        has_answers = any(name.startswith("answer") for name, _ in work.runs())
        questions = (question for _, question in verdict.sheet.questions()) if verdict.sheet else ()
        read_from = {f"answer {question.id}" for question in questions if question.kind == "number"}
        findings, unchecked = set(), defaultdict(list)
        verdict.code = "not checked" if work.code else "none"
        for name, snapshot in work.runs():
            is_answer = name.startswith("answer")
            finding = self._check_run(
                verdict, name, snapshot, _FOR_AN_ANSWER if is_answer else _FOR_ANOTHER_RUN
            )
            if finding is Finding.CHANGED:
                verdict.problems.append(f"The results of {name} are not what its settings give.")
            if finding is Finding.LEFT_OUT and name not in read_from:
                continue
            if finding is Finding.CHANGED or is_answer or not has_answers:
                findings.add(finding)
                if finding in _UNCHECKED:
                    unchecked[finding, stored_by(snapshot.run)].append(name)
        for (finding, release), names in unchecked.items():
            questions_meant = (name.removeprefix("answer ") for name in names if has_answers)
            verdict.note(_UNCHECKED[finding].format(runs=", ".join(names), release=release), *questions_meant)
        if Finding.CHANGED in findings:
            verdict.real = "no"
        elif findings == {Finding.OTHER_NUMERICS}:
            verdict.real = "not checked"
        else:
            verdict.real = "partly" if unchecked else "yes"

    def _check_run(self, verdict: Verdict, name: str, snapshot: RunSnapshot, budget: float) -> Finding:
        run = snapshot.run
        if run.lab.settings.own_code and verdict.code not in ("failed", "run"):
            is_run = self._run_code and run.index >= run.lab.first and not stored_by(run)
            verdict.code = "run" if is_run else "not checked"
        try:
            return self._checker.check(snapshot, budget, self._run_code)
        except CodeError as error:
            verdict.code = "failed"
            verdict.problems.append(f"The code behind {name} fails. {error}")
            return self._checker.check(snapshot, budget, with_code=False)


def _affordable(scene: Scene, run: Run) -> int:
    """Give the step's goal, unless playing on to it is too much work."""
    goal = scene.goal(run.lab).steps
    if (goal - run.index) * run.lab.step_cost > 4 * _FOR_AN_ANSWER:
        raise InputError("its run is too long to be played to the end.")
    return goal


def _bundled_original(lesson: Lesson) -> Lesson | None:
    return next((each for each in map(bundled_lesson, BUNDLED) if each.title == lesson.title), None)


def _seconds(time: str) -> float:
    try:
        return datetime.fromisoformat(time).timestamp()
    except (ValueError, OSError, OverflowError):
        return 0.0
