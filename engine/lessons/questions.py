"""Reads a `question` block of a lesson."""

from typing import Annotated, Any

from pydantic import Field

from estlab.engine.core.errors import InputError
from estlab.engine.lessons.blocks import FencedBlock, Keys, Switch, Text, Texts
from estlab.engine.lessons.formulas import check_formula
from estlab.engine.lessons.lesson import LARGEST_NUMBER, Question, QuestionKind, Scene

TEACHERS_KEYS = ("answer", "tolerance", "solution")  # The copy for students leaves these out.

Amount = Annotated[int | float, Field(ge=0, lt=LARGEST_NUMBER)]
Tolerance = Amount | Annotated[str, Field(pattern=r"^\s*\d*\.?\d+(e[-+]?\d+)? ?%?\s*$")]


class QuestionKeys(Keys):
    id: str = Field(
        "", pattern=r"^\w[\w.-]{0,39}$", description="up to 40 letters, digits, points and hyphens"
    )
    type: QuestionKind | None = Field(None, description='"number", "choice" or "text"')
    ask: Text = ""
    choices: Texts
    predict: Switch = False
    solution: Text = ""
    requires: Texts
    marks: Amount = Field(1, description="a number, 0 or more")
    answer: int | float | str | None = Field(None, description="a number, or text in quotes")
    tolerance: Tolerance | None = Field(None, description='a number, or a share such as "5%"')


def question_of(block: FencedBlock, number: int, scene: Scene | None) -> Question:
    """Return the question in the block. `number` is its place in the lesson, from 1."""
    keys = block.read(QuestionKeys, block.values(), "a question")
    kind = _kind(keys)
    with block.blamed():
        _check(keys, kind, scene)
    with block.blamed("answer"):
        answer = _right_answer(keys, kind, scene)
    with block.blamed("requires"):
        _check_goal(keys.requires, kind, scene)
    size, percent_sign, _ = str(keys.tolerance or 0).partition("%")
    return Question(
        line=block.line,
        id=keys.id or f"q{number}",
        kind=kind,
        ask=keys.ask,
        choices=tuple(keys.choices),
        predict=keys.predict,
        marks=keys.marks,
        answer=answer,
        tolerance=float(size) / 100 if percent_sign else float(size),
        relative=bool(percent_sign),
        solution=keys.solution,
        requires=tuple(keys.requires),
    )


def _kind(keys: QuestionKeys) -> QuestionKind:
    """Return the type that the author gave, or else the one that the other keys imply."""
    if keys.type:
        return keys.type
    if keys.choices:
        return "choice"
    return "text" if keys.answer is None else "number"


def _check(keys: QuestionKeys, kind: QuestionKind, scene: Scene | None) -> None:
    """Refuse keys that do not go together."""
    if not keys.ask.strip():
        raise InputError("a question needs a line ask = '…'.")
    has_repeats = len(set(keys.choices)) < len(keys.choices)
    has_right_count = len(keys.choices) >= 2 if kind == "choice" else not keys.choices
    if has_repeats or not has_right_count:
        raise InputError('choices takes two or more different texts, and only for type "choice".', "choices")
    if keys.predict and scene is None:
        raise InputError("a prediction needs an experiment to cover, in its step or before it.", "predict")
    if keys.tolerance is not None and (keys.answer is None or kind != "number"):
        raise InputError("tolerance needs a numeric answer.", "tolerance")


def _check_goal(formulas: list[str], kind: QuestionKind, scene: Scene | None) -> None:
    """Refuse a `requires` that could not be judged."""
    if not formulas:
        return
    if kind != "number" or scene is None:
        raise InputError("requires needs a numeric question and an experiment.")
    for formula in formulas:
        check_formula(formula, type(scene.experiment.settings))


def _right_answer(keys: QuestionKeys, kind: QuestionKind, scene: Scene | None) -> str | float | None:
    """Return the text of the right choice, a number, or a formula. A copy for students has None."""
    answer = keys.answer
    if answer is None:
        return None
    if kind == "text":
        raise InputError("a text question is marked by hand. Give its model answer as solution.")
    if kind == "choice":
        return _right_choice(answer, keys.choices)
    if isinstance(answer, str):
        check_formula(answer, type(scene.experiment.settings) if scene else None)
    elif not abs(answer) < LARGEST_NUMBER:
        raise InputError("answer must be a finite number.")
    if keys.tolerance is None and type(answer) is not int:
        raise InputError('this answer needs a tolerance, such as tolerance = 0.1 or tolerance = "5%".')
    return answer if isinstance(answer, str) else float(answer)


def _right_choice(answer: Any, choices: list[str]) -> str:
    """Return the choice that the answer names, by its text or by its place from 1."""
    if answer in choices:
        return answer
    if type(answer) is int:
        if str(answer) in choices and choices.index(str(answer)) + 1 != answer:
            raise InputError(
                f'{answer} could be a choice or its place. Write the choice in quotes, as "{answer}".'
            )
        if 1 <= answer <= len(choices):
            return choices[answer - 1]
    raise InputError(f"answer must be one of the choices, or its number from 1 to {len(choices)}.")
