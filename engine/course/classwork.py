"""All that is known about one download of hand-ins. The window and `estlab verify` both work on it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from estlab.engine.course.choices import Choices
from estlab.engine.course.class_list import ClassList, read_class_list
from estlab.engine.course.filled_list import FilledList, proposed_heading
from estlab.engine.course.gradebook import Gradebook, sheets_in
from estlab.engine.course.hand_ins import HandedFile, added_late, handed_in
from estlab.engine.course.list_columns import Columns
from estlab.engine.course.marking import Marker
from estlab.engine.course.people import Person, people_of
from estlab.engine.course.store import Kind, Store
from estlab.engine.course.verdicts import Verdict
from estlab.engine.lessons.lesson import Lesson


class Classwork:
    """Making one only lists the files. `check` then does the slow work, and fills `people` and `books`."""

    def __init__(self, source: Path, late: Sequence[Path] = ()) -> None:
        """`late` are hand-ins to add to those that the store remembers."""
        self.source = source
        self.files: list[HandedFile] = handed_in(source)
        self.store = Store(source)
        self.choices = Choices(self.store, source)
        self.late_paths = list(dict.fromkeys([*self.choices.files(Kind.LATE_FILE), *map(Path.resolve, late)]))
        for path in filter(Path.exists, self.late_paths):
            self.files += added_late(path)

        self.class_list: ClassList | None = None
        self.people: list[Person] = []
        self.books: list[Gradebook] = []  # Each sheet has one, and the commonest sheet comes first.
        self._verdicts: list[Verdict] = []
        self._sheets: list[Lesson] = []

    def check(
        self, marker: Marker, class_list: Path | None, seen: Callable[[], object] = lambda: None
    ) -> None:
        """Check each file, and find its student. `seen` is called after each file."""
        if class_list:
            read_class_list(class_list, ())  # A list that is of no use is refused before the work begins.
        self._verdicts = marker.examine(self.files, seen)
        # If only PDFs came, the key tells which sheet they are about.
        keyed = [lesson for lesson in marker.keys.values() if any(lesson.questions())]
        self._sheets = sheets_in(self._verdicts) or keyed
        if class_list:
            self.class_list = read_class_list(class_list, [verdict.id for verdict in self._verdicts])
            if columns := self.choices.columns(self.class_list.headings):
                self.class_list.choose(columns)
        self._match()

    def warnings(self) -> list[str]:
        lost = (path for path in self.late_paths if not path.exists())
        return [f"The late hand-in {path} is no longer there." for path in lost]

    def assign(self, file: HandedFile, person: Person | None) -> None:
        """Give a file to a person or, with none, let the app decide again."""
        self.choices.assign(file.name, person.handle if person else "")
        self._match()

    def choose_columns(self, columns: Columns) -> None:
        """Overrule the class list's columns, and match the files again."""
        if self.class_list:
            self.class_list.choose(columns)
            self.choices.choose_columns(self.class_list.headings, columns)
            self._match()

    def filled_list(self, book: Gradebook, heading: str = "") -> FilledList | None:
        """Give the class list with the totals under this heading, or the one last chosen, or a proposal."""
        if self.class_list is None:
            return None
        heading = heading or self.choices.grade_heading(self.class_list.headings, book.sheet.title)
        return FilledList(self.class_list, book, heading or proposed_heading(self.class_list, book))

    def _match(self) -> None:
        self.people = people_of(self._verdicts, self.files, self.class_list, self.choices.owners())
        self.books = [Gradebook(sheet, self.people, self.store) for sheet in self._sheets]
