"""What stands on each page of a lesson's handout. The pages are the slides that a clicker goes through."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from estlab.engine.core.panel_state import PanelState
from estlab.engine.labs import Experiment
from estlab.engine.lessons.lesson import Lesson, Question, Step, Student, filled_in, spelled_answer
from estlab.engine.workspace.slides import Parts, Slide, slide_of


@dataclass(frozen=True)
class HandoutOptions:
    answers: bool = True  # Without them, no prediction is revealed, and what a slide hides stays hidden.
    notes: bool = False  # The speaker's notes stand under each slide.
    student: Student | None = None  # The runs have the settings that this student gets.


@dataclass(frozen=True)
class HandoutPage:
    lesson: Lesson
    number: int  # It is the step's place in the lesson, from 0.
    parts: Parts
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
    def needs_run(self) -> bool:
        """Whether it has plots, or gives an answer that is worked out from the step's run."""
        has_numbers = any(question.kind == "number" for question in self.step.questions)
        return self.has_plots or (has_numbers and self.options.answers and not self.is_covered)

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
        """Give the page's slide. `numbers` holds the answers that its run gives, by their questions' IDs."""
        feedback = partial(self._feedback, numbers)
        return slide_of(
            self.lesson, self.number, self.parts, self.experiment, self.is_covered, self.has_plots, feedback
        )

    def _feedback(self, numbers: Mapping[str, float], question: Question) -> str:
        """Give the answer and the solution that stand under a question, or "" if they are held back."""
        if self.is_covered or not self.options.answers:
            return ""
        is_formula = question.kind == "number" and isinstance(question.answer, str)
        expected = numbers.get(question.id) if is_formula else question.answer
        verdict = "" if expected is None else f"**Answer:** {spelled_answer(expected)}."
        return f"{verdict} {question.solution}".strip()


def may_show_answers(lesson: Lesson) -> bool:
    """Tell whether a handout may have answers. A student's sheet must keep the results that it covers."""
    return lesson.has_key or not lesson.hand_in


def handout_pages(lesson: Lesson, options: HandoutOptions) -> Iterator[HandoutPage]:
    """Yield a page for each step. A prediction has a second page, with the result that it uncovers."""
    predictions = [number for number, question in lesson.questions() if question.predict]
    for number, step in enumerate(lesson.steps):
        awaited = [each for each in predictions if lesson.steps[each].scene is step.scene]
        if options.answers:
            is_covered = any(each >= number for each in awaited)
        else:  # On a sheet to hand in, the plots of any later step could give a prediction away.
            is_covered = bool(awaited) or (lesson.hand_in and any(each < number for each in predictions))
        page = HandoutPage(lesson, number, step.parts, options, is_covered, has_notes=options.notes)
        yield page

        if number not in predictions:
            continue
        if options.answers and number == max(awaited):
            yield replace(page, is_covered=False, has_notes=False)
        elif later_parts := _later_questions(step):
            yield replace(page, parts=later_parts, has_notes=False)


def _later_questions(step: Step) -> Parts:
    """Give the questions after the step's last prediction. The text around them could give it away."""
    questions = step.questions
    last = max(number for number, question in enumerate(questions) if question.predict)
    return tuple(questions[last + 1 :])
