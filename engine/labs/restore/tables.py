"""The tables and arrays that a run on a set writes. docs/restore.md describes each."""

from collections.abc import Mapping

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.labs.restore.example import Example
from estlab.engine.labs.restore.methods import all_methods
from estlab.engine.labs.restore.results import RestoreState, estimates, loss_steps, psnrs, search_costs
from estlab.engine.labs.restore.scores import Score
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.sweeps import ScoredPoint, sweeps
from estlab.engine.numerics.picture_space import as_pictures

SUMMARY_COLUMNS = ("method", "psnr", "stderr", "pictures")
PSNR_COLUMNS = ("sweep", "x", *SUMMARY_COLUMNS)

_SUFFIXES = ("", "_2")  # They end the names of the first and the second part's results.

Row = tuple[Cell, ...]


def summary(s: RestoreSettings, state: RestoreState) -> Table:
    """Give each method's mean PSNR at the current settings."""
    return Table(SUMMARY_COLUMNS, _score_rows(s, state, None))


def tables(s: RestoreSettings, state: RestoreState) -> dict[str, Table]:
    found = {"psnr": _psnr_table(s, state), "search": _search_table(s, state)}
    if s.network:
        rows = [(step, *losses) for step, losses in zip(loss_steps(s, state), state.losses, strict=True)]
        found["network"] = Table(("step", "training_loss", "spare_loss"), rows)
    return found


def _score_rows(s: RestoreSettings, state: RestoreState, at: ScoredPoint | None) -> list[Row]:
    """Give a row of SUMMARY_COLUMNS for each method and part that has been scored at this point."""
    rows: list[Row] = []
    for part in range(s.parts):
        for method in all_methods(s):
            score = Score.of(psnrs(s, state, method, at, part))
            if score.pictures:
                rows.append((method + _SUFFIXES[part], cell(score.mean), cell(score.stderr), score.pictures))
    return rows


def _psnr_table(s: RestoreSettings, state: RestoreState) -> Table:
    rows: list[Row] = []
    for name, sweep in sweeps(s).items():
        for x in sweep.values:
            rows += [(sweep.varied, x, *row) for row in _score_rows(s, state, ScoredPoint(name, x))]
    return Table(PSNR_COLUMNS, rows)


def _search_table(s: RestoreSettings, state: RestoreState) -> Table:
    costs = search_costs(s, state)
    rows: list[Row] = []
    for step in range(state.costs.length):
        for model in s.models:
            rows += [
                (step, model, restart, cost) for restart, cost in enumerate(costs[model][step].tolist(), 1)
            ]
    return Table(("step", "method", "restart", "cost"), rows)


def archives(s: RestoreSettings, example: Example, state: RestoreState) -> dict[str, Arrays]:
    """Give "images", with the held-out pictures so far, and "example", with the shown one."""
    found: dict[str, Arrays] = {}
    blocks = [block.pictures for block in state.blocks if block.pictures]
    if blocks:
        joined = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        found["images"] = _pictures_by_part(s, joined)
    shown = _pictures_by_part(s, {"truth": example.truth, **estimates(s, example, state)})
    found["example"] = {name: picture for name, (picture,) in shown.items()}
    return found


def _pictures_by_part(s: RestoreSettings, named_rows: Mapping[str, Array]) -> dict[str, Array]:
    """Give rows as (count, SIDE, SIDE, channels), with each part under a name of its own."""
    pictures = {}
    for name, rows in named_rows.items():
        for part, part_rows in enumerate(np.hsplit(rows, s.parts)):
            pictures[name + _SUFFIXES[part]] = as_pictures(part_rows)
    return pictures
