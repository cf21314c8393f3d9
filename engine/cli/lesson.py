"""The command `lesson`."""

import argparse
from pathlib import Path
from typing import Any

from estlab.engine import VERSION
from estlab.engine.core.errors import InputError
from estlab.engine.course.keys import has_key, read_keys
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.lessons.library import BUNDLED, SHEETS, bundled_lesson, save_student_copy
from estlab.engine.lessons.rehearsal import rehearse


def read_lessons(source: str) -> list[Lesson]:
    """Give a built-in lesson by its name, or the lessons in a file."""
    is_bundled = source in BUNDLED and not Path(source).is_file()
    return [bundled_lesson(source)] if is_bundled else read_keys(Path(source))


def add_lesson_command(commands: Any) -> None:
    parser = commands.add_parser("lesson", help="play a lesson with no window, and print its answers")
    add = parser.add_argument
    add("source", metavar="FILE_OR_NAME", help=f"a lesson (.md), or one of {', '.join(BUNDLED)}")
    add("--student", metavar="ID", help="with the settings that this student gets")
    add("--for-students", type=Path, metavar="COPY.md", help="only write a copy with no answers")
    parser.set_defaults(command=_lesson)


def _lesson(options: argparse.Namespace) -> int:
    """Return 1 if the lesson has a mistake, and otherwise 0."""
    lesson, *others = read_lessons(options.source)
    if others:
        raise InputError(f"{options.source} holds several lessons. Unpack it, and name one of them.")
    if options.for_students:
        for name in save_student_copy(lesson, options.for_students):
            print(f"Put {name} beside it.")
        print(f"Wrote {options.for_students}.")
        return 0
    if options.source in SHEETS and not has_key(lesson):
        raise InputError(
            f"The app has {options.source} without its answers. Unpack the teacher's file, "
            f"estlab-{VERSION}-teachers.zip, and name its {options.source}.md."
        )
    student = Student("", options.student) if options.student else None
    has_mistakes = False
    for is_sound, line in rehearse(lesson, student):
        print(line if is_sound else f"MISTAKE, {line}", flush=True)
        has_mistakes = has_mistakes or not is_sound
    return 1 if has_mistakes else 0
