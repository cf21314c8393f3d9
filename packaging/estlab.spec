# PyInstaller's recipe for all three systems. `python3 packaging/dev.py installers` runs it.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

ROOT = Path(SPECPATH).parent
sys.path[:0] = [SPECPATH, str(ROOT)]

import contents
import notices
from package_view import copy_package

from estlab.engine import VERSION

ICON = str(ROOT / "build" / "icons" / "256.png")
PACKAGE = copy_package(Path(workpath, "source"))

resources = [
    (str(file), str(file.parent.relative_to(PACKAGE.parent)))
    for folder in ("resources", "docs")
    for file in (PACKAGE / folder).rglob("*")
    if file.is_file() and file.suffix not in (".py", ".pyc", ".gif")
]
# The table of labs imports each lab by its name, which PyInstaller cannot follow.
labs = [f"estlab.engine.labs.{file.parent.name}" for file in PACKAGE.glob("engine/labs/*/__init__.py")]
found = Analysis(
    [str(PACKAGE / "main.py")],
    pathex=[str(PACKAGE.parent)],
    datas=resources + [file for name in contents.WITH_DATA for file in collect_data_files(name)],
    hiddenimports=[*contents.HIDDEN_IMPORTS, *labs],
    excludes=contents.UNUSED_MODULES,
    hooksconfig={"matplotlib": {"backends": ["Agg", "pdf", "svg"]}},
    # Modules stay files. In an archive they load slower, and each of two programs would carry a copy.
    noarchive=True,
)
binaries = [entry for entry in found.binaries if contents.is_wanted(*entry[:2])]
datas = [entry for entry in found.datas if contents.is_wanted(*entry[:2])]
# A link to a library that was left out would dangle.
kept = {name for name, _, _ in binaries + datas}
datas = [
    (name, source, kind)
    for name, source, kind in datas
    if kind != "SYMLINK" or contents.leads_into(name, source, kept)
]

licences = Path(workpath, "licences")
notices.write([source for _, source, kind in [*found.pure, *binaries, *datas] if kind != "SYMLINK"], licences)
datas += Tree(str(licences), prefix="licences")

archive = PYZ(found.pure)


def program(name, console):
    extras = (
        {"icon": ICON, "version": contents.windows_version(name, VERSION)} if sys.platform == "win32" else {}
    )
    return EXE(archive, found.scripts, exclude_binaries=True, name=name, console=console, upx=False, **extras)


programs = [program("estlab", console=True)]
if sys.platform != "linux":  # there, one program serves both uses
    programs.insert(0, program("Estimation Lab", console=False))
folder = COLLECT(*programs, binaries, datas, name="estlab", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="Estimation Lab.app",
        icon=ICON,
        bundle_identifier="estlab.EstimationLab",
        version=VERSION,
        # The console program would otherwise make this an app with no windows.
        info_plist={
            "CFBundleExecutable": "Estimation Lab",
            "CFBundleDocumentTypes": [{"CFBundleTypeExtensions": ["estlab"], "CFBundleTypeRole": "Editor"}],
            "LSBackgroundOnly": False,
            "NSHighResolutionCapable": True,
        },
    )
