"""Gathers the licence of everything in a bundle. A file whose licence is unknown stops the build."""

import json
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution, distributions
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent

_LICENCE_NAME = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
_QT = ["Qt.txt", "LGPL-3.0.txt", "GPL-3.0.txt"]
if sys.platform == "linux":  # Only there does Qt's wheel carry the ICU library.
    _QT.append("ICU.txt")
# These wheels lack their licence texts, so packaging/licences has them.
_NOT_IN_THE_WHEEL = {"pyside6_essentials": _QT, "shiboken6": ["Qt.txt"], "latex2mathml": ["latex2mathml.txt"]}
# These are the numbers of two entries in a font's table of names.
_FONT_COPYRIGHT = 0
_FONT_LICENCE = 13


class Part(NamedTuple):
    """A package that some of the bundle's files come from."""

    name: str
    version: str
    texts: tuple[Path, ...]


def write(sources: Iterable[str], folder: Path) -> None:
    """Fill the folder with the licences of these files, and with a README that lists them."""
    files = {Path(source).resolve() for source in sources if Path(source).is_file()}
    shutil.rmtree(folder, ignore_errors=True)
    lines = ["Estimation Lab includes the following. Each has its licence in the folder of its name.", ""]
    for part in _parts(files):
        _copy_texts(part, folder / part.name)
        lines.append(f"{part.name} {part.version}")
    (folder / "fonts.txt").write_text(_font_notices(files), encoding="utf-8")
    lines += ["", "The fonts' notices are in fonts.txt. The Open Font License is in matplotlib/LICENSE_STIX."]
    (folder / "README.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _parts(files: Iterable[Path]) -> list[Part]:
    """Return the packages that own these files, with Python and PyInstaller's loader, in order of name."""
    owners = dict((*_conda_packages(), *_wheels()))
    loader = next(part for part in owners.values() if part.name == "pyinstaller")
    parts = {loader, _python()}
    for file in files:
        if owner := owners.get(file) or _owner_outside(file):
            parts.add(owner)
    return sorted(parts, key=lambda part: part.name.lower())


def _copy_texts(part: Part, folder: Path) -> None:
    if not part.texts:
        sys.exit(f"{part.name} has no licence file. Add one under packaging/licences.")
    folder.mkdir(parents=True, exist_ok=True)
    for text in part.texts:
        target = folder / text.name
        if target.exists():  # Several of its folders have a LICENSE.
            target = folder / f"{text.parent.name}-{text.name}"
        shutil.copyfile(text, target)


def _wheels() -> Iterator[tuple[Path, Part]]:
    """Yield each file of the wheels that are installed beside PyInstaller, with its owner."""
    site_packages = distribution("pyinstaller").locate_file("")
    for wheel in distributions(path=[str(site_packages)]):
        files = [Path(str(file.locate())).resolve() for file in wheel.files or ()]
        texts = [file for file in files if _is_a_licence(file)]
        texts += [HERE / "licences" / name for name in _NOT_IN_THE_WHEEL.get(wheel.name.lower(), ())]
        texts.sort(key=lambda text: len(text.parts))  # The topmost text keeps its plain name.
        part = Part(wheel.name, wheel.version, tuple(texts))
        for file in files:
            yield file, part


def _is_a_licence(file: Path) -> bool:
    return bool(_LICENCE_NAME.search(file.name)) and file.suffix not in (".py", ".pyc", ".pyi")


def _conda_packages() -> Iterator[tuple[Path, Part]]:
    """Yield each file of conda's packages, with its owner. conda keeps libraries such as zlib apart."""
    prefix = Path(sys.base_prefix)
    for record_file in prefix.glob("conda-meta/*.json"):
        record = json.loads(record_file.read_text(encoding="utf-8"))
        if record["name"] == "python":
            part = _python()
        else:
            found = Path(record["extracted_package_dir"]).glob("info/licenses/**/*")
            part = Part(record["name"], record["version"], tuple(file for file in found if file.is_file()))
        for file in record["files"]:
            yield (prefix / file).resolve(), part


def _python() -> Part:
    folders = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = tuple(text for folder in folders for text in folder.glob("LICENSE*.txt"))
    return Part("Python", platform.python_version(), texts)


def _owner_outside(file: Path) -> Part | None:
    """Return the owner of a file that no wheel or conda package lists, or None if it is the project's own."""
    prefix = Path(sys.base_prefix).resolve()
    is_under_python = file.is_relative_to(prefix) and prefix != Path("/usr")  # /usr holds much else.
    if is_under_python or file.is_relative_to(sysconfig.get_path("stdlib")):
        return _python()
    if file.is_relative_to(HERE.parent):
        return None
    if file.name.lower().startswith(("msvcp", "vcruntime")):
        return Part("Microsoft", "Visual C++ runtime", (HERE / "licences" / "Microsoft.txt",))
    if shutil.which("dpkg-query"):
        # Debian lists some libraries under /lib, and some under /usr/lib.
        found = _dpkg("--search", f"*{file.as_posix().removeprefix('/usr')}")
        package, _, _ = found.partition(":")
        if package:
            version = _dpkg("--show", "--showformat=${Version}\n", package).split()[0]
            return Part(package, version, (Path("/usr/share/doc", package, "copyright"),))
    sys.exit(f"The licence of {file} is unknown. Leave it out in packaging/contents.py, or build on Debian.")


def _dpkg(*words: str) -> str:
    return subprocess.run(["dpkg-query", *words], capture_output=True, text=True).stdout


def _font_notices(files: Iterable[Path]) -> str:
    """Return the notices that the fonts among these files carry inside them."""
    from fontTools.ttLib import TTFont

    by_notice: dict[str, list[str]] = {}
    for file in sorted(file for file in files if file.suffix == ".ttf"):
        with TTFont(file) as font:
            notice = "\n".join(
                font["name"].getDebugName(field) or "" for field in (_FONT_COPYRIGHT, _FONT_LICENCE)
            )
        by_notice.setdefault(notice.strip(), []).append(file.name)
    return "\n\n".join(f"==== {', '.join(names)}\n\n{notice}" for notice, names in by_notice.items()) + "\n"
