"""The slides' two estimators of a mean, and the law of large numbers."""

import math
from collections.abc import Container, Sequence

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Line, Panel, Style, Tab
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.lab import MonteCarloLab
from estlab.engine.labs.classical.common.location import LocationStudy
from estlab.engine.labs.classical.common.panels import ESTIMATES_TAB, N_AXIS
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import EFFICIENT, SIMPLE, Fit
from estlab.engine.numerics.sampling import stream

_PATH_STREAM = 1
_DRAWN_RUNS = 6
_PATH_POINTS = 120
_ENTRIES = (
    LegendEntry(
        "sample_mean", "(x₁ + … + xₙ)/n", EFFICIENT, "This is the sample mean.", formula=formulas.SAMPLE_MEAN
    ),
    LegendEntry(
        "exponential",
        "(exp x₁ + … + exp xₙ)/n²",
        SIMPLE,
        "Any function of the data is an estimator.",
        formula=formulas.EXPONENTIAL,
    ),
)


@np.errstate(over="ignore")
def running_estimates(x: Array) -> tuple[Array, Array]:
    """Give both of the slides' estimators after 1, 2, … samples. Like x, each is (trials, samples)."""
    n = np.arange(1.0, x.shape[1] + 1)
    return x.cumsum(axis=1) / n, np.exp(x).cumsum(axis=1) / n**2


class LargeNumbers(LocationStudy):
    parameters = ("mean",)

    def __init__(self, settings: CommonSettings) -> None:
        super().__init__(settings, _ENTRIES)
        self.has_mean = self.source.degrees > 1

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """Each smaller data set is the start of the largest."""
        x = self.samples(rng, trials, counts[-1])
        paths = running_estimates(x)
        fits = []
        for n in counts:
            built_in = [Fit(path[:, n - 1 : n], np.ones(trials, bool)) for path in paths]
            fits.append(built_in + self.own_fits(rng, x[:, :n]))
        return fits

    @property
    def notes(self) -> list[str]:
        if self.has_mean:
            return []
        return ["X has no mean, so the law of large numbers fails. Errors are from its centre."]

    def tail_index(self, estimator: str) -> float:
        if estimator == "sample_mean":
            return self.source.degrees
        if estimator != "exponential":
            return super().tail_index(estimator)
        # E[exp(p·X)] is finite for no p with heavy tails, for p·scale < 1 with Laplace's, and else for all p.
        if self.source.has_heavy_tails:
            return 0.0
        return 1 / self.settings.scale if self.source.name == "laplace" else math.inf


class LargeNumbersLab(MonteCarloLab[LargeNumbers]):
    question = "Do more samples always help?"
    model = "X = location + scale·Z"

    def __init__(self, settings: CommonSettings) -> None:
        super().__init__(settings, LargeNumbers(settings))
        self.tabs = Tab("errors", "Errors", (("paths", "mse_mean"),)), ESTIMATES_TAB

    def extra_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        return (_paths_panel(self.study, self.counts[-1]),) if "paths" in wanted else ()


def _paths_panel(study: LargeNumbers, count: int) -> Panel:
    """Draw a few runs of each estimator, as up to `count` samples arrive."""
    location = study.settings.location
    scale = study.settings.scale
    x = study.samples(stream(study.settings.seed, _PATH_STREAM), _DRAWN_RUNS, count)
    n = np.unique(np.geomspace(1, count, _PATH_POINTS).round().astype(int))
    marks = []
    for entry, paths in zip(_ENTRIES, running_estimates(x), strict=True):
        style = Style(entry.style.colour, weight=0.5)
        for number, path in enumerate(paths, 1):
            marks.append(Line(f"{entry.label}, run {number}", (entry.key,), style, n, path[n - 1]))
    name = "True mean" if study.has_mean else "True centre"
    marks.append(Line(name, (), Style("ink", DASHED, weight=0.6), n[[0, -1]], np.full(2, location)))
    # The axis holds both the truth and 0, where the second estimator ends.
    bottom = min(location - 2 * scale, -0.2 * scale)
    top = max(location, 0) + 4 * scale
    return Panel(
        "paths",
        "As the samples arrive",
        N_AXIS,
        Axis("Estimate"),
        tuple(marks),
        subtitle=f"{_DRAWN_RUNS} runs",
        frame=((0, np.log10(count)), (bottom, top)),
    )
