"""What a report holds, in order. The window lays it out as a PDF."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from string import ascii_lowercase
from typing import Literal

from estlab.engine import VERSION
from estlab.engine.core.cancel import report_progress
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.stored import stored_by
from estlab.engine.files.look import Look
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Step, filled_in
from estlab.engine.workspace.work import LessonAttempt, RunSnapshot, Work

_LOOK = Look(font_size=9, dpi=140)


@dataclass(frozen=True)
class Part:
    """Only "markdown" is ever interpreted, and it is the lesson's own."""

    kind: Literal[
        "title", "heading", "fact", "markdown", "answer", "comment", "missing", "code", "small", "figure"
    ]
    text: str = ""
    png: bytes = b""


def labels_of(lesson: Lesson) -> dict[str, str]:
    """Number the questions for people: 3b is the second question of step 3."""
    return {
        question.id: f"{number}{_letter(place) if len(step.questions) > 1 else ''}"
        for number, step in enumerate(lesson.steps)
        for place, question in enumerate(step.questions)
    }


def _letter(place: int) -> str:
    return ascii_lowercase[place % 26] * (place // 26 + 1)


def marks_text(marks: float) -> str:
    return "1 mark" if marks == 1 else f"{marks:g} marks"


def answer_part(question: Question, text: str, experiment: Experiment | None) -> Part:
    if text in question.choices:
        return Part("markdown", f"> {filled_in(text, experiment)}")
    return Part("answer", text) if text else Part("missing", "Not answered.")


def figure_of(snapshot: RunSnapshot, panel_state: PanelState, look: Look = _LOOK) -> bytes:
    """Draw the panels that were in sight as a PNG. It is empty if the run had nothing to show."""
    from estlab.engine.files.figures import figure_bytes  # matplotlib is slow to import

    run = snapshot.as_shown()
    if run.index < run.lab.first:
        return b""
    view = panel_state.arrange(run.view(panel_state.wanted(run.lab.tabs)))
    return figure_bytes(replace(panel_state, zooms=()).excerpt(view), "png", look) if view.rows else b""


def report_parts(work: Work, attempt: LessonAttempt | None) -> Iterator[Part]:
    yield Part("title", attempt.lesson.title if attempt else "Estimation Lab")
    if work.student:
        yield Part("fact", f"{work.student.name}, ID {work.student.id}")
    yield Part("small", f"Written {datetime.now():%Y-%m-%d %H:%M} by Estimation Lab {VERSION}.")
    codes = [work.code] * bool(work.code)
    if attempt:
        yield from _answers(work, attempt, codes)
    else:
        for lab in work.labs.values():
            yield Part("heading", f"The {lab.current.entry.title} lab")
            yield from _run(lab.current, [lab.panel_state], codes)
    for number, code in enumerate(codes, 1):
        yield Part("heading", f"Code {number}" + ", as it stands in the editor" * (code == work.code))
        yield Part("code", code)


def _answers(work: Work, attempt: LessonAttempt, codes: list[str]) -> Iterator[Part]:
    labels, steps = labels_of(attempt.lesson), attempt.lesson.steps
    if missing := [labels[question.id] for _, question in attempt.unanswered(work.student)]:
        yield Part("missing", f"Not answered: {', '.join(missing)}.")
    else:
        yield Part("fact", "All questions are answered.")
    drawn: list[object] = []  # It holds the last figure, which the next answer may share.
    for number, step in enumerate(steps):
        report_progress(number, len(steps))
        if step.questions:
            yield Part("heading", f"{number}. {step.title}" if number else step.title)
            yield from _step(work, attempt, step, codes, drawn)


def _step(
    work: Work, attempt: LessonAttempt, step: Step, codes: list[str], drawn: list[object]
) -> Iterator[Part]:
    """A question may rest on the step's text and on its own panels, wherever the student was looking."""
    labels, scene = labels_of(attempt.lesson), step.scene
    experiment = scene.experiment_for(work.student) if scene else None
    for part in step.parts:
        if isinstance(part, str):
            yield Part("markdown", filled_in(part, experiment))
            continue
        about = ("prediction, " if part.predict else "") + marks_text(part.marks)
        yield Part("markdown", f"**{labels[part.id]}** ({about}). {filled_in(part.ask, experiment)}")
        answer = attempt.answers.get(part.id)
        yield answer_part(part, answer.text if answer else "", experiment)
        is_last = part is step.questions[-1]
        if answer and answer.text and (snapshot := answer.evidence) and (is_last or not part.predict):
            tabs = snapshot.run.lab.tabs
            states = (*([scene.panels] if scene else []), answer.panel_state)
            views = {(s.layout(tabs), s.panel if s.filled else ""): s for s in states}
            shown = [(snapshot.run.lab.settings, snapshot.shown, key, s.hidden) for key, s in views.items()]
            if new := [s for s, each in zip(views.values(), shown, strict=True) if each not in drawn]:
                yield from _run(snapshot, new, codes)
            drawn[:] = shown


def _run(snapshot: RunSnapshot, panel_states: list[PanelState], codes: list[str]) -> Iterator[Part]:
    run = snapshot.as_shown()
    settings = run.lab.settings
    yield from (Part("figure", png=png) for state in panel_states if (png := figure_of(snapshot, state)))
    apart = "seed", "edits", settings.code_key()
    keys = [key for key in settings.differences(snapshot.entry.settings()) if key not in apart]
    facts = [f"{key} = {settings.spelt(key, 200)}" for key in ("seed", *keys)]
    facts += map(str, settings.edits)
    if code := settings.own_code:
        codes += [code] * (code not in codes)
        facts.append(f"code {codes.index(code) + 1}")
    if snapshot.has_other_numerics:
        facts.append(f"computed by version {stored_by(run)}")
    about = f"{snapshot.entry.title} lab, after {run.progress}: {'; '.join(facts)}."
    yield Part("small", f"{about} Other settings are the defaults.")
