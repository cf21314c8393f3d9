"""The sweeps of a run on a set: the settings that are varied, and the values at which pictures are scored."""

from typing import NamedTuple

from estlab.engine.lab_common.picture_sets import picture_set
from estlab.engine.labs.restore.settings import RestoreSettings

# These name the sweeps, also in saved work.
SEVERITY_SWEEP = ""  # It varies the setting that makes the task hard, `RestoreSettings.severity`.
ASSUMED_BLUR_SWEEP = "assumed_blur"
TRAINING_SWEEP = "training"  # It varies the number of training pictures.


class RestoreSweep(NamedTuple):
    varied: str  # This is a setting's key, or TRAINING_SWEEP.
    current: float
    values: list[float]  # They are in order, and include the current one.


class ScoredPoint(NamedTuple):
    """One value in one sweep."""

    sweep: str
    x: float


def sweeps(s: RestoreSettings) -> dict[str, RestoreSweep]:
    """Give the sweeps by name. That of the severity is always there, if only with the current value."""

    def sweep(varied: str, current: float, others: tuple[float, ...]) -> RestoreSweep:
        return RestoreSweep(varied, current, sorted({current, *others}))

    found = {SEVERITY_SWEEP: sweep(s.severity, getattr(s, s.severity), getattr(s, f"{s.severity}_sweep"))}
    if s.assumed_blur_sweep and s.task == "deblur":
        found[ASSUMED_BLUR_SWEEP] = sweep(ASSUMED_BLUR_SWEEP, s.assumed_blur, s.assumed_blur_sweep)
    if s.training_sweep:
        whole = len(picture_set(s.dataset).training)
        found[TRAINING_SWEEP] = sweep(
            TRAINING_SWEEP, whole, tuple(count for count in s.training_sweep if count < whole)
        )
    return found


def current_point(s: RestoreSettings) -> ScoredPoint:
    """Give the point of the settings as they are. Every sweep shares it, so it is scored only once."""
    return ScoredPoint(SEVERITY_SWEEP, getattr(s, s.severity))


def scored_points(s: RestoreSettings) -> list[ScoredPoint]:
    """Give the current point, and then every other point of every sweep."""
    points = [current_point(s)]
    for name, sweep in sweeps(s).items():
        points += [ScoredPoint(name, x) for x in sweep.values if x != sweep.current]
    return points
