"""Lays the checkout out as the package `estlab`, for tools that read the source without running it.

Python finds `estlab.engine` through estlab.py. mypy, import-linter, editors and PyInstaller need a folder
called `estlab`. `dev.py` makes it in `.links`. This file needs only the standard library.
"""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LINKS = ROOT / ".links"

# Each name in the package, and what it is called in the checkout. pyproject.toml gives a wheel the same.
CONTENTS = {
    "__init__.py": "estlab.py",
    "main.py": "main.py",
    "engine": "engine",
    "gui": "gui",
    "resources": "resources",
    "docs": "docs",
}


def copy_package(parent: Path) -> Path:
    """Return the folder `estlab` in `parent`, filled anew with copies."""
    package = parent / "estlab"
    shutil.rmtree(package, ignore_errors=True)
    package.mkdir(parents=True)
    for name, source in CONTENTS.items():
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, package / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / source, package / name)
    return package


def link_package() -> None:
    """Fill `.links/estlab` with links, so that it follows every edit."""
    if os.name == "nt":  # Windows lets only administrators make links.
        copy_package(LINKS)
        return
    package = LINKS / "estlab"
    package.mkdir(parents=True, exist_ok=True)
    for name, source in CONTENTS.items():
        if not (package / name).is_symlink():
            (package / name).symlink_to(Path("..", "..", source))
