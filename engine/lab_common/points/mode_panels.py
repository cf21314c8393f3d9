"""All the modes, and one of them enlarged against its true shape."""

from collections.abc import Container, Mapping

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import (
    DASHED,
    Axis,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Style,
    Touch,
    ellipse,
    plain_panel,
)
from estlab.engine.lab_common.points.data import PointData
from estlab.engine.lab_common.points.drawing import REAL
from estlab.engine.lab_common.points.measures import covariance, find_modes
from estlab.engine.lab_common.points.region import Region
from estlab.engine.lab_common.points.settings import PointSettings

OUTLINE_SDS = 2  # A mode is outlined at this many sds from its middle.

_REACH_SDS = 4.2  # The enlarged plot reaches this far from its middle.
_SHOWN = 800  # The panel of all the modes shows this many samples of each kind.
_LEAST_FRAME = 0.04  # The frame around the enlarged mode reaches at least this share of the plot's side.
_SQUARE = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])  # It ends on its first corner.

_TRUE = LegendEntry(
    "true_shape", "True shape", Style("blue", DASHED), f"A circle at {OUTLINE_SDS} sd from the centre."
)
_LEARNED = LegendEntry(
    "learned_shape",
    "Learned shape",
    Style("ink"),
    f"The ellipse at {OUTLINE_SDS} sd of the good samples in this mode.",
)


def all_modes_panel(data: PointData, region: Region, samples: Array, entry: LegendEntry, mode: int) -> Panel:
    """Return the real samples and the generated ones, with a frame around one mode, counted from 0."""
    half_side = max(_REACH_SDS * data.law.sd, _LEAST_FRAME * region.side)
    corners = data.law.centres[:, [mode]] + half_side * _SQUARE
    return plain_panel(
        "all_modes",
        "All modes",
        REAL.points(*data.held_real[:, :_SHOWN]),
        entry.points(*samples[:, :_SHOWN]),
        Line("The enlarged mode", (), Style("ink", weight=0.7), *corners),
        hint="click one",
        frame=region.plane,
        square=True,
        handle="mode",
        width=0.7,
    )


def one_mode_panel(
    data: PointData, samples: Array, entry: LegendEntry, mode: int, covered: Container[int]
) -> Panel:
    """Return the samples around one mode, in true sds from its centre.

    covered: the modes that the verdict counts as found, so that the two always agree.
    """
    law = data.law
    standard = (samples - law.centres[:, [mode]]) / law.sd
    x, y = standard[:, np.abs(standard).max(axis=0) < _REACH_SDS]
    circle = ellipse(np.zeros(2), OUTLINE_SDS * np.eye(2))
    marks: list[Mark] = [entry.points(x, y, size=0.5), _TRUE.line(*circle)]

    is_on_mode = find_modes(samples, law).of_sample == mode
    share = (
        f"It holds {is_on_mode.mean():.1%} of the samples, and its fair share is {1 / law.components:.1%}."
    )
    blob = standard[:, is_on_mode]
    shape = covariance(blob)
    if mode not in covered:
        answer = f"This mode is missing. {share}"
    elif shape is None:
        answer = f"This mode has too few samples to show a shape. {share}"
    else:
        marks.append(_LEARNED.line(*outline(blob, shape)))
        narrow, wide = np.sqrt(np.linalg.eigvalsh(shape).clip(0))
        answer = (
            f"This mode has {narrow:.2f} times its true width, and {wide:.2f} times its true length. {share}"
        )

    span = (-_REACH_SDS, _REACH_SDS)
    return Panel(
        "one_mode",
        f"Mode {mode + 1} of {law.components}",
        Axis("Distance from the true centre, in true sds"),
        Axis(""),
        tuple(marks),
        (_TRUE, _LEARNED),
        frame=(span, span),
        square=True,
        answer=answer,
    )


def outline(blob: Array, shape: Array) -> Array:
    """Return x and y of the ellipse at OUTLINE_SDS around samples whose covariance is `shape`."""
    variances, axes = np.linalg.eigh(shape)
    return ellipse(blob.mean(axis=1), OUTLINE_SDS * (axes * np.sqrt(variances.clip(0))))


def touched_mode(settings: PointSettings, touch: Touch) -> Mapping[str, int]:
    """Return the change that enlarges the mode nearest to a click. The setting `mode` counts from 1."""
    if touch.handle != "mode" or not settings.has_modes:
        return {}
    distances = np.linalg.norm(settings.law().centres.T - touch.end, axis=1)
    return {"mode": int(distances.argmin()) + 1}
