"""yₜ = wₜ + Σ hⱼ·x(t − τⱼ): a far speaker's echo in a microphone.

A *response* has a gain for every delay from 0 up, which is called a tap. The true one is 0 at most taps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.labs.classical.echo.filters import with_ridge

_SETTLED = 200  # After this many samples, the filter that colours the noise has forgotten its start.


class Signals(NamedTuple):
    past: Array  # (trials, samples, taps): x at each delay. It is a view, so it takes no extra memory.
    y: Array  # (trials, samples): the microphone


@dataclass(frozen=True)
class Room:
    response: Array  # (taps,)
    colour: float  # Neighbouring samples of x have this correlation, and the variance 1.
    noise_sd: float  # The noise is the near speaker w.
    recording: Array | None = None  # A recording takes the place of the Gaussian x.

    @cached_property
    def covariance(self) -> Array:
        """Give R, the covariance of x at every two delays, as (taps, taps). A recording's is its average."""
        delays = np.arange(len(self.response))
        lags = np.abs(np.subtract.outer(delays, delays))
        if self.recording is None:
            return self.colour**lags
        x = self.recording
        autocovariance = np.array([x[lag:] @ x[: len(x) - lag] for lag in delays]) / len(x)
        return autocovariance[lags]

    @cached_property
    def echo_power(self) -> float:
        """Give hᵀ·R·h, the echo's mean square."""
        return float(self.response @ self.covariance @ self.response)

    def _far_speaker(self, rng: Generator, trials: int, count: int) -> Array:
        """Give x for each trial, with the samples before the first moment that the longest delay reaches."""
        earlier = len(self.response) - 1
        if self.recording is not None:
            return np.tile(np.pad(self.recording[:count], (earlier, 0)), (trials, 1))
        x = rng.standard_normal((trials, count + earlier + _SETTLED))
        if self.colour:
            # This filter makes white noise an AR(1) process with the variance 1.
            kernel = (1 - self.colour**2) ** 0.5 * self.colour ** np.arange(_SETTLED)
            x = np.array([np.convolve(white, kernel)[: len(white)] for white in x])
        return x[:, _SETTLED:]

    def record(self, rng: Generator, trials: int, count: int) -> Signals:
        """Draw `count` samples of the far speaker and of the microphone, for each trial."""
        windows = sliding_window_view(self._far_speaker(rng, trials, count), len(self.response), axis=1)
        past = windows[..., ::-1]  # The newest sample comes first.
        return Signals(past, self.echo(past) + self.noise_sd * rng.standard_normal((trials, count)))

    def echo(self, past: Array) -> Array:
        """Give Σ hⱼ·x(t − τⱼ), for x as (..., taps)."""
        paths = (self.response[delay] * past[..., delay] for delay in np.flatnonzero(self.response))
        return np.asarray(sum(paths))

    def left_over(self, estimate: Array) -> Array:
        """Give the share of the echo's power that a response ĥ leaves: (ĥ − h)ᵀ·R·(ĥ − h) / hᵀ·R·h."""
        miss = estimate - self.response
        return np.vecdot(miss @ self.covariance, miss) / self.echo_power

    def gain_bounds(self, delays: Array) -> Array:
        """Give the CRLB of the gains at known delays, for one sample: the diagonal of σ²·R⁻¹."""
        return self.noise_sd**2 * np.diag(np.linalg.inv(self.covariance[np.ix_(delays, delays)]))

    def left_over_bound(self, unknowns: float) -> float:
        """Give the CRLB of `left_over` for one sample. Each unknown gain leaves σ² of echo."""
        return unknowns * self.noise_sd**2 / self.echo_power

    def left_over_bound_given(self, gram: Array) -> float:
        """Give the CRLB of `left_over` after the samples of a recording, which are not all alike.

        With `gram` their XᵀX, the number of unknowns per sample becomes the trace of (XᵀX)⁻¹·R.
        """
        return self.left_over_bound(float(np.trace(np.linalg.solve(with_ridge(gram), self.covariance))))
