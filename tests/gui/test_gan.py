import pickle

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from estlab.engine.core.run import Run
from estlab.engine.files.experiments import read_experiment

QUICK = {"iterations": 200, "batch": 16, "speed": "max"}


@pytest.fixture
def gan(open_window):
    app = open_window(lab="gan", **QUICK).settle()
    app.click(app.canvas.heading.buttons["details"])
    return app.settle()


def show_curves(app):
    app.click(app.canvas.heading.buttons["convergence"])
    app.settle()


def at(app, iteration):
    app.session.playback.seek(iteration)
    return app.settle()


def shown(app):
    story = app.settle().canvas.cards["story"].shown
    return story.title, story.marks[0].phase


def test_the_details_show_samples_over_a_heat_map(gan):
    assert gan.window.status.text() == "200 iterations, done, seed 1"
    gan.click(gan.canvas.legend.chips["d"])
    plot = gan.canvas.cards["samples"].plot
    assert gan.pixels(plot, "blue") > 50
    bare = plot.grab().toImage()
    gan.click(gan.canvas.legend.chips["d"])
    assert plot.grab().toImage() != bare
    box = plot.getViewBox()
    for _ in range(3):
        assert abs(box.width() - box.height()) <= 2
        assert box.sceneBoundingRect().right() < plot.width()
        gan.press("F")
        gan.settle().settle()


def test_keys_and_buttons_step_by_phase_update_and_iteration(gan):
    gan.press("Home")
    assert shown(gan) == ("After 0 iterations", "")
    gan.press("Right")
    assert shown(gan) == ("Iteration 1: D learns", "Draw")
    gan.press("PgDown")
    gan.press("PgDown")
    assert shown(gan) == ("Iteration 1: D learns", "Loss")
    gan.press("D")
    assert shown(gan) == ("Iteration 1: D learns", "Update")
    assert gan.canvas.cards["samples"].plot.panel.title == "Change in D"
    gan.click(gan.window.views.page.pacing.buttons["G"])
    gan.press("PgUp")
    assert shown(gan) == ("Iteration 1: G learns", "Gradient")
    for key in ("Down", "Down", "Down", "Up"):
        gan.press(key)
    assert shown(gan)[0] == "After 2 iterations"
    gan.press("End")
    assert shown(gan)[0] == "After 200 iterations"


def test_scrubbing_back_gives_the_state_that_was_there(gan):
    show_curves(gan)
    slider = gan.window.transport.slider
    gan.drag(slider, QPoint(slider.width() // 3, slider.height() // 2))
    run = gan.settle().session.run
    assert 50 < run.index < 80
    assert pickle.dumps(run.state) == pickle.dumps(Run.begin(run.lab).seek(run.index).state)
    assert gan.curve("losses", "D's loss, ahead").x[-1] == 200


def test_slow_motion_shows_every_phase(gan):
    seen = []
    gan.session.updated.connect(lambda: seen.append(gan.session.run.position))
    gan.choose(gan.window.views.page.pacing.speed.box, "3 phases/s")
    gan.press("Home")
    gan.settle().press("Space")
    gan.wait(lambda: (0, 3) in seen)
    assert sorted({position for position in seen if position < (0, 4)}) == [(0, 0), (0, 1), (0, 2), (0, 3)]


def test_a_change_branches_compares_saves_and_undoes(gan, tmp_path):
    show_curves(gan)
    trunk = gan.curve("losses", "G's loss").y
    at(gan, 100).set("g_rate", "0,05")
    assert (gan.session.run.index, gan.session.playback.playing) == (100, False)
    assert "from 100: g_rate = 0.05" in gan.window.views.page.form.edits.text.text()
    gan.press("Space")
    branch = gan.settle().curve("losses", "G's loss").y
    assert gan.curve("losses", "G's loss, branch 1").y.tolist() == trunk.tolist()
    assert (branch == trunk).tolist() == [True] * 50 + [False] * 50
    assert (
        gan.canvas.legend.chips["branch 1"].entry.label == "Branch 1: before G's rate μ 0.005 → 0.05 at 100"
    )

    gan.press("Ctrl+T")
    gan.answer_file_dialog(tmp_path / "branch.toml")
    rerun = Run.begin(read_experiment(tmp_path / "branch.toml").build()).seek(200)
    assert rerun.state.average.tolist() == gan.session.run.state.average.tolist()

    assert at(gan, 99).field("g_rate").entry.text() == "0.005"
    assert at(gan, 200).field("g_rate").entry.text() == "0.05"
    gan.press("Ctrl+Z")
    assert at(gan, 200).curve("losses", "G's loss").y.tolist() == trunk.tolist()
    assert gan.curve("losses", "G's loss, branch 1").y.tolist() == branch.tolist()
    gan.press("Ctrl+B")
    assert "branch 1" not in gan.settle().canvas.legend.chips


def test_one_drag_makes_one_branch(gan):
    slider = at(gan, 50).field("d_rate").slider
    gan.press("Space")
    gan.drag(slider, *(QPoint(x, slider.height() // 2) for x in range(20, 100, 10)))
    session = gan.settle().session
    assert (len(session.settings.edits) <= 1, len(session.comparison.branches)) == (True, 1)
    assert (
        session.run.state.d.weights.tolist()
        == Run.begin(session.experiment.build()).seek(200).state.d.weights.tolist()
    )


def test_a_change_at_the_end_runs_again_from_the_start(gan):
    show_curves(gan)
    gan.choose(gan.field("loss").box, "Hinge")
    session = gan.session
    assert (session.settings.loss, session.settings.edits, session.run.index) == ("hinge", (), 200)
    assert (
        gan.canvas.legend.chips["branch 1"].entry.label == "Branch 1: before Loss Cross-entropy → Hinge at 0"
    )


def test_more_iterations_carry_on(gan):
    state = gan.session.run.state
    assert gan.set("iterations", "210").session.run.index == 210
    assert pickle.dumps(at(gan, 200).session.run.state) == pickle.dumps(state)
    assert gan.set("iterations", "30").session.run.index == 30


def test_divergence_pauses_says_why_and_can_be_rewound(open_window):
    gan = open_window(lab="gan", **QUICK, loss="least_squares", optimiser="sgd").settle()
    at(gan, 20).set("d_rate", "50").press("Space")
    page = gan.settle().window.views.page
    assert page.failure.isVisible()
    assert "Training diverged in iteration 2" in page.failure.text.text()
    assert "diverged" in gan.window.status.text()
    at(gan, 20).set("d_rate", "0.02").press("Space")
    assert (gan.settle().session.run.index, page.failure.isVisible()) == (200, False)


def test_hovering_a_latent_point_rings_where_it_lands(gan):
    latent, samples = (gan.canvas.cards[key].plot for key in ("latent", "samples"))
    z, x = gan.curve("latent", "z"), gan.curve("samples", "Generated")
    point = int(
        np.where((np.hypot(x.x, x.y) < 2.4) & (np.hypot(z.x, z.y) < 3), np.hypot(z.x, z.y), 0).argmax()
    )

    def pixel(plot, marks):
        return plot.getViewBox().mapViewToScene(QPointF(marks.x[point], marks.y[point])).toPoint()

    def ring():
        return samples.grab().toImage().pixelColor(pixel(samples, x) + QPoint(0, 8)).lightness() < 80

    gan.click(gan.canvas.legend.chips["gradient"])
    assert not ring()
    QTest.mouseMove(latent.viewport(), pixel(latent, z))
    assert ring()


def test_drawing_makes_the_data_and_an_empty_one_gets_a_message(gan):
    field = gan.choose(gan.field("data").box, "Draw your own").field("points")
    gan.click(field.clear)
    assert "at least one point" in field.message.text()
    assert gan.session.settings.points
    gan.settle().wait(lambda: field.pad.height() == field.pad.width())
    side = field.pad.width()
    QTest.mouseClick(field.pad, Qt.MouseButton.LeftButton, pos=QPoint(side * 3 // 4, side // 4))
    real = gan.settle().curve("samples", "Real")
    assert (real.x.mean(), real.y.mean()) == pytest.approx((1.5, 1.5), abs=0.05)
    assert field.message.isHidden()
    gan.drag(field.pad, QPoint(10, side - 10), QPoint(side // 2, side - 10))
    assert len(gan.settle().session.settings.points) > 20


def test_each_lab_keeps_its_state_and_its_keys(gan):
    at(gan, 30).press("Ctrl+1")
    gan.press("Down")
    assert not gan.window.views.pages[gan.window.workspace.labs.sessions["gan"]].pacing.isVisible()
    gan.press("Ctrl+4")
    assert gan.settle().session.run.position == (30, 0)


def test_it_fits_a_projector_with_every_pane_open(gan):
    gan.window.views.lesson.show()
    for keys in (["A"], ["F5", "F9", "F1"]):
        for key in keys:
            gan.press(key)
        window = gan.settle().window
        assert window.rect().contains(
            window.views.lesson.mapTo(window, window.views.lesson.rect().topRight())
        )
        assert gan.window.transport.slider.width() >= 80


def test_the_keys_drive_the_run_after_typing_or_dragging(gan):
    at(gan, 50).type("g_rate", "0.01")
    gan.press("Right")
    assert gan.settle().session.run.position == (50, 1)
    slider = gan.field("d_rate").slider
    gan.drag(slider, QPoint(40, slider.height() // 2))
    settings = gan.session.settings
    gan.press("Home")
    assert (gan.settle().session.run.index, gan.session.settings) == (0, settings)


def test_the_experiment_that_is_already_open_plays_again(gan):
    at(gan, 50).window.workspace.labs.open(gan.session.experiment)
    assert (gan.session.run.index, gan.session.playback.playing) == (0, True)


def test_undo_returns_to_where_the_branch_began(open_window):
    gan = open_window(lab="gan", batch=16, speed="1")
    at(at(gan, 300).set("g_rate", "0.01"), 400).press("Ctrl+Z")
    assert gan.settle().session.run.index == 300


def test_stop_never_leaves_older_settings_on_screen(gan):
    gan.session.change({"data": "line"})
    gan.session.playback.stop()
    assert gan.settle().session.playback.frame.run.lab.settings.data == "line"


def test_a_click_enlarges_a_mode_and_a_typed_loss_is_judged(gan):
    gan.click(gan.canvas.heading.buttons["modes"])
    plot = gan.settle().canvas.cards["all_modes"].plot
    top = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(0.1, 1.9)))
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=top)
    assert (gan.settle().canvas.cards["one_mode"].shown.title, gan.session.run.index) == ("Mode 3 of 8", 200)

    gan.click(gan.canvas.heading.buttons["loss"])
    gan.choose(gan.field("loss").box, "Design your own").set("psi", "log(t)")
    assert "no value" in gan.field("psi").message.text()
    assert gan.canvas.cards["reward"].shown.answer.startswith("A correct design")
    assert gan.set("psi", "t").canvas.cards["reward"].shown.answer.startswith("Not a correct design")
