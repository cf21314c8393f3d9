"""Turns equations into SVG, and lessons into HTML. It uses no Qt, so it can run on any thread."""

import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote

from estlab.engine.core.charts import SUBSCRIPTED
from estlab.engine.core.data_file import DataFile
from estlab.engine.lessons.lesson import file_key
from estlab.engine.lessons.markdown import LONGEST_EQUATION, markdown, respelled

EQUATION_SIZE = 100  # the type size in an equation's SVG
EQUATION_INK = "currentColor"
_NO_DEPTH, _MIDDLE = 6, 12  # below and above the baseline, in the same units
_ASCENT, _DESCENT = 83, 21  # of a line of text
_BOX = re.compile(r'width="[^>]*viewBox="([^"]*)"')
_ONE_AT_A_TIME = threading.Lock()  # ziamath reads its font through one file position


@dataclass(frozen=True)
class Picture:
    data: bytes
    kind: Literal["equation", "inline", "drawing", "bitmap"]  # all but the last are SVG
    share: float = 0  # of the room's width, if the lesson gives it
    pixels: float = 0  # the width, if the lesson gives it so


@dataclass(frozen=True)
class Typeset:
    html: str  # picture i is at the address picture:i
    pictures: tuple[Picture, ...]


@lru_cache(maxsize=128)
def equation_svg(latex: str) -> str:
    import ziamath  # here, because it takes longer than the first curves do

    with _ONE_AT_A_TIME:
        ziamath.config.svg2 = False  # QtSvg has no <symbol>
        svg = ziamath.Latex(respelled(latex), size=EQUATION_SIZE, color=EQUATION_INK).svg()
    # ziamath misjudges where an accent starts, and would cut off half of the letter under it.
    left, top, width, height = _box(svg)
    ink = min([0.0, *map(float, re.findall(r"[MLQC] (-?[\d.]+)", svg))]) - 1
    return _boxed(svg, ink, top, left + width - ink, height)


def _box(svg: str) -> list[float]:
    return [float(number) for number in _BOX.findall(svg)[0].split()]


def _boxed(svg: str, left: float, top: float, width: float, height: float) -> str:
    return _BOX.sub(f'width="{width}" height="{height}" viewBox="{left} {top} {width} {height}"', svg, 1)


def _in_line(svg: str) -> tuple[str, str]:
    """Give the equation, and the alignment that puts it on the text's baseline.

    Qt rests a picture on the baseline, or centres it in its line. So one that reaches below is padded until
    that point is its middle, and one that floats, such as a lone exponent, is padded down to the baseline.
    """
    left, top, width, height = _box(svg)
    if top + height < _NO_DEPTH:
        height, alignment = max(height, -top), "baseline"
    else:
        centre = float(_MIDDLE)
        for _ in range(5):  # The picture makes its line taller, which moves the line's centre.
            half = max(-centre - top, top + height + centre)
            centre = (max(_ASCENT, half + _MIDDLE) - max(_DESCENT, half - _MIDDLE)) / 2
        half = max(-centre - top, top + height + centre)
        top, height, alignment = -centre - half, 2 * half, "middle"
    return _boxed(svg, left, top, width, height), alignment


def typeset(text: str, files: Mapping[str, DataFile]) -> Typeset:
    """files: the lesson's, with its figures among them."""
    from markdown_it.token import Token

    parser, pictures = markdown(), []

    def add(picture: Picture, alignment: str = "middle") -> Token:
        pictures.append(picture)
        image = f'<img src="picture:{len(pictures) - 1}" style="vertical-align: {alignment}">'
        html = f'<p align="center">{image}</p>' if picture.kind == "equation" else image
        return Token("html_inline", "", 0, content=html)

    def replaced(token: Token) -> Token:
        if token.type.startswith("math_"):
            svg = ""
            with suppress(Exception):  # ziamath's errors share no base class
                svg = equation_svg(token.content) if len(token.content) <= LONGEST_EQUATION else ""
            if not svg:
                return Token("code_inline", "code", 0, content=token.content)
            if token.type != "math_inline":
                return add(Picture(svg.encode(), "equation"))
            svg, alignment = _in_line(svg)
            return add(Picture(svg.encode(), "inline"), alignment)
        if token.type == "image":
            if not (file := files.get(file_key(unquote(str(token.attrs["src"]))))):
                return Token("text", "", 0, content=token.content)
            is_svg = file.name.lower().endswith(".svg")
            return add(
                Picture(file.arrays["bytes"].tobytes(), "drawing" if is_svg else "bitmap", **token.meta)
            )
        for part, after in pairwise(token.children or ()):
            # Qt may break a line after any picture, which would leave a full stop alone on the next.
            if part.type == "math_inline" and after.type == "text" and after.content.startswith((".", ",")):
                part.content, after.content = f"{part.content}{{{after.content[0]}}}", after.content[1:]
        token.children = token.children and list(map(replaced, token.children))
        return token

    html = parser.renderer.render(list(map(replaced, parser.parse(text))), parser.options, {})
    parts = re.split(r"(<code.*?</code>|<[^>]*>)", html, flags=re.DOTALL)
    parts[::2] = [SUBSCRIPTED.sub(r"\1<sub>\2</sub>", text) for text in parts[::2]]
    return Typeset("".join(parts), tuple(pictures))
