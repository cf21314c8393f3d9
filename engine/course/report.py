"""What a report holds, in order. The window lays it out as a PDF."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from engine import VERSION
from engine.core.cancel import report_progress
from engine.core.panel_state import PanelState
from engine.core.settings import spell
from engine.core.stored import stored_by
from engine.files.exports import panel_bytes
from engine.lessons.lesson import filled_in
from engine.workspace.work import LessonAttempt, RunSnapshot, Work


@dataclass(frozen=True)
class Part:
    """Only "markdown" is ever interpreted, and it is the lesson's own."""

    kind: Literal["title", "heading", "fact", "markdown", "answer", "missing", "code", "small", "figures"]
    text: str = ""
    figures: tuple[bytes, ...] = ()  # PNG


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
            yield from _run(lab.current, lab.panel_state, codes)
    for number, code in enumerate(codes, 1):
        yield Part("heading", f"Code {number}" + ", as it stands in the editor" * (code == work.code))
        yield Part("code", code)


def _answers(work: Work, attempt: LessonAttempt, codes: list[str]) -> Iterator[Part]:
    missing, questions = (
        [question.id for _, question in attempt.unanswered(work.student)],
        list(attempt.lesson.questions()),
    )
    yield (
        Part("missing", f"Not answered: {', '.join(missing)}.")
        if missing
        else Part("fact", "All questions are answered.")
    )
    last_step, last_shown = None, None
    for done, (number, question) in enumerate(questions):
        report_progress(done, len(questions))
        step, answer = attempt.lesson.steps[number], attempt.answers.get(question.id)
        if step is not last_step:
            last_step = step
            yield Part("heading", f"{number}. {step.title}" if number else step.title)
        experiment = step.scene.experiment_for(work.student) if step.scene else None
        label = question.id.replace("_", "\\_") + ", a prediction" * question.predict
        yield Part("markdown", f"**{label}.** {filled_in(question.ask, experiment)}")
        if answer is None or not answer.text:
            yield Part("missing", "Not answered.")
            continue
        yield (
            Part("markdown", f"> {filled_in(answer.text, experiment)}")
            if answer.text in question.choices
            else Part("answer", answer.text)
        )
        if (kept := answer.evidence) is not None:
            shown = kept.run.lab.settings, kept.shown, answer.panel_state
            yield from (
                [Part("small", "With the same run as above.")]
                if shown == last_shown
                else _run(kept, answer.panel_state, codes)
            )
            last_shown = shown


def _run(kept: RunSnapshot, panel_state: PanelState, codes: list[str]) -> Iterator[Part]:
    run = kept.as_shown()
    settings, progress = run.lab.settings, run.lab.progress(run.index)
    if run.index >= run.lab.first:
        view = panel_state.arrange(run.view())
        chosen = [panel for row in view.rows for panel in row if panel.key == panel_state.panel]
        others = [panel for row in view.rows[:1] for panel in row if panel.key != panel_state.panel]
        panels = [*chosen, *others][:2]
        # Many answers are read from a table.
        tables = [p for p in view.panels() if p.is_sheet and p.key not in {q.key for q in panels}]
        for row in filter(None, (panels, tables)):
            yield Part(
                "figures", figures=tuple(panel_bytes(view.alone(p, panel_state.hidden), "png") for p in row)
            )
    apart = "seed", "edits", settings.code_key()
    keys = [key for key in settings.differences(kept.entry.settings()) if key not in apart]
    facts = [
        f"seed = {settings.seed}",
        *(f"{key} = {spell(getattr(settings, key))[:200] or 'none'}" for key in keys),
    ]
    facts += map(str, settings.edits)
    if code := settings.own_code:
        codes += [code] * (code not in codes)
        facts.append(f"code {codes.index(code) + 1}")
    if release := stored_by(run):
        facts.append(f"computed by version {release}")
    extent = f"{progress.done:,} of {progress.total:,} {progress.unit}"
    yield Part(
        "small",
        f"{kept.entry.title} lab, after {extent}: {'; '.join(facts)}. Other settings are the defaults.",
    )
