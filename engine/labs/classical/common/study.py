"""What a scenario estimates in many trials, and the bounds that its errors are held against."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, LegendEntry, Style

# The estimator that should meet the bound looks the same in every scenario, and so do its rivals.
EFFICIENT = Style("blue", marker="circle")
SIMPLE = Style("vermilion", DASHED, "triangle")
LEARNED = Style("green", (7, 2), "square")


class Fit(NamedTuple):
    theta: Array  # (trials, parameters); NaN where there is no estimate at all
    converged: Array  # (trials,)

    @classmethod
    def of(cls, theta: Array) -> "Fit":
        """Count every estimate that is a number as a success."""
        return cls(theta, np.isfinite(theta.sum(axis=1)))


class Plot(NamedTuple):
    """A panel of the summed MSE of some parameters."""

    key: str
    title: str
    parameters: tuple[int, ...]
    unit: str = "mse"  # or "share", or "db"
    subject: str = ""  # what a sentence calls it, if not the MSE of its parameters


class Study(ABC):
    parameters: Sequence[str]
    truth: Array
    legend: Mapping[str, LegendEntry]  # It has an entry for each estimator.
    estimators: Sequence[str]  # These can run.
    absent: Sequence[str] = ()  # These were asked for, and cannot run.
    unidentified: Sequence[str] = ()
    yes_or_no: Sequence[str] = ()  # The error of these parameters is 0 or 1.
    choices: int  # This many of the first parameters can have the histogram.

    @abstractmethod
    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """Fit new data sets of each of the ascending sizes, with each estimator."""

    @abstractmethod
    def crlb(self) -> Array:
        """Give each parameter's bound for one sample, or NaN where there is none."""

    def entry(self, estimator: str) -> LegendEntry:
        """Give the estimator's entry as the legend shows it, where there is room for a longer name."""
        return self.legend[estimator]

    def extra_samples(self, n: int) -> int:
        """Count the samples that stand in for an unknown density, if the scenario has any."""
        return 0

    def tail(self, estimator: str) -> float:
        """Give the order below which the estimator's error has moments."""
        return math.inf

    def plots(self) -> list[Plot]:
        return [Plot(name, f"MSE of {name}", (number,)) for number, name in enumerate(self.parameters)]

    def notes(self) -> list[str]:
        return []
