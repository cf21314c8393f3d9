"""Files get the same verdicts in other processes, and one whose process dies harms no other."""

import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from classroom import LESSON, lesson_of, work

from estlab.engine.core.cancel import Cancelled, obey
from estlab.engine.core.processes import start_process
from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.marking import Marker
from estlab.engine.lessons.library import BUNDLED, bundled_lesson
from estlab.engine.workspace.work_writer import work_bytes


def handed(name, content):
    return HandedFile(name, lambda: content, is_work=True)


def use_one_worker(monkeypatch):
    monkeypatch.setattr("estlab.engine.course.marking.FILES_WORTH_PROCESSES", 1)
    monkeypatch.setattr("estlab.engine.course.marking.THREADS", 2)
    monkeypatch.setattr("estlab.engine.course.examiner_pool.THREADS", 1)


def test_other_processes_give_the_same_verdicts_and_one_may_die(monkeypatch):
    key = lesson_of()
    files = [
        handed("honest", work_bytes(work("Ada", "1"))),
        handed("changed lock", work_bytes(work("Bo", "2", n_x=5))),
        handed("damaged", b"PK"),
    ]
    expected = Marker([key], run_code=False).examine(files)
    assert [len(verdict.problems) for verdict in expected] == [0, 2, 1]

    earlier = set(multiprocessing.active_children())

    def read_and_end_the_worker():
        for process in set(multiprocessing.active_children()) - earlier:
            process.kill()
            process.join()
        return LESSON.encode()

    use_one_worker(monkeypatch)
    fatal = HandedFile("fatal", read_and_end_the_worker, is_work=True)
    copy = replace(files[0], name="copy")
    seen = []
    lost, *found, copied = Marker([key], run_code=False).examine(
        [fatal, *files, copy], lambda: seen.append(1)
    )
    assert found == expected
    assert copied == replace(expected[0], source=copy)
    assert "ended unexpectedly" in lost.problems[0]
    assert len(seen) == 5
    assert set(multiprocessing.active_children()) == earlier


def test_a_file_whose_process_dies_once_is_checked_again(monkeypatch):
    content = work_bytes(work("Ada", "1"))
    earlier = set(multiprocessing.active_children())
    ended = []

    def read_and_end_the_first_worker():
        for process in set(multiprocessing.active_children()) - earlier:
            if not ended:
                process.kill()
                ended.append(process)
        return content

    use_one_worker(monkeypatch)
    file = HandedFile("unlucky", read_and_end_the_first_worker, is_work=True)
    (verdict,) = Marker([lesson_of()], run_code=False).examine([file])
    assert (len(ended), verdict.name, verdict.problems) == (1, "Ada", [])


def refuse_to_start(target):
    raise PermissionError


def end_at_once(target):
    return start_process(sys.getsizeof)


@pytest.mark.parametrize("start", [refuse_to_start, end_at_once])
def test_with_no_other_process_the_files_are_checked_in_this_one(monkeypatch, start):
    use_one_worker(monkeypatch)
    monkeypatch.setattr("estlab.engine.course.examiner_pool.start_process", start)
    (verdict,) = Marker([lesson_of()], run_code=False).examine([handed("a", work_bytes(work("Ada", "1")))])
    assert (verdict.name, verdict.real) == ("Ada", "yes")


def test_cancelling_ends_the_processes(monkeypatch):
    earlier = set(multiprocessing.active_children())
    flag = threading.Event()

    def start_and_cancel(target):
        flag.set()
        return start_process(target)

    use_one_worker(monkeypatch)
    monkeypatch.setattr("estlab.engine.course.examiner_pool.start_process", start_and_cancel)
    with ThreadPoolExecutor(1, initializer=obey, initargs=(flag,)) as thread, pytest.raises(Cancelled):
        thread.submit(Marker([], run_code=False).examine, [handed("a", b"PK")]).result()
    assert flag.is_set()
    assert set(multiprocessing.active_children()) == earlier


@pytest.mark.parametrize("name", BUNDLED)
def test_every_lesson_can_go_to_another_process(name):
    lesson = bundled_lesson(name)
    assert list(pickle.loads(pickle.dumps(lesson)).questions()) == list(lesson.questions())
