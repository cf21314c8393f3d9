"""Sets up `.venv` and runs Estimation Lab from a checkout. Needs only the standard library.

python3 packaging/dev.py              open the app
python3 packaging/dev.py test [...]   ruff, mypy, import-linter and pytest; further words go to pytest
python3 packaging/dev.py bench        measure the speed targets
python3 packaging/dev.py installers   build this system's installers; on Linux, `installers windows` too
python3 packaging/dev.py bundle       freeze the Linux program and run its quick self-test
python3 packaging/dev.py setup        only install what test and bundle need, so that both can run at once
python3 packaging/dev.py ...          any other words go to estlab
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from package_view import LINKS, ROOT, link_package

VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
# With "worksteal", neighbouring tests stay in one process and share their runs, and none idles at the end.
WHOLE_SUITE = ("-n", "auto", "--maxprocesses=4", "--dist=worksteal", "--durations=20")

# Each of Debian's packages stands with the library that Qt loads from it.
OFFSCREEN_LIBRARIES = {
    "libdbus-1-3": "libdbus-1.so.3",
    "libegl1": "libEGL.so.1",
    "libfontconfig1": "libfontconfig.so.1",
    "libgl1": "libGL.so.1",
    "libglib2.0-0": "libglib-2.0.so.0",
    "libxkbcommon0": "libxkbcommon.so.0",
}
WINDOW_LIBRARIES = {
    "libx11-xcb1": "libX11-xcb.so.1",
    "libxcb-cursor0": "libxcb-cursor.so.0",
    "libxcb-icccm4": "libxcb-icccm.so.4",
    "libxcb-image0": "libxcb-image.so.0",
    "libxcb-keysyms1": "libxcb-keysyms.so.1",
    "libxcb-randr0": "libxcb-randr.so.0",
    "libxcb-render-util0": "libxcb-render-util.so.0",
    "libxcb-render0": "libxcb-render.so.0",
    "libxcb-shape0": "libxcb-shape.so.0",
    "libxcb-shm0": "libxcb-shm.so.0",
    "libxcb-sync1": "libxcb-sync.so.1",
    "libxcb-xfixes0": "libxcb-xfixes.so.0",
    "libxcb-xkb1": "libxcb-xkb.so.1",
    "libxkbcommon-x11-0": "libxkbcommon-x11.so.0",
}


def run(*command: "str | Path", cwd: "Path | None" = None) -> None:
    """Run a command, and exit if it fails.

    Its output goes to stderr, so that a first `dev.py template linear > file` holds only the template.
    """
    if subprocess.call([str(word) for word in command], cwd=cwd, stdout=sys.stderr):
        sys.exit("This failed: " + " ".join(map(str, command)))


def succeeds(*command: "str | Path") -> bool:
    return subprocess.run([str(word) for word in command], capture_output=True).returncode == 0


def install_system_packages(packages: "list[str]") -> None:
    """Install Debian's packages with apt-get, or exit and tell the user what to install."""
    names = " ".join(packages)
    if not shutil.which("apt-get"):
        sys.exit(f"Install these with your package manager (the names are Debian's), and try again: {names}")
    prefix = [] if os.geteuid() == 0 else ["sudo"]
    if prefix and not shutil.which("sudo"):
        sys.exit(f"Ask an administrator to run: apt-get install {names}")
    print(f"Installing system packages: {names}", file=sys.stderr)
    apt = [*prefix, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.call([*apt, "update"], stdout=sys.stderr)  # One dead source must not stop the install.
    run(*apt, "install", "-y", "--no-install-recommends", *packages)


def ensure_qt_libraries(libraries: "dict[str, str]") -> None:
    """Install the package of each library that cannot be loaded, and a font if the system has none."""
    import ctypes

    missing = []
    for package, library in libraries.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(package)
    if not any(Path("/usr/share/fonts").rglob("*.[ot]tf")) and shutil.which("apt-get"):
        missing.append("fonts-dejavu-core")
    if missing:
        install_system_packages(missing)


def ensure_venv(pins: Path) -> None:
    """Make .venv match the pins. Once it does, nothing is done, so the app starts at once and offline."""
    recipe = pins.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    digest = hashlib.sha256(recipe).hexdigest()
    stamp = VENV / f"{pins.stem}.stamp"
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == digest:
        return
    print("Setting up .venv. This happens once, and takes a minute or so.", file=sys.stderr)
    if not (PYTHON.exists() and succeeds(PYTHON, "-m", "pip", "--version")):
        if sys.platform == "linux" and not succeeds(sys.executable, "-c", "import ensurepip"):
            install_system_packages([f"python3.{sys.version_info.minor}-venv"])
        run(sys.executable, "-m", "venv", "--clear", VENV)
    run(PYTHON, *PIP_INSTALL, "-r", pins)
    run(PYTHON, *PIP_INSTALL, "--no-deps", "--editable", ROOT)
    stamp.write_text(digest)


def main(arguments: "list[str]") -> int:
    """Set up what the command needs, run it, and return its exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036 - this script is what meets an old Python
        sys.exit("Estimation Lab needs Python 3.11 or later, and this is " + sys.version.split()[0] + ".")
    command = arguments[0] if arguments else ""
    developing = command in ("setup", "test", "bundle", "bench")
    headless = command in ("run", "presets", "template") or command.startswith("-")
    if sys.platform == "linux" and not headless:
        ensure_qt_libraries(OFFSCREEN_LIBRARIES | ({} if command == "test" else WINDOW_LIBRARIES))
    ensure_venv(ROOT / "packaging" / ("pins-dev.txt" if developing else "pins.txt"))
    if developing:
        link_package()

    if command == "setup":
        return 0
    if command == "test":
        run(PYTHON, "-m", "ruff", "check", cwd=ROOT)
        run(PYTHON, "-m", "ruff", "format", "--check", cwd=ROOT)
        run(PYTHON, "-m", "mypy", cwd=ROOT)
        run(SCRIPTS / "lint-imports", "--no-logo", "--no-cache", ROOT / "pyproject.toml", cwd=LINKS)
        return subprocess.call([PYTHON, "-m", "pytest", *(arguments[1:] or WHOLE_SUITE)], cwd=ROOT)
    if command == "bench":
        return subprocess.call([PYTHON, ROOT / "tests" / "benchmarks" / "bench.py", *arguments[1:]])
    if command in ("installers", "bundle"):
        return subprocess.call([PYTHON, ROOT / "packaging" / "installers.py", *arguments])
    return subprocess.call([PYTHON, ROOT / "main.py", *arguments])


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
