"""The speed targets of the Bayesian and classical labs."""

import time

import numpy as np
from measuring import after, application, experiment, report, spin, timed_run, window_on


def bayes():
    seconds = [timed_run(experiment("bayes", seed=seed))[0] for seed in range(3)]
    report("Training the three networks, with their risks", np.median(seconds), "s", at_most=3)
    with window_on(experiment("bayes", speed="max")) as w:
        spin(lambda: not w.views.session.busy)
        delays, gesture = [], object()
        for x in np.linspace(-3, 3, 60).tolist():
            spin(after(0.03))
            began = time.perf_counter()
            w.views.session.change({"observation": x}, gesture)
            spin(lambda: not w.views.session.busy and not w.views.canvas.drawing, every=1)
            application().processEvents()  # the last paint
            delays.append(time.perf_counter() - began)
    report("From a move of the observation until painted, median", 1e3 * np.median(delays), "ms", at_most=16)
    report("  slowest of 60", 1e3 * max(delays), "ms")


def classical():
    wanted = experiment("classical", n=1000, n_sweep=[], estimators=["adversarial"], trials=1000)
    seconds = [timed_run(wanted, threads=1)[0] for _ in range(3)]
    report("1,000 adversarial trials at n = 1,000, on one thread", np.median(seconds), "s", at_most=2)


BENCHMARKS = {"bayes": bayes, "classical": classical}
