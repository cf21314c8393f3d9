"""Finds an author's slips in the prose of a lesson, and reports each with its line."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from estlab.engine.core.errors import InputError
from estlab.engine.files.resources import linked_experiment
from estlab.engine.lessons.blocks import mistake
from estlab.engine.lessons.lesson import PLACEHOLDER, Scene
from estlab.engine.lessons.markdown import LONGEST_EQUATION, markdown, respelled
from estlab.engine.lessons.notes import unclosed_note

if TYPE_CHECKING:
    from markdown_it.token import Token

_MISPLACED = {
    # As text, a question's key would reach the students.
    r"^[ \t>]*((ask|solution|choices|claims) *= *[\"'\[]|(answer|tolerance) *= *[-\"'\d.])": (
        "this line is outside a block. Put it between ```question and ```, both at the left edge."
    ),
    r"^##[^#\s]": "a step's title needs a space after ##.",
}
# Markdown leaves a broken figure or equation as text, in which these then turn up.
_LEFT_AS_TEXT = {
    r"!\[[^\[\]]*\]\(": "write a figure as ![](a.png), or as ![](<a b.png>) if its name has a space.",
    r"\$\$|\$ ?\\[A-Za-z]": "this equation is not closed. End it as it starts, with $ or $$.",
}


def check_notes_are_closed(first_line: int, text: str) -> None:
    """Refuse a note with no end, which the students would see."""
    if unclosed := unclosed_note(text):
        raise mistake(first_line + unclosed.lines_down, unclosed.message)


def check_nothing_is_misplaced(first_line: int, prose: str) -> None:
    """Refuse prose that was meant to be a question's key or a title."""
    for pattern, message in _MISPLACED.items():
        if found := re.search(pattern, prose, re.MULTILINE):
            raise mistake(first_line + prose.count("\n", 0, found.start()), message)


def check_prose(
    first_line: int, text: str, scene: Scene | None, fetch_figure: Callable[[str], object], strict: bool
) -> None:
    """Check the text's settings and links, and fetch its figures.

    A figure or an equation that cannot be drawn is refused only if `strict`.
    """
    for found in PLACEHOLDER.finditer(text):
        if scene is None or found["key"] not in scene.experiment.settings.declared():
            line = first_line + text.count("\n", 0, found.start())
            raise mistake(line, f"{found.group()} is not a setting of this step's experiment.")
    line = first_line
    for paragraph in markdown().parse(text):
        if paragraph.map:
            line = first_line + paragraph.map[0]
        for token in paragraph.children or [paragraph]:
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            try:
                _check_token(token, fetch_figure)
            except InputError as error:
                if strict or token.type == "link_open":
                    raise mistake(line, str(error)) from None


def _check_token(token: "Token", fetch_figure: Callable[[str], object]) -> None:
    if token.type == "link_open":
        address = str(token.attrs["href"])
        if address.startswith("try:"):
            linked_experiment(address.removeprefix("try:"))
    elif token.type == "image":
        fetch_figure(unquote(str(token.attrs["src"])))
    elif token.type.startswith("math_"):
        _check_equation(token.content)
    elif token.type == "text":
        for pattern, message in _LEFT_AS_TEXT.items():
            if re.search(pattern, token.content):
                raise InputError(message)


def _check_equation(latex: str) -> None:
    from latex2mathml.converter import convert  # It is slow to import, and many lessons have no equation.

    if len(latex) > LONGEST_EQUATION:
        raise InputError(f"an equation may have {LONGEST_EQUATION:,} characters. Is a $ missing?")
    without_escapes = re.sub(r"\\.", "", latex)
    if without_escapes.count("{") != without_escapes.count("}"):
        raise InputError("the braces of this equation do not match.")
    try:
        mathml = convert(respelled(latex))
    except Exception as error:  # Its errors share no base class.
        raise InputError(f"this equation cannot be typeset ({type(error).__name__}).") from None
    # The converter passes a command that it does not know through, as the text of an element.
    if unknown := re.search(r">(?P<command>\\[A-Za-z]+)<", mathml):
        raise InputError(f"{unknown['command']} is not a command that equations know.")
