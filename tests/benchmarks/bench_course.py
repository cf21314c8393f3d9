"""Handing in and marking a class."""

import os
import runpy
import subprocess
import sys
import tempfile
import time
import zipfile
from dataclasses import replace
from pathlib import Path

from measuring import ROOT, application, report

from estlab.engine.core.own_code import RUNNER
from estlab.engine.course.marks_file import MarksFile
from estlab.engine.course.report import report_parts
from estlab.engine.course.submission import submission
from estlab.engine.lessons.lesson import Student
from estlab.engine.lessons.library import LECTURES, SHEETS, bundled_lesson
from estlab.engine.lessons.rehearsal import played
from estlab.engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work
from estlab.engine.workspace.work_writer import work_bytes

CLASS = 40
MODEL_CODE = runpy.run_path(str(ROOT / "tests/helpers/model_code.py"))["MODEL_CODE"]


def with_code(experiment, code):
    RUNNER.approve(code)
    return replace(experiment, settings=experiment.settings.changed({experiment.settings.code_key(): code}))


def finished_sheet(name, student):
    lesson, answers, labs, runs = bundled_lesson(name), {}, {}, {}
    codes = {}  # A student's code goes on running for the later questions of its scene.
    for number, question in lesson.questions():
        scene = lesson.steps[number].scene
        experiment = scene.experiment_for(student)
        if question.requires:
            codes[scene] = MODEL_CODE[question.id]
        code = codes.get(scene)
        if code:
            experiment = with_code(experiment, code)
        run = runs[scene, code] = runs.get((scene, code)) or played(scene, experiment)
        evidence = RunSnapshot.moment(experiment.entry, run)
        answers[question.id] = Answer((*question.choices, "1")[0], evidence, scene.panels)
        labs[experiment.entry.name] = LabWork(RunSnapshot.whole(experiment.entry, run))
    return Work(student, labs, experiment.entry.name, (LessonAttempt(lesson, 0, answers),))


def marking():
    application()
    from estlab.gui.course.pdf import pdf_bytes

    teachers = runpy.run_path(str(ROOT / "packaging/teachers.py"))
    for name in SHEETS:
        with tempfile.TemporaryDirectory() as folder:
            download = Path(folder, "download.zip")
            with zipfile.ZipFile(download, "w") as archive:
                for number in range(CLASS):
                    work = finished_sheet(name, Student(f"Student {number}", str(number)))
                    content = work_bytes(submission(work, work.attempts[0]))
                    archive.writestr(f"Student {number}_{number}_assignsubmission_file/a.estlab", content)
                largest = max(member.file_size for member in archive.infolist())
            key, marks = teachers["write_teachers_file"](Path(folder)), Path(folder, "marks.csv")

            # A process of its own has none of the labs' caches that making the hand-ins has filled.
            began, before = time.perf_counter(), sum(os.times()[2:4])
            command = [sys.executable, "main.py", "verify", download, "--lesson", key, "--out", marks]
            subprocess.run(command, cwd=ROOT, capture_output=True, check=False)
            report(f"Verifying {CLASS} hand-ins of {name}", time.perf_counter() - began, "s", at_most=60)
            report("  processor time", sum(os.times()[2:4]) - before, "s")
            doubted = CLASS - sum(
                (row["real"], row["status"]) == ("partly", "ok") for row in MarksFile(marks).rows
            )
            report("  honest files that it doubts, apart from their code", doubted, "", at_most=0)
            report("  the largest hand-in", largest / 1e6, "MB", at_most=5)
            (attempt,) = work.attempts
            pdf = pdf_bytes(list(report_parts(work, attempt)), attempt.lesson.files)
            report("  a report", len(pdf) / 1e6, "MB", at_most=2)


def handouts():
    for name in LECTURES:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "handout.pdf")
            began = time.perf_counter()
            before = sum(os.times()[2:4])
            command = [sys.executable, "main.py", "lesson", name, "--pdf", path]
            subprocess.run(command, cwd=ROOT, capture_output=True, check=True)
            report(f"The handout of {name}", time.perf_counter() - began, "s", at_most=60)
            report("  processor time, on all cores", sum(os.times()[2:4]) - before, "s")
            report("  its size", path.stat().st_size / 1e6, "MB", at_most=15)


BENCHMARKS = {"marking": marking, "handouts": handouts}
