"""What a scenario estimates in many trials, and the bounds that its errors are held against."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, LegendEntry, Style
from estlab.engine.labs.classical.common import formulas

# The estimator that should meet the bound looks the same in every scenario, and so do its rivals.
EFFICIENT = Style("blue", marker="circle")
SIMPLE = Style("vermilion", DASHED, "triangle")
LEARNED = Style("green", (7, 2), "square")


class Fit(NamedTuple):
    """One estimator's results on several data sets."""

    theta: Array  # (trials, parameters); NaN where there is no estimate at all
    converged: Array  # (trials,)

    @classmethod
    def of(cls, theta: Array) -> "Fit":
        """Give a fit in which every estimate that is a number counts as a success."""
        return cls(theta, np.isfinite(theta.sum(axis=1)))


class ErrorPlot(NamedTuple):
    """A panel of the summed MSE of some parameters, against n."""

    key: str
    title: str
    parameters: tuple[int, ...]  # They are given by their numbers.
    subject: str  # A sentence calls the quantity this.
    unit: Literal["mse", "share", "db"] = "mse"


class Study(ABC):
    """A scenario's data, estimators and bounds. A parameter's number is its place in `parameters`."""

    parameters: Sequence[str]
    truth: Array  # (parameters,)
    legend: Mapping[str, LegendEntry]  # It has an entry for each estimator.
    estimators: Sequence[str]  # These can run.
    absent: Sequence[str] = ()  # These were asked for, and cannot run.
    unidentified: Sequence[str] = ()  # The data say nothing about these parameters.
    yes_or_no: Sequence[str] = ()  # The error of these parameters is 0 or 1.
    histogram_choices: int  # This many of the first parameters can have the histogram.

    @abstractmethod
    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """Give a fit for each of the rising sample sizes and each estimator, on new data sets."""

    @property
    @abstractmethod
    def crlb(self) -> Array:
        """Give each parameter's Cramér-Rao bound for one sample, or NaN where there is none."""

    @property
    def crlb_formula(self) -> str:
        return formulas.crlb(len(self.parameters))

    @property
    def compared(self) -> Sequence[str]:
        """Give the estimators that the sentences compare. The others start hidden."""
        return self.estimators

    @property
    def notes(self) -> list[str]:
        """Give sentences about what does not exist, or cannot be estimated."""
        return []

    def entry(self, estimator: str) -> LegendEntry:
        """Give the estimator's entry as the legend shows it, where there is room for a longer name."""
        return self.legend[estimator]

    def extra_samples(self, n: int) -> int:
        """Give m, the number of samples that stand in for an unknown density, or 0 if there are none."""
        return 0

    def tail_index(self, estimator: str) -> float:
        """Give the order below which the estimator's error is known to have moments."""
        return math.inf

    def possible_tail_index(self, estimator: str) -> float:
        """Give the tail index that a user's estimator may have. It may follow the largest sample."""
        return math.inf

    def tail_is_certain(self, parameters: Sequence[int]) -> bool:
        """Tell whether, for these parameters, the moments from `tail_index` on are known not to exist."""
        return True

    def spoken_name(self, parameter: int) -> str:
        """Give a parameter's name as a sentence or a label has it."""
        return self.parameters[parameter].replace("_", " ")

    def plot_of(self, parameter: int) -> ErrorPlot:
        """Give the panel of one parameter's MSE."""
        title = f"MSE of {self.spoken_name(parameter)}"
        return ErrorPlot(self.parameters[parameter], title, (parameter,), subject=f"the {title}")

    def plots(self) -> list[ErrorPlot]:
        """Give the panels of errors against n."""
        return [self.plot_of(number) for number in range(len(self.parameters))]
