"""Lessons as Markdown: reading one, and making its copy for students."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import tomli_w

from estlab.engine.core.data_file import DataFile
from estlab.engine.core.errors import InputError
from estlab.engine.core.settings import Setting, did_you_mean
from estlab.engine.files.resources import linked_experiment
from estlab.engine.lessons.blocks import (
    KEY_OF_A_QUESTION,
    Block,
    Fetch,
    LessonKeys,
    mistake,
    question_of,
    scene_of,
)
from estlab.engine.lessons.lesson import PLACEHOLDER, Lesson, Question, Scene, Step, file_key
from estlab.engine.lessons.markdown import LONGEST_EQUATION, markdown, respelled
from estlab.engine.lessons.notes import speaker_notes, unclosed_note, without_hidden_parts, without_notes

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_CHARACTERS, MAX_STEPS = 500_000, 300

_BLOCKS = ("lesson", "experiment", "question")
_SLIDE = re.compile(r"\{ *\.slide *\}$")
# A Mac types a no-break space when Alt is still down from the #, and pasted text brings others.
_ODD_SPACE = re.compile(
    r"^[\u200b\ufeff]*([ \t]*(?:#{1,6}|[-*+>]|\d+[.)]))[ \u00a0\u2000-\u200b\u202f\u3000]", re.MULTILINE
)
_SLIPS = {
    # As text, a key would reach the students.
    r"^[ \t>]*((ask|solution|choices|claims) *= *[\"'\[]|(answer|tolerance) *= *[-\"'\d.])": (
        "this line is outside a block. Put it between ```question and ```, both at the left edge."
    ),
    r"^##[^#\s]": "a step's title needs a space after ##.",
}


def _block(token: "Token") -> Block | None:
    kind, line = token.info.strip().lower(), (token.map or [0])[0] + 1
    if token.type != "fence" or not kind:
        return None
    if kind in _BLOCKS and token.level:
        raise mistake(line, f"a {kind} block must start at the left edge, outside any list.")
    if kind not in _BLOCKS and (hint := did_you_mean(kind, _BLOCKS)):
        raise mistake(line, f"there is no block called {kind}.{hint}")
    if kind in _BLOCKS and re.search(r"^```\w", token.content, re.MULTILINE):
        raise mistake(line, f"this {kind} block is not closed. End it with a line of three backticks.")
    return Block(kind, line, token.content) if kind in _BLOCKS else None


def _pieces(text: str) -> Iterator[tuple[int, str, Any]]:
    """Give the "h1" and "h2" titles, the blocks and the prose in order, each with its first line."""
    lines = without_hidden_parts(text).split("\n")
    tokens, done = markdown().parse("\n".join(lines)), 0
    for token, following in zip_longest(tokens, tokens[1:]):
        is_title = token.type == "heading_open" and token.tag in ("h1", "h2") and not token.level
        if token.map and ((block := _block(token)) or (is_title and following)):
            yield done + 1, "prose", without_notes("\n".join(lines[done : token.map[0]]))
            title = without_notes(following.content).strip() if following else ""
            yield (token.map[0] + 1, "block", block) if block else (token.map[0] + 1, token.tag, title)
            done = token.map[1]
    yield done + 1, "prose", without_notes("\n".join(lines[done:]))


def _check_text(first: int, kind: str, text: str) -> None:
    """Refuse slips that would show the students what is not meant for them."""
    if unclosed := unclosed_note(text):
        raise mistake(first + unclosed[0], unclosed[1])
    for pattern, message in _SLIPS.items() if kind == "prose" else ():
        if found := re.search(pattern, text, re.MULTILINE):
            raise mistake(first + text.count("\n", 0, found.start()), message)


class _Reader:
    def __init__(self, fetch: Fetch, strict: bool) -> None:
        self.steps: list[Step] = []
        self.files: dict[str, DataFile] = {}
        self.hand_in = False
        self._fetch, self._strict, self._ids = fetch, strict, set[str]()

    def fetch(self, name: str, setting: Setting | None) -> DataFile:
        if (key := file_key(name, setting)) not in self.files:
            self.files[key] = self._fetch(name, setting)
        return self.files[key]

    def add_step(self, line: int, title: str, pieces: list[tuple[int, Any]], notes: list[str]) -> None:
        blocks = [piece for _, piece in pieces if isinstance(piece, Block)]
        scenes = [block for block in blocks if block.kind == "experiment"]
        if scenes[1:]:
            raise mistake(
                scenes[1].line, "a step has one experiment. Start another step with ## and a title."
            )
        inherited = self.steps[-1].scene if self.steps else None
        scene = scene_of(scenes[0], self.fetch) if scenes else inherited
        parts: list[str | Question] = []
        for first, piece in pieces:
            if isinstance(piece, str) and piece.strip():
                self._check_prose(first, piece, scene)
                parts.append(piece.strip("\n"))
            elif isinstance(piece, Block) and piece.kind == "lesson":
                self.hand_in = piece.read(LessonKeys, piece.values(), "a lesson block").hand_in
            elif isinstance(piece, Block) and piece.kind == "question":
                parts.append(self._question(piece, scene))
        bare = _SLIDE.sub("", title).rstrip()
        is_slide = bare != title or scene is None
        self.steps.append(Step(line, bare, tuple(parts), scene, is_slide, "\n\n".join(notes)))

    def _question(self, block: Block, scene: Scene | None) -> Question:
        question = question_of(block, len(self._ids) + 1, scene)
        if question.id in self._ids:
            raise mistake(block.line_of("id"), f"another question already has the id {question.id}.")
        self._ids.add(question.id)
        choices = (("choices", choice) for choice in question.choices)
        for key, text in (("ask", question.ask), ("solution", question.solution), *choices):
            if self._strict and (unclosed := unclosed_note(text)):
                raise mistake(block.line_of(key), unclosed[1])
            self._check_prose(block.line_of(key), text, scene)
        return question

    def _check_prose(self, first: int, text: str, scene: Scene | None) -> None:
        for found in PLACEHOLDER.finditer(text):
            if scene is None or found[1] not in scene.experiment.settings.declared():
                line = first + text.count("\n", 0, found.start())
                raise mistake(line, f"{found[0]} is not a setting of this step's experiment.")
        line = first
        for token in markdown().parse(text):
            line = first + token.map[0] if token.map else line
            for part in token.children or [token]:
                line += part.type in ("softbreak", "hardbreak")
                try:
                    self._check_token(part)
                except InputError as error:
                    raise mistake(line, str(error)) from None

    def _check_token(self, token: "Token") -> None:
        if token.type == "link_open" and (link := str(token.attrs["href"])).startswith("try:"):
            linked_experiment(link.removeprefix("try:"))
        try:
            if token.type == "image":
                self.fetch(unquote(str(token.attrs["src"])), None)
            elif token.type.startswith("math_"):
                _check_equation(token.content)
            elif token.type == "text" and re.search(r"!\[[^\[\]]*\]\(", token.content):
                raise InputError(
                    "write a figure as ![](a.png), or as ![](<a b.png>) if its name has a space."
                )
            elif token.type == "text" and re.search(r"\$\$|\$ ?\\[A-Za-z]", token.content):
                raise InputError("this equation is not closed. End it as it starts, with $ or $$.")
        except InputError:
            if self._strict:
                raise


def _check_equation(latex: str) -> None:
    from latex2mathml.converter import convert

    if len(latex) > LONGEST_EQUATION:
        raise InputError(f"an equation may have {LONGEST_EQUATION:,} characters. Is a $ missing?")
    bare = re.sub(r"\\.", "", latex)
    if bare.count("{") != bare.count("}"):
        raise InputError("the braces of this equation do not match.")
    try:
        converted = convert(respelled(latex))
    except Exception as error:  # its errors share no base class
        raise InputError(f"this equation cannot be typeset ({type(error).__name__}).") from None
    if unknown := re.search(r">(\\[A-Za-z]+)<", converted):
        raise InputError(f"{unknown[1]} is not a command that equations know.")


def parse_lesson(
    text: str, source: str, fetch: Fetch, path: Path | None = None, strict: bool = False
) -> Lesson:
    """strict: for an author's text, whose slips are reported.

    The lesson inside saved work is not read strictly. Its steps must stay as they were when it was saved,
    and a figure or equation that cannot be drawn must not keep a student from their answers.
    """
    reader = _Reader(fetch, strict)
    pages: list[tuple[int, str, list[tuple[int, Any]]]] = []
    try:
        if len(text) > MAX_CHARACTERS:
            raise mistake(1, f"a lesson may have {MAX_CHARACTERS:,} characters.")
        if strict:
            text = _ODD_SPACE.sub(r"\1 ", text)
        for line, kind, piece in _pieces(text):
            if strict and isinstance(piece, str):
                _check_text(line, kind, piece)
            if kind == "h1" or (pages and kind == "h2"):
                pages.append((line, piece, []))
            elif pages:
                pages[-1][2].append((line, piece))
            elif kind != "prose" or piece.strip():
                break
        if not pages:
            raise mistake(1, "a lesson starts with its title, on a line such as: # My lesson")
        if len(pages) > MAX_STEPS:
            raise mistake(pages[MAX_STEPS][0], f"a lesson may have {MAX_STEPS} steps.")
        notes, starts = [list[str]() for _ in pages], [page[0] for page in pages[1:]]
        for line, note in speaker_notes(text):
            notes[bisect_right(starts, line)].append(note)
        for page, its_notes in zip(pages, notes, strict=True):
            reader.add_step(*page, its_notes)
    except InputError as error:
        raise InputError(f"{source}, {error}", line=error.line) from None
    return Lesson(text, tuple(reader.steps), reader.hand_in, reader.files, path)


def student_text(lesson: Lesson) -> str:
    """Give the text without answers, tolerances, solutions, claims and comments."""
    return _public(lesson.text, (question for _, question in lesson.questions()))


def _public(text: str, questions: Iterator[Question]) -> str:
    parts = []
    for _, kind, piece in _pieces(text):
        if isinstance(piece, Block):
            values = {key: value for key, value in piece.values().items() if key not in KEY_OF_A_QUESTION}
            if isinstance(step := values.get("step"), dict):
                step.pop("claims", None)
            if piece.kind == "question" and (question := next(questions, None)):
                values |= {"id": question.id, "type": question.kind}
            parts.append(f"```{piece.kind}\n{tomli_w.dumps(values)}```")
        elif kind != "prose" or piece.strip():
            parts.append({"h1": "# ", "h2": "## ", "prose": ""}[kind] + piece.strip("\n"))
    return "\n\n".join(parts) + "\n"


def is_student_text(text: str, title: str) -> bool:
    """Whether this is a copy for students of a lesson with this title: it is laid out as one, with no key."""
    text = "\n".join(text.splitlines()) + "\n"
    try:
        return (
            _SLIDE.sub("", text.partition("\n")[0]).rstrip() == f"# {title}".rstrip()
            and _public(text, iter(())) == text
        )
    except InputError:
        return False
