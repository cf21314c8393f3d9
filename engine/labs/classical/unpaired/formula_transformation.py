"""A scalar T(z, θ) from a formula. Its inverse and symmetries are found numerically."""

import math
from collections.abc import Collection
from functools import cached_property
from itertools import permutations, product
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.labs.classical.unpaired.curve_search import BULK, WHOLE, CurveSearch
from estlab.engine.labs.classical.unpaired.derivatives import Jet, as_jet
from estlab.engine.labs.classical.unpaired.information import Local, weighted_scores
from estlab.engine.labs.classical.unpaired.transformations import Transformation, centre_and_spread
from estlab.engine.numerics.formula import formula_function, names_in
from estlab.engine.numerics.sources import Source

PARAMETERS = "a", "b", "c"
_FINEST = 0.01  # the table of T is even in z below this, and even in log z above it
_INVERSION_ROUNDS = 40


class TypedTransformation(Transformation):
    def __init__(self, source: Source, text: str, values: dict[str, float]) -> None:
        """Raise ValueError, with the cause, if the formula cannot serve."""
        self._function = formula_function(text, ("z", *PARAMETERS), "a*z + b*z^3")
        self.names = tuple(name for name in PARAMETERS if name in names_in(text))
        if not self.names or "z" not in names_in(text):
            raise ValueError("must use z, and at least one of a, b and c")
        super().__init__(source, np.array([values[name] for name in self.names]))
        z = source.quantile((np.arange(2000) + 0.5) / 2000)
        x = self(z[None, None], self.truth[None])[0, 0]
        if (wild := ~(np.abs(x) < 1e100)).any():
            raise ValueError(f"has no usable value at z = {z[wild][np.abs(z[wild]).argmin()]:.3g}")
        with np.errstate(all="ignore"):
            if not np.isfinite(self.slopes(z[None, None], self.truth[None])).all():
                raise ValueError("loses its value when a parameter changes a little")
        if not np.ptp(x) > 1e-9 * np.abs(x).max():
            raise ValueError("does not depend on z at these values of its parameters")
        slope = self._jet(z[None, None], self.truth[None], "z").first["z"].ravel()
        rises = np.sign(slope[0]) * np.diff(x)  # rounding may flatten a few of them
        steady = (np.sign(slope[0]) * slope > 0).all() and (rises >= 0).all()
        self.has_density = bool(steady and (rises > 0).mean() > 0.9)
        reach = np.arcsinh(max(-2 * float(source.quantile(np.array(1e-9))), 2000) / _FINEST)
        self._table = _FINEST * np.sinh(np.linspace(-reach, reach, 600))

    def __call__(self, z: Array, theta: Array) -> Array:
        return self._function(self._variables(z, theta))

    def _variables(self, z: Array, theta: Array) -> dict[str, Any]:
        return {"z": z, **dict(zip(self.names, theta.T[..., None, None], strict=True))}

    def _jet(self, z: Array, theta: Array, by: Collection[str]) -> Jet:
        """Evaluate T with its derivatives by those variables."""
        variables = self._variables(z, theta)
        variables.update({name: Jet(variables[name], {name: 1.0}) for name in by})
        jet = as_jet(self._function(variables))
        first, second = (
            {name: np.broadcast_to(terms.get(name, 0.0), jet.value.shape) for name in by}
            for terms in (jet.first, jet.second)
        )
        return Jet(jet.value, first, second)

    def slopes(self, z: Array, theta: Array) -> Array:
        return np.stack(list(self._jet(z, theta, self.names).first.values()), axis=1)

    @np.errstate(all="ignore")
    def invert(self, x: Array, theta: Array) -> Array:
        """Use Newton's method, from a table. Give NaN where T never reaches x, or turns back first."""
        place, middle = np.empty((len(theta), x.shape[-1])), len(self._table) // 2
        places, signs = np.arange(len(self._table)), np.empty(len(theta))
        for trial, values in enumerate(self(self._table[None, None], theta)[:, 0]):
            signs[trial] = sign = np.sign(values[middle] - values[middle - 1])
            turns = np.flatnonzero(~(sign * np.diff(values) > 0))
            part = slice(
                turns[turns < middle].max(initial=-1) + 1, turns[turns >= middle].min(initial=len(values)) + 1
            )
            place[trial] = np.interp(
                sign * x[trial % len(x), 0], sign * values[part], places[part], np.nan, np.nan
            )
        below = np.nan_to_num(place).astype(int).clip(max=len(places) - 2)
        low, high = self._table[below], self._table[below + 1]
        z, wanted = low + (place - below) * (high - low), np.broadcast_to(x[:, 0], place.shape)
        rows, width = np.arange(len(theta)), high - low
        for _ in range(_INVERSION_ROUNDS):
            here = z[rows]
            jet = self._jet(here[:, None], theta[rows], "z")
            miss, slope = jet.value[:, 0] - wanted[rows], jet.first["z"][:, 0]
            newton = here - miss / slope
            pending = np.abs(miss) > 1e-4 * np.abs(slope) * width[rows] + 1e-15 * np.abs(wanted[rows])
            beyond = signs[rows, None] * miss > 0
            z[rows] = np.where((low <= newton) & (newton <= high), newton, here)
            if not (going := pending.any(axis=1)).any():
                break
            # Where Newton's step would leave the interval that holds z, the interval is halved.
            z[rows] = np.where(
                pending & (z[rows] == here), np.where(beyond, low + here, here + high) / 2, z[rows]
            )
            low, high = np.where(pending & ~beyond, here, low), np.where(pending & beyond, here, high)
            rows, low, high, pending = rows[going], low[going], high[going], pending[going]
        else:
            z[rows] = np.where(pending, np.nan, z[rows])  # x lies in a gap that T jumps over
        return z[:, None]

    def log_density_at(self, z: Array, theta: Array) -> Array:
        return (self.source.log_density(z) - np.log(np.abs(self._jet(z, theta, "z").first["z"])))[:, 0]

    def _scores(self, z: Array, jet: Jet) -> Array:
        along_z = self._slope_of_log(z) - jet.second["z"] / jet.first["z"]
        scores = [-(along_z * jet.first[name] + jet.second[name]) / jet.first["z"] for name in self.names]
        return np.concatenate(scores, axis=1)

    def scores_at(self, z: Array, theta: Array) -> Array:
        return self._scores(z, self._jet(z, theta, ("z", *self.names)))

    def _local(self, z: Array) -> Local:
        jet = self._jet(z[None, None], self.truth[None], ("z", *self.names))
        slope, *slopes = (each[0, 0] for each in jet.first.values())
        return Local(jet.value[0, 0], slope, np.array(slopes) / slope, self._scores(z[None, None], jet)[0])

    @np.errstate(all="ignore")
    def crlb(self) -> Array:
        scores = weighted_scores(self.source, self._local) if self.has_density else None
        if scores is None:
            return np.full(len(self.names), np.nan)
        # The information is scores · scoresᵀ. Forming it would lose half of the digits.
        directions, values, sizes = _principal(scores)
        rank = len(self.names) - self._idle_directions.shape[1]
        bound = ((directions[:, :rank] / values[:rank]) ** 2).sum(axis=1) / sizes**2
        return np.where(np.isin(self.names, self.unidentified()), np.nan, bound)

    @cached_property
    def _search(self) -> CurveSearch:
        return CurveSearch(self)

    def starts(self, x: Array, z: Array) -> list[Array]:
        return [self._search.matching(x, z, shares) for shares in (BULK, WHOLE)]

    def robust_starts(self, x: Array, z: Array) -> list[Array]:
        return [self._search.matching(x, z, BULK)]

    def likely_starts(self, x: Array) -> list[Array]:
        return self._search.covering(x)

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        return self._search.through(x, z)

    @cached_property
    @np.errstate(all="ignore")
    def _symmetries(self) -> Array:
        """List the changes of sign and order that keep the law, as matrices. The first is no change."""
        count = len(self.names)
        signs, orders = product((1, -1), repeat=count), permutations(np.eye(count))
        changes = np.array([np.array(order) * sign for order, sign in product(orders, signs)])
        # Moving off the truth drops the changes that only seem harmless, since a value is 0 or two are equal.
        nearby = self.truth * (1 + 0.01 * np.arange(1, count + 1)) + 0.01 * (self.truth == 0)
        same = np.ones(len(changes), bool)
        for theta in self.truth, nearby:
            x = np.sort(self(self.ideal_sample(), theta @ changes))[:, 0]
            centre, spread = centre_and_spread(x[0])
            rounding = 1e-9 * np.hypot(x[0] - centre, spread) + 1e-14 * np.abs(x[0])
            same &= ~(np.abs(x - x[0]) > rounding).any(axis=1)
            same &= (np.isnan(x) == np.isnan(x[0])).all(axis=1)
        return changes[same]

    def twins(self, theta: Array) -> list[Array]:
        return list(theta @ self._symmetries)

    @np.errstate(all="ignore")
    def nearest_twin(self, theta: Array, to: Array | None = None) -> Array:
        """Other twins, such as a and 1/a in a^z, are found by matching the same law from the goal."""
        theta = super().nearest_twin(theta, to)
        goal = np.broadcast_to(self.truth if to is None else to, theta.shape)
        far = np.flatnonzero((np.abs(theta - goal) > 0.3 * np.abs(goal)).any(axis=1))
        # A formula that is linear in every parameter has none.
        if not far.size or self._search.is_linear or self.unidentified():
            return theta
        twin = self._search.same_law(theta[far], goal[far])
        nearer = np.abs(twin - goal[far]).sum(axis=1) < 0.99 * np.abs(theta - goal)[far].sum(axis=1)
        theta[far[nearer]] = twin[nearer]
        return theta

    @cached_property
    @np.errstate(all="ignore")
    def _idle_directions(self) -> Array:
        """Give as columns the directions in which θ can move without moving the quantiles of X."""
        z, truth = self.ideal_sample(), self.truth[None]
        x, slopes = self(z, truth)[0, 0], self.slopes(z, truth)[0, :, 0]
        centre, spread = centre_and_spread(x)
        slopes = (slopes / np.hypot(x - centre, spread))[:, x.argsort()]
        # Where an even T gives z and −z the same x, opposite moves of the two cancel.
        moves = slopes[:, ::2] + slopes[:, 1::2]
        moves[np.abs(moves).sum(axis=1) < 1e-9 * np.abs(slopes).sum(axis=1)] = 0
        directions, values, _ = _principal(moves)
        return directions[:, values < 1e-10]

    def unidentified(self) -> list[str]:
        lost = (self._idle_directions**2).sum(axis=1) > 1e-8
        return [name for name, is_lost in zip(self.names, lost, strict=True) if is_lost]

    def ambiguity(self) -> str:
        kept = np.diagonal(self._symmetries, axis1=1, axis2=2)
        flipped = " and ".join(np.array(self.names)[(kept < 0).any(axis=0) & (self.truth != 0)])
        swapped = " and ".join(np.array(self.names)[(kept == 0).any(axis=0)])
        if swapped:
            return f"Exchanging {swapped} gives the same law, so errors ignore it."
        return f"Changing the sign of {flipped} gives the same law, so errors ignore it." if flipped else ""

    @cached_property
    @np.errstate(all="ignore")
    def tail(self) -> float:
        """Judge the tail by how fast T grows between two far quantiles of Z."""

        def growth(share: float) -> float:
            z = self.source.quantile(np.array([share, share * 1e-10])) * [[1], [-1]]
            x = np.abs(self(z[:, None], self.truth[None]))[:, 0]
            return float(
                np.nan_to_num(np.log10(x[:, 1] / x[:, 0]), nan=math.inf if np.isinf(x).any() else 0).max()
            )

        near = growth(1e-40)
        # Growth that slows down, as a log-normal's does, leaves every moment finite.
        slows = self.source.name == "gaussian" and growth(1e-140) < 0.7 * near < math.inf
        return round(10 / near, 2) if near > 0.5 and not slows else math.inf


def _principal(rows: Array) -> tuple[Array, Array, Array]:
    """Give the singular directions and values of the rows at unit length, and the rows' own lengths."""
    sizes = np.linalg.norm(rows, axis=1)
    directions, values, _ = np.linalg.svd(np.nan_to_num(rows / sizes[:, None]), full_matrices=False)
    return directions, values, sizes
