"""Fisher's information in X = T(Z, θ) for a scalar, one-to-one T, and whether it exists.

The information is ∫ score·scoreᵀ·g(z) dz, where g is the density of Z. It is found by adaptive
Gauss-Legendre quadrature, with a test that needs no second estimate of it:

    g·score is the derivative by z of −g·drift, where drift = (∂T/∂θ)/(∂T/∂z).

So the integral of g·score over any interval is known from its ends. An interval is halved until its nodes
give that integral. If halving never helps, the density of X has a pole or a jump that θ moves, and there is
no Cramér-Rao bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.sources import Source

# One rule can give the right integral by luck, so a coarse and a fine one are tested. Only the fine one is
# used for the information. Their nodes lie in one list, and each rule has the weight 0 at the other's.
_COARSE_NODES, _COARSE = np.polynomial.legendre.leggauss(5)
_FINE_NODES, _FINE = np.polynomial.legendre.leggauss(16)
_NODES = np.concatenate([_COARSE_NODES, _FINE_NODES])
_COARSE_WEIGHTS = np.concatenate([_COARSE, np.zeros_like(_FINE)])
_FINE_WEIGHTS = np.concatenate([np.zeros_like(_COARSE), _FINE])

# The search gives up at these limits.
_MOST_HALVINGS = 36
_MOST_INTERVALS = 20_000
_FEWEST_EDGES = 20  # With fewer, T can be computed on too little of Z's range.

_TOLERANCE = 1e-6  # One interval may miss this share of the information.
_JUMP = 1e-4  # T jumps if its slopes miss its rise by this share of the spread of X plus that rise.
_RELATIVE_ROUNDING = 1e-14
_NEGLIGIBLE_CHANCE = 1e-30  # A jump in so unlikely an interval does not count.
# The integral diverges if this many intervals at each end hold more than this share of it.
_END_INTERVALS = 3
_END_SHARE = 1e-5

# The first edges reach into each tail of Z until so little chance is left, but never beyond that z.
_FARTHEST_CHANCE = 1e-100
_FARTHEST_Z = 1e60
_EDGE_STEP = 0.01  # The step in asinh z is this, times the root of the whole reach.
_EDGE_SHIFT = 1e-3 * np.pi  # It keeps the edges off round numbers, where T may have a kink.
_LARGEST = 1e140  # The square of a much larger number would overflow.


class LocalTerms(NamedTuple):
    """What T does at some values of z, with θ at its true value."""

    x: Array  # (count,)
    slope: Array  # (count,): ∂T/∂z
    drift: Array  # (parameters, count): (∂T/∂θ)/(∂T/∂z)
    scores: Array  # (parameters, count)


Local = Callable[[Array], LocalTerms]


class _Intervals(NamedTuple):
    z: Array  # (intervals, nodes)
    weighted_scores: Array  # (parameters, intervals, nodes): each score times the root of its node's chance
    missed: Array  # (parameters, intervals): the error in the test integral, as information
    continuous: Array  # (intervals,): whether T has no jump that counts


@np.errstate(all="ignore")
def information_root(source: Source, local: Local) -> Array | None:
    """Give S as (parameters, nodes), such that S·Sᵀ is the information. Give None if that does not exist."""
    edges = _first_edges(source, local)
    if len(edges) < _FEWEST_EDGES:
        return None
    spread = np.ptp(local(source.quantile(np.array([0.25, 0.75]))).x)
    low = edges[:-1]
    high = edges[1:]
    kept_scores = []
    kept_z = []
    kept_information = np.zeros(1)  # It grows to one entry for each parameter.
    for _ in range(_MOST_HALVINGS):
        intervals = _examine(source, local, low, high, spread)
        information = kept_information + (intervals.weighted_scores**2).sum(axis=(1, 2))
        accurate = (intervals.missed <= _TOLERANCE * information[:, None]).all(axis=0)
        done = accurate & intervals.continuous

        scores = intervals.weighted_scores[:, done].reshape(len(information), -1)
        kept_scores.append(scores)
        kept_z.append(intervals.z[done].ravel())
        kept_information = kept_information + (scores**2).sum(axis=1)
        if done.all():
            root = np.hstack(kept_scores)
            return root if _converges(root, np.concatenate(kept_z), edges) else None

        middle = (low + high)[~done] / 2
        low = np.concatenate([low[~done], middle])
        high = np.concatenate([middle, high[~done]])
        if len(low) > _MOST_INTERVALS:
            break
    return None


def _examine(source: Source, local: Local, low: Array, high: Array, spread: float) -> _Intervals:
    """Apply both rules to the intervals from `low` to `high`, and test them against the intervals' ends."""
    half_width = (high - low)[:, None] / 2
    z = low[:, None] + half_width * (1 + _NODES)
    inside = local(z.ravel())
    at_low = local(low)
    at_high = local(high)
    density = half_width * np.exp(source.log_density(z))
    node_chances = _FINE_WEIGHTS * density
    chances = node_chances.sum(axis=1)
    scores = inside.scores.reshape(-1, *z.shape)

    known = at_low.drift * np.exp(source.log_density(low)) - at_high.drift * np.exp(source.log_density(high))
    coarse_miss = (scores * density) @ _COARSE_WEIGHTS - known
    fine_miss = (scores * density) @ _FINE_WEIGHTS - known
    missed = (coarse_miss**2 + fine_miss**2) / chances

    # The same test on T itself finds its jumps, which leave gaps in the range of X.
    rise = (half_width * _FINE_WEIGHTS * inside.slope.reshape(z.shape)).sum(axis=1)
    allowed = _JUMP * (spread + np.abs(rise)) + _RELATIVE_ROUNDING * np.abs(at_low.x)
    continuous = (np.abs(at_high.x - at_low.x - rise) <= allowed) | (chances < _NEGLIGIBLE_CHANCE)
    return _Intervals(z, scores * np.sqrt(node_chances), missed, continuous)


def _converges(root: Array, z: Array, edges: Array) -> bool:
    """Tell whether the information is finite, and has died away before the outermost edges."""
    information = (root**2).sum(axis=1)
    at_the_ends = (z < edges[_END_INTERVALS]) | (z > edges[-1 - _END_INTERVALS])
    in_tails = (root[:, at_the_ends] ** 2).sum(axis=1)
    return bool(np.isfinite(information).all() and (in_tails <= _END_SHARE * information).all())


def _first_edges(source: Source, local: Local) -> Array:
    """Give edges that are even in asinh z, and reach as far into each tail as T can be computed."""
    reach = np.arcsinh(min(source.reach(_FARTHEST_CHANCE), _FARTHEST_Z))
    edges = np.sinh(np.arange(-reach, reach, _EDGE_STEP * reach**0.5) + _EDGE_SHIFT)
    terms = local(edges)
    usable = (np.abs(terms.scores) < _LARGEST).all(axis=0) & (np.abs(terms.x) < _LARGEST)
    lower_limit = edges[~usable & (edges < 0)].max(initial=-np.inf)
    upper_limit = edges[~usable & (edges > 0)].min(initial=np.inf)
    return edges[(lower_limit < edges) & (edges < upper_limit)]
