"""Memory at rest, a random user for half an hour, an idle window, and kills in the middle of saving."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from measuring import ROOT, after, application, experiment, missed, qt_warnings, report, spin, window_on

from estlab.engine.core.errors import InputError
from estlab.engine.course.store import Store
from estlab.engine.files.resources import opening_of, presets
from estlab.engine.labs import LABS
from estlab.engine.workspace.work_reader import read_work

sys.path.insert(0, str(ROOT / "tests" / "helpers"))

ACTIONS, ROUNDS = int(os.environ.get("ACTIONS", 20_000)), 12
MINUTES = float(os.environ.get("MINUTES", "inf"))  # after which the random user stops early


def resting_megabytes():
    """Memory is read on Linux only."""
    for _ in range(4):  # Memory goes back within 4 s of the last work, and a wait may begin with some.
        began = time.process_time()
        spin(after(4.5), every=500)
        if time.process_time() - began < 0.05:
            break
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * 4096 / 1e6 if status.exists() else np.nan


def use_every_lab(w, seed):
    """Play each lab's first run to its end, and look at each of its views."""
    views = w.views
    for first in (*map(opening_of, LABS.values()), presets()["restore-photo"].experiment()):
        fast = {"speed": "max"} if first.entry.speed else {}
        if first.entry.name == "images":  # An eighth of the run keeps as many states.
            fast["iterations"] = first.settings.iterations // 8
        views.labs.open(replace(first, settings=first.settings.changed(fast | {"seed": seed})))
        views.session.playback.play()
        spin(lambda: not views.session.busy, every=50)
        for tab in views.session.run.lab.tabs:
            views.canvas.show_tab(tab.key)
            spin(lambda: not (views.session.busy or views.canvas.drawing), every=50)
        yield resting_megabytes()


def memory():
    with window_on(experiment("linear")) as w:
        rounds = []
        for seed in (1, 2, 3):
            rounds.append(list(use_every_lab(w, seed)))
            print("  MB after each lab:", *np.round(rounds[-1]), flush=True)
    report("Memory at rest with every lab's run kept, the most in any lab", np.max(rounds), "MB", at_most=500)
    report("  the third time round against the second", rounds[2][-1] / rounds[1][-1], "x", at_most=1.05)


def at_rest(w):
    """With new work, so that what is left is what has leaked."""
    w.views.presenter.present(False)
    w.workspace.load(None, None)
    w.views.lesson.show()
    w.views.session.playback.seek(2)
    megabytes = resting_megabytes()
    threads = sum(
        not thread.name.startswith(("estlab-typeset", "estlab-autosave")) for thread in threading.enumerate()
    )
    return megabytes, len(application().allWidgets()), threads, len(multiprocessing.active_children())


def random_user():
    from monkey import Monkey, every_place
    from PySide6.QtCore import Qt

    application().setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    errors, readings, began = [], [], time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, window_on(experiment("linear")) as w:
        monkey = Monkey(w, Path(folder), int(os.environ.get("SEED", 0)))

        def note(error):
            errors.append(error)
            print("".join(traceback.format_exception(error)), *list(monkey.log)[-12:], sep="\n  ", flush=True)

        sys.excepthook = lambda kind, error, trace: note(error)
        threading.excepthook = lambda failure: note(failure.exc_value)
        for done in range(1, ROUNDS + 1):
            until = began + 60 * MINUTES * done / ROUNDS
            while (left := done * ACTIONS // ROUNDS - monkey.actions) > 0 and time.perf_counter() < until:
                try:
                    monkey.play(min(left, 30))
                except Exception as error:
                    note(error)
                    w.workspace.load(None, None)  # Otherwise the same fault is counted at every action.
            readings.append(at_rest(w))
            print(
                "  Actions, MB, widgets, threads, processes:",
                monkey.actions,
                *map(round, readings[-1]),
                flush=True,
            )
    minutes = (time.perf_counter() - began) / 60
    report(
        f"Faults in {monkey.actions:,} random actions ({minutes:.0f} min, {monkey.checked} screens checked)",
        len(errors),
        "",
        at_most=0,
    )
    report("  warnings from Qt", len(qt_warnings), "", at_most=0)
    visits = {place: monkey.visited[place] for place in sorted(every_place())}
    print("  Visits:", ", ".join(f"{place} {count}" for place, count in visits.items()))
    report(
        f"  of {len(visits)} views, dialogs and editors, not reached",
        list(visits.values()).count(0),
        "",
        at_most=0,
    )
    early, late = (np.median(readings[part], axis=0) for part in (np.s_[3:6], np.s_[-3:]))
    report(
        f"  memory in the last quarter against the second ({late[0]:.0f} MB)",
        late[0] / early[0],
        "x",
        at_most=1.15,
    )
    report("  the most at rest", max(reading[0] for reading in readings), "MB", at_most=500)
    report("  more widgets", late[1] - early[1], "", at_most=20)
    report("  threads and processes left running", sum(readings[-1][2:]) - 1, "", at_most=0)


def idle():
    with window_on(experiment("linear", trials=100)) as w:
        w.views.lesson.show()
        spin(after(5))
        began = time.process_time()
        spin(after(19), every=20_000)
        report("Processor use of an idle window", 100 * (time.process_time() - began) / 20, "%", at_most=0.1)


# The whole app. Over and over, it changes the seed and saves the work, and saves a mark in a shared store.
SAVER = """
import os, sys, main
main.use_one_blas_thread()
from PySide6.QtCore import QTimer
from pathlib import Path
from estlab.engine.core.errors import InputError
from estlab.engine.course.store import Kind, Store, StoreEntry
from estlab.gui.window import Window

path = Path(sys.argv[1])
marks = Store(path.parent)

def show(window, show=Window.show):
    def change_and_save():
        window.workspace.labs.show("bayes")  # which the lesson does not lock
        window.views.session.change({"seed": window.views.session.settings.seed + 1})
        print(seed := window.views.session.settings.seed, flush=True)
        try:
            marks.refresh()
            marks.add(StoreEntry(kind=Kind.MARK, scope=path.parent.name, item=str(seed), mark=seed))
            marks.save()
        except InputError as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(3)
        window.views.work.save(lambda: QTimer.singleShot(0, change_and_save))
    show(window)
    QTimer.singleShot(0, change_and_save)

Window.show = show
main.main()
"""
KILLS = int(os.environ.get("KILLS", 100))


class Desk:
    """One marker's computer, with its own work and settings. The store of marks lies beside its folder."""

    def __init__(self, folder):
        folder.mkdir()
        self.path = Path(shutil.copy(ROOT / "tests/engine/saved/format-1.estlab", folder / "work.estlab"))
        self.original = read_work(self.path)
        self.home = folder.with_name(f"{folder.name}-home")
        self.seeds = []  # that the app has set out to save, in all its lives
        self.versions = set()  # the seeds that were found after a kill

    def start(self):
        environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        environment |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self.home))
        command = [sys.executable, "-c", SAVER, self.path]
        self.app = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True)

    def wait_until_at_work(self):
        self.seeds.append(int(self.app.stdout.readline()))

    def kill(self, rng):
        """Tell whether the app was still at work. Most kills wait until work or marks are being written."""
        time.sleep(rng.uniform(0, 0.5))
        watched = rng.choice([None, self.path.parent, Store(self.path.parent).folder])
        if watched:
            before = set(watched.glob(".*.tmp"))
            deadline = time.monotonic() + 10
            while set(watched.glob(".*.tmp")) <= before and time.monotonic() < deadline:
                pass
        was_at_work = self.app.poll() is None
        self.app.kill()
        with self.app:
            self.seeds += map(int, self.app.stdout)
        return was_at_work

    def is_whole(self):
        """Tell whether the work is the last or the last but one, and has a mark for each of its seeds."""
        try:
            found = read_work(self.path)
            entries = Store(self.path.parent).entries()
        except InputError as error:
            print(" ", error)
            return False
        seed = found.labs[found.lab].current.run.lab.settings.seed
        self.versions.add(seed)
        marks = {entry.mark for entry in entries if entry.scope == self.path.parent.name}
        return (
            seed in (self.seeds[-1] - 1, self.seeds[-1])
            and marks >= set(range(self.seeds[0], seed + 1))
            and found.labs.keys() == self.original.labs.keys()
            and answered(found) == answered(self.original)
        )


def answered(work):
    return [attempt.answers.keys() for attempt in work.attempts]


def kills():
    """Two markers share one store. One is killed while the other works on, and then the other."""
    rng = random.Random(0)
    broken = stopped = strays = 0
    scraps = set()
    with tempfile.TemporaryDirectory() as folder:
        desks = [Desk(Path(folder, name)) for name in ("first", "second")]
        for _ in range(KILLS // len(desks)):
            left_behind = set(Path(folder).rglob(".*.tmp"))
            for desk in desks:
                desk.start()
            try:
                for desk in desks:
                    desk.wait_until_at_work()
                for desk in rng.sample(desks, len(desks)):
                    stopped += not desk.kill(rng)
                    broken += not desk.is_whole()
            finally:
                for desk in desks:
                    desk.app.kill()
            strays += sum(scrap.exists() for scrap in left_behind)
            scraps |= set(Path(folder).glob("*/.*.tmp"))
    about = f"{sum(len(desk.versions) for desk in desks)} versions; {len(scraps)} cut in mid-write"
    report(f"Files not whole after {KILLS} kills of two markers ({about})", broken, "", at_most=0)
    report("  times that a marker could not read or save the marks", stopped, "", at_most=0)
    report("  stray files after the next start", strays, "", at_most=0)


def alone(name, benchmark):
    """Run it in a process of its own, where no other benchmark has left anything in memory."""
    if sys.argv[1:] == [name]:
        benchmark()
    elif subprocess.run([sys.executable, sys.argv[0], name], check=False).returncode:
        missed.append(name)


BENCHMARKS = {
    "stress-memory": partial(alone, "stress-memory", memory),
    "stress-user": partial(alone, "stress-user", random_user),
    "stress-idle": idle,
    "stress-kills": kills,
}
