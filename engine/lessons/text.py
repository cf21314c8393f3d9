"""Reads a lesson from its Markdown."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting
from estlab.engine.lessons.blocks import FencedBlock, Keys, Switch, mistake
from estlab.engine.lessons.lesson import Lesson, Question, Scene, Step, file_key
from estlab.engine.lessons.notes import speaker_notes
from estlab.engine.lessons.outline import ProseBlock, TitleLine, pieces
from estlab.engine.lessons.prose_checks import check_notes_are_closed, check_nothing_is_misplaced, check_prose
from estlab.engine.lessons.questions import question_of
from estlab.engine.lessons.scenes import Fetch, scene_of

MAX_CHARACTERS = 500_000
MAX_STEPS = 300

# It finds an unusual space after the mark of a title, a list or a quote, where Markdown needs a plain one.
# A Mac types a no-break space when Alt is still down from the #, and pasted text brings others.
_ODD_SPACE = re.compile(
    r"^[\u200b\ufeff]*([ \t]*(?:#{1,6}|[-*+>]|\d+[.)]))[ \u00a0\u2000-\u200b\u202f\u3000]", re.MULTILINE
)


class LessonKeys(Keys):
    hand_in: Switch = False


@dataclass
class _Section:
    """All that stands from one title to the next. It becomes a step."""

    title: TitleLine
    body: list[FencedBlock | ProseBlock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def parse_lesson(
    text: str, source: str, fetch: Fetch, path: Path | None = None, strict: bool = False
) -> Lesson:
    """Return the lesson, or refuse it with the line of its first mistake. Messages call it `source`.

    An author's text is read with `strict`, which reports its slips too. The lesson inside saved work is
    not. Its steps must stay as they were when it was saved, and a retired setting, or a figure or equation
    that cannot be drawn, must not keep a student from their answers.
    """
    reader = _StepReader(fetch, strict)
    try:
        if len(text) > MAX_CHARACTERS:
            raise mistake(1, f"a lesson may have {MAX_CHARACTERS:,} characters.")
        if strict:
            text = _ODD_SPACE.sub(r"\1 ", text)
        for section in _sections(text, strict):
            reader.add_step(section)
    except InputError as error:
        raise InputError(f"{source}, {error}", line=error.line) from None
    return Lesson(text, tuple(reader.steps), reader.hand_in, reader.files, path)


def _sections(text: str, strict: bool) -> list[_Section]:
    """Return the lesson's sections, each with its speaker's notes."""
    sections: list[_Section] = []
    for piece in pieces(text):
        if strict and not isinstance(piece, FencedBlock):
            check_notes_are_closed(piece.line, piece.text)
        if strict and isinstance(piece, ProseBlock):
            check_nothing_is_misplaced(piece.line, piece.text)

        if isinstance(piece, TitleLine):
            if not sections and piece.level > 1:
                break
            sections.append(_Section(piece))
        elif sections:
            sections[-1].body.append(piece)
        elif isinstance(piece, FencedBlock) or piece.text.strip():
            break  # Only blank lines may come before the title.
    if not sections:
        raise mistake(1, "a lesson starts with its title, on a line such as: # My lesson")
    if len(sections) > MAX_STEPS:
        raise mistake(sections[MAX_STEPS].title.line, f"a lesson may have {MAX_STEPS} steps.")

    later_starts = [section.title.line for section in sections[1:]]
    for line, note in speaker_notes(text):
        sections[bisect_right(later_starts, line)].notes.append(note)
    return sections


class _StepReader:
    """Turns sections into steps, and gathers what belongs to the whole lesson on the way."""

    def __init__(self, fetch: Fetch, strict: bool) -> None:
        self.steps: list[Step] = []
        self.files: dict[str, DataFile] = {}
        self.hand_in = False
        self._fetch = fetch
        self._strict = strict
        self._question_ids: set[str] = set()

    def add_step(self, section: _Section) -> None:
        scene = self._scene(section)
        parts: list[str | Question] = []
        for piece in section.body:
            if isinstance(piece, ProseBlock):
                if piece.text.strip():
                    self._check_prose(piece.line, piece.text, scene)
                    parts.append(piece.text.strip("\n"))
            elif piece.kind == "lesson":
                self.hand_in = piece.read(LessonKeys, piece.values(), "a lesson block").hand_in
            elif piece.kind == "question":
                parts.append(self._question(piece, scene))
        title = section.title
        is_slide = title.is_slide or scene is None
        self.steps.append(
            Step(title.line, title.words, tuple(parts), scene, is_slide, "\n\n".join(section.notes))
        )

    def _scene(self, section: _Section) -> Scene | None:
        """Return the scene that the section sets up, or else that of the step before."""
        blocks = [
            piece for piece in section.body if isinstance(piece, FencedBlock) and piece.kind == "experiment"
        ]
        if len(blocks) > 1:
            raise mistake(
                blocks[1].line, "a step has one experiment. Start another step with ## and a title."
            )
        if blocks:
            return scene_of(blocks[0], self._fetch_once, self._strict)
        return self.steps[-1].scene if self.steps else None

    def _question(self, block: FencedBlock, scene: Scene | None) -> Question:
        question = question_of(block, len(self._question_ids) + 1, scene)
        if question.id in self._question_ids:
            raise mistake(block.line_of("id"), f"another question already has the id {question.id}.")
        self._question_ids.add(question.id)
        texts = [("ask", question.ask), ("solution", question.solution)]
        texts += [("choices", choice) for choice in question.choices]
        for key, text in texts:
            if self._strict:
                check_notes_are_closed(block.line_of(key), text)
            self._check_prose(block.line_of(key), text, scene)
        return question

    def _check_prose(self, first_line: int, text: str, scene: Scene | None) -> None:
        check_prose(first_line, text, scene, partial(self._fetch_once, setting=None), self._strict)

    def _fetch_once(self, name: str, setting: Setting | None) -> DataFile:
        """Return the file, and keep it for the lesson to carry."""
        key = file_key(name, setting)
        if key not in self.files:
            self.files[key] = self._fetch(name, setting)
        return self.files[key]
