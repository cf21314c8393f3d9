"""The macOS app, in a disk image."""

import platform

from building import BUILD, emptied, freeze, product, self_test
from dev import run

WORK = BUILD / "macos"
TOOLS = dict.fromkeys(("codesign", "lipo", "install_name_tool"), "xcode-select --install")


def build() -> None:
    """Freeze the app, run its self-test, and write the disk image into dist/."""
    app = freeze(WORK).with_name("Estimation Lab.app")
    self_test(app / "Contents/MacOS/estlab")
    disk = emptied(WORK / "disk")
    run("ditto", app, disk / app.name)
    (disk / "Applications").symlink_to("/Applications")
    image = product(f"macos-{platform.machine()}.dmg")
    run("hdiutil", "create", "-volname", "Estimation Lab", "-srcfolder", disk, "-format", "ULMO", image)
