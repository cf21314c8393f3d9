"""Exact derivatives of a typed formula. Differences would need a step, and no step suits every scale."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

Terms = dict[str, Any]  # by the name of a variable; a missing term is 0

# From the argument u and the value f: the first and second derivatives.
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
    np.atan: lambda u, f: (slope := 1 / (1 + u * u), -2 * u * slope * slope),
    np.sinh: lambda u, f: (np.cosh(u), f),
    np.cosh: lambda u, f: (np.sinh(u), f),
    np.tanh: lambda u, f: (slope := 1 / np.cosh(u) ** 2, -2 * f * slope),
    np.asinh: lambda u, f: (slope := 1 / np.hypot(1, u), -u * slope * slope * slope),
}
_SIGNS: dict[np.ufunc, int] = {np.add: 1, np.subtract: -1}
_STEPS = np.sign, np.floor, np.rint


@dataclass(eq=False)
class Jet(NDArrayOperatorsMixin):
    """A value that carries its derivatives through numpy's functions, by the chain rule."""

    value: Any
    first: Terms = field(default_factory=dict)  # ∂/∂name
    second: Terms = field(default_factory=dict)  # ∂²/∂z∂name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Jet":
        u, v = as_jet(inputs[0]), as_jet(inputs[-1])
        value = ufunc(*(as_jet(each).value for each in inputs))
        if ufunc in _STEPS:
            return Jet(value)
        if ufunc in _RULES:
            return _chain(value, u, *_RULES[ufunc](u.value, value))
        if ufunc is np.power:
            return _power(value, u, v)
        if ufunc is np.multiply:
            return _product(value, u, v)
        if ufunc is np.divide:
            return _product(value, u, v.__array_ufunc__(np.reciprocal, method, v))
        if ufunc in (np.minimum, np.maximum):
            return _blend(value, u, value == u.value, v, value != u.value)
        return _blend(value, u, 1, v, _SIGNS[ufunc])


def as_jet(value: Any) -> Jet:
    return value if isinstance(value, Jet) else Jet(value)


def _sum(*parts: tuple[Any, Terms]) -> Terms:
    total: Terms = {}
    for factor, terms in parts:
        for name, term in terms.items():
            scaled = term if isinstance(factor, int) and factor == 1 else factor * term
            total[name] = total[name] + scaled if name in total else scaled
    return total


def _blend(value: Any, u: Jet, by_u: Any, v: Jet, by_v: Any) -> Jet:
    return Jet(value, _sum((by_u, u.first), (by_v, v.first)), _sum((by_u, u.second), (by_v, v.second)))


def _chain(value: Any, u: Jet, slope: Any, bend: Any) -> Jet:
    cross = [(bend * u.first["z"], u.first)] if "z" in u.first else []
    return Jet(value, _sum((slope, u.first)), _sum((slope, u.second), *cross))


def _product(value: Any, u: Jet, v: Jet) -> Jet:
    plain = _blend(value, u, v.value, v, u.value)
    cross = [(one.first["z"], other.first) for one, other in ((u, v), (v, u)) if "z" in one.first]
    return Jet(value, plain.first, _sum((1, plain.second), *cross))


def _power(value: Any, base: Jet, exponent: Jet) -> Jet:
    u, p = base.value, exponent.value
    if exponent.first:
        # The tiny term makes 0 · log 0 equal to 0, which is its limit.
        return _chain(value, exponent * np.log(base + 1e-150), value, value)
    if np.all(p == 2):
        return _chain(value, base, 2 * u, 2.0)
    return _chain(value, base, p * np.power(u, p - 1), p * (p - 1) * np.power(u, p - 2))
