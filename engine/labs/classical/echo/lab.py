"""One echo canceller, a sample at a time."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core import Array
from engine.core.charts import EVERY_PANEL, Axis, LegendEntry, Line, Mark, Panel, Style, Tab, View
from engine.core.errors import Halted
from engine.core.lab import Lab, Pace, Table, cell
from engine.labs.classical.common.lab import MonteCarloLab
from engine.labs.classical.common.panels import BOUNDS, ESTIMATES_TAB
from engine.labs.classical.echo.room import least_squares, lms_step, normal_equations
from engine.labs.classical.echo.settings import EchoSettings
from engine.labs.classical.echo.study import DIVERGED, LEAST_SQUARES, LMS, Echo, room_of
from engine.numerics.sampling import stream
from engine.numerics.trace import Trace

_WINDOW = 120  # samples in sight
_TRUE = LegendEntry("truth", "True echo path", Style("grey", weight=3.2, faint=True))
_MICROPHONE = LegendEntry(
    "microphone", "Echo", Style("vermilion", weight=0.6), "y − w: what the far speaker would hear back."
)
_BOUND = replace(BOUNDS["crlb"], label="CRLB, all taps unknown")


_QUESTION, _MODEL = "Can the echo be cancelled?", "y(t) = w(t) + Σ h·x(t − τ)"


class EchoTrialsLab(MonteCarloLab[Echo]):
    question, model = _QUESTION, _MODEL

    def __init__(self, settings: EchoSettings) -> None:
        super().__init__(settings, Echo(settings))
        self.tabs = (
            Tab("errors", "Errors", (("mse_echo_left",),)),
            Tab("path", "Gains and delays", (("mse_gains", "mse_delays"),)),
            ESTIMATES_TAB,
        )


class EchoState(NamedTuple):
    response: Array
    log: Trace  # for each sample: LMS's guess of the echo, and then the share of its power that is left
    samples: int


class EchoLab(Lab[EchoState, int]):
    """Both estimators keep every tap here, as a canceller in a telephone does."""

    settings: EchoSettings
    unit = "samples"

    def __init__(self, settings: EchoSettings) -> None:
        self.settings, self.steps, self.pace = settings, settings.n, Pace.named(settings.speed)
        self._room = room_of(settings)

    @cached_property
    def _record(self) -> tuple[Array, Array]:
        return self._room.record(stream(self.settings.seed, 1), 1, self.steps)

    @cached_property
    def _batch_fits(self) -> tuple[Array, Array]:
        """Fit least squares after some numbers of samples: each of the first, and then ever fewer."""
        counts = np.unique(np.r_[1 : min(self.steps, 100), np.geomspace(1, self.steps, 400).round()]).astype(
            int
        )
        return counts, np.vstack(
            [least_squares(*sums) for sums in normal_equations(*self._record, counts.tolist())]
        )

    def _least_squares(self, samples: int) -> tuple[Array, Array]:
        counts, fits = self._batch_fits
        return counts[counts <= samples], fits[counts <= samples]

    def _latest_fit(self, state: EchoState) -> Array:
        return self._least_squares(state.samples)[1][-1] if state.samples else 0 * state.response

    def start(self) -> EchoState:
        return EchoState(np.zeros(self.settings.taps), Trace(2), 0)

    def draw(self, index: int) -> int:
        return index

    def step(self, state: EchoState, draw: int) -> EchoState:
        past, y = (part[0, draw] for part in self._record)
        response = lms_step(state.response, past, y, self.settings.step_size)
        if not np.abs(response).max() < DIVERGED:
            raise Halted(f"LMS diverged at sample {draw + 1:,}: step_size is too large for {len(past)} taps.")
        return EchoState(
            response,
            state.log.append((state.response @ past, float(self._room.left_over(response)))),
            draw + 1,
        )

    def view(self, state: EchoState, phase: int = 0, wanted: Container[str] = EVERY_PANEL) -> View:
        legend = _TRUE, LMS, LEAST_SQUARES, _MICROPHONE, _BOUND
        return View(
            ((self._response(state), self._left(state)), (self._signals(state),)),
            legend,
            heights=(0.62, 0.38),
        )

    def _response(self, state: EchoState) -> Panel:
        truth, taps = self._room.response, np.arange(len(state.response))
        stems = np.column_stack([0 * truth, truth, np.nan * truth]).ravel()
        marks: list[Mark] = [_TRUE.line(np.repeat(taps, 3), stems)]
        for entry, response in ((LEAST_SQUARES, self._latest_fit(state)), (LMS, state.response)):
            marks.append(entry.line(taps, response, joined=False))
        reach = 1.3 * np.abs(truth).max()
        return Panel(
            "response",
            "Gains and delays",
            Axis("Delay τ", whole=True),
            Axis("Gain h"),
            tuple(marks),
            frame=((-1, len(taps)), (-reach, reach)),
        )

    def _left(self, state: EchoState) -> Panel:
        at = np.unique(np.linspace(1, state.samples, 200).round().astype(int))[: state.samples]
        (counts, fits), ahead = self._least_squares(state.samples), np.geomspace(1, self.steps, 100)
        bound = self._room.left_over_bound(self.settings.taps) / ahead
        curves = (
            (_BOUND, ahead, bound),
            (LEAST_SQUARES, counts, self._room.left_over(fits)),
            (LMS, at, state.log.array()[at - 1, 1]),
        )
        marks = tuple(e.line(x, 10 * np.log10(y), marker=None) for e, x, y in curves)
        frame = (0, self.steps), (min(10 * np.log10(bound[-1]), 0) - 5, 6)
        return Panel(
            "echo_left",
            "Echo that remains",
            Axis("Samples", whole=True),
            Axis("dB"),
            marks,
            frame=frame,
            compares=True,
        )

    def _signals(self, state: EchoState) -> Panel:
        first = max(state.samples - _WINDOW, 0)
        at = np.arange(first, state.samples)
        echo = self._record[0][0, at] @ self._room.response
        left = echo - state.log.array()[at, 0]
        marks = (
            _MICROPHONE.line(at + 1, echo),
            Line("After LMS", (LMS.key,), Style("green", weight=0.9), at + 1, left),
        )
        reach = 3.5 * float(self._room.response @ self._room.covariance @ self._room.response) ** 0.5
        axes = Axis("Sample", whole=True, quiet=True), Axis("Amplitude", quiet=True)
        return Panel(
            "signals",
            "The echo, before and after LMS",
            *axes,
            marks,
            frame=((first, first + _WINDOW + 1), (-reach, reach)),
        )

    def tables(self, state: EchoState) -> Mapping[str, Table]:
        rows = zip(self._room.response, state.response, self._latest_fit(state), strict=True)
        taps = Table(
            ("delay", "truth", "lms", "least_squares"), [(n, *map(cell, row)) for n, row in enumerate(rows)]
        )
        return {"response": taps, "echo_left": self.summary(state)}

    def summary(self, state: EchoState) -> Table:
        found = {"lms": state.response, "least_squares": self._latest_fit(state)}
        return Table(
            ("estimator", "echo_left_db"),
            [(key, cell(10 * np.log10(self._room.left_over(h)))) for key, h in found.items()],
        )
