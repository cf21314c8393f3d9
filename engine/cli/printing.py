"""Text for the terminal."""

import sys
from collections.abc import Callable
from contextlib import closing

from estlab.engine.core.lab import Table
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run

_BAR_FORMAT = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}]"


def printable(text: str) -> str:
    """Return the text with a space for each control character. Users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def aligned(table: Table) -> str:
    """Return the table as lines of text, with its columns lined up."""

    def shown(cell: object) -> str:
        if cell is None:
            return "-"
        return f"{cell:.4g}" if isinstance(cell, float) else printable(str(cell))

    rows = [list(map(shown, row)) for row in (table.columns, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def main_answer(run: Run, view: str = "") -> str:
    """Give the sentence that the window shows above that view, or else the first that the lab has."""
    if run.index < run.lab.first:
        return ""
    in_sight = PanelState(tab=view)
    shown = in_sight.arrange(run.view(in_sight.wanted(run.lab.tabs)))
    answers = shown.answers() or run.view().answers()
    return next(iter(answers.values()), "")


def with_progress_bar(
    run: Run, until: int, watch: Callable[[Run], None] | None = None, is_wanted: bool = True, delay: float = 0
) -> Run:
    """Play the run to that step. `watch` sees it once, as soon as it has results.

    The bar appears after `delay` seconds, if a person can see it.
    """
    from tqdm import tqdm

    lab = run.lab
    goal = lab.progress(until).done
    is_shown = is_wanted and _stderr_is_watched()
    with (
        tqdm(
            total=100, miniters=0, bar_format=_BAR_FORMAT, leave=False, disable=not is_shown, delay=delay
        ) as bar,
        closing(run.play(until)) as moments,
    ):
        for run in moments:
            progress = run.progress
            # A lab that stops by itself may put off its end. The bar then waits, and never goes back.
            percent = min(100 * progress.done // max(min(goal, progress.total), 1), 100)
            bar.set_description_str(f"{progress.done:,} {progress.unit}", refresh=False)
            bar.update(max(percent - bar.n, 0))
            if watch and run.index >= lab.first:
                watch(run)
                watch = None
    return run


def _stderr_is_watched() -> bool:
    """Return whether stderr is a terminal or a notebook. It may be a log file, or be missing."""
    if not hasattr(sys.stderr, "isatty"):
        return False
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
