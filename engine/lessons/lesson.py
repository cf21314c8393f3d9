"""A lesson: steps of text and questions, each with the scene that it sets up."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from estlab.engine.core.charts import short
from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.lab import Lab
from estlab.engine.core.own_code import OWN
from estlab.engine.core.panel_state import PanelState
from estlab.engine.core.run import Position, Run, position_at
from estlab.engine.core.setting_text import parse_setting
from estlab.engine.core.settings import Control, Setting, Settings, spell
from estlab.engine.lab_common.own import own_names
from estlab.engine.labs import Experiment
from estlab.engine.lessons.formulas import evaluate

PLACEHOLDER = re.compile(r"\{\{ *(?P<key>[a-z_][a-z_0-9]*) *\}\}")  # It matches {{n_t}}.
LARGEST_NUMBER = 1e100

QuestionKind = Literal["number", "choice", "text"]

_LONGEST_ANSWER = 10_000
_ROUNDING = 1e-12  # An answer at the very edge of its tolerance is right, however the floats round.
# A question names its unit as in "by how many dB" or "give it in dB", but not as in "not in dB".
_ASKED_UNIT = re.compile(r"\b(?:how many|(?<!not )in) +([^\W\d]+|%)", re.IGNORECASE)
# A typed answer is read as a setting is, so it may have a decimal comma.
_A_NUMBER = Setting(
    "The answer", Control("", "", "", limits=(-LARGEST_NUMBER, LARGEST_NUMBER)), float, False, 0.0
)


@dataclass(frozen=True)
class Student:
    name: str
    id: str
    first_id: str = ""  # If the ID was corrected after it had chosen settings, this one still chooses them.

    @property
    def key(self) -> str:
        """The ID in a form that is the same however it was spaced or capitalised."""
        return "".join(unicodedata.normalize("NFKC", self.id).casefold().split())

    @property
    def settings_key(self) -> str:
        """The key of the ID that chooses this student's varied settings."""
        return Student("", self.first_id or self.id).key


@dataclass(frozen=True, eq=False)
class Scene:
    """The run that a step sets up, and what of it is shown."""

    line: int
    experiment: Experiment
    vary: Mapping[str, tuple[Any, ...]] = field(
        default_factory=dict
    )  # Each has its choices. A seed needs none.
    locked: frozenset[str] = frozenset()
    panels: PanelState = field(default_factory=PanelState)
    position: int | None = None  # The run pauses at this count of the status bar, or else plays to its end.
    phase: int = 0
    claims: tuple[str, ...] = ()
    pinned: "Scene | None" = None  # Its run is drawn faintly behind this one.

    def experiment_for(self, student: Student | None) -> Experiment:
        """Return the experiment with this student's varied settings.

        Each depends on the ID and its own name alone, so it is the same in every step.
        """
        student_key = student.settings_key if student else ""
        changes = {}
        for key, values in self.vary.items():
            digest = hashlib.blake2b(f"{student_key}\n{key}".encode(), digest_size=4).digest()
            number = int.from_bytes(digest, "big")
            changes[key] = values[number % len(values)] if values else number
        return Experiment(self.experiment.entry, self.experiment.settings.changed(changes))

    @property
    def locks_all(self) -> bool:
        """Whether it leaves only the display settings and the student's code free."""
        return self.locked.issuperset(result_keys(self.experiment.settings))

    def goal(self, lab: Lab[Any, Any]) -> Position:
        """Return the moment that the step shows."""
        return position_at(lab, self.position, self.phase)

    def is_reached_by(self, run: Run) -> bool:
        """Return whether the run has come as far as the step shows."""
        progress = run.progress
        if self.position is None:
            return progress.done >= progress.total
        return progress.done >= min(progress.total, self.position)


@dataclass(frozen=True)
class Question:
    line: int
    id: str
    kind: QuestionKind
    ask: str
    choices: tuple[str, ...] = ()
    predict: bool = False
    marks: float = 1
    answer: str | float | None = None  # It is a choice, a number or a formula. Students have None.
    tolerance: float = 0.0
    relative: bool = False  # The tolerance is a share of the answer.
    solution: str = ""
    requires: tuple[
        str, ...
    ] = ()  # These formulas must hold in the student's run, or the answer earns nothing.

    @property
    def reads_results(self) -> bool:
        """Whether its answer is looked up in the run's tables, and not worked out from settings alone."""
        formulas = " ".join((str(self.answer), *self.requires))
        return self.kind == "number" and bool(re.search(r"\b(value|table) *\(", formulas))

    def number_in(self, text: str) -> float:
        """Return the number in a typed answer, which may end in the unit that the question asks for."""
        for unit in _ASKED_UNIT.findall(self.ask):
            spelling = "%|percent" if unit in ("%", "percent") else re.escape(unit)
            text = re.sub(rf"(?<=\d)\s*(?:{spelling})$", "", text.strip(), flags=re.IGNORECASE)
        return read_number(text)

    def objection(self, text: str) -> str:
        """Say why this text cannot be kept as an answer, if it cannot."""
        if len(text) > _LONGEST_ANSWER:
            return f"An answer may have {_LONGEST_ANSWER:,} characters, and this has {len(text):,}."
        if self.predict and not text:
            return "Make a prediction first."
        try:
            if self.kind == "number" and text:
                self.number_in(text)
        except InputError as error:
            return str(error)
        return ""

    def expected(self, run: Run | None, given: str = "") -> str | float | None:
        """Return the right answer, or raise an InputError if a formula has no value in this run.

        In a formula, 'own' is the student's estimator. Of several, it is the one that fits `given` best.
        """
        if self.kind != "number" or not isinstance(self.answer, str):
            return self.answer
        values = []
        errors = []
        for name in self._reaching_goal(run) or _own_names_in(run):
            try:
                values.append(evaluate(self.answer, run, own=name))
            except InputError as error:
                errors.append(error)
        if not values:
            raise errors[0]
        return min(values, key=lambda value: abs(value - self.number_in(given))) if given else values[0]

    def misses_goal(self, run: Run | None) -> bool:
        """Return whether the run fails what the question `requires`."""
        return not self._reaching_goal(run)

    def _reaching_goal(self, run: Run | None) -> list[str]:
        """Return the names of the student's estimators for which `requires` holds."""
        return [name for name in _own_names_in(run) if _all_hold(self.requires, run, name)]

    def is_right(self, given: str, run: Run | None) -> bool | None:
        """Return whether the given answer is right, or None if the right one is not known."""
        if self.answer is not None and self.misses_goal(run):
            return False
        expected = self.expected(run, given)
        if expected is None:
            return None
        if isinstance(expected, str) or not given:
            return given == expected
        allowed = self.tolerance * abs(expected) if self.relative else self.tolerance
        return abs(self.number_in(given) - expected) <= allowed + _ROUNDING * abs(expected)


def _own_names_in(run: Run | None) -> tuple[str, ...]:
    """Return the names that 'own' can stand for in a formula."""
    names = own_names(run.lab.settings.own_code) if run else ()
    return names or (OWN,)


def _all_hold(formulas: tuple[str, ...], run: Run | None, own: str) -> bool:
    """Return whether the formulas hold. One with no value, as when no code is running, does not."""
    try:
        return all(evaluate(formula, run, own=own) for formula in formulas)
    except InputError:
        return False


def result_keys(settings: Settings) -> list[str]:
    """Return the keys of the settings that change the results, apart from the student's code."""
    return [
        key
        for key, setting in settings.declared().items()
        if setting.control.effect != "redraw" and key != settings.code_key()
    ]


def spelled_answer(expected: str | float) -> str:
    """Return a right answer as it stands in a sentence, with no full stop."""
    return expected.rstrip(".") if isinstance(expected, str) else short(expected)


def read_number(text: str) -> float:
    """Return the number that a student typed, or refuse the text."""
    try:
        number = parse_setting(_A_NUMBER, text)
    except InputError as error:
        if "could be" in str(error):  # The message names both meanings of a number such as 1,250.
            raise
        number = math.nan
    if not _A_NUMBER.allows(number):
        raise InputError(f"Type one number, such as -3.5 or 2e-4. This is not one: {text[:40]}")
    return number


@dataclass(frozen=True)
class Step:
    line: int
    title: str
    parts: tuple[str | Question, ...]  # A text is Markdown.
    scene: Scene | None  # A step that sets none has that of the one before.
    is_slide: bool = False  # While presenting, it takes the place of the plots.
    notes: str = ""  # They are for the speaker alone.

    @property
    def questions(self) -> list[Question]:
        return [part for part in self.parts if isinstance(part, Question)]


@dataclass(frozen=True, eq=False)
class Lesson:
    text: str
    steps: tuple[Step, ...]  # The first is the page under the title.
    hand_in: bool
    files: Mapping[str, DataFile]  # The text names these. See `file_key`.
    path: Path | None = None

    @property
    def title(self) -> str:
        return self.steps[0].title

    @property
    def has_key(self) -> bool:
        """Whether this copy holds any answer or solution."""
        return any(question.answer is not None or question.solution for _, question in self.questions())

    @property
    def varies(self) -> bool:
        return any(step.scene and step.scene.vary for step in self.steps)

    @property
    def needs_student(self) -> bool:
        return self.hand_in or self.varies

    def questions(self) -> Iterator[tuple[int, Question]]:
        """Return each question with the number of its step."""
        return ((number, question) for number, step in enumerate(self.steps) for question in step.questions)


def file_key(name: str, setting: Setting | None = None) -> str:
    """Return a file's key in `Lesson.files`. A file that no setting takes is a figure."""
    return f"{setting.control.file if setting else 'figure'}:{name}"


def filled_in(text: str, experiment: Experiment | None) -> str:
    """Replace each {{setting}} with its value."""
    if experiment is None:
        return text
    settings = experiment.settings
    return PLACEHOLDER.sub(lambda found: spell(getattr(settings, found["key"], found.group())), text)
