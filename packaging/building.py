"""What the builds for all systems share."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from dev import PIP_INSTALL, run
from package_view import ROOT

from estlab.engine import VERSION

BUILD = ROOT / "build"
DIST = ROOT / "dist"
PACKAGING = ROOT / "packaging"
ICONS = BUILD / "icons"
ICON_SIZES = (16, 24, 32, 48, 64, 128, 256)
PINS = PACKAGING / "pins-build.txt"


def require(tools: Mapping[str, str]) -> None:
    """Exit unless every tool is installed. `tools` gives the command that installs each."""
    missing = [f"  {tool}: {command}" for tool, command in tools.items() if not shutil.which(tool)]
    if missing:
        sys.exit("\n".join(["These build tools are missing. Install them, and try again:", *missing]))


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def product(ending: str) -> Path:
    """Return the path for a finished file in dist/, and delete any old file there."""
    DIST.mkdir(exist_ok=True)
    path = DIST / f"estlab-{VERSION}-{ending}"
    path.unlink(missing_ok=True)
    return path


def draw_icons() -> None:
    """Draw the app's icon as a PNG of each size, and as an .ico file for Windows."""
    from PIL import Image
    from PySide6.QtCore import QSize

    from estlab.engine.files.resources import resource_text
    from estlab.gui.theme import svg_image

    emptied(ICONS)
    for side in ICON_SIZES:
        svg_image(resource_text("icons", "app.svg"), QSize(side, side)).save(str(ICONS / f"{side}.png"))
    Image.open(ICONS / "256.png").save(ICONS / "estlab.ico")


def is_current(folder: Path) -> bool:
    """Return whether an environment was made from today's pins, by this Python and in this place."""
    stamp = folder / "pins.stamp"
    return stamp.exists() and stamp.read_bytes() == _recipe()


def mark_current(folder: Path) -> None:
    (folder / "pins.stamp").write_bytes(_recipe())


def _recipe() -> bytes:
    """Return all that an environment depends on. `mark_current` keeps it in the environment's stamp."""
    return PINS.read_bytes() + (PACKAGING / "pins.txt").read_bytes() + os.fsencode(f"{sys.version} {ROOT}")


def pyinstaller_words(work: Path) -> list[str]:
    """Return Python's arguments that run PyInstaller. Paths are relative, so they also serve under Wine."""
    here = work.relative_to(ROOT).as_posix()
    places = "--workpath", f"{here}/work", "--distpath", f"{here}/frozen"
    options = "--noconfirm", "--clean", "--log-level", "WARN"
    return ["-m", "PyInstaller", *options, *places, "packaging/estlab.spec"]


def freeze(work: Path) -> Path:
    """Freeze the program with this machine's Python, and return the bundle's folder.

    The environment holds only the pins, so that nothing else can get into the bundle.
    """
    environment = work / "environment"
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not is_current(environment):
        run(sys.executable, "-m", "venv", "--clear", environment)
        run(python, *PIP_INSTALL, "--no-compile", "-r", PINS)
        mark_current(environment)
    run(python, *pyinstaller_words(work), cwd=ROOT)
    return work / "frozen" / "estlab"


def self_test(program: Path, *options: str) -> None:
    run(program, "selftest", *options, cwd=program.parent)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
