"""From launch, or a choice, to the first picture. ESTLAB names another program, such as a frozen one."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from measuring import ROOT, after, application, painted, report, spin, window_on

from estlab.engine.core.caches import empty_large_caches
from estlab.engine.core.charts import PALETTE
from estlab.engine.files.resources import opening_of, presets
from estlab.engine.labs import LABS

MOST_WAIT = 0.3  # seconds


def green_pixels(screen):
    from PySide6.QtGui import QImage

    image = screen.grabWindow(0).toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    pixels = np.frombuffer(image.constBits(), "<u4")
    return sum(
        (pixels == int.from_bytes(bytes.fromhex(f"{c[1:]}ff"), "little")).sum() for c in PALETTE["green"]
    )


def start():
    if application().platformName() == "offscreen":
        print("There is no display, so the start is not timed.")
        return
    command = [os.environ["ESTLAB"]] if "ESTLAB" in os.environ else [sys.executable, ROOT / "main.py"]
    screen, times = application().primaryScreen(), []
    for _ in range(6):
        time.sleep(0.5)
        before, began = green_pixels(screen), time.perf_counter()
        with (
            tempfile.TemporaryDirectory() as folder,
            subprocess.Popen(command, env=os.environ | {"XDG_CONFIG_HOME": folder}) as process,
        ):
            while green_pixels(screen) < before + 200 and time.perf_counter() < began + 20:
                time.sleep(0.02)
            times.append(time.perf_counter() - began)
            process.terminate()
    report(
        "From a warm start to the first curves on screen, median of 5",
        np.median(times[1:]),
        "s",
        at_most=0.75,
    )


def seconds_to_first_picture(window, experiment):
    """Stop what runs, and time the experiment from empty caches until its first frame is painted."""
    window.views.session.playback.stop()
    spin(after(0.3))  # Its threads end.
    empty_large_caches()
    began = time.perf_counter()
    window.workspace.labs.open(experiment)
    painted(window)
    return time.perf_counter() - began


def report_first_pictures(what, seconds):
    report(f"From {what} to its first picture, median", np.median(list(seconds.values())), "s")
    slowest_first = sorted(seconds, key=seconds.get, reverse=True)
    for rank, name in enumerate(slowest_first):
        if rank == 0 or seconds[name] > MOST_WAIT:
            report(f"  {name}", seconds[name], "s", at_most=MOST_WAIT)


def first_pictures():
    """Each lab is opened for the first time, with its imports and its form. Then each preset is chosen."""
    first_lab, *other_labs = LABS.values()
    with window_on(opening_of(first_lab)) as window:
        painted(window)
        labs = {entry.name: seconds_to_first_picture(window, opening_of(entry)) for entry in other_labs}
        report_first_pictures("opening a lab", labs)
        chosen = {name: preset.experiment() for name, preset in presets().items()}
        seconds = {name: seconds_to_first_picture(window, each) for name, each in chosen.items()}
        report_first_pictures("choosing a preset", seconds)


BENCHMARKS = {"start": start, "first-pictures": first_pictures}
