"""What the benchmarks share: the report, a real window, and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from pathlib import Path

from estlab.engine.core.charts import short
from estlab.engine.core.run import THREADS, Run
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS, Experiment

ROOT = Path(__file__).parents[2]
missed = []
qt_warnings = []


def report(name, value, unit, at_most=None, at_least=None):
    value = float(value)
    target = "" if at_most is at_least is None else f"≤ {at_most}" if at_least is None else f"≥ {at_least}"
    fails = (at_most is not None and value > at_most) or (at_least is not None and value < at_least)
    missed.extend([name] * fails)
    print(f"{name:66}{short(value):>9} {unit:4}{target:9}{'MISSED' * fails}", flush=True)


def experiment(lab, **values):
    return Experiment(LABS[lab], LABS[lab].settings.of(values))


def timed_run(experiment, threads=THREADS):
    began = time.perf_counter()
    run = Run.begin(experiment.build())
    run = run.seek(run.lab.steps, threads)
    return time.perf_counter() - began, run


def peak_megabytes(experiment):
    """Of `estlab run`, in a process of its own. None on Windows, which has no `resource`."""
    from estlab.engine.files.experiments import save_experiment

    if os.name == "nt":
        return None
    script = (
        "import resource, estlab.main; estlab.main.main(); "
        "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    # A child inherits its parent's peak, so a small process stands between.
    relay = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True)"
    with tempfile.TemporaryDirectory() as folder:
        save_experiment(experiment, Path(folder, "in.toml"))
        command = [sys.executable, "-c", relay, "-c", script, "run", f"{folder}/in.toml", "--out", folder]
        output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    return int(output.split()[-1]) / (1e6 if sys.platform == "darwin" else 1e3)


@cache
def application():
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import qInstallMessageHandler

    from estlab.gui.app import start_qt

    def note(kind, context, text):
        if not text.startswith("This plugin does not"):  # The offscreen platform says so of every window.
            qt_warnings.append(text)
            print("Qt:", text, flush=True)

    qInstallMessageHandler(note)
    app = start_qt()
    app.setQuitOnLastWindowClosed(False)
    screen = app.primaryScreen()
    room = f"{screen.size().width()} x {screen.size().height()} at a scale of {screen.devicePixelRatio():g}"
    print(f"(the screen is {room}, on Qt's {app.platformName()} platform)")
    return app


@contextmanager
def window_on(experiment):
    from PySide6.QtCore import QSettings

    application()
    from estlab.gui.preferences import Preferences
    from estlab.gui.window import Window

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_DATA_HOME"] = folder  # for recovery copies
        store = QSettings(f"{folder}/window.ini", QSettings.Format.IniFormat)
        window = Window(LABS, Preferences(store), experiment)
        window.showNormal()
        window.resize(1280, 720)
        yield window
        window.close_without_asking()
        window.deleteLater()


def spin(until, every=5):
    """Runs the event loop until `until()` holds. Returns the gaps between ticks of a timer, in seconds."""
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    loop, ticks = QEventLoop(), [time.perf_counter()]
    timer = QTimer(interval=every, timerType=Qt.TimerType.PreciseTimer)

    def tick():
        ticks.append(time.perf_counter())
        if until():
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return [later - earlier for earlier, later in pairwise(ticks)]


def painted(window):
    """Wait until the window shows a frame of its present settings."""

    def is_current():
        session = window.views.session
        frame = session.playback.frame
        return frame and frame.run.lab is session.run.lab and not window.views.canvas.drawing

    spin(is_current, every=1)
    application().processEvents()  # the last paint


def report_drag(preset, key, values):
    with window_on(presets()[preset].experiment()) as window:
        window.views.follow_link(preset)
        rate = frames_during_drag(window, key, values.tolist())
    report(f"Frames a second while {key} is dragged in {preset}", rate, "", at_least=30)


def frames_during_drag(window, key, values):
    """Give the frames a second with new settings, while the mouse moves to and fro 60 times a second."""
    session, canvas = window.views.session, window.views.canvas
    spin(lambda: not session.busy)
    gesture = object()
    moves = iter([*values, *values[-2::-1]] * 2)
    shown = []

    def move_on():
        frame = session.playback.frame
        if canvas.view is frame.view and frame.run.lab.settings not in shown[-1:]:
            shown.append(frame.run.lab.settings)
        value = next(moves, None)
        if value is not None:
            session.change({key: value}, gesture)
        return value is None

    seconds = sum(spin(move_on, every=16))
    return (len(shown) - 1) / seconds


def after(seconds):
    deadline = time.perf_counter() + seconds
    return lambda: time.perf_counter() > deadline
