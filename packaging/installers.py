"""`dev.py installers [SYSTEM...]` builds into dist/. `dev.py bundle` only freezes and self-tests."""

import hashlib
import sys
from pathlib import Path

import for_linux
import for_macos
import for_windows
from building import DIST, draw_icons, require
from teachers import write_teachers_file

from estlab.engine import VERSION

MAX_BYTES = 135_000_000
# Each module has `TOOLS`, the programs that it needs, and `build`.
SYSTEMS = {"linux": for_linux, "windows": for_windows, "macos": for_macos}
# This machine can build for these. The first is its own.
POSSIBLE = {"linux": ["linux", "windows"], "win32": ["windows"], "darwin": ["macos"]}[sys.platform]


def write_checksums(folder: Path) -> list[Path]:
    """Write the checksums of this version's files as `sha256sum --check` reads them, and return the files."""
    files = sorted(folder.glob(f"estlab-{VERSION}-*"))
    lines = (f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    (folder / "SHA256SUMS").write_bytes("".join(lines).encode())
    return files


def main(command: str, *systems: str) -> None:
    """Build for these systems, or for this machine's own. The command "bundle" only freezes and tests."""
    if command == "bundle":
        if sys.platform != "linux" or systems:
            sys.exit("bundle is for Linux, and takes no further words. Try: installers")
        require(for_linux.BUNDLE_TOOLS)
        bundle = for_linux.bundle("--quick")
        print(f"The bundle is in {bundle.folder}")
        return
    chosen = systems or POSSIBLE[:1]
    others = [name for name in chosen if name not in POSSIBLE]
    if others:
        sys.exit(f"This machine builds for {' and '.join(POSSIBLE)}, not for {others[0]}.")
    require({tool: how for name in chosen for tool, how in SYSTEMS[name].TOOLS.items()})
    draw_icons()
    for name in chosen:
        print(f"Building for {name}. This takes a few minutes.", file=sys.stderr, flush=True)
        SYSTEMS[name].build()
    write_teachers_file(DIST)
    files = write_checksums(DIST)
    for file in files:
        print(f"{file.stat().st_size / 1e6:6.1f} MB  {file}")
    if any(file.stat().st_size > MAX_BYTES for file in files):
        sys.exit(f"A file is over the limit of {MAX_BYTES // 10**6} MB.")
    if not systems and "windows" in POSSIBLE[1:]:
        print("For Windows too, under Wine: python3 packaging/dev.py installers windows")


if __name__ == "__main__":
    main(*sys.argv[1:])
