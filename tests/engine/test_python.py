import io
import itertools
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from classroom import LEAST_SQUARES, work_of
from scipy.io import savemat
from support import finish, records
from threadpoolctl import threadpool_info, threadpool_limits

import estlab
from estlab.engine import cli
from estlab.engine.core.own_code import RUNNER
from estlab.engine.files.experiments import toml_line
from estlab.engine.labs import LABS
from estlab.engine.labs.linear import equations
from estlab.engine.labs.measured import MeasuredLab
from estlab.engine.scripting.blas_threads import one_blas_thread
from estlab.engine.workspace.work_writer import save_work

ROOT = Path(__file__).parents[2]
SMALL = {"n_x": 5, "n_y": 3, "trials": 6, "snr_sweep": [0, 10], "n_t_sweep": []}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    RUNNER.forget()


def examples_in(page, with_pool=False):
    """The example with a pool is a script of its own."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)
    return "\n".join(block for block in blocks if ("ProcessPoolExecutor" in block) == with_pool)


def output_of(script):
    Path("script.py").write_text(script, "utf-8")
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = subprocess.run(
        [sys.executable, "script.py"], env=environment, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_manual_runs_as_a_script_and_changes_nothing_in_it():
    before = """
import random, sys, warnings
import matplotlib, numpy, scipy.io, scipy.linalg, scipy.optimize, scipy.special, scipy.stats
import sklearn.linear_model
from PIL import Image, TiffImagePlugin as Tiff
def state():
    drawing, seeds = dict(dict.items(matplotlib.rcParams)), (random.getstate(), numpy.random.get_state()[2])
    return drawing, seeds, numpy.geterr(), Image.MAX_IMAGE_PIXELS, {**Tiff.OPEN_INFO}, [*warnings.filters]
at_first = state()
print("the script starts")
"""
    after = f"""
assert result.figure()._repr_png_().startswith(b"\\x89PNG")
estlab.run("measured", file="a.mat", trials=1)  # These two start processes.
estlab.run("linear", code={LEAST_SQUARES!r}, **{SMALL})
assert state() == at_first
assert not {{"PySide6", "matplotlib.pyplot"}} & set(sys.modules)
"""
    save_work(work_of(), Path("work.estlab"))
    savemat("a.mat", {"a": np.random.default_rng(0).normal(size=(20, 3))})
    printed = output_of(before + examples_in("python.md") + after)
    assert printed.count("the script starts") == 1
    assert all(word in printed for word in ("nearest", "guess", "answer mse linear"))
    few, _, many = np.array(re.findall(r"pilots: generative (\S+), discriminative (\S+)", printed), float)
    assert few[0] == pytest.approx(many[1], rel=0.25)
    assert few[0] < few[1] / 2
    assert Path("snr.pdf").read_bytes().startswith(b"%PDF")


def test_the_manuals_pool_works_with_spawn():
    spawning = "import multiprocessing\nmultiprocessing.set_start_method('spawn', force=True)\n"
    low, high = output_of(spawning + examples_in("python.md", with_pool=True)).splitlines()
    assert (low[:3], high[:4]) == ("0.0", "20.0")


@pytest.mark.parametrize("lab", LABS)
def test_a_result_survives_pickling(lab):
    result = estlab.run(lab, until=1, phase=2)
    copy = pickle.loads(pickle.dumps(result))
    assert (repr(copy), copy.answers, copy.settings) == (repr(result), result.answers, result.settings)


def test_settings_repeat_a_run_with_its_edits_and_errors_keep_their_key():
    result = estlab.run("gan", iterations=6, edits=[{"iteration": 2, "g_rate": 0.1}])
    assert (estlab.run(result.lab, **result.settings).sample(5) == result.sample(5)).all()
    assert pickle.loads(pickle.dumps(estlab.InputError("Bad.", "n_t"))).key == "n_t"


def test_a_saved_figure_has_the_fonts_of_the_command_line():
    figure = pickle.loads(pickle.dumps(estlab.run("linear", **SMALL).figures["mse_vs_snr_db"]))
    figure.savefig("a.pdf")
    figure.savefig("a.svg")
    assert b"/FontFile2" in Path("a.pdf").read_bytes()
    assert b"/Type3" not in Path("a.pdf").read_bytes()
    assert ">Generative</text>" in Path("a.svg").read_text("utf-8")


@pytest.mark.parametrize("kind", ["terminal", "log file", "none"])
def test_the_progress_bar_shows_only_in_a_terminal_and_never_goes_back(kind, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: kind == "terminal"
    monkeypatch.setattr(sys, "stderr", None if kind == "none" else stream)
    monkeypatch.setattr("estlab.engine.scripting.running._PROGRESS_DELAY", 0)
    monkeypatch.setattr("tqdm.std.time", itertools.count().__next__)  # Then it draws every update.
    monkeypatch.setattr("estlab.engine.core.run._REPORT_SECONDS", 0)
    # The lab keeps changing its guess of the end.
    monkeypatch.setattr(MeasuredLab, "end", lambda lab, state: 9 if state.tally.count != 4 else 5)
    estlab.run("measured", trials=9, n_t_sweep=[5], n_t=5)
    shown = [int(percent) for percent in re.findall(r"(\d+)%", stream.getvalue())]
    assert shown == sorted(shown)
    assert (len(set(shown)) > 3) if kind == "terminal" else not stream.getvalue()


def test_the_examples_of_own_estimators_run():
    names = {}
    exec(examples_in("own-estimators.md"), names)
    classical = estlab.run("classical", own=names["own"], scenario="mean", trials=2)
    assert "cut 25%" in classical.summary["estimator"]
    assert "mine" in estlab.run("linear", own={"mine": names["fit"]}, **SMALL).summary["estimator"]


def test_tables_hold_the_numbers_of_the_engine_whatever_types_the_settings_have():
    table = estlab.run("linear", **SMALL | {"n_x": np.int64(5), "snr_sweep": np.arange(0, 11, 10)}).tables[
        "mse"
    ]
    rows = records(finish(**SMALL), "mse")
    assert table["estimator"].tolist() == [row["estimator"] for row in rows]
    for name in ("mse", "stderr", "trials"):
        np.testing.assert_array_equal(table[name], np.array([row[name] for row in rows], float))


def test_no_setting_has_the_name_of_a_keyword_of_run():
    assert not {key for entry in LABS.values() for key in entry.settings.declared()} & {
        *estlab.run.__kwdefaults__
    }


@pytest.mark.parametrize(
    ("source", "keywords", "key", "cause"),
    [
        ("linear", {"snr": 5}, "snr", "^snr is not a setting.*snr_db"),
        ("linear-note", {"trials": -1}, "trials", "^trials must be a whole number"),
        ("linear", {"n_x": None}, "n_x", "not None"),
        ("linear", {"until": 0.5}, "until", "whole number"),
        ("linear", {"own": print}, "own", "give each function a name"),
        ("linear", {"own": {"mine": 3}}, "own", "an object with fit and predict"),
        ("linear", {"own": {"mine": lambda x, y, told: y}}, "code", '"mine": fit must return a function'),
        ("measured", {"file": {"a": [1, 2], "b": [1]}}, "file", "columns of one length"),
        ("gan", {"own": {"mine": print}}, None, "takes no estimator"),
        ("linaer", {}, None, "Did you mean linear"),
    ],
)
def test_bad_input_is_named(source, keywords, key, cause):
    with pytest.raises(estlab.InputError, match=cause) as caught:
        estlab.run(source, **keywords)
    assert caught.value.key == key


def test_a_function_that_writes_into_its_pairs_harms_no_other():
    def vandal(x, y, told):
        x[:], y[:], told.signal_mean[:] = 0, 0, 9
        return lambda new: np.multiply(new, 0, out=new)[:, :3]

    found = estlab.run("linear", own={"a": vandal, "b": lambda x, y, _: estlab.discriminative(x, y)}, **SMALL)
    medians = dict(zip(found.summary["estimator"], found.summary["median"], strict=True))
    assert (medians["a"], medians["b"]) == pytest.approx((3, medians["discriminative"]))


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_what_a_function_raises_reaches_the_script(error):
    def fit(x, y, told):
        raise error

    with pytest.raises(error):
        estlab.run("linear", own={"mine": fit}, **SMALL)


def test_code_in_a_file_needs_permission(capsys):
    lines = (toml_line(*pair) for pair in {"lab": "linear", "code": LEAST_SQUARES, "trials": 1}.items())
    Path("a.toml").write_text("\n".join(lines))
    with pytest.raises(estlab.InputError, match="run_code=True"):
        estlab.run("a.toml", **SMALL)
    assert "own" in estlab.run(Path("a.toml"), run_code=True, **SMALL).summary["estimator"]

    RUNNER.forget()
    Path("mine.py").write_text(f"{LEAST_SQUARES}\nopen('ran', 'w')\nown = {{'mine': fit}}")
    words = [
        "run",
        "linear",
        "--set",
        "trials=1",
        "--set",
        "n_t_sweep=[]",
        "--code",
        "mine.py",
        "--out",
        "out",
    ]
    assert cli.main(words, None) == 2
    assert "mine.py holds Python code" in capsys.readouterr().err
    assert not Path("ran").exists()
    assert cli.main([*words, "--run-code"], None) == 0
    assert ",mine," in Path("out/mse.csv").read_text("utf-8")


def test_a_table_in_memory_gives_what_its_file_gives():
    values = np.random.default_rng(1).normal(size=(30, 3))
    np.savetxt("a.csv", values, delimiter=",")
    tables = "a.csv", values, {850: values[:, 0], "a, b": values[:, 1], "y": values[:, 2].tolist()}
    first, *others = (estlab.run("measured", file=table, trials=3).summary["median"] for table in tables)
    np.testing.assert_allclose(others, [first, first], rtol=1e-12)


def test_saved_work_loads_as_it_was_and_runs_on_to_its_end(capsys):
    work = work_of()
    gan = work.labs["gan"].current
    half = type(gan).moment(gan.entry, gan.run.seek(40))
    save_work(type(work)(None, {**work.labs, "gan": type(work.labs["gan"])(half)}, "gan"), Path("a.estlab"))
    assert repr(estlab.load("a.estlab")).startswith("gan: 40 iterations")
    whole = gan.run.lab.summary(gan.run.state)
    assert estlab.run("a.estlab").summary[whole.columns[1]].tolist() == [row[1] for row in whole.rows]
    assert cli.main(["run", "a.estlab", "--out", "out"], None) == 0
    assert capsys.readouterr().out.startswith("gan: 80 iterations")
    assert cli.main(["run", "a.estlab", "--lab", "linear", "--set", "trials=7", "--out", "out"], None) == 0
    assert capsys.readouterr().out.startswith("linear: 7 trials")
    assert cli.main(["run", "a.estlab", "--lab", "bayes", "--out", "out"], None) == 2


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/engine/saved/*.estlab")), ids=lambda path: path.name)
def test_work_of_released_versions_loads(path):
    assert pickle.loads(pickle.dumps(estlab.load(path))).figure().axes
    assert all(len(next(iter(result.summary.values()))) for result in estlab.load_all(path).values())


@pytest.mark.parametrize(("n_t", "n_x", "n_y"), [(40, 5, 3), (40, 2, 4), (9, 1, 1)])
def test_the_two_rules_are_the_equations_of_the_note(n_t, n_x, n_y):
    rng = np.random.default_rng(2)
    y, mean, root = rng.normal(3, 1, (n_t, n_y)), rng.normal(size=n_y), rng.normal(size=(n_y, n_y))
    x, new = y @ rng.normal(size=(n_y, n_x)) + rng.normal(size=(n_t, n_x)), rng.normal(size=(7, n_x))
    assert pytest.approx(equations.discriminative(new.T, x.T, y.T)) == estlab.discriminative(x, y)(new).T
    expected = equations.generative(
        new.T, *equations.fitted_model(x.T, y.T), mean[:, None], root @ root.T, 0.3
    )
    assert pytest.approx(expected) == estlab.generative(x, y, mean, root @ root.T, 0.3)(new).T


def test_least_squares_copes_with_units_copies_and_few_rows():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    plain = estlab.discriminative(x, y)
    awkward = np.c_[x * [1e-12, 1, 1e9], x[:, 1] + 1e4, np.full(30, 0.1)]
    assert estlab.discriminative(awkward, y)(awkward) == pytest.approx(plain(x), abs=1e-8)
    assert plain(x[0]) == pytest.approx(plain(x)[0])
    wide = rng.normal(size=(5, 9)) * np.arange(1, 10)
    least_norm = np.linalg.pinv(wide - wide.mean(axis=0), 1e-10) @ y[:5]
    assert estlab.discriminative(wide, y[:5]).gain[0] == pytest.approx(least_norm)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": np.ones((2, 9))}, "one row for each pair"),
        ({"x": np.full((9, 2), np.nan)}, "x holds NaN"),
        ({"x": np.full((9, 2), "a")}, "only numbers"),
        ({"x": np.ma.masked_equal(np.eye(9, 2), 1)}, "masked value"),
        ({"covariance": [[1, 0.5j], [0.5j, 1]]}, "Hermitian"),
        ({"noise_variance": 1j}, "0 or more"),
        ({"y": np.ones((9, 2))}, "never changes"),
        ({"mean": [0]}, r"mean must have the shape \(2,\)"),
        ({"covariance": [[1, 2], [2, 1]]}, "negative eigenvalue"),
        ({"noise_variance": -1}, "0 or more"),
    ],
)
def test_bad_arrays_are_refused(change, cause):
    x, y = np.random.default_rng(4).normal(size=(2, 9, 2))
    with pytest.raises(estlab.InputError, match=cause):
        estlab.generative(
            **{"x": x, "y": y, "mean": [0, 0], "covariance": np.eye(2), "noise_variance": 1} | change
        )


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_run_has_one_blas_thread_and_then_gives_the_others_back():
    seen = set()

    def zero(x, y, told):
        seen.update(blas_threads())
        return lambda new: np.zeros((len(new), y.shape[1]))

    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        estlab.run("linear", **SMALL, own={"zero": zero})
        with pytest.raises(estlab.InputError):
            estlab.run("linear", n_x=0)
        assert blas_threads() == before
    assert seen == {1}


def test_of_two_runs_that_overlap_the_last_gives_the_threads_back():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert blas_threads() == {1}
        assert blas_threads() == before
