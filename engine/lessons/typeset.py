"""Turns a lesson's Markdown into HTML with pictures. It uses no Qt, so it can run on any thread."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from estlab.engine.core.charts import SUBSCRIPTED
from estlab.engine.core.data_file import DataFile
from estlab.engine.lessons.equations import STRUT, Equation, Letter, Reach, drawn_equation, in_line, reach_of
from estlab.engine.lessons.lesson import file_key
from estlab.engine.lessons.markdown import LONGEST_EQUATION, markdown

if TYPE_CHECKING:
    from markdown_it.token import Token

_CODE_OR_TAG = re.compile(r"(<code.*?</code>|<[^>]*>)", re.DOTALL)


@dataclass(frozen=True)
class TypesetPicture:
    """An equation or a figure."""

    data: bytes
    kind: Literal["equation", "inline", "drawing", "bitmap"]  # All but the last are SVG.
    # The lesson may give a figure's width in one of two ways.
    share: float = 0  # It is a share of the room's width.
    pixels: float = 0
    letters: tuple[Letter, ...] = ()  # An equation shows these.


@dataclass(frozen=True)
class Typeset:
    html: str  # Picture i is at the address picture:i.
    pictures: tuple[TypesetPicture, ...]


def typeset(text: str, files: Mapping[str, DataFile]) -> Typeset:
    """Return the text as HTML. `files` are the lesson's, with its figures among them."""
    parser = markdown()
    replacer = _PictureReplacer(files)
    tokens = [token for block in _blocks(parser.parse(text)) for token in replacer.replaced_block(block)]
    html = parser.renderer.render(tokens, parser.options, {})
    return Typeset(_with_subscripts(html), tuple(replacer.pictures))


class _PictureReplacer:
    """Replaces the tokens of equations and figures with HTML images, and gathers their pictures."""

    def __init__(self, files: Mapping[str, DataFile]) -> None:
        self.pictures: list[TypesetPicture] = []
        self._files = files

    def replaced_block(self, block: list["Token"]) -> list["Token"]:
        """Return the tokens with their images. The equations in their lines get one baseline."""
        lines = [token.children for token in block if token.type == "inline" and token.children is not None]
        for line in lines:
            _move_stops_into_equations(line)
        equations = [_drawn(token) for line in lines for token in line if token.type == "math_inline"]
        svgs = [equation.svg for equation in equations if equation]

        # Qt lines up a row's cells by their tops. A strut in every cell makes all their first lines equally
        # high, which also spaces the rows evenly.
        needs_struts = bool(svgs) and block[0].type == "table_open"
        reach = reach_of([*svgs, STRUT] if needs_struts else svgs)
        for line in lines:
            line[:] = [self._replaced(token, reach) for token in line]
            if needs_struts:
                line.insert(0, self._in_line(block[0], Equation(STRUT, ()), reach))
        return [self._replaced(token, reach) for token in block]

    def _replaced(self, token: "Token", reach: Reach) -> "Token":
        if token.type.startswith("math_"):
            return self._equation(token, reach)
        if token.type == "image":
            return self._figure(token)
        return token

    def _equation(self, token: "Token", reach: Reach) -> "Token":
        """Return the equation's image. One that cannot be typeset is shown as code."""
        equation = _drawn(token)
        if equation is None:
            return token.copy(type="code_inline", tag="code")
        if token.type == "math_inline":
            return self._in_line(token, equation, reach)
        return self._image(token, TypesetPicture(equation.svg.encode(), "equation", letters=equation.letters))

    def _in_line(self, token: "Token", equation: Equation, reach: Reach) -> "Token":
        svg, alignment = in_line(equation.svg, reach)
        return self._image(token, TypesetPicture(svg.encode(), "inline", letters=equation.letters), alignment)

    def _figure(self, token: "Token") -> "Token":
        """Return the figure's image. One that is missing is shown as its caption."""
        file = self._files.get(file_key(unquote(str(token.attrs["src"]))))
        if not file:
            return token.copy(type="text")
        is_svg = file.name.lower().endswith(".svg")
        data = file.arrays["bytes"].tobytes()
        return self._image(token, TypesetPicture(data, "drawing" if is_svg else "bitmap", **token.meta))

    def _image(self, token: "Token", picture: TypesetPicture, alignment: str = "middle") -> "Token":
        html = f'<img src="picture:{len(self.pictures)}" style="vertical-align: {alignment}">'
        if picture.kind == "equation":
            html = f'<p class="equation" align="center">{html}</p>'
        self.pictures.append(picture)
        return token.copy(type="html_inline", content=html)


def _blocks(tokens: list["Token"]) -> Iterator[list["Token"]]:
    """Yield the tokens of each table together, and every other token alone."""
    block: list[Token] = []
    for token in tokens:
        block.append(token)
        if block[0].type != "table_open" or token.type == "table_close":
            yield block
            block = []


def _drawn(token: "Token") -> Equation | None:
    """Return the token's equation, or None if it cannot be typeset."""
    if len(token.content) > LONGEST_EQUATION:
        return None
    try:
        return drawn_equation(token.content)
    except Exception:  # ziamath's errors share no base class.
        return None


def _move_stops_into_equations(tokens: list["Token"]) -> None:
    """Qt may break a line after any picture, which would leave a full stop or a comma alone on the next."""
    for token, following in pairwise(tokens):
        is_stop = following.type == "text" and following.content.startswith((".", ","))
        if token.type == "math_inline" and is_stop:
            token.content += "{" + following.content[0] + "}"
            following.content = following.content[1:]


def _with_subscripts(html: str) -> str:
    """Return the HTML with symbols such as n_t subscripted, except in code and inside tags."""
    parts = _CODE_OR_TAG.split(html)  # Plain text and markup come in turn, starting with text.
    parts[::2] = [SUBSCRIPTED.sub(r"\1<sub>\2</sub>", text) for text in parts[::2]]
    return "".join(parts)
