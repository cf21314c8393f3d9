"""Handing in and marking a class."""

import runpy
import tempfile
import time
import zipfile
from pathlib import Path

from measuring import ROOT, application, report

from engine.course.gradebook import Gradebook
from engine.course.hand_ins import handed_in
from engine.course.keys import read_keys
from engine.course.marking import Marker
from engine.course.report import report_parts
from engine.course.submission import submission
from engine.course.typed_marks import TypedMarks
from engine.lessons.lesson import Student
from engine.lessons.library import SHEETS, bundled_lesson
from engine.lessons.rehearsal import played
from engine.workspace.work import Answer, LabWork, LessonAttempt, RunSnapshot, Work
from engine.workspace.work_writer import work_bytes

CLASS = 40


def finished_sheet(name, student):
    lesson, answers, labs, runs = bundled_lesson(name), {}, {}, {}
    for number, question in lesson.questions():
        scene = lesson.steps[number].scene
        experiment = scene.experiment_for(student)
        run = runs[scene] = runs.get(scene) or played(scene, experiment)
        evidence = RunSnapshot.moment(experiment.entry, run)
        answers[question.id] = Answer((*question.choices, "1")[0], evidence, scene.panels)
        labs[experiment.entry.name] = LabWork(RunSnapshot.whole(experiment.entry, run))
    return Work(student, labs, experiment.entry.name, (LessonAttempt(lesson, 0, answers),))


def marking():
    application()
    from gui.course.marking.dialog import feedback_zip
    from gui.course.pdf import pdf_bytes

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
            keys = read_keys(teachers["write_teachers_file"](Path(folder)))

            began, worked = time.perf_counter(), time.process_time()
            verdicts = Marker(keys, run_code=False).verify(handed_in(download))
            report(f"Verifying {CLASS} hand-ins of {name}", time.perf_counter() - began, "s", at_most=60)
            report("  processor time", time.process_time() - worked, "s")
            doubted = CLASS - sum(verdict.real == "yes" and not verdict.problems for verdict in verdicts)
            report("  honest files that it does not call real", doubted, "", at_most=0)
            report("  the largest hand-in", largest / 1e6, "MB", at_most=5)
            (attempt,) = work.attempts
            pdf = pdf_bytes(list(report_parts(work, attempt)), attempt.lesson.files)
            report("  a report", len(pdf) / 1e6, "MB", at_most=2)

            book, began = (
                Gradebook(verdicts[0].sheet, verdicts, [], TypedMarks(download)),
                time.perf_counter(),
            )
            feedback_zip(book, with_solutions=True)
            report("  writing everyone's feedback", time.perf_counter() - began, "s")


BENCHMARKS = {"marking": marking}
