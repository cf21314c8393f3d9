"""Finds a lecturer's private notes in a lesson, and takes them out.

A note's line breaks stay, so that the line numbers in messages hold.
"""

import re
from collections.abc import Iterable, Iterator
from inspect import cleandoc
from typing import NamedTuple

from estlab.engine.lessons.markdown import front_matter_lines, markdown

_COMMENT_OPENING = "<!--"
_COMMENT_CLOSING = "-->"
_CLOSINGS = {"%%": "%%", "{>>": "<<}"}  # These are Obsidian's and CriticMarkup's notes.
# It matches the start of a note, and also whatever must be stepped over because it hides one.
_CODE_OR_OPENING = re.compile(
    r"""
    \\[%`]                                                 # An escaped mark.
    | (?<!`)(`+)(?!`) (?:(?!\n\n).){1,1000}? (?<!`)\1(?!`)  # Code within one paragraph.
    | (?P<opening> %% | \{>> | <![-–—] )                   # A note, or a comment that is broken.
    """,
    re.DOTALL | re.VERBOSE,
)
# It matches a link that leads nowhere and is never used, as in [//]: # (a note).
_AS_A_LINK = re.compile(r"^ {0,3}\[[^\]\n]*\]: *(#|<>)([ \t].*)?$", re.MULTILINE)
_STEP_OR_BLOCK = re.compile(r"^ *(##? |```)", re.MULTILINE)


class _Note(NamedTuple):
    """Where a note lies in a text, with its marks."""

    start: int
    end: int | None  # It is None if the note is never closed.
    opening: str


class UnclosedNote(NamedTuple):
    lines_down: int
    message: str


def without_hidden_parts(text: str) -> str:
    """Return the text without its front matter and HTML comments, which may hold whole steps."""
    text = _without_front_matter(text)
    return _blanked(text, _comments(text))


def speaker_notes(text: str) -> Iterator[tuple[int, str]]:
    """Yield each HTML comment with its line, except those that put a step or a block out of use."""
    text = _without_front_matter(text)
    line = 1
    counted_up_to = 0
    for comment in _comments(text):
        line += text.count("\n", counted_up_to, comment.start)
        counted_up_to = comment.start
        inside = (
            text[comment.start : comment.end].removeprefix(_COMMENT_OPENING).removesuffix(_COMMENT_CLOSING)
        )
        note = cleandoc(inside)
        if not _STEP_OR_BLOCK.search(note):
            yield line, note.strip()


def without_notes(prose: str) -> str:
    """Return the prose without the notes that lie within it, such as %%this%%."""
    return _AS_A_LINK.sub("", _blanked(prose, _notes(prose)))


def unclosed_note(prose: str) -> UnclosedNote | None:
    """Return the first note that has no end, if there is one."""
    for note in _notes(prose):
        if note.end is not None:
            continue
        if note.opening in _CLOSINGS:
            message = (
                f"this comment is not closed with {_CLOSINGS[note.opening]} before the next step or block. "
                "To hide those too, put <!-- and --> round them."
            )
        else:
            message = "this comment is not closed with -->, or does not start with <!--."
        return UnclosedNote(prose.count("\n", 0, note.start), message)
    return None


def _without_front_matter(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    count = front_matter_lines(text)
    return "\n" * count + "\n".join(text.split("\n")[count:])


def _comments(text: str) -> Iterator[_Note]:
    """Yield each HTML comment that is closed."""
    end = 0
    while (start := text.find(_COMMENT_OPENING, end)) >= 0:
        closing = text.find(_COMMENT_CLOSING, start + len(_COMMENT_OPENING))
        if closing < 0:
            return
        end = closing + len(_COMMENT_CLOSING)
        yield _Note(start, end, _COMMENT_OPENING)


def _notes(prose: str) -> Iterator[_Note]:
    """Yield each note. The last may have no end. In code, %% starts a cell and not a note."""
    if not re.search(r"%%|\{>>|<!", prose):  # Most prose has none, and need not be parsed.
        return
    outside_code = _code_blanked(prose)
    position = 0
    while found := _CODE_OR_OPENING.search(outside_code, position):
        position = found.end()
        opening = found["opening"]
        if not opening:
            continue
        # Whole HTML comments are gone by now, so the start of one has no end.
        closing_at = prose.find(_CLOSINGS[opening], position) if opening in _CLOSINGS else -1
        if closing_at < 0:
            yield _Note(found.start(), None, opening)
            return
        position = closing_at + len(_CLOSINGS[opening])
        yield _Note(found.start(), position, opening)


def _blanked(text: str, notes: Iterable[_Note]) -> str:
    """Return the text with only the line breaks left of each closed note."""
    kept = []
    done = 0
    for note in notes:
        if note.end is not None:
            kept.append(text[done : note.start])
            kept.append("\n" * text.count("\n", note.start, note.end))
            done = note.end
    return "".join(kept) + text[done:]


def _code_blanked(prose: str) -> str:
    """Return the prose with spaces in place of its blocks of code, so that every position stays."""
    lines = prose.split("\n")
    for token in markdown().parse(prose):
        if not token.map or token.type not in ("fence", "code_block"):
            continue
        for number in range(*token.map):
            is_an_indented_note = token.type == "code_block" and lines[number].count("%%") > 1
            if not is_an_indented_note:
                lines[number] = " " * len(lines[number])
    return "\n".join(lines)
