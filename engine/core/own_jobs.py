"""What a lab asks of a user's `fit` function. A job holds no answers, and can be sent to another process."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from estlab.engine.core import Array
from estlab.engine.core.wording import counted

_LARGEST = 1e60  # The square of an error must still have a variance.
_REAL_KINDS = "fiub"  # These are numpy's floats, integers, unsigned integers and booleans.


class WrongResult(Exception):
    """A user's function returned what the lab cannot use."""

    def __init__(self, message: str, function: object) -> None:
        super().__init__(message)
        self.function = function


@dataclass(frozen=True)
class RuleJob:
    """Fit a rule to the pairs (x, y), and estimate y for each row of `x_new`. Samples are rows."""

    x: Array
    y: Array
    told: Mapping[str, Any]
    x_new: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x_new), self.y.shape[1]

    def __call__(self, fit: Callable[..., Any]) -> Array:
        """Return the estimates, with one row for each row of `x_new`, or raise WrongResult."""
        given = deepcopy(self)  # The user's code may write into the arrays.
        rule = fit(given.x, given.y, SimpleNamespace(**given.told))
        if not callable(rule):
            raise WrongResult(f"fit must return a function of x_new, not {type(rule).__name__}.", fit)
        found = np.asarray(rule(given.x_new))
        if found.ndim == 1 and self.y.shape[1] == 1:
            found = found[:, None]
        if found.shape != self.shape or found.dtype.kind not in _REAL_KINDS:
            wanted = f"real numbers of shape {self.shape}"
            raise WrongResult(f"The rule must return {wanted}, not {_described(found)}.", rule)
        if not (np.abs(found) < _LARGEST).all():
            sizes = f"with {len(self.x):,} training pairs"
            raise WrongResult(f"The rule returned NaN, infinity or a number beyond 1e60, {sizes}.", rule)
        return found.astype(float)


@dataclass(frozen=True)
class EstimateJob:
    """Estimate `size` numbers from one data set. NaN means that there is no estimate."""

    data: tuple[Array | None, ...]
    told: Mapping[str, Any]
    size: int

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    def __call__(self, fit: Callable[..., Any]) -> Array:
        """Return the estimate, or raise WrongResult."""
        given = deepcopy(self)  # The user's code may write into the arrays.
        returned = fit(*given.data, SimpleNamespace(**given.told))
        found = np.asarray(returned)
        if found.size != self.size or found.dtype.kind not in _REAL_KINDS:
            wanted = counted(self.size, "real number")
            got = "a function" if callable(returned) else _described(found)
            raise WrongResult(f"In this lab fit must return the estimate itself: {wanted}, not {got}.", fit)
        return np.where(np.abs(found) < _LARGEST, found, np.nan).reshape(self.shape)


Job = RuleJob | EstimateJob


def _described(found: Array) -> str:
    """Describe what a function returned, for a message."""
    return f"{found.dtype} of shape {found.shape}" if found.shape else repr(found.item())[:60]
