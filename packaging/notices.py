"""Gathers the licence of everything in a bundle. A file whose licence is unknown stops the build."""

import json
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
_QT = ("Qt.txt", "LGPL-3.0.txt", "GPL-3.0.txt", *["ICU.txt"] * (sys.platform == "linux"))
_NOT_IN_THE_WHEEL = {"pyside6_essentials": _QT, "shiboken6": _QT[:1], "latex2mathml": ("latex2mathml.txt",)}


class Part(NamedTuple):
    name: str
    version: str
    texts: tuple[Path, ...]


def write(sources: Iterable[str], folder: Path) -> None:
    owners = dict((*_conda_packages(), *_wheels()))
    files = {Path(source).resolve() for source in sources if Path(source).is_file()}
    loader = next(part for part in owners.values() if part.name == "pyinstaller")
    parts = {loader, _python(), *(owners.get(file) or _owner_outside(file) for file in files)}
    shutil.rmtree(folder, ignore_errors=True)
    lines = ["Estimation Lab includes the following. Each has its licence in the folder of its name.", ""]
    for part in sorted(filter(None, parts), key=lambda part: part.name.lower()):
        if not part.texts:
            sys.exit(f"{part.name} has no licence file. Add one under packaging/licences.")
        lines.append(f"{part.name} {part.version}")
        (folder / part.name).mkdir(parents=True, exist_ok=True)
        for number, text in enumerate(part.texts):
            twin = any(other.name == text.name for other in part.texts[:number])
            shutil.copyfile(
                text, folder / part.name / (f"{text.parent.name}-{text.name}" if twin else text.name)
            )
    (folder / "fonts.txt").write_text(_font_notices(files), encoding="utf-8")
    lines += ["", "The fonts' notices are in fonts.txt. The Open Font License is in matplotlib/LICENSE_STIX."]
    (folder / "README.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _wheels() -> Iterator[tuple[Path, Part]]:
    for wheel in distributions(path=[str(distribution("pyinstaller").locate_file(""))]):
        files = [Path(str(file.locate())).resolve() for file in wheel.files or ()]
        texts = [f for f in files if _LICENCE_NAME.search(f.name) and f.suffix not in (".py", ".pyc", ".pyi")]
        texts += [HERE / "licences" / name for name in _NOT_IN_THE_WHEEL.get(wheel.name.lower(), ())]
        part = Part(wheel.name, wheel.version, tuple(sorted(texts, key=lambda text: len(text.parts))))
        yield from ((file, part) for file in files)


def _conda_packages() -> Iterator[tuple[Path, Part]]:
    """conda's Python keeps libraries such as zlib in packages of their own."""
    prefix = Path(sys.base_prefix)
    for record in (json.loads(file.read_text(encoding="utf-8")) for file in prefix.glob("conda-meta/*.json")):
        texts = (
            file
            for file in Path(record["extracted_package_dir"]).glob("info/licenses/**/*")
            if file.is_file()
        )
        part = (
            _python() if record["name"] == "python" else Part(record["name"], record["version"], tuple(texts))
        )
        yield from (((prefix / file).resolve(), part) for file in record["files"])


def _python() -> Part:
    folders = Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix)
    return Part(
        "Python", sys.version.split()[0], tuple(text for f in folders for text in f.glob("LICENSE*.txt"))
    )


def _owner_outside(file: Path) -> Part | None:
    """For a file that no package lists. None if it is the project's own."""
    prefix = Path(sys.base_prefix).resolve()
    if file.is_relative_to(sysconfig.get_path("stdlib")) or (
        file.is_relative_to(prefix) and prefix != Path("/usr")
    ):
        return _python()
    if file.is_relative_to(HERE.parent):
        return None
    if file.name.lower().startswith(("msvcp", "vcruntime")):
        return Part("Microsoft", "Visual C++ runtime", (HERE / "licences" / "Microsoft.txt",))
    if shutil.which("dpkg-query"):
        # Debian lists some libraries under /lib, and some under /usr/lib.
        found = _dpkg("--search", f"*{file.as_posix().removeprefix('/usr')}")
        if package := found.partition(":")[0]:
            version = _dpkg("--show", "--showformat=${Version}\n", package).split()[0]
            return Part(package, version, (Path("/usr/share/doc", package, "copyright"),))
    sys.exit(f"The licence of {file} is unknown. Leave it out in packaging/contents.py, or build on Debian.")


def _dpkg(*words: str) -> str:
    return subprocess.run(["dpkg-query", *words], capture_output=True, text=True).stdout


def _font_notices(files: Iterable[Path]) -> str:
    from fontTools.ttLib import TTFont

    by_notice: dict[str, list[str]] = {}
    for file in sorted(file for file in files if file.suffix == ".ttf"):
        with TTFont(file) as font:
            notice = "\n".join(font["name"].getDebugName(field) or "" for field in (0, 13))
        by_notice.setdefault(notice.strip(), []).append(file.name)
    return "\n\n".join(f"==== {', '.join(names)}\n\n{notice}" for notice, names in by_notice.items()) + "\n"
