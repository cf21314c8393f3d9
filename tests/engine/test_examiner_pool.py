"""Files get the same verdicts in other processes, and one whose process dies harms no other."""

import multiprocessing
from dataclasses import replace

from classroom import LESSON, lesson_of, work

from estlab.engine.course.hand_ins import HandedFile
from estlab.engine.course.marking import Marker
from estlab.engine.workspace.work_writer import work_bytes


def handed(name, content):
    return HandedFile(name, lambda: content, is_work=True)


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

    monkeypatch.setattr("estlab.engine.course.marking.FILES_WORTH_PROCESSES", 1)
    monkeypatch.setattr("estlab.engine.course.marking.THREADS", 2)
    monkeypatch.setattr("estlab.engine.course.examiner_pool.THREADS", 1)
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
