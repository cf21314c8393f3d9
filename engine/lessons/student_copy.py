"""The text of a lesson's copy for students: no answers, tolerances, solutions, claims or notes."""

from collections.abc import Iterator

import tomli_w

from estlab.engine.core.errors import InputError
from estlab.engine.lessons.blocks import FencedBlock
from estlab.engine.lessons.lesson import Lesson, Question
from estlab.engine.lessons.outline import TitleLine, pieces
from estlab.engine.lessons.questions import TEACHERS_KEYS


def student_text(lesson: Lesson) -> str:
    """Return the lesson's text as students may see it."""
    return _public(lesson.text, (question for _, question in lesson.questions()))


def is_student_text(text: str, title: str) -> bool:
    """Return whether this is a copy for students of a lesson with this title.

    Such a text stays exactly the same when a copy for students is made of it.
    """
    text = "\n".join(text.splitlines()) + "\n"
    try:
        found = next((piece.words for piece in pieces(text) if isinstance(piece, TitleLine)), None)
        return found == title and _public(text, iter(())) == text
    except InputError:
        return False


def _public(text: str, questions: Iterator[Question]) -> str:
    parts = []
    for piece in pieces(text):
        if isinstance(piece, FencedBlock):
            question = next(questions, None) if piece.kind == "question" else None
            parts.append(_public_block(piece, question))
        elif isinstance(piece, TitleLine):
            parts.append(f"{'#' * piece.level} {piece.text}")
        elif piece.text.strip():
            parts.append(piece.text.strip("\n"))
    return "\n\n".join(parts) + "\n"


def _public_block(block: FencedBlock, question: Question | None) -> str:
    values = {key: value for key, value in block.values().items() if key not in TEACHERS_KEYS}
    if isinstance(step := values.get("step"), dict):
        step.pop("claims", None)
    if question:  # Without its answer, a numeric question would be read as one for text.
        values |= {"id": question.id, "type": question.kind}
    return f"```{block.kind}\n{tomli_w.dumps(values)}```"
