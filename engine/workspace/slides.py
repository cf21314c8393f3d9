"""What the class and the speaker read at a step of a lesson that is presented."""

import re
from dataclasses import dataclass
from typing import Literal

from estlab.engine.lessons.lesson import Question, Step, filled_in
from estlab.engine.lessons.markdown import markdown
from estlab.engine.workspace.lesson_player import LessonPlayer

_LONGEST_CAPTION = 200  # This many letters make two lines under the plots.


@dataclass(frozen=True)
class Slide:
    title: str
    text: str  # It is Markdown, as the title is.
    place: Literal["title", "full", "beside", "below"]  # The first two show no plots.

    @property
    def has_plots(self) -> bool:
        return self.place in ("beside", "below")


def current_slide(lessons: LessonPlayer) -> Slide:
    """A prediction cuts its step in two: what leads up to it, and what is said beside the result."""
    number, covering = lessons.attempt.step, lessons.covering()
    step = lessons.attempt.lesson.steps[number]
    parts = list(step.parts)
    predictions = [at for at, part in enumerate(parts) if isinstance(part, Question) and part.predict]
    if predictions and covering:
        parts = parts[: predictions[-1] + 1]
    elif predictions and not lessons.is_slide:
        parts = parts[predictions[0] :]

    def words(part: str | Question) -> str:
        if isinstance(part, str):
            return part
        if part.predict and not lessons.is_slide:
            return lessons.feedback(part) or part.ask
        return f"{_asked(part)}\n\n{lessons.feedback(part)}"

    title = filled_in(step.title, lessons.experiment)
    text = filled_in("\n\n".join(map(words, parts)), lessons.experiment).strip()
    if lessons.is_slide:
        return Slide(title, text, "title" if number == 0 and _is_caption(text) else "full")
    return Slide(title, text, "below" if _is_caption(text) else "beside")


def speaker_texts(lessons: LessonPlayer) -> tuple[str, str]:
    """Give this step's notes with its answers, and the next step, both as Markdown."""
    number, steps = lessons.attempt.step, lessons.attempt.lesson.steps
    step = steps[number]
    keys = (
        text
        for question in step.questions
        for text in (
            f"**Answer:** {question.answer}" if question.choices and question.answer else "",
            question.solution,
        )
    )
    now = "\n\n".join((f"### {step.title}", step.notes, *keys))
    after = _preview(steps[number + 1], lessons) if steps[number + 1 :] else "### This is the last step"
    return filled_in(now, lessons.experiment), after


def _preview(step: Step, lessons: LessonPlayer) -> str:
    parts = (part if isinstance(part, str) else _asked(part) for part in step.parts)
    text = "\n\n".join((f"### Next: {step.title}", *parts))
    return filled_in(text, step.scene.experiment_for(lessons.student) if step.scene else None)


def _asked(question: Question) -> str:
    """The choices have letters, so that a class can vote for them."""
    choices = (
        f"> **{chr(ord('A') + number % 26)})**\u2003{' '.join(choice.split())}"
        for number, choice in enumerate(question.choices)
    )
    ask = question.ask.strip()
    return "\n\n".join((f"__{ask}__" if _is_caption(ask) and "\n\n" not in ask else ask, *choices))


def _is_caption(text: str) -> bool:
    tokens = markdown().parse(text)
    inside = (part.type for token in tokens for part in token.children or ())
    is_plain = all(token.type in ("paragraph_open", "inline", "paragraph_close") for token in tokens)
    letters = len(re.sub(r"\\[A-Za-z]+|[$*{}]|\(try:[^)]*\)", "", text))
    return is_plain and "image" not in inside and len(tokens) <= 6 and letters <= _LONGEST_CAPTION
