"""Checks and marks handed-in files. Each gets a verdict, whatever is wrong with any of them."""

import hashlib
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from estlab.engine.core.cancel import report_progress
from estlab.engine.core.errors import InputError
from estlab.engine.core.run import THREADS
from estlab.engine.course.examiner import Examiner
from estlab.engine.course.examiner_pool import examined_side_by_side
from estlab.engine.course.hand_ins import HandedFile, handed_in
from estlab.engine.course.people import people_of
from estlab.engine.course.verdicts import Verdict
from estlab.engine.lessons.lesson import Lesson

# Starting processes takes as long as checking a file or two, so fewer files than this are checked here.
FILES_WORTH_PROCESSES = 6


def verify(source: Path, lesson: Lesson | None, run_code: bool) -> list[Verdict]:
    """Give a verdict on each student's work on each sheet, in a file, a folder or a zip."""
    return Marker([lesson] if lesson else [], run_code).verify(handed_in(source))


class Marker:
    """It remembers each file that it has examined, so a late hand-in costs only its own check."""

    def __init__(self, keys: Sequence[Lesson], run_code: bool) -> None:
        self.keys = {lesson.title: lesson for lesson in keys}
        self._run_code = run_code
        self._examiner = Examiner(self.keys, run_code)
        self._verdicts_by_digest: dict[str, list[Verdict]] = {}

    def works_like(self, keys: Sequence[Lesson], run_code: bool) -> bool:
        """Tell whether a new marker with these choices would give the same verdicts."""
        same_keys = [lesson.text for lesson in keys] == [lesson.text for lesson in self.keys.values()]
        return same_keys and run_code == self._run_code

    def verify(self, files: Sequence[HandedFile]) -> list[Verdict]:
        """Give a verdict on each student's latest work on each sheet, with no class list."""
        people = people_of(self.examine(files), files)
        verdicts = [verdict for person in people for verdict in person.verdicts]
        return sorted(verdicts, key=lambda verdict: verdict.file)

    def examine(
        self, files: Sequence[HandedFile], seen: Callable[[], object] = lambda: None
    ) -> list[Verdict]:
        """Give a verdict on each sheet in each file of saved work. `seen` is called once for each file."""
        digests: dict[HandedFile, str] = {}
        unreadable = []
        new: dict[str, HandedFile] = {}  # Of files with the same bytes, only one needs a check.
        for file in files:
            report_progress(0, len(files))
            try:
                if file.is_work:
                    digest = hashlib.blake2b(file.read()).hexdigest()
                    digests[file] = digest
                    if digest not in self._verdicts_by_digest:
                        new.setdefault(digest, file)
            except InputError as error:
                unreadable.append(Verdict(file, problems=[str(error)]))

        known = len(files) - len(new)
        for _ in range(known):
            seen()
        with closing(self._verdicts_as_they_come(new)) as results:
            for done, (digest, verdicts) in enumerate(results, known + 1):
                self._verdicts_by_digest[digest] = verdicts
                report_progress(done, len(files))
                seen()

        return unreadable + [
            replace(verdict, source=file, digest=digest)
            for file, digest in digests.items()
            for verdict in self._verdicts_by_digest[digest]
        ]

    def _verdicts_as_they_come(
        self, files: Mapping[str, HandedFile]
    ) -> Generator[tuple[str, list[Verdict]], None, None]:
        """Yield each file's digest and verdicts, in any order."""
        left = dict(files)
        # A student's code runs in a process of its own, which only the main process may start.
        if len(files) >= FILES_WORTH_PROCESSES and THREADS > 1 and not self._run_code:
            with closing(examined_side_by_side(files, self.keys)) as results:
                for digest, verdicts in results:
                    del left[digest]
                    yield digest, verdicts
        for digest, file in left.items():
            yield digest, self._examiner.examine(file.read())
