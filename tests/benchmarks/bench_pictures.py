"""The targets of the images and restore labs."""

import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from measuring import after, application, experiment, peak_megabytes, report, spin, timed_run, window_on
from PIL import Image

from estlab.engine.files.pictures import read_folder, read_picture
from estlab.engine.files.resources import presets
from estlab.engine.lab_common.bundled import bundled_arrays
from estlab.engine.lab_common.picture_sets import MODELS, picture_set
from estlab.engine.labs.restore.given_pictures import BUILT_IN_PHOTOS
from estlab.engine.labs.restore.photo_problem import photo_problem
from estlab.engine.labs.restore.problem import problem_at
from estlab.engine.labs.restore.scores import psnr
from estlab.engine.labs.restore.settings import PHOTO_SEVERITY, SEVERITY, TASKS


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


def diffusion_training():
    with window_on(presets()["images-diffusion"].experiment(["iterations=50000"])) as w:
        spin(after(15))
        run = w.views.session.run
    (_, coverage, distance), (_, _, real_distance), _ = run.lab.summary(run.state).rows
    report(f"Diffusion's coverage after 15 s ({run.index:,} iterations)", coverage, "", at_least=0.95)
    report(
        "  its distance to the training set, over a new face's", distance / real_distance, "", at_least=0.5
    )


def diffusion_restoring():
    for task, least in (("projections", 0), ("deblur", 0), ("denoise", 1.5)):
        values = {"task": task, "count": 200, f"{SEVERITY[task]}_sweep": []}
        _, run = timed_run(experiment("restore", priors=["vae", "diffusion"], **values))
        found = {name: mean for name, mean, *_ in run.lab.summary(run.state).rows}
        report(
            f"Diffusion over the VAE, on faces: {task}",
            found["diffusion"] - found["vae"],
            "dB",
            at_least=least,
        )

    seconds = {}
    with window_on(experiment("restore", seed=4, priors=["diffusion"], task="denoise")) as w:
        session = w.views.session
        spin(lambda: session.playback.has_result)
        for task in TASKS:
            began = time.perf_counter()
            session.change({"task": task})
            spin(lambda: session.playback.has_result and not w.views.canvas.drawing, every=1)
            seconds[task] = time.perf_counter() - began
    for task in TASKS:
        report(f"From a change of task to diffusion's result: {task}", seconds[task], "s", at_most=0.5)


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
        problem = problem_at(settings)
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
        spin(lambda: w.views.session.playback.has_result)
        for task in [*TASKS][::-1]:
            began = time.perf_counter()
            w.views.session.change({"task": task})
            spin(lambda: w.views.session.playback.has_result and not w.views.canvas.drawing, every=1)
            application().processEvents()
            seconds[task] = time.perf_counter() - began
    slowest = max(seconds, key=seconds.get)
    report("From a change of task to its first pictures, median", np.median(list(seconds.values())), "s")
    report(f"  slowest task ({slowest})", seconds[slowest], "s", at_most=1.5)


def learners():
    """The mixture's result is in a run's first frame, and the network's first is in the next."""
    mixture, network = {}, {}
    with window_on(experiment("restore", seed=3, network=True, task="denoise", denoise_sd=0.2)) as w:
        session = w.views.session
        spin(lambda: session.run.index > 1)
        for task in TASKS:
            began = time.perf_counter()
            session.change({"task": task, "denoise_sd": 0.3})
            for seconds, index in ((mixture, 1), (network, 2)):
                spin(lambda index=index: session.run.index >= index and not w.views.canvas.drawing, every=1)
                seconds[task] = time.perf_counter() - began
    for what, seconds, target in (("mixture's", mixture, 0.5), ("network's first", network, 2)):
        for task in TASKS:
            report(f"From a change of task to the {what} result: {task}", seconds[task], "s", at_most=target)


def photos():
    milder = {"denoise_sd": 0.1, "blur_sd": 1.5, "blur_noise_sd": 0.02, "bits": 2, "dataset": "photos"}
    timed_run(experiment("restore", seed=2, **milder))  # This loads the prior.
    for task in PHOTO_SEVERITY:
        runs = [
            timed_run(experiment("restore", task=task, image=n + 1, **milder))
            for n in range(len(BUILT_IN_PHOTOS))
        ]
        scores = np.mean([[row[1] for row in run.lab.summary(run.state).rows] for _, run in runs], axis=0)
        target = {"denoise": 0.5, "deblur": 3}.get(task)
        report(f"256 x 256, {task}, the slowest photograph", max(s for s, _ in runs), "s", at_most=target)
        print("  naive, LMMSE and mixture:", *scores.round(1), "dB")
        if task == "denoise":
            against_bm3d(runs, milder["denoise_sd"])
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(bundled_arrays("photos")["astronaut"]).resize((512, 512)).save(f"{folder}/a.png")
        wanted = experiment("restore", task="inpaint", picture=read_picture(Path(folder, "a.png")), **milder)
        if megabytes := peak_megabytes(wanted):
            report("Peak memory at 512 x 512", megabytes, "MB", at_most=1000)


def against_bm3d(runs, sd):
    if not find_spec("bm3d"):
        print("  (Install bm3d to compare with it.)")
        return
    import bm3d

    gaps, shares = [], []
    for seconds, run in runs:
        arrays, noisy = run.lab.archives(run.state)["example"], photo_problem(run.lab.settings).observed
        began = time.perf_counter()
        theirs = bm3d.bm3d_rgb(noisy, sd) if noisy.shape[2] == 3 else bm3d.bm3d(noisy[..., 0], sd)
        shares.append(seconds / (time.perf_counter() - began))
        gaps.append(
            np.subtract(*(psnr(x.ravel(), arrays["truth"].ravel()) for x in (theirs, arrays["mixture"])))
        )
    report("  BM3D's lead, mean over the photographs", np.mean(gaps), "dB", at_most=1)
    report("  BM3D's lead, at most", max(gaps), "dB", at_most=1)
    report("  share of BM3D's time, at most", max(shares), "", at_most=0.1)


def quality():
    for dataset in ("faces", "clothes"):
        for task in TASKS:
            if dataset == "clothes" and task == "colorize":
                continue
            values = {
                "count": 200,
                "network": True,
                "priors": [*MODELS, "mixture"],
                f"{SEVERITY[task]}_sweep": [],
            }
            wanted = experiment("restore", dataset=dataset, task=task, **values)
            _, run = timed_run(wanted)
            found = {name: (mean, stderr) for name, mean, stderr, _ in run.lab.summary(run.state).rows}
            print(
                dataset, task, *(f"{name} {mean:.1f}±{stderr:.1f}" for name, (mean, stderr) in found.items())
            )
            if dataset == "faces" and task in ("deblur", "colorize", "projections"):
                report("  the VAE over LMMSE", found["vae"][0] - found["lmmse"][0], "dB", at_least=2)


BENCHMARKS = {
    "images": training,
    "images-diffusion": diffusion_training,
    "images-folder": folder,
    "restore-speed": speed,
    "restore-learners": learners,
    "restore-diffusion": diffusion_restoring,
    "restore-photos": photos,
    "restore-quality": quality,
}
