"""Text for the terminal."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from estlab.engine.core.lab import Table
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Run


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def aligned(table: Table) -> str:
    def shown(cell: object) -> str:
        return f"{cell:.4g}" if isinstance(cell, float) else "-" if cell is None else printable(str(cell))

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


def with_progress_bar(run: Run, until: int, watch: Callable[[Run], None] | None = None, **look: Any) -> Run:
    """Play the run to that step. `watch` sees it once, as soon as it has results. `look` is for tqdm."""
    from tqdm import tqdm

    lab = run.lab
    start, goal = lab.progress(run.index), lab.progress(until)
    with (
        tqdm(initial=start.done, total=goal.done, unit=f" {goal.unit}", leave=False, **look) as bar,
        closing(run.play(until)) as moments,
    ):
        for run in moments:
            bar.total = min(goal.done, run.progress.total)
            bar.update(lab.progress(run.index).done - bar.n)
            if watch and run.index >= lab.first:
                watch(run)
                watch = None
    return run
