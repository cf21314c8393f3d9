"""Numbers and lists as a sentence shows them."""

from collections.abc import Iterable


def fixed(value: float, decimals: int) -> str:
    """Write this many decimals, with a true minus sign. A number that rounds to 0 has no sign."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def counted(count: float, noun: str) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def in_words(items: Iterable[str]) -> str:
    """Join them as in "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
