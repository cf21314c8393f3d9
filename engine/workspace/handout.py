"""What stands on each page of a lesson's handout. The pages are the slides that a clicker goes through."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from estlab.engine.core.panel_state import PanelState
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Step, Student, filled_in, spelled_answer
from estlab.engine.workspace.slides import Slide, slide_of


@dataclass(frozen=True)
class HandoutOptions:
    answers: bool = True  # Without them, no prediction is revealed, and what a slide hides stays hidden.
    notes: bool = False  # The speaker's notes stand under each slide.
    student: Student | None = None  # The runs have the settings that this student gets.


@dataclass(frozen=True)
class HandoutPage:
    lesson: Lesson
    number: int  # of the step
    options: HandoutOptions
    is_covered: bool  # The result waits for a prediction.
    has_notes: bool

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.number]

    @property
    def has_plots(self) -> bool:
        return not (self.step.is_slide or self.is_covered)

    @property
    def asks_for_numbers(self) -> bool:
        """Whether it gives an answer that is worked out from the step's run."""
        has_numbers = any(question.kind == "number" for question in self.step.questions)
        return has_numbers and self.options.answers and not self.is_covered

    @property
    def experiment(self) -> Experiment | None:
        return self.step.scene.experiment_for(self.options.student) if self.step.scene else None

    @property
    def notes(self) -> str:
        return filled_in(self.step.notes, self.experiment).strip() if self.has_notes else ""

    def panels(self) -> PanelState:
        """Give the panels as they are when the lecturer turns the page, with all revealed that is to be."""
        assert self.step.scene is not None
        panels = self.step.scene.panels
        return replace(panels, hidden=panels.omitted) if self.options.answers else panels

    def slide(self, numbers: Mapping[str, float]) -> Slide:
        """`numbers` holds the answers that the step's run gives, by the IDs of their questions."""
        feedback = partial(self._feedback, numbers)
        return slide_of(self.lesson, self.number, self.experiment, self.is_covered, self.has_plots, feedback)

    def _feedback(self, numbers: Mapping[str, float], question: Question) -> str:
        if self.is_covered or not self.options.answers:
            return ""
        expected = numbers.get(question.id) if question.kind == "number" else question.answer
        verdict = "" if expected is None else f"**Answer:** {spelled_answer(expected)}."
        return f"{verdict} {question.solution}".strip()


def may_show_answers(lesson: Lesson) -> bool:
    """Tell whether a handout may have answers. A student's sheet must keep the results that it covers."""
    return lesson.has_key or not lesson.hand_in


def handout_pages(lesson: Lesson, options: HandoutOptions) -> Iterator[HandoutPage]:
    """Yield a page for each step. A prediction has a second page, with the result that it uncovers."""
    last_predictions = {  # the number of a step, by its scene
        lesson.steps[number].scene: number for number, question in lesson.questions() if question.predict
    }
    for number, step in enumerate(lesson.steps):
        last_prediction = last_predictions.get(step.scene)
        is_covered = last_prediction is not None and (number <= last_prediction or not options.answers)
        yield HandoutPage(lesson, number, options, is_covered, has_notes=options.notes)
        if number == last_prediction and options.answers:
            yield HandoutPage(lesson, number, options, is_covered=False, has_notes=False)
