import gc
import weakref
from unittest import mock

from PySide6.QtGui import QPixmap, QPixmapCache

from estlab.gui.memory import Collector


def test_memory_goes_back_once_work_has_ended_however_few_objects_it_made(qapp, monkeypatch):
    monkeypatch.setattr("estlab.gui.memory.gc", mock.Mock(wraps=gc, freeze=mock.Mock(), disable=mock.Mock()))
    monkeypatch.setattr("estlab.engine.core.heap._ask_glibc", glibc := mock.Mock())
    monkeypatch.setattr("estlab.gui.memory.time", mock.Mock(process_time=lambda: 9.0))
    collector, loop = Collector(None), mock.NonCallableMock()
    gc.collect(0)
    loop.itself, garbage = loop, weakref.ref(loop)
    del loop
    assert QPixmapCache.insert("drawn", QPixmap(8, 8))
    for _ in range(4):
        collector._collect()
    assert garbage() is None
    assert not QPixmapCache.find("drawn", QPixmap())
    assert glibc.call_args_list.count(mock.call("malloc_trim", 0)) == 1
