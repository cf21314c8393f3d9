"""Draws an equation in LaTeX as SVG. The text's baseline lies at y = 0, and y points down."""

import re
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from estlab.engine.lessons.markdown import respelled

EQUATION_SIZE = 100  # It is the size of the type. The lengths below are in the same units.
EQUATION_INK = "currentColor"

_ASCENT = 83  # A line of text reaches so far above its baseline.
_DESCENT = 21  # It reaches so far below it.
_MIDDLE = 12  # Qt puts the middle of a centred picture so far above the baseline.
_NO_DEPTH = 6  # An equation that hangs less far below the baseline can rest on it.
_STRUT_WIDTH = 8  # It is a pixel beside small type. Qt gives a picture with no width a size of its own.
_CENTRING_ROUNDS = 5  # The centre has settled by then.

# A blank picture that is as high as a line of text.
STRUT = (
    f'<svg xmlns="http://www.w3.org/2000/svg" width="{_STRUT_WIDTH}" height="{_ASCENT + _DESCENT}" '
    f'viewBox="0 {-_ASCENT} {_STRUT_WIDTH} {_ASCENT + _DESCENT}"/>'
)

_BOX = re.compile(r'width="[^>]*viewBox="([^"]*)"')
_X_OF_A_STROKE = re.compile(r"[MLQC] (-?[\d.]+)")
_ONE_AT_A_TIME = threading.Lock()  # ziamath reads its font through one file position.


class _Box(NamedTuple):
    """The part of the plane that an SVG shows."""

    left: float
    top: float
    width: float
    height: float


class Reach(NamedTuple):
    """Distances from the baseline."""

    above: float
    below: float


class Letter(NamedTuple):
    """One character of an equation, and its place in the SVG."""

    text: str  # It is the character as one would type it: θ, and not the italic 𝜃.
    left: float
    baseline: float
    width: float
    size: float  # of its type


class Equation(NamedTuple):
    svg: str  # It has only outlines, and no text.
    letters: tuple[Letter, ...]


@lru_cache(maxsize=128)
def drawn_equation(latex: str) -> Equation:
    """Return the equation as SVG, with the characters that it shows."""
    import ziamath  # Importing it takes longer than the first curves do.

    with _ONE_AT_A_TIME:
        ziamath.config.svg2 = False  # QtSvg has no <symbol>.
        layout = ziamath.Latex(respelled(latex), size=EQUATION_SIZE, color=EQUATION_INK)
        return Equation(_uncut(layout.svg()), tuple(_letters_of(layout.node, 0, 0)))


def _letters_of(node: Any, x: float, y: float) -> Iterator[Letter]:
    """Yield the characters under a node of ziamath's layout, which stands at (x, y)."""
    from ziamath.drawable import Glyph

    if not isinstance(node, Glyph):
        for child, (right, down) in zip(node.nodes, getattr(node, "nodexy", ()), strict=False):
            yield from _letters_of(child, x + right, y + down)
    elif not node.phantom and node.xadvance() > 0:
        yield Letter(unicodedata.normalize("NFKC", node.char), x, y, node.xadvance(), node.size)


def _uncut(svg: str) -> str:
    """Return the SVG with a box that holds all of its strokes."""
    # ziamath misjudges where an accent starts, and would cut off half of the letter under it.
    box = _box_of(svg)
    left = min([0.0, *map(float, _X_OF_A_STROKE.findall(svg))]) - 1
    return _with_box(svg, box._replace(left=left, width=box.left + box.width - left))


def reach_of(svgs: Sequence[str]) -> Reach:
    """Return how far the highest and the deepest of these equations reach."""
    boxes = [_box_of(svg) for svg in svgs]
    above = max((-box.top for box in boxes), default=0)
    below = max((box.top + box.height for box in boxes), default=0)
    return Reach(above, below)


def in_line(svg: str, reach: Reach) -> tuple[str, str]:
    """Return the equation with padding, and the CSS alignment that then puts it on the text's baseline.

    Qt rests a picture on the baseline, or centres it in its line. So one that reaches below is padded until
    that point is its middle, and one that floats, such as a lone exponent, is padded down to the baseline.
    A taller neighbour would move the line's centre, so all that may share a line are given one `reach`.
    """
    box = _box_of(svg)
    above, below = reach
    if below < _NO_DEPTH:
        return _with_box(svg, box._replace(height=max(box.height, -box.top))), "baseline"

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
