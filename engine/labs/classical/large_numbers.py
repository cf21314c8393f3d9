"""The slides' two estimators of a mean, and the law of large numbers."""

import math
from collections.abc import Container, Sequence

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, Axis, LegendEntry, Line, Mark, Panel, Style, Tab
from estlab.engine.labs.classical.common.lab import MonteCarloLab
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.panels import ESTIMATES_TAB, N_AXIS
from estlab.engine.labs.classical.common.settings import CommonSettings
from estlab.engine.labs.classical.common.study import EFFICIENT, SIMPLE, Fit, Study
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.sources import Source

_PATHS, _PATH_STREAM = 6, 1
_ENTRIES = (
    LegendEntry("sample_mean", "(x₁ + … + xₙ)/n", EFFICIENT, "This is the sample mean."),
    LegendEntry(
        "exponential", "(exp x₁ + … + exp xₙ)/n²", SIMPLE, "Any function of the data is an estimator."
    ),
)


@np.errstate(over="ignore")
def _running_estimates(x: Array) -> tuple[Array, Array]:
    """Give each of the slides' estimators after 1, 2, … samples. Each row of x is a trial."""
    n = np.arange(1.0, x.shape[1] + 1)
    return x.cumsum(axis=1) / n, np.exp(x).cumsum(axis=1) / n**2


class LargeNumbers(Study):
    parameters, choices = ("mean",), 1

    def __init__(self, settings: CommonSettings) -> None:
        self._own = OwnEstimators(settings.code, {"parameters": self.parameters}, 1)
        self.settings, self.legend = settings, {entry.key: entry for entry in _ENTRIES} | self._own.legend
        self._source, self.truth = Source(settings.source, settings.degrees), np.array([settings.location])
        self.estimators = list(self.legend)

    def samples(self, rng: Generator, trials: int, count: int) -> Array:
        return self.settings.location + self.settings.scale * self._source.sample(rng, (trials, count))

    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        x = self.samples(rng, trials, counts[-1])
        paths = _running_estimates(x)
        return [
            [
                *(Fit(path[:, n - 1 : n], np.ones(trials, bool)) for path in paths),
                *map(Fit.of, self._own.estimates(rng, ((row, None) for row in x[:, :n]))),
            ]
            for n in counts
        ]

    def crlb(self) -> Array:
        return np.array([self.settings.scale**2 / self._source.information])

    def tail(self, estimator: str) -> float:
        if estimator in self._own.legend:
            return super().tail(estimator)
        if estimator == "sample_mean":
            return self._source.degrees
        return {"gaussian": math.inf, "laplace": 1 / self.settings.scale}.get(self._source.name, 0.0)

    def notes(self) -> list[str]:
        if self._source.degrees > 1:
            return []
        return ["X has no mean, so the law of large numbers fails. Errors are from its centre."]


class LargeNumbersLab(MonteCarloLab[LargeNumbers]):
    question, model = "Do more samples always help?", "X = location + scale·Z"

    def __init__(self, settings: CommonSettings) -> None:
        super().__init__(settings, LargeNumbers(settings))
        self.tabs = Tab("errors", "Errors", (("paths", "mse_mean"),)), ESTIMATES_TAB

    def own_panels(self, wanted: Container[str]) -> tuple[Panel, ...]:
        return (_paths(self.study, self.counts[-1]),) if "paths" in wanted else ()


def _paths(study: LargeNumbers, count: int) -> Panel:
    s, at = study.settings, np.unique(np.geomspace(1, count, 120).round().astype(int))
    marks: list[Mark] = []
    x = study.samples(stream(s.seed, _PATH_STREAM), _PATHS, count)
    for entry, paths in zip(_ENTRIES, _running_estimates(x), strict=True):
        style = Style(entry.style.colour, weight=0.5)
        for number, path in enumerate(paths, 1):
            marks.append(Line(f"{entry.label}, run {number}", (entry.key,), style, at, path[at - 1]))
    marks.append(Line("True mean", (), Style("ink", DASHED, weight=0.6), at[[0, -1]], np.full(2, s.location)))
    span = min(s.location - 2 * s.scale, -0.2 * s.scale), max(s.location, 0) + 4 * s.scale
    return Panel(
        "paths",
        "As the samples arrive",
        N_AXIS,
        Axis("Estimate"),
        tuple(marks),
        subtitle=f"{_PATHS} runs",
        frame=((0, np.log10(count)), span),
    )
