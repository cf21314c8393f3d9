"""The speed targets of the Bayesian and classical labs."""

import time
from itertools import product

import numpy as np
from measuring import after, experiment, painted, report, report_drag, spin, timed_run, window_on

from estlab.engine.lab_common.own import Functions
from estlab.engine.labs.classical.common.errors import errors_of


def drag_delays(window, key, values):
    """The seconds from each change of the setting until it is painted."""
    spin(lambda: not window.views.session.busy)
    delays = []
    gesture = object()
    for value in values.tolist():
        spin(after(0.03))
        began = time.perf_counter()
        window.views.session.change({key: value}, gesture)
        painted(window)
        delays.append(time.perf_counter() - began)
    return delays


def bayes():
    seconds = [timed_run(experiment("bayes", seed=seed))[0] for seed in range(3)]
    report("Training the three networks, with their risks", np.median(seconds), "s", at_most=3)
    with window_on(experiment("bayes", speed="max")) as window:
        delays = drag_delays(window, "observation", np.linspace(-3, 3, 60))
    report("From a move of the observation until painted, median", 1e3 * np.median(delays), "ms", at_most=16)
    report("  slowest of 60", 1e3 * max(delays), "ms")
    report_drag("bayes-intervals", "prior_error", np.linspace(-3, 3, 60))


def classical():
    wanted = experiment("classical", n=1000, n_sweep=[], estimators=["adversarial"], trials=1000)
    seconds = [timed_run(wanted, threads=1)[0] for _ in range(3)]
    report("1,000 adversarial trials at n = 1,000, on one thread", np.median(seconds), "s", at_most=2)
    report_drag("classical-information", "location", np.linspace(-0.9, 0.9, 60))
    report_drag("classical-information", "n", np.arange(20, 320, 5))


OWN_CENTRES = Functions(
    {
        "my_mean": lambda x, z, told: x.mean(),
        "my_median": lambda x, z, told: np.median(x),
        "my_midrange": lambda x, z, told: (x.min() + x.max()) / 2,
    }
)
BAND_MODELS = (
    {},
    {"source": "laplace", "m_ratio": 0.5},
    {"source": "student_t", "degrees": 5},
    {"source": "student_t", "degrees": 8},
    {"source": "cauchy"},
    {"outlier_share": 0.05, "outlier_distance": 4},
    {"scenario": "nonlinear"},
    {"scenario": "rotation", "estimators": ["mle", "moments"]},
    {"scenario": "echo"},
    {"scenario": "mean", "scale": 1},
    {"scenario": "information", "source": "laplace", "code": OWN_CENTRES},
    {"scenario": "information", "source": "student_t", "degrees": 3, "code": OWN_CENTRES},
    {"scenario": "information", "source": "student_t", "degrees": 8, "code": OWN_CENTRES},
)


def band_coverages(values, fits=10_000, runs=150):
    """Yield how many resampled runs drew a band, and how many of those held the MSE of all the fits."""
    lab = experiment("classical", **{"estimators": ["mle", "moments", "adversarial"]} | values).build()
    study = lab.study
    sizes = [30, 100]
    rng = np.random.default_rng(7)
    groups = [study.estimate(rng, sizes, 500) for _ in range(fits // 500)]
    for (row, n), (column, key) in product(enumerate(sizes), enumerate(study.estimators)):
        misses = np.concatenate([group[row][column].theta for group in groups]) - study.truth
        converged = np.concatenate([group[row][column].converged for group in groups])
        for plot, trials in product(study.plots(), (200, 500, 2000)):
            if plot.unit == "share":
                continue
            of_plot = misses[:, plot.parameters]
            true_mse = np.nanmean((of_plot**2).sum(axis=1))
            chosen = rng.integers(fits, size=(runs, trials))
            tails = study.tail_index(key), study.possible_tail_index(key)
            found = [errors_of(of_plot[rows], converged[rows], *tails) for rows in chosen]
            drawn = sum(np.isfinite(errors.low) for errors in found)
            held = sum(errors.low <= true_mse <= errors.high for errors in found)
            yield f"{values} {key} {plot.key}, n = {n}, {trials} trials", drawn, held


def error_bands():
    cases = [case for values in BAND_MODELS for case in band_coverages(values)]
    _, drawn, held = zip(*cases, strict=True)
    report(
        f"Bands that hold the true MSE, over {len(cases)} cases",
        100 * sum(held) / sum(drawn),
        "%",
        at_least=95,
    )
    shares = {name: held / drawn for name, drawn, held in cases if drawn >= 20}
    worst = min(shares, key=shares.get)
    report(f"  worst of the {len(shares)} with 20 bands or more", 100 * shares[worst], "%", at_least=90)
    print(f"  ({worst})")
    seldom = [(drawn, held) for _, drawn, held in cases if drawn < 20]
    drawn, held = np.sum(seldom, axis=0)
    report(f"  the other cases together ({drawn} bands)", 100 * held / drawn, "%", at_least=90)


BENCHMARKS = {"bayes": bayes, "classical": classical, "error_bands": error_bands}
