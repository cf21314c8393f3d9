"""The moments that an animation shows: a run, a stretch of its phases, or a setting swept over a range."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Position, Run, moved
from estlab.engine.core.settings import Setting, Settings
from estlab.engine.labs import Experiment

USUAL_FRAMES = 60
MAX_FRAMES = 400
MOTION_FRAMES = 10  # A phase's motion takes this many frames, before the one at which it rests.

_FRAME_SECONDS = 0.1
_READING_SECONDS = 2.0  # A phase rests for so long, so that its sentence can be read.
_SWEEP_DIGITS = 4  # A swept value is rounded to these, so that its caption is short and exact.


class Shot(NamedTuple):
    """One moment of a run."""

    run: Run
    caption: str = ""
    seconds: float = _FRAME_SECONDS
    in_motion: bool = False  # Frames of its phase's motion lead up to it.
    counts_steps: bool = False  # Its frame must say how far the run has gone.


def run_shots(run: Run, frames: int = USUAL_FRAMES) -> Iterator[Shot]:
    """Yield shots of a whole run. They lie closer together at its start, where it changes fastest."""
    first = run.lab.first
    moments = run.end - first + 1
    frames = min(frames, moments)
    skipped = moments - frames
    for frame, share in enumerate(np.linspace(0, 1, frames).tolist()):
        # Each frame is one step on, and the steps that are skipped grow with the square of the time.
        run = run.seek(first + frame + round(skipped * share**2))
        yield Shot(run, counts_steps=True)
        if run.halted or run.finished:
            return


def phase_shots(run: Run, phases: int) -> Iterator[Shot]:
    """Yield that many phases, from the moment on screen. If there are none left, they are the run's first."""
    has_none_left = run.finished and not run.lab.tour
    position = Position(run.lab.first) if has_none_left else run.position
    if position.phase == 0:  # The run stands between two steps, so the next phase is the first to show.
        position = moved(run.lab, position, 1)
    for _ in range(phases):
        run = run.seek(position.steps).showing(position.phase)
        yield Shot(run, seconds=_READING_SECONDS, in_motion=True)
        if run.halted or (run.finished and not run.phase):
            return
        position = moved(run.lab, position, 1)


def sweepable(settings: Settings) -> list[Setting]:
    """Return the settings that have a slider, and an effect now."""
    return [
        setting
        for setting in settings.declared().values()
        if setting.control.slider and not setting.is_list and settings.applies(setting.key)
    ]


def sweep_values(setting: Setting, first: float, last: float, frames: int) -> list[float]:
    """Return round values from first to last, spaced as on the setting's slider, and none of them twice."""
    is_logarithmic = setting.control.log and min(first, last) > 0
    spaced = np.geomspace(first, last, frames) if is_logarithmic else np.linspace(first, last, frames)
    if setting.kind is int:
        values = [round(value) for value in spaced.tolist()]
    else:
        values = [float(f"{value:.{_SWEEP_DIGITS}g}") for value in spaced.tolist()]
    return list(dict.fromkeys(values))


def sweep_shots(experiment: Experiment, run: Run, key: str, values: list[float]) -> Iterator[Shot]:
    """Return a shot for each value of the setting. All the values are checked now, and each is run later."""
    try:
        swept = [replace(experiment, settings=experiment.settings.changed({key: value})) for value in values]
    except InputError as error:
        raise InputError(f"The sweep cannot be run: {error}", key) from None
    return (_sweep_shot(each, run, key) for each in swept)


def _sweep_shot(experiment: Experiment, shown: Run, key: str) -> Shot:
    """Return the experiment, run as far as the `shown` run has gone."""
    setting = experiment.settings.setting(key)
    control = setting.control
    lab = experiment.build()
    # A setting that only changes the drawing can use the states that have been worked out.
    start = shown.branch(lab, lab.steps) if control.effect == "redraw" else Run.begin(lab)
    steps = lab.steps if shown.finished else max(min(shown.index, lab.steps), lab.first)
    caption = f"{control.label} = {setting.in_words(getattr(experiment.settings, key))}"
    return Shot(start.seek(steps), caption)
