"""Exact derivatives of a typed formula, by forward-mode automatic differentiation.

Differences would need a step, and no step suits every scale.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Terms = dict[str, Any]  # The keys are the variables' names. A missing term is 0.
_TINY = 1e-150  # Added to a base of 0, it makes 0·log 0 equal to 0, which is its limit.


def _atan_rule(u: Any, f: Any) -> tuple[Any, Any]:
    """Give the first and the second derivative of f = atan(u)."""
    slope = 1 / (1 + u * u)
    return slope, -2 * u * slope * slope


def _tanh_rule(u: Any, f: Any) -> tuple[Any, Any]:
    """Give the first and the second derivative of f = tanh(u)."""
    slope = 1 / np.cosh(u) ** 2
    return slope, -2 * f * slope


def _asinh_rule(u: Any, f: Any) -> tuple[Any, Any]:
    """Give the first and the second derivative of f = asinh(u)."""
    slope = 1 / np.hypot(1, u)
    return slope, -u * slope * slope * slope


# Each rule gives a function's first and second derivatives, from its argument u and its value f.
_RULES: dict[np.ufunc, Callable[[Any, Any], tuple[Any, Any]]] = {
    np.positive: lambda u, f: (1.0, 0.0),
    np.negative: lambda u, f: (-1.0, 0.0),
    np.reciprocal: lambda u, f: (-f * f, 2 * f * f * f),
    np.absolute: lambda u, f: (np.sign(u), 0.0),
    np.sqrt: lambda u, f: (0.5 / f, -0.25 / (f * u)),
    np.cbrt: lambda u, f: (1 / (3 * f * f), -2 / (9 * f * f * u)),
    np.exp: lambda u, f: (f, f),
    np.log: lambda u, f: (1 / u, -1 / (u * u)),
    np.sin: lambda u, f: (np.cos(u), -f),
    np.cos: lambda u, f: (-np.sin(u), -f),
    np.atan: _atan_rule,
    np.sinh: lambda u, f: (np.cosh(u), f),
    np.cosh: lambda u, f: (np.sinh(u), f),
    np.tanh: _tanh_rule,
    np.asinh: _asinh_rule,
}
_STAIRCASES = np.sign, np.floor, np.rint  # They are flat between their jumps.
_SIGN_OF_SECOND_TERM: dict[np.ufunc, int] = {np.add: 1, np.subtract: -1}


@dataclass(eq=False)
class Jet(NDArrayOperatorsMixin):
    """A value that carries its derivatives through numpy's functions.

    Of the second derivatives it keeps only those that involve z, since a score needs no others.
    """

    value: Any
    first: Terms = field(default_factory=dict)  # ∂/∂name
    second: Terms = field(default_factory=dict)  # ∂²/∂z∂name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Jet":
        """Give the jet of a function's result. numpy calls this whenever an argument is a jet."""
        arguments = [as_jet(each) for each in inputs]
        value = ufunc(*(argument.value for argument in arguments))
        if ufunc in _STAIRCASES:
            return Jet(value)
        if ufunc in _RULES:
            (u,) = arguments
            return _chain(value, u, *_RULES[ufunc](u.value, value))
        u, v = arguments
        if ufunc is np.power:
            return _power(value, u, v)
        if ufunc is np.multiply:
            return _product(value, u, v)
        if ufunc is np.divide:
            return _product(value, u, v.__array_ufunc__(np.reciprocal, method, v))
        if ufunc in (np.minimum, np.maximum):
            return _weighted(value, value == u.value, u, value != u.value, v)
        return _weighted(value, 1, u, _SIGN_OF_SECOND_TERM[ufunc], v)


def as_jet(value: Any) -> Jet:
    """Give a jet as it is, and anything else as a constant."""
    return value if isinstance(value, Jet) else Jet(value)


def _weighted_sum(*parts: tuple[Any, Terms]) -> Terms:
    """Give Σ factor·terms, name by name."""
    total: Terms = {}
    for factor, terms in parts:
        is_one = isinstance(factor, int) and factor == 1  # Skipping the product saves a pass over an array.
        for name, term in terms.items():
            scaled = term if is_one else factor * term
            total[name] = total[name] + scaled if name in total else scaled
    return total


def _weighted(value: Any, a: Any, u: Jet, b: Any, v: Jet) -> Jet:
    """Give the value with the derivatives of a·u + b·v, where a and b count as constants."""
    return Jet(value, _weighted_sum((a, u.first), (b, v.first)), _weighted_sum((a, u.second), (b, v.second)))


def _chain(value: Any, u: Jet, slope: Any, bend: Any) -> Jet:
    """Give f(u) by the chain rule, from the slope f′ and the bend f″.

    ∂f = f′·∂u, and ∂_z∂f = f′·∂_z∂u + f″·∂_z u·∂u.
    """
    second = [(slope, u.second)]
    if "z" in u.first:
        second.append((bend * u.first["z"], u.first))
    return Jet(value, _weighted_sum((slope, u.first)), _weighted_sum(*second))


def _product(value: Any, u: Jet, v: Jet) -> Jet:
    """Give u·v by the product rule.

    ∂(uv) = v·∂u + u·∂v, and ∂_z∂(uv) = v·∂_z∂u + u·∂_z∂v + ∂_z u·∂v + ∂_z v·∂u.
    """
    second = [(v.value, u.second), (u.value, v.second)]
    if "z" in u.first:
        second.append((u.first["z"], v.first))
    if "z" in v.first:
        second.append((v.first["z"], u.first))
    return Jet(value, _weighted_sum((v.value, u.first), (u.value, v.first)), _weighted_sum(*second))


def _power(value: Any, base: Jet, exponent: Jet) -> Jet:
    """Give u^p. If p varies, that is exp(p·log u), and exp is its own slope and bend."""
    if exponent.first:
        return _chain(value, exponent * np.log(base + _TINY), value, value)
    u = base.value
    p = exponent.value
    if np.all(p == 2):
        return _chain(value, base, 2 * u, 2.0)  # This common case needs no slow powers.
    return _chain(value, base, p * np.power(u, p - 1), p * (p - 1) * np.power(u, p - 2))
