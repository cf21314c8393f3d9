"""The command `lesson`."""

import argparse
from pathlib import Path
from typing import Any

from estlab.engine import VERSION
from estlab.engine.core.errors import InputError
from estlab.engine.course.keys import read_keys
from estlab.engine.files.disk import make_folder, write_files
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.lessons.library import BUNDLED, SHEETS, bundled_lesson, save_student_copy
from estlab.engine.lessons.rehearsal import rehearse
from estlab.engine.workspace.handout import HandoutOptions, may_show_answers


def read_lessons(source: str) -> list[Lesson]:
    """Give a built-in lesson by its name, or the lessons in a file."""
    is_bundled = source in BUNDLED and not Path(source).is_file()
    return [bundled_lesson(source)] if is_bundled else read_keys(Path(source))


def add_lesson_command(commands: Any) -> None:
    parser = commands.add_parser(
        "lesson", help="play a lesson with no window, and print its answers or write its handout"
    )
    add = parser.add_argument
    add("source", metavar="FILE_OR_NAME", help=f"a lesson (.md), or one of {', '.join(BUNDLED)}")
    add("--student", metavar="ID", help="with the settings that this student gets")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--for-students", type=Path, metavar="COPY.md", help="only write a copy with no answers")
    instead("--pdf", type=Path, metavar="FILE", help="only write a handout, with a page for each slide")
    add("--notes", action="store_true", help="put the speaker's notes in the handout")
    add(
        "--answers",
        action=argparse.BooleanOptionalAction,
        help="put the answers in the handout, or not. By default it has them, unless the lesson is handed in",
    )
    parser.set_defaults(command=_lesson)


def _lesson(options: argparse.Namespace) -> int:
    """Return 1 if the lesson has a mistake, and otherwise 0."""
    lesson, *others = read_lessons(options.source)
    if others:
        raise InputError(f"{options.source} holds several lessons. Unpack it, and name one of them.")
    if options.pdf is None and (options.notes or options.answers is not None):
        raise InputError("--notes, --answers and --no-answers are for a handout, so they need --pdf FILE.")
    student = Student("", options.student) if options.student else None
    if options.pdf:
        _write_handout(lesson, student, options)
        return 0
    if options.for_students:
        for name in save_student_copy(lesson, options.for_students):
            print(f"Put {name} beside it.")
        print(f"Wrote {options.for_students}.")
        return 0
    if options.source in SHEETS and not lesson.has_key:
        raise InputError(
            f"The app has {options.source} without its answers. Unpack the teacher's file, "
            f"estlab-{VERSION}-teachers.zip, and name its {options.source}.md."
        )
    has_mistakes = False
    for is_sound, line in rehearse(lesson, student):
        print(line if is_sound else f"MISTAKE, {line}", flush=True)
        has_mistakes = has_mistakes or not is_sound
    return 1 if has_mistakes else 0


def _write_handout(lesson: Lesson, student: Student | None, options: argparse.Namespace) -> None:
    from tqdm import tqdm

    path = options.pdf
    if path.suffix.lower() != ".pdf" or path.is_dir():
        raise InputError(f"--pdf takes the name of a .pdf file, not {path}.")
    if options.answers and not may_show_answers(lesson):
        raise InputError(f"{options.source} is the students' copy, with no answers. Name the teacher's file.")
    make_folder(path.parent)
    answers = not lesson.hand_in if options.answers is None else options.answers
    with tqdm(unit=" pages", leave=False, disable=None) as bar:

        def report(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        content = options.desktop.handout(lesson, HandoutOptions(answers, options.notes, student), report)
    write_files({path: content})
    print(f"Wrote {path}.")
