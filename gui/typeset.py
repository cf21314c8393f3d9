"""Turns equations into SVG, and lessons into HTML. It uses no Qt, so it can run on any thread."""

import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from engine.charts import SUBSCRIPTED
from engine.files.resources import resource_text

EQUATION_SIZE = 100  # the type size in an equation's SVG
EQUATION_INK = "currentColor"
_ONE_AT_A_TIME = threading.Lock()  # ziamath reads its font through one file position


@dataclass(frozen=True)
class Picture:
    svg: str
    is_equation: bool


@dataclass(frozen=True)
class Typeset:
    html: str  # picture i is at the address picture:i
    pictures: tuple[Picture, ...]


@lru_cache(maxsize=128)
def equation_svg(latex: str) -> str:
    import ziamath  # here, because it takes longer than the first curves do

    with _ONE_AT_A_TIME:
        ziamath.config.svg2 = False  # QtSvg has no <symbol>
        return ziamath.Latex(latex, size=EQUATION_SIZE, color=EQUATION_INK).svg()


def typeset_lesson(lab: str) -> Typeset:
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    pictures: list[Picture] = []

    def add(picture: Picture) -> str:
        pictures.append(picture)
        return f'<img src="picture:{len(pictures) - 1}">'

    def equation(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        return f'<p align="center">{add(Picture(equation_svg(tokens[index].content), True))}</p>'

    def diagram(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        return add(Picture(resource_text("lessons", tokens[index].attrs["src"]), False))

    markdown = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin).disable("math_inline")
    markdown.add_render_rule("math_block", equation)
    markdown.add_render_rule("image", diagram)
    html = markdown.render(resource_text("lessons", f"{lab}.md"))
    parts = re.split(r"(<[^>]*>)", html)
    parts[::2] = [SUBSCRIPTED.sub(r"\1<sub>\2</sub>", text) for text in parts[::2]]
    return Typeset("".join(parts), tuple(pictures))
