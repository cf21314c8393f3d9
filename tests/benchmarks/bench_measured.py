"""The data lab: how reading a table scales, how often noise gets a winner, and the speed of its fits."""

import re
import tempfile
import time
import tracemalloc
from pathlib import Path

import bench_wide
import numpy as np
from measuring import experiment, painted, report, spin, window_on

import estlab
from estlab.engine.files.tables import read_table
from estlab.engine.labs.measured.fitting import TableStudy
from estlab.engine.labs.measured.learning_curves import LearningCurves
from estlab.engine.labs.measured.settings import MeasuredSettings
from estlab.engine.numerics.tally import Tally
from estlab.engine.scripting.arguments import setting_value


def table(folder, rows, european=False):
    rng, path = np.random.default_rng(0), Path(folder, f"{rows}-{european}.csv")
    values = rng.normal(size=(rows, 50)) @ rng.normal(size=(50, 50))
    np.savetxt(
        path,
        values,
        "%.6g",
        ";" if european else ",",
        header=(";" if european else ",").join(f"c{n}" for n in range(50)),
        comments="",
    )
    if european:
        path.write_text(
            re.sub(r";0,\d+", ";NA", path.read_text().replace(".", ","))
        )  # with gaps in every column
    return path


def reading():
    with tempfile.TemporaryDirectory() as folder:
        costs = []
        for rows in (10_000, 100_000):
            path, times = table(folder, rows), []
            for _ in range(3):
                began = time.perf_counter()
                read_table(path)
                times.append(time.perf_counter() - began)
            tracemalloc.start()
            read_table(path)
            costs.append((min(times), tracemalloc.get_traced_memory()[1]))
            tracemalloc.stop()
        report("Reading 100,000 rows against 10,000: time", costs[1][0] / costs[0][0], "x", at_most=12)
        report(f"  peak memory ({costs[1][1] / 1e6:.0f} MB)", costs[1][1] / costs[0][1], "x", at_most=12)
        for what, file in (
            ("plain", path),
            ("decimal commas and gaps", table(folder, 100_000, european=True)),
        ):
            in_the_window(what, file)


def in_the_window(what, path):
    from estlab.gui.form.columns import ColumnsDialog

    with window_on(experiment("measured", trials=1)) as w:
        spin(lambda: not w.views.session.busy)
        began = time.perf_counter()
        w.views.open_any(path)
        gaps = spin(lambda: w.findChild(ColumnsDialog))
        w.findChild(ColumnsDialog).use()
        gaps += spin(
            lambda: (
                w.views.session.settings.file
                and w.views.session.playback.has_result
                and not w.views.canvas.drawing
            )
        )
        report(
            f"100,000 x 50, {what}: from the drop to the first curves",
            time.perf_counter() - began,
            "s",
            at_most=5,
        )
        report("  longest stall of the window", max(gaps), "s", at_most=0.5)


def winners():
    """The share of made-up tables for which the lab names a winner, with its default settings."""
    rng = np.random.default_rng(0)

    def noise(rows, columns):
        return rng.normal(size=(rows, columns))

    def walks(rows, columns):
        return noise(rows, columns).cumsum(axis=0)

    def scans(specimens):
        return noise(specimens, 11).repeat(20, axis=0) + 0.02 * noise(20 * specimens, 11)

    def followed(y, sd):
        return np.c_[y + sd * noise(len(y), 2), y]

    cases = (
        ("30 rows of 11 unrelated random walks", lambda: walks(30, 11), {"at_most": 5}),
        ("300 rows of them", lambda: walks(300, 11), {"at_most": 5}),
        ("15 rows of 5 of them", lambda: walks(15, 5), {}),
        ("30 independent rows of 11 columns of noise", lambda: noise(30, 11), {"at_most": 5}),
        ("20 scans each of 3 specimens of noise", lambda: scans(3), {"at_most": 5}),
        ("20 scans each of 4 specimens of noise", lambda: scans(4), {"at_most": 5}),
        ("30 independent rows, and two sensors of y", lambda: followed(noise(30, 1), 0.5), {"at_least": 90}),
        ("30 rows of a walk, and two sensors of it", lambda: followed(walks(30, 1), 0.5), {}),
        ("300 rows of that", lambda: followed(walks(300, 1), 0.5), {"at_least": 90}),
    )
    for name, make, target in cases:
        runs = (estlab.run("measured", file=make(), n_t_sweep=[6], trials=20) for _ in range(200))
        named = ["no estimator" not in run.answers["mse_vs_n_t"] for run in runs]
        report(f"A winner is named: {name}", 100 * np.mean(named), "%", **target)


def band_counts(values, pool, runs=500):
    """Resample short runs from a long one. Yield the bands that were drawn, and those that hold its mean."""
    study = TableStudy(MeasuredSettings.of(values))
    scores = np.stack([study.scores(trial) for trial in range(pool)], axis=-1)
    true_mean = scores.mean(axis=-1)
    rng = np.random.default_rng(0)
    for trials in (60, 100, 200, 500):
        drawn = held = 0
        for _ in range(runs):
            curves = LearningCurves(study, Tally.of(scores[..., rng.integers(pool, size=trials)]))
            _, low, high = np.where(curves.heavy, np.nan, curves.bands)
            drawn += np.isfinite(low)
            held += (low <= true_mean) & (true_mean <= high)
        yield from zip(drawn.ravel(), held.ravel(), strict=True)


def bands():
    """The coverage of the bands on the meat spectra, with all wavelengths and with three."""
    tables = {}, {"observations": ["911 nm", "931 nm", "949 nm"]}
    drawn, held = np.transpose([counts for values in tables for counts in band_counts(values, pool=3000)])
    report(f"Coverage of {drawn.sum():,} bands of 95%", 100 * held.sum() / drawn.sum(), "%")
    shares = held[drawn >= 20] / drawn[drawn >= 20]
    report(f"  the lowest of {len(shares)} cases with 20 bands or more", 100 * shares.min(), "%", at_least=90)


def processor_seconds(work, *arguments):
    began = time.process_time()
    result = work(*arguments)
    return time.process_time() - began, result


def mixed_columns(rng, rows, columns):
    """Return correlated observations, and a noisy target of them."""
    x = rng.normal(size=(rows, columns)) @ rng.normal(size=(columns, columns))
    return x, x @ rng.normal(size=columns) + 10 * rng.normal(size=rows)


def large_table():
    x, y = mixed_columns(np.random.default_rng(0), 6000, 250)
    wanted = experiment("measured", file=setting_value("file", np.c_[x, y]))
    with window_on(experiment("measured", trials=1)) as window:
        painted(window)
        _, seconds = bench_wide.in_the_window(window, wanted)
    report("6,000 x 251 in the window, to the last of 200 trials", seconds, "s", at_most=6)
    report("  with estlab.run", bench_wide.from_python("measured", {"file": np.c_[x, y]}), "s")


def our_curves(x, y, trials):
    result = estlab.run("measured", file=np.c_[x, y], trials=trials, estimators=["discriminative", "ridge"])
    return np.unique(result.tables["mse"]["x"])


def their_curves(x, y, trials, sizes):
    """The same fits with scikit-learn, which need not look for replicates or for a series."""
    from sklearn.linear_model import LinearRegression, RidgeCV
    from sklearn.preprocessing import StandardScaler

    for trial in range(trials):
        order = np.random.default_rng(trial).permutation(len(y))
        held_out = order[sizes[-1] :][:2000]
        for size in sizes:
            scaler = StandardScaler().fit(x[order[:size]])
            seen, unseen = scaler.transform(x[order[:size]]), scaler.transform(x[held_out])
            for model in (LinearRegression(), RidgeCV(np.logspace(-4, 4, 17))):
                model.fit(seen, y[order[:size]]).predict(unseen)


def against_scikit_learn():
    from sklearn.linear_model import LinearRegression

    rng = np.random.default_rng(0)
    our_curves(*np.hsplit(rng.normal(size=(20, 2)), 2), trials=1)  # This loads the modules.
    for rows, columns, trials in ((400, 10, 200), (6000, 250, 10), (50_000, 50, 20)):
        x, y = mixed_columns(rng, rows, columns)
        ours, sizes = processor_seconds(our_curves, x, y, trials)
        theirs, _ = processor_seconds(their_curves, x, y, trials, sizes)
        report(
            f"Learning curves of {rows:,} x {columns} against scikit-learn", theirs / ours, "x", at_least=2
        )

    x, y = rng.normal(size=(50_000, 100)), rng.normal(size=(50_000, 3))
    ours, theirs = (
        min(processor_seconds(fit, x, y)[0] for _ in range(3))
        for fit in (estlab.discriminative, LinearRegression().fit)
    )
    report("discriminative on 50,000 x 100 against LinearRegression", theirs / ours, "x", at_least=2)


BENCHMARKS = {
    "measured": reading,
    "measured-large": large_table,
    "measured-winners": winners,
    "measured-bands": bands,
    "library": against_scikit_learn,
}
