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

_LOOK_EVERY = 0.1  # seconds between two looks at whether the marker has cancelled
_ENDED = "Its check ended unexpectedly. Memory may have run out."

# A lesson holds its labs' entries, whose functions cannot go through a pipe. So an entry goes as its name.
copyreg.pickle(LabEntry, lambda entry: (find_lab, (entry.name,)))


class _Worker:
    """One process. It says that it is ready, gets the keys, and then answers each file with its verdicts."""

    def __init__(self) -> None:
        self._process, self.pipe = start_process(_serve)
        self.digest = ""  # of the file in hand. It is empty until the first.

    def end(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


def examined_side_by_side(
    files: Mapping[str, HandedFile], keys: Mapping[str, Lesson]
) -> Generator[tuple[str, list[Verdict]], None, None]:
    """Yield each file's digest and verdicts as they come. Closing the generator ends the processes.

    `files` are by their digests, and `keys` by their titles. No student's code is run.
    """
    waiting = deque(files)
    workers: list[_Worker] = []
    try:
        while waiting or workers:
            while waiting and len(workers) < THREADS:
                workers.append(_Worker())
            worker = _first_to_speak(workers)
            verdicts = _reply_of(worker)
            if worker.digest:
                yield worker.digest, _with_own_keys(verdicts or [Verdict(NO_FILE, problems=[_ENDED])], keys)
            elif verdicts is None:
                raise RuntimeError("A process to check the hand-ins could not be started.")

            if verdicts is None or not waiting:
                workers.remove(worker)
                worker.end()
                continue
            with suppress(OSError):  # If the process has ended, its next reply shows that.
                if not worker.digest:
                    worker.pipe.send(keys)
                worker.digest = waiting.popleft()
                worker.pipe.send_bytes(files[worker.digest].read())
    finally:
        for worker in workers:
            worker.end()


def _first_to_speak(workers: list[_Worker]) -> _Worker:
    """Wait until a worker has sent something or has ended, and give that worker."""
    by_pipe = {worker.pipe: worker for worker in workers}
    while True:
        raise_if_cancelled()
        for pipe in wait(list(by_pipe), _LOOK_EVERY):
            return by_pipe[pipe]


def _reply_of(worker: _Worker) -> list[Verdict] | None:
    """Give what the worker has sent, or None if its process has ended."""
    try:
        verdicts: list[Verdict] = worker.pipe.recv()
    except (EOFError, OSError):
        return None
    return verdicts


def _with_own_keys(verdicts: list[Verdict], keys: Mapping[str, Lesson]) -> list[Verdict]:
    """Put the marker's lessons back in place of the copies that came through the pipe."""
    for verdict in verdicts:
        verdict.sheet = keys.get(verdict.lesson, verdict.sheet)
    return verdicts


def _serve(pipe: Any) -> None:
    """Be the other end of a `_Worker`. The empty list of verdicts says that it is ready."""
    leave_ending_to_parent()
    with suppress(EOFError, OSError):  # The parent has gone.
        pipe.send([])
        examiner = Examiner(pipe.recv(), run_code=False, threads=1)
        while True:
            pipe.send(examiner.examine(pipe.recv_bytes()))
