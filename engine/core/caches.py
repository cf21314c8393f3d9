"""Caches: of large arrays, which last only while the user stays in one lab, and of properties."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

Result = TypeVar("Result")

_clears: list[Callable[[], None]] = []


if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property(functools.cached_property):
        """It takes no lock, as from Python 3.12 on. Two threads may then each compute the same value.

        Python 3.11 has one lock for all objects of a class, and waiting for it cannot be cancelled. So a slow
        recovery copy would hold up Save, its Cancel button, and the run on screen.
        """

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))


def large_cache(size: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Keep the last `size` results, as `lru_cache` does, until `empty_large_caches` is called."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        cached = functools.lru_cache(size)(function)
        _clears.append(cached.cache_clear)
        return cached

    return decorate


def empty_large_caches() -> None:
    for clear in _clears:
        clear()
