"""The commands `verify` and `lesson`."""

import argparse
from pathlib import Path
from typing import Any

from estlab.engine import VERSION
from estlab.engine.cli.printing import aligned, printable
from estlab.engine.core.errors import InputError
from estlab.engine.course.hand_ins import handed_in
from estlab.engine.course.keys import has_key, read_keys
from estlab.engine.course.marking import Marker
from estlab.engine.course.marks_file import brief_table, read_marks, save_marks
from estlab.engine.files.disk import make_folder
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.lessons.library import (
    BUNDLED,
    SHEETS,
    bundled_lesson,
    save_student_copy,
)
from estlab.engine.lessons.rehearsal import rehearse


def add_course_commands(commands: Any) -> None:
    check = commands.add_parser("verify", help="check and mark saved work")
    check.add_argument(
        "source", type=Path, metavar="FILE_OR_FOLDER", help="an .estlab file, or a folder or zip of them"
    )
    check.add_argument("--lesson", metavar="FILE", help="the teacher's file, or your lesson with its answers")
    check.add_argument(
        "--out", type=Path, metavar="marks.csv", help="write the marks, and keep those typed into it"
    )
    check.add_argument("--run-code", action="store_true", help="run the students' Python, with your rights")
    check.set_defaults(command=_verify)

    lesson = commands.add_parser("lesson", help="play a lesson with no window, and print its answers")
    lesson.add_argument(
        "source", metavar="FILE_OR_NAME", help=f"a lesson (.md), or one of {', '.join(BUNDLED)}"
    )
    lesson.add_argument("--student", metavar="ID", help="with the settings that this student gets")
    lesson.add_argument(
        "--for-students", type=Path, metavar="COPY.md", help="only write a copy with no answers"
    )
    lesson.set_defaults(command=_lesson)


def _read_lessons(source: str) -> list[Lesson]:
    is_bundled = source in BUNDLED and not Path(source).is_file()
    return [bundled_lesson(source)] if is_bundled else read_keys(Path(source))


def _verify(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    keys, files = _read_lessons(options.lesson) if options.lesson else [], handed_in(options.source)
    if options.out:
        if options.out.suffix.lower() != ".csv" or options.out.is_dir():
            raise InputError(f"--out takes the name of a .csv file, not {options.out}.")
        read_marks(options.out)  # Another kind of file is refused before the work begins.
        make_folder(options.out.parent)
    with tqdm(total=len(files), unit=" files", leave=False, disable=None) as bar:
        verdicts = Marker(keys, options.run_code).verify(files, bar.update)
    print(aligned(brief_table(verdicts)))
    for verdict in verdicts:
        for remark in (*verdict.problems, *verdict.notes):
            print(printable(f"{verdict.file}: {remark}"))
    count = len({verdict.file for verdict in verdicts})
    failed = len({verdict.file for verdict in verdicts if verdict.problems})
    print(f"\n{count - failed} of {count} passed.")
    if options.out:
        kept = save_marks(verdicts, options.out)
        print(
            f"Wrote {options.out}."
            + (f" Cells that you had typed and that were kept: {kept}." if kept else "")
        )
    return int(failed > 0)


def _lesson(options: argparse.Namespace) -> int:
    (lesson, *others), copy = _read_lessons(options.source), options.for_students
    if others:
        raise InputError(f"{options.source} holds several lessons. Unpack it, and name one of them.")
    if copy:
        for name in save_student_copy(lesson, copy):
            print(f"Put {name} beside it.")
        print(f"Wrote {copy}.")
        return 0
    if options.source in SHEETS and not has_key(lesson):
        raise InputError(
            f"The app has {options.source} without its answers. Unpack the teacher's file, "
            f"estlab-{VERSION}-teachers.zip, and name its {options.source}.md."
        )
    mistakes = 0
    for sound, line in rehearse(lesson, Student("", options.student) if options.student else None):
        mistakes += not sound
        print(line if sound else f"MISTAKE, {line}", flush=True)
    return int(mistakes > 0)
