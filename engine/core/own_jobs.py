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
        x, y, told, x_new = deepcopy((self.x, self.y, self.told, self.x_new))  # fit may write into them
        rule = fit(x, y, SimpleNamespace(**told))
        if not callable(rule):
            raise WrongResult(f"fit must return a function of x_new, not {type(rule).__name__}.", fit)
        found = np.asarray(rule(x_new))
        found = found[:, None] if self.shape[1] == 1 and found.ndim == 1 else found
        if found.shape != self.shape or found.dtype.kind not in "fiub":
            wanted = f"real numbers of shape {self.shape}"
            raise WrongResult(f"The rule must return {wanted}, not {_described(found)}.", rule)
        if not (np.abs(found) < _LARGEST).all():
            sizes = f"with {len(x):,} training pairs"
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
        data, told = deepcopy((self.data, self.told))
        found = np.asarray(returned := fit(*data, SimpleNamespace(**told)))
        if found.size != self.size or found.dtype.kind not in "fiub":
            wanted = counted(self.size, "real number")
            given = "a function" if callable(returned) else _described(found)
            raise WrongResult(f"In this lab fit must return the estimate itself: {wanted}, not {given}.", fit)
        return np.where(np.abs(found) < _LARGEST, found, np.nan).reshape(self.shape)


Job = RuleJob | EstimateJob


def _described(found: Array) -> str:
    return f"{found.dtype} of shape {found.shape}" if found.shape else repr(found.item())[:60]
