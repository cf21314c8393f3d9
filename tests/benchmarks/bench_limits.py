"""Input past each stated limit, given to the command line under a cap on memory and time. Linux only."""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from measuring import ROOT, report

ADDRESS_SPACE, SECONDS = 2 * 10**9, 60

# A small process stands between, since a child inherits its parent's peak of memory.
RELAY = f"""
import resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_AS, ({ADDRESS_SPACE},) * 2)
resource.setrlimit(resource.RLIMIT_CPU, ({SECONDS},) * 2)
status = subprocess.call([sys.executable, "main.py", *sys.argv[1:]], stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3)
"""


def sparse(path):
    with path.open("wb") as file:
        file.truncate(3 * 10**9)


def text(content):
    return lambda path: path.write_text(content())


def packed(*members):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for member in members:
                with archive.open(member, "w", force_zip64=True) as file:
                    np.save(file, np.broadcast_to(0.0, (2 * 10**6, 100)))

    return write


def matlab(path):
    from scipy.io import savemat

    savemat(path, {"a": np.zeros((10**6, 100), np.uint8)}, do_compression=True)


def far_cell(path):
    from openpyxl import Workbook

    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


def poster(path):
    from PIL import Image

    Image.new("1", (12_000, 12_000)).save(path)


EXPERIMENT, LESSON, WORK = ["run", "{}", "--out", "{}.out"], ["lesson", "{}"], ["verify", "{}"]


def setting(preset, assignment):
    return ["run", preset, "--out", "{}.out", "--set", assignment]


TABLE = setting("measured-tecator", "file={}")
CASES = {
    "3 GB.toml": (sparse, EXPERIMENT),
    "a huge size.toml": (text(lambda: 'lab = "linear"\nn_x = 1000000000'), EXPERIMENT),
    "a huge range": (None, setting("linear-note", "snr_sweep=0:1e-9:30")),
    "3 GB.md": (sparse, LESSON),
    "10,000 steps.md": (text(lambda: "# Long\n" + "## Step\nText\n" * 10_000), LESSON),
    "3 GB.estlab": (sparse, WORK),
    "packed 1.6 GB.estlab": (packed("work.json"), WORK),
    "3 GB.csv": (sparse, TABLE),
    "20 million rows.csv": (text(lambda: "a,b\n" + "1,2\n" * 20_000_000), TABLE),
    "a million columns.csv": (text(lambda: ("1," * 10**6 + "1\n") * 20), TABLE),
    "packed 1.6 GB.npz": (packed("a.npy"), TABLE),
    "100 million cells.mat": (matlab, TABLE),
    "a far cell.xlsx": (far_cell, TABLE),
    "144 megapixels.png": (poster, setting("restore-projections", "picture={}")),
    "packed generator.npz": (packed("weights.npy"), setting("restore-projections", "gan_file={}")),
}


def limits():
    costs, unclear = [], 0
    for name, (write, words) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            if write:
                write(path)
            command = [sys.executable, "-c", RELAY, *(word.format(path) for word in words)]
            result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
        status, seconds, megabytes = map(float, result.stdout.split())
        costs.append((seconds, megabytes))
        unclear += status not in (1, 2) or not re.search("limit|at most|may have|from 1 to", result.stderr)
        print(f"  {name}: {seconds:.1f} s, {megabytes:.0f} MB. {result.stderr.strip()[-200:]}", flush=True)
    report(f"Of {len(CASES)} inputs past a limit, those not refused with that limit", unclear, "", at_most=0)
    report("  most processor time, with the start", max(seconds for seconds, _ in costs), "s", at_most=3)
    report("  most memory", max(megabytes for _, megabytes in costs), "MB", at_most=400)


BENCHMARKS = {"stress-limits": limits}
