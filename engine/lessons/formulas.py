"""A lesson's answers and claims, as formulas of a run's settings and results. They are never Python."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

from simpleeval import InvalidExpression, SimpleEval

from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Table
from estlab.engine.core.own_code import OWN
from estlab.engine.core.run import Run
from estlab.engine.core.settings import Settings
from estlab.engine.numerics.formula import COMPARISONS, CONSTANTS, MAX_LENGTH, parse_formula

_MATHS: dict[str, Callable[..., Any]] = {
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "log10": math.log10,
    "abs": abs,
    "min": min,
    "max": max,
}
_FUNCTIONS = (*_MATHS, "value", "table")
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}
_SIGNS = {ast.USub: operator.neg, ast.UAdd: operator.pos}


def check_formula(text: str, model: type[Settings] | None) -> ast.expr:
    """Return the formula's syntax tree, after checking all that can be known without a run."""
    names = list(model.declared()) if model else []
    functions = _FUNCTIONS if model else tuple(_MATHS)
    try:
        return parse_formula(text, names, dict.fromkeys(functions), "2 * sqrt(n_t) > 5", logic=True)
    except ValueError as error:
        raise InputError(f"{text[:MAX_LENGTH]} {error}.") from None


def evaluate(text: str, run: Run | None, own: str = OWN) -> float:
    """Return a formula's value. A comparison that holds is 1. The row 'own' is the estimator named `own`."""

    def look_up(table: Table, *where: Any) -> float:
        return _look_up(table, *(own if key == OWN else key for key in where))

    functions = dict(_MATHS)
    names = {}
    if run is not None:
        tables = cache(partial(run.lab.tables, run.state))
        functions["value"] = lambda *where: look_up(run.lab.summary(run.state), *where)
        functions["table"] = lambda name, *where: look_up(_named(tables(), name), *where)
        names = dict(run.lab.settings.at(run.index))
    arithmetic = {kind: partial(_on_numbers, act) for kind, act in _ARITHMETIC.items()}
    operators = arithmetic | _SIGNS | COMPARISONS
    tree = check_formula(text, type(run.lab.settings) if run else None)
    try:
        return float(SimpleEval(operators, functions, CONSTANTS | names).eval(text, tree))
    except (InvalidExpression, ArithmeticError, TypeError, ValueError) as error:
        raise InputError(f"{text} has no value: {error}.") from None


def _on_numbers(act: Callable[[float, float], float], left: Any, right: Any) -> float:
    """Work on floats alone, so that a formula cannot repeat a text until memory runs out."""
    return act(float(left), float(right))


def _named(tables: Mapping[str, Table], name: str) -> Table:
    if name not in tables:
        raise ValueError(f"the tables are {', '.join(tables)}")
    return tables[name]


def _look_up(table: Table, column: str, *keys: object) -> float:
    """Return the column's number in the row that has every key to its left, or else in the last row."""
    if column not in table.columns:
        raise ValueError(f"the columns are {', '.join(table.columns)}")
    at = list(table.columns).index(column)
    found = [row[at] for row in table.rows if all(key in row[:at] for key in keys)]
    if not found or (keys and len(found) > 1):
        raise ValueError(f"{len(found) or 'no'} rows have {', '.join(map(str, keys))}")
    if not isinstance(found[-1], int | float):
        raise ValueError(f"its {column} is empty")
    return found[-1]
