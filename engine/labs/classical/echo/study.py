"""Many trials of the echo, in which each estimator keeps only its largest taps."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.charts import LegendEntry
from estlab.engine.labs.classical.common.own import OwnEstimators
from estlab.engine.labs.classical.common.study import EFFICIENT, LEARNED, Fit, Plot, Study
from estlab.engine.labs.classical.echo.room import (
    Room,
    least_squares,
    lms_step,
    normal_equations,
    refit,
    strongest,
)
from estlab.engine.labs.classical.echo.settings import EchoSettings

DIVERGED = 1e4  # the size of a tap
LEAST_SQUARES = LegendEntry(
    "least_squares", "Least squares", EFFICIENT, "It is the best fit to all the samples."
)
LMS = LegendEntry("lms", "LMS", LEARNED, "It takes one SGD step on each sample.")


def room_of(s: EchoSettings) -> Room:
    response = np.zeros(s.taps)
    response[list(s.echo_delays)] = s.echo_gains
    return Room(response, s.colour, s.near_sd, s.recording())


class Echo(Study):
    """Two more parameters have the true value 0, so that their MSE is a share: of trials, and of power."""

    yes_or_no = ("wrong_delays",)

    def __init__(self, settings: EchoSettings) -> None:
        self.settings = settings
        self._room, self._delays = room_of(settings), np.sort(settings.echo_delays)
        self.choices, self._own = len(self._delays), OwnEstimators(settings.code, {}, settings.taps)
        self.legend = {entry.key: entry for entry in (LEAST_SQUARES, LMS)} | self._own.legend
        self.estimators = list(self.legend)
        paths = [f"{kind}_{number + 1}" for kind in ("gain", "delay") for number in range(self.choices)]
        self.parameters = *paths, "wrong_delays", "echo_left"
        self.truth = np.r_[self._room.response[self._delays], self._delays, 0, 0]

    @np.errstate(all="ignore")
    def estimate(self, rng: Generator, counts: Sequence[int], trials: int) -> list[list[Fit]]:
        past, y = self._room.record(rng, trials, counts[-1])
        adaptive, seen, fits = np.zeros((trials, self.settings.taps)), 0, []
        for count, (gram, cross) in zip(counts, normal_equations(past, y, counts), strict=True):
            for t in range(seen, count):
                raise_if_cancelled()
                adaptive = lms_step(adaptive, past[:, t], y[:, t], self.settings.step_size)
            seen, sound = count, np.abs(adaptive).max(axis=1, keepdims=True) < DIVERGED
            delays, lms_delays = (strongest(h, self.choices) for h in (least_squares(gram, cross), adaptive))
            lms = self._described(lms_delays, np.take_along_axis(adaptive, lms_delays, axis=1))
            exact = self._described(delays, refit(gram, cross, delays))
            fits.append([Fit(exact, np.ones(trials, bool)), Fit(np.where(sound, lms, np.nan), sound[:, 0])])
            for h in self._own.estimates(rng, zip(past[:, :count], y[:, :count], strict=True)):
                delays, sound = strongest(h, self.choices), np.isfinite(h).all(axis=1, keepdims=True)
                own = self._described(delays, np.take_along_axis(h, delays, axis=1))
                fits[-1].append(Fit.of(np.where(sound, own, np.nan)))
        return fits

    def _described(self, delays: Array, gains: Array) -> Array:
        """A path that was missed has the gain 0."""
        response = np.zeros((len(delays), self.settings.taps))
        np.put_along_axis(response, delays, gains, axis=1)
        wrong = (delays != self._delays).any(axis=1)
        return np.column_stack(
            [response[:, self._delays], delays, wrong, np.sqrt(self._room.left_over(response))]
        )

    def crlb(self) -> Array:
        none = np.full(self.choices + 1, np.nan)
        return np.r_[self._room.gain_bounds(self._delays), none, self._room.left_over_bound(self.choices)]

    def plots(self) -> list[Plot]:
        return [
            Plot("gains", "MSE of the gains", tuple(range(self.choices)), subject="the MSE of the gains"),
            Plot("delays", "Wrong delays", (2 * self.choices,), "share", "the chance of a wrong delay"),
            Plot("echo_left", "Echo that remains", (2 * self.choices + 1,), "db", "the echo that remains"),
        ]

    def notes(self) -> list[str]:
        return ["Delays are whole numbers, so they have no CRLB. The bound takes them as known."]
