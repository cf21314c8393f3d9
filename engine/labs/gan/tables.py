"""The GAN lab's results as tables."""

import math

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.lab_common.points.measures import MEASURES
from estlab.engine.labs.gan.training import LOG, GanState, Trainer


def tables(trainer: Trainer, state: GanState) -> dict[str, Table]:
    """Return the averaged G's samples, the log of every iteration, and the measures."""
    log = state.log.array().tolist()
    log_rows = [[iteration, *map(cell, row)] for iteration, row in enumerate(log, 1)]
    return {
        "samples": trainer.data.samples_table(trainer.result(state.average.astype(float))),
        "convergence": Table(("iteration", *LOG), log_rows),
        "metrics": _metrics(trainer, trainer.measures(state)),
    }


def summary(trainer: Trainer, state: GanState) -> Table:
    """Return the measures of this state alone."""
    return _metrics(trainer, trainer.measures(state)[-1:])


def _metrics(trainer: Trainer, measures: Array) -> Table:
    """Return rows of MEASURES, each with the distance between two sets of real samples."""
    rows: list[list[Cell]] = []
    for iteration, distance, modes, good, spread in measures.tolist():
        covered = int(modes) if math.isfinite(modes) else None
        rows.append([int(iteration), cell(distance), covered, cell(good), cell(spread), trainer.judge.floor])
    return Table((*MEASURES, "distance_floor"), rows)
