"""Draws an equation in LaTeX as SVG. The text's baseline lies at y = 0, and y points down."""

import re
import threading
from functools import lru_cache
from typing import NamedTuple

from estlab.engine.lessons.markdown import respelled

EQUATION_SIZE = 100  # It is the size of the type. The lengths below are in the same units.
EQUATION_INK = "currentColor"

_ASCENT = 83  # A line of text reaches so far above its baseline.
_DESCENT = 21  # It reaches so far below it.
_MIDDLE = 12  # Qt puts the middle of a centred picture so far above the baseline.
_NO_DEPTH = 6  # An equation that hangs less far below the baseline can rest on it.
_CENTRING_ROUNDS = 5  # The centre has settled by then.

_BOX = re.compile(r'width="[^>]*viewBox="([^"]*)"')
_X_OF_A_STROKE = re.compile(r"[MLQC] (-?[\d.]+)")
_ONE_AT_A_TIME = threading.Lock()  # ziamath reads its font through one file position.


class _Box(NamedTuple):
    """The part of the plane that an SVG shows."""

    left: float
    top: float
    width: float
    height: float


@lru_cache(maxsize=128)
def equation_svg(latex: str) -> str:
    """Return the equation as SVG."""
    import ziamath  # Importing it takes longer than the first curves do.

    with _ONE_AT_A_TIME:
        ziamath.config.svg2 = False  # QtSvg has no <symbol>.
        svg = ziamath.Latex(respelled(latex), size=EQUATION_SIZE, color=EQUATION_INK).svg()
    # ziamath misjudges where an accent starts, and would cut off half of the letter under it.
    box = _box_of(svg)
    left = min([0.0, *map(float, _X_OF_A_STROKE.findall(svg))]) - 1
    return _with_box(svg, box._replace(left=left, width=box.left + box.width - left))


def in_line(svg: str) -> tuple[str, str]:
    """Return the equation with padding, and the CSS alignment that then puts it on the text's baseline.

    Qt rests a picture on the baseline, or centres it in its line. So one that reaches below is padded until
    that point is its middle, and one that floats, such as a lone exponent, is padded down to the baseline.
    """
    box = _box_of(svg)
    above = -box.top
    below = box.top + box.height
    if below < _NO_DEPTH:
        return _with_box(svg, box._replace(height=max(box.height, above))), "baseline"

    def half_height(centre: float) -> float:
        return max(above - centre, below + centre)

    centre = float(_MIDDLE)  # It is the height of the line's centre above the baseline.
    for _ in range(_CENTRING_ROUNDS):  # The picture makes its line taller, which moves the line's centre.
        half = half_height(centre)
        centre = (max(_ASCENT, half + _MIDDLE) - max(_DESCENT, half - _MIDDLE)) / 2
    half = half_height(centre)
    return _with_box(svg, box._replace(top=-centre - half, height=2 * half)), "middle"


def _box_of(svg: str) -> _Box:
    return _Box(*map(float, _BOX.findall(svg)[0].split()))


def _with_box(svg: str, box: _Box) -> str:
    size = f'width="{box.width}" height="{box.height}"'
    return _BOX.sub(f'{size} viewBox="{box.left} {box.top} {box.width} {box.height}"', svg, count=1)
