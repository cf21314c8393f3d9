"""The parts of the build that need no build. CI also freezes the Linux program and runs its self-test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from estlab.engine import VERSION

PACKAGING = Path(__file__).parents[1] / "packaging"


@pytest.fixture(autouse=True)
def _scripts(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGING)


@pytest.mark.skipif(sys.platform != "linux", reason="the commands are Debian's")
def test_missing_tools_are_all_named_with_their_commands(tmp_path):
    command = [sys.executable, PACKAGING / "installers.py", "installers", "linux", "windows"]
    done = subprocess.run(command, env=os.environ | {"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    assert "makensis: sudo apt-get install nsis" in done.stderr
    assert "objdump: sudo apt-get install binutils" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_uninstaller_names_each_file_before_its_folder(tmp_path):
    from for_windows import removal_script

    (tmp_path / "a/b").mkdir(parents=True)
    (tmp_path / "a/b/$x.dll").touch()
    assert removal_script(tmp_path).splitlines() == [
        r'Delete "$INSTDIR\a\b\$$x.dll"',
        r'RMDir "$INSTDIR\a\b"',
        r'RMDir "$INSTDIR\a"',
    ]


def test_checksums_cover_this_versions_files(tmp_path):
    from installers import write_checksums

    (tmp_path / f"estlab-{VERSION}-a.zip").write_bytes(b"abc")
    (tmp_path / "estlab-0.0.1-a.zip").touch()
    write_checksums(tmp_path)
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180's example
    assert (tmp_path / "SHA256SUMS").read_text() == f"{abc}  estlab-{VERSION}-a.zip\n"


def test_the_windows_build_gets_one_pin_for_each_package():
    from wine import _pins

    names = [pin.partition("==")[0] for pin in _pins()]
    assert len(names) == len(set(names))
    assert {"numpy", "pyside6-essentials", "pyinstaller", "pefile"} <= set(names)
