"""The GAN lab's results as tables."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table, cell, cells
from estlab.engine.lab_common.points.measures import MEASURES
from estlab.engine.labs.gan.training import LOG, GanState, Trainer


def tables(trainer: Trainer, state: GanState) -> dict[str, Table]:
    """Return the averaged G's samples, the log of every iteration, and the measures."""
    return {
        "samples": trainer.data.samples_table(trainer.result(state.average.astype(float))),
        "convergence": _convergence(state.log.array()),
        "metrics": _metrics(trainer, trainer.measures(state)),
    }


def summary(trainer: Trainer, state: GanState) -> Table:
    """Return the measures of this state alone."""
    return _metrics(trainer, trainer.measures(state)[-1:])


def _convergence(log: Array) -> Table:
    """Return a numbered row for each iteration."""
    iterations = np.arange(1, len(log) + 1)
    return Table(("iteration", *LOG), np.column_stack([iterations, cells(log)]).tolist())


def _metrics(trainer: Trainer, measures: Array) -> Table:
    """Return rows of MEASURES, each with the distance between two sets of real samples."""
    rows: list[list[Cell]] = []
    for iteration, distance, modes, good, spread in measures.tolist():
        covered = int(modes) if math.isfinite(modes) else None
        rows.append([int(iteration), cell(distance), covered, cell(good), cell(spread), trainer.judge.floor])
    return Table((*MEASURES, "distance_floor"), rows)
