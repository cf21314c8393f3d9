"""The Windows installer and portable zip, built on Windows or under Wine."""

import os
import shutil
from pathlib import Path, PureWindowsPath

import wine
from building import BUILD, ICONS, PACKAGING, freeze, product, pyinstaller_words, self_test
from dev import run

from estlab.engine import VERSION

WORK = BUILD / "windows"
NATIVE = os.name == "nt"
# NSIS's own installer does not put it on the PATH.
_MAKENSIS = shutil.which("makensis", path=rf"{os.environ.get('PROGRAMFILES(X86)')}\NSIS") or "makensis"
TOOLS = (
    {_MAKENSIS: "winget install NSIS.NSIS"}
    if NATIVE
    else wine.TOOLS | {"makensis": "sudo apt-get install nsis"}
)


def build() -> None:
    """Freeze the program, run its self-test, and write the portable zip and the installer into dist/."""
    if NATIVE:
        folder = freeze(WORK)
        self_test(folder / "estlab.exe")
    else:
        wine.wine(wine.windows_python(), *pyinstaller_words(WORK), on_path=True)
        folder = WORK / "frozen" / "estlab"
        wine.wine(folder / "estlab.exe", "selftest")
    portable = product("windows-portable.zip").with_suffix("")  # `make_archive` adds the suffix again.
    shutil.make_archive(str(portable), "zip", folder.parent, folder.name)
    installer(folder, product("windows-setup.exe"))


def installer(folder: Path, target: Path, version: str = VERSION) -> None:
    """Write an installer of the frozen program in `folder`, with NSIS."""
    removal = WORK / "removal.nsh"
    removal.write_text(removal_script(folder), encoding="utf-8")
    values = {
        # NSIS for Windows comes with no 64-bit stubs, and a Wine with no 32-bit half runs nothing else.
        "TARGET": "x86-unicode" if NATIVE else "amd64-unicode",
        "VERSION": version,
        "FILES": folder / "*",
        "KILOBYTES": sum(file.stat().st_size for file in folder.rglob("*")) // 1024,
        "REMOVAL": removal,
        "ICON": ICONS / "estlab.ico",
        "OUTPUT": target,
    }
    defines = (f"-D{key}={value}" for key, value in values.items())
    run(_MAKENSIS, "-V2", "-INPUTCHARSET", "UTF8", *defines, PACKAGING / "windows.nsi")


def removal_script(folder: Path) -> str:
    """Return NSIS's commands that delete the installed files by name, so that users' files stay.

    Each folder comes after what is in it.
    """
    lines = []
    for path in sorted(folder.rglob("*"), key=lambda path: path.parts, reverse=True):
        name = str(PureWindowsPath(path.relative_to(folder))).replace("$", "$$")
        lines.append(f'{"RMDir" if path.is_dir() else "Delete"} "$INSTDIR\\{name}"\n')
    return "".join(lines)
