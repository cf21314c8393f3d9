"""Work that is shared among the cores."""

import threading

import pytest

from estlab.engine.core.cancel import Cancelled, time_limit
from estlab.engine.core.parallel import in_parallel


def test_the_results_come_in_order():
    assert list(in_parallel(lambda number: number**2, range(50))) == [number**2 for number in range(50)]


def test_a_cancelled_caller_leaves_no_thread_behind():
    with time_limit(-1), pytest.raises(Cancelled):
        list(in_parallel(abs, range(50)))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("estlab-part")]


def test_a_part_does_its_own_parts_on_its_own_thread():
    def threads_of_part(_):
        return {threading.get_ident(), *in_parallel(lambda _: threading.get_ident(), range(5))}

    assert [len(threads) for threads in in_parallel(threads_of_part, range(3))] == [1, 1, 1]
