"""A scalar T(z, θ) from a formula. Its slopes, inverse and symmetries are found numerically."""

import math
from functools import cached_property
from itertools import product

import numpy as np

from engine.maths import Array
from engine.maths.descent import minimise, squares
from engine.maths.formula import formula_function, names_in
from engine.maths.sources import Source
from engine.maths.transformations import Transformation, centre_and_spread, sorted_quantiles

PARAMETERS = "a", "b", "c"
_NUDGE = 1e-4
_MATCHED = np.linspace(0.1, 0.9, 9)
_COARSE = (np.arange(101) + 0.5) / 101


class TypedTransformation(Transformation):
    def __init__(self, source: Source, text: str, values: dict[str, float]) -> None:
        """Raises ValueError, with the cause, if the formula cannot serve."""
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
        self.has_density = bool((np.diff(x) > 0).all() or (np.diff(x) < 0).all())
        reach = np.arcsinh(max(-2 * float(source.quantile(np.array(1e-9))), 2000))
        self._table = np.sinh(np.linspace(-reach, reach, 600))

    def __call__(self, z: Array, theta: Array) -> Array:
        return self._function({"z": z, **dict(zip(self.names, theta.T[..., None, None], strict=True))})

    def _differences(self, z: Array, theta: Array) -> list[Array]:
        steps = _NUDGE * (np.abs(theta) + 0.01)
        return [
            (self(z, theta + steps * axis) - self(z, theta - steps * axis)) / (2 * step[:, None, None])
            for axis, step in zip(np.eye(len(self.names)), steps.T, strict=True)
        ]

    def slopes(self, z: Array, theta: Array) -> Array:
        return np.stack(self._differences(z, theta), axis=1)

    def _by_z(self, z: Array, theta: Array) -> Array:
        step = _NUDGE * (1 + np.abs(z))
        return (self(z + step, theta) - self(z - step, theta)) / (2 * step)

    def invert(self, x: Array, theta: Array) -> Array:
        """From a table and one Newton step. NaN where x is out of T's reach, or T turns back before it."""
        z, middle = np.empty((len(theta), *x.shape[1:])), len(self._table) // 2
        for trial, values in enumerate(self(self._table[None, None], theta)[:, 0]):
            sign = np.sign(values[middle] - values[middle - 1])
            turns = np.flatnonzero(~(sign * np.diff(values) > 0))
            part = slice(
                turns[turns < middle].max(initial=-1) + 1, turns[turns >= middle].min(initial=len(values)) + 1
            )
            z[trial, 0] = np.interp(
                sign * x[trial % len(x), 0], sign * values[part], self._table[part], np.nan, np.nan
            )
        return z - (self(z, theta) - x) / self._by_z(z, theta)

    def log_density_at(self, z: Array, theta: Array) -> Array:
        return (self.source.log_density(z) - np.log(np.abs(self._by_z(z, theta))))[:, 0]

    def scores_at(self, z: Array, theta: Array) -> Array:
        step = 10 * _NUDGE * (1 + np.abs(z))
        below, here, above = (self(z + side * step, theta) for side in (-1, 0, 1))
        slope, bend = (above - below) / (2 * step), (above - 2 * here + below) / step**2
        along_z = self._slope_of_log(z) - bend / slope
        pairs = zip(self._differences(z - step, theta), self._differences(z + step, theta), strict=True)
        scores = [
            -(along_z * (left + right) / 2 + (right - left) / (2 * step)) / slope for left, right in pairs
        ]
        return np.concatenate(scores, axis=1)

    def starts(self, x: Array, z: Array) -> list[Array]:
        """By matching nine quantiles, from parameters that are all 1, 0.1 or −1."""
        wanted, spread = sorted_quantiles(x, _MATCHED)[:, 0], centre_and_spread(x)[1][:, 0]
        coarse = np.broadcast_to(sorted_quantiles(z, _COARSE), (len(x), 1, len(_COARSE)))
        places = np.round(_MATCHED * (len(_COARSE) - 1)).astype(int)

        def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
            values = self(coarse[rows], theta)
            if self.has_density:  # a T that folds could match these quantiles too, with other tails
                order = np.where(values[..., 60:61] > values[..., 40:41], places, places[::-1])
            else:
                order = values.argsort(axis=-1)[..., places]
            chosen = np.take_along_axis(coarse[rows], order, axis=-1)
            misses = (self(chosen, theta)[:, 0] - wanted[rows]) / spread[rows]
            return squares(misses, self.slopes(chosen, theta)[:, :, 0] / spread[rows, None])

        firsts = [
            np.tile(values, (len(x), 1)) for values in product((1.0, 0.1, -1.0), repeat=len(self.names))
        ]
        matched = minimise(objective, firsts, 1e-6).theta
        # The second has no negative entry, and so may be one-to-one where the match is not.
        return [matched, np.abs(matched)]

    def likely_starts(self, x: Array) -> list[Array]:
        """Where T's range has an edge, matched quantiles may leave some x beyond it. This moves the edge."""
        starts, spread = super().likely_starts(x), centre_and_spread(x)[1][:, 0]
        extremes = np.column_stack([x.min(axis=(1, 2)), x.max(axis=(1, 2))])
        z = self.source.quantile(np.array([[[0.01 / x.shape[-1]]]])) * [1, -1]
        z = z * np.sign(np.diff(self(z, starts[0])))

        def objective(theta: Array, rows: Array) -> tuple[Array, Array, Array]:
            short = (self(z[rows], theta)[:, 0] - extremes[rows]) / spread[rows]
            uncovered = short * [1, -1] > 0
            slopes = self.slopes(z[rows], theta)[:, :, 0] / spread[rows, None]
            return squares(np.where(uncovered, short, 0), np.where(uncovered[:, None], slopes, 0))

        return [*starts, minimise(objective, starts[:1], 1e-16).theta]

    def _law(self, theta: Array) -> Array:
        """As quantiles, on a scale that tames heavy tails."""
        x, true_x = (np.sort(self(self.ideal_sample(), each), axis=-1) for each in (theta, self.truth[None]))
        centre, spread = centre_and_spread(true_x)
        return np.arcsinh((x - centre) / spread)[:, 0]

    @cached_property
    @np.errstate(all="ignore")
    def _signs(self) -> Array:
        """The changes of sign that leave the law alone."""
        signs = np.array(list(product((1, -1), repeat=len(self.names))))
        laws = self._law(signs * self.truth)
        return signs[np.abs(laws - laws[0]).max(axis=1) < 1e-6]

    def twins(self, theta: Array) -> list[Array]:
        return [theta * signs for signs in self._signs]

    @np.errstate(all="ignore")
    def unidentified(self) -> list[str]:
        steps = np.diag(_NUDGE * (np.abs(self.truth) + 0.01))
        changes = np.nan_to_num(self._law(self.truth + steps) - self._law(self.truth - steps))
        sizes = np.linalg.norm(changes, axis=1, keepdims=True)
        directions, values, _ = np.linalg.svd(
            np.where(sizes > 1e-12, changes / sizes, 0), full_matrices=False
        )
        lost = (directions[:, values < 1e-5] ** 2).sum(axis=1) > 0.01
        return [name for name, is_lost in zip(self.names, lost, strict=True) if is_lost]

    def ambiguity(self) -> str:
        flipped = (self._signs < 0).any(axis=0) & (self.truth != 0)
        names = [name for name, flips in zip(self.names, flipped, strict=True) if flips]
        return f"Changing the sign of {' and '.join(names)} gives the same law, so errors ignore it." * bool(
            names
        )

    @cached_property
    @np.errstate(all="ignore")
    def tail(self) -> float:
        """From how fast T grows between two far quantiles of Z."""
        z = self.source.quantile(np.array([1e-40, 1e-50])) * [[1], [-1]]
        x = np.abs(self(z[:, None], self.truth[None]))[:, 0]
        growth = np.nan_to_num(np.log10(x[:, 1] / x[:, 0]), nan=math.inf if np.isinf(x).any() else 0).max()
        return round(10 / float(growth), 2) if growth > 0.5 else math.inf
