"""The wheel works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = ("engine", "gui", "resources", "docs")


def test_the_wheel_holds_every_file_and_runs(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "*.gif"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("estlab.py", "main.py", "pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(ROOT / "packaging", source / "packaging")
    build = "from hatchling.build import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {f"estlab/{name}" for name in expected} <= set(wheel.namelist())
        assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info/" not in name} == {"estlab"}
        assert wheel.read("estlab/__init__.py") == (ROOT / "estlab.py").read_bytes()
        assert "estlab/py.typed" in wheel.namelist()
        wheel.extractall(site)
    assert not re.search(
        r"(?m)^(answer|solution|claims) =", (site / "estlab/resources/lessons/sheet-1.md").read_text("utf-8")
    )

    for name in ("engine.py", "gui.py", "main.py", "resources.py"):
        (tmp_path / name).write_text("raise SystemExit('A module of the user was loaded.')")
    command = [sys.executable, "-m", "estlab.main", "run", "linear-note", "--set", "trials=8", "--out", "out"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}, check=True)
    assert (tmp_path / "out/mse.csv").read_text().startswith("sweep,x,estimator,mse,stderr")
