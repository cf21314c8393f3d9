"""Checks all the runs in one student's work, and puts what was found into words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from estlab.engine.core.own_code import CodeError
from estlab.engine.core.stored import stored_by
from estlab.engine.course.replay import Checker, Finding
from estlab.engine.course.report import labels_of
from estlab.engine.course.verdicts import CodeCheck, Reality, Verdict
from estlab.engine.lessons.lesson import Lesson, Question
from estlab.engine.workspace.work import LessonAttempt, RunSnapshot, Work

# The work that a check may take, in the units of `Lab.step_cost`: about a minute, and about two seconds.
# A longer run is checked in part.
_FOR_AN_ANSWER = 60_000
_FOR_ANOTHER_RUN = 2_000

_PROBLEMS = {
    Finding.CHANGED: "The results of {runs} are not what its settings give.",
    Finding.FALSE_VERSION: "The file was changed: it says that version {release} computed {runs}, in a way "
    "that this version never had.",
}
_NOTES = {
    Finding.TOO_LONG: "Checked only in part, for their length or for want of stored states: {runs}.",
    Finding.LEFT_OUT: "Not checked, because a hand-in does not hold so large a network: {runs}.",
    Finding.CODE_NOT_RUN: "The student's code was not run, so its results were not checked in: {runs}.",
    Finding.CODE_VARIES: "The student's code gives other numbers each time, so its results were not "
    "checked in: {runs}.",
    Finding.OTHER_NUMERICS: "Not checked, because version {release} computed them in another way: {runs}. "
    "Estimation Lab {release} can check them. The marks come from the stored results.",
    Finding.OTHER_STREAMS: "Not checked, because the file says that another numpy drew their random numbers: "
    "{runs}. The marks come from the stored results.",
}
_FROM_ELSEWHERE = {Finding.OTHER_NUMERICS, Finding.OTHER_STREAMS}
_ABOUT_CODE = {Finding.CODE_NOT_RUN, Finding.CODE_VARIES}


@dataclass(frozen=True)
class _SavedRun:
    name: str  # Notes call it by this, such as "answer 9a" or "the linear lab".
    snapshot: RunSnapshot
    question: Question | None = None  # A run that no answer rests on has none.


def check_runs(
    verdict: Verdict, work: Work, attempt: LessonAttempt | None, checker: Checker, with_code: bool
) -> None:
    """Fill in the verdict's `real`, `code` and `is_unchecked`, and add its problems and notes."""
    runs = list(_saved_runs(work, attempt, verdict.sheet))
    has_answers = any(run.question for run in runs)
    verdict.code = CodeCheck.NOT_CHECKED if work.code else CodeCheck.NONE
    found: dict[Finding, list[_SavedRun]] = defaultdict(list)
    findings: dict[int, Finding] = {}  # Several answers may share a snapshot, so the key is its identity.
    for run in runs:
        if id(run.snapshot) not in findings:
            findings[id(run.snapshot)] = _check(verdict, run, checker, with_code)
        finding = findings[id(run.snapshot)]
        if _matters(finding, run, has_answers):
            found[finding].append(run)

    for finding, affected in found.items():
        _describe(verdict, finding, affected)
    verdict.real = _summary(set(found))
    verdict.is_unchecked = any(finding in _NOTES and finding not in _ABOUT_CODE for finding in found)


def _saved_runs(work: Work, attempt: LessonAttempt | None, sheet: Lesson | None) -> Iterator[_SavedRun]:
    """Yield the runs behind the answers to the sheet, and then those of the labs."""
    if attempt and sheet:
        labels = labels_of(sheet)
        for _, question in sheet.questions():
            answer = attempt.answers.get(question.id)
            if answer and answer.evidence:
                yield _SavedRun(f"answer {labels[question.id]}", answer.evidence, question)
    for name, snapshot in replace(work, attempts=()).runs():
        yield _SavedRun(name, snapshot)


def _check(verdict: Verdict, saved: _SavedRun, checker: Checker, with_code: bool) -> Finding:
    """Check one run, and record what became of the student's code in it."""
    run = saved.snapshot.run
    budget = _FOR_AN_ANSWER if saved.question else _FOR_ANOTHER_RUN
    if run.lab.settings.own_code and verdict.code not in (CodeCheck.FAILED, CodeCheck.RUN):
        will_run = with_code and run.index >= run.lab.first and not stored_by(run)
        verdict.code = CodeCheck.RUN if will_run else CodeCheck.NOT_CHECKED
    try:
        return checker.check(saved.snapshot, budget, with_code)
    except CodeError as error:
        verdict.code = CodeCheck.FAILED
        verdict.problems.append(f"The code behind {saved.name} fails. {error}")
        return checker.check(saved.snapshot, budget, with_code=False)


def _matters(finding: Finding, run: _SavedRun, has_answers: bool) -> bool:
    """Tell whether a finding says anything about the marks.

    A changed file always does. But a run that no answer rests on, such as the one that the app opens with,
    casts no doubt on the answers by being too long to check.
    """
    if finding in _PROBLEMS:
        return True
    if finding is Finding.LEFT_OUT:
        return run.question is not None and run.question.kind == "number"
    return run.question is not None or not has_answers


def _describe(verdict: Verdict, finding: Finding, runs: list[_SavedRun]) -> None:
    if finding in _PROBLEMS:
        for run in runs:
            release = stored_by(run.snapshot.run)
            verdict.problems.append(_PROBLEMS[finding].format(runs=run.name, release=release))
    elif finding in _NOTES:
        by_release: dict[str, list[_SavedRun]] = defaultdict(list)
        for run in runs:
            by_release[stored_by(run.snapshot.run)].append(run)
        for release, group in by_release.items():
            text = _NOTES[finding].format(runs=", ".join(run.name for run in group), release=release)
            verdict.note(text, *(run.question.id for run in group if run.question))


def _summary(findings: set[Finding]) -> Reality:
    """Answer in a word or two whether the runs gave the same results again."""
    if not findings.isdisjoint(_PROBLEMS):
        return Reality.NO
    if findings <= {Finding.REAL}:
        return Reality.YES
    return Reality.NOT_CHECKED if findings <= _FROM_ELSEWHERE else Reality.PARTLY
