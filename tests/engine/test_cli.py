import csv
import errno
import os
import subprocess
import sys
import zipfile
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import finish, records

from estlab.engine import VERSION, cli
from estlab.engine.core.errors import InputError
from estlab.engine.files.disk import write_files
from estlab.engine.files.experiments import read_experiment

ROOT = Path(__file__).parents[2]
TEXT = '# Übung: größer\nlab = "linear"\nn_x = 5\nn_y = 3\nn_t = 1e1\ntrials = 30\nn_t_sweep = [6, 20]\n'
SETTINGS = {"n_x": 5, "n_y": 3, "n_t": 10, "trials": 30, "n_t_sweep": [6, 20]}


@pytest.fixture
def estlab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.toml").write_text(TEXT, encoding="utf-8")

    def call(*words):
        status = cli.main(words, SimpleNamespace(open_window=lambda experiment, path, refusal: 77))
        return status, *capsys.readouterr()

    return call


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe in another way.")
def test_a_reader_that_closes_the_pipe_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-u", "main.py", "presets"]
    done = subprocess.run(command, cwd=ROOT, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_run_writes_the_engines_numbers_in_full(estlab):
    status, out, err = estlab("run", "in.toml", "--out", "a/b")
    assert (status, err) == (0, "")
    assert "generative_mismatched" in out
    with Path("a/b/mse.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0])[:8] == ["sweep", "x", "estimator", "mse", "stderr", "median", "q25", "q75"]
    expected = records(finish(**SETTINGS), "mse")
    assert [float(row["mse"]) if row["mse"] else None for row in rows] == [row["mse"] for row in expected]
    assert None in [row["mse"] for row in expected]


def test_the_written_experiment_reruns_to_the_same_numbers(estlab):
    sets = ["trials=20", "nonlinearity=sign", 'matrix="blur"', "snr_sweep=[1,2]", "strength=0,5"]
    estlab("run", "linear-tall", "--out", "a", *(word for each in sets for word in ("--set", each)))
    settings = read_experiment(Path("a/experiment.toml")).settings
    assert (settings.n_x, settings.matrix, settings.snr_sweep, settings.strength) == (60, "blur", (1, 2), 0.5)
    first = snapshot()
    assert estlab("run", "a/experiment.toml", "--out", "a")[0] == 0
    assert snapshot() == first


def test_figures_cover_every_panel(estlab):
    assert estlab("run", "in.toml", "--out", "a", "--figures", "png,SVG,pdf")[0] == 0
    for name in ("mse_vs_snr_db", "mse_vs_n_t", "signal", "matrices", "spectra"):
        for suffix, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
            assert Path(f"a/{name}.{suffix}").read_bytes().startswith(start)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(estlab, encoding):
    Path("windows.toml").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert read_experiment(Path("windows.toml")) == read_experiment(Path("in.toml"))


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        (TEXT + "snr_bd = 3", [], "in.toml: snr_bd is not a setting"),
        (TEXT + "snr_db = 0,3\n", [], "The line reads: snr_db = 0,3"),
        (TEXT + "n_x = 6\n", [], "line 8"),
        ("n_x = 3", [], 'lab = "linear"'),
        ("", [], "is missing"),
        ('lab = "lineal"', [], "Did you mean linear?"),
        ("#" * 300_000, [], "larger than"),
        ("a = " + "[" * 5000, [], "not valid TOML"),
        (TEXT, ["--set", "n_y=1e7"], "--set: n_y must be"),
        (TEXT, ["--set", "n_y"], "key=value"),
        (TEXT, ["--figures", "gif"], "not gif"),
        (TEXT, ["--out", "in.toml/a"], "cannot be made"),
    ],
    ids=range(12),
)
def test_bad_input_exits_2_and_changes_nothing(estlab, content, words, message):
    Path("in.toml").write_text(content, encoding="utf-8")
    before = snapshot()
    status, out, err = estlab("run", "in.toml", "--out", "a", *words)
    assert (status, out, snapshot()) == (2, "", before)
    assert message in err


def test_unknown_names_get_a_hint(estlab):
    assert "Did you mean linear-note?" in estlab("run", "linear-not", "--out", "a")[2]
    assert "gone.toml cannot be read" in estlab("gone.toml")[2]
    assert "Did you mean presets?" in estlab("preset")[2]
    assert estlab("template", "nothing")[0] == 2


def test_an_experiment_that_a_person_wrote_is_never_replaced(estlab):
    Path("experiment.toml").write_text(TEXT, encoding="utf-8")
    estlab("run", "in.toml", "--out", "a")
    before = snapshot()
    assert estlab("run", "in.toml", "--out", ".")[0] == 2
    assert estlab("run", "a/experiment.toml", "--out", "a", "--set", "n_x=2")[0] == 2
    assert snapshot() == before


def test_a_full_disk_leaves_the_old_results_whole(estlab, monkeypatch):
    estlab("run", "in.toml", "--out", "a")
    before, calls = snapshot(), []

    def fill_up(descriptor):
        calls.append(descriptor)
        if len(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    status, _, err = estlab("run", "in.toml", "--out", "a", "--set", "seed=2")
    assert (status, snapshot()) == (2, before)
    assert "No space left" in err


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


GAN = ("run", "gan", "--set", "iterations=2", "--out", "a")


@pytest.mark.parametrize("path", ["a/samples.csv", "a/../a/samples.csv", "link.csv"])
def test_a_run_never_replaces_its_input_even_if_a_run_wrote_it(estlab, path):
    estlab(*GAN)
    os.link("a/samples.csv", "link.csv")
    before = snapshot()
    status, _, err = estlab(*GAN, "--set", "data=file", "--set", f"points_file={path}")
    assert (status, snapshot()) == (2, before)
    assert "samples.csv, which this run reads" in err


def test_a_result_that_became_an_input_is_the_users_from_then_on(estlab):
    estlab(*GAN)
    points = Path("a/samples.csv").read_bytes()
    measured = ("measured", "--set", "file=a/samples.csv", "--set", "trials=2", "--set", "n_t_sweep=[12]")
    assert estlab("run", *measured, "--out", "a")[0] == 0
    assert estlab("run", "in.toml", "--out", "a")[0] == 0
    assert estlab(*GAN)[0] == 2
    assert Path("a/samples.csv").read_bytes() == points


@pytest.mark.parametrize("name", ["mse.csv", "experiment.toml"])
def test_an_edited_result_is_not_replaced(estlab, name):
    estlab("run", "in.toml", "--out", "a")
    Path("a", name).write_bytes(Path("a", name).read_bytes() + b"# my note\n")
    before = snapshot()
    status, _, err = estlab("run", "in.toml", "--out", "a")
    assert (status, snapshot()) == (2, before)
    assert f"{name}, which has been changed" in err


def test_an_edited_experiment_can_be_run_into_its_own_folder(estlab):
    estlab("run", "in.toml", "--out", "a")
    file, table = Path("a/experiment.toml"), Path("a/mse.csv").read_bytes()
    edited = file.read_text().replace("trials = 30", "trials = 9  # quicker")
    file.write_text(edited)
    assert estlab("run", str(file), "--out", "a")[0] == 0
    assert file.read_text() == edited
    assert Path("a/mse.csv").read_bytes() != table


def test_a_users_file_stops_a_long_run_at_its_start(estlab):
    Path("metrics.csv").write_text("mine")
    status, _, err = estlab("run", "gan", "--set", "iterations=100000", "--out", ".")
    assert (status, names(".")) == (2, ["in.toml", "metrics.csv"])
    assert "metrics.csv" in err


def test_stale_results_go_and_the_users_files_stay(estlab):
    estlab("run", "in.toml", "--out", "a", "--figures", "svg")
    for name in ("mine.svg", "signal.svg"):
        Path("a", name).write_text("mine")
    assert estlab(*GAN)[0] == estlab(*GAN, "--out", "b")[0] == 0
    assert names("a") == sorted([*names("b"), "mine.svg", "signal.svg"])


def test_a_folder_with_no_record_is_used_again_and_nothing_is_lost(estlab):
    estlab("run", "in.toml", "--out", "a", "--figures", "svg")
    Path("a/.estlab-results").unlink()
    old = {name: Path("a", name).read_bytes() for name in names("a")}
    Path("a/mine.svg").write_text("mine")
    written = Path("a/mse.csv").stat().st_mtime
    os.utime("a/mse.csv", (written + 600, written + 600))
    assert "mse.csv" in estlab("run", "in.toml", "--out", "a")[2]
    os.utime("a/mse.csv", (written, written))
    assert estlab("run", "in.toml", "--out", "a", "--set", "seed=2")[0] == 0
    assert [name for name in names("a") if name.endswith(".svg")] == ["mine.svg"]
    with zipfile.ZipFile("a/earlier-results.zip") as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == old
    assert estlab("run", "in.toml", "--out", "a")[0] == 0
    assert "earlier-results.zip" in names("a")


@pytest.mark.parametrize("failure", [PermissionError(errno.EACCES, "In use"), KeyboardInterrupt()])
def test_a_failure_at_any_renaming_leaves_the_folder_whole(tmp_path, monkeypatch, failure):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "b", "stale"):
        Path(name).write_text("old")
    before, replace = snapshot(), Path.replace
    for failing in range(6):
        calls = count()

        def fail_once(path, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise failure
            return replace(path, target)

        monkeypatch.setattr(Path, "replace", fail_once)
        with pytest.raises((InputError, KeyboardInterrupt)):
            write_files(dict.fromkeys(map(Path, ("a", "new", "b")), b"new"), [Path("stale")])
        assert snapshot() == before


def test_lists_and_templates(estlab):
    assert "linear-notebook" in estlab("presets")[1]
    assert 'lab = "linear"' in estlab("template", "linear")[1]
    assert estlab()[0] == estlab("in.toml")[0] == estlab("linear-wide")[0] == estlab("gan")[0] == 77


def test_an_experiment_saved_by_the_first_release_still_opens():
    settings = read_experiment(ROOT / "tests/engine/saved/linear-0.1.toml").settings
    assert (settings.n_x, settings.formula, settings.n_x_sweep) == (12, "v - v^3/10", (4, 8))


def python(*words):
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"}
    return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)


def test_running_loads_no_qt(estlab):
    done = python("-X", "importtime", ROOT / "main.py", "run", "in.toml", "--out", "a")
    assert done.returncode == 0
    assert "PySide6" not in done.stderr
    assert "matplotlib" not in done.stderr
    assert python(ROOT / "main.py", "--version").stdout == f"estlab {VERSION}\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_points_to_run():
    done = python(ROOT / "main.py")
    assert done.returncode == 2
    assert "estlab run" in done.stderr
