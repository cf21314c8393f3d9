"""Small, large and tenfold settings that nothing was tuned to, timed in all three ways of running them."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench_start import seconds_to_first_picture
from measuring import ROOT, experiment, painted, spin, window_on

import estlab
from estlab.engine.core.caches import empty_large_caches
from estlab.engine.files.experiments import save_experiment

NEW_RULES = ["oracle", "generative", "discriminative", "generative_learned_prior", "generative_cautious"]
SHIFTED = {"snr_shift_db": -7, "snr_shift_sweep": [-14, -7, 0, 7], "estimators": NEW_RULES}
ONE_N_T = {"n_t_sweep": [], "snr_sweep": []}
INTERVAL = {"scenario": "interval"}
INFORMATION = {"scenario": "information"}
PICTURES = {"model": "diffusion"}
PRIOR = {"priors": ["diffusion"]}

CASES = {
    "shift, small": ("linear", SHIFTED | {"n_x": 5, "n_y": 3, "n_t": 14, "trials": 300}),
    "shift, bent": ("linear", SHIFTED | {"nonlinearity": "tanh", "n_t": 300, "trials": 300}),
    "shift, tenfold": ("linear", SHIFTED | ONE_N_T | {"n_x": 300, "n_y": 300, "n_t": 1000, "trials": 50}),
    "intervals, small": ("bayes", INTERVAL | {"noise": "laplace", "n": 3, "width": 8, "iterations": 500}),
    "intervals, tenfold": ("bayes", INTERVAL | {"n": 10, "iterations": 40_000}),
    "information, small": ("classical", INFORMATION | {"source": "laplace", "n": 12, "trials": 300}),
    "information, tenfold": ("classical", INFORMATION | {"n": 1000, "trials": 20_000}),
    "diffusion, small": ("diffusion", {"data": "moons", "width": 16, "iterations": 500}),
    "diffusion, large": ("diffusion", {"data": "spiral", "width": 128, "sampling_steps": 100}),
    "diffusion, tenfold": ("diffusion", {"finite_data": True, "training_size": 400, "iterations": 80_000}),
    "pictures, small": ("images", PICTURES | {"dataset": "clothes", "training_size": 300, "iterations": 300}),
    "pictures, large": ("images", PICTURES | {"batch": 512, "iterations": 1000}),
    "restoring, small": ("restore", PRIOR | {"dataset": "clothes", "task": "denoise", "count": 5}),
    "restoring, large": ("restore", PRIOR | {"task": "superresolve", "count": 200}),
}


def from_python(lab, values):
    empty_large_caches()
    began = time.perf_counter()
    estlab.run(lab, **values)
    return time.perf_counter() - began


def on_the_command_line(wanted):
    with tempfile.TemporaryDirectory() as folder:
        save_experiment(wanted, Path(folder, "in.toml"))
        command = [sys.executable, ROOT / "main.py", "run", "in.toml", "--out", "out"]
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return time.perf_counter() - began


def in_the_window(window, wanted):
    """Return the seconds to the first picture, and to the end of the run."""
    first = seconds_to_first_picture(window, wanted)
    began = time.perf_counter()
    spin(lambda: not window.views.session.busy)
    return first, first + time.perf_counter() - began


def wide():
    print("Seconds in the window to the first picture and to the end, with `estlab run`, with `estlab.run`:")
    with window_on(experiment("linear", trials=10)) as window:
        painted(window)
        for name, (lab, values) in CASES.items():
            flat_out = {"speed": "max"} if experiment(lab).entry.speed else {}
            wanted = experiment(lab, **values, **flat_out)
            times = *in_the_window(window, wanted), on_the_command_line(wanted), from_python(lab, values)
            print(f"  {name:24}", *(f"{seconds:7.2f}" for seconds in times), flush=True)


BENCHMARKS = {"wide": wide}
