"""The whole program, started as a technician or a student might start it."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from driver import PATIENCE
from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication

from estlab.engine.cli.selftest import engine_checks, run_checks
from estlab.engine.files.resources import presets
from estlab.engine.labs import LABS
from estlab.gui import crashes

ROOT = Path(__file__).parents[2]

# Reports through a file, since there may be no stdout.
LAUNCH = """
import pathlib, sys, main
main.use_one_blas_thread()
from estlab.gui.window import Window
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

def watch(window, show=Window.show):
    def leave():
        boxes = window.findChildren(QMessageBox)
        pathlib.Path("seen").write_text("curves " + "".join(box.text() for box in boxes))
        for box in boxes:
            box.accept()
        window.close()
    def check():
        if window.views.session.playback.has_result and window.isVisible():
            QTimer.singleShot(0, window, leave)
    show(window)
    window.views.session.updated.connect(check)

Window.show = watch
{before}
sys.exit(main.main())
"""


def launch(folder, home, *words, before=""):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    environment |= {"HOME": str(home), "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-c", LAUNCH.format(before=before), *words]
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return (folder / "seen").read_text()


def test_damaged_preferences_in_a_home_with_accents(tmp_path):
    store = tmp_path / "Zoë Müller/.config/estlab/window.ini"
    store.parent.mkdir(parents=True)
    store.write_bytes(
        b"[General]\ngeometry=@ByteArray(\\x1\\xd9)\npanes=7\nscheme=@Variant(\\0\xff\n[[\x00\xfe"
    )
    assert launch(tmp_path, tmp_path / "Zoë Müller").startswith("curves")
    assert b"show_lesson=" in store.read_bytes()


def test_a_table_named_at_the_start_opens_in_its_lab(tmp_path):
    (tmp_path / "mine.csv").write_text("a,b\n" + "".join(f"{n},{n * n}\n" for n in range(30)))
    note = (
        "import estlab.gui.views as v; "
        "v.Views.open_any = lambda _, p: pathlib.Path('opened').write_text(p.name)"
    )
    assert launch(tmp_path, tmp_path, "mine.csv", before=note).startswith("curves")
    assert (tmp_path / "opened").read_text() == "mine.csv"


def test_a_home_that_cannot_be_written(tmp_path):
    (tmp_path / "home").touch()  # a file, since permissions do not stop root
    assert launch(tmp_path, tmp_path / "home").startswith("curves")


def test_with_no_console_a_bad_file_is_refused_in_the_window(tmp_path):
    (tmp_path / "bad.toml").write_text('lab = "linear"\nn_x = 0')
    seen = launch(tmp_path, tmp_path, "bad.toml", before="sys.stdout = sys.stderr = None")
    assert "n_x must be" in seen


# .ci/run runs the quick self-test in the frozen program.
# So here the whole one lists every check, and runs one of each kind.
SAMPLED_SELFTEST = """
from estlab import main
main.use_one_blas_thread()
from estlab.engine import cli

def sampled(checks):
    for name, check in checks:
        if any(word in name for word in ("gan-first", "of gan", "handout", "pictures")):
            yield name, check
        else:
            print("listed ", name)

run_checks = cli.run_checks
cli.run_checks = lambda checks: run_checks(sampled(checks))
raise SystemExit(main.main())
"""


def test_the_selftest_covers_every_table_with_no_display(tmp_path):
    environment = {
        k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    command = [sys.executable, "-c", SAMPLED_SELFTEST, "selftest"]
    done = subprocess.run(
        command, env=environment | {"XDG_CONFIG_HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    names = ["handout", *(f"preset {name}" for name in presets())]
    names += [f"{kind} of {lab}" for lab in LABS for kind in ("exports", "window", "lesson")]
    assert [name for name in names if f" {name}" not in done.stdout] == []
    assert "ok      window of gan" in done.stdout
    assert not (tmp_path / "estlab").exists()


def test_the_quick_selftest_leaves_out_only_further_presets_of_a_lab(tmp_path):
    whole = dict(engine_checks(tmp_path, quick=False))
    quick = dict(engine_checks(tmp_path, quick=True))
    assert all(name.startswith("preset ") for name in whole.keys() - quick.keys())
    kept = [preset for name, preset in presets().items() if f"preset {name}" in quick]
    assert sorted(preset.experiment().entry.name for preset in kept) == sorted(LABS)


def test_a_failed_check_is_named_and_the_rest_still_run(capsys):
    assert run_checks([("broken", lambda: 1 / 0), ("sound", lambda: None)]) == 1
    output = capsys.readouterr().out
    assert all(part in output for part in ("FAILED  broken", "ZeroDivisionError", "ok      sound", "1 of 2"))


@pytest.fixture
def reporter(app, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    monkeypatch.setattr(crashes, "log_path", lambda: tmp_path / "logs" / "errors.log")
    return crashes.CrashReporter(app.window)


def fail():
    raise ValueError("<b>unexpected</b>")


@pytest.mark.qt_no_exception_capture
@pytest.mark.parametrize(
    "start", [lambda: QTimer.singleShot(0, fail), lambda: threading.Thread(target=fail).start()]
)
def test_an_unexpected_error_is_shown_and_logged_once(app, reporter, start):
    for _ in range(3):
        start()
    app.wait(lambda: reporter.dialog)
    app.settle().click(reporter.dialog.copy)
    details = QGuiApplication.clipboard().text()
    assert "ValueError: <b>unexpected</b>" in details
    assert crashes.log_path().read_text(encoding="utf-8") == details + "\n"
    reporter.dialog.reject()
    assert app.set("n_t", "20").session.run.finished


def test_the_dialog_says_when_there_is_no_log(reporter, tmp_path):
    (tmp_path / "logs").touch()
    reporter.report(ValueError("unexpected"))
    assert "could not be written" in reporter.dialog.message.text()
