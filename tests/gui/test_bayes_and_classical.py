from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from scipy.io import wavfile

from estlab.engine.lessons.lesson import Student


@pytest.fixture
def bayes(open_window):
    return open_window(lab="bayes", iterations=60, speed="max").settle()


def in_sight(app):
    return sorted(key for key, card in app.canvas.cards.items() if card.isVisible())


def type_into(entry, text):
    entry.setFocus()
    entry.selectAll()
    QTest.keyClicks(entry, text)
    QTest.keyClick(entry, Qt.Key.Key_Return)


def test_dragging_the_observation_moves_the_posterior_and_nothing_else(bayes):
    plot, state = bayes.canvas.cards["joint"].plot, bayes.session.run.state
    start = bayes.curve("joint", "Nature's draw").x[0]
    bayes.drag(plot.viewport(), *(QPoint(round(plot.pixel_of(x)), 10) for x in (start, -1, -3)))
    assert bayes.settle().session.settings.observation == pytest.approx((-3,), abs=0.06)
    assert bayes.curve("posterior", "MAP").x[0] == pytest.approx(-1.8, abs=0.05)
    assert bayes.session.run.state is state
    bayes.press("N")
    assert bayes.settle().curve("joint", "Nature's draw").x[0] != start


def test_the_table_of_risks_is_painted(bayes):
    assert in_sight(bayes) == ["joint", "posterior"]
    bayes.click(bayes.canvas.heading.buttons["costs"])
    plot = bayes.settle().canvas.cards["risks"].plot
    assert all(bayes.pixels(plot, colour) > 3 for colour in ("blue", "green", "vermilion"))


def test_the_priors_components_are_edited_as_rows(bayes):
    field = bayes.field("prior_weights")
    bayes.click(field.removers[0])
    bayes.click(field.adder)
    type_into(field.entries[2][1], "4,5")
    settings = bayes.settle().session.settings
    assert (settings.prior_weights, settings.prior_means) == ((0.2, 0.35, 0.35), (-0.3, 2, 4.5))
    type_into(field.entries[0][2], "0")
    assert "prior_sds must be" in field.message.text()
    assert (field.entries[0][2].text(), bayes.session.settings) == ("0", settings)


def test_the_radar_takes_the_scalars_place(bayes):
    bayes.choose(bayes.field("scenario").box, "Radar")
    assert in_sight(bayes) == ["posterior", "tracks"]
    assert bayes.pixels(bayes.canvas.cards["tracks"].plot, "amber") > 20


def test_every_classical_scenario_and_mode_paints(open_window):
    app = open_window(lab="classical", n=60, n_sweep=[30, 100], trials=8, iterations=20, speed="max").settle()
    assert "Paired fit" not in app.canvas.note.text()
    assert not app.window.views.page.pacing.speed.isVisible()
    for mode in ("Many trials", "One fit"):
        app.choose(app.field("scenario").box, "Echo").choose(app.field("mode").box, mode)
        for scenario in app.session.settings.setting("scenario").control.options.values():
            app.choose(app.field("scenario").box, scenario)
            assert (app.session.playback.error, app.session.run.finished) == (None, True)
            assert app.pixels(app.canvas, "blue") > 50


def test_dragging_the_outlier_moves_the_moments_and_restarts_nothing(open_window):
    app = open_window(lab="classical", n=60, n_sweep=[], trials=8, outlier=4).settle()
    assert in_sight(app) == ["moments", "one_set"]
    plot, state = app.canvas.cards["one_set"].plot, app.session.run.state
    peaks = {name: app.curve("one_set", name).y.max() for name in ("Moments", "Adversarial")}
    height = app.curve("one_set", "Last sample").y[0]
    spots = (plot.getViewBox().mapViewToScene(QPointF(x, height)).toPoint() for x in (4, 12, 25))
    app.drag(plot.viewport(), *spots)
    assert app.settle().session.settings.outlier == pytest.approx((25,), abs=0.2)
    assert app.curve("one_set", "Moments").y.max() < 0.7 * peaks["Moments"]
    assert app.curve("one_set", "Adversarial").y.max() == pytest.approx(peaks["Adversarial"], rel=0.1)
    assert app.session.run.state is state


def test_a_dropped_recording_is_cancelled_played_and_saved(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr("estlab.gui.documents.QDesktopServices", desktop := mock.Mock())
    app = open_window(
        lab="classical", scenario="echo", n_sweep=[], trials=4, near_sd=0.01, speed="max"
    ).settle()
    app.press("E")
    desktop.openUrl.assert_not_called()
    wavfile.write(
        tmp_path / "voice.wav", 16_000, np.random.default_rng(0).integers(-999, 999, 8000, np.int16)
    )
    app.window.views.open_any(tmp_path / "voice.wav")
    assert in_sight(app.settle()) == ["after", "before"]
    app.canvas.setFocus()
    app.press("E")
    app.press("Shift+E")
    before, after = (Path(call.args[0].toLocalFile()) for call in desktop.openUrl.call_args_list)
    assert wavfile.read(after)[1][2000:].std() < wavfile.read(before)[1][2000:].std() / 20
    app.press("W")
    app.answer_file_dialog(tmp_path / "clean.wav")
    assert (tmp_path / "clean.wav").read_bytes() == after.read_bytes()
    desktop.openUrl.return_value = False
    app.press("E")
    assert "no program that plays WAV" in app.dismiss_message()


def test_an_untouched_template_follows_the_lab_and_runs_there(open_window):
    app = open_window(lab="bayes", iterations=3, batch=8).settle()
    workspace, pane = app.window.workspace, app.window.views.code
    workspace.lessons.sign_in(Student("Ada", "1"))
    app.press("F6")
    app.settle().click(pane.buttons["Run"])
    app.wait(lambda: "risks" in app.canvas.cards)
    assert "Your estimator has an MSE" in app.settle().canvas.cards["risks"].shown.answer
    assert workspace.code == ""
    app.press("Ctrl+3")
    app.wait(lambda: "def fit(x, z, told)" in pane.editor.text)
    pane.editor.appendPlainText("# mine")
    app.press("Ctrl+2")
    assert app.settle().window.workspace.code.endswith("# mine")


def test_nature_draws_new_intervals_and_a_wrong_prior_restarts_nothing(open_window):
    app = open_window(lab="bayes", scenario="interval", iterations=60, speed="max").settle()
    assert in_sight(app) == ["band", "draws"]
    state = app.session.run.state
    first_bar = app.curve("draws", "Exact").x[0]
    app.press("N")
    assert app.settle().curve("draws", "Exact").x[0] != first_bar
    app.set("prior_error", "2")
    assert app.settle().pixels(app.canvas.cards["draws"].plot, "vermilion") > 200
    assert app.session.run.state is state


def test_dragging_theta_away_from_zero_loses_the_shrunken_estimators_bet(open_window):
    app = open_window(lab="classical", scenario="information", location=0, n=100).settle()
    assert in_sight(app) == ["log_likelihoods", "peaks", "shrinking"]

    def ratio():
        return app.session.run.lab.tables(app.session.run.state)["current"].rows[-1][-3]

    assert ratio() < 1
    plot = app.canvas.cards["shrinking"].plot
    app.drag(plot.viewport(), *(QPoint(round(plot.pixel_of(theta)), 10) for theta in (0, 0.4, 0.8)))
    assert app.settle().session.settings.location == pytest.approx(0.8, abs=0.05)
    assert ratio() > 1
