"""A Windows Python under Wine, so that Linux can build for Windows.

`.venv/bin/python packaging/wine.py FOLDER` makes a fresh prefix in which to try the result.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from building import BUILD, PACKAGING, PINS, emptied, is_current, mark_current
from dev import PIP_INSTALL, run
from package_view import ROOT
from packaging.requirements import Requirement

PYTHON_VERSION = "3.11.16"
TOOLS = {
    "wine": "sudo apt-get install wine wine64",
    "ld": "sudo apt-get install binutils",
    "xvfb-run": "sudo apt-get install xvfb xauth",
    "micromamba": "bash <(curl -L https://micro.mamba.pm/install.sh)",
}

_HOME = BUILD / "wine"
_PYTHON = _HOME / "python"
_PREFIX = _HOME / "prefix"
_PATIENCE = 1200  # A command that takes more seconds than this has hung.


def wine(*command: str | Path, on_path: bool = False, prefix: Path = _PREFIX) -> None:
    """Run a Windows command. With `on_path` it can find the Python's libraries, as only the build may."""
    folders = (_PYTHON, _PYTHON / "Library/bin") if on_path else ()
    settings = {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        # numpy needs Microsoft's C library, and nothing needs Wine's browser, .NET or menu entries.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",
        "WINEPATH": ";".join(f"Z:{folder}" for folder in folders),
        "PYTHONUTF8": "1",
    }
    # The server is waited for, or its helpers would outlive their display. Files in place of pipes hang.
    script = 'wine "$@"; status=$?; wineserver -w; exit $status'
    on_a_display = "xvfb-run", "--auto-servernum"
    words = ["timeout", str(_PATIENCE), *on_a_display, "sh", "-c", script, "sh", *map(str, command)]
    done = subprocess.run(words, cwd=ROOT, env=os.environ | settings, input=b"", capture_output=True)
    sys.stderr.buffer.write(done.stdout + (done.stderr if done.returncode else b""))
    if done.returncode:
        sys.exit("This failed under Wine: " + " ".join(map(str, command)))


def windows_python() -> Path:
    """Return a Windows Python with the pinned libraries, and install it first if need be."""
    if not is_current(_HOME):
        emptied(_HOME)
        where = "--root-prefix", _HOME / "conda", "--prefix", _PYTHON, "--platform", "win-64"
        channel = "--override-channels", "--channel", "conda-forge"
        run("micromamba", "create", "--yes", "--quiet", *where, *channel, f"python={PYTHON_VERSION}")
        for stray in ("lib", "bin"):  # They are for Linux, and Wine would take lib for Lib.
            shutil.rmtree(_PYTHON / stray, ignore_errors=True)
        wheels = "--only-binary=:all:", "--platform", "win_amd64", "--python-version", PYTHON_VERSION
        target = "--target", _PYTHON / "Lib/site-packages"
        run(sys.executable, *PIP_INSTALL, "--no-compile", "--no-deps", *wheels, *target, *_pins())
        prepare(_PREFIX)
        mark_current(_HOME)
    return _PYTHON / "python.exe"


def prepare(prefix: Path) -> None:
    """Make a Wine prefix with two things that Windows 10 has and Wine 8 lacks."""
    wine("winecfg", "-v", "win10", prefix=prefix)
    system = prefix / "drive_c/windows/system32"
    shutil.copyfile(_PYTHON / "ucrtbase.dll", system / "ucrtbase.dll")
    if not (system / "bcryptprimitives.dll").exists():  # pydantic's core takes its random numbers there.
        exports = prefix / "bcryptprimitives.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("ld", "-m", "i386pep", "--shared", "--entry=0", "-o", system / "bcryptprimitives.dll", exports)


def _pins() -> list[str]:
    """Return the pins that hold on Windows. pip would read their conditions for the Python that runs it."""
    lines = (line for file in (PACKAGING / "pins.txt", PINS) for line in file.read_text().splitlines())
    pins = (Requirement(line) for line in lines if line[:1].isalnum())
    there = {"python_full_version": PYTHON_VERSION, "sys_platform": "win32"}
    return [f"{pin.name}{pin.specifier}" for pin in pins if not pin.marker or pin.marker.evaluate(there)]


if __name__ == "__main__":
    windows_python()
    prepare(Path(sys.argv[1]).resolve())
