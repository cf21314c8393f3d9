import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from classroom import LEAST_SQUARES
from support import at_current, finish, records

from estlab.engine import cli
from estlab.engine.core.cancel import Cancelled, time_limit
from estlab.engine.core.errors import InputError
from estlab.engine.core.own_code import RUNNER, CodeError
from estlab.engine.core.own_jobs import RuleJob
from estlab.engine.files.experiments import toml_line
from estlab.engine.lab_common.own import own_names

SMALL = {"n_x": 5, "n_y": 3, "trials": 4, "snr_sweep": [], "n_t_sweep": [], "estimators": ["discriminative"]}


@pytest.fixture(autouse=True)
def _no_process_is_left():
    yield
    RUNNER.forget()
    assert not multiprocessing.active_children()


def race(code, **values):
    RUNNER.approve(code)
    return finish(**SMALL | values, code=code)


def test_least_squares_lies_exactly_on_the_discriminative_curve():
    run = race(
        LEAST_SQUARES, n_t_sweep=[7, 12, 500], snr_sweep=[-10, 30], signal_mean=3, show_training_error=True
    )
    for table in ("mse", "overlays"):
        own, built_in = (
            [r["median"] for r in records(run, table) if r["estimator"] == e]
            for e in ("own", "discriminative")
        )
        assert own == pytest.approx(built_in, rel=1e-8)
        assert len(own) == 5


def test_it_is_told_what_the_generative_rule_is_and_no_more():
    code = """import numpy as np
def fit(x, y, told):
    noises = {"noise_variance", "training_noise_variance"}
    assert set(vars(told)) == noises | {"signal_covariance", "signal_mean"}
    h, c = np.linalg.lstsq(y - y.mean(0), x - x.mean(0))[0].T, told.signal_covariance
    gain = c @ h.T @ np.linalg.inv(h @ c @ h.T + told.noise_variance * np.eye(len(h)))
    return lambda new: (new - x.mean(0) - h @ (told.signal_mean - y.mean(0))) @ gain.T + told.signal_mean
"""
    generative, own = records(race(code, estimators=["generative"], signal_mean=2), "current")
    assert own["mse"] == pytest.approx(generative["mse"], rel=1e-8)


def test_with_a_bent_sensor_it_agrees_within_the_error_bars():
    RUNNER.approve(LEAST_SQUARES)
    found = at_current(**SMALL | {"trials": 150}, code=LEAST_SQUARES, nonlinearity="tanh", matrix="fixed")
    own, built_in = found["own"], found["discriminative"]
    assert abs(own["mse"] - built_in["mse"]) < 4 * (own["stderr"] ** 2 + built_in["stderr"] ** 2) ** 0.5


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("return (", 2, "SyntaxError"),
        ("print('seen')\n    return x @ y", 3, "ValueError: matmul"),
        ("return y", 1, "must return a function"),
        ("return lambda new: new", 2, r"shape \(400, 3\), not float64 of shape \(400, 5\)"),
        ("return lambda new: None", 2, "not None"),
        ("return lambda new: new[:, :3] * float('nan')", 2, "NaN"),
        ("raise SystemExit(3)", 2, "SystemExit"),
        ("input()", 2, "EOFError"),
        ("import os; os._exit(1)", None, "ended its process"),
    ],
)
def test_errors_name_their_line(body, line, cause):
    with pytest.raises(CodeError, match=cause) as caught:
        race(f"def fit(x, y, told):\n    {body}\n")
    assert caught.value.line == line
    assert RUNNER.printed == "seen\n" * ("seen" in body)


def test_an_endless_function_is_ended_and_the_next_one_runs():
    with pytest.raises(Cancelled), time_limit(1.5):
        race("def fit(x, y, told):\n    while True:\n        print('more')\n")
    assert not multiprocessing.active_children()
    assert race(LEAST_SQUARES).finished
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("estlab")]


def test_code_in_a_file_runs_only_on_request(tmp_path, capsys):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')\n{LEAST_SQUARES}"
    (tmp_path / "a.toml").write_text(f'lab = "linear"\ntrials = 1\nsnr_sweep = []\n{toml_line("code", code)}')
    words = ["run", str(tmp_path / "a.toml"), "--out", str(tmp_path / "out")]
    assert cli.main(words, None) == 2
    assert "--run-code" in capsys.readouterr().err
    with pytest.raises(CodeError, match="never runs by itself"):
        finish(**SMALL, code=code)
    assert [path.name for path in tmp_path.iterdir()] == ["a.toml"]
    assert cli.main([*words, "--run-code"], None) == 0
    assert (tmp_path / "ran").exists()


def test_sizes_that_would_not_fit_are_refused():
    with pytest.raises(InputError, match="at or below 333,333"):
        finish(code=LEAST_SQUARES, n_t=10**6)


def test_forgetting_during_a_call_lets_it_finish_and_leaves_nothing(tmp_path):
    begun, go = tmp_path / "begun", tmp_path / "go"
    code = f"""import os, time
def fit(x, y, told):
    print("private"), os.mkdir({str(begun)!r})
    while not os.path.exists({str(go)!r}):
        time.sleep(0.01)
    return lambda new: new
"""
    RUNNER.approve(code)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(RUNNER.call, code, "own", RuleJob(np.eye(2), np.eye(2), {}, np.eye(2)), 0)
        while not (begun.exists() or call.done()):
            wait([call], 0.01)
        RUNNER.forget()
        go.touch()
        assert (call.result() == np.eye(2)).all()
    assert (RUNNER.printed, multiprocessing.active_children()) == ("", [])


TWO_MORE = """
def shrunk(share):
    return lambda x, y, told: lambda new: share * fit(x, y, told)(new)

own = {"half": shrunk(0.5), "=none": shrunk(0)}
"""


@pytest.mark.parametrize("lab", ["linear", "measured"])
def test_several_named_estimators_each_get_their_rows_and_look(lab):
    code = LEAST_SQUARES + TWO_MORE
    RUNNER.approve(code)
    small = SMALL if lab == "linear" else {"trials": 2, "n_t_sweep": [30], "observations": ["850 nm"]}
    run = finish(lab, **small | {"estimators": ["discriminative"]}, code=code)
    table = run.lab.summary(run.state)
    errors = {row[0]: row[table.columns.index("median")] for row in table.rows}
    assert list(errors) == ["discriminative", "own", "half", "=none"]
    assert errors["own"] == pytest.approx(errors["discriminative"], rel=1e-6)
    assert len({errors[name] for name in ("own", "half", "=none")}) == 3
    if lab == "linear":  # Estimating 0 costs the variance of y, which is 1 in each of its 3 entries.
        assert errors["=none"] == pytest.approx(3)
    styles = [entry.style for entry in run.view().legend if entry.key in errors]
    assert len(set(styles)) == 4


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("def fit(): ...\ndef fit_helper(): ...", ["own"]),
        ("def fit(): ...\nown = {'a': fit, 'b': print}", ["a", "b"]),
        ("fit = print\nown = {'b': print}", ["own", "b"]),
        ("own = {'b': print}", ["b"]),
        ("own = 3\n", ["own"]),
        ("own = {", ["own"]),
    ],
)
def test_names_are_read_without_running_the_code(code, names):
    assert list(own_names(code)) == names


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("{'ridge': f}", "in use"),
        ("{'oracle': f}", "in use"),
        ("{'exact': f}", "in use"),
        ("{'a': f, 'a': f}", "in use"),
        ("{'': f}", "1 to 30 characters"),
        ("{name: f}", "line 2: Write each name in quotes"),
        (str(dict.fromkeys("abcdefg")), "may have 6"),
        ("{'a': 3}", 'estimator "a": It must be a function'),
        ("{'a': lambda x, y, told: 1 / 0}", 'estimator "a", line 2: ZeroDivisionError'),
    ],
)
def test_a_bad_list_of_estimators_is_refused_with_its_cause(listed, cause):
    with pytest.raises(InputError, match=cause):
        race(f"f = print\nown = {listed}")
