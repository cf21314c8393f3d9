"""Marking a class."""

import tempfile
import time
from pathlib import Path

from measuring import report

from engine.course.marking import verify
from engine.lessons.lesson import Student
from engine.lessons.library import as_opened
from engine.lessons.rehearsal import played
from engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work
from engine.workspace.work_writer import save_work


def finished_sheet(name, student):
    lesson, answers, labs, runs = as_opened(name), {}, {}, {}
    for number, question in lesson.questions():
        scene = lesson.steps[number].scene
        experiment = scene.experiment_for(student)
        run = runs[scene] = runs.get(scene) or played(scene, experiment)
        answers[question.id] = Answer((*question.choices, "1")[0], RunSnapshot.moment(experiment.entry, run))
        labs[experiment.entry.name] = LabWork(RunSnapshot.whole(experiment.entry, run))
    return Work(student, labs, experiment.entry.name, (LessonAttempt(lesson, 0, answers),))


def marking():
    for name in ("sheet-1", "sheet-2"):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(40):
                save_work(
                    finished_sheet(name, Student("Student", str(number))), Path(folder, f"{number}.estlab")
                )
            began = time.perf_counter()
            verdicts = verify(Path(folder), None, run_code=False)
            report(f"Verifying 40 finished copies of {name}", time.perf_counter() - began, "s", at_most=300)
            report(
                "  honest files that it does not call real",
                sum(v.real != "yes" or bool(v.problems) for v in verdicts),
                "",
                at_most=0,
            )
            report("  size of one", Path(folder, "0.estlab").stat().st_size / 1e6, "MB")


BENCHMARKS = {"marking": marking}
