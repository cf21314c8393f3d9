"""A typed formula as a function of an array. Only arithmetic and the listed functions can run."""

import ast
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from engine.core import Array
from engine.numerics.shapes import Shape

MAX_LENGTH = 200
MAX_VALUE = 1e5
DOMAIN = 10.0  # the formula is held constant beyond ±DOMAIN, so that all its moments exist

_UNARY = (
    "abs",
    "sign",
    "sqrt",
    "cbrt",
    "exp",
    "log",
    "sin",
    "cos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "floor",
)
_FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _UNARY},
    "sigmoid": (lambda value: 1 / (1 + np.exp(-value)), 1),
    "round": (np.rint, 1),
    "min": (np.minimum, 2),
    "max": (np.maximum, 2),
    "clip": (lambda value, low, high: np.minimum(np.maximum(value, low), high), 3),
}


def _power(base: Any, exponent: Any) -> Any:
    """numpy's own is twenty times slower for a cube."""
    if isinstance(exponent, float) and exponent in (3, 4, 5):
        return base * np.power(base, 2) if exponent == 3 else base * _power(base, exponent - 1)
    return np.power(base, exponent)


_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: _power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_CONSTANTS = {"pi": np.pi, "e": np.e}
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3", "π": "pi"})


@lru_cache(maxsize=16)
def compile_formula(text: str) -> Shape:
    """The function of v that `text` spells. Raises ValueError, with the cause, if it cannot be used."""
    function = formula_function(text, ("v",), "2*tanh(v) - v^3/3")

    def shape(v: Array) -> Array:
        return function({"v": np.clip(v, -DOMAIN, DOMAIN)}) + np.zeros_like(v)

    _check_values(shape)
    return shape


def formula_function(
    text: str, variables: Sequence[str], example: str
) -> Callable[[Mapping[str, Array]], Array]:
    """Raises ValueError, with the cause, if `text` is no formula in those variables."""
    tree = _parse(text, variables, example)
    functions = {name: function for name, (function, _) in _FUNCTIONS.items()}

    @np.errstate(all="ignore")
    def evaluate(values: Mapping[str, Array]) -> Array:
        return SimpleEval(_OPERATORS, functions, {**values, **_CONSTANTS}).eval(text, tree)

    return evaluate


def names_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![A-Za-z0-9_.])[A-Za-z_][A-Za-z0-9_]*", text))


def _parse(text: str, variables: Sequence[str], example: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.translate(_TYPOGRAPHY).strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise ValueError(f"cannot be read: write it like {example}") from None
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=int() | float() as number):
                node.value = float(number)  # integer powers would grow without bound
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in _FUNCTIONS:
                    raise ValueError(f"uses the unknown function {name}: use {', '.join(_FUNCTIONS)}")
                if len(node.args) != _FUNCTIONS[name][1]:
                    raise ValueError(f"gives {name} {len(node.args)} values, not {_FUNCTIONS[name][1]}")
            case ast.Name(id=name):
                if name not in (*variables, *_CONSTANTS) and not any(call.func is node for call in calls):
                    raise ValueError(f"uses the unknown name {name}: use {', '.join(variables)}")
            case ast.Tuple():
                raise ValueError("has a stray comma: write decimals with a point")
            case _ if not isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Load, *_OPERATORS)):
                raise ValueError(f"may hold only numbers, {', '.join(variables)}, + - * / ^ and functions")
    return tree


def _check_values(shape: Shape) -> None:
    """Two grids that share no point must agree on the power, which they do not around a pole."""
    powers = []
    for points in (2000, 3202, 40_004):
        v = (np.arange(points) + 0.5) * 2 * DOMAIN / points - DOMAIN
        values = shape(v)
        wild = ~(np.abs(values) <= MAX_VALUE)
        if wild.any():
            nearest = np.abs(np.where(wild, v, np.inf)).argmin()
            problem = "has no value" if np.isnan(values[nearest]) else f"passes {MAX_VALUE:g}"
            raise ValueError(f"{problem} near v = {v[nearest]:.2f}; it must work for |v| ≤ {DOMAIN:g}")
        powers.append((np.mean(values**2), np.mean(values**2 * np.exp(-(v**2) / 2))))
    if not np.allclose(powers, powers[-1], rtol=0.03, atol=1e-20):
        raise ValueError("has a pole, or changes too fast to integrate")
