"""What a run of the data lab has found so far. These records are part of saved work."""

from collections.abc import Mapping
from typing import NamedTuple

from estlab.engine.core import Array
from estlab.engine.numerics.tally import Tally


class ExampleEstimates(NamedTuple):
    """The first trial, at the current size."""

    rows: Array  # They are unseen, and counted among the usable rows. In a series, they are in order of time.
    estimates: Mapping[str, Array]  # (rows, N_y) for each estimator


class FullFit(NamedTuple):
    """What is learned from all usable rows."""

    # Each linear rule has a row of intercepts, and then a row for each observation.
    coefficients: Mapping[str, Array]
    predictions: Mapping[str, Array]  # Each estimator has a row for each row of `apply_to`.
    best_linear: float  # Least squares gets this score when it has every row that it may learn from.
    decisive_rows: tuple[int, ...] = ()  # Each decides the fit alone. They are counted among the usable ones.


class MeasuredState(NamedTuple):
    """Saved work holds the example and the fit as tuples, which are empty until a step has made one."""

    tally: Tally  # (sizes, estimators)
    example: tuple[ExampleEstimates, ...] = ()
    fitted: tuple[FullFit, ...] = ()

    @property
    def decisive_rows(self) -> list[int]:
        """The rows that each decide the fit alone. None is known before the fit to all rows."""
        return list(self.fitted[0].decisive_rows) if self.fitted else []
