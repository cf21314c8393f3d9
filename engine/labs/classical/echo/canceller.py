"""One call, in which LMS learns the echo's response a sample at a time. Least squares stands beside it."""

from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.core.errors import Halted
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.labs.classical.echo.filters import DIVERGED, lms_step, normal_equations
from estlab.engine.labs.classical.echo.room import Signals
from estlab.engine.labs.classical.echo.settings import EchoSettings
from estlab.engine.numerics.sampling import stream
from estlab.engine.numerics.trace import Trace

_CALL_STREAM = 1
_STEPS_A_SECOND = 100  # With this many, the usual speed plays a recording in real time.
# Least squares is fitted after each of the first steps, and after so many that are even on a log axis.
_FIRST_FITS = 100
_LATER_FITS = 400


class EchoState(NamedTuple):
    response: Array  # (taps,): LMS's estimate
    log: Trace  # Each step adds LMS's guesses of the echo, and then the share of its power that is left.
    samples: int  # LMS has learned from this many.

    def guessed_echo(self) -> Array:
        """Give LMS's guess of the echo at each sample so far."""
        return self.log.array()[:, :-1].ravel()

    def shares_left(self) -> Array:
        """Give the share of the echo's power that LMS's response left after each step so far."""
        return self.log.array()[:, -1]


class LeastSquaresFits(NamedTuple):
    counts: Array  # (fits,): the number of samples that each fit used
    responses: Array  # (fits, taps)
    bounds: Array  # (fits,): the CRLB of the share of the echo that is left


class Canceller:
    """Both estimators keep every tap here, as a canceller in a telephone does."""

    def __init__(self, settings: EchoSettings) -> None:
        self.settings = settings
        self.room = settings.room()
        self.has_recording = self.room.recording is not None
        if self.room.recording is None:
            self.samples_a_step = 1
            self.steps = settings.n
        else:
            self.samples_a_step = SOUND_RATE // _STEPS_A_SECOND
            self.steps = len(self.room.recording) // self.samples_a_step
        self.length = self.steps * self.samples_a_step  # The call lasts this many samples.

    @cached_property
    def _signals(self) -> Signals:
        """Give the whole call, as a single trial."""
        return self.room.record(stream(self.settings.seed, _CALL_STREAM), 1, self.length)

    @property
    def microphone(self) -> Array:
        """Give y, as (samples,)."""
        return self._signals.y[0]

    @cached_property
    def echo(self) -> Array:
        """Give the part of y that is echo, as (samples,)."""
        return self.room.echo(self._signals.past[0])

    def cancelled(self, state: EchoState) -> Array:
        """Give what has been sent to the far speaker: the microphone, less LMS's guess of the echo."""
        return self.microphone[: state.samples] - state.guessed_echo()

    @cached_property
    def least_squares_fits(self) -> LeastSquaresFits:
        """Give least squares at some moments of the call. A fit at every step would be slow."""
        early = np.arange(1, min(self.steps, _FIRST_FITS))
        later = np.geomspace(1, self.steps, _LATER_FITS).round().astype(int)
        counts = self.samples_a_step * np.union1d(early, later)
        responses = []
        bounds = []
        for count, equations in zip(counts, normal_equations(*self._signals, counts.tolist()), strict=True):
            responses.append(equations.solve()[0])
            if self.has_recording:
                bounds.append(self.room.left_over_bound_given(equations.gram[0]))
            else:
                bounds.append(self.room.left_over_bound(self.settings.taps) / count)
        return LeastSquaresFits(counts, np.array(responses), np.array(bounds))

    def least_squares_samples(self, state: EchoState) -> int:
        """Give the number of samples behind the latest least-squares fit. It may lag a little behind LMS."""
        counts = self.least_squares_fits.counts
        return int(counts[counts <= state.samples].max(initial=0))

    def responses(self, state: EchoState) -> dict[str, Array]:
        """Give each estimator's latest response. Before the first sample, both are 0."""
        fits = self.least_squares_fits
        so_far = fits.responses[fits.counts <= state.samples]
        latest = so_far[-1] if len(so_far) else np.zeros_like(state.response)
        return {"lms": state.response, "least_squares": latest}

    def start(self) -> EchoState:
        return EchoState(np.zeros(self.settings.taps), Trace(self.samples_a_step + 1), 0)

    def step(self, state: EchoState) -> EchoState:
        """Give the state after LMS has learned from the samples of one step, one by one."""
        done = state.samples + self.samples_a_step
        past = self._signals.past[0, state.samples : done]
        step_sizes = np.full(self.samples_a_step, self.settings.step_size)
        if self.has_recording:
            # A loud moment would make LMS diverge. So μ is at most 1/‖x‖², which cancels that sample's error.
            step_sizes = 1 / np.maximum(1 / step_sizes, np.vecdot(past, past))

        response = state.response
        guesses = []
        for x, y, step_size in zip(past, self.microphone[state.samples : done], step_sizes, strict=True):
            guesses.append(response @ x)
            response = lms_step(response, x, y, step_size)
        if not np.abs(response).max() < DIVERGED:
            raise Halted(f"LMS diverged at sample {done:,}: step_size is too large for {len(response)} taps.")
        return EchoState(response, state.log.append((*guesses, float(self.room.left_over(response)))), done)
