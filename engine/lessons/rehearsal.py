"""Plays a lesson with no window, to find what only a run can show."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import OWN
from estlab.engine.core.panel_state import ANSWER
from estlab.engine.core.run import Run, position_at
from estlab.engine.core.settings import Settings
from estlab.engine.labs import Experiment
from estlab.engine.lessons.formulas import evaluate
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Student


class ReportLine(NamedTuple):
    is_well: bool
    text: str


def played(scene: Scene, experiment: Experiment, earlier: Run | None = None) -> Run:
    """Return the run at the moment that the scene shows."""
    return run_at(experiment, scene.position, scene.phase, earlier)


def shares_steps(one: Settings, other: Settings) -> bool:
    """Return whether two runs take the same steps, and differ only in their length or in what they show."""
    return type(one) is type(other) and not one.differences(other, "restart", "branch")


def run_at(experiment: Experiment, position: int | None, phase: int, earlier: Run | None) -> Run:
    """Return the run at a count of the status bar, or with None at its end.

    The earlier run is reused if it has the same steps, as when a lesson only changes the view.
    """
    if earlier and earlier.lab.settings == experiment.settings:
        start = earlier
    elif earlier and shares_steps(earlier.lab.settings, experiment.settings):
        lab = experiment.build()
        start = earlier.branch(lab, lab.steps)
    else:
        start = Run.begin(experiment.build())
    goal = position_at(start.lab, position, phase)
    run = start.seek(goal.steps)
    return run if run.halted else run.showing(goal.phase)


def scene_mistakes(scene: Scene, run: Run) -> Iterator[str]:
    """Yield a message for each view, panel or curve that the scene names and the run does not have."""
    view = run.view()
    shown = scene.panels
    named_panels = {shown.panel, *chain(*shown.rows), *(zoom.panel for zoom in shown.zooms)}
    for kind, named, known in (
        ("view", {shown.tab}, [tab.key for tab in view.tabs]),
        ("panel", named_panels, [panel.key for panel in view.in_rows()]),
        ("curve", shown.hidden - {ANSWER}, view.curves()),
    ):
        for key in sorted(named - {"", *known}):
            yield f"line {scene.line}: there is no {kind} {key}. The {kind}s are {', '.join(known)}."


def rehearse(
    lesson: Lesson, student: Student | None, play: Callable[[Scene, Experiment, Run | None], Run] = played
) -> Iterator[ReportLine]:
    """Yield a report of each step's title, its claims, and the answers that this student should give."""
    scene = None
    run = None
    for step in lesson.steps:
        yield ReportLine(True, step.title)
        if step.scene is not None and step.scene is not scene:
            scene = step.scene
            run = play(scene, scene.experiment_for(student), run)
            for message in scene_mistakes(scene, run):
                yield ReportLine(False, message)
            for claim in scene.claims:
                yield _claim_line(claim, scene, run)
        for question in step.questions:
            yield _answer_line(question, run)


def _claim_line(claim: str, scene: Scene, run: Run) -> ReportLine:
    try:
        if evaluate(claim, run):
            return ReportLine(True, f"  holds: {claim}")
        return ReportLine(False, f"line {scene.line}: this does not hold: {claim}")
    except InputError as error:
        return ReportLine(False, f"line {scene.line}: {error}")


def _answer_line(question: Question, run: Run | None) -> ReportLine:
    if re.search(rf"\b{OWN}\b", str(question.answer)) and question.reads_results:
        return ReportLine(True, f"  {question.id}: depends on the student's code")
    try:
        expected = question.expected(run)
    except InputError as error:
        return ReportLine(False, f"line {question.line}: {error}")
    shown = f"{expected:.4g}" if isinstance(expected, float) else expected or "marked by hand"
    return ReportLine(True, f"  {question.id}: {shown}")
