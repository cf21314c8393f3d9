"""The Markdown of lessons: CommonMark, with equations and figures as the common editors write them."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_core import StateCore
    from markdown_it.rules_inline import StateInline

LONGEST_EQUATION = 1000

_OPENING = re.compile(r"\$\$|\\\[|\\begin\{((?:equation|align|gather|multline)\*?)\}")
_AFTER_AN_EQUATION = re.compile(r"(?P<stop>[.,;:]?) *((?P<number>\([\d.]+[a-z]?\))|\([\w:-]+\))?")
_CLOSINGS = {"$$": "$$", r"\[": r"\]"}
_DOLLARS = re.compile(r"\$([^$]+)(?<!\\)\$")
_BRACKETS = re.compile(r"\\\[((?:(?!\\\[).)+?)\\\]", re.DOTALL)
# Prices have dollars too, and \[1\] is how Markdown escapes a citation. Neither looks like this.
_MATHEMATICAL = re.compile(r"\\[A-Za-z]|[\^=]|(?<!\\)_|\A\s*([A-Za-z]|[-+<>~])\s*\Z|[A-Za-z] ?\+ ?\w")
_EMBEDDED = re.compile(r"!\[\[([^\[\]|\n]+?)(?:\\?\|([^\[\]\n]*))?\]\]")
_ATTRIBUTES = re.compile(r"\{ *(?:[#.]|\w+ *=)[^{}\n]*\}")
_WIDTH = re.compile(r"""\bwidth *= *["']?(\d*\.?\d+) *(%|px|cm|mm|in|pt|\\(?:text|line)width)?""")
_PIXELS = {None: 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 9.6 / 2.54, "pt": 96 / 72}

# The typesetter lacks \arg, slants the y of \mathbf y, and stretches a hat to twice its letter's width.
_RESPELLINGS = {
    r"\\arg *\\?(min|max)(?![A-Za-z])": r"\\operatorname{arg}\\,\\\1",
    r"\\arg(?![A-Za-z])": r"\\operatorname{arg}",
    r"(\\mathbf) +([A-Za-z])": r"\1{\2}",
    r"\\hat(?![A-Za-z])": r"\\overset{\\displaystyle\\large ˆ}",
}


def respelled(latex: str) -> str:
    """Give the same equation in the LaTeX that is typeset well."""
    for pattern, spelling in _RESPELLINGS.items():
        latex = re.sub(pattern, spelling, latex)
    return latex


@cache
def markdown() -> "MarkdownIt":
    """HTML is text. Equations are the tokens math_*, and a figure's `meta` may have "share" or "pixels"."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.dollarmath.index import math_inline_dollar
    from mdit_py_plugins.texmath import texmath_plugin

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # The plugins' blocks are left out: they drop the text after \], and an unclosed one swallows whole steps.
    parser.use(texmath_plugin, "brackets").disable(["math_block_eqno", "math_block"])
    dollars = math_inline_dollar(allow_space=False, allow_digits=False, allow_double=True)
    parser.inline.ruler.before("escape", "dollars", dollars)
    interrupts = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("table", "displayed", _displayed, {"alt": interrupts})
    parser.inline.ruler.before("escape", "evident_equation", _evident_equation)
    parser.inline.ruler.before("link", "embedded_figure", _embedded_figure)
    parser.inline.ruler.push("figure_attributes", _figure_attributes)
    parser.core.ruler.push("other_spellings", _other_spellings)
    return parser


def front_matter_lines(text: str) -> int:
    """It has a parser of its own, since only a whole lesson can start with front matter."""
    from markdown_it import MarkdownIt
    from mdit_py_plugins.front_matter import front_matter_plugin

    tokens = MarkdownIt("zero").use(front_matter_plugin).parse(text) if text.startswith("---") else []
    return next((token.map[1] for token in tokens if token.type == "front_matter" and token.map), 0)


def _displayed(state: "StateBlock", first: int, end: int, silent: bool) -> bool:
    """Read an equation on its own lines. It needs no blank line before it, and holds no step or block."""

    def text_of(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]

    if not (found := _OPENING.match(text_of(first))) or state.sCount[first] - state.blkIndent >= 4:
        return False
    opening, environment = found[0], found[1]
    closing = rf"\end{{{environment}}}" if environment else _CLOSINGS[opening]
    lines = [text_of(first).removeprefix(opening)]
    while closing not in lines[-1]:
        line = first + len(lines)
        if line >= end or text_of(line).startswith(("```", "~~~", "#")):
            return False
        if opening != closing and text_of(line).startswith(opening):
            return False
        lines.append(text_of(line))
    latex, _, rest = "\n".join(lines).partition(closing)
    if not latex.strip() or not (after := _AFTER_AN_EQUATION.fullmatch(rest.strip())):
        return False
    if opening == r"\[" and not (latex[0].isspace() or _MATHEMATICAL.search(latex)):
        return False
    if silent:  # inside a paragraph, where $$ may also close an equation
        return state.src.count("$$", state.bMarks[state.line], state.bMarks[first]) % 2 == 0
    latex += after["stop"] + (rf" \qquad {after['number']}" if after["number"] else "")
    state.line = first + len(lines)
    token = state.push("math_block", "math", 0)
    token.content, token.map = opening + latex + closing if environment else latex, [first, state.line]
    return True


def _evident_equation(state: "StateInline", silent: bool) -> bool:
    r"""Read what the plugins leave as text: $\pm$3, $ x^2 $, or \[ a = b \] inside a sentence."""
    for pattern, kind in ((_DOLLARS, "math_inline"), (_BRACKETS, "math_inline_double")):
        found = pattern.match(state.src, state.pos, min(state.posMax, state.pos + LONGEST_EQUATION))
        if not found or not _MATHEMATICAL.search(found[1]):
            continue
        if pattern is _DOLLARS and found[1][0].isspace() != found[1][-1].isspace() and "\\" not in found[1]:
            continue  # as in "$5 for n_t = $x$"
        if not silent:
            state.push(kind, "math", 0).content = found[1]
        state.pos = found.end()
        return True
    return False


def _embedded_figure(state: "StateInline", silent: bool) -> bool:
    """Read Obsidian's ![[figure.png]] and ![[figure.png|300]]."""
    if not (found := _EMBEDDED.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.attrs, token.content = {"src": found[1].strip().replace("%", "%25")}, found[0][3:-2]
    state.pos = found.end()
    return True


def _figure_attributes(state: "StateInline", silent: bool) -> bool:
    """Read Pandoc's {width=50%}. The plugin for attributes takes the % for the start of a comment."""
    if state.pending or not state.tokens or state.tokens[-1].type != "image":
        return False
    if not (found := _ATTRIBUTES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and (width := _WIDTH.search(found[0])):
        size, unit = float(width[1]), width[2]
        if unit in _PIXELS:
            state.tokens[-1].meta["pixels"] = size * _PIXELS[unit]
        else:
            state.tokens[-1].meta["share"] = size / 100 if unit == "%" else size
    state.pos = found.end()
    return True


def _other_spellings(state: "StateCore") -> None:
    for token in state.tokens:
        if token.type == "fence" and token.info.strip() == "math":
            token.type = "math_block"
        for part in token.children or ():
            if part.type == "image" and (width := re.search(r"\| *(\d{1,5})(x\d+)? *$", part.content)):
                part.meta["pixels"] = float(width[1])
