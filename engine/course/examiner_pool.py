"""Examines many files at once, each in one of a few other processes.

Threads would not do: most of a check holds Python's interpreter lock.
"""

import copyreg
from collections import deque
from collections.abc import Generator, Mapping
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from estlab.engine.core.cancel import raise_if_cancelled
from estlab.engine.core.lab import LabEntry
from estlab.engine.core.processes import leave_ending_to_parent, start_process
from estlab.engine.core.run import THREADS
from estlab.engine.course.examiner import NO_FILE, Examiner
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.verdicts import Verdict
from estlab.engine.labs import find_lab
from estlab.engine.lessons.lesson import Lesson

_SECONDS_BETWEEN_LOOKS = 0.1  # So often, the wait looks whether the marker has cancelled.
_ENDED = "Its check ended unexpectedly, twice. Memory may have run out."

# A lesson holds its labs' entries, whose functions cannot go through a pipe. So an entry goes as its name.
copyreg.pickle(LabEntry, lambda entry: (find_lab, (entry.name,)))


class _Worker:
    """One process. It says that it is ready, gets the keys, and then answers each file with its verdicts."""

    def __init__(self, keys: Mapping[str, Lesson]) -> None:
        self._keys = keys
        self._process, self.pipe = start_process(_serve)
        self.digest_in_hand = ""  # It is empty while the process starts.

    def give(self, digest: str, content: bytes) -> None:
        """Hand over a file. If the process has ended, its next reply shows that."""
        is_first = not self.digest_in_hand
        self.digest_in_hand = digest
        with suppress(OSError):
            if is_first:
                self.pipe.send(self._keys)
            self.pipe.send_bytes(content)

    def reply(self) -> list[Verdict] | None:
        """Give what the process has sent, or None if it has ended."""
        try:
            verdicts: list[Verdict] = self.pipe.recv()
        except (EOFError, OSError):
            return None
        for verdict in verdicts:  # The marker's own lessons replace the copies that came through the pipe.
            verdict.sheet = self._keys.get(verdict.lesson, verdict.sheet)
        return verdicts

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def examined_side_by_side(
    files: Mapping[str, HandedFile], keys: Mapping[str, Lesson]
) -> Generator[tuple[str, list[Verdict]], None, None]:
    """Yield each file's digest and verdicts as they come. Closing the generator ends the processes.

    `files` are by their digests, and `keys` by their titles. No student's code is run. If no process can be
    started, it stops early and leaves the remaining files to the caller.
    """
    waiting = deque(files)
    retried: set[str] = set()
    workers: list[_Worker] = []
    most_workers = THREADS
    try:
        while True:
            while waiting and len(workers) < most_workers:
                try:
                    workers.append(_Worker(keys))
                except OSError:
                    most_workers -= 1
            if not workers:
                return

            worker = _first_to_speak(workers)
            digest = worker.digest_in_hand
            verdicts = worker.reply()
            if verdicts is not None:
                if digest:
                    yield digest, verdicts
            elif not digest:  # It ended while it was starting, as its successor might.
                most_workers -= 1
            elif digest not in retried:  # The cause may have been another file, or another program.
                retried.add(digest)
                waiting.append(digest)
            else:
                yield digest, [Verdict(NO_FILE, problems=[_ENDED])]

            if verdicts is not None and waiting:
                digest = waiting.popleft()
                worker.give(digest, files[digest].read())
            else:
                workers.remove(worker)
                worker.end()
    finally:
        for worker in workers:
            worker.end()


def _first_to_speak(workers: list[_Worker]) -> _Worker:
    """Wait until a worker has sent something or has ended, and give that worker."""
    by_pipe = {worker.pipe: worker for worker in workers}
    while True:
        raise_if_cancelled()
        for pipe in wait(list(by_pipe), _SECONDS_BETWEEN_LOOKS):
            return by_pipe[pipe]


def _serve(pipe: Any) -> None:
    """Be the other end of a `_Worker`. The empty list of verdicts says that it is ready."""
    leave_ending_to_parent()
    with suppress(EOFError, OSError):  # The parent has gone.
        pipe.send([])
        examiner = Examiner(pipe.recv(), run_code=False, threads=1)
        while True:
            pipe.send(examiner.examine(pipe.recv_bytes()))
