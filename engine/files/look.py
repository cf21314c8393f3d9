"""The user's choices of how an exported figure looks. This file does not import matplotlib, which is slow."""

import math
import re
from dataclasses import dataclass, replace

from estlab.engine.core.errors import InputError

Size = tuple[float, float]  # The width and the height, in inches.

USUAL_WIDTH = 7.4
USUAL_FONT = 11.0  # In points. It suits the usual width.
SCREEN_DPI = 96
SLIDE: Size = (10, 5.625)  # It has 960 x 540 pixels at SCREEN_DPI.
SIZES: dict[str, Size] = {"Journal column": (3.5, 2.6), "Two columns": (7.2, 3.4), "Slide": SLIDE}
SMALLEST_FONT = 5
LARGEST_FONT = 40

_SHORTEST_SIDE = 1.5
_LONGEST_SIDE = 30
# The font grows with this power of the width, which gives a journal column 8 points and a slide 13.
_FONT_GROWTH = 0.45
_SMALLEST_SUITED_FONT = 6  # Smaller print is hard to read, so only the user may choose it.
_MOST_PIXELS = 400_000_000  # All the frames of an animation are in the memory at once.

_PER_INCH = {"in": 1, '"': 1, "cm": 2.54, "mm": 25.4}
_SIDE = r'(\d+(?:[.,]\d*)?)\s*(in|cm|mm|")?'  # A number, and perhaps its unit.
_SIZE = re.compile(rf"{_SIDE}\s*[x×*]\s*{_SIDE}")
_QUOTED_CHARACTERS = 40


@dataclass(frozen=True)
class Look:
    size: Size | None = None  # With none, the figure has the usual width, and is as high as suits its panels.
    font_size: float | None = None  # In points. With none, it suits the width.
    serif: bool = False
    titles: bool = True  # Subtitles and notes come and go with the titles.
    legend: bool = True
    marker: bool = True  # It shows where the current setting is.
    dpi: int = 200

    @property
    def width(self) -> float:
        """The figure's width, in inches."""
        return self.size[0] if self.size else USUAL_WIDTH

    @property
    def points(self) -> float:
        """The font size that is used."""
        return self.font_size or _font_for(self.width)

    def for_panels(self, count: int) -> "Look":
        """Return the look of a figure with this many panels. Unless a font is chosen, it suits their size."""
        if self.font_size or count < 2:
            return self
        suited = _font_for(self.width / math.sqrt(count))
        return replace(self, font_size=max(suited, _SMALLEST_SUITED_FONT))

    def for_animation(self, frames: int) -> "Look":
        """Return the look of each frame, or refuse so many that they would fill the memory."""
        width, height = self.size or SLIDE
        most = int(_MOST_PIXELS / (width * height * SCREEN_DPI**2))
        if frames > most:
            raise InputError(f"An animation of this size may have {most} frames. Shorten it, or shrink it.")
        # It is seen from afar, so its font is that of one panel, however many it has.
        return replace(
            self, size=(width, height), font_size=self.font_size or _font_for(width), dpi=SCREEN_DPI
        )


def _font_for(width: float) -> int:
    """Return the font size that suits one panel of this width."""
    return round(USUAL_FONT * math.pow(width / USUAL_WIDTH, _FONT_GROWTH))


def parse_size(text: str) -> Size:
    """Return the size that is written as 3.5x2.5, in inches, or as 8.9 x 6 cm."""
    found = _SIZE.fullmatch(text.strip().lower())
    if found is None:
        quoted = text[:_QUOTED_CHARACTERS]
        raise InputError(f'A size is written like 3.5x2.5, in inches, or 9x6 cm, and not "{quoted}".')
    width, width_unit, height, height_unit = found.groups()
    shared_unit = width_unit or height_unit or "in"
    width_inches = _side_in_inches(width, width_unit or shared_unit)
    height_inches = _side_in_inches(height, height_unit or shared_unit)
    return width_inches, height_inches


def _side_in_inches(number: str, unit: str) -> float:
    """Return the length of one side, or refuse one that is too short or too long."""
    inches = float(number.replace(",", ".")) / _PER_INCH[unit]
    if not _SHORTEST_SIDE <= inches <= _LONGEST_SIDE:
        raise InputError(f"Each side of a figure must be from {_SHORTEST_SIDE} to {_LONGEST_SIDE} inches.")
    return inches
