"""The command line. It needs no display and never loads Qt."""

import argparse
import io
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Protocol

from estlab.engine import VERSION
from estlab.engine.cli.course import add_course_commands
from estlab.engine.cli.printing import aligned, main_answer, printable, with_progress_bar
from estlab.engine.cli.selftest import Check, engine_checks, run_checks
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.files.disk import read_text
from estlab.engine.files.experiments import template_text
from estlab.engine.files.look import Look, parse_size
from estlab.engine.files.resources import preset_view, presets
from estlab.engine.files.results import ResultsFolder
from estlab.engine.files.run_figures import ANIMATION_FORMATS, RunFigures
from estlab.engine.lab_common.own import MAX_CHARACTERS
from estlab.engine.labs import LABS, find_lab
from estlab.engine.lessons.library import LECTURES, SHEETS, bundled_lesson
from estlab.engine.workspace.documents import Document, data_kinds, read_document
from estlab.engine.workspace.sources import find_source

_COMMANDS = ("run", "verify", "lesson", "presets", "template", "selftest")


class Desktop(Protocol):
    """What needs Qt. The entry point supplies it."""

    def open_window(self, document: Document | None, path: Path | None, refusal: str) -> int:
        """A path with no document holds data for a lab. `refusal` says why a file is not shown."""

    def checks(self, folder: Path) -> Iterable[Check]: ...


def main(arguments: Sequence[str], desktop: Desktop) -> int:
    has_console = sys.stderr is not None
    for name in ("stdout", "stderr"):
        output = getattr(sys, name)
        if output is None:  # as in a Windows program with no console
            setattr(sys, name, io.StringIO())
        elif isinstance(output, io.TextIOWrapper):
            output.reconfigure(encoding="utf-8", errors="replace")  # Windows pipes lack σ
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "estlab",
        usage="estlab [FILE_OR_PRESET]\n       estlab {run,verify,lesson,presets,template,selftest} ...",
        description="Estimation Lab. With no command it opens the window, on a file if one is named.",
    )
    parser.add_argument("--version", action="version", version=f"estlab {VERSION}")
    commands = parser.add_subparsers(required=True, prog="estlab", metavar="COMMAND")

    run = commands.add_parser("run", help="run an experiment with no window, and write its tables")
    run.add_argument("source", metavar="FILE_OR_PRESET", help="an experiment, saved work, or a preset's name")
    run.add_argument("--out", required=True, type=Path, metavar="DIR", help="the folder for the results")
    run.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")
    run.add_argument("--figures", default="", metavar="png,svg,pdf", help="also draw every panel")
    run.add_argument("--figure-size", metavar="3.5x2.5", help="of each figure or frame, in inches")
    run.add_argument("--animate", choices=ANIMATION_FORMATS, default="", help="as a GIF, or numbered frames")
    run.add_argument("--view", default="", metavar="NAME", help="the view to animate, if not the usual one")
    run.add_argument("--lab", default="", help="which lab of saved work, if not the one on screen")
    run.add_argument("--code", type=Path, metavar="FILE.py", help="your own estimators, with --run-code")
    run.add_argument("--run-code", action="store_true", help="run the Python that the experiment holds")
    run.set_defaults(command=_run)

    add_course_commands(commands)

    commands.add_parser("presets", help="list the presets").set_defaults(command=_list_presets)

    template = commands.add_parser("template", help="print a commented experiment with every setting")
    template.add_argument("lab", metavar="LAB", help=", ".join(LABS))
    template.set_defaults(command=lambda options: print(template_text(find_lab(options.lab)), end=""))

    about = "briefly run every lab, preset, lesson and export, and paint the window"
    commands.add_parser("selftest", help=about).set_defaults(command=_selftest)
    return parser


def _open(source: str, desktop: Desktop, has_console: bool) -> int:
    try:
        path = Path(source) if Path(source).is_file() or Path(source).suffix else None
        if path and path.is_file() and data_kinds(path):
            document = None
        elif path:
            document = read_document(path)
        elif source in (*LECTURES, *SHEETS):
            document = bundled_lesson(source)
        else:
            document = find_source(source, also_known=(*_COMMANDS, *LECTURES, *SHEETS)).experiment
    except InputError as error:
        if has_console:
            raise
        return desktop.open_window(None, None, str(error))
    return desktop.open_window(document, path, "")


def _selftest(options: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory(prefix="estlab-") as folder:
        return run_checks(chain(engine_checks(Path(folder)), options.desktop.checks(Path(folder))))


def _run(options: argparse.Namespace) -> int:
    look = Look(parse_size(options.figure_size) if options.figure_size else None)
    figures = RunFigures(
        options.figures.lower().replace(",", " ").split(), look, options.animate, options.view
    )
    source = find_source(options.source, options.set, options.lab)
    if options.code:
        code = read_text(options.code, 4 * MAX_CHARACTERS)
        if not code.strip():
            raise InputError(f"{options.code} is empty.")
        source = replace(source, experiment=source.experiment.with_code(code))
    experiment, began, run = source.experiment, time.perf_counter(), source.begin()
    if options.run_code:
        RUNNER.approve(experiment.settings.own_code)
    elif experiment.settings.own_code and not run.finished:
        holder = options.code or options.source
        raise InputError(f"{holder} holds Python code. Read it, and then add --run-code to run it.")
    figures.check(run.lab)
    results = ResultsFolder(options.out, experiment, figures, source.path)
    run = with_progress_bar(run, run.lab.steps, results.check, disable=None)
    seconds = time.perf_counter() - began
    written = results.write(run)

    progress = run.progress
    print(f"{experiment.entry.name}: {progress.done:,} {progress.unit} in {seconds:.1f} s\n")
    files = (value for _, value in experiment.settings if isinstance(value, DataFile))
    for remark in filter(
        None, [*(f"{file.name}: {file.about}" for file in files if file.about), experiment.settings.remark()]
    ):
        print(printable(remark), end="\n\n")
    if answer := main_answer(run, preset_view(experiment)):
        print(printable(answer), end="\n\n")
    print(aligned(run.lab.summary(run.state)))
    print(f"\nWrote to {options.out}: {', '.join(written)}")
    if run.halted:
        print(f"estlab: {run.halted} The results are from the last sound state.", file=sys.stderr)
    return 1 if run.halted else 0


def _list_presets(options: argparse.Namespace) -> None:
    width = max(map(len, presets())) + 2
    for name, preset in presets().items():
        about = f"{preset.title}{'' if preset.title.endswith('?') else '.'} {preset.description}"
        print(textwrap.fill(about, 100, initial_indent=name.ljust(width), subsequent_indent=" " * width))
