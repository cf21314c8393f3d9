"""The command `estlab run`."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from estlab.engine.cli.printing import aligned, main_answer, printable, with_progress_bar
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER
from estlab.engine.core.run import Run
from estlab.engine.files.disk import read_text
from estlab.engine.files.look import Look, parse_size
from estlab.engine.files.resources import preset_view
from estlab.engine.files.results import ResultsFolder
from estlab.engine.files.run_figures import ANIMATION_FORMATS, RunFigures
from estlab.engine.lab_common.own import MAX_CHARACTERS
from estlab.engine.labs import Experiment
from estlab.engine.workspace.sources import find_source

_CODE_BYTES = 4 * MAX_CHARACTERS  # A character takes at most four bytes.


def add_run_command(commands: Any) -> None:
    """Add the command to argparse's subparsers."""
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


def _run(options: argparse.Namespace) -> int:
    """Run the experiment and write its results. Return the exit status, which is 1 if training diverged."""
    figures = _wanted_figures(options)
    source = find_source(options.source, options.set, options.lab)
    if options.code:
        source = replace(source, experiment=source.experiment.with_code(_read_code(options.code)))
    experiment = source.experiment

    began = time.perf_counter()
    run = source.begin()
    if options.run_code:
        RUNNER.approve(experiment.settings.own_code)
    elif experiment.settings.own_code and not run.finished:
        holder = options.code or options.source
        raise InputError(f"{holder} holds Python code. Read it, and then add --run-code to run it.")
    figures.check(run.lab)
    folder = ResultsFolder(options.out, experiment, figures, source.path)
    run = with_progress_bar(run, run.lab.steps, folder.check)
    seconds = time.perf_counter() - began
    written = folder.write(run)

    print(f"{experiment.entry.name}: {run.progress.done:,} {run.progress.unit} in {seconds:.1f} s\n")
    for remark in _remarks(experiment, run):
        print(printable(remark), end="\n\n")
    print(aligned(run.lab.summary(run.state)))
    print(f"\nWrote to {options.out}: {', '.join(written)}")
    if advice := figures.font_advice(run):
        print(f"estlab: {advice}", file=sys.stderr)
    if run.halted:
        print(f"estlab: {run.halted} The results are from the last sound state.", file=sys.stderr)
        return 1
    return 0


def _wanted_figures(options: argparse.Namespace) -> RunFigures:
    formats = options.figures.lower().replace(",", " ").split()
    size = parse_size(options.figure_size) if options.figure_size else None
    return RunFigures(formats, Look(size), options.animate, options.view)


def _read_code(path: Path) -> str:
    code = read_text(path, _CODE_BYTES)
    if not code.strip():
        raise InputError(f"{path} is empty.")
    return code


def _remarks(experiment: Experiment, run: Run) -> list[str]:
    """Return what is said before the summary: how the user's files were read, and the lab's answer."""
    remarks = []
    for _, value in experiment.settings:
        if isinstance(value, DataFile) and value.about:
            remarks.append(f"{value.name}: {value.about}")
    remarks.append(experiment.settings.remark())
    remarks.append(main_answer(run, preset_view(experiment)))
    return [remark for remark in remarks if remark]
