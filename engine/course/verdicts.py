"""What marking found in each file, and whose work the files are."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from estlab.engine.core.lab import Cell
from estlab.engine.course.hand_ins import HandedFile, Sender, sender_of
from estlab.engine.lessons.lesson import Lesson, Student
from estlab.engine.workspace.work_schema import SUFFIX

_MOST_NAMED = 5
_UNUSABLE = "This student also handed in {}, which could not be marked. {}"


@dataclass
class Verdict:
    file: str
    name: str = ""
    id: str = ""
    lesson: str = ""
    real: str = ""
    code: str = ""
    answers: dict[str, Cell] = field(default_factory=dict)
    marks: dict[str, float | None] = field(default_factory=dict)  # None is left to the marker.
    out_of: float = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    about: dict[str, list[str]] = field(default_factory=dict)  # the questions that a note is confined to
    expected: dict[str, str] = field(default_factory=dict)  # the right answers for this student
    sheet: Lesson | None = None  # that it was marked by

    source: HandedFile | None = None
    report: HandedFile | None = None  # the student's PDF
    sender: Sender | None = None
    owner: str = ""  # It is the same for all that one student handed in.
    last_answered: float = 0.0
    # Two files that share any of these are versions or copies of one another.
    digest: str = ""
    stamps: set[str] = field(default_factory=set)
    first_id: str = ""

    def note(self, text: str, *questions: str) -> None:
        self.notes.append(text)
        self.about[text] = list(questions)

    @property
    def key(self) -> str:
        return Student("", self.id).key


def words_of(name: str) -> list[str]:
    """Split a name into words that have no capitals, accents or punctuation."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", bare)


def spellings(name: str) -> set[str]:
    """Give a name with each of its words first, and no spaces. Canvas has Ada Lovelace as lovelaceada."""
    words = words_of(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def runs_of_words(text: str) -> set[str]:
    """Give each stretch of words with no spaces, since one may be a name, as in "Report Ada Lovelace v2"."""
    words = words_of(text)[:12]
    return {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}


def one_for_each_student(verdicts: Sequence[Verdict], others: Sequence[HandedFile]) -> list[Verdict]:
    """Keep each student's latest work on each sheet. Whoever sent only other files gets a verdict too."""
    kept = [latest for each in _by_student(verdicts).items() for latest in _latest(*each)]
    _flag_copies(kept)
    owners = _Owners(kept)
    for file in others:
        if not (found := owners.of(file)):
            found = [_without_work(file)]
            kept += found
            owners.add(found[0])
        for verdict in found:
            if file.suffix == ".pdf":
                verdict.report = file
            elif file.problem and verdict.source is not file:
                verdict.notes.append(_UNUSABLE.format(file.name, file.problem))
    for verdict in kept:
        verdict.name = verdict.name or (verdict.sender.name if verdict.sender else "")
    return sorted(kept, key=lambda verdict: verdict.file)


def _signs_of_owner(verdict: Verdict) -> Iterator[tuple[str, ...]]:
    """The account tells whose a file is. With none, two of the name, the ID and an answer must agree."""
    name = " ".join(sorted(words_of(verdict.name)))
    if name and verdict.key:
        yield "name and ID", name, verdict.key
    for stamp in verdict.stamps:
        yield from ((kind, text, stamp) for kind, text in (("name", name), ("ID", verdict.key)) if text)


def _are_strangers(a: Verdict, b: Verdict) -> bool:
    return bool(a.key and b.key) and a.key != b.key and not spellings(a.name) & spellings(b.name)


def _by_student(verdicts: Sequence[Verdict]) -> dict[str, list[Verdict]]:
    groups: dict[str, list[Verdict]] = defaultdict(list)
    owners: dict[tuple[str, ...], str] = {}
    for verdict in sorted(verdicts, key=lambda verdict: verdict.sender is None):
        signs = list(_signs_of_owner(verdict))
        known = next(
            (owners[sign] for sign in signs if sign in owners), f"file {verdict.file} {verdict.digest}"
        )
        owner = verdict.sender.account if verdict.sender else known
        if any(_are_strangers(verdict, other) for other in groups[owner]):
            owner = f"{owner} {verdict.key}"  # A name such as sheet_1_2027_ada only looks like an account.
        groups[owner].append(verdict)
        for sign in signs:
            owners.setdefault(sign, owner)
    return groups


def _latest(owner: str, versions: list[Verdict]) -> Iterator[Verdict]:
    """A download may give all its files one date, so the time of the last answer counts first."""
    versions = sorted(versions, key=lambda v: (v.last_answered, v.source.modified if v.source else 0, v.file))
    lessons = sorted({verdict.lesson for verdict in versions if verdict.lesson}) or [""]
    for lesson in lessons:
        *earlier, last = (verdict for verdict in versions if verdict.lesson == lesson)
        notes = [
            f"This student also handed in {verdict.file}. It is the earlier version, so it was not marked."
            for verdict in earlier
            if verdict.digest != last.digest
        ]
        notes += [
            _UNUSABLE.format(verdict.file, " ".join(verdict.problems))
            for verdict in versions
            if lesson and not verdict.lesson
        ]
        stamps = last.stamps.union(*(verdict.stamps for verdict in earlier))
        sender = next((verdict.sender for verdict in versions if verdict.sender), None)
        notes, problems = [*notes, *last.notes], [*last.problems]
        yield replace(last, owner=owner, sender=sender, stamps=stamps, problems=problems, notes=notes)


def _signs_of_copying(verdict: Verdict) -> Iterator[tuple[str, str]]:
    yield "is the same file as", verdict.digest
    yield "has the same ID as", verdict.key
    yield "got its settings from the same ID as", Student("", verdict.id, verdict.first_id).settings_key
    yield from (("shares saved answers with", stamp) for stamp in verdict.stamps)


def _flag_copies(verdicts: Sequence[Verdict]) -> None:
    holders = defaultdict(list)
    for verdict in verdicts:
        for sign in _signs_of_copying(verdict):
            holders[sign].append(verdict)
    for verdict in verdicts:
        twins: dict[str, str] = {}
        for how, value in _signs_of_copying(verdict):
            for twin in holders[how, value][: _MOST_NAMED + 2] if value else ():
                if twin.owner != verdict.owner:
                    twins.setdefault(twin.file, how)
        verdict.problems += [
            f"Duplicate: it {how} {file}." for file, how in sorted(twins.items())[:_MOST_NAMED]
        ]


class _Owners:
    """Finds whose a PDF or another file is: by its account, a name or ID, or the zip that it came in."""

    def __init__(self, kept: Sequence[Verdict]) -> None:
        self._holders: dict[tuple[str, str], list[Verdict]] = defaultdict(list)
        for verdict in kept:
            self.add(verdict)

    def add(self, verdict: Verdict) -> None:
        names = (("name", each) for each in (*spellings(verdict.name), verdict.key) if len(each) > 2)
        for sign in (*self._signs(verdict.file, verdict.sender), *names):
            self._holders[sign].append(verdict)

    def of(self, file: HandedFile) -> list[Verdict]:
        sender = sender_of(file.name)
        runs = sorted(runs_of_words(f"{file.path.parent.name} {file.path.stem}"), key=lambda r: (-len(r), r))
        signs = [*self._signs(file.name, sender), *(("name", run) for run in runs if not sender)]
        found = (self._holders.get(sign, []) for sign in signs)
        return next((holders for holders in found if len({each.owner for each in holders}) == 1), [])

    @staticmethod
    def _signs(name: str, sender: Sender | None) -> list[tuple[str, str]]:
        if sender:
            return [("account", sender.account)]
        path = PurePosixPath(name)
        folders = [("folder", str(path.parent))] if ".zip/" in name.lower() else []
        return [("stem", str(path.parent / path.stem)), *folders]


def _without_work(file: HandedFile) -> Verdict:
    sender = sender_of(file.name)
    problem = file.problem or f"No {SUFFIX} file was handed in, only {file.path.name}."
    return Verdict(file.name, problems=[problem], source=file, sender=sender, owner=f"file {file.name}")
