"""What a run on a set has found so far: the work on the shown picture, and the held-out pictures' scores."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.data_file import Arrays
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.labs.restore.problem import ROUNDS, Example, Point, sweeps
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.picture_space import as_pictures
from estlab.engine.numerics.tally import band_width, mean_and_stderr
from estlab.engine.numerics.trace import Trace

PSNR_COLUMNS = ("sweep", "x", "method", "psnr", "stderr", "pictures")


class Scored(NamedTuple):
    """One block of held-out pictures at one point of a sweep."""

    severity: float  # or the value in another sweep
    psnr: Mapping[str, Array]  # by method: (pictures, parts)
    pictures: Mapping[str, Array]  # as rows, and only at the current settings
    sweep: str = ""


class RestoreState(NamedTuple):
    searches: Mapping[str, Learner]  # by model
    costs: Trace  # a row a step: each model's restarts
    blocks: tuple[Scored, ...] = ()
    network: Array | None = None  # its estimate of the shown picture
    losses: tuple[tuple[float, float], ...] = ()  # after each round: on training pairs, and on spare ones


class Score(NamedTuple):
    count: int  # type: ignore[assignment]
    mean: float
    stderr: float

    @classmethod
    def of(cls, values: Array) -> "Score":
        return cls(len(values), *mean_and_stderr(values))

    @property
    def margin(self) -> float:
        """Give half the width of a 95% confidence interval."""
        return self.stderr * band_width(self.count)


def rivals(s: RestoreSettings) -> list[str]:
    """Name the methods that are shown side by side."""
    optional = {"mixture": "mixture" in s.priors, "network": s.network}
    return ["lmmse", *s.models, *(method for method, is_on in optional.items() if is_on)]


def methods(s: RestoreSettings) -> list[str]:
    others = ("mixture_map", "mixture_draw") if s.has_posterior else ()
    return ["naive", *rivals(s), *others, *(f"{model}_limit" for model in s.models)]


def suffixes(s: RestoreSettings) -> tuple[str, ...]:
    """Give the ending of the names of each part's results."""
    return ("", "_2") if s.task == "separate" else ("",)


def psnrs(
    s: RestoreSettings, state: RestoreState, method: str, at: Point | None = None, part: int = 0
) -> Array:
    """Give those of the held-out pictures so far, in order. Every sweep shares the current point."""
    if at is None or at.x == sweeps(s)[at.sweep][0]:
        at = Point("", getattr(s, s.severity))
    found = [
        b.psnr[method][:, part] for b in state.blocks if (b.sweep, b.severity) == at and method in b.psnr
    ]
    return np.concatenate([np.zeros(0), *found])


def _rows(s: RestoreSettings, state: RestoreState, at: Point | None) -> Iterator[tuple[Cell, ...]]:
    for part, suffix in enumerate(suffixes(s)):
        for method in methods(s):
            if (found := Score.of(psnrs(s, state, method, at, part))).count:
                yield method + suffix, cell(found.mean), cell(found.stderr), found.count


def summary(s: RestoreSettings, state: RestoreState) -> Table:
    return Table(PSNR_COLUMNS[2:], list(_rows(s, state, None)))


def loss_steps(s: RestoreSettings, state: RestoreState) -> list[int]:
    return [s.network_steps * (n + 1) // ROUNDS for n in range(len(state.losses))]


def tables(s: RestoreSettings, state: RestoreState) -> dict[str, Table]:
    points = [Point(sweep, x) for sweep, (_, values) in sweeps(s).items() for x in values]
    swept = [(at.sweep or s.severity, at.x, *row) for at in points for row in _rows(s, state, at)]
    starts = [(model, restart + 1) for model in s.models for restart in range(s.restarts)]
    costs = state.costs.array().tolist() if starts else []
    steps = [
        (n, *start, cost) for n, row in enumerate(costs) for start, cost in zip(starts, row, strict=True)
    ]
    found = {
        "psnr": Table(PSNR_COLUMNS, swept),
        "search": Table(("step", "method", "restart", "cost"), steps),
    }
    if s.network:
        rows = [(step, *losses) for step, losses in zip(loss_steps(s, state), state.losses, strict=True)]
        found["network"] = Table(("step", "training_loss", "spare_loss"), rows)
    return found


def estimates(s: RestoreSettings, example: Example, state: RestoreState) -> dict[str, Array]:
    """Give each method's estimate of the shown picture, as one row."""
    found = dict(example.fixed)
    for model, costs in zip(s.models, last_costs(s, state), strict=True):
        found[model] = example.searches[model].pictures(state.searches[model].weights)[[costs.argmin()]]
    if s.network:  # Before any training, it corrects nothing.
        found["network"] = found["lmmse"] if state.network is None else state.network
    return found


def last_costs(s: RestoreSettings, state: RestoreState) -> Array:
    """Give a row for each model, with the cost of each restart."""
    return state.costs.array()[-1].reshape(len(s.models), s.restarts) if s.models else np.zeros((0, 1))


def _by_part(s: RestoreSettings, found: Mapping[str, Array]) -> dict[str, Array]:
    return {
        name + suffix: as_pictures(part)
        for name, rows in found.items()
        for suffix, part in zip(suffixes(s), np.hsplit(rows, len(suffixes(s))), strict=True)
    }


def archives(s: RestoreSettings, example: Example, state: RestoreState) -> dict[str, Arrays]:
    found: dict[str, Arrays] = {}
    if blocks := [block.pictures for block in state.blocks if block.pictures]:
        found["images"] = _by_part(s, {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})
    shown = _by_part(s, {"truth": example.truth, **estimates(s, example, state)})
    return found | {"example": {name: pictures[0] for name, pictures in shown.items()}}
