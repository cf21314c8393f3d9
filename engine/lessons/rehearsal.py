"""Plays a lesson with no window, to find what only a run can show."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import OWN
from estlab.engine.core.panel_state import ANSWER
from estlab.engine.core.run import Run
from estlab.engine.core.settings import spell
from estlab.engine.labs import Experiment
from estlab.engine.lessons.formulas import evaluate
from estlab.engine.lessons.lesson import Lesson, Scene, Student


def played(scene: Scene, experiment: Experiment, earlier: Run | None = None) -> Run:
    """Reuse the earlier run if it has the same settings, as when a step only changes the view."""
    start = (
        earlier if earlier and earlier.lab.settings == experiment.settings else Run.begin(experiment.build())
    )
    steps, phase = scene.goal(start.lab)
    run = start.seek(steps)
    return run if run.halted else run.showing(phase)


def scene_mistakes(scene: Scene, run: Run) -> Iterator[str]:
    view = run.view()
    panels = [panel.key for row in view.rows for panel in row]
    curves = [entry.key for entry in (*view.legend, *(e for panel in view.panels() for e in panel.legend))]
    shown, tabs = scene.panels, [tab.key for tab in view.tabs]
    for kind, named, known in (
        ("view", {shown.tab}, tabs),
        ("panel", {shown.panel, *chain(*shown.rows), *(zoom.panel for zoom in shown.zooms)}, panels),
        ("curve", shown.hidden - {ANSWER}, curves),
    ):
        for key in sorted(named - {"", *known}):
            yield f"line {scene.line}: there is no {kind} {key}. The {kind}s are {', '.join(known)}."


def rehearse(
    lesson: Lesson, student: Student | None, adjust: Callable[[Experiment], Experiment] = lambda same: same
) -> Iterator[tuple[bool, str]]:
    """Give the lines of a report, each with whether all is well."""
    scene, run = None, None
    for step in lesson.steps:
        yield True, step.title
        if step.scene is not None and step.scene is not scene:
            scene, experiment = step.scene, adjust(step.scene.experiment_for(student))
            run = played(scene, experiment, run)
            yield from ((False, message) for message in scene_mistakes(scene, run))
            for claim in scene.claims:
                try:
                    holds = bool(evaluate(claim, run))
                    verdict = "  holds" if holds else f"line {scene.line}: this does not hold"
                    yield holds, f"{verdict}: {claim}"
                except InputError as error:
                    yield False, f"line {scene.line}: {error}"
        for question in step.questions:
            if re.search(rf"\b{OWN}\b", str(question.answer)):
                yield True, f"  {question.id}: depends on the student's code"
                continue
            try:
                expected = question.expected(run)
                shown = (
                    f"{expected:.4g}" if isinstance(expected, float) else spell(expected or "marked by hand")
                )
                yield True, f"  {question.id}: {shown}"
            except InputError as error:
                yield False, f"line {question.line}: {error}"
