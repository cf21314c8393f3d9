"""How an exported figure looks. This file does not import matplotlib, which is slow to load."""

import re
from dataclasses import dataclass, replace

from estlab.engine.core.errors import InputError

Size = tuple[float, float]  # in inches

USUAL_WIDTH, USUAL_FONT = 7.4, 11.0
SLIDE: Size = (10, 5.625)  # It has 960 x 540 pixels at SCREEN_DPI.
SIZES: dict[str, Size] = {"Journal column": (3.5, 2.6), "Two columns": (7.2, 3.4), "Slide": SLIDE}
SCREEN_DPI = 96
SIDES, FONT_SIZES = (1.5, 30), (5, 40)

_MAX_PIXELS = 400_000_000  # of all the frames of an animation
_PER_INCH = {"": 1, "in": 1, '"': 1, "cm": 2.54, "mm": 25.4}
_NUMBER, _UNIT = r"(\d+(?:[.,]\d*)?)", r'\s*(in|cm|mm|")?'
_SIZE = re.compile(rf"{_NUMBER}{_UNIT}\s*[x×*]\s*{_NUMBER}{_UNIT}")


@dataclass(frozen=True)
class Look:
    size: Size | None = None  # With none, the figure is 7.4 inches wide and as high as suits its panels.
    font_size: float | None = None  # in points; with none, it suits the width
    serif: bool = False
    titles: bool = True  # and notes
    legend: bool = True
    marker: bool = True  # of the current setting
    dpi: int = 200

    @property
    def width(self) -> float:
        return self.size[0] if self.size else USUAL_WIDTH

    @property
    def points(self) -> float:
        return self.font_size or round(USUAL_FONT * (self.width / USUAL_WIDTH) ** 0.45)

    def for_animation(self, frames: int) -> "Look":
        """Give the look of each frame, or refuse so many that they would fill the memory."""
        width, height = size = self.size or SLIDE
        if frames > (most := int(_MAX_PIXELS / (width * height * SCREEN_DPI**2))):
            raise InputError(f"An animation of this size may have {most} frames. Shorten it, or shrink it.")
        return replace(self, size=size, dpi=SCREEN_DPI)


def parse_size(text: str) -> Size:
    """Read a size such as 3.5x2.5, in inches, or 8.9 x 6 cm."""
    if not (found := _SIZE.fullmatch(text.strip().lower())):
        raise InputError(f'A size is written like 3.5x2.5, in inches, or 9x6 cm, and not "{text[:40]}".')
    width, first_unit, height, unit = found.groups("")
    sides = [float(side.replace(",", ".")) for side in (width, height)]
    size = sides[0] / _PER_INCH[first_unit or unit], sides[1] / _PER_INCH[unit or first_unit]
    if not all(SIDES[0] <= side <= SIDES[1] for side in size):
        raise InputError(f"Each side of a figure must be from {SIDES[0]} to {SIDES[1]} inches.")
    return size
