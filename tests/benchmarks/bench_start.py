"""From launch to the first curves on screen. ESTLAB names another program, such as a frozen one."""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from measuring import ROOT, application, report

from estlab.engine.core.charts import PALETTE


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


BENCHMARKS = {"start": start}
