"""What a run on a set has found so far: the work on the shown picture, and the held-out pictures' scores."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.restore.example import Example, steps_after
from estlab.engine.labs.restore.settings import RestoreSettings
from estlab.engine.labs.restore.sweeps import SEVERITY_SWEEP, ScoredPoint, current_point, sweeps
from estlab.engine.numerics.optimisers import Learner
from estlab.engine.numerics.trace import Trace

ShownPsnrs = Mapping[str, Array]  # Each method has a PSNR for each part of the shown picture.


class Scored(NamedTuple):
    """One block of held-out pictures at one point of a sweep."""

    severity: float  # This is the swept value, whichever the sweep.
    psnr: Mapping[str, Array]  # Each method's is (pictures, parts).
    pictures: Mapping[str, Array]  # Only the current point keeps each method's pictures, as rows.
    sweep: str = SEVERITY_SWEEP


class RestoreState(NamedTuple):
    searches: Mapping[str, Learner]  # Each model has a latent vector for each restart.
    costs: Trace  # Each step adds a row, with each model's restarts side by side.
    blocks: tuple[Scored, ...] = ()
    network: Array | None = None  # This is its estimate of the shown picture.
    losses: tuple[tuple[float, float], ...] = ()  # Each round adds the training loss and the spare loss.


def psnrs(
    s: RestoreSettings, state: RestoreState, method: str, at: ScoredPoint | None = None, part: int = 0
) -> Array:
    """Give a method's PSNR on each held-out picture so far, at a point of a sweep or at the current one."""
    if at is None or at.x == sweeps(s)[at.sweep].current:
        at = current_point(s)
    found = [np.zeros(0)]
    for block in state.blocks:
        if ScoredPoint(block.sweep, block.severity) == at and method in block.psnr:
            found.append(block.psnr[method][:, part])
    return np.concatenate(found)


def scored_count(s: RestoreSettings, state: RestoreState, at: ScoredPoint | None = None) -> int:
    """Give the number of held-out pictures that have been scored at that point."""
    return len(psnrs(s, state, "lmmse", at))


def search_costs(s: RestoreSettings, state: RestoreState) -> dict[str, Array]:
    """Give each model's costs as (steps so far + 1, restarts)."""
    if not s.models:
        return {}
    return dict(zip(s.models, np.hsplit(state.costs.array(), len(s.models)), strict=True))


def last_costs(s: RestoreSettings, state: RestoreState) -> dict[str, Array]:
    """Give each model's costs now, as (restarts,)."""
    return {model: costs[-1] for model, costs in search_costs(s, state).items()}


def loss_steps(s: RestoreSettings, state: RestoreState) -> list[int]:
    """Give the step of the network's training at which each of `state.losses` was measured."""
    return [steps_after(s, rounds) for rounds in range(1, len(state.losses) + 1)]


def estimates(s: RestoreSettings, example: Example, state: RestoreState) -> dict[str, Array]:
    """Give each method's estimate of the shown picture, as (1, pixels)."""
    found = dict(example.direct_estimates)
    for model, costs in last_costs(s, state).items():
        restarts = example.searches[model].pictures(state.searches[model].weights)
        found[model] = restarts[[costs.argmin()]]
    if s.network:  # Before any training, it corrects nothing.
        found["network"] = found["lmmse"] if state.network is None else state.network
    return found
