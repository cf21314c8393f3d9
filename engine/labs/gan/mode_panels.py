"""All the modes, and one of them enlarged against its true shape."""

from collections.abc import Mapping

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
from estlab.engine.labs.gan.data import EXPORTED
from estlab.engine.labs.gan.layers import AVERAGED, GENERATED, REAL
from estlab.engine.labs.gan.mixtures import CENTRES
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.labs.gan.sample_statistics import good_modes
from estlab.engine.labs.gan.settings import GanSettings

_REACH = 4.2  # of the enlarged plot, in sds
_DRAWN = 2  # The outlines lie at this many sds.
_SHOWN = 800  # samples of each kind among all the modes

_TRUE = LegendEntry("true_shape", "True shape", Style("blue", DASHED), "A circle at 2 sd from the centre.")
_LEARNED = LegendEntry(
    "learned_shape", "G's shape", Style("ink"), "The ellipse at 2 sd of G's good samples in this mode."
)


def mode_panels(moment: Moment) -> list[Panel]:
    data, s = moment.data, moment.settings
    if not data.has_modes:
        return []
    samples = moment.generate(data.held_latent[:, -EXPORTED:], moment.state.average)
    count = data.law.centres.shape[1]
    mode = (s.mode - 1) % count
    centre = data.law.centres[:, [mode]]
    ours = AVERAGED if s.average else GENERATED

    corners = np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    frame = centre + max(_REACH * data.law.sd, 0.04 * data.side) * corners
    everything = plain_panel(
        "all_modes",
        "All modes",
        REAL.points(*data.held_real[:, :_SHOWN]),
        ours.points(*samples[:, :_SHOWN]),
        Line("The enlarged mode", (), Style("ink", weight=0.7), *frame),
        hint="click one",
        frame=data.plane,
        square=True,
        handle="mode",
        width=0.7,
    )

    standard = (samples - centre) / data.law.sd
    near = standard[:, np.abs(standard).max(axis=0) < _REACH]
    modes, covered = good_modes(samples, data.law)
    circle = ellipse(np.zeros(2), _DRAWN * np.eye(2))
    marks: list[Mark] = [ours.points(near[0], near[1], size=0.5), _TRUE.line(*circle)]
    answer = f"G has not found this mode: it holds {np.mean(modes == mode):.1%} of the samples as good ones."
    if mode in covered:
        outline, (narrow, wide) = _shape(standard[:, modes == mode])
        marks.append(_LEARNED.line(*outline))
        answer = (
            f"This mode's sd is {narrow:.2f} by {wide:.2f} of the true one. "
            f"It holds {np.mean(modes == mode):.1%} of the samples, and its fair share is {1 / count:.1%}."
        )
    enlarged = Panel(
        "one_mode",
        f"Mode {mode + 1} of {count}",
        Axis("True sds from the centre"),
        Axis(""),
        tuple(marks),
        (_TRUE, _LEARNED),
        frame=((-_REACH, _REACH), (-_REACH, _REACH)),
        square=True,
        answer=answer,
    )
    return [everything, enlarged]


def _shape(blob: Array) -> tuple[Array, Array]:
    """Give a blob's outline, and its sds along its narrowest axis and its widest."""
    variances, axes = np.linalg.eigh(np.cov(blob))
    sds = np.sqrt(variances.clip(0))
    return ellipse(blob.mean(axis=1), _DRAWN * (axes * sds)), sds


def touched_mode(settings: GanSettings, touch: Touch) -> Mapping[str, int]:
    if touch.handle != "mode" or not settings.has_modes:
        return {}
    return {"mode": int(np.hypot(*(CENTRES[settings.data].T - touch.end).T).argmin()) + 1}
