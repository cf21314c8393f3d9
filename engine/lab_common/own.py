"""A user's own estimators: Python text from the editor, or functions from a script.

The text names its estimators in a way that can be read without running it. The function `fit` is called
"own", and `own = {"name": function, ...}` adds others.
"""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import InstanceOf

from estlab.engine.core import Array
from estlab.engine.core.charts import DASHED, DOTTED, LegendEntry, Style
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import OWN, RUNNER, CodeError
from estlab.engine.core.own_jobs import Job, WrongResult
from estlab.engine.core.settings import Control

MAX_CHARACTERS = 20_000
_LONGEST_NAME = 30  # A longer one would not fit the legend.
# There can be as many estimators as there are styles that no built-in one has.
_STYLES = (
    Style("amber", marker="star", weight=1.3),
    Style("wine", marker="cross", weight=1.3),
    Style("sky", marker="plus", weight=1.3),
    Style("grey", marker="star", weight=1.3),
    Style("amber", DASHED, "diamond", weight=1.3),
    Style("wine", DOTTED, "wedge", weight=1.3),
)


@dataclass(frozen=True, eq=False)
class Functions:
    """Estimators that run in this process, by name. None stands for one that always estimates 0."""

    by_name: Mapping[str, Callable[..., Any] | None]
    fewest_rows: int = 0  # A lab that chooses its own training sizes starts with at least this many.


Code = str | InstanceOf[Functions]
CODE = Control(
    "Estimators",
    "Your own estimator",
    "Python that defines fit. It runs only after you press Run, or give --run-code.",
    widget="code",
)


@lru_cache(maxsize=64)
def stand_in(names: tuple[str, ...]) -> Functions:
    """Return estimators that always estimate 0. With them, a run can be checked without its code."""
    return Functions(dict.fromkeys(names))


@lru_cache(maxsize=16)
def own_names(code: Code) -> tuple[str, ...]:
    """List the estimators as the tables call them. The code is not run."""
    if isinstance(code, Functions):
        return tuple(code.by_name)
    if not code:
        return ()
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return (OWN,)  # Running the code tells the user what is wrong with it.
    defined = _definitions(statements)
    listed = defined.get(OWN)
    if not (isinstance(listed, ast.Dict) and listed.keys):
        return (OWN,)
    names = []
    for key in listed.keys:
        if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
            raise CodeError('Write each name in quotes, as in own = {"mine": fit}.', listed.lineno)
        names.append(key.value)
    lists_fit = any(isinstance(value, ast.Name) and value.id == "fit" for value in listed.values)
    if "fit" in defined and not lists_fit and OWN not in names:  # It then races beside the listed ones.
        return (OWN, *names)
    return tuple(names)


def _definitions(statements: list[ast.stmt]) -> dict[str, ast.AST]:
    """Return what each name is last bound to, by a `def` or an assignment at the top level."""
    defined: dict[str, ast.AST] = {}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef):
            defined[statement.name] = statement
        elif isinstance(statement, ast.Assign):
            for target in statement.targets:
                if isinstance(target, ast.Name):
                    defined[target.id] = statement.value
        elif (
            isinstance(statement, ast.AnnAssign)
            and isinstance(statement.target, ast.Name)
            and statement.value
        ):
            defined[statement.target.id] = statement.value
    return defined


def check_own(code: Code, taken: Collection[str]) -> None:
    """Refuse code that is too long, and names that the tables and the legend could not tell apart."""
    if isinstance(code, str) and len(code) > MAX_CHARACTERS:
        raise InputError(f"code may have {MAX_CHARACTERS:,} characters, and has {len(code):,}.", "code")
    names = own_names(code)
    if len(names) > len(_STYLES):
        raise InputError(f"own may have {len(_STYLES)} estimators, and has {len(names)}.", "code")
    for name in names:
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME):
            rule = f"must be a text of 1 to {_LONGEST_NAME} characters"
            raise InputError(f"own: a name {rule}, not {repr(name)[:40]}.", "code")
        if name in taken or names.count(name) > 1:
            raise InputError(
                f'own: the name "{name}" is in use. Choose another, such as "my {name}".', "code"
            )


def own_entries(code: Code, about: str) -> list[LegendEntry]:
    """Return a legend entry for each estimator, with `about` as its help."""
    return [
        LegendEntry(name, "Your estimator" if name == OWN else name, style, about)
        for name, style in zip(own_names(code), _STYLES, strict=False)
    ]


def own_result(code: Code, name: str, job: Job, seed: int) -> Array:
    """Return what an estimator makes of a job. Text runs in a process of its own, and a function here."""
    if isinstance(code, str):
        return RUNNER.call(code, name, job, seed)
    if (fit := code.by_name[name]) is None:
        return np.zeros(job.shape)
    try:
        return job(fit)
    except WrongResult as error:
        raise CodeError(str(error), name=name) from None
