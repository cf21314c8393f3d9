"""Checks and marks a batch of handed-in files. Each gets a verdict, whatever is wrong with any of them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.core.cancel import Cancelled, raise_if_cancelled, report_progress, time_limit
from engine.core.errors import InputError
from engine.core.lab import Cell
from engine.core.own_code import RUNNER, CodeError
from engine.core.run import Run
from engine.core.stored import stored_by
from engine.course.replay import Checker, Finding
from engine.files.disk import read_bytes
from engine.labs import Experiment
from engine.lessons.lesson import Lesson, Question, Scene, read_number
from engine.lessons.library import BUNDLED, bundled_lesson
from engine.lessons.text import student_text
from engine.workspace.work import Answer, LessonAttempt, RunSnapshot, Work, changed_locks, free_changes
from engine.workspace.work_reader import read_work
from engine.workspace.work_schema import MAX_BYTES, SUFFIX

MOST_FILES = 2000
# So much work goes into the run behind one answer, and into any other run. A longer one is checked in part.
_FOR_AN_ANSWER, _FOR_ANOTHER_RUN = 60_000, 2_000
_GIVE_UP_AFTER = 1800  # These seconds only guard against a file that would never end.
_UNCHECKED = {
    Finding.TOO_LONG: "Checked only in part, for their length or for want of stored states: {runs}.",
    Finding.CODE_NOT_RUN: "The student's code was not run, so its results were not checked in: {runs}.",
    Finding.CODE_VARIES: "The student's code gives other numbers each time, so its results were not "
    "checked in: {runs}.",
    Finding.OTHER_NUMERICS: "Not checked, because version {release} computed them in another way: {runs}. "
    "Estimation Lab {release} can check them. The marks come from the stored results.",
}


@dataclass
class Verdict:
    file: str
    name: str = ""
    id: str = ""
    lesson: str = ""
    real: str = ""
    code: str = ""
    answers: dict[str, Cell] = field(default_factory=dict)
    marks: dict[str, float | None] = field(default_factory=dict)  # None is left to the marker.
    out_of: float = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shared_if_copied: list[tuple[str, str]] = field(default_factory=list)  # what it is, and its value


def handed_in(source: Path) -> list[Path]:
    """Course sites put each student's file in a folder of its own, so those are searched too."""
    if not source.is_dir():
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
        return [source]
    found = (path for path in source.rglob("*") if path.suffix.lower() == SUFFIX and path.is_file())
    files = sorted(path for path in found if not path.name.startswith("._"))  # macOS adds those to a zip.
    if not 0 < len(files) <= MOST_FILES:
        raise InputError(f"{source} holds {len(files) or 'no'} {SUFFIX} files; it takes 1 to {MOST_FILES:,}.")
    return files


def verify(
    source: Path, lesson: Lesson | None, run_code: bool, seen: Callable[[], object] = lambda: None
) -> list[Verdict]:
    """Give a verdict on each sheet in each file. `seen` is called after each file."""
    files, marker, verdicts = handed_in(source), _Marker(lesson, run_code), []
    for done, path in enumerate(files):
        report_progress(done, len(files))
        verdicts += marker.examine(
            path, path.relative_to(source).as_posix() if source.is_dir() else path.name
        )
        seen()
    _flag_copies(verdicts)
    return verdicts


class _Marker:
    def __init__(self, lesson: Lesson | None, run_code: bool) -> None:
        self._lesson, self._run_code, self._checker = lesson, run_code, Checker()

    def examine(self, path: Path, name: str) -> list[Verdict]:
        verdicts = [Verdict(name)]
        try:
            with time_limit(_GIVE_UP_AFTER):
                self._examine(path, verdicts)
        except Cancelled:
            raise_if_cancelled()
            verdicts[-1].problems.append(f"Its check was given up after {_GIVE_UP_AFTER // 60} minutes.")
        except InputError as error:
            verdicts[-1].problems.append(str(error).replace(str(path), "The file"))
        except Exception as error:  # A changed file can break any assumption of any lab.
            verdicts[-1].problems.append(f"The file is damaged: {type(error).__name__}: {str(error)[:200]}")
        return verdicts

    def _examine(self, path: Path, verdicts: list[Verdict]) -> None:
        """Fill in the one verdict given, and add another for each further sheet."""
        content, first = read_bytes(path, MAX_BYTES), verdicts[0]
        first.shared_if_copied.append(("is the same file as", hashlib.blake2b(content).hexdigest()))
        work = read_work(path, content, try_views=False)
        if work.student:
            first.name, first.id = work.student.name, work.student.id
            first.shared_if_copied.append(("has the same ID as", work.student.key))
        stamps = (answer.stamp for attempt in work.attempts for answer in attempt.answers.values())
        first.shared_if_copied += [("shares saved answers with", stamp) for stamp in stamps]
        attempts = self._attempts_to_mark(work)
        with RUNNER.allowing(kept.run.lab.settings.own_code for _, kept in work.runs() if self._run_code):
            for attempt in attempts:
                if attempt is not attempts[0]:
                    verdicts.append(Verdict(first.file, first.name, first.id))
                    verdicts[-1].shared_if_copied = first.shared_if_copied
                self._mark(verdicts[-1], work, attempt)
                self._check_runs(verdicts[-1], replace(work, attempts=(attempt,)))
                if others := [other.lesson.title for other in attempts if other is not attempt]:
                    verdicts[-1].notes.append(f"The file also has a row for {', '.join(others)}.")
            if not attempts:
                if self._lesson:
                    first.problems.append(f"It does not hold the lesson {self._lesson.title}.")
                self._check_runs(first, work)

    def _attempts_to_mark(self, work: Work) -> list[LessonAttempt]:
        """Choose the marker's lesson, or else each answered sheet, or else the lesson with most answers."""
        attempts = sorted(work.attempts, key=lambda s: (s.lesson.hand_in, len(s.answers)), reverse=True)
        if self._lesson:
            return [s for s in attempts if s.lesson.title == self._lesson.title][:1]
        sheets = [s for s in attempts if s.lesson.hand_in and s.answers]
        return sorted(sheets, key=lambda s: s.lesson.title) or attempts[:1]

    def _mark(self, verdict: Verdict, work: Work, attempt: LessonAttempt) -> None:
        """A key in the student's own file could be anything, so it gives no marks."""
        trusted = self._lesson or _bundled_original(attempt.lesson)
        lesson = trusted or attempt.lesson
        verdict.lesson = lesson.title
        if trusted is None:
            verdict.notes.append("Give your own copy of the lesson to get marks, and to check its locks.")
        elif student_text(trusted) != student_text(attempt.lesson):
            verdict.notes.append("Its lesson differs from yours, or from the shipped one. That one was used.")
        if lesson.hand_in and any(q.answer is not None or q.solution for _, q in attempt.lesson.questions()):
            verdict.notes.append("Its copy of the lesson holds the answers.")
        if lesson.needs_student and work.student is None:
            verdict.problems.append("It has no student ID.")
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
                verdict.notes.append(f"Answer {question.id} is left to you: {error}")

    def _is_right(
        self, verdict: Verdict, work: Work, question: Question, answer: Answer, scene: Scene | None
    ) -> bool | None:
        """An answer may be read before or after trying other free settings, so either run may fit it."""
        kept = answer.evidence
        if not answer.text:
            return False
        if not (question.reads_results and scene and kept):
            return question.is_right(answer.text, kept.run if kept else None)
        right, code = (
            question.is_right(answer.text, self._at_goal(scene, kept)),
            kept.run.lab.settings.own_code,
        )
        if code and not self._run_code:
            verdict.notes.append(f"The mark for {question.id} comes from a run with code that was not run.")
        if changes := free_changes(scene, work.student, kept):
            note = f"Answer {question.id} was given with {changes}"
            wanted = scene.experiment_for(work.student)
            if not (right or code) and question.is_right(answer.text, self._played(scene, wanted)):
                verdict.notes.append(f"{note}. It fits the run with the step's own settings, so it counts.")
                return True
            verdict.notes.append(f"{note}, and was marked against that run.")
        return right

    def _at_goal(self, scene: Scene, kept: RunSnapshot) -> Run:
        """The key is the step's result, however early the answer came."""
        run = kept.run
        if scene.is_reached_by(run):
            return run
        if run.lab.settings.own_code:  # It may have been stopped because it never ends.
            raise InputError("it was given before the run with the student's code had ended.")
        if stored_by(run):
            return self._played(scene, Experiment(kept.entry, run.lab.settings))
        return run.seek(_affordable(scene, run))

    def _played(self, scene: Scene, experiment: Experiment) -> Run:
        start = Run.begin(experiment.build())
        return self._checker.rerun(start.lab, _affordable(scene, start))

    def _check_runs(self, verdict: Verdict, work: Work) -> None:
        """A run that no answer rests on, such as the one that the app opens with, casts no doubt on them."""
        has_answers = any(name.startswith("answer") for name, _ in work.runs())
        findings, unchecked = set(), defaultdict(list)
        verdict.code = "not checked" if work.code else "none"
        for name, kept in work.runs():
            is_answer = name.startswith("answer")
            finding = self._check_run(verdict, name, kept, _FOR_AN_ANSWER if is_answer else _FOR_ANOTHER_RUN)
            if finding is Finding.CHANGED:
                verdict.problems.append(f"The results of {name} are not what its settings give.")
            if finding is Finding.CHANGED or is_answer or not has_answers:
                findings.add(finding)
                if finding in _UNCHECKED:
                    unchecked[finding, stored_by(kept.run)].append(name)
        for (finding, release), names in unchecked.items():
            verdict.notes.append(_UNCHECKED[finding].format(runs=", ".join(names), release=release))
        if Finding.CHANGED in findings:
            verdict.real = "no"
        elif findings == {Finding.OTHER_NUMERICS}:
            verdict.real = "not checked"
        else:
            verdict.real = "partly" if unchecked else "yes"

    def _check_run(self, verdict: Verdict, name: str, kept: RunSnapshot, budget: float) -> Finding:
        run = kept.run
        if run.lab.settings.own_code and verdict.code not in ("failed", "run"):
            is_run = self._run_code and run.index >= run.lab.first and not stored_by(run)
            verdict.code = "run" if is_run else "not checked"
        try:
            return self._checker.check(kept, budget, self._run_code)
        except CodeError as error:
            verdict.code = "failed"
            verdict.problems.append(f"The code behind {name} fails. {error}")
            return self._checker.check(kept, budget, with_code=False)


def _affordable(scene: Scene, run: Run) -> int:
    """Give the step's goal, unless playing on to it is too much work."""
    goal = scene.goal(run.lab).steps
    if (goal - run.index) * run.lab.step_cost > 4 * _FOR_AN_ANSWER:
        raise InputError("its run is too long to be played to the end.")
    return goal


def _bundled_original(lesson: Lesson) -> Lesson | None:
    return next((each for each in map(bundled_lesson, BUNDLED) if each.title == lesson.title), None)


def _flag_copies(verdicts: Sequence[Verdict]) -> None:
    holders = defaultdict(list)
    for verdict in verdicts:
        for sign in verdict.shared_if_copied:
            holders[sign].append(verdict.file)
    for verdict in verdicts:
        twins: dict[str, str] = {}
        for sign in verdict.shared_if_copied:
            twins = dict.fromkeys((file for file in holders[sign] if file != verdict.file), sign[0]) | twins
        verdict.problems += [f"Duplicate: it {how} {file}." for file, how in sorted(twins.items())[:5]]
