"""One call, in which LMS learns the echo's path a sample at a time. Least squares stands beside it."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.errors import Halted
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.labs.classical.echo.room import least_squares, lms_step, normal_equations
from estlab.engine.labs.classical.echo.settings import EchoSettings
from estlab.engine.labs.classical.echo.study import DIVERGED, room_of
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace


class EchoState(NamedTuple):
    response: Array
    log: Trace  # for each step: LMS's guesses of the echo, and then the share of its power that is left
    samples: int


class BatchFits(NamedTuple):
    counts: Array  # of the samples so far
    responses: Array
    bounds: Array  # the CRLB of the share of the echo that is left


class Canceller:
    """Both estimators keep every tap here, as a canceller in a telephone does."""

    def __init__(self, settings: EchoSettings) -> None:
        self.settings, self.room = settings, room_of(settings)
        recording = self.room.recording
        # A step of a recording lasts 10 ms, so that the usual speed plays it in real time.
        self.block = 1 if recording is None else SOUND_RATE // 100
        self.steps = settings.n if recording is None else len(recording) // self.block
        self.length = self.steps * self.block

    @cached_property
    def _record(self) -> tuple[Array, Array]:
        return self.room.record(stream(self.settings.seed, 1), 1, self.length)

    @property
    def microphone(self) -> Array:
        return self._record[1][0]

    @cached_property
    def echo(self) -> Array:
        return self.room.echo(self._record[0][0])

    def cancelled(self, state: EchoState) -> Array:
        """Give what is sent to the far speaker: the microphone, less LMS's guess of the echo."""
        return self.microphone[: state.samples] - state.log.array()[:, :-1].ravel()

    @cached_property
    def batch_fits(self) -> BatchFits:
        """Fit least squares after some numbers of steps: each of the first, and then ever fewer."""
        steps = np.unique(np.r_[1 : min(self.steps, 100), np.geomspace(1, self.steps, 400).round()])
        counts, room, fits, bounds = self.block * steps.astype(int), self.room, [], []
        for count, (gram, cross) in zip(
            counts, normal_equations(*self._record, counts.tolist()), strict=True
        ):
            fits.append(least_squares(gram, cross)[0])
            noise_bound = room.left_over_bound(self.settings.taps) / count
            bounds.append(noise_bound if room.recording is None else room.left_over_bound_given(gram[0]))
        return BatchFits(counts, np.array(fits), np.array(bounds))

    def responses(self, state: EchoState) -> dict[str, Array]:
        fits = self.batch_fits.responses[self.batch_fits.counts <= state.samples]
        return {"lms": state.response, "least_squares": fits[-1] if len(fits) else 0 * state.response}

    def start(self) -> EchoState:
        return EchoState(np.zeros(self.settings.taps), Trace(self.block + 1), 0)

    def step(self, state: EchoState) -> EchoState:
        done, response, guesses = state.samples + self.block, state.response, []
        past, y = (part[0, state.samples : done] for part in self._record)
        rates = np.full(self.block, self.settings.step_size)
        if self.room.recording is not None:
            # A loud moment would make LMS diverge, so no step goes further than to cancel its own error.
            rates = 1 / np.maximum(1 / rates, np.vecdot(past, past))
        for x, heard, rate in zip(past, y, rates, strict=True):
            guesses.append(response @ x)
            response = lms_step(response, x, heard, rate)
        if not np.abs(response).max() < DIVERGED:
            raise Halted(f"LMS diverged at sample {done:,}: step_size is too large for {len(response)} taps.")
        return EchoState(response, state.log.append((*guesses, float(self.room.left_over(response)))), done)
