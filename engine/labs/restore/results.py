"""What a run has found so far: the search on the shown picture, and the scores of the held-out ones."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from engine.core import Array
from engine.core.data_file import Arrays
from engine.core.lab import Cell, Table, cell
from engine.labs.restore.settings import RestoreSettings
from engine.numerics.optimisers import Learner
from engine.numerics.picture_space import as_pictures
from engine.numerics.tally import band_width, mean_and_stderr
from engine.numerics.trace import Trace


class Scored(NamedTuple):
    """One block of held-out pictures at one severity."""

    severity: float
    psnr: Mapping[str, Array]  # by method: (pictures, parts)
    pictures: Mapping[str, Array]  # as rows, and only at the current severity


class RestoreState(NamedTuple):
    searches: Mapping[str, Learner]  # by model
    costs: Trace  # a row a step: each model's restarts
    blocks: tuple[Scored, ...] = ()


class Score(NamedTuple):
    count: int  # type: ignore[assignment]
    mean: float
    stderr: float

    @property
    def margin(self) -> float:
        """Of 95% confidence."""
        return self.stderr * band_width(self.count)


def methods(s: RestoreSettings) -> list[str]:
    return ["naive", "lmmse", *s.models, *(f"{model}_limit" for model in s.models)]


def suffixes(s: RestoreSettings) -> tuple[str, ...]:
    """Of the names of each part's results."""
    return ("", "_2") if s.task == "separate" else ("",)


def psnrs(state: RestoreState, severity: float, method: str, part: int = 0) -> Array:
    """Of the held-out pictures that are scored so far, in their order."""
    found = [b.psnr[method][:, part] for b in state.blocks if b.severity == severity and method in b.psnr]
    return np.concatenate([np.zeros(0), *found])


def score(state: RestoreState, severity: float, method: str, part: int = 0) -> Score:
    values = psnrs(state, severity, method, part)
    return Score(len(values), *mean_and_stderr(values))


def _rows(s: RestoreSettings, state: RestoreState, severity: float) -> Iterator[tuple[Cell, ...]]:
    for part, suffix in enumerate(suffixes(s)):
        for method in methods(s):
            if (found := score(state, severity, method, part)).count:
                yield method + suffix, cell(found.mean), cell(found.stderr), found.count


def summary(s: RestoreSettings, state: RestoreState) -> Table:
    return Table(("method", "psnr", "stderr", "pictures"), list(_rows(s, state, getattr(s, s.severity))))


def tables(s: RestoreSettings, state: RestoreState) -> dict[str, Table]:
    points = sorted({block.severity for block in state.blocks})
    swept = [(s.severity, x, *row) for x in points for row in _rows(s, state, x)]
    starts = [(model, restart + 1) for model in s.models for restart in range(s.restarts)]
    costs = state.costs.array().tolist() if starts else []
    steps = [
        (n, *start, cost) for n, row in enumerate(costs) for start, cost in zip(starts, row, strict=True)
    ]
    return {
        "psnr": Table(("sweep", "x", "method", "psnr", "stderr", "pictures"), swept),
        "search": Table(("step", "method", "restart", "cost"), steps),
    }


def pictures(s: RestoreSettings, state: RestoreState) -> Arrays:
    blocks = [block.pictures for block in state.blocks if block.pictures]
    arrays: dict[str, Array] = {}
    for name in blocks[0] if blocks else ():
        parts = np.split(np.concatenate([block[name] for block in blocks]), len(suffixes(s)), axis=1)
        arrays |= {name + suffix: as_pictures(part) for suffix, part in zip(suffixes(s), parts, strict=True)}
    return arrays
