"""What the class and the speaker read at a step of a lesson that is presented. All texts are Markdown."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import cycle
from string import ascii_uppercase
from typing import Literal, NamedTuple

from estlab.engine.core.data_file import DataFile
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Step, filled_in
from estlab.engine.lessons.markdown import markdown
from estlab.engine.workspace.lesson_player import LessonPlayer

_LONGEST_CAPTION = 200  # This many letters make two lines under the plots.
_MOST_CAPTION_PARAGRAPHS = 2
# LaTeX's commands, marks of emphasis and the targets of links take no room on a slide.
_UNSEEN_MARKUP = re.compile(r"\\[A-Za-z]+|[$*{}]|\(try:[^)]*\)")
_WIDE_SPACE = "\u2003"

# The text is that of a title page, or fills the screen, or stands beside or below the plots.
Place = Literal["title", "full", "beside", "below"]
Parts = tuple[str | Question, ...]


@dataclass(frozen=True)
class Slide:
    title: str
    text: str
    place: Place
    number: str  # It reads "3 / 35". The title page has none.
    files: Mapping[str, DataFile]  # Its figures are among these.

    @property
    def has_plots(self) -> bool:
        return self.place in ("beside", "below")


class SpeakerTexts(NamedTuple):
    notes: str  # They include the answers to the step's questions.
    next_step: str


def current_slide(lessons: LessonPlayer) -> Slide:
    """Give what the class sees now."""
    attempt = lessons.attempt
    is_covered = bool(lessons.covering())
    has_plots = not lessons.is_slide
    parts = attempt.lesson.steps[attempt.step].parts[: lessons.parts_in_sight]
    return slide_of(
        attempt.lesson, attempt.step, parts, lessons.experiment, is_covered, has_plots, lessons.feedback
    )


def slide_of(
    lesson: Lesson,
    number: int,
    parts: Parts,
    experiment: Experiment | None,
    is_covered: bool,
    has_plots: bool,
    feedback: Callable[[Question], str],
) -> Slide:
    """Give the slide with these parts of a step. A short text stands below the plots, a longer one beside.

    If it `is_covered`, its result waits for a prediction. `feedback` gives what is said after a question.
    """
    step = lesson.steps[number]
    parts = _parts_on_slide(parts, is_covered, has_plots)
    paragraphs = (_part_text(part, has_plots, feedback) for part in parts)
    text = filled_in("\n\n".join(paragraphs), experiment).strip()
    place: Place
    if has_plots:
        place = "below" if _is_caption(text) else "beside"
    else:
        place = "title" if number == 0 and _is_caption(text) else "full"
    count = f"{number} / {len(lesson.steps) - 1}" if number else ""
    return Slide(filled_in(step.title, experiment), text, place, count, lesson.files)


def speaker_texts(lessons: LessonPlayer) -> SpeakerTexts:
    step, *later_steps = lessons.attempt.lesson.steps[lessons.attempt.step :]
    paragraphs = [f"### {step.title}", step.notes]
    for question in step.questions:
        if question.choices and question.answer:
            paragraphs.append(f"**Answer:** {question.answer}")
        paragraphs.append(question.solution)
    notes = filled_in("\n\n".join(paragraphs), lessons.experiment)
    if not later_steps:
        return SpeakerTexts(notes, "### This is the last step")
    return SpeakerTexts(notes, _preview(later_steps[0], lessons))


def _parts_on_slide(parts: Parts, is_covered: bool, has_plots: bool) -> Parts:
    """A prediction cuts its step in two: what leads up to it, and what is said beside the result."""
    predictions = [number for number, part in enumerate(parts) if isinstance(part, Question) and part.predict]
    if predictions and is_covered:
        return parts[: max(predictions) + 1]
    if predictions and has_plots:
        return parts[min(predictions) :]
    return parts


def _part_text(part: str | Question, has_plots: bool, feedback: Callable[[Question], str]) -> str:
    """Beside the result, a prediction gives way to its answer. Any other question is followed by it."""
    if isinstance(part, str):
        return part
    if part.predict and has_plots:
        return feedback(part) or part.ask
    return f"{_question_text(part)}\n\n{feedback(part)}"


def _preview(step: Step, lessons: LessonPlayer) -> str:
    parts = (part if isinstance(part, str) else _question_text(part) for part in step.parts)
    text = "\n\n".join((f"### Next: {step.title}", *parts))
    return filled_in(text, step.scene.experiment_for(lessons.student) if step.scene else None)


def _question_text(question: Question) -> str:
    """Give a short question in bold, and its choices with letters, so that a class can vote for them."""
    ask = question.ask.strip()
    is_short = _is_caption(ask) and "\n\n" not in ask
    paragraphs = [f"__{ask}__" if is_short else ask]
    for letter, choice in zip(cycle(ascii_uppercase), question.choices):
        on_one_line = " ".join(choice.split())
        paragraphs.append(f"> **{letter})**{_WIDE_SPACE}{on_one_line}")
    return "\n\n".join(paragraphs)


def _is_caption(text: str) -> bool:
    """Tell whether the text is one or two short paragraphs, with no figure, list or the like."""
    tokens = markdown().parse(text)
    kinds = [token.type for token in tokens]
    has_only_paragraphs = set(kinds) <= {"paragraph_open", "inline", "paragraph_close"}
    has_figure = any(child.type == "image" for token in tokens for child in token.children or ())
    letters = len(_UNSEEN_MARKUP.sub("", text))
    is_short = kinds.count("paragraph_open") <= _MOST_CAPTION_PARAGRAPHS and letters <= _LONGEST_CAPTION
    return has_only_paragraphs and is_short and not has_figure
