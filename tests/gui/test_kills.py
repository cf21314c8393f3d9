import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QLockFile, QObject

from estlab.engine.files.disk import write_files
from estlab.engine.files.temporary_files import TemporaryFiles
from estlab.gui.app import tidy_after_kills

# It dies, with no chance to tidy, just before one of the four moves that replace two files.
KILLED = """
import os, sys
from pathlib import Path
from estlab.engine.files.disk import write_files
from estlab.engine.files.temporary_files import TemporaryFiles

folder, moves, replace = Path(sys.argv[1]), iter(range(int(sys.argv[2]), -1, -1)), Path.replace
TemporaryFiles.notes = folder / "writing" / "killed"
TemporaryFiles.notes.mkdir(parents=True)
Path.replace = lambda old, new: replace(old, new) if next(moves) else os._exit(0)
write_files({folder / "mine" / name: b"new" for name in "ab"})
"""


@pytest.fixture(autouse=True)
def no_notes_afterwards(monkeypatch):
    monkeypatch.setattr(TemporaryFiles, "notes", None)


def kill_while_writing(folder, moves):
    (folder / "mine").mkdir()
    write_files({folder / "mine" / name: b"old" for name in "ab"})
    subprocess.run(
        [sys.executable, "-c", KILLED, folder, str(moves)], cwd=Path(__file__).parents[2], check=True
    )
    assert list(folder.glob("mine/.*.tmp"))


@pytest.mark.parametrize(("moves", "first"), [(0, "old"), (1, "old"), (2, "old"), (3, "new")])
def test_the_next_start_leaves_every_file_whole_and_no_other(tmp_path, moves, first):
    kill_while_writing(tmp_path, moves)
    tidy_after_kills(tmp_path / "writing", QObject())
    assert {file.name: file.read_text() for file in tmp_path.glob("mine/*")} == {"a": first, "b": "old"}
    write_files({tmp_path / "mine" / "a": b"again"})
    assert not list(tmp_path.rglob(".*.tmp"))


def test_the_files_of_a_copy_that_still_runs_are_left_alone(tmp_path):
    kill_while_writing(tmp_path, 0)
    lock = QLockFile(str(tmp_path / "writing" / "killed.lock"))
    assert lock.tryLock(0)
    tidy_after_kills(tmp_path / "writing", QObject())
    assert len(list(tmp_path.glob("mine/.*.tmp"))) == 2
