"""The panels of one canceller: the sound before and after, the echo's path, and the echo that remains."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Line, Mark, Panel, Style, Tab, View, short
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.labs.classical.common.panels import BOUNDS
from estlab.engine.labs.classical.echo.canceller import Canceller, EchoState
from estlab.engine.labs.classical.echo.study import LEAST_SQUARES, LMS

TABS = (
    Tab("sound", "Before and after", (("before", "after"),)),
    Tab("close", "Close up", (("signals",),)),
    Tab("path", "Gains and delays", (("response", "echo_left"),)),
)
_WINDOW = 120  # samples in the close-up
_STRETCHES = 300  # of a waveform, each drawn by its lowest and its highest sample
_TRUE = LegendEntry("truth", "True echo path", Style("grey", weight=3.2, faint=True))
_ECHO = LegendEntry(
    "microphone", "Echo", Style("vermilion", weight=0.6), "It is what the far speaker would hear back."
)
_NEAR = LegendEntry(
    "near", "Near speaker alone", Style("grey", weight=0.6), "A perfect canceller leaves only this, w."
)
_BOUND = replace(BOUNDS["crlb"], label="CRLB, all taps unknown")


def echo_view(canceller: Canceller, state: EchoState, wanted: Container[str]) -> View:
    found = canceller.responses(state)
    lms, exact = (short(100 * float(canceller.room.left_over(h)), 2) for h in found.values())
    when = f"{state.samples:,} samples" if canceller.block == 1 else f"{state.samples / SOUND_RATE:.2f} s"
    answer = f"After {when}, LMS leaves {lms}% of the echo's power. Least squares would leave {exact}%."
    rows: list[tuple[Panel, ...]] = [(_response(canceller, found), _left(canceller, state))]
    if any(key in wanted for key in ("before", "after", "signals")):
        cancelled = canceller.cancelled(state)
        rows = [_before_and_after(canceller, cancelled), (_close_up(canceller, cancelled),), *rows]
    view = View(tuple(rows), (_TRUE, _ECHO, LMS, LEAST_SQUARES, _NEAR, _BOUND))
    return view.mapped(lambda panel: replace(panel, answer=answer))


def _times(canceller: Canceller, samples: Array) -> Array:
    return samples if canceller.block == 1 else samples / SOUND_RATE


def _time_axis(canceller: Canceller) -> Axis:
    return Axis("Samples", whole=True) if canceller.block == 1 else Axis("Time (s)")


def _waveform(canceller: Canceller, entry: LegendEntry, name: str, sound: Array) -> Line:
    """Keep the peaks of a long sound, which evenly spaced samples would miss."""
    width = -(-canceller.length // _STRETCHES)
    stretches = sound[: len(sound) // width * width].reshape(-1, width)
    peaks = width * np.arange(len(stretches)) + [stretches.argmin(axis=1), stretches.argmax(axis=1)]
    at = np.union1d(peaks, np.arange(len(sound))[-1:])
    style = Style(entry.style.colour, weight=0.45)
    return Line(name, (entry.key,), style, _times(canceller, at + 1), sound[at])


def _before_and_after(canceller: Canceller, cancelled: Array) -> tuple[Panel, Panel]:
    microphone, reach = canceller.microphone, 1.08 * float(np.abs(canceller.microphone).max())
    near = _waveform(canceller, _NEAR, _NEAR.label, microphone - canceller.echo)
    frame = (0, float(_times(canceller, np.array(canceller.length)))), (-reach, reach)
    axes = _time_axis(canceller), Axis("Amplitude")
    before = _waveform(canceller, _ECHO, "Microphone", microphone), near
    after = _waveform(canceller, LMS, "After LMS", cancelled), near
    return (
        Panel("before", "Before: the microphone", *axes, before, frame=frame),
        Panel("after", "After LMS cancels", *axes, after, frame=frame),
    )


def _close_up(canceller: Canceller, cancelled: Array) -> Panel:
    first = max(len(cancelled) - _WINDOW, 0)
    at = np.arange(first, len(cancelled))
    echo = canceller.echo[at]
    left = cancelled[at] - (canceller.microphone[at] - echo)
    marks = _ECHO.line(at + 1, echo), Line("After LMS", (LMS.key,), Style("green", weight=0.9), at + 1, left)
    reach = 3.5 * canceller.room.echo_power**0.5
    if canceller.block > 1 and len(at):  # A recording has quiet moments, so the axis follows it in jumps.
        reach = 1.1 * 2 ** np.ceil(np.log2(max(np.abs([echo, left]).max(), reach / 1000)))
    return Panel(
        "signals",
        "The echo alone, and what LMS leaves of it",
        Axis("Sample", whole=True),
        Axis("Amplitude"),
        marks,
        frame=((first, first + _WINDOW + 1), (-reach, reach)),
    )


def _response(canceller: Canceller, found: dict[str, Array]) -> Panel:
    truth = canceller.room.response
    taps, stems = np.arange(len(truth)), np.column_stack([0 * truth, truth, np.nan * truth]).ravel()
    marks: list[Mark] = [_TRUE.line(np.repeat(taps, 3), stems)]
    marks += [entry.line(taps, found[entry.key], joined=False) for entry in (LEAST_SQUARES, LMS)]
    reach, axes = 1.3 * np.abs(truth).max(), (Axis("Delay τ", whole=True), Axis("Gain h"))
    return Panel(
        "response", "Gains and delays", *axes, tuple(marks), frame=((-1, len(taps)), (-reach, reach))
    )


def _left(canceller: Canceller, state: EchoState) -> Panel:
    steps, (counts, fits, bounds) = state.log.length, canceller.batch_fits
    at, past = np.unique(np.linspace(1, steps, 200).round().astype(int))[:steps], counts <= state.samples
    curves = (
        (_BOUND, counts, bounds),
        (LEAST_SQUARES, counts[past], canceller.room.left_over(fits[past])),
        (LMS, at * canceller.block, state.log.array()[at - 1, -1]),
    )
    marks = tuple(e.line(_times(canceller, x), 10 * np.log10(y), marker=None) for e, x, y in curves)
    frame = (0, float(marks[0].x[-1])), (min(float(marks[0].y[-1]), 0) - 5, 6)
    axes = _time_axis(canceller), Axis("dB")
    return Panel("echo_left", "Echo that remains", *axes, marks, frame=frame, compares=True)
