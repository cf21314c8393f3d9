"""A scalar T(z, θ) from a typed formula. Its inverse, its symmetries and its bound are found numerically."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.caches import cached_property
from estlab.engine.labs.classical.unpaired import symmetries
from estlab.engine.labs.classical.unpaired.curve_search import BULK_SHARES, WHOLE_SHARES, CurveSearch
from estlab.engine.labs.classical.unpaired.derivatives import Jet, as_jet
from estlab.engine.labs.classical.unpaired.information import LocalTerms, information_root
from estlab.engine.labs.classical.unpaired.inversion import Inverse
from estlab.engine.labs.classical.unpaired.transformation import Transformation
from estlab.engine.numerics.formula import formula_function, names_in
from estlab.engine.numerics.sources import Source

PARAMETERS = "a", "b", "c"
_CHECKED_POINTS = 2000  # A new formula is checked at this many quantiles of Z.
_LARGEST_VALUE = 1e100
_LEAST_RANGE = 1e-9  # If the range of x is a smaller share of its size, it is mostly rounding.
_STRICTLY_RISING = 0.9  # Despite rounding, a one-to-one T must rise at this share of the checked points.
_FAR_OFF = 0.3  # A hidden twin is sought only if an estimate misses by more than this share.
_NEARER = 0.99  # A twin that is found must be nearer by more than rounding, or it is the same point.
# A parameter is unidentified if this squared part of its axis lies in an idle direction.
_IN_AN_IDLE_DIRECTION = 1e-8
# The tail of X is judged by its growth while Z's chance falls by so many powers of ten, from these chances.
_DECADES = 10
_FAR_CHANCE = 1e-40
_FARTHER_CHANCE = 1e-140
_LEAST_GROWTH = 0.5  # Growth by fewer powers of ten leaves at least 20 moments, and counts as a light tail.
_SLOWING = 0.7  # Growth slows down if, farther out, it is less than this share of what it was.


class TypedTransformation(Transformation):
    def __init__(self, source: Source, text: str, values: dict[str, float]) -> None:
        """`values` has the true a, b and c. Raise ValueError, with the cause, if the formula cannot serve."""
        self._function = formula_function(text, ("z", *PARAMETERS), "a*z + b*z^3")
        self.names = tuple(name for name in PARAMETERS if name in names_in(text))
        if not self.names or "z" not in names_in(text):
            raise ValueError("must use z, and at least one of a, b and c")
        super().__init__(source, np.array([values[name] for name in self.names]))
        z = source.even_quantiles(_CHECKED_POINTS)[None, None]
        self._check_values(z)
        self.has_density = self._is_one_to_one(z)
        self._inverse = Inverse(source, self, self._with_slope)

    @np.errstate(all="ignore")
    def _check_values(self, z: Array) -> None:
        """Refuse a T that has no value or no slope at the true θ, or that ignores z."""
        x = self(z, self.truth[None])
        wild_z = z[~(np.abs(x) < _LARGEST_VALUE)]
        if wild_z.size:
            raise ValueError(f"has no usable value at z = {min(wild_z, key=abs):.3g}")
        if not np.isfinite(self.slopes(z, self.truth[None])).all():
            raise ValueError("loses its value when a parameter changes a little")
        if not np.ptp(x) > _LEAST_RANGE * np.abs(x).max():
            raise ValueError("does not depend on z at these values of its parameters")

    def _is_one_to_one(self, z: Array) -> bool:
        """Tell whether T rises all along the rising z, or falls all along it."""
        x = self(z, self.truth[None]).ravel()
        slope = self._jet(z, self.truth[None], by=["z"]).first["z"].ravel()
        direction = np.sign(slope[0])
        rises = direction * np.diff(x)
        never_turns = (direction * slope > 0).all() and (rises >= 0).all()
        return bool(never_turns and (rises > 0).mean() > _STRICTLY_RISING)

    # The model itself.

    def __call__(self, z: Array, theta: Array) -> Array:
        return self._function(self._variables(z, theta))

    def _variables(self, z: Array, theta: Array) -> dict[str, Any]:
        """Give the formula's variables by name. Each parameter is (trials, 1, 1), to go with z."""
        return {"z": z, **dict(zip(self.names, theta.T[..., None, None], strict=True))}

    def _jet(self, z: Array, theta: Array, by: Collection[str]) -> Jet:
        """Give T with its derivatives by those variables. Each derivative has T's own shape."""
        variables = self._variables(z, theta)
        for name in by:
            variables[name] = Jet(variables[name], {name: 1.0})
        jet = as_jet(self._function(variables))

        def filled(terms: dict[str, Any]) -> dict[str, Array]:
            return {name: np.broadcast_to(terms.get(name, 0.0), jet.value.shape) for name in by}

        return Jet(jet.value, filled(jet.first), filled(jet.second))

    def _with_slope(self, z: Array, theta: Array) -> tuple[Array, Array]:
        """Give T and ∂T/∂z."""
        jet = self._jet(z, theta, by=["z"])
        return jet.value, jet.first["z"]

    def slopes(self, z: Array, theta: Array) -> Array:
        jet = self._jet(z, theta, by=self.names)
        return np.stack([jet.first[name] for name in self.names], axis=1)

    def invert(self, x: Array, theta: Array) -> Array:
        return self._inverse(x, theta)

    # The likelihood.

    def log_density_at(self, z: Array, theta: Array) -> Array:
        _, slope = self._with_slope(z, theta)
        return (self.source.log_density(z) - np.log(np.abs(slope)))[:, 0]

    def scores_at(self, z: Array, theta: Array) -> Array:
        return self._scores(z, self._jet(z, theta, by=("z", *self.names)))

    def _scores(self, z: Array, jet: Jet) -> Array:
        """Give the scores from T's derivatives, which are written here as subscripts.

        log f = log g(z) − log|T_z|. While x is held, a change of θ moves z by −T_θ/T_z. So the score is
        −((g′/g − T_zz/T_z)·T_θ + T_zθ)/T_z.
        """
        slope = jet.first["z"]
        along_z = self.source.log_density_slope(z) - jet.second["z"] / slope
        scores = [-(along_z * jet.first[name] + jet.second[name]) / slope for name in self.names]
        return np.concatenate(scores, axis=1)

    def _local_terms(self, z: Array) -> LocalTerms:
        """Give what the information needs at these z, which are (count,)."""
        samples = z[None, None]
        jet = self._jet(samples, self.truth[None], by=("z", *self.names))
        slope = jet.first["z"][0, 0]
        drift = np.array([jet.first[name][0, 0] for name in self.names]) / slope
        return LocalTerms(jet.value[0, 0], slope, drift, self._scores(samples, jet)[0])

    @np.errstate(all="ignore")
    def crlb(self) -> Array:
        """Give the diagonal of the information's pseudo-inverse, for the parameters that are identified."""
        root = information_root(self.source, self._local_terms) if self.has_density else None
        if root is None:
            return np.full(len(self.names), np.nan)
        # The information is root·rootᵀ. Forming it would lose half of the digits.
        directions, singular_values, lengths = symmetries.principal_axes(root)
        rank = len(self.names) - self._idle_directions.shape[1]
        bound = ((directions[:, :rank] / singular_values[:rank]) ** 2).sum(axis=1) / lengths**2
        return np.where(np.isin(self.names, self.unidentified()), np.nan, bound)

    @cached_property
    def tail_index(self) -> float:
        """Give α from the growth of T: if |X| passes r with a chance of about r^(−α), moments stop at α."""
        growth = self._growth(_FAR_CHANCE)
        # Growth that slows down, as a log-normal's does, leaves every moment finite.
        slows = (
            self.source.name == "gaussian" and self._growth(_FARTHER_CHANCE) < _SLOWING * growth < math.inf
        )
        return round(_DECADES / growth, 2) if growth > _LEAST_GROWTH and not slows else math.inf

    @np.errstate(all="ignore")
    def _growth(self, chance: float) -> float:
        """Give the powers of ten by which |T| grows as Z's chance falls from this one, in the faster tail."""
        lower_tail = self.source.quantile(np.array([chance, chance * 10.0**-_DECADES]))
        both_tails = np.array([[lower_tail], [-lower_tail]])
        nearer, farther = np.abs(self(both_tails, self.truth[None]))[:, 0].T
        overflows = np.isinf([nearer, farther]).any()
        return float(np.nan_to_num(np.log10(farther / nearer), nan=math.inf if overflows else 0).max())

    def proportional_parameters(self) -> tuple[str, ...]:
        """In a T that is not linear, an estimate may grow only as a logarithm, or not at all."""
        return self.names if self._search.is_linear else ()

    # First guesses.

    @cached_property
    def _search(self) -> CurveSearch:
        return CurveSearch(self)

    def starts(self, x: Array, z: Array) -> list[Array]:
        return [self._search.matching_quantiles(x, z, shares) for shares in (BULK_SHARES, WHOLE_SHARES)]

    def robust_starts(self, x: Array, z: Array) -> list[Array]:
        return [self._search.matching_quantiles(x, z, BULK_SHARES)]

    def likely_starts(self, x: Array) -> list[Array]:
        return self._search.covering(x)

    def paired_starts(self, x: Array, z: Array) -> list[Array]:
        return self._search.through_pairs(x, z)

    # What the data cannot tell.

    @cached_property
    def _symmetries(self) -> Array:
        return symmetries.sign_and_order_symmetries(self)

    @cached_property
    def _idle_directions(self) -> Array:
        return symmetries.idle_directions(self)

    def twins(self, theta: Array) -> list[Array]:
        return list(theta @ self._symmetries)

    @np.errstate(all="ignore")
    def nearest_twin(self, theta: Array, to: Array | None = None) -> Array:
        """Also search for twins that no sign or order gives, such as a and 1/a in a^z."""
        theta = super().nearest_twin(theta, to)
        goal = np.broadcast_to(self.truth if to is None else to, theta.shape)
        misses = np.abs(theta - goal)
        far = np.flatnonzero((misses > _FAR_OFF * np.abs(goal)).any(axis=1))
        # A formula that is linear in every parameter has no such twins.
        if not far.size or self._search.is_linear or self.unidentified():
            return theta
        twin = self._search.twin_near(goal[far], of=theta[far])
        nearer = np.abs(twin - goal[far]).sum(axis=1) < _NEARER * misses[far].sum(axis=1)
        theta[far[nearer]] = twin[nearer]
        return theta

    def unidentified(self) -> list[str]:
        idle_parts = (self._idle_directions**2).sum(axis=1)
        return [
            name for name, part in zip(self.names, idle_parts, strict=True) if part > _IN_AN_IDLE_DIRECTION
        ]

    def ambiguity(self) -> str:
        return symmetries.symmetry_in_words(self, self._symmetries)
