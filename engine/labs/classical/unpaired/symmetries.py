"""Finds, by trying them, the changes of θ that leave the law of X alone. T is a typed formula.

Two laws count as the same if their quantiles are, on the model's ideal sample.
"""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.wording import in_words
from estlab.engine.labs.classical.unpaired.quantiles import bulk_of
from estlab.engine.labs.classical.unpaired.transformation import Transformation

_NUDGE = 0.01  # Moving each parameter by about this share gives a θ at which no value is special.
_SAME = 1e-9  # Two results are the same if they differ by less than this share of their size.
_RELATIVE_ROUNDING = 1e-14
_NO_EFFECT = 1e-10  # For rows of unit length, a smaller singular value counts as 0.


class ScaledAxes(NamedTuple):
    directions: Array  # (parameters, axes), as columns
    singular_values: Array  # (axes,), from the largest down
    row_lengths: Array  # (parameters,)


def principal_axes(rows: Array) -> ScaledAxes:
    """Give the singular value decomposition of the rows at unit length, so that θ's units do not matter."""
    lengths = np.linalg.norm(rows, axis=1)
    directions, values, _ = np.linalg.svd(np.nan_to_num(rows / lengths[:, None]), full_matrices=False)
    return ScaledAxes(directions, values, lengths)


@np.errstate(all="ignore")
def sign_and_order_symmetries(model: Transformation) -> Array:
    """Give the changes of sign and order that keep the law, as matrices M for which θ·M is a twin of θ.

    The result is (symmetries, parameters, parameters). The first is no change.
    """
    count = len(model.names)
    orders = permutations(np.eye(count))
    signs = product((1, -1), repeat=count)
    changes = np.array([np.array(order) * sign for order, sign in product(orders, signs)])
    # A change may only seem harmless, because a true value is 0 or two are equal. So a nearby θ is tried too.
    nearby = model.truth * (1 + _NUDGE * np.arange(1, count + 1))
    nearby[model.truth == 0] = _NUDGE
    return changes[_keeps_the_law(model, model.truth, changes) & _keeps_the_law(model, nearby, changes)]


def _keeps_the_law(model: Transformation, theta: Array, changes: Array) -> Array:
    """Tell for each change of θ whether X has the same quantiles as with the first, which is no change."""
    x = np.sort(model(model.ideal_sample(), theta @ changes))[:, 0]
    unchanged = x[0]
    allowed = _SAME * bulk_of(unchanged).size_at(unchanged) + _RELATIVE_ROUNDING * np.abs(unchanged)
    differs = (np.abs(x - unchanged) > allowed) | (np.isnan(x) != np.isnan(unchanged))
    return ~differs.any(axis=1)


@np.errstate(all="ignore")
def idle_directions(model: Transformation) -> Array:
    """Give as columns the directions in which the true θ can move without moving the quantiles of X."""
    z = model.ideal_sample()
    x = model(z, model.truth[None])[0, 0]
    slopes = model.slopes(z, model.truth[None])[0, :, 0]
    slopes = (slopes / bulk_of(x).size_at(x))[:, x.argsort()]
    # Where an even T gives z and −z the same x, opposite moves of the two cancel. So neighbours are summed.
    moves = slopes[:, ::2] + slopes[:, 1::2]
    moves[np.abs(moves).sum(axis=1) < _SAME * np.abs(slopes).sum(axis=1)] = 0
    axes = principal_axes(moves)
    return axes.directions[:, axes.singular_values < _NO_EFFECT]


def symmetry_in_words(model: Transformation, symmetries: Array) -> str:
    """Describe one symmetry: the plainest exchange if there is any, or else the widest change of signs."""
    names = np.array(model.names)
    exchanges = [change for change in symmetries if not np.diag(change).all()]
    if exchanges:
        plainest = min(exchanges, key=_complexity)
        exchanged = in_words(names[np.diag(plainest) == 0])
        with_signs = ", with a change of sign," if (plainest < 0).any() else ""
        return f"Exchanging {exchanged}{with_signs} gives the same law, so errors ignore it."
    flipped = max((names[(np.diag(change) < 0) & (model.truth != 0)] for change in symmetries), key=len)
    if not flipped.size:
        return ""
    return f"Changing the sign of {in_words(flipped)} gives the same law, so errors ignore it."


def _complexity(change: Array) -> tuple[int, int]:
    """Give the number of signs that a symmetry changes, and then the number of parameters that it moves."""
    return int((change < 0).sum()), int((np.diag(change) == 0).sum())
