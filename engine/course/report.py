"""What a student's report holds, in order. The window lays it out as a PDF."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from string import ascii_lowercase
from typing import Literal, NamedTuple, Self

from estlab.engine import VERSION
from estlab.engine.core.cancel import report_progress
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position
from estlab.engine.core.settings import Settings
from estlab.engine.core.stored import stored_by
from estlab.engine.files.look import Look
from estlab.engine.labs import LAB_TITLES, Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Step, Student, filled_in
from estlab.engine.workspace.work import LessonAttempt, RunSnapshot, Work

_LOOK = Look(font_size=9, dpi=140)
_LONGEST_SETTING = 200  # A longer value would push the figure that it describes off the page.

Kind = Literal[
    "title", "heading", "fact", "markdown", "answer", "comment", "missing", "code", "small", "figure"
]


@dataclass(frozen=True)
class Part:
    """A paragraph or a figure. Text is shown as it is, except for "markdown", which is the lesson's own."""

    kind: Kind
    text: str = ""
    png: bytes = b""


def labels_of(lesson: Lesson) -> dict[str, str]:
    """Give the number by which people know each question, by its ID. 3b is the second question of step 3."""
    labels = {}
    for number, step in enumerate(lesson.steps):
        for place, question in enumerate(step.questions):
            letter = _letter(place) if len(step.questions) > 1 else ""
            labels[question.id] = f"{number}{letter}"
    return labels


def _letter(place: int) -> str:
    """Count a, b, …, z, aa, bb and so on."""
    rounds, letter = divmod(place, len(ascii_lowercase))
    return ascii_lowercase[letter] * (rounds + 1)


def marks_text(marks: float) -> str:
    return "1 mark" if marks == 1 else f"{marks:g} marks"


def answer_part(question: Question, text: str, experiment: Experiment | None) -> Part:
    """Show an answer. A choice is the lesson's own Markdown, and anything else is the student's text."""
    if text in question.choices:
        return Part("markdown", f"> {filled_in(text, experiment)}")
    return Part("answer", text) if text else Part("missing", "Not answered.")


def figure_of(snapshot: RunSnapshot, panel_state: PanelState, look: Look = _LOOK) -> bytes:
    """Draw the panels that were in sight as a PNG. It is empty if the run had nothing to show."""
    from estlab.engine.files.figures import figure_bytes  # matplotlib is slow to import.

    run = snapshot.as_shown()
    if run.index < run.lab.first:
        return b""
    view = panel_state.arrange(run.view(panel_state.wanted(run.lab.tabs)))
    if not view.rows:
        return b""
    return figure_bytes(replace(panel_state, zooms=()).excerpt(view), "png", look)


def report_parts(work: Work, attempt: LessonAttempt | None) -> Iterator[Part]:
    """Yield the report on a lesson or, with none, on the labs as they stand."""
    return _Report(work).parts(attempt)


def _panels_shown(snapshot: RunSnapshot, panels: PanelState) -> Hashable:
    """Give a value that is the same whenever the same panels are in sight."""
    return panels.layout(snapshot.run.lab.tabs), panels.panel if panels.filled else ""


class _Figure(NamedTuple):
    """All that decides how a figure looks. Two that are equal need to be drawn only once."""

    settings: Settings
    moment: Position
    panels: Hashable
    hidden: frozenset[str]

    @classmethod
    def of(cls, snapshot: RunSnapshot, panels: PanelState) -> Self:
        return cls(snapshot.run.lab.settings, snapshot.shown, _panels_shown(snapshot, panels), panels.hidden)


class _Report:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._codes = [work.code] if work.code else []  # Runs refer to these by number, and they stand last.
        self._last_figures: list[_Figure] = []  # The next answer may rest on the same ones.

    def parts(self, attempt: LessonAttempt | None) -> Iterator[Part]:
        yield Part("title", attempt.lesson.title if attempt else "Estimation Lab")
        if self._work.student:
            yield Part("fact", _signature(self._work.student))
        yield Part("small", f"Written {datetime.now():%Y-%m-%d %H:%M} by Estimation Lab {VERSION}.")
        yield from self._lesson(attempt) if attempt else self._labs()
        for number, code in enumerate(self._codes, 1):
            remark = ", as it stands in the editor" if code == self._work.code else ""
            yield Part("heading", f"Code {number}{remark}")
            yield Part("code", code)

    def _labs(self) -> Iterator[Part]:
        for lab in self._work.labs.values():
            yield Part("heading", f"The {LAB_TITLES[lab.current.entry.name]} lab")
            yield from self._run(lab.current, [lab.panel_state])

    def _lesson(self, attempt: LessonAttempt) -> Iterator[Part]:
        labels = labels_of(attempt.lesson)
        missing = [labels[question.id] for _, question in attempt.unanswered(self._work.student)]
        if missing:
            yield Part("missing", f"Not answered: {', '.join(missing)}.")
        else:
            yield Part("fact", "All questions are answered.")
        steps = attempt.lesson.steps
        for number, step in enumerate(steps):
            report_progress(number, len(steps))
            if step.questions:
                yield Part("heading", f"{number}. {step.title}" if number else step.title)
                yield from self._step(attempt, step)

    def _step(self, attempt: LessonAttempt, step: Step) -> Iterator[Part]:
        """Yield the step's text, with each answer and its figures under the question."""
        labels = labels_of(attempt.lesson)
        experiment = step.scene.experiment_for(self._work.student) if step.scene else None
        for part in step.parts:
            if isinstance(part, str):
                yield Part("markdown", filled_in(part, experiment))
                continue
            worth = f"prediction, {marks_text(part.marks)}" if part.predict else marks_text(part.marks)
            yield Part("markdown", f"**{labels[part.id]}** ({worth}). {filled_in(part.ask, experiment)}")
            answer = attempt.answers.get(part.id)
            yield answer_part(part, answer.text if answer else "", experiment)
            # A prediction was made with the result covered, so a later answer has the better figure.
            wants_figure = not part.predict or part is step.questions[-1]
            if wants_figure and answer and answer.text and answer.evidence:
                yield from self._evidence(step, answer.evidence, answer.panel_state)

    def _evidence(self, step: Step, snapshot: RunSnapshot, in_sight: PanelState) -> Iterator[Part]:
        """Yield the step's own panels, which the question may rest on, and those that were in sight."""
        wanted = [step.scene.panels, in_sight] if step.scene else [in_sight]
        # If both show the same panels, the curves that the student chose count.
        by_panels = {_panels_shown(snapshot, panels): panels for panels in wanted}
        figures = {_Figure.of(snapshot, panels): panels for panels in by_panels.values()}
        new = [panels for figure, panels in figures.items() if figure not in self._last_figures]
        self._last_figures = list(figures)
        if new:
            yield from self._run(snapshot, new)

    def _run(self, snapshot: RunSnapshot, panel_states: list[PanelState]) -> Iterator[Part]:
        """Yield a figure for each choice of panels, and then the settings that made them."""
        for panels in panel_states:
            if png := figure_of(snapshot, panels):
                yield Part("figure", png=png)
        moment = f"{LAB_TITLES[snapshot.entry.name]} lab, after {snapshot.as_shown().progress}"
        yield Part("small", f"{moment}: {'; '.join(self._facts(snapshot))}. Other settings are the defaults.")

    def _facts(self, snapshot: RunSnapshot) -> list[str]:
        """List what one needs to repeat the run: the seed, changed settings, edits and the code's number."""
        settings = snapshot.run.lab.settings
        named_apart = ("seed", "edits", settings.code_key())
        changed = [key for key in settings.differences(snapshot.entry.settings()) if key not in named_apart]
        facts = [f"{key} = {settings.spelt(key, _LONGEST_SETTING)}" for key in ("seed", *changed)]
        facts += map(str, settings.edits)
        if code := settings.own_code:
            if code not in self._codes:
                self._codes.append(code)
            facts.append(f"code {self._codes.index(code) + 1}")
        if snapshot.has_other_numerics:
            facts.append(f"computed by version {stored_by(snapshot.run)}")
        return facts


def _signature(student: Student) -> str:
    """Give the name and the ID. A marker who has only the PDF also needs the ID that chose the settings."""
    signature = f"{student.name}, ID {student.id}"
    return f"{signature} (the ID {student.first_id} chose the settings)" if student.first_id else signature
