"""Cuts a lesson's Markdown into its titles, its fenced blocks, and the prose between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from estlab.engine.core.settings import did_you_mean
from estlab.engine.lessons.blocks import FencedBlock, mistake
from estlab.engine.lessons.markdown import markdown
from estlab.engine.lessons.notes import without_hidden_parts, without_notes

if TYPE_CHECKING:
    from markdown_it.token import Token

_BLOCK_KINDS = ("lesson", "experiment", "question")
_SLIDE_MARK = re.compile(r"\{ *\.slide *\}$")


@dataclass(frozen=True)
class TitleLine:
    """The start of a step. The lesson's own title has the level 1, and a step's has 2."""

    line: int
    text: str
    level: int

    @property
    def is_slide(self) -> bool:
        """Whether it ends in {.slide}."""
        return bool(_SLIDE_MARK.search(self.text))

    @property
    def words(self) -> str:
        """The title without {.slide}."""
        return _SLIDE_MARK.sub("", self.text).rstrip()


@dataclass(frozen=True)
class ProseBlock:
    """Markdown between two titles or blocks. It may be blank."""

    line: int
    text: str


Piece = TitleLine | FencedBlock | ProseBlock


def pieces(text: str) -> Iterator[Piece]:
    """Yield the pieces in order, without the lecturer's notes. Each knows its first line, from 1."""
    public = without_hidden_parts(text)
    lines = public.split("\n")
    tokens = markdown().parse(public)
    lines_done = 0
    for index, token in enumerate(tokens):
        if not token.map:
            continue
        first, end = token.map
        piece: Piece | None
        if token.type == "heading_open" and token.tag in ("h1", "h2") and token.level == 0:
            words = without_notes(tokens[index + 1].content).strip()
            piece = TitleLine(first + 1, words, level=int(token.tag.removeprefix("h")))
        else:
            piece = _fenced_block(token, first + 1)
        if piece:
            yield ProseBlock(lines_done + 1, without_notes("\n".join(lines[lines_done:first])))
            yield piece
            lines_done = end
    yield ProseBlock(lines_done + 1, without_notes("\n".join(lines[lines_done:])))


def _fenced_block(token: "Token", line: int) -> FencedBlock | None:
    """Return the block if the token is one of a lesson's own. Other fences, such as python, are prose."""
    kind = token.info.strip().lower()
    if token.type != "fence" or not kind:
        return None
    if kind not in _BLOCK_KINDS:
        if hint := did_you_mean(kind, _BLOCK_KINDS):
            raise mistake(line, f"there is no block called {kind}.{hint}")
        return None
    if token.level:
        raise mistake(line, f"a {kind} block must start at the left edge, outside any list.")
    if re.search(r"^```\w", token.content, re.MULTILINE):
        raise mistake(line, f"this {kind} block is not closed. End it with a line of three backticks.")
    return FencedBlock(kind, line, token.content)
