"""Caches of large arrays, which last only while the user stays in one lab."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

Result = TypeVar("Result")

_clears: list[Callable[[], None]] = []


def large_cache(size: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Keep the last `size` results, as `lru_cache` does, until `empty_large_caches` is called."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        cached = lru_cache(size)(function)
        _clears.append(cached.cache_clear)
        return cached

    return decorate


def empty_large_caches() -> None:
    for clear in _clears:
        clear()
