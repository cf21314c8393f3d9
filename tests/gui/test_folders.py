"""Where recovery copies and fatal errors go."""

import os
import subprocess
import sys
from types import SimpleNamespace

from classroom import work_of

from estlab.engine.lessons.lesson import Student
from estlab.engine.workspace import recovery

CRASH = """
import ctypes
from estlab.gui.crashes import log_fatal_errors

def fatal():
    ctypes.string_at(0)

log_fatal_errors()
fatal()
"""


def test_windows_recovers_a_local_copy_and_keeps_new_ones_in_the_folder_that_roams(
    open_window, tmp_path, monkeypatch
):
    monkeypatch.setattr("estlab.gui.folders.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("APPDATA", str(tmp_path / "roaming"))
    local_copy = recovery.new_copy(tmp_path / "data/estlab/recovery")
    recovery.prepare(local_copy)
    recovery.write_copy(local_copy, work_of("Ada", "11"))
    app = open_window().settle()
    assert app.window.notice.isVisible()
    autosave = app.window.views.work.autosave
    assert autosave.orphan_of(Student("", "11")) == local_copy
    app.window.workspace.load(recovery.read_copy(local_copy, Student("", "11")).work)
    autosave.adopt(local_copy)
    (roaming_copy,) = recovery.copies(local_copy.parent, tmp_path / "roaming/estlab/recovery")
    assert roaming_copy.is_relative_to(tmp_path / "roaming")
    assert recovery.belongs_to(roaming_copy, Student("", "11"))


def test_a_crash_in_native_code_leaves_its_stack_in_the_log(tmp_path):
    environment = os.environ | {"XDG_DATA_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", CRASH], env=environment, check=False).returncode != 0
    log = (tmp_path / "estlab" / "errors.log").read_text()
    assert "Estimation Lab" in log
    assert "in fatal" in log
