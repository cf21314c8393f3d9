"""The command line. It needs no display, and loads Qt only through the `Desktop` that it is given."""

import argparse
import io
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol

from estlab.engine import VERSION
from estlab.engine.cli.course import add_verify_command
from estlab.engine.cli.lesson import add_lesson_command
from estlab.engine.cli.run import add_run_command
from estlab.engine.cli.selftest import Check, engine_checks, run_checks
from estlab.engine.core.errors import InputError
from estlab.engine.files.experiments import template_text
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS, find_lab
from estlab.engine.lessons.lesson import Lesson
from estlab.engine.lessons.library import LECTURES, SHEETS, bundled_lesson
from estlab.engine.workspace.documents import Document, data_kinds, read_document
from estlab.engine.workspace.handout import HandoutOptions
from estlab.engine.workspace.sources import find_source

_COMMANDS = ("run", "verify", "lesson", "presets", "template", "selftest")
_TERMINAL_WIDTH = 100


class Desktop(Protocol):
    """What needs Qt. The entry point supplies it."""

    def open_window(self, document: Document | None, path: Path | None, refusal: str) -> int:
        """A path with no document holds data for a lab. `refusal` says why a file is not shown."""

    def handout(self, lesson: Lesson, options: HandoutOptions, report: Callable[[int, int], object]) -> bytes:
        """Return the lesson as a PDF. `report` is told the pages that are done, and all the pages."""

    def checks(self, folder: Path) -> Iterable[Check]:
        """Return the window's part of the self-test, which may write into the folder."""


def main(arguments: Sequence[str], desktop: Desktop) -> int:
    """Do what the command line asks, and return the exit status that docs/command-line.md gives for it."""
    has_console = sys.stderr is not None
    _prepare_output()
    try:
        if not arguments:
            return desktop.open_window(None, None, "")
        if len(arguments) == 1 and arguments[0] not in _COMMANDS and not arguments[0].startswith("-"):
            return _open(arguments[0], desktop, has_console)
        options = _parser().parse_args(arguments, argparse.Namespace(desktop=desktop))
        return options.command(options) or 0
    except InputError as error:
        print(f"estlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("estlab: interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        sys.stdout = io.StringIO()  # Otherwise Python would try to flush the pipe again as it exits.
        return 141


def _prepare_output() -> None:
    """Make printing safe. A Windows program may have no console, and a Windows pipe lacks letters like σ."""
    for name in ("stdout", "stderr"):
        output = getattr(sys, name)
        if output is None:
            setattr(sys, name, io.StringIO())
        elif isinstance(output, io.TextIOWrapper):
            output.reconfigure(encoding="utf-8", errors="replace")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "estlab",
        usage="estlab [FILE_OR_PRESET]\n       estlab {run,verify,lesson,presets,template,selftest} ...",
        description="Estimation Lab. With no command it opens the window, on a file if one is named.",
    )
    parser.add_argument("--version", action="version", version=f"estlab {VERSION}")
    commands = parser.add_subparsers(required=True, prog="estlab", metavar="COMMAND")

    add_run_command(commands)
    add_verify_command(commands)
    add_lesson_command(commands)

    commands.add_parser("presets", help="list the presets").set_defaults(command=_list_presets)

    template = commands.add_parser("template", help="print a commented experiment with every setting")
    template.add_argument("lab", metavar="LAB", help=", ".join(LABS))
    template.set_defaults(command=lambda options: print(template_text(find_lab(options.lab)), end=""))

    about = "briefly run every lab, preset, lesson and export, and paint the window"
    selftest = commands.add_parser("selftest", help=about)
    selftest.add_argument("--quick", action="store_true", help="run only one preset of each lab")
    selftest.set_defaults(command=_selftest)
    return parser


def _open(source: str, desktop: Desktop, has_console: bool) -> int:
    """Open the window on a file, a lesson that ships with the app, a preset or a lab."""
    is_a_file = Path(source).is_file() or Path(source).suffix
    path = Path(source) if is_a_file else None
    try:
        document = _document_in(path) if path else _document_called(source)
    except InputError as error:
        if has_console:
            raise
        return desktop.open_window(None, None, str(error))  # After a double click, only a window can say why.
    return desktop.open_window(document, path, "")


def _document_in(path: Path) -> Document | None:
    """Return what the file holds, or None for a table or a picture, which the window reads itself."""
    if path.is_file() and data_kinds(path):
        return None
    return read_document(path)


def _document_called(name: str) -> Document:
    lessons = (*LECTURES, *SHEETS)
    if name in lessons:
        return bundled_lesson(name)
    return find_source(name, also_known=(*_COMMANDS, *lessons)).experiment


def _selftest(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="estlab-") as folder:
        checks = chain(engine_checks(Path(folder), options.quick), options.desktop.checks(Path(folder)))
        return run_checks(checks)


def _list_presets(options: argparse.Namespace) -> None:
    width = max(map(len, presets())) + 2
    for name, preset in presets().items():
        stop = "" if preset.title.endswith("?") else "."
        about = f"{preset.title}{stop} {preset.description}"
        indent = " " * width
        text = textwrap.fill(about, _TERMINAL_WIDTH, initial_indent=indent, subsequent_indent=indent)
        print(name + text[len(name) :])
