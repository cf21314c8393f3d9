"""The GAN lab's speed and memory targets, and its presets over many seeds."""

import importlib.util
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from gan_peers import jax_seconds, pytorch_seconds
from measuring import ROOT, after, application, experiment, report, spin, timed_run, window_on

from estlab.engine.core.compare import MAX_BRANCHES
from estlab.engine.core.run import Run
from estlab.engine.files.resources import presets
from estlab.engine.numerics.gan_losses import LOSSES

SEEDS = range(200, 220)  # none of them was used in tuning
SMALL = {"g_depth": 2, "batch": 128, "r1": 0, "average": 0}


def engine():
    peers = {peer: importlib.util.find_spec(peer) is not None for peer in ("torch", "jax")}
    for peer in (peer for peer, installed in peers.items() if not installed):
        print(f"{peer} is not installed, so the GAN is not compared with it.")
    for name, values in (("the plain ring", {}), ("2 x 32, with no R1 or average", SMALL)):
        wanted = experiment("gan", **values)
        rounds = [
            (
                timed_run(wanted)[0],
                pytorch_seconds(wanted.settings) if peers["torch"] else 0,
                *(jax_seconds(wanted.settings) if peers["jax"] else (0, 0)),
            )
            for _ in range(5)
        ]
        ours, eager, compiling, compiled = np.min(rounds, axis=0)
        report(f"Iterations a second, {name}", wanted.settings.iterations / ours, "")
        if peers["torch"]:
            report("  against PyTorch eager", eager / ours, "x", at_least=5)
        if peers["jax"]:
            report("  against JAX's jit, without its compile time", compiled / ours, "x")
            report("  against JAX's jit, with its compile time", (compiling + compiled) / ours, "x")
    report("The whole of gan-ring8", timed_run(presets()["gan-ring8"].experiment())[0], "s", at_most=10)


OPENING = """
from estlab import main
main.use_one_blas_thread()
from estlab.gui.window import Window

def watch(window, show=Window.show):
    def check():
        frame = window.views.session.playback.frame
        if frame and window.isVisible():
            modes, good = frame.run.lab.summary(frame.run.state).rows[0][2:4]
            if (modes == 8 and good >= 0.7) or frame.run.finished:
                print(flush=True)
                window.close()
    show(window)
    window.views.session.updated.connect(check)

Window.show = watch
main.main()
"""


def seconds(w, act):
    began = time.perf_counter()
    act()
    spin(lambda: not w.views.session.busy and not w.views.canvas.drawing, every=1)
    application().processEvents()  # the last paint
    return time.perf_counter() - began


def frames_a_second(w, until):
    """Count the paints of the large plot. The stalls of the window come with the rate."""
    from PySide6.QtCore import QEvent, QObject

    class Counter(QObject):
        count = 0

        def eventFilter(self, watched, event):
            self.count += event.type() == QEvent.Type.Paint
            return False

    counter, began = Counter(), time.perf_counter()
    w.views.canvas.cards["stage"].plot.viewport().installEventFilter(counter)
    stalls = spin(until)
    return counter.count / (time.perf_counter() - began), stalls


def stage():
    for presenting in (False, True):
        with window_on(presets()["gan-easy"].experiment()) as w:
            w.views.presenter.present(presenting)
            w.showNormal()
            w.resize(1280, 720)
            spin(lambda w=w: w.views.session.run.index > 30)
            name = "Frames a second on the opening stage" + ", presenting" * presenting
            report(name, frames_a_second(w, after(4))[0], "", at_least=30)
            seconds(w, w.views.session.playback.pause)
            steps, rates = [], []
            for _ in range(10):
                steps.append(seconds(w, partial(w.views.session.playback.step, 1)))
                rates.append(frames_a_second(w, after(0.6))[0])
            report("  while a phase moves, in the slowest of the ten", min(rates), "", at_least=30)
            report("  one phase until painted, median", 1e3 * np.median(steps), "ms", at_most=33)

    with window_on(experiment("gan")) as w:
        spin(lambda w=w: w.views.session.run.index > 30)
        first = w.views.session.run.index
        rate, stalls = frames_a_second(w, after(2))
        report("Frames a second on the ring at 1,000 iterations a second", rate, "", at_least=45)
        report("  iterations a second that it reaches", (w.views.session.run.index - first) / 2, "")
        report("  stall of the window, 99th percentile", 1e3 * np.quantile(stalls, 0.99), "ms", at_most=50)


def window():
    application()
    openings = []
    for _ in range(5):
        began = time.perf_counter()
        command = [sys.executable, "-c", OPENING, "gan-ring8"]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            openings.append(time.perf_counter() - began)
    report("From launch to 8 modes and 70% good on screen, median of 5", np.median(openings), "s", at_most=3)

    with window_on(experiment("gan")) as w:
        seconds(w, partial(w.views.session.change, {"iterations": 100_000, "speed": "max"}))
        targets = np.random.default_rng(0).integers(100_000, size=60).tolist()
        seeks = [
            seconds(w, partial(w.views.session.playback.seek, target))
            for target in (*targets, 99_839, 255, 99_583)
        ]
        report("A seek in 100,000 iterations until painted, median", np.median(seeks), "s")
        report("  slowest of 63", max(seeks), "s", at_most=0.2)
        w.views.session.revision += 1  # as any change does
        w.views.work.autosave.wait()
        w.views.work.autosave.tick(urgent=True)
        seeks = [seconds(w, partial(w.views.session.playback.seek, target)) for target in targets * 3]
        report("  the same while a recovery copy is written", max(seeks), "s", at_most=0.2)
        steps = [seconds(w, partial(w.views.session.playback.step, 1)) for _ in range(30)]
        report("One phase of the ring until painted, median", 1e3 * np.median(steps), "ms", at_most=33)


def memory():
    def megabytes():
        return tracemalloc.get_traced_memory()[0] / 1e6

    tracemalloc.start()
    runs = [timed_run(experiment("gan", iterations=100_000))[1]]
    whole = megabytes()
    report("History of 100,000 iterations", whole, "MB", at_most=200)
    runs[0] = runs[0].shelved()
    report("  with three other branches as long", whole + MAX_BRANCHES * megabytes(), "MB", at_most=200)
    tracemalloc.stop()


def outcome(name, assignments, seed):
    """The last metrics, the mode that most samples are nearest to as time goes on, and their share."""
    run = Run.begin(presets()[name].experiment([f"seed={seed}", *assignments]).build())
    trainer, tour = run.lab.trainer, []
    for index in range(run.lab.steps // 2, run.lab.steps + 1, 10):
        run = run.seek(index)
        x = trainer.generate(run.state.average, trainer.data.held_noise[:, :1000])
        nearest = np.linalg.norm(x[:, :, None] - trainer.data.law.centres[:, None], axis=0).argmin(axis=1)
        centred = (x - trainer.data.law.centres[:, nearest]).T
        good = np.linalg.norm(centred, axis=1) < 3 * trainer.data.law.sd
        tour.append((np.bincount(nearest).argmax(), np.bincount(nearest).max() / 1000, good.mean()))
    table = run.lab.tables(run.state)["metrics"]
    first, last = (dict(zip(table.columns, table.rows[at], strict=True)) for at in (0, -1))
    return last | {
        "left": last["distance"] / first["distance"],
        "visited": len({mode for mode, _, landed in tour if landed > 0.6}),
        "in_one": np.median([share for _, share, _ in tour]),
        "real_spread": trainer.judge.real_widths.spread,
    }


def all_modes(o):
    return o["modes"] == 8 and o["good"] >= 0.7


CLAIMS = {
    "gan-easy": ("8 modes, 75% good", lambda o: o["modes"] == 8 and o["good"] >= 0.75, 0.9),
    "gan-ring8-plain": ("8 modes, 90% good", lambda o: o["modes"] == 8 and o["good"] >= 0.9, 0.9),
    "gan-ring8": (
        "8 modes, 94% good, spread 0.7",
        lambda o: o["modes"] == 8 and o["good"] >= 0.94 and o["spread"] >= 0.7,
        0.9,
    ),
    "gan-grid25": ("25 modes, 88% good", lambda o: o["modes"] == 25 and o["good"] >= 0.88, 0.75),
    "gan-collapse": ("ends on one mode", lambda o: o["modes"] == 1 and o["in_one"] > 0.9, 0.9),
    "gan-collapse-cured": ("8 modes, 70% good", all_modes, 0.9),
    "gan-hopping": ("one blob lands on 4 modes", lambda o: o["visited"] >= 4 and o["in_one"] > 0.9, 0.9),
    "gan-hopping-cured": ("8 modes, 70% good", all_modes, 0.9),
    "gan-vanishing": ("90% of the distance is left", lambda o: o["left"] > 0.9, 0.9),
    "gan-vanishing-cured": ("under 10% is left", lambda o: o["left"] < 0.1, 0.9),
}


def seeds():
    with ProcessPoolExecutor() as pool:
        for loss, kind in product(LOSSES, ("non_saturating", "minimax")):
            words = [f"loss={loss}", f"generator_loss={kind}"]
            ends = pool.map(partial(outcome, "gan-first", words), SEEDS)
            share = np.mean([end["distance"] < 0.1 for end in ends])
            report(f"gan-first, {loss}, {kind}: distance under 0.1", share, "", at_least=0.9)
        for name, (claim, holds, least) in CLAIMS.items():
            ends = list(pool.map(partial(outcome, name, []), SEEDS))
            report(f"{name}: {claim}", np.mean(list(map(holds, ends))), "", at_least=least)
            for key in (
                ("good", "spread", "real_spread") if name.startswith(("gan-ring8", "gan-grid25")) else ()
            ):
                report(f"  median {key}", np.median([end[key] for end in ends]), "")


BENCHMARKS = {
    "gan-engine": engine,
    "gan-window-stage": stage,
    "gan-window": window,
    "gan-memory": memory,
    "gan-seeds": seeds,
}
