"""What goes into a bundle, and what stays out. The spec reads it, under the target system's Python."""

import os
import re
import sys
from collections.abc import Collection
from pathlib import Path, PurePath
from typing import Any

WITH_DATA = ("latex2mathml", "ziafont", "ziamath")
HIDDEN_IMPORTS = ["estlab.resources", "scipy.optimize"]  # Only students' own estimators use the second.
UNUSED_MODULES = [
    *("PySide6.QtNetwork", "PySide6.QtDBus", "_ssl", "ssl", "_hashlib"),  # The app never uses the network.
    *("_tkinter", "tkinter", "_curses", "curses", "readline", "sqlite3", "_uuid"),
    *("PIL._avif", "pyqtgraph.examples", "pyqtgraph.opengl", "setuptools", "pkg_resources", "pydantic.mypy"),
    *("sklearn", "pandas", "polars", "pyarrow"),  # Only a script can use these.
]

# Every Linux desktop has these, and they must match its drivers and its font and bus settings. A copy
# from the build machine would also raise the glibc that the bundle needs. Library: Debian's package.
HOST_LIBRARIES = {
    **dict.fromkeys(
        (
            "libc",
            "libm",
            "libmvec",
            "libdl",
            "libpthread",
            "librt",
            "libutil",
            "ld-linux-x86-64",
            "ld-linux-aarch64",
        ),
        "libc6",
    ),
    "libdbus-1": "libdbus-1-3",
    "libEGL": "libegl1",
    "libexpat": "libexpat1",
    "libfontconfig": "libfontconfig1",
    "libfreetype": "libfreetype6",
    "libgcc_s": "libgcc-s1",
    "libGL": "libgl1",
    "libglib-2.0": "libglib2.0-0",
    "libgthread-2.0": "libglib2.0-0",
    "libstdc++": "libstdc++6",
    "libX11": "libx11-6",
    "libX11-xcb": "libx11-xcb1",
    "libxcb": "libxcb1",
    "libz": "zlib1g",
    "libzstd": "libzstd1",
}
# A desktop may lack these, or have them under another version.
_CARRIED_LIBRARIES = re.compile(r"lib(xcb-.*|xkbcommon.*|python3.*|ffi|bz2|lzma|mpdec)")

_QT_PLUGINS = re.compile(
    r"(platforms/(lib)?q(xcb|offscreen|windows|cocoa)|platformthemes/libqxdgdesktopportal"
    r"|platforminputcontexts/lib(compose|ibus).*|imageformats/(lib)?q(svg|jpeg)|iconengines/(lib)?qsvgicon)\.\w+"
)
_UNUSED_FILES = re.compile(
    r"PySide6/(Qt/)?translations/|opengl32sw|Qt6?(Network|Wayland|WlShell|EglF[sS]|Qml|Quick|Pdf|VirtualKeyboard)"
    r"|pyqtgraph/colors/maps/|mpl-data/(sample_data|images)/"
    r"|^(api-ms-win-.*|ucrtbase)\.dll"  # These are part of Windows 10.
)


def library_name(file: str) -> str:
    """Return "libz" for /lib/libz.so.1."""
    return PurePath(file).name.partition(".so")[0]


def is_wanted(name: str, source: str) -> bool:
    """Return whether the file at `source` goes into the bundle, where its place would be `name`."""
    name = PurePath(name).as_posix()
    if _UNUSED_FILES.search(name):
        return False
    if name.startswith("PySide6/") and "/plugins/" in name:
        _, _, plugin = name.partition("/plugins/")
        return bool(_QT_PLUGINS.fullmatch(plugin))
    from_system = Path(source).is_absolute() and "/" not in name and "site-packages" not in source
    if sys.platform == "linux" and from_system and name.startswith("lib"):
        return bool(_CARRIED_LIBRARIES.fullmatch(library_name(name)))
    return True


def leads_into(link: str, target: str, names: Collection[str]) -> bool:
    """Return whether a link still points at something. Those of a macOS framework point through others."""
    place = os.path.normpath(PurePath(link).parent / target)
    in_framework = ".framework" in place and not _UNUSED_FILES.search(place)
    return in_framework or any(name.startswith(place) for name in names)


def windows_version(program: str, version: str) -> Any:
    """Return what Explorer and the Task Manager show about a program."""
    from PyInstaller.utils.win32 import versioninfo as v

    numbers = (*map(int, version.split(".")), 0)
    texts = {
        "FileDescription": "Estimation Lab",
        "ProductName": "Estimation Lab",
        "OriginalFilename": f"{program}.exe",
        "FileVersion": version,
        "ProductVersion": version,
    }
    # 0x0409 is American English, and 0x04B0 = 1200 is Unicode.
    table = v.StringTable("040904B0", [v.StringStruct(*pair) for pair in texts.items()])
    language = v.VarFileInfo([v.VarStruct("Translation", [0x0409, 1200])])
    return v.VSVersionInfo(v.FixedFileInfo(numbers, numbers), [v.StringFileInfo([table]), language])
