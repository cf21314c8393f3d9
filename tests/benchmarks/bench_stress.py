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


# The whole app, in which a student changes the seed and saves, and a mark is typed, over and over.
SAVER = """
import sys, main
main.use_one_blas_thread()
from PySide6.QtCore import QTimer
from pathlib import Path
from estlab.engine.course.store import Entry, Kind, Store
from estlab.gui.window import Window

marks = Store(Path(sys.argv[1]))

def show(window, show=Window.show):
    def change_and_save():
        window.workspace.labs.show("bayes")  # which the lesson does not lock
        window.views.session.change({"seed": window.views.session.settings.seed + 1})
        print(seed := window.views.session.settings.seed, flush=True)
        marks.add(Entry(kind=Kind.MARK, scope="sheet", item=str(seed), mark=seed))
        marks.save()
        window.views.work.save(lambda: QTimer.singleShot(0, change_and_save))
    show(window)
    QTimer.singleShot(0, change_and_save)

Window.show = show
main.main()
"""


def kill_while_saving(path, rng):
    """Returns the seeds that the app set out to save. Half the kills wait until bytes are being written."""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    environment |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(path.parent.parent))
    command, before = [sys.executable, "-c", SAVER, path], set(path.parent.iterdir())
    with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as app:
        first, deadline = app.stdout.readline(), time.monotonic() + 10
        time.sleep(rng.uniform(0, 0.5))
        if rng.random() < 0.5:
            while set(path.parent.iterdir()) == before and time.monotonic() < deadline:
                pass
        app.kill()
        return [int(line) for line in (first, *app.stdout)]


def kills():
    rng, broken, versions, scraps, strays = random.Random(0), 0, set(), set(), 0
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "student", "work.estlab")).parent.mkdir()
        shutil.copy(ROOT / "tests/engine/saved/format-1.estlab", path)
        work = read_work(path)
        answers = [attempt.answers.keys() for attempt in work.attempts]
        for _ in range(100):
            before = set(Path(folder).rglob(".*.tmp"))
            seeds = kill_while_saving(path, rng)
            strays += sum(scrap.exists() for scrap in before)
            scraps |= set(path.parent.glob(".*.tmp"))
            try:
                found, marks = read_work(path), {entry.mark for entry in Store(path).entries()}
                versions.add(seed := found.labs[found.lab].current.run.lab.settings.seed)
                broken += not (
                    seed in (seeds[-1] - 1, seeds[-1])
                    and marks >= set(range(min(versions) + 1, seed + 1))
                    and found.labs.keys() == work.labs.keys()
                    and [attempt.answers.keys() for attempt in found.attempts] == answers
                )
            except Exception:
                broken += 1
    about = f"{len(versions)} versions; {len(scraps)} cut in mid-write"
    report(f"Files not whole after 100 kills ({about})", broken, "", at_most=0)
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
