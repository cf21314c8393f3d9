"""Fisher's information in X = T(Z, θ) for a scalar, one-to-one T, and whether it exists.

With f the density of Z, f times the score is the derivative by z of −f·T_θ/T_z. So the integral of the score
over any interval is known from its ends. An interval is halved until its nodes give that integral.
If halving never helps, the density has a pole or a jump that θ moves, and there is no Cramér-Rao bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from estlab.engine.core import Array
from estlab.engine.numerics.sources import Source

# One rule can give the right integral by luck, so two are tested. The nodes of the finer are kept.
_COARSE, _FINE = (np.polynomial.legendre.leggauss(count) for count in (5, 16))
_NODES = np.r_[_COARSE[0], _FINE[0]]
_COARSE_WEIGHTS, _WEIGHTS = np.r_[_COARSE[1], 0 * _FINE[1]], np.r_[0 * _COARSE[1], _FINE[1]]
_HALVINGS, _MOST_INTERVALS = 36, 20_000
_FARTHEST = 1e-100  # the probability beyond the last interval


class Local(NamedTuple):
    """It describes what T does at each z."""

    x: Array
    slope: Array  # T_z
    drift: Array  # T_θ/T_z: (parameters, count)
    scores: Array  # (parameters, count)


@np.errstate(all="ignore")
def weighted_scores(source: Source, local: Callable[[Array], Local]) -> Array | None:
    """Give S as (parameters, nodes), such that S·Sᵀ is the information, or None if there is none."""
    edges = _edges(source, local)
    if len(edges) < 20:
        return None
    spread = np.ptp(local(source.quantile(np.array([0.25, 0.75]))).x)
    low, high, kept, places = edges[:-1], edges[1:], [], []
    settled = np.zeros(1)
    for _ in range(_HALVINGS):
        half = (high - low)[:, None] / 2
        z = low[:, None] + half * (1 + _NODES)
        inside, left, right = local(z.ravel()), local(low), local(high)
        density = half * np.exp(source.log_density(z))
        chances = _WEIGHTS * density
        scores = inside.scores.reshape(-1, *z.shape)
        weighted = scores * np.sqrt(chances)
        total = settled + (weighted**2).sum(axis=(1, 2))
        known = left.drift * np.exp(source.log_density(low)) - right.drift * np.exp(source.log_density(high))
        misses = [(scores * density) @ weights - known for weights in (_COARSE_WEIGHTS, _WEIGHTS)]
        missed = (misses[0] ** 2 + misses[1] ** 2) / chances.sum(axis=1)  # as information
        # The same test on T itself finds its jumps, which leave gaps in the range of X.
        rise = (half * _WEIGHTS * inside.slope.reshape(z.shape)).sum(axis=1)
        smooth = np.abs(right.x - left.x - rise) <= 1e-4 * (spread + np.abs(rise)) + 1e-14 * np.abs(left.x)
        done = (missed <= 1e-6 * total[:, None]).all(axis=0) & (smooth | (chances.sum(axis=1) < 1e-30))
        kept.append(weighted[:, done].reshape(len(total), -1))
        places.append(z[done].ravel())
        settled = settled + (kept[-1] ** 2).sum(axis=1)
        if done.all():
            found, z = np.hstack(kept), np.concatenate(places)
            in_tails = (found[:, (z < edges[3]) | (z > edges[-4])] ** 2).sum(axis=1)
            return found if np.isfinite(settled).all() and (in_tails <= 1e-5 * settled).all() else None
        low, middle, high = low[~done], (low + high)[~done] / 2, high[~done]
        low, high = np.r_[low, middle], np.r_[middle, high]
        if len(low) > _MOST_INTERVALS:
            break
    return None


def _edges(source: Source, local: Callable[[Array], Local]) -> Array:
    """They reach as far into each tail as T can be computed. None is at a round number, where T may kink."""
    reach = np.arcsinh(min(-float(source.quantile(np.array(_FARTHEST))), 1e60))
    edges = np.sinh(np.arange(-reach, reach, 0.01 * reach**0.5) + 1e-3 * np.pi)
    here = local(edges)
    lost = ~((np.abs(here.scores) < 1e140).all(axis=0) & (np.abs(here.x) < 1e140))
    return edges[
        (edges > edges[lost & (edges < 0)].max(initial=-np.inf))
        & (edges < edges[lost & (edges > 0)].min(initial=np.inf))
    ]
