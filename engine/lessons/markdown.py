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

_OPENING = re.compile(r"\$\$|\\\[|\\begin\{(?P<environment>(?:equation|align|gather|multline)\*?)\}")
_CLOSINGS = {"$$": "$$", r"\[": r"\]"}
# An equation may be followed by punctuation, and by a number such as (15) or a label such as (eq:mse).
_AFTER_AN_EQUATION = re.compile(r"(?P<stop>[.,;:]?) *((?P<number>\([\d.]+[a-z]?\))|\([\w:-]+\))?")
_DOLLARS = re.compile(r"\$(?P<latex>[^$]+)(?<!\\)\$")
_BRACKETS = re.compile(r"\\\[(?P<latex>(?:(?!\\\[).)+?)\\\]", re.DOTALL)
# Prices have dollars too, and \[1\] is how Markdown escapes a citation. Neither has any of these.
_MATHEMATICAL = re.compile(
    r"""
    \\[A-Za-z]                         # A command.
    | [\^=] | (?<!\\)_                 # A power, an equals sign or a subscript.
    | \A\s* ([A-Za-z]|[-+<>~]) \s*\Z   # One letter or sign alone.
    | [A-Za-z][ ]?\+[ ]?\w             # A sum.
    """,
    re.VERBOSE,
)
_CODE_INDENT = 4  # In CommonMark, a line that is indented so far is code.

_EMBEDDED = re.compile(r"!\[\[(?P<inside>(?P<file>[^\[\]|\n]+?)(?:\\?\|[^\[\]\n]*)?)\]\]")
_WIDTH_AFTER_A_BAR = re.compile(r"\| *(?P<pixels>\d{1,5})(x\d+)? *$")
_ATTRIBUTES = re.compile(r"\{ *(?:[#.]|\w+ *=)[^{}\n]*\}")
_WIDTH = re.compile(
    r"""\bwidth *= *["']?(?P<size>\d*\.?\d+) *(?P<unit>%|px|cm|mm|in|pt|\\(?:text|line)width)?"""
)
_PIXELS = {None: 1, "px": 1, "in": 96, "cm": 96 / 2.54, "mm": 9.6 / 2.54, "pt": 96 / 72}  # These are CSS's.

# The typesetter drops a subscript too far under anything but a plain letter, so an invisible one is put in.
_OVER_A_LOW_SUBSCRIPT = r"""(?x)
    (?<!\^) (?<!\^[ ])                                          # In A^\mathrm{T}_k, the subscript is A's.
    ( \\nabla
    | \\mathrm\{[A-Za-z]\}
    | \\boldsymbol\{\\?[A-Za-z]+\}
    | \\hat[ ]* ( \\?[A-Za-z]+ | \{[^{}]*(\{[^{}]*\})?\} )      # \hat y, \hat{y} or \hat{\mathbf{y}}
    ) (?=_)
"""
# It also lacks \arg, ignores the font in \mathbf y, has a wrong sign for \mathsf{E}, leaves a gap
# after ∇, and stretches a hat to twice its letter's width.
_RESPELLINGS = {
    _OVER_A_LOW_SUBSCRIPT: "\\g<0>\N{INVISIBLE TIMES}",
    r"\\arg *\\?(min|max)(?![A-Za-z])": r"\\operatorname{arg}\\,\\\1",
    r"\\arg(?![A-Za-z])": r"\\operatorname{arg}",
    r"(\\math(?:bf|sf|bb|cal|rm)) +([A-Za-z])": r"\1{\2}",
    r"\\mathsf\{E\}": "𝖤",
    r"\\nabla(?![A-Za-z])": r"\\mathrm{∇}",
    r"\\sim(?![A-Za-z])": "\N{TILDE OPERATOR}",  # Its own tilde gets no space on either side.
    # A bare ‖ keeps its size in LaTeX, but the typesetter stretches it by whatever else is in the line.
    r"(?<!left)(?<!right)(?<![Bb]ig)(?<![Bb]ig[glr])\\(?:[lr]?Vert(?![A-Za-z])|(?<!\\\\)\|)": r"\\text{‖}",
    r"\\hat(?![A-Za-z])": r"\\overset{\\displaystyle\\large ˆ}",
}
# It sets these upright among italic letters, and takes ∂ for an operator, whose subscript hangs too low.
# Unicode's italic letters are set as any other letter is.
_ITALICS = {
    "partial": "𝜕",
    "epsilon": "𝜖",
    "vartheta": "𝜗",
    "varkappa": "𝜘",
    "phi": "𝜙",
    "varrho": "𝜚",
    "varpi": "𝜛",
}
_SYMBOL = re.compile(
    rf"(?P<font>\\(?:math[a-z]+|boldsymbol) *\{{? *)?\\(?P<name>{'|'.join(_ITALICS)})(?![A-Za-z])"
)


def respelled(latex: str) -> str:
    """Return the same equation in the LaTeX that is typeset well."""
    for pattern, spelling in _RESPELLINGS.items():
        latex = re.sub(pattern, spelling, latex)
    return _SYMBOL.sub(_in_italic, latex)


def _in_italic(symbol: re.Match[str]) -> str:
    if symbol["font"]:  # The author has chosen another style, such as bold.
        return symbol.group()
    return _ITALICS[symbol["name"]]


@cache
def markdown() -> "MarkdownIt":
    """Return the parser, in which HTML is only text.

    Equations are the tokens math_*. A figure's `meta` may have its width, as "share" or "pixels".
    """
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
    """Return how many lines of front matter the text starts with.

    It has a parser of its own, since only a whole lesson can start with front matter.
    """
    from markdown_it import MarkdownIt
    from mdit_py_plugins.front_matter import front_matter_plugin

    if not text.startswith("---"):
        return 0
    for token in MarkdownIt("zero").use(front_matter_plugin).parse(text):
        if token.type == "front_matter" and token.map:
            _, end = token.map
            return end
    return 0


# The rest are markdown-it's rules. Each returns whether it read something at the parser's position.
# With `silent`, the parser only asks, and the rule adds no token.


def _displayed(state: "StateBlock", first: int, end: int, silent: bool) -> bool:
    """Read an equation on its own lines. It needs no blank line before it, and holds no step or block."""
    found = _OPENING.match(_line_text(state, first))
    if not found or state.sCount[first] - state.blkIndent >= _CODE_INDENT:
        return False
    opening = found.group()
    environment = found["environment"]
    closing = rf"\end{{{environment}}}" if environment else _CLOSINGS[opening]
    lines = _lines_up_to(closing, opening, state, first, end)
    latex, _, rest = "\n".join(lines).partition(closing)
    after = _AFTER_AN_EQUATION.fullmatch(rest.strip())
    if not latex.strip() or not after:
        return False
    if opening == r"\[" and not (latex[0].isspace() or _MATHEMATICAL.search(latex)):
        return False
    if silent:  # The parser is inside a paragraph, where this $$ may close an earlier one.
        return state.src.count("$$", state.bMarks[state.line], state.bMarks[first]) % 2 == 0

    latex += after["stop"]
    if after["number"]:
        latex += rf" \qquad {after['number']}"
    state.line = first + len(lines)
    token = state.push("math_block", "math", 0)
    token.content = opening + latex + closing if environment else latex
    token.map = [first, state.line]
    return True


def _line_text(state: "StateBlock", line: int) -> str:
    """Return the line without its indent."""
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _lines_up_to(closing: str, opening: str, state: "StateBlock", first: int, end: int) -> list[str]:
    """Return the lines from after the opening to the one with the closing, or none if it is not closed."""
    lines = [_line_text(state, first).removeprefix(opening)]
    while closing not in lines[-1]:
        number = first + len(lines)
        if number >= end:
            return []
        text = _line_text(state, number)
        opens_again = opening != closing and text.startswith(opening)
        if opens_again or text.startswith(("```", "~~~", "#")):
            return []
        lines.append(text)
    return lines


def _evident_equation(state: "StateInline", silent: bool) -> bool:
    r"""Read what the plugins leave as text: $\pm$3, $ x^2 $, or \[ a = b \] inside a sentence."""
    furthest = min(state.posMax, state.pos + LONGEST_EQUATION)
    for pattern, kind in ((_DOLLARS, "math_inline"), (_BRACKETS, "math_inline_double")):
        found = pattern.match(state.src, state.pos, furthest)
        if not found or not _MATHEMATICAL.search(found["latex"]):
            continue
        latex = found["latex"]
        has_a_space_at_one_end = latex[0].isspace() != latex[-1].isspace()
        if pattern is _DOLLARS and has_a_space_at_one_end and "\\" not in latex:
            continue  # It is the text between a price and an equation, as in "$5 for n_t = $x$".
        if not silent:
            state.push(kind, "math", 0).content = latex
        state.pos = found.end()
        return True
    return False


def _embedded_figure(state: "StateInline", silent: bool) -> bool:
    """Read Obsidian's ![[figure.png]] and ![[figure.png|300]]."""
    if not (found := _EMBEDDED.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("image", "img", 0)
        token.attrs = {"src": found["file"].strip().replace("%", "%25")}  # An address is decoded later.
        token.content = found["inside"]
    state.pos = found.end()
    return True


def _figure_attributes(state: "StateInline", silent: bool) -> bool:
    """Read Pandoc's {width=50%}. The plugin for attributes takes the % for the start of a comment."""
    if state.pending or not state.tokens or state.tokens[-1].type != "image":
        return False
    if not (found := _ATTRIBUTES.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and (width := _WIDTH.search(found.group())):
        size = float(width["size"])
        unit = width["unit"]
        if unit in _PIXELS:
            state.tokens[-1].meta["pixels"] = size * _PIXELS[unit]
        else:
            state.tokens[-1].meta["share"] = size / 100 if unit == "%" else size
    state.pos = found.end()
    return True


def _other_spellings(state: "StateCore") -> None:
    """Read GitHub's ```math block, and a figure's width as in ![a caption|300](a.png)."""
    for token in state.tokens:
        if token.type == "fence" and token.info.strip() == "math":
            token.type = "math_block"
        for part in token.children or ():
            if part.type == "image" and (width := _WIDTH_AFTER_A_BAR.search(part.content)):
                part.meta["pixels"] = float(width["pixels"])
