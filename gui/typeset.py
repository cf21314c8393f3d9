"""Turns a lesson's Markdown into HTML and SVG pictures. It uses no Qt, so it can run on any thread."""

import re
from dataclasses import dataclass
from typing import Any

from engine.charts import SUBSCRIPTED
from engine.files.resources import resource_text

EQUATION_SIZE = 100  # the type size in an equation's SVG
EQUATION_INK = "currentColor"


@dataclass(frozen=True)
class Picture:
    svg: str
    is_equation: bool


@dataclass(frozen=True)
class Typeset:
    html: str  # picture i is at the address picture:i
    pictures: tuple[Picture, ...]


def typeset_lesson(lab: str) -> Typeset:
    # Imported here, because they take longer than the first curves do.
    import ziamath
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    ziamath.config.svg2 = False  # QtSvg has no <symbol>
    pictures: list[Picture] = []

    def add(picture: Picture) -> str:
        pictures.append(picture)
        return f'<img src="picture:{len(pictures) - 1}">'

    def equation(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        svg = ziamath.Latex(tokens[index].content, size=EQUATION_SIZE, color=EQUATION_INK).svg()
        return f'<p align="center">{add(Picture(svg, True))}</p>'

    def diagram(renderer: Any, tokens: Any, index: int, *_: Any) -> str:
        return add(Picture(resource_text("lessons", tokens[index].attrs["src"]), False))

    markdown = MarkdownIt("commonmark", {"html": False}).use(dollarmath_plugin).disable("math_inline")
    markdown.add_render_rule("math_block", equation)
    markdown.add_render_rule("image", diagram)
    html = markdown.render(resource_text("lessons", f"{lab}.md"))
    parts = re.split(r"(<[^>]*>)", html)
    parts[::2] = [SUBSCRIPTED.sub(r"\1<sub>\2</sub>", text) for text in parts[::2]]
    return Typeset("".join(parts), tuple(pictures))
