import gc
import threading

import pytest
from driver import Driver
from PySide6.QtCore import QEvent, QSettings, Qt

from estlab.engine.labs import LABS, Experiment
from estlab.gui.app import prepare
from estlab.gui.preferences import Preferences
from estlab.gui.window import Window

QUICK = {"n_x": 6, "n_y": 4, "snr_sweep": [0, 10, 20], "n_t_sweep": [15, 100, 400], "trials": 300}


@pytest.fixture
def open_window(qapp, qtbot, tmp_path, monkeypatch):
    """Opens the real window. Afterwards it must close with no thread left behind."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    prepare(qapp)
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    gc.disable()  # as in the app, so that no widget is deleted on a worker's thread
    windows = []

    def make(labs=LABS, lab="linear", **values):
        entry = labs[lab]
        settings = entry.settings.of(QUICK | values if entry is LABS["linear"] else values)
        store = QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat)
        window = Window(labs, Preferences(store), Experiment(entry, settings))
        windows.append(window)
        window.showNormal()
        window.resize(1280, 720)
        window.activateWindow()
        driver = Driver(window, qtbot)
        driver.wait(window.isActiveWindow)
        return driver

    yield make
    for window in windows:
        window.close_without_asking()
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    assert [thread.name for thread in threading.enumerate() if thread.name.startswith("estlab")] == []


@pytest.fixture
def app(open_window):
    return open_window().settle()


class MotionClock:
    """Time as the player of motions sees it. It stands still until it `runs`, and then goes by frames."""

    runs = False
    _seconds = 0.0

    def perf_counter(self):
        if self.runs:
            self._seconds += 0.05
        return self._seconds


@pytest.fixture
def motion_clock(monkeypatch):
    """With the real clock, a busy machine could end a motion before the test has seen it."""
    clock = MotionClock()
    monkeypatch.setattr("estlab.gui.plot.player.time", clock)
    return clock
