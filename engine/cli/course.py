"""The command `verify`."""

import argparse
from contextlib import suppress
from pathlib import Path
from typing import Any

from estlab.engine.cli.lesson import read_lessons
from estlab.engine.cli.printing import aligned, printable
from estlab.engine.core.errors import InputError
from estlab.engine.core.wording import counted
from estlab.engine.course.classwork import Classwork
from estlab.engine.course.marking import Marker
from estlab.engine.course.marks_file import MarksFile, take_in_spreadsheets
from estlab.engine.course.marks_table import MarksLine, brief_table, lines_of
from estlab.engine.course.store import Kind
from estlab.engine.files.disk import make_folder, write_files


def add_verify_command(commands: Any) -> None:
    parser = commands.add_parser("verify", help="check and mark saved work")
    add = parser.add_argument
    add("source", type=Path, metavar="FILE_OR_FOLDER", help="an .estlab file, or a folder or zip of them")
    add("--lesson", metavar="FILE", help="the teacher's file, or your lesson with its answers")
    add("--class-list", type=Path, metavar="LIST", help="match the files to this list's students")
    add("--out", type=Path, metavar="marks.csv", help="write all marks, and take in those typed into it")
    add("--gradebook", type=Path, metavar="FILE", help="write the totals, in the class list if given")
    add("--grade-column", metavar="NAME", help="the class list's column for them, if not the proposed one")
    add("--run-code", action="store_true", help="run the students' Python, with your rights")
    parser.set_defaults(command=_verify)


def _verify(options: argparse.Namespace) -> int:
    """Return 1 if any student's work fails, and otherwise 0."""
    from tqdm import tqdm

    keys = read_lessons(options.lesson) if options.lesson else []
    classwork = Classwork(options.source)
    _check_outputs(options)
    with tqdm(total=len(classwork.files), unit=" files", leave=False, disable=None) as bar:
        classwork.check(Marker(keys, options.run_code), options.class_list, bar.update)

    taken = MarksFile(options.out).take_in(classwork) if options.out else 0
    warnings = [*classwork.warnings(), *take_in_spreadsheets(classwork)]
    lines = lines_of(classwork)
    has_failures = _print_verdicts(lines)
    for warning in warnings:
        print(printable(warning))
    if options.out:
        _write_marks(classwork, options.out, taken)
    if options.gradebook:
        _write_gradebook(classwork, options.gradebook, options.grade_column)
    return 1 if has_failures else 0


def _check_outputs(options: argparse.Namespace) -> None:
    """Refuse what cannot be written, before the work begins."""
    if options.grade_column is not None and not (options.class_list and options.gradebook):
        raise InputError("--grade-column needs --class-list to read, and --gradebook to write.")
    if options.out:
        if options.out.suffix.lower() != ".csv" or options.out.is_dir():
            raise InputError(f"--out takes the name of a .csv file, not {options.out}.")
        MarksFile(options.out)
        make_folder(options.out.parent)
    if options.gradebook:
        others = (options.source, options.lesson, options.class_list, options.out)
        if any(other and Path(other).resolve() == options.gradebook.resolve() for other in others):
            raise InputError(f"The gradebook would replace {options.gradebook}. Choose another name.")
        make_folder(options.gradebook.parent)


def _print_verdicts(lines: list[MarksLine]) -> bool:
    """Print the table and all findings, and tell whether any file failed."""
    print(aligned(brief_table(lines)))
    files = set()
    failed = set()
    for line in lines:
        if verdict := line.row.verdict:
            late = [f"Late: {line.row.late}."] if line.row.late else []
            for remark in (*verdict.problems, *late, *line.notes()):
                print(printable(f"{verdict.file}: {remark}"))
            files.add(verdict.file)
            if verdict.problems:
                failed.add(verdict.file)
    print(f"\n{len(files - failed)} of {len(files)} passed.")
    return bool(failed)


def _write_marks(classwork: Classwork, path: Path, taken: int) -> None:
    """`taken` counts the typed cells that have gone into the store."""
    kept = taken + MarksFile(path).write(classwork)
    print(f"Wrote {path}. Cells that you had typed and that were kept: {kept}." if kept else f"Wrote {path}.")
    # The window finds a marks file beside the hand-ins by itself. It has to be told of any other.
    if classwork.books and path.resolve().parent != classwork.store.folder.parent:
        classwork.choices.add_file(Kind.SPREADSHEET, path)
        with suppress(InputError):  # The hand-ins may lie in a read-only folder.
            classwork.store.save()


def _write_gradebook(classwork: Classwork, path: Path, grade_column: str | None) -> None:
    """Write the totals of the commonest sheet, into the class list if there is one."""
    if not classwork.books:
        raise InputError("No file holds a lesson with questions, so there is no gradebook.")
    book, *other_books = classwork.books
    filled = classwork.filled_list(book, (grade_column or "").strip())
    write_files({path: filled.content() if filled else book.csv_bytes()})

    where = f", with the totals in the column {filled.heading}" if filled else ""
    print(printable(f"Wrote {path}{where}."))
    warnings = filled.warnings() if filled else []
    if other_books:
        warnings.append(
            f"It has the totals of {book.sheet.title}. For another sheet, give only that as --lesson."
        )
    if unfinished := book.unfinished():
        warnings.append(
            f"It has no total for {counted(len(unfinished), 'student')} whom you have yet to mark."
        )
    for warning in warnings:
        print(printable(warning))
