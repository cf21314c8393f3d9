import threading
from concurrent.futures import ThreadPoolExecutor

from estlab.engine.core.caches import cached_property


def test_a_slow_property_does_not_hold_up_another_thread():
    began = threading.Event()
    may_end = threading.Event()

    class Snapshot:
        @cached_property
        def results(self):
            if threading.current_thread() is threading.main_thread():
                return ["saved"]
            began.set()
            may_end.wait(30)
            return ["recovery copy"]

    snapshot = Snapshot()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(lambda: snapshot.results)
        began.wait()
        first = snapshot.results
        may_end.set()
    assert first == ["saved"]
    assert slow.result() is snapshot.results is first
