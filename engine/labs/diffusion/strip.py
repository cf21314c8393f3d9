"""A few of the sampler's steps side by side: the noisy points in one row, and their guesses in the other."""

from dataclasses import replace
from itertools import pairwise

from estlab.engine.core import Array
from estlab.engine.core.charts import Box, Flow, Link, Panel, Points, Style, plain_panel, short
from estlab.engine.labs.diffusion.legend import DENOISERS
from estlab.engine.labs.diffusion.marks import frame_for, histogram
from estlab.engine.labs.diffusion.moment import Moment

# The steps that are shown lie at these shares of the way. The shape forms early, while σ is still large.
_SHARES = (0.0, 0.33, 1.0)
_DOTS = 180  # Painting a box's dots takes much of a frame's time, so they are few.
_DOT_WEIGHT = 0.7
_BINS = 30
_HEADROOM = 1.1  # A box is this much higher than its highest bar.


def strip_panel(moment: Moment) -> Panel:
    """Return the boxes and their arrows as one panel. During the phases, those still to come are dim."""
    last = moment.settings.sampling_steps - 1
    shown = sorted({round(share * last) for share in _SHARES})
    boxes = []
    links = []
    for index in shown:
        step = moment.sampler.steps[index]
        is_reached = moment.moves_done >= index
        is_guessed = moment.step_number > index
        boxes.append(_box(moment, f"x{index}", f"σ = {short(step.sigma, 2)}", step.x, step.sigma, is_reached))
        boxes.append(_box(moment, f"d{index}", "Guess D", step.denoised, 0.0, is_guessed))
        links.append(Link(f"x{index}", f"d{index}", is_guessed))
    for before, after in pairwise(shown):
        links.append(Link(f"x{before}", f"x{after}", moment.moves_done >= after))

    in_rows = tuple(f"x{index}" for index in shown), tuple(f"d{index}" for index in shown)
    in_columns = tuple(zip(*in_rows, strict=True))
    flow = Flow("Steps", tuple(boxes), tuple(links), (in_rows, in_columns))
    return plain_panel("strip", "The points x, and their guesses", flow)


def _box(moment: Moment, key: str, title: str, points: Array, sigma: float, is_lit: bool) -> Box:
    """Return a box of points that have this noise level. On a line, it has their histogram."""
    entry = DENOISERS[moment.settings.denoiser]
    style = Style(entry.style.colour if is_lit else "grey", weight=_DOT_WEIGHT, faint=not is_lit)
    across, up = frame_for(moment.denoisers.region, sigma)
    if moment.is_on_line:
        bars = replace(histogram(entry, points, across, _BINS), tags=(), style=style, filled=False)
        top = _HEADROOM * float(bars.y.max()) or 1.0  # A diverging run may leave no point in the box.
        panel = plain_panel(key, title, bars, frame=(across, (0.0, top)))
    else:
        x, y = points[:, :_DOTS]
        panel = plain_panel(key, title, Points(title, (), style, x, y), frame=(across, up))
    return Box(panel, "ink", is_lit)
