"""A typed formula as a function of an array. Only arithmetic and the listed functions can run."""

import ast
import difflib
import operator
import re
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from simpleeval import SimpleEval

from estlab.engine.core import Array
from estlab.engine.numerics.shapes import Shape

MAX_LENGTH = 400
MAX_VALUE = 1e5  # A sensor's shape must stay below this.
DOMAIN = 10.0  # A shape is held constant beyond ±DOMAIN, so that all its moments exist.
_GRID_SIZES = (2000, 3202, 40_004)  # A shape is checked on each of these grids. The finest comes last.
_GRIDS_AGREE = 0.03  # The grids' mean squares may differ by this share.
_MOST_NAMES_LISTED = 12  # With more names than this, a message suggests only the closest.


class _Function(NamedTuple):
    call: Callable[..., Any]
    arguments: int


_NUMPY_FUNCTIONS = (
    *("abs", "sign", "sqrt", "cbrt", "exp", "log"),
    *("sin", "cos", "atan", "sinh", "cosh", "tanh", "asinh", "floor"),
)
_FUNCTIONS = {
    **{name: _Function(getattr(np, name), 1) for name in _NUMPY_FUNCTIONS},
    "sigmoid": _Function(lambda value: 1 / (1 + np.exp(-value)), 1),
    "round": _Function(np.rint, 1),
    "min": _Function(np.minimum, 2),
    "max": _Function(np.maximum, 2),
    "clip": _Function(lambda value, low, high: np.minimum(np.maximum(value, low), high), 3),
}


def _power(base: Any, exponent: Any) -> Any:
    """Give base^exponent. Small whole powers are multiplied out: numpy takes 20 times as long for a cube."""
    if isinstance(exponent, float) and exponent in (3, 4, 5):
        return base * _power(base, exponent - 1)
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
_ARITHMETIC_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.Load, *_OPERATORS)
_LOGIC_SYNTAX = (ast.Compare, *COMPARISONS)
# A piece is a text in quotes, or a run with no quotes.
_PIECES = re.compile(r"""(?P<quoted>'[^']*'|"[^"]*")|[^'"]+""")
_TYPOGRAPHY = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3", "π": "pi"})


@lru_cache(maxsize=16)
def compile_formula(text: str) -> Shape:
    """Give the function of v that `text` spells. Raise ValueError, with the cause, if it cannot be used."""
    function = formula_function(text, ("v",), "2*tanh(v) - v^3/3")

    def shape(v: Array) -> Array:
        # The zeros give a formula with no v in it the shape of v.
        return function({"v": np.clip(v, -DOMAIN, DOMAIN)}) + np.zeros_like(v)

    _check_values(shape)
    return shape


def formula_function(
    text: str, variables: Sequence[str], example: str
) -> Callable[[Mapping[str, Array]], Array]:
    """Give the function that `text` spells, which takes the variables' values by name.

    Raise ValueError, with the cause, if it is no formula in them. The message may show `example`.
    """
    argument_counts = {name: function.arguments for name, function in _FUNCTIONS.items()}
    tree = parse_formula(text, variables, argument_counts, example)
    functions = {name: function.call for name, function in _FUNCTIONS.items()}

    # Making an evaluator takes longer than a short formula does. It holds the values, so threads share none.
    this_thread = threading.local()

    @np.errstate(all="ignore")
    def evaluate(values: Mapping[str, Array]) -> Array:
        if not hasattr(this_thread, "evaluator"):
            this_thread.evaluator = SimpleEval(_OPERATORS, functions)
        evaluator = this_thread.evaluator
        evaluator.names = {**values, **CONSTANTS}
        try:
            return evaluator.eval(text, tree)
        finally:
            evaluator.names = {}  # It must not keep large arrays alive.

    return evaluate


def names_in(text: str) -> set[str]:
    """Give the names of variables and functions in a formula. The e in 1e5 is not one."""
    return set(re.findall(r"(?<![A-Za-z0-9_.])[A-Za-z_][A-Za-z0-9_]*", text))


def parse_formula(
    text: str, names: Sequence[str], functions: Mapping[str, int | None], example: str, logic: bool = False
) -> ast.expr:
    """Give the formula's syntax tree. Raise ValueError for any fault that shows before it is evaluated.

    `functions` gives how many values each takes, if that is fixed. `logic` allows comparisons and texts.
    A message has no subject, so that the caller can put the formula's name before it.
    """
    tree = _syntax_tree(text, example)
    called_names = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    allowed_syntax = _ARITHMETIC_SYNTAX + _LOGIC_SYNTAX if logic else _ARITHMETIC_SYNTAX
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=int() | float() as number):
                node.value = _as_float(number)
            case ast.Constant(value=str()) if logic:
                pass
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                _check_call(name, len(node.args), functions)
            case ast.Name(id=name):
                if node not in called_names:
                    _check_name(name, names)
            case ast.Tuple():
                raise ValueError("has a stray comma: write decimals with a point")
            case _ if not isinstance(node, allowed_syntax):
                allowed = "settings, comparisons" if logic else ", ".join(names)
                raise ValueError(f"may hold only numbers, {allowed}, + - * / ^ and functions")
    return tree


def _syntax_tree(text: str, example: str) -> ast.expr:
    """Read the text as a Python expression, after turning signs such as ^ and × into Python's."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"is longer than {MAX_LENGTH} characters")
    python = _PIECES.sub(lambda piece: piece["quoted"] or piece.group().translate(_TYPOGRAPHY), text)
    one_line = " ".join(python.split())
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(one_line, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(f"cannot be read: write it like {example}") from None


def _as_float(number: float) -> float:
    """Give a typed number as a float, because an integer's powers can grow without bound.

    By way of text, a huge integer becomes infinity and raises no error. The plus sign turns True into 1.
    """
    return float(str(+number))


def _check_call(name: str, arguments: int, functions: Mapping[str, int | None]) -> None:
    """Refuse an unknown function, or a wrong number of values for it."""
    if name not in functions:
        raise ValueError(f"uses the unknown function {name}: use {', '.join(functions)}")
    if functions[name] not in (None, arguments):
        raise ValueError(f"gives {name} {arguments} values, not {functions[name]}")


def _check_name(name: str, names: Sequence[str]) -> None:
    """Refuse an unknown name, and suggest the known ones. Of many, only the nearest few are suggested."""
    if name in names or name in CONSTANTS:
        return
    suggested = difflib.get_close_matches(name, names) if len(names) > _MOST_NAMES_LISTED else names
    advice = f": use {', '.join(suggested)}" if suggested else ""
    raise ValueError(f"uses the unknown name {name}{advice}")


def _check_values(shape: Shape) -> None:
    """Refuse a shape with no value, a huge value or a pole within ±DOMAIN.

    A grid can step over a pole. But grids with different points then disagree on the mean square.
    """
    mean_squares = []
    for points in _GRID_SIZES:
        v = (np.arange(points) + 0.5) * 2 * DOMAIN / points - DOMAIN
        values = shape(v)
        wild = ~(np.abs(values) <= MAX_VALUE)
        if wild.any():
            nearest = np.abs(np.where(wild, v, np.inf)).argmin()
            problem = "has no value" if np.isnan(values[nearest]) else f"passes {MAX_VALUE:g}"
            raise ValueError(f"{problem} near v = {v[nearest]:.2f}; it must work for |v| ≤ {DOMAIN:g}")
        everywhere = np.mean(values**2)
        for_a_gaussian_input = np.mean(values**2 * np.exp(-(v**2) / 2))
        mean_squares.append((everywhere, for_a_gaussian_input))
    if not np.allclose(mean_squares, mean_squares[-1], rtol=_GRIDS_AGREE, atol=1e-20):
        raise ValueError("has a pole, or changes too fast to integrate")
