"""The targets of the images and restore labs."""

import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import after, application, experiment, peak_megabytes, report, spin, timed_run, window_on
from PIL import Image

from engine.files.pictures import read_folder
from engine.labs.restore.problem import problem_at
from engine.labs.restore.settings import SEVERITY, TASKS
from engine.parts.picture_sets import picture_set


def training():
    with window_on(experiment("images", iterations=50_000)) as w:
        spin(after(20))
        run = w.views.session.run
    found = {name: coverage for name, coverage, _ in run.lab.summary(run.state).rows}
    report(
        f"Coverage after 20 s in the window ({run.index:,} iterations)", found["generator"], "", at_least=0.9
    )
    report("  of a fitted Gaussian", found["gaussian"], "")
    report("  of other real pictures", found["real"], "")


def folder():
    faces = picture_set("faces").training
    with tempfile.TemporaryDirectory() as name:
        for number, face in enumerate([*faces, *faces[:, :, ::-1]]):
            Image.fromarray(face).resize((256, 256)).save(Path(name, f"{number}.jpg"))
        began = time.perf_counter()
        dataset = read_folder(Path(name))
        report(
            "Reading 10,000 JPEG files of 256 x 256, with their components", time.perf_counter() - began, "s"
        )
        for what, wanted in (
            ("training", experiment("images", dataset=dataset)),
            ("de-quantization", experiment("restore", dataset=dataset, task="dequantize")),
        ):
            if megabytes := peak_megabytes(wanted):
                report(f"  peak memory of reading them and {what}", megabytes, "MB", at_most=1000)


def speed():
    seconds = {}
    for task in TASKS:
        settings = experiment("restore", task=task).settings
        problem = problem_at(settings, getattr(settings, settings.severity))
        y, times = problem.observe(problem.truth([0]), [0]), []
        for _ in range(3):
            began = time.perf_counter()
            problem.search("gan").restore(y, settings.restarts, settings.search_rate, settings.search_steps)
            times.append(time.perf_counter() - began)
        seconds[task] = np.median(times)
    slowest = max(seconds, key=seconds.get)
    report("One restoration, median over the tasks", np.median(list(seconds.values())), "s")
    report(f"  slowest task ({slowest})", seconds[slowest], "s", at_most=0.2)

    with window_on(experiment("restore", seed=2)) as w:
        spin(lambda: w.views.session.has_result)
        for task in [*TASKS][::-1]:
            began = time.perf_counter()
            w.views.session.change({"task": task})
            spin(lambda: w.views.session.has_result and not w.views.canvas.drawing, every=1)
            application().processEvents()
            seconds[task] = time.perf_counter() - began
    slowest = max(seconds, key=seconds.get)
    report("From a change of task to its first pictures, median", np.median(list(seconds.values())), "s")
    report(f"  slowest task ({slowest})", seconds[slowest], "s", at_most=1.5)


def quality():
    for dataset in ("faces", "clothes"):
        for task in [
            task
            for task in TASKS
            if (dataset, task) not in (("clothes", "colorize"), ("clothes", "separate"))
        ]:
            wanted = experiment(
                "restore", dataset=dataset, task=task, count=200, **{f"{SEVERITY[task]}_sweep": []}
            )
            _, run = timed_run(wanted)
            found = {name: (psnr, stderr) for name, psnr, stderr, _ in run.lab.summary(run.state).rows}
            print(
                dataset, task, *(f"{name} {psnr:.1f}±{stderr:.1f}" for name, (psnr, stderr) in found.items())
            )
            if dataset == "faces" and task in ("deblur", "colorize", "projections"):
                report("  the VAE over LMMSE", found["vae"][0] - found["lmmse"][0], "dB", at_least=2)


BENCHMARKS = {"images": training, "images-folder": folder, "restore-speed": speed, "restore-quality": quality}
