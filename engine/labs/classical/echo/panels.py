"""The panels of one canceller: the sound before and after, the echo's response, and the echo that remains."""

import math
from collections.abc import Container
from dataclasses import replace

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Axis, LegendEntry, Line, Panel, Style, Tab, View
from estlab.engine.core.lab import SOUND_RATE
from estlab.engine.core.wording import counted, short
from estlab.engine.lab_common.strokes import with_gaps
from estlab.engine.labs.classical.common import formulas
from estlab.engine.labs.classical.common.panels import BOUNDS
from estlab.engine.labs.classical.echo.canceller import Canceller, EchoState
from estlab.engine.labs.classical.echo.study import LEAST_SQUARES, LMS

TABS = (
    Tab("sound", "Before and after", (("before", "after"),)),
    Tab("close", "Close up", (("signals",),)),
    Tab("path", "Gains and delays", (("response", "echo_left"),)),
)
_CLOSE_UP_SAMPLES = 120
_STRETCHES = 300  # A waveform is cut into so many stretches, each drawn by its lowest and its highest sample.
_CURVE_POINTS = 200
_TRUE = LegendEntry("truth", "True echo path", Style("grey", weight=3.2, faint=True))
_ECHO = LegendEntry(
    "microphone", "Echo", Style("vermilion", weight=0.6), "It is what the far speaker would hear back."
)
_NEAR = LegendEntry(
    "near", "Near speaker alone", Style("grey", weight=0.6), "A perfect canceller leaves only this, w."
)
_BOUND = replace(BOUNDS["crlb"], label="CRLB, all taps unknown")


def echo_view(canceller: Canceller, state: EchoState, wanted: Container[str]) -> View:
    """Give the canceller's panels. They all have the same sentence."""
    rows: list[tuple[Panel, ...]] = []
    if any(key in wanted for key in ("before", "after", "signals")):
        cancelled = canceller.cancelled(state)
        rows.append(_before_and_after_panels(canceller, cancelled))
        rows.append((_close_up_panel(canceller, cancelled),))
    rows.append((_response_panel(canceller, state), _echo_left_panel(canceller, state)))
    view = View(tuple(rows), _legend(canceller))
    answer = _answer(canceller, state)
    return view.mapped(lambda panel: replace(panel, answer=answer))


def _legend(canceller: Canceller) -> tuple[LegendEntry, ...]:
    """Give the entries, with the formulas that hold when every gain is kept."""
    has_recording = canceller.has_recording
    step_size = canceller.settings.step_size
    lms = replace(LMS, formula=formulas.lms(step_size, keeps_largest=False, has_recording=has_recording))
    least_squares = replace(LEAST_SQUARES, formula=formulas.least_squares(keeps_largest=False))
    bound = replace(_BOUND, formula=formulas.echo_crlb(knows_delays=False, has_recording=has_recording))
    return _TRUE, _ECHO, lms, least_squares, _NEAR, bound


def _answer(canceller: Canceller, state: EchoState) -> str:
    """Say how much of the echo each estimator's latest gains leave."""

    def moment(samples: int) -> str:
        return f"{samples / SOUND_RATE:.2f} s" if canceller.has_recording else counted(samples, "sample")

    left = {
        key: f"{short(100 * float(canceller.room.left_over(response)), 2)}%"
        for key, response in canceller.responses(state).items()
    }
    # A recording changes as it plays, so the share is for all of it and not for the sound of this moment.
    echo = "the whole recording's echo power" if canceller.has_recording else "the echo's power"
    fitted = canceller.least_squares_samples(state)
    lag = f", as fitted after {moment(fitted)}," if fitted < state.samples else ""
    return (
        f"After {moment(state.samples)}, LMS's gains leave {left['lms']} of {echo}. "
        f"Least squares{lag} leaves {left['least_squares']}."
    )


def _times(canceller: Canceller, samples: Array) -> Array:
    """Give places on the time axis: in seconds for a recording, and otherwise in samples."""
    return samples / SOUND_RATE if canceller.has_recording else samples


def _time_axis(canceller: Canceller) -> Axis:
    return Axis("Time (s)") if canceller.has_recording else Axis("Samples", whole=True)


def _waveform(canceller: Canceller, entry: LegendEntry, name: str, sound: Array) -> Line:
    """Draw a sound by its peaks, which evenly spaced samples of a long one would miss."""
    width = math.ceil(canceller.length / _STRETCHES)
    stretches = sound[: len(sound) // width * width].reshape(-1, width)
    firsts = width * np.arange(len(stretches))
    lowest = firsts + stretches.argmin(axis=1)
    highest = firsts + stretches.argmax(axis=1)
    latest = np.arange(len(sound))[-1:]
    shown = np.unique(np.concatenate([lowest, highest, latest]))
    style = Style(entry.style.colour, weight=0.45)
    return Line(name, (entry.key,), style, _times(canceller, shown + 1), sound[shown])


def _before_and_after_panels(canceller: Canceller, cancelled: Array) -> tuple[Panel, Panel]:
    """Draw the microphone and what LMS leaves of it, on the same axes. Both show the near speaker too."""
    microphone = canceller.microphone
    before = _waveform(canceller, _ECHO, "Microphone", microphone)
    after = _waveform(canceller, LMS, "After LMS", cancelled)
    near = _waveform(canceller, _NEAR, _NEAR.label, microphone - canceller.echo)
    reach = 1.08 * float(np.abs(microphone).max())
    frame = (0, float(_times(canceller, np.array(canceller.length)))), (-reach, reach)
    axes = _time_axis(canceller), Axis("Amplitude")
    return (
        Panel("before", "Before: the microphone", *axes, (before, near), frame=frame),
        Panel("after", "After LMS cancels", *axes, (after, near), frame=frame),
    )


def _close_up_panel(canceller: Canceller, cancelled: Array) -> Panel:
    """Draw the latest samples of the echo and of what is left of it, without the near speaker."""
    first = max(len(cancelled) - _CLOSE_UP_SAMPLES, 0)
    shown = np.arange(first, len(cancelled))
    echo = canceller.echo[shown]
    near_speaker = canceller.microphone[shown] - echo
    left = cancelled[shown] - near_speaker
    reach = 3.5 * canceller.room.echo_power**0.5
    if canceller.has_recording and len(shown):
        # A recording has quiet moments, so the axis follows it, in jumps of a factor of 2.
        loudest = max(np.abs([echo, left]).max(), reach / 1000)
        reach = 1.1 * 2 ** np.ceil(np.log2(loudest))
    return Panel(
        "signals",
        "The echo alone, and what LMS leaves of it",
        Axis("Sample", whole=True),
        Axis("Amplitude"),
        (
            _ECHO.line(shown + 1, echo),
            Line("After LMS", (LMS.key,), Style("green", weight=0.9), shown + 1, left),
        ),
        frame=((first, first + _CLOSE_UP_SAMPLES + 1), (-reach, reach)),
    )


def _response_panel(canceller: Canceller, state: EchoState) -> Panel:
    """Draw the true gain at each delay as a stem, and each estimate of it as a marker."""
    truth = canceller.room.response
    delays = np.arange(len(truth))
    stems = with_gaps(np.column_stack([np.zeros(len(truth)), truth]))
    responses = canceller.responses(state)
    marks = (
        _TRUE.line(np.repeat(delays, 3), stems),
        LEAST_SQUARES.line(delays, responses["least_squares"], joined=False),
        LMS.line(delays, responses["lms"], joined=False),
    )
    reach = 1.3 * np.abs(truth).max()
    axes = Axis("Delay τ", whole=True), Axis("Gain h")
    return Panel("response", "Gains and delays", *axes, marks, frame=((-1, len(delays)), (-reach, reach)))


def _echo_left_panel(canceller: Canceller, state: EchoState) -> Panel:
    """Draw the share of the echo that each estimator leaves over time, and its bound, in dB."""

    def curve(entry: LegendEntry, samples: Array, shares: Array) -> Line:
        return entry.line(_times(canceller, samples), 10 * np.log10(shares), marker=None)

    fits = canceller.least_squares_fits
    so_far = fits.counts <= state.samples
    done = state.log.length
    steps = np.unique(np.linspace(1, done, _CURVE_POINTS).round().astype(int)) if done else np.arange(0)
    bound = curve(_BOUND, fits.counts, fits.bounds)
    marks = (
        bound,
        curve(LEAST_SQUARES, fits.counts[so_far], canceller.room.left_over(fits.responses[so_far])),
        curve(LMS, steps * canceller.samples_a_step, state.shares_left()[steps - 1]),
    )
    frame = (0, float(bound.x[-1])), (min(float(bound.y[-1]), 0) - 5, 6)
    axes = _time_axis(canceller), Axis("dB")
    return Panel("echo_left", "Echo that remains", *axes, marks, frame=frame, compares=True)
