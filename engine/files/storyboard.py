"""The moments that an animation shows: a run, a stretch of its phases, or a setting swept over a range."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estlab.engine.core.errors import InputError
from estlab.engine.core.run import Position, Run, moved
from estlab.engine.core.settings import Setting, Settings, spell
from estlab.engine.labs import Experiment

USUAL_FRAMES, MAX_FRAMES, MOTION_FRAMES = 60, 400, 10
_FRAME_SECONDS, _READING_SECONDS = 0.1, 2.0


class Shot(NamedTuple):
    run: Run
    caption: str
    seconds: float = _FRAME_SECONDS
    in_motion: bool = False  # Then frames of its phase's motion lead up to it.


def run_shots(run: Run, frames: int = USUAL_FRAMES) -> Iterator[Shot]:
    """Show a whole run. The frames lie closer together at its start, where it changes fastest."""
    first, steps = run.lab.first, run.end - run.lab.first
    frames = min(frames, steps + 1)
    for frame, share in enumerate(np.linspace(0, 1, frames).tolist()):
        run = run.seek(first + frame + round((steps + 1 - frames) * share**2))
        yield Shot(run, str(run.progress))
        if run.halted or run.finished:
            return


def phase_shots(run: Run, phases: int) -> Iterator[Shot]:
    """Show that many phases, from the moment on screen. At the end of a run they are its first ones."""
    position = Position(run.lab.first) if run.finished else run.position
    if not position.phase:
        position = moved(run.lab, position, 1)
    for _ in range(phases):
        run = run.seek(position.steps).showing(position.phase)
        yield Shot(run, "", _READING_SECONDS, in_motion=True)
        if run.halted or run.finished:
            return
        position = moved(run.lab, position, 1)


def sweepable(settings: Settings) -> list[Setting]:
    """List the settings that have a slider and an effect now."""
    declared = settings.declared().values()
    return [s for s in declared if s.control.slider and not s.is_list and settings.applies(s.key)]


def sweep_values(setting: Setting, first: float, last: float, frames: int) -> list[float]:
    spaced = np.geomspace if setting.control.log and min(first, last) > 0 else np.linspace
    values = spaced(first, last, frames).tolist()
    return list(dict.fromkeys(round(v) if setting.kind is int else float(f"{v:.4g}") for v in values))


def sweep_shots(experiment: Experiment, run: Run, key: str, values: list[float]) -> Iterator[Shot]:
    """Run once for each value, as far as the given run has gone. Every value is checked first."""
    control = experiment.settings.setting(key).control
    try:
        swept = [replace(experiment, settings=experiment.settings.changed({key: v})) for v in values]
    except InputError as error:
        raise InputError(f"The sweep cannot be run: {error}", key) from None

    def shots() -> Iterator[Shot]:
        for each, value in zip(swept, values, strict=True):
            lab = each.build()
            start = run.branch(lab, lab.steps) if control.effect == "redraw" else Run.begin(lab)
            steps = lab.steps if run.finished else max(min(run.index, lab.steps), lab.first)
            yield Shot(start.seek(steps), f"{control.label} = {spell(value)} {control.unit}".strip())

    return shots()
