import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from driver import PATIENCE
from gated_lab import Gate
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QPushButton
from support import finish

from estlab.engine.core.run import Position


@pytest.fixture
def gate():
    return Gate(allowed=3)


@pytest.fixture
def gated(open_window, gate):
    app = open_window(gate.labs())
    app.wait(lambda: app.session.run.index == 3)
    return app


def total(app):
    return app.curve("sum", "Sum").y[1]


def test_a_slow_first_result_says_what_it_waits_for(open_window):
    gate = Gate(allowed=0)
    app = open_window(gate.labs())
    notice = app.window.views.page.wait_notice
    app.wait(notice.isVisible)
    assert "Working out the first result" in notice.text.text()
    gate.allowed = 1
    app.wait(notice.isHidden)


def test_opens_on_curves_with_the_command_lines_numbers(open_window):
    app = open_window(n_t=15).settle()
    run, expected = app.session.run, finish(**dict(app.session.settings))
    assert run.lab.tables(run.state) == expected.lab.tables(expected.state)
    assert app.window.status.text() == "300 trials, done, seed 1"
    for key in ("mse_vs_snr_db", "mse_vs_n_t"):
        for colour in ("blue", "vermilion", "green"):
            assert app.pixels(app.canvas.cards[key].plot, colour) > 50


def test_bands_appear_and_tighten_as_trials_arrive(open_window):
    app = open_window(trials=4000, snr_sweep=[]).settle()

    def width():
        line = app.curve("mse_vs_n_t", "Generative")
        return (line.high - line.low)[0]

    final = width()
    app.press("Home")
    assert app.settle().session.run.index == 1
    assert np.isnan(width())
    app.session.playback.head_for(Position(8))
    assert app.settle().session.run.state.errors.count == 512
    assert width() > 2 * final


def test_time_left_is_shown(open_window):
    app = open_window(trials=10**7)
    app.wait(lambda: " left, " in app.window.status.text())
    assert "of 10,000,000 trials" in app.window.status.text()


def test_pause_step_back_and_resume(gated, gate):
    gated.press("Space")
    gated.settle()
    gate.allowed = 10
    assert gated.window.status.text() == "3 of 10 steps, paused, seed 1"
    gated.press("Right")
    gated.click(gated.window.transport.buttons["step"])
    assert total(gated.settle()) == 5
    gated.press("Left")
    assert total(gated.settle()) == 4
    gated.click(gated.window.transport.buttons["play"])
    assert total(gated.settle()) == 10


def test_the_position_slider_seeks(gated):
    slider = gated.window.transport.slider
    gated.drag(slider, QPoint(slider.width() // 10 + 6, slider.height() // 2))
    assert total(gated.settle()) == 1


def test_stop_keeps_the_result_and_play_starts_again(gated, gate):
    gated.click(gated.window.transport.buttons["stop"])
    assert (total(gated), gated.session.busy) == (3, False)
    assert "stopped" in gated.window.status.text()
    gate.allowed = 1
    gated.press("Space")
    gated.wait(lambda: total(gated) == 1)


def test_old_curves_stay_dimmed_until_new_ones_arrive(gated, gate):
    plot = gated.canvas.cards["sum"].plot
    assert gated.pixels(plot, "green") > 100
    gate.allowed = 0
    gated.type("level", "5")
    gated.wait(lambda: gated.session.playback.dimmed)
    assert (total(gated), gated.pixels(plot, "green"), gated.pixels(gated.canvas, "green")) == (3, 0, 0)
    gated.type("level", "7")
    gate.allowed = 2
    gated.wait(lambda: total(gated) == 14)
    assert gated.pixels(plot, "green") > 100


def test_a_preview_stands_in_for_a_late_first_result(gated, gate):
    playback = gated.session.playback
    gate.allowed, gate.previews = 0, True
    gated.type("level", "5")
    gated.wait(lambda: total(gated) == -1)
    assert not playback.dimmed
    assert not playback.has_result
    gate.allowed = 2
    gated.wait(lambda: total(gated) == 10)

    gate.allowed = 0
    gated.type("level", "6")
    gated.wait(lambda: total(gated) == -1)
    gate.broken, gate.allowed = 0, 1
    gated.settle()
    assert playback.dimmed


def test_a_glimpse_moves_only_the_largest_panel(app):
    canvas = app.canvas
    canvas.show_main_plot(canvas.view.mapped(lambda panel: replace(panel, title="Newer")))
    cards = [card for card in canvas.cards.values() if card.isVisible()]
    (moved,) = (card for card in cards if card.shown.title == "Newer")
    assert len(cards) > 1
    assert moved.width() == max(card.width() for card in cards)


def test_a_failure_is_shown_as_text_and_the_lab_recovers(gated, gate):
    gate.broken, gate.allowed = 3, 10
    page = gated.settle().window.views.page
    assert page.failure.isVisible()
    assert "RuntimeError: &lt;b&gt;broken&lt;/b&gt; step" in page.failure.text.text()
    assert total(gated) == 3
    gated.click(page.failure.findChild(QPushButton))
    assert "Traceback" in QGuiApplication.clipboard().text()
    gate.broken = None
    assert total(gated.set("level", "2")) == 20
    assert not page.failure.isVisible()


def test_a_display_setting_does_not_restart_the_run(app):
    state = app.session.run.state
    app.choose(app.field("scale").box, "Ratio to oracle")
    assert app.session.run.state is state
    assert app.curve("mse_vs_snr_db", "Oracle (MMSE)").y.tolist() == [1, 1, 1, 1]


def test_pinned_run_is_compared_on_the_same_axes(app):
    app.choose(app.field("scale").box, "Linear")
    before = app.curve("mse_vs_n_t", "Generative").y
    app.choose(app.field("scale").box, "Decibels")
    app.click(app.window.transport.buttons["pin"])
    app.set("snr_db", "25").choose(app.field("scale").box, "Linear")
    assert app.curve("mse_vs_n_t", "Generative, pinned").y.tolist() == before.tolist()
    assert (app.curve("mse_vs_n_t", "Generative").y < before).all()
    assert app.canvas.legend.chips["pinned"].entry.label == "Pinned: SNR = 10.46 dB"
    app.click(app.window.transport.buttons["pin"])
    assert "pinned" not in app.settle().canvas.legend.chips


def test_closing_during_a_run_exits_cleanly(tmp_path):
    script = """
import sys, main
main.use_one_blas_thread()
from estlab.gui.window import Window
from PySide6.QtCore import QTimer

def close_once_running(window, show=Window.show):
    show(window)
    window.views.lesson.show()
    session = window.views.session
    session.updated.connect(lambda: session.playback.has_result and QTimer.singleShot(0, window.close))

Window.show = close_once_running
sys.exit(main.main())
"""
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, env=environment, capture_output=True, timeout=PATIENCE
    )
    complaints = [
        line for line in done.stderr.splitlines() if not line.startswith(b"This plugin")
    ]  # offscreen's
    assert (done.returncode, complaints) == (0, [])
