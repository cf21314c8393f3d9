"""Many trials of the echo, in which each estimator keeps only its largest gains, one for each path."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.charts import LegendEntry
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.study import EFFICIENT, LEARNED, ErrorPlot, Fit, Study
from estlab.engine.labs.classical.echo.filters import (
    DIVERGED,
    NormalEquations,
    lms_step,
    normal_equations,
    strongest_delays,
)
from estlab.engine.labs.classical.echo.settings import EchoSettings

LEAST_SQUARES = LegendEntry(
    "least_squares", "Least squares", EFFICIENT, "It is the best fit to all the samples."
)
LMS = LegendEntry("lms", "LMS", LEARNED, "It takes one SGD step on each sample.")


class Echo(Study):
    """The parameters are each path's gain, each path's delay, and two scores whose true value is 0.

    `wrong_delays` is 1 if any delay is wrong, and `echo_left` is the root of the share of the echo's power
    that remains. So the MSE of each is a share: of the trials, and of the power.
    """

    yes_or_no = ("wrong_delays",)

    def __init__(self, settings: EchoSettings) -> None:
        self.settings = settings
        self._room = settings.room()
        self._delays = np.sort(settings.echo_delays)
        self._paths = len(self._delays)
        numbers = range(1, self._paths + 1)
        gains = [f"gain_{number}" for number in numbers]
        delays = [f"delay_{number}" for number in numbers]
        self.parameters = *gains, *delays, "wrong_delays", "echo_left"
        self.truth = np.concatenate([self._room.response[self._delays], self._delays, [0, 0]])
        self.histogram_choices = self._paths
        self._own = OwnEstimators(settings.code, {}, settings.taps)
        entries = (
            replace(LEAST_SQUARES, formula=formulas.least_squares(keeps_largest=True)),
            replace(LMS, formula=formulas.lms(settings.step_size, keeps_largest=True, has_recording=False)),
        )
        self.legend = {entry.key: entry for entry in entries} | self._own.legend
        self.estimators = list(self.legend)

    @np.errstate(all="ignore")
    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        """Each smaller data set is the start of the largest, so LMS runs through the samples only once."""
        past, y = self._room.record(rng, trials, counts[-1])
        lms = np.zeros((trials, self.settings.taps))
        seen = 0
        fits = []
        for count, equations in zip(counts, normal_equations(past, y, counts), strict=True):
            for t in range(seen, count):
                raise_if_cancelled()
                lms = lms_step(lms, past[:, t], y[:, t], self.settings.step_size)
            seen = count
            at_count = [
                self._least_squares_fit(equations),
                self._largest_gains(lms, usable=np.abs(lms).max(axis=1) < DIVERGED),
            ]
            for response in self._own.estimates(rng, zip(past[:, :count], y[:, :count], strict=True)):
                own = self._largest_gains(response, usable=np.abs(response).max(axis=1) < np.inf)
                at_count.append(Fit.of(own.theta))
            fits.append(at_count)
        return fits

    def _least_squares_fit(self, equations: NormalEquations) -> Fit:
        """Find the delays from a fit of every tap, and then fit the gains at those delays again."""
        delays = strongest_delays(equations.solve(), self._paths)
        gains = equations.at_delays(delays).solve()
        return Fit(self._parameters_of(delays, gains), np.ones(len(delays), bool))

    def _largest_gains(self, response: Array, usable: Array) -> Fit:
        """Keep a response's largest gains as they are. A trial that is not usable gets no estimate."""
        delays = strongest_delays(response, self._paths)
        theta = self._parameters_of(delays, np.take_along_axis(response, delays, axis=1))
        return Fit(np.where(usable[:, None], theta, np.nan), usable)

    def _parameters_of(self, delays: Array, gains: Array) -> Array:
        """Give θ̂ for these paths, which are (trials, paths). A true path that was missed has the gain 0."""
        response = np.zeros((len(delays), self.settings.taps))
        np.put_along_axis(response, delays, gains, axis=1)
        wrong_delays = (delays != self._delays).any(axis=1)
        echo_left = np.sqrt(self._room.left_over(response))
        return np.column_stack([response[:, self._delays], delays, wrong_delays, echo_left])

    @property
    def crlb(self) -> Array:
        of_gains = self._room.gain_bounds(self._delays)
        of_delays = np.full(self._paths, np.nan)
        return np.concatenate([of_gains, of_delays, [np.nan, self._room.left_over_bound(self._paths)]])

    @property
    def crlb_formula(self) -> str:
        return formulas.echo_crlb(knows_delays=True, has_recording=False)

    @property
    def notes(self) -> list[str]:
        return ["Delays are whole numbers, so they have no CRLB. The bound takes them as known."]

    def plots(self) -> list[ErrorPlot]:
        gains = tuple(range(self._paths))
        wrong_delays = (self.parameters.index("wrong_delays"),)
        echo_left = (self.parameters.index("echo_left"),)
        return [
            ErrorPlot("gains", "MSE of the gains", gains, "the MSE of the gains"),
            ErrorPlot(
                "delays", "Wrong delays", wrong_delays, "the share of fits with a wrong delay", "share"
            ),
            ErrorPlot("echo_left", "Echo that remains", echo_left, "the echo's power that remains", "db"),
        ]
