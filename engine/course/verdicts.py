"""What the checks found in one file, about one lesson."""

from dataclasses import dataclass, field
from enum import StrEnum

from estlab.engine.core.lab import Cell
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.lessons.lesson import Lesson, Student


class Reality(StrEnum):
    """Whether the runs gave the same results again. The marks file shows the values."""

    NO_RUNS = ""
    YES = "yes"
    NO = "no"
    PARTLY = "partly"
    NOT_CHECKED = "not checked"


class CodeCheck(StrEnum):
    """What became of the student's code. The marks file shows the values."""

    NO_WORK = ""
    NONE = "none"
    NOT_CHECKED = "not checked"
    RUN = "run"
    FAILED = "failed"


@dataclass
class Verdict:
    """A *problem* makes the work fail. A *note* is only something that the marker should read."""

    source: HandedFile
    student: Student | None = None  # The work's signature may differ from the class list.
    sheet: Lesson | None = None  # It was marked by this copy, which is the marker's if they gave one.
    report: HandedFile | None = None  # The student's PDF is found later, with the file's owner.

    # The keys of these three are the questions' IDs.
    answers: dict[str, Cell] = field(default_factory=dict)
    marks: dict[str, float | None] = field(default_factory=dict)  # None is left to the marker.
    expected: dict[str, str] = field(default_factory=dict)  # Each student has right answers of their own.

    real: Reality = Reality.NO_RUNS
    code: CodeCheck = CodeCheck.NO_WORK
    is_unchecked: bool = False  # A run behind an answer could not be repeated, even without the code.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions_of_note: dict[str, list[str]] = field(default_factory=dict)  # Other notes are about all.

    # Two files that share the digest of their bytes, or a stamp, are versions or copies of one another.
    digest: str = ""
    stamps: set[str] = field(default_factory=set)  # Each answer gets a random one when it is kept.
    last_answered: float = 0.0  # It counts seconds, as `HandedFile.modified` does.

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def name(self) -> str:
        return self.student.name if self.student else ""

    @property
    def id(self) -> str:
        return self.student.id if self.student else ""

    @property
    def key(self) -> str:
        """The ID, however it is spaced or capitalised."""
        return self.student.key if self.student else ""

    @property
    def lesson(self) -> str:
        """The lesson's title. It is empty if the file holds no lesson to mark."""
        return self.sheet.title if self.sheet else ""

    def note(self, text: str, *questions: str) -> None:
        """Add a note about these questions or, with none, about the whole work."""
        self.notes.append(text)
        self.questions_of_note[text] = list(questions)

    def notes_on(self, question: str) -> list[str]:
        """Give the notes about the whole work, and those about this question."""
        return [
            note
            for note in self.notes
            if not self.questions_of_note.get(note) or question in self.questions_of_note[note]
        ]
