"""The linear lab's speed and memory targets."""

import sys
import threading
import time
from pathlib import Path

import numpy as np
from measuring import (
    after,
    application,
    experiment,
    peak_megabytes,
    report,
    report_drag,
    spin,
    timed_run,
    window_on,
)
from numpy.linalg import inv

from estlab.engine.core.charts import Touch
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.own import Functions
from estlab.engine.labs.linear.comparison import Comparison
from estlab.engine.labs.linear.plan import Plan
from estlab.engine.labs.linear.settings import LinearSettings
from estlab.engine.labs.linear.state import JointMoments
from estlab.engine.labs.linear.trials import run_trials
from estlab.engine.numerics.tally import Tally

SWEEP = {"snr_sweep": list(range(0, 50, 5)), "n_t_sweep": [], "snr_db": 10, "trials": 3000}
NOTE_RULES = ["oracle", "generative", "generative_mismatched", "discriminative"]
SIX_RULES = [*NOTE_RULES, "generative_cautious", "generative_learned_prior"]
LARGE = {"n_x": 300, "n_y": 300, "n_t": 1000, "n_t_sweep": [301, 400, 1000, 10_000]}


def plain_loop(trials, with_added_rules):
    """One training set and one test vector a trial, at the note's sizes and 10 dB. Returns squared errors."""
    rng, identity, noise = np.random.default_rng(0), np.eye(30), 0.1
    prior = np.exp(-np.abs(np.subtract.outer(range(30), range(30))) / 5)
    colour, errors = np.linalg.cholesky(prior), []
    for _ in range(trials):
        matrix = rng.standard_normal((30, 30))
        signals = rng.standard_normal((101, 30)) @ colour.T
        seen = signals @ matrix.T + noise**0.5 * rng.standard_normal((101, 30))
        x_mean, y_mean = seen[1:].mean(0), signals[1:].mean(0)
        x, y = seen[1:] - x_mean, signals[1:] - y_mean
        fitted = x.T @ y @ inv(y.T @ y)
        residual = seen[0] - x_mean + fitted @ y_mean
        beliefs = (matrix, prior, seen[0]), (fitted, prior, residual), (fitted, identity, residual)
        guesses = [c @ h.T @ inv(h @ c @ h.T + noise * identity) @ r for h, c, r in beliefs]
        guesses.append(y.T @ x @ inv(x.T @ x) @ (seen[0] - x_mean) + y_mean)
        if with_added_rules:
            guesses += added_guesses(x, y, seen[0] - x_mean, y_mean, fitted, prior, noise)
        errors.append(((np.array(guesses) - signals[0]) ** 2).sum(1))
    return np.array(errors)


def added_guesses(x, y, x_new, y_mean, fitted, prior, noise):
    """The cautious rule's estimate, and the learned prior's. x, y and x_new are less their sample means."""
    identity, scatter = np.eye(30), y.T @ y
    entry_variance = ((y @ fitted.T) ** 2).sum() / (30 * np.trace(scatter))
    inverse = inv(scatter + noise / entry_variance * identity)
    h = x.T @ y @ inverse
    doubt = noise * (1 / len(y) + ((prior + np.outer(y_mean, y_mean)) * inverse).sum())
    cautious = prior @ h.T @ inv(h @ prior @ h.T + (noise + doubt) * identity) @ (x_new + h @ y_mean)
    c = scatter / len(y)
    return [cautious, y_mean + c @ fitted.T @ inv(fitted @ c @ fitted.T + noise * identity) @ x_new]


def gain_over_loop(rules, *threads):
    """How many times faster than the plain loop the lab reaches the same error bars."""
    began = time.perf_counter()
    errors = plain_loop(3000, with_added_rules=rules is SIX_RULES)
    loop = (time.perf_counter() - began) * len(SWEEP["snr_sweep"])
    seconds, run = timed_run(experiment("linear", **SWEEP, estimators=rules), *threads)
    variance = np.array([row[2] ** 2 * 3000 for row in run.lab.summary(run.state).rows])
    more_trials = np.exp(np.log(errors.var(0) / variance)[1:].mean())  # The oracle learns nothing.
    return loop * more_trials / seconds


def engine():
    rounds = []
    for _ in range(3):
        usual, _ = timed_run(experiment("linear", **SWEEP))
        huge, _ = timed_run(experiment("linear", **SWEEP, n_t=10**6))
        gains = gain_over_loop(NOTE_RULES), gain_over_loop(SIX_RULES), gain_over_loop(NOTE_RULES, 1)
        rounds.append((*gains, huge / usual))
    gain, gain_of_six, gain_alone, growth = np.median(rounds, axis=0)
    report("Speed against a plain loop, to the learners' error bars", gain, "x", at_least=500)
    report("  with the cautious and the learned-prior rule too", gain_of_six, "x", at_least=500)
    report("  on one thread", gain_alone, "x")
    report("Time at n_t = 10^6 against n_t = 100", growth, "x", at_most=1.5)


def window():
    ratios, stalls = [], []
    with window_on(experiment("linear", trials=10)) as w:
        spin(after(1))
        for seed in range(3):
            wanted = experiment("linear", trials=5000, seed=seed)
            without, began = timed_run(wanted)[0], time.perf_counter()
            w.views.session.apply(wanted.settings)
            stalls += spin(lambda: not w.views.session.busy)
            ratios.append((time.perf_counter() - began) / without)

        w.views.session.apply(presets()["linear-note"].experiment().settings)
        w.views.session.change({"estimators": SIX_RULES})
        delays = []
        for snr_db in range(40):
            spin(after(0.15))
            began = time.perf_counter()
            w.views.session.change({"snr_db": snr_db})
            spin(lambda: w.views.session.playback.has_result and not w.views.canvas.drawing)
            application().processEvents()  # the last paint
            delays.append(time.perf_counter() - began)

        slider, moves = w.views.page.form.fields["snr_db"].slider, iter(range(400))

        def drag():
            move = next(moves, None)
            slider.setValue((move or 0) // 4)
            return move is None

        dragging = spin(drag)
    report(
        "From a change to new curves of six rules on screen, median",
        1e3 * np.median(delays),
        "ms",
        at_most=150,
    )
    report("  slowest of 40", 1e3 * max(delays), "ms", at_most=150)
    report(
        "Stall of the window during a run, 99th percentile", 1e3 * np.quantile(stalls, 0.99), "ms", at_most=50
    )
    report("  while SNR is dragged", 1e3 * np.quantile(dragging, 0.99), "ms", at_most=50)
    report("A run in the window against one without", np.median(ratios), "x", at_most=1.6)


def geometry():
    for name, sizes in (("one dimension", {"n_x": 1, "n_y": 1, "n_t": 10}), ("the note's sizes", {})):
        with window_on(experiment("linear", trials=10, **sizes)) as w:
            session, canvas, frames = w.views.session, w.views.canvas, []
            canvas.show_tab("why")
            spin(lambda session=session: not session.busy)
            for height in np.linspace(-1, 1, 60).tolist():
                began = time.perf_counter()
                canvas.touched.emit(Touch("pair", (0, 0), (1, height), False, 0), w)
                spin(lambda session=session, canvas=canvas: not (session.busy or canvas.drawing), every=1)
                application().processEvents()  # the last paint
                frames.append(time.perf_counter() - began)
            assert canvas.cards["pairs"].isVisible()
        report(
            f"Frames a second while a training pair is dragged, {name}",
            1 / np.median(frames),
            "",
            at_least=30,
        )


def drags():
    report_drag("linear-shift", "snr_shift_db", np.linspace(-19, 19, 60))
    report_drag("linear-claimed", "n_t", np.arange(51, 351, 5))


def winner_map():
    """Times in the window, with the opening preset and the map in sight."""
    opening, rounds = presets()["linear-note"].experiment(), []
    with window_on(opening) as w:
        session, canvas = w.views.session, w.views.canvas
        spin(lambda: not session.busy)
        canvas.show_tab("map")
        spin(lambda: not session.busy)

        def seconds_until(condition, began):
            spin(lambda: session.playback.has_result and condition(session.run) and not canvas.drawing)
            application().processEvents()  # the last paint
            return time.perf_counter() - began

        cells = session.run.state.map
        for snr_db in range(6, 15):
            began = time.perf_counter()
            session.change({"snr_db": snr_db})
            conditions = (
                lambda run: True,
                lambda run: (len(run.state.map.mean), run.state.map.count) == (len(cells.mean), cells.count),
                lambda run: run.finished,
            )
            rounds.append([seconds_until(condition, began) for condition in conditions])
    first, settled, stopped = np.max(rounds, axis=0)
    report("From a change to a first map and new curves, slowest of 9", 1e3 * first, "ms", at_most=150)
    report("  to the settled map of 17 x 17", settled, "s", at_most=4)
    report("  to the end of the run", stopped, "s", at_most=5)


def cancel():
    everything = {"estimators": ["discriminative", "generative_fitted_noise", "ridge"], "show_high_snr": True}
    delays = []
    with window_on(experiment("linear", trials=10)) as w:
        for extra in ({}, everything, {"nonlinearity": "sign", "n_t": 10**6}):
            for wait in (0.05, 0.3, 0.7, 1.1, 1.6):
                w.views.session.apply(experiment("linear", **LARGE | extra, seed=len(delays)).settings)
                spin(after(wait))
                began = time.perf_counter()
                w.views.session.playback.stop()
                spin(lambda: not any(thread.name.startswith("estlab-") for thread in threading.enumerate()))
                delays.append(time.perf_counter() - began)
    report("From Stop until every thread has ended at N = 300, slowest of 15", max(delays), "s", at_most=0.3)


def memory():
    small = {"n_x": 8, "n_y": 8}
    few, many = (peak_megabytes(experiment("linear", **small, trials=trials)) for trials in (10_000, 100_000))
    if few is not None:
        report("Peak memory with 100,000 trials against 10,000", many / few, "x", at_most=1.1)
        report(
            "Peak memory at N = 300",
            peak_megabytes(experiment("linear", **LARGE, trials=12)),
            "MB",
            at_most=1000,
        )
        bent = experiment("linear", **LARGE, nonlinearity="tanh", trials=12)
        report("  with a nonlinear sensor", peak_megabytes(bent), "MB", at_most=1000)


def sentences():
    """The long form of tests/engine/test_linear_sentences.py, up to the ends of the sliders."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))
    from linear_claims import Claims, random_settings

    false = 0
    for seed in range(100, 200):
        is_large = seed % 10 == 0
        values = random_settings(np.random.default_rng(seed), largest=100 if is_large else 12)
        try:
            Claims(values | {"trials": 100 if is_large else 300}, trials=100 if is_large else 600).check()
        except AssertionError as error:
            false += 1
            print(f"Seed {seed}: {error}")
    report("Of 100 random settings, those with a sentence in doubt", false, "", at_most=0)


def own_ridge(x, y, told):
    dx, dy = x - x.mean(0), y - y.mean(0)
    gain = np.linalg.solve(dx.T @ dx + 0.01 * np.eye(x.shape[1]), dx.T @ dy)
    return lambda x_new: (x_new - x.mean(0)) @ gain + y.mean(0)


TINY = {"n_x": 2, "n_y": 2, "n_t": 12, "estimators": SIX_RULES}
NETWORK = {"n_x": 3, "n_y": 2, "n_t": 30, "estimators": ["neural"], "neural_steps": 60, "neural_width": 16}
OWN = {"n_x": 4, "n_y": 3, "n_t": 16, "estimators": ["oracle"], "code": Functions({"mine": own_ridge})}
# Each kind has the trials of its long run, and the settings that are tried.
BAND_CASES = {
    "a shifted SNR": (40_000, [TINY | {"snr_db": 25, "snr_shift_db": shift} for shift in (-30, -10, 10, 30)]),
    "tiny nonlinear settings": (
        20_000,
        [TINY | {"nonlinearity": shape, "matrix": "fixed"} for shape in ("tanh", "cubic", "sign", "abs")],
    ),
    "a network": (4000, [NETWORK, NETWORK | {"nonlinearity": "cubic"}]),
    "a user's code": (8000, [OWN, OWN | {"nonlinearity": "cubic", "matrix": "fixed"}]),
}


RESAMPLED_RUNS = {50: 10_000, 60: 10_000, 100: 4000, 200: 4000, 500: 2000, 1500: 1000}  # by their trials
FEWEST_BANDS = 100  # Fewer say too little of their coverage.


def long_run(plan, pool):
    block = 1 if plan.block_size() == 1 else 2000
    return np.concatenate([run_trials(plan, seed, block) for seed in range(pool // block)], axis=-1)


def band_coverages(values, pool):
    """Resample short runs from a long one. Yield the bands that were drawn, and those that hold its mean.

    Only runs with a band count, since the first to earn one are the least typical.
    """
    plan = Plan(LinearSettings.of({"snr_sweep": [], "n_t_sweep": []} | values))
    (errors,) = long_run(plan, pool)
    varies = errors.std(axis=1) > 1e-9  # With a fixed H, the oracle's band has no width.
    rng = np.random.default_rng(0)
    for trials, runs in RESAMPLED_RUNS.items():
        # Each short run takes the place of a point.
        tally = Tally.of(errors[:, rng.integers(pool, size=(runs, trials))].swapaxes(0, 1))
        short = Comparison(plan, tally, JointMoments.of(tally))
        held = abs(short.mean - errors.mean(axis=1)) <= short.reach
        yield from zip(short.banded.sum(axis=0)[varies], held.sum(axis=0)[varies], strict=True)


def bands():
    for name, (pool, cases) in BAND_CASES.items():
        drawn, held = np.transpose([counts for values in cases for counts in band_coverages(values, pool)])
        report(f"Coverage of {drawn.sum():,} bands of 95% with {name}", 100 * held.sum() / drawn.sum(), "%")
        enough = drawn >= FEWEST_BANDS
        shares = held[enough] / drawn[enough]
        lowest = shares.min()
        stderr = (lowest * (1 - lowest) / drawn[enough][shares.argmin()]) ** 0.5
        label = f"  the lowest of {len(shares)} cases, with the standard error {100 * stderr:.1f}%"
        report(label, 100 * lowest, "%", at_least=90)


BENCHMARKS = {
    "linear-bands": bands,
    "linear-sentences": sentences,
    "linear-engine": engine,
    "linear-window": window,
    "linear-geometry": geometry,
    "linear-drags": drags,
    "linear-map": winner_map,
    "linear-cancel": cancel,
    "linear-memory": memory,
}
