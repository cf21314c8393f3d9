"""A typed formula as a function of an array. Only arithmetic and the listed functions can run."""

import ast
import difflib
import operator
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from simpleeval import SimpleEval

from estlab.engine.core import Array
from estlab.engine.numerics.shapes import Shape

MAX_LENGTH = 400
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
COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
CONSTANTS = {"pi": np.pi, "e": np.e}
_OUTSIDE_QUOTES = re.compile(r"""('[^']*'|"[^"]*")|[^'"]+""")
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3", "π": "pi"})


@lru_cache(maxsize=16)
def compile_formula(text: str) -> Shape:
    """Give the function of v that `text` spells. Raises ValueError, with the cause, if it cannot be used."""
    function = formula_function(text, ("v",), "2*tanh(v) - v^3/3")

    def shape(v: Array) -> Array:
        return function({"v": np.clip(v, -DOMAIN, DOMAIN)}) + np.zeros_like(v)

    _check_values(shape)
    return shape


def formula_function(
    text: str, variables: Sequence[str], example: str
) -> Callable[[Mapping[str, Array]], Array]:
    """Raises ValueError, with the cause, if `text` is no formula in those variables."""
    tree = parse_formula(text, variables, {name: count for name, (_, count) in _FUNCTIONS.items()}, example)
    functions = {name: function for name, (function, _) in _FUNCTIONS.items()}

    @np.errstate(all="ignore")
    def evaluate(values: Mapping[str, Array]) -> Array:
        return SimpleEval(_OPERATORS, functions, {**values, **CONSTANTS}).eval(text, tree)

    return evaluate


def names_in(text: str) -> set[str]:
    return set(re.findall(r"(?<![A-Za-z0-9_.])[A-Za-z_][A-Za-z0-9_]*", text))


def parse_formula(
    text: str, names: Sequence[str], functions: Mapping[str, int | None], example: str, logic: bool = False
) -> ast.expr:
    """Check all that can be known before a formula is used, and raise ValueError with the cause.

    `functions` gives how many values each takes, if that is fixed. `logic` allows comparisons and texts.
    """
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    typed = _OUTSIDE_QUOTES.sub(lambda part: part[1] or part[0].translate(_TYPOGRAPHY), text)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(typed.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"cannot be read: write it like {example}") from None
    calls = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    syntax = (ast.BinOp, ast.UnaryOp, ast.Load, *_OPERATORS, *((ast.Compare, *COMPARISONS) if logic else ()))
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=int() | float() as number):
                node.value = float(str(+number))  # An integer's powers, unlike a float's, grow without bound.
            case ast.Constant(value=str()) if logic:
                pass
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                if name not in functions:
                    raise ValueError(f"uses the unknown function {name}: use {', '.join(functions)}")
                if functions[name] not in (None, len(node.args)):
                    raise ValueError(f"gives {name} {len(node.args)} values, not {functions[name]}")
            case ast.Name(id=name):
                if name not in (*names, *CONSTANTS) and node not in calls:
                    likely = difflib.get_close_matches(name, names, 3) if len(names) > 12 else names
                    raise ValueError(
                        f"uses the unknown name {name}" + f": use {', '.join(likely)}" * bool(likely)
                    )
            case ast.Tuple():
                raise ValueError("has a stray comma: write decimals with a point")
            case _ if not isinstance(node, syntax):
                allowed = "settings, comparisons" if logic else ", ".join(names)
                raise ValueError(f"may hold only numbers, {allowed}, + - * / ^ and functions")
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
