"""Follows docs/development.md in a copy of the project, and tries the lab that it adds."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
COPIED = ("engine", "gui", "resources", "tests")


def test_the_lab_of_the_developers_page_works_everywhere(tmp_path):
    for name in COPIED:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.estlab"))
    for name in ("estlab.py", "main.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    page = (ROOT / "docs/development.md").read_text("utf-8")
    files = re.findall(r"^`([\w/.-]+)`:\n\n(`{3,})\w+\n(.*?)^\2$", page, re.MULTILINE | re.DOTALL)
    assert len(files) == 4
    for name, _, text in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    table = tmp_path / "engine/labs/__init__.py"
    text = table.read_text("utf-8").replace("LAB_TITLES = {", 'LAB_TITLES = {"uniform": "Uniform",')
    table.write_text(text, "utf-8")

    tests = "tests/gui/worked_lab_steps.py", "tests/engine/test_contract.py"
    command = [sys.executable, "-m", "pytest", "-q", "-k", "uniform", *tests]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) >= 8
