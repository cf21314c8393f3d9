"""A lecturer's private notes in a lesson. They go and their lines stay, so that line numbers hold."""

import re
from collections.abc import Iterable, Iterator
from inspect import cleandoc

from estlab.engine.lessons.markdown import front_matter_lines, markdown

_CLOSINGS = {"%%": "%%", "{>>": "<<}"}
_CODE_OR_OPENING = re.compile(
    r"\\[%`]|(?<!`)(`+)(?!`)(?:(?!\n\n).){1,1000}?(?<!`)\1(?!`)|(?P<opening>%%|\{>>|<![-–—])", re.DOTALL
)
# A link that leads nowhere and is never used, as in [//]: # (a note).
_AS_A_LINK = re.compile(r"^ {0,3}\[[^\]\n]*\]: *(#|<>)([ \t].*)?$", re.MULTILINE)


def _comments(text: str) -> Iterator[tuple[int, int]]:
    """Find where each HTML comment starts and ends."""
    done = 0
    while (start := text.find("<!--", done)) >= 0 and (end := text.find("-->", start + 4)) >= 0:
        done = end + 3
        yield start, done


def _blanked(text: str, spans: Iterable[tuple[int, int | None]]) -> str:
    parts, done = [], 0
    for start, end in spans:
        if end is not None:
            parts += [text[done:start], "\n" * text.count("\n", start, end)]
            done = end
    return "".join(parts) + text[done:]


def _without_front_matter(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    count = front_matter_lines(text)
    return "\n" * count + "\n".join(text.split("\n")[count:])


def without_hidden_parts(text: str) -> str:
    """Leave out front matter and HTML comments, which may hold whole steps."""
    text = _without_front_matter(text)
    return _blanked(text, _comments(text))


def speaker_notes(text: str) -> Iterator[tuple[int, str]]:
    """Give the HTML comments with their lines, except those that put a step or a block out of use."""
    text, line, done = _without_front_matter(text), 1, 0
    for start, end in _comments(text):
        line, done = line + text.count("\n", done, start), start
        if not re.search(r"^ *(##? |```)", note := cleandoc(text[start + 4 : end - 3]), re.MULTILINE):
            yield line, note.strip()


def without_notes(prose: str) -> str:
    """Leave out the notes that lie within one piece of text, such as %%this%%."""
    return _AS_A_LINK.sub("", _blanked(prose, _notes(prose)))


def unclosed_note(prose: str) -> tuple[int, str] | None:
    """Find the first note that has no end. Give how many lines down it is, and a message."""
    for start, end in _notes(prose):
        if end is None:
            opening = next((each for each in _CLOSINGS if prose.startswith(each, start)), None)
            return prose.count("\n", 0, start), (
                f"this comment is not closed with {_CLOSINGS[opening]} before the next step or block. "
                "To hide those too, put <!-- and --> round them."
                if opening
                else "this comment is not closed with -->, or does not start with <!--."
            )
    return None


def _notes(prose: str) -> Iterator[tuple[int, int | None]]:
    """Find where each starts and ends. The last may have no end. In code, %% starts a cell and not a note."""
    if not re.search(r"%%|\{>>|<!", prose):
        return
    outside_code, at = _code_blanked(prose), 0
    while found := _CODE_OR_OPENING.search(outside_code, at):
        at = found.end()
        if opening := found["opening"]:
            end = prose.find(_CLOSINGS[opening], at) if opening in _CLOSINGS else -1
            if end < 0:
                yield found.start(), None
                return
            at = end + len(_CLOSINGS[opening])
            yield found.start(), at


def _code_blanked(prose: str) -> str:
    lines = prose.split("\n")
    for token in markdown().parse(prose):
        for line in range(*token.map) if token.map and token.type in ("fence", "code_block") else ():
            is_an_indented_note = token.type == "code_block" and lines[line].count("%%") > 1
            if not is_an_indented_note:
                lines[line] = " " * len(lines[line])
    return "\n".join(lines)
