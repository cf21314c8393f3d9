"""The Linux bundle, its .deb and its portable archive."""

import platform
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from building import BUILD, ICON_SIZES, ICONS, PACKAGING, emptied, freeze, output_of, product, self_test
from contents import HOST_LIBRARIES, library_name
from dev import run
from package_view import ROOT

from estlab.engine import VERSION

WORK = BUILD / "linux"
BUNDLE_TOOLS = {"objdump": "sudo apt-get install binutils", "strip": "sudo apt-get install binutils"}
TOOLS = BUNDLE_TOOLS | {"dpkg-deb": "sudo apt-get install dpkg", "xz": "sudo apt-get install xz-utils"}

_CONTROL = """Package: estlab
Version: {version}
Architecture: {architecture}
Maintainer: The Estimation Lab developers
Installed-Size: {kilobytes}
Depends: {depends}
Section: education
Priority: optional
Description: Estimation Lab: watch estimators learn, beside the exact answer
 An offline desktop app for lectures and lab classes on estimation and GANs.
"""


class Bundle(NamedTuple):
    folder: Path
    depends: str  # It lists the Debian packages that the program needs.


def bundle(*self_test_options: str) -> Bundle:
    """Freeze the program, and run its self-test."""
    folder = freeze(WORK)
    # Only Python's own files: stripping breaks the libraries that wheels have patched.
    inside = folder / "_internal"
    run("strip", "--strip-unneeded", *inside.glob("libpython*"), *inside.glob("**/lib-dynload/*.so"))
    run("chmod", "-R", "u=rwX,go=rX", folder)
    depends = _dependencies(folder)
    self_test(folder / "estlab", *self_test_options)
    return Bundle(folder, depends)


def _dependencies(folder: Path) -> str:
    """Return the packages that the binaries ask for. This machine has libraries that a lab PC may lack."""
    libraries = [file for file in folder.rglob("*.so*") if ".so" in file.suffixes and file.is_file()]
    binaries = [folder / "estlab", *libraries]
    headers = output_of("objdump", "--private-headers", *binaries)
    needed = set(re.findall(r"NEEDED\s+(\S+)", headers)) - {file.name for file in binaries}
    if unknown := sorted(name for name in needed if library_name(name) not in HOST_LIBRARIES):
        sys.exit(f"The bundle needs {', '.join(unknown)}. Carry or list each in packaging/contents.py.")
    glibc = max(map(int, re.findall(r" GLIBC_2\.(\d+)", headers)))
    print(f"The bundle needs glibc 2.{glibc} or later.", file=sys.stderr)
    packages = sorted({HOST_LIBRARIES[library_name(name)] for name in needed} - {"libc6"})
    return ", ".join([f"libc6 (>= 2.{glibc})", *packages])


def build() -> None:
    """Write the portable archive and the .deb into dist/."""
    folder, depends = bundle()
    archive = product(f"linux-{platform.machine()}.tar.xz")
    anonymous = "--owner=0", "--group=0", "--numeric-owner"
    run("tar", "-c", "-I", "xz -T0", "-f", archive, *anonymous, "-C", folder.parent, folder.name)
    _deb(folder, depends)


def _deb(folder: Path, depends: str) -> None:
    """Write a package that installs the bundle in /opt, with its command, menu entry, file type and icons."""
    root = emptied(WORK / "deb")
    shutil.copytree(folder, root / "opt/estlab", symlinks=True)
    files = {
        "usr/share/applications/estlab.desktop": PACKAGING / "estlab.desktop",
        "usr/share/mime/packages/estlab.xml": PACKAGING / "estlab.xml",
        "usr/share/doc/estlab/copyright": folder / "_internal/licences/README.txt",
        "usr/share/icons/hicolor/scalable/apps/estlab.svg": ROOT / "resources/icons/app.svg",
        **{f"usr/share/icons/hicolor/{n}x{n}/apps/estlab.png": ICONS / f"{n}.png" for n in ICON_SIZES},
    }
    for name in (*files, "usr/bin/estlab", "DEBIAN/control"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        shutil.copyfile(source, root / name)
    (root / "usr/bin/estlab").symlink_to("/opt/estlab/estlab")
    (root / "usr/share/doc/estlab/licences").symlink_to("/opt/estlab/_internal/licences")
    architecture = output_of("dpkg", "--print-architecture").strip()
    kilobytes = output_of("du", "-sk", root).split()[0]
    control = _CONTROL.format(
        version=VERSION, architecture=architecture, kilobytes=kilobytes, depends=depends
    )
    (root / "DEBIAN/control").write_text(control)
    run("chmod", "-R", "u=rwX,go=rX", root)
    run("dpkg-deb", "--root-owner-group", "-Zxz", "--build", root, product(f"linux-{architecture}.deb"))
