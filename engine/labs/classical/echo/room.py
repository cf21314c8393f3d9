"""y_t = w_t + Σ h_j·x_{t−τ_j}: a far speaker's echo in a microphone. Leading axes are trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from estlab.engine.core import Array
from estlab.engine.core.cancel import raise_if_cancelled

_CHUNK = 256
_RIDGE = 1e-8
_SETTLED = 200  # samples, after which the speaker's filter has forgotten its start


@dataclass(frozen=True)
class Room:
    response: Array  # (taps,)
    colour: float  # the correlation of neighbouring samples of x, whose variance is 1
    noise_sd: float
    recording: Array | None = None  # x itself, in place of Gaussian noise

    @cached_property
    def covariance(self) -> Array:
        lags = np.arange(len(self.response))
        if self.recording is None:
            return self.colour ** np.abs(np.subtract.outer(lags, lags))
        x = self.recording
        products = np.array([x[lag:] @ x[: len(x) - lag] for lag in lags]) / len(x)
        return products[np.abs(np.subtract.outer(lags, lags))]

    @cached_property
    def echo_power(self) -> float:
        return float(self.response @ self.covariance @ self.response)

    def _far_speaker(self, rng: Generator, trials: int, count: int) -> Array:
        """Give x, with the samples before the first moment that the longest delay reaches."""
        earlier = len(self.response) - 1
        if self.recording is not None:
            return np.tile(np.pad(self.recording[:count], (earlier, 0)), (trials, 1))
        x = rng.standard_normal((trials, count + earlier + _SETTLED))
        if self.colour:
            kernel = (1 - self.colour**2) ** 0.5 * self.colour ** np.arange(_SETTLED)
            x = np.array([np.convolve(row, kernel)[: len(row)] for row in x])
        return x[:, _SETTLED:]

    def record(self, rng: Generator, trials: int, count: int) -> tuple[Array, Array]:
        """Draw the delayed copies of x as (trials, count, taps), which take no extra memory, and y."""
        past = sliding_window_view(self._far_speaker(rng, trials, count), len(self.response), axis=1)[
            ..., ::-1
        ]
        return past, self.echo(past) + self.noise_sd * rng.standard_normal((trials, count))

    def echo(self, past: Array) -> Array:
        return np.asarray(
            sum(self.response[delay] * past[..., delay] for delay in np.flatnonzero(self.response))
        )

    def left_over(self, estimate: Array) -> Array:
        """Give the share of the echo's power that remains after cancelling."""
        miss = estimate - self.response
        return np.vecdot(miss @ self.covariance, miss) / self.echo_power

    def gain_bounds(self, delays: Array) -> Array:
        """Give the CRLB for one sample, if the delays are known."""
        return self.noise_sd**2 * np.diag(np.linalg.inv(self.covariance[np.ix_(delays, delays)]))

    def left_over_bound(self, unknowns: int) -> float:
        """Give the CRLB of `left_over` for one sample."""
        return unknowns * self.noise_sd**2 / self.echo_power

    def left_over_bound_given(self, gram: Array) -> float:
        """Give the CRLB of `left_over` from the XᵀX of a recording, whose samples are not all alike."""
        unknowns = np.trace(np.linalg.solve(gram + _RIDGE * np.eye(len(gram)), self.covariance))
        return float(unknowns) * self.noise_sd**2 / self.echo_power


def normal_equations(past: Array, y: Array, counts: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """Sum XᵀX and Xᵀy over the first n samples, for each of the ascending counts."""
    taps, seen = past.shape[-1], 0
    gram, cross = np.zeros((len(y), taps, taps)), np.zeros((len(y), taps, 1))
    for count in counts:
        for first in range(seen, count, _CHUNK):
            raise_if_cancelled()
            part = slice(first, min(first + _CHUNK, count))
            rows = np.ascontiguousarray(past[:, part])
            gram, cross = gram + rows.mT @ rows, cross + rows.mT @ y[:, part, None]
        seen = count
        yield gram, cross


def least_squares(gram: Array, cross: Array) -> Array:
    """With fewer samples than taps, the trace of a ridge picks the shortest of the exact fits."""
    return np.linalg.solve(gram + _RIDGE * np.eye(gram.shape[-1]), cross)[..., 0]


def strongest(response: Array, count: int) -> Array:
    """Give the delays of the largest taps, in order."""
    return np.sort(np.argsort(-np.abs(response), axis=-1)[:, :count], axis=-1)


def refit(gram: Array, cross: Array, delays: Array) -> Array:
    """Fit least squares on those delays alone."""
    trials = np.arange(len(gram))[:, None]
    return least_squares(gram[trials[..., None], delays[..., None], delays[:, None]], cross[trials, delays])


def lms_step(response: Array, past: Array, y: Array, step_size: float) -> Array:
    """Take an SGD step on half the squared error of one sample."""
    return response + (step_size * (y - np.vecdot(response, past)))[..., None] * past
