"""Numbers and lists as a sentence or a plot shows them."""

from collections.abc import Iterable

_LONGEST_IN_FULL = 1e7  # From here on, an exponent is easier to read than a row of digits.


def fixed(value: float, decimals: int) -> str:
    """Write this many decimals, with a true minus sign. A number that rounds to 0 has no sign."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def short(value: float, digits: int = 3) -> str:
    """Write this many significant digits, as in 0.0123. A whole part is never rounded off, as in 12,345."""
    rounded = float(f"{value:.{digits}g}")
    has_no_decimals = 10 ** (digits - 1) <= abs(rounded) < _LONGEST_IN_FULL
    text = f"{value:,.0f}" if has_no_decimals else f"{rounded:z.{digits}g}"
    return text.replace("-", "−").replace("inf", "∞")


def counted(count: float, noun: str) -> str:
    """Write "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(sentences: Iterable[str]) -> str:
    """Write the sentences that are not empty as one text."""
    return " ".join(sentence for sentence in sentences if sentence)


def in_words(items: Iterable[str]) -> str:
    """Join them as in "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def paragraphs(*texts: str) -> str:
    """Join the texts as paragraphs of Markdown, and leave out the empty ones."""
    return "\n\n".join(text for text in texts if text)
