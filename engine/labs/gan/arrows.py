"""Where samples lie in a plot of D, and the arrows that show where G's loss would have them go."""

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.charts import Arrows
from estlab.engine.lab_common.points.drawing import ON_STAGE
from estlab.engine.lab_common.points.mixtures import even_shares
from estlab.engine.labs.gan.legend import GRADIENT
from estlab.engine.labs.gan.moment import Moment
from estlab.engine.numerics.gan import judge

_LONGEST_IN_SIDES = 0.11
_HALF_LENGTH_AT = 0.5  # A gradient of this norm gets an arrow of half the longest length.
_LARGEST_GRADIENT = 1e100  # Its square is still finite.
_CELLS_ACROSS = 20  # Samples in the same cell of such a grid share an arrow, so that arrows never hide them.
_RESTING_ARROWS_IN_PLANE = 40
_RESTING_ARROWS_ON_LINE = 9


def place(moment: Moment, samples: Array, d: Array | None = None) -> tuple[Array, Array]:
    """Return the samples' x and y in a plot. On a line, y is their score from this D, or the moment's."""
    if moment.on_line:
        return samples[0], moment.discriminate(samples, d)
    return samples[0], samples[1]


def gradient_arrows(moment: Moment, samples: Array) -> Arrows:
    """Return arrows along minus the gradient of G's loss by each sample, shortened to fit the plot."""
    if samples.shape[1] > _CELLS_ACROSS:
        cells = np.round(samples / moment.region.side * _CELLS_ACROSS)
        _, one_in_each = np.unique(cells, axis=1, return_index=True)
        samples = samples[:, one_in_each]

    gradient = judge(moment.game, moment.d, samples / moment.data.scale).by_sample
    gradient = np.nan_to_num(gradient).clip(-_LARGEST_GRADIENT, _LARGEST_GRADIENT)
    norm = np.linalg.norm(gradient, axis=0)
    moves = -gradient * _LONGEST_IN_SIDES * moment.region.side / (norm + _HALF_LENGTH_AT)

    x, y = place(moment, samples)
    dy = np.zeros_like(y) if moment.on_line else moves[1]
    return Arrows(GRADIENT.label, (GRADIENT.key,), GRADIENT.style, x, y, moves[0], dy)


def resting_arrows(moment: Moment) -> Arrows:
    """Return the arrows of a few of G's fixed samples. On a line they stand at even quantiles."""
    if moment.on_line:
        quantiles = np.quantile(moment.held_fake[:, :ON_STAGE], even_shares(_RESTING_ARROWS_ON_LINE))
        return gradient_arrows(moment, quantiles[None])
    return gradient_arrows(moment, moment.held_fake[:, :_RESTING_ARROWS_IN_PLANE])
