"""The GAN lab's results as tables."""

import math

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.lab import Cell, Table, cell
from estlab.engine.labs.gan.data import EXPORTED
from estlab.engine.labs.gan.training import LOG, MEASURES, GanState, Trainer


def tables(trainer: Trainer, state: GanState) -> dict[str, Table]:
    samples = trainer.generate(state.average.astype(float), trainer.data.held_latent[:, -EXPORTED:])
    log = np.column_stack([np.arange(1, state.iteration + 1), state.log.array()])
    return {
        "samples": Table(("x1", "x2")[: len(samples)], trainer.data.in_file_units(samples).T.tolist()),
        "convergence": Table(("iteration", *LOG), _rows(log, whole=(0,))),
        "metrics": _metrics(trainer, trainer.measures(state)),
    }


def summary(trainer: Trainer, state: GanState) -> Table:
    return _metrics(trainer, trainer.measures(state)[-1:])


def _metrics(trainer: Trainer, measures: Array) -> Table:
    with_floor = np.column_stack([measures, np.full(len(measures), trainer.data.floor)])
    return Table((*MEASURES, "distance_floor"), _rows(with_floor, whole=(0, MEASURES.index("modes"))))


def _rows(numbers: Array, whole: tuple[int, ...]) -> list[list[Cell]]:
    return [
        [int(n) if column in whole and math.isfinite(n) else cell(n) for column, n in enumerate(row)]
        for row in numbers.tolist()
    ]
