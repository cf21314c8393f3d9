"""Where the app keeps its own files, and the locks that show which of them are in use."""

import os
import sys
from pathlib import Path

from PySide6.QtCore import QLockFile, QStandardPaths


def local_folder() -> Path:
    """Give the folder for what belongs to this computer, such as the error log."""
    shared = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(shared, "estlab")


def recovery_folders() -> list[Path]:
    """List the folders that may hold recovery copies. New copies go into the first.

    On Windows, %APPDATA% follows the user to another computer, and the local folder does not.
    Releases up to 0.4 left their copies in the local folder.
    """
    local = local_folder() / "recovery"
    if sys.platform == "win32" and os.environ.get("APPDATA"):
        return [Path(os.environ["APPDATA"], "estlab", "recovery"), local]
    return [local]


def lock_of(path: Path) -> QLockFile:
    """Give the lock beside a file. Only the same computer can see from it that its process is gone."""
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)  # However old it is, it holds while its process lives.
    return lock
