"""Escapes, measures and wraps the text of a figure. Widths are in inches, and font sizes in points."""

import math
import textwrap
from functools import lru_cache

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from estlab.engine.core.charts import SUBSCRIPTED
from estlab.engine.files.figures.fonts import unusual_letters
from estlab.engine.files.figures.style import POINTS_PER_INCH

_FEWEST_LETTERS = 8  # A line holds at least so many, however little room there is.
_ROOM_FOR_HINTING = 1.04  # In a picture, letters are fitted to whole pixels, which can make a line wider.


def literal(text: str) -> str:
    """Return the text so that matplotlib shows it as typed, but with the subscripts of known symbols."""
    escaped = text.replace("$", r"\$")
    if unusual_letters(text):  # Once a text has a formula, matplotlib draws all of it without other fonts.
        return escaped
    return SUBSCRIPTED.sub(r"\1$_\\mathregular{\2}$", escaped)


def width_of(text: str, size: float, bold: bool = False) -> float:
    """Return the width of the text's longest line, in the figure's font."""
    families = tuple(rcParams["font.family"])
    widths = [sum(_letter_width(letter, families, bold) for letter in line) for line in text.split("\n")]
    return _ROOM_FOR_HINTING * max(widths) * size / POINTS_PER_INCH


@lru_cache(maxsize=4096)
def _letter_width(letter: str, families: tuple[str, ...], bold: bool) -> float:
    """Return how far the letter moves the next one, as a share of the font size."""
    font = FontProperties(family=list(families), weight="bold" if bold else "normal", size=1)
    # Measured alone, a letter would lose the space around it.
    with_letter, _, _ = text_to_path.get_text_width_height_descent(f"|{letter}|", font, ismath=False)
    without, _, _ = text_to_path.get_text_width_height_descent("||", font, ismath=False)
    return float(with_letter - without)


def wrapped(text: str, width: float, size: float, bold: bool = False) -> str:
    """Return the text with line breaks, so that it fits the width."""
    return "\n".join(_wrapped_line(line, width, size, bold) for line in text.split("\n"))


def _wrapped_line(text: str, width: float, size: float, bold: bool) -> str:
    """Return one line of text, broken between words so that it fits the width."""
    whole_width = width_of(text, size, bold)
    if whole_width <= max(width, 0):
        return text
    # `textwrap` counts letters. So start from as many as fit on average, and take fewer until all lines fit.
    letters = max(math.ceil(len(text) * width / whole_width), _FEWEST_LETTERS)
    while letters > _FEWEST_LETTERS and width_of(textwrap.fill(text, letters), size, bold) > width:
        letters -= 1
    return textwrap.fill(text, letters)


def count_lines(text: str) -> int:
    return len(text.splitlines())
